"""The graphics as EBU OGraf has them: a manifest for each, and all in one package."""

import io
import json
import zipfile
from importlib.metadata import version
from typing import Any

from aiohttp import web

from streaming.gateway.catalogue import CATALOGUE, GRAPHICS, PAGES, check_graphic
from streaming.gateway.http.exchange import json_response

SCHEMA = "https://ograf.ebu.io/v1/specification/json-schemas/graphics/schema.json"


def _settings(request: web.Request) -> dict[str, Any]:
    """The shared ones, with this gateway as the default."""
    settings: dict[str, Any] = CATALOGUE["settings"]
    here = {"default": f"{request.scheme}://{request.host}"}
    return settings | {"gateway": settings["gateway"] | here}


def _describe(name: str, request: web.Request) -> dict[str, Any]:
    graphic = GRAPHICS[name]
    properties = _settings(request) | graphic.get("settings", {})
    properties["position"] = properties["position"] | {"default": graphic["position"]}
    return {
        "$schema": SCHEMA,
        "id": f"rinkcast.{name}",
        "version": version("rinkcast"),
        "name": graphic["title"],
        "description": graphic["description"],
        "main": f"graphics/{name}.js",
        "supportsRealTime": True,
        "supportsNonRealTime": False,
        "stepCount": 1,
        "schema": {"type": "object", "properties": properties},
    }


async def manifest(request: web.Request) -> web.Response:
    check_graphic(name := request.match_info["graphic"])
    return json_response(_describe(name, request))


async def package(request: web.Request) -> web.Response:
    """One folder, to import into an OGraf server. Neither the token nor any theme is in it."""
    files = {
        path.relative_to(PAGES).as_posix(): path.read_bytes()
        for folder in ("graphics", "common", "fonts")
        for path in sorted((PAGES / folder).iterdir())
    }
    made = {f"{name}.ograf.json": _describe(name, request) for name in GRAPHICS}
    made["graphics/catalogue.json"] = CATALOGUE | {"settings": _settings(request)}
    files |= {name: json.dumps(value, indent=2).encode() for name, value in made.items()}
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, body in files.items():
            archive.writestr(name, body)
    headers = {"Content-Disposition": 'attachment; filename="rinkcast-ograf.zip"'}
    return web.Response(body=file.getvalue(), content_type="application/zip", headers=headers)
