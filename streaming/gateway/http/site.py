"""The pages: the producer's, a channel's output, and each graphic by itself."""

import html
import re

from aiohttp import hdrs, web

from streaming.gateway.catalogue import GRAPHICS, PAGES, check_graphic
from streaming.gateway.http import ograf
from streaming.gateway.http.api import delay_of
from streaming.gateway.refusal import Refusal

KEYED = re.compile(r"/+(overlays?|channels?/.*/output)\b", re.IGNORECASE)  # or meant to be
# OBS's Custom CSS is a style element, which may import fonts and pictures from anywhere.
KEYED_POLICY = (
    "default-src 'self'; connect-src 'self' ws: wss:; base-uri 'none'; "
    "style-src * 'unsafe-inline'; font-src * data:; img-src * data: blob:"
)
LONGEST_URL = 2**21 + 64  # Chromium's; a longer request is refused in plain text


def routes() -> list[web.AbstractRouteDef]:
    return [
        web.get("/", _producer_page),
        web.get("/overlays/{graphic}", _overlay),
        web.get("/channels/{channel}/output", _output_page),
        web.get("/ograf.zip", ograf.package),
        web.get("/static/{graphic}.ograf.json", ograf.manifest),
        web.static("/static", PAGES),
    ]


def _page(folder: str, status: int = 200) -> web.FileResponse:
    headers = {} if folder == "producer" else {"Content-Security-Policy": KEYED_POLICY}
    return web.FileResponse(PAGES / folder / "index.html", status=status, headers=headers)


async def _producer_page(request: web.Request) -> web.FileResponse:
    return _page("producer")


async def _output_page(request: web.Request) -> web.FileResponse:
    """Also of a channel that is yet to be made."""
    return _page("output")


async def _overlay(request: web.Request) -> web.FileResponse:
    check_graphic(request.match_info["graphic"])
    delay_of(request)
    return _page("overlay")


def page_instead(request: web.Request, refusal: Refusal) -> web.StreamResponse | None:
    """The pages hold no data, and meet the refusal again: the desk says what to do about it, and a
    graphic stays off air until it is mended. A missing page is blank, in case it is keyed."""
    folders: dict[object, str] = {_producer_page: "producer", _output_page: "output"}
    if request.match_info.get("graphic") in GRAPHICS:
        folders[_overlay] = "overlay"
    if folder := folders.get(request.match_info.handler):
        return _page(folder, refusal.status)
    astray = request.match_info.http_exception and "html" in request.headers.get(hdrs.ACCEPT, "")
    if astray or KEYED.match(request.path):
        blank = f"<!doctype html><title>{html.escape(refusal.cause)}</title>"
        return web.Response(text=blank, status=refusal.status, content_type="text/html")
    return None
