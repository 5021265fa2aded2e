"""The themes' endpoints. Each handler's docstring is its description in the OpenAPI document."""

from collections.abc import Mapping

from aiohttp import web

from streaming.gateway.http.exchange import json_response
from streaming.gateway.refusal import Refusal
from streaming.gateway.style.themes import DEFAULT, Theme

INERT = {"Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'"}


class Themes:
    def __init__(self, by_name: Mapping[str, Theme]) -> None:
        self.by_name = by_name

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/themes", self.themes),
            web.get("/themes/{theme}", self.theme),
            web.get("/themes/{theme}/{file}", self.theme_file),
        ]

    async def themes(self, request: web.Request) -> web.Response:
        """The themes' names."""
        return json_response(sorted(self.by_name))

    async def theme(self, request: web.Request) -> web.Response:
        """A theme's look."""
        return json_response(self.named(request.match_info["theme"], 404).look)

    async def theme_file(self, request: web.Request) -> web.Response:
        """One of its fonts or logos, by the name that a look gives."""
        files = self.named(request.match_info["theme"], 404).files
        if not (file := files.get(request.match_info["file"])):
            raise Refusal(404, "the theme has no such file")
        return web.Response(body=file.body, content_type=file.content_type, headers=INERT)

    def asked_for(self, request: web.Request) -> Theme:
        return self.named(request.query.get("theme") or DEFAULT)

    def named(self, name: str, status: int = 400) -> Theme:
        if not (theme := self.by_name.get(name.lower())):
            raise Refusal(status, f"the themes are {', '.join(sorted(self.by_name))}")
        return theme
