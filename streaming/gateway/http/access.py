"""Who may read, and who may control. An operator's browser runs other sites' scripts too."""

import hmac
from collections.abc import Collection
from dataclasses import dataclass, field
from ipaddress import ip_address

from aiohttp import hdrs, web
from yarl import URL

from hockey.errors import RinkcastError
from streaming.gateway.http.exchange import json_response

PUBLIC = ("/static/", "/healthz")  # they hold nothing about any game
READING = (hdrs.METH_GET, hdrs.METH_HEAD)
PROXIED = (hdrs.FORWARDED, hdrs.X_FORWARDED_FOR, hdrs.X_FORWARDED_HOST, "X-Real-IP", hdrs.VIA)
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; connect-src 'self' ws: wss:; base-uri 'none'; img-src 'self' blob:"
    ),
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


def _has(request: web.Request, token: str | None) -> bool:
    scheme, _, bearer = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    given = bearer if scheme.lower() == "bearer" else request.query.get("token", "")
    return bool(token and hmac.compare_digest(given.encode(errors="replace"), token.encode()))


def _is_from_another_site(request: web.Request) -> bool:
    """Browsers set both headers, and pages cannot. The first is only sent to HTTPS and loopback."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get(hdrs.ORIGIN)
    return origin is not None and origin.partition("://")[2] != request.host


@dataclass(frozen=True)
class Access:
    token: str | None = field(default=None, repr=False)
    origins: Collection[str] = ()
    control_token: str | None = field(default=None, repr=False)
    host: str = "127.0.0.1"  # that the gateway listens on

    def __post_init__(self) -> None:
        if self.token and self.token == self.control_token:
            raise RinkcastError("--control-token must differ from --token, which overlays carry")

    def refusal(self, request: web.Request) -> tuple[int, str] | None:
        if request.method not in READING:
            return self.control_refusal(request)
        if request.path.startswith(PUBLIC) or _has(request, self.control_token):
            return None
        if self.token:
            return (
                None if _has(request, self.token) else (401, "add ?token=, the gateway's --token")
            )
        remedy = "start the gateway with --token, or with --allow-origin for it"
        host = _host_of(f"//{request.host}")
        if _is_public_name(host) and host not in map(_host_of, self.origins):
            return 403, f"this host name is not known here: {remedy}"
        if not self._origin_allowed(request):
            return 403, f"pages from this origin may not read: {remedy}"
        return None

    def control_refusal(self, request: web.Request) -> tuple[int, str] | None:
        if _is_from_another_site(request):
            return 403, "another site's page may not control this gateway"
        if self.control_token:
            wanted = "controls need the gateway's --control-token, as a bearer token or as ?token="
            return None if _has(request, self.control_token) else (401, wanted)
        # A token, or a proxy, shows that others reach it. Their requests may come from loopback.
        direct = is_loopback(self.host) and is_loopback(_host_of(f"//{request.host}"))
        if self.token or not direct or any(name in request.headers for name in PROXIED):
            return (
                403,
                "others can reach this gateway, so controls need it to have a --control-token",
            )
        return None

    async def describe(self, request: web.Request) -> web.Response:
        """Why the caller may not control, if so, and the token that overlays' URLs take."""
        refusal = self.control_refusal(request)
        answer = {"refusal": refusal and refusal[1], "has_control_token": bool(self.control_token)}
        return json_response(answer | {"token": self.token})

    async def add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        if request.path == "/":  # or another site could lay its own buttons over the desk's
            response.headers["Content-Security-Policy"] += "; frame-ancestors 'self'"
        if self.token or request.path.startswith(PUBLIC):
            response.headers[hdrs.ACCESS_CONTROL_ALLOW_ORIGIN] = "*"
        elif hdrs.ORIGIN in request.headers and self._origin_allowed(request):
            response.headers[hdrs.ACCESS_CONTROL_ALLOW_ORIGIN] = request.headers[hdrs.ORIGIN]
        if request.method == hdrs.METH_OPTIONS:
            response.headers[hdrs.ACCESS_CONTROL_ALLOW_METHODS] = "GET"
            response.headers[hdrs.ACCESS_CONTROL_ALLOW_HEADERS] = "Authorization, Last-Event-ID"
        if response.status == 401:
            response.headers[hdrs.WWW_AUTHENTICATE] = "Bearer"

    def _origin_allowed(self, request: web.Request) -> bool:
        """Browsers apply no CORS to a WebSocket, so the server has to."""
        origin = request.headers.get(hdrs.ORIGIN)
        return (
            origin is None
            or origin in self.origins
            or origin.partition("://")[2] == request.host
            or is_loopback(_host_of(origin))
        )
