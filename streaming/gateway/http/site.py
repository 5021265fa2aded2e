"""The pages: the producer's, a channel's output, and the overlays, also as EBU OGraf graphics."""

import asyncio
import io
import json
import zipfile
from importlib.metadata import version
from typing import Any

from aiohttp import web

from streaming.gateway.catalogue import CATALOGUE, PAGES
from streaming.gateway.http.api import delay_of
from streaming.gateway.http.exchange import json_response
from streaming.gateway.refusal import Refusal

OGRAF_SCHEMA = "https://ograf.ebu.io/v1/specification/json-schemas/graphics/schema.json"


def routes() -> list[web.AbstractRouteDef]:
    return [
        web.get("/", _producer_page),
        web.get("/overlays/{overlay}", _overlay),
        web.get("/channels/{channel}/output", _output_page),
        web.get("/ograf.zip", _package),
        web.get("/static/{overlay}.ograf.json", _manifest),
        web.static("/static", PAGES),
    ]


async def _producer_page(request: web.Request) -> web.FileResponse:
    return web.FileResponse(PAGES / "producer" / "index.html")


async def _output_page(request: web.Request) -> web.FileResponse:
    """Also of a channel that is yet to be made."""
    return web.FileResponse(PAGES / "output" / "index.html")


async def page_instead(request: web.Request, refusal: Refusal) -> web.Response | None:
    """These two hold no data, and meet the refusal again: the desk says what to do about it, and
    the output stays blank."""
    folders: dict[object, str] = {_producer_page: "producer", _output_page: "output"}
    if not (folder := folders.get(request.match_info.handler)):
        return None
    body = await asyncio.to_thread((PAGES / folder / "index.html").read_bytes)
    return web.Response(body=body, status=refusal.status, content_type="text/html")


def _overlay_of(request: web.Request) -> str:
    if (name := request.match_info["overlay"]) not in CATALOGUE["overlays"]:
        raise Refusal(404, f"the overlays are {', '.join(CATALOGUE['overlays'])}")
    return name


async def _overlay(request: web.Request) -> web.FileResponse:
    _overlay_of(request)
    delay_of(request)
    return web.FileResponse(PAGES / "overlay" / "index.html")


def _describe(name: str, request: web.Request) -> dict[str, Any]:
    overlay, settings = CATALOGUE["overlays"][name], CATALOGUE["settings"]
    defaults = {"gateway": f"{request.scheme}://{request.host}", "position": overlay["position"]}
    properties = settings | overlay.get("settings", {})
    properties |= {key: properties[key] | {"default": value} for key, value in defaults.items()}
    return {
        "$schema": OGRAF_SCHEMA,
        "id": f"rinkcast.{name}",
        "version": version("rinkcast"),
        "name": overlay["title"],
        "description": overlay["description"],
        "main": f"graphics/{name}.js",
        "supportsRealTime": True,
        "supportsNonRealTime": False,
        "stepCount": 1,
        "schema": {"type": "object", "properties": properties},
    }


async def _manifest(request: web.Request) -> web.Response:
    return json_response(_describe(_overlay_of(request), request))


async def _package(request: web.Request) -> web.Response:
    """All six in one folder, to import into an OGraf server. The token is not in it."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as package:
        for name in CATALOGUE["overlays"]:
            package.writestr(f"{name}.ograf.json", json.dumps(_describe(name, request), indent=2))
        for folder in ("graphics", "common", "fonts"):
            for path in sorted((PAGES / folder).iterdir()):
                package.write(path, path.relative_to(PAGES))
    headers = {"Content-Disposition": 'attachment; filename="rinkcast-ograf.zip"'}
    return web.Response(body=file.getvalue(), content_type="application/zip", headers=headers)
