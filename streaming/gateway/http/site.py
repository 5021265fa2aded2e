"""The pages: the producer's, the overlays, and the overlays as EBU OGraf graphics."""

import io
import json
import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from aiohttp import web

from streaming.gateway.http.api import Refusal, delay_of, json_response

PAGES = Path(__file__).parents[1] / "pages"
CATALOGUE = json.loads((PAGES / "graphics" / "catalogue.json").read_text(encoding="utf-8"))
OGRAF_SCHEMA = "https://ograf.ebu.io/v1/specification/json-schemas/graphics/schema.json"


def routes() -> list[web.AbstractRouteDef]:
    return [
        web.get("/", _producer_page),
        web.get("/overlays/{overlay}", _overlay),
        web.get("/ograf.zip", _package),
        web.get("/static/{overlay}.ograf.json", _manifest),
        web.static("/static", PAGES),
    ]


async def _producer_page(request: web.Request) -> web.FileResponse:
    return web.FileResponse(PAGES / "producer" / "index.html")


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
