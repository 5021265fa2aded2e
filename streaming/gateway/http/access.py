"""Who may read. A browser on the operator's desk runs other sites' scripts too."""

import hmac
from collections.abc import Collection
from dataclasses import dataclass, field
from ipaddress import ip_address

from aiohttp import hdrs, web
from yarl import URL

PUBLIC = ("/static/", "/healthz")  # they hold nothing about any game
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; connect-src 'self' ws: wss:; base-uri 'none'",
    "Referrer-Policy": "no-referrer",  # the token is in the URL
    "X-Content-Type-Options": "nosniff",
}


def _host_of(url: str) -> str:
    try:
        return URL(url).host or ""
    except ValueError:
        return ""


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def _is_public_name(host: str) -> bool:
    """Only such a name can be pointed at this machine by a stranger's DNS."""
    try:
        ip_address(host)
    except ValueError:
        return not host or ("." in host and not host.endswith((".local", ".localhost")))
    return False


@dataclass(frozen=True)
class Access:
    token: str | None = field(default=None, repr=False)
    origins: Collection[str] = ()

    def refusal(self, request: web.Request) -> tuple[int, str] | None:
        if request.path.startswith(PUBLIC):
            return None
        if self.token:
            return None if self._has_token(request) else (401, "add ?token=, the gateway's --token")
        remedy = "start the gateway with --token, or with --allow-origin for it"
        host = _host_of(f"//{request.host}")
        if _is_public_name(host) and host not in map(_host_of, self.origins):
            return 403, f"this host name is not known here: {remedy}"
        if not self._origin_allowed(request):
            return 403, f"pages from this origin may not read: {remedy}"
        return None

    async def add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)
        if self.token or request.path.startswith(PUBLIC):
            response.headers[hdrs.ACCESS_CONTROL_ALLOW_ORIGIN] = "*"
        elif hdrs.ORIGIN in request.headers and self._origin_allowed(request):
            response.headers[hdrs.ACCESS_CONTROL_ALLOW_ORIGIN] = request.headers[hdrs.ORIGIN]
        if request.method == hdrs.METH_OPTIONS:
            response.headers[hdrs.ACCESS_CONTROL_ALLOW_METHODS] = "GET"
            response.headers[hdrs.ACCESS_CONTROL_ALLOW_HEADERS] = "Authorization, Last-Event-ID"
        if response.status == 401:
            response.headers[hdrs.WWW_AUTHENTICATE] = "Bearer"

    def _has_token(self, request: web.Request) -> bool:
        scheme, _, bearer = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else request.query.get("token", "")
        return hmac.compare_digest(given.encode(errors="replace"), str(self.token).encode())

    def _origin_allowed(self, request: web.Request) -> bool:
        """Browsers apply no CORS to a WebSocket, so the server has to."""
        origin = request.headers.get(hdrs.ORIGIN)
        return (
            origin is None
            or origin in self.origins
            or origin.partition("://")[2] == request.host
            or is_loopback(_host_of(origin))
        )
