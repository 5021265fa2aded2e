"""What the endpoints share: reading a request, and answering with JSON, a table or a stream."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import msgspec
from aiohttp import WSMsgType, web

from streaming.gateway.http import flat
from streaming.gateway.http.streams import Send
from streaming.gateway.refusal import Refusal

MAX_BODY_BYTES = 64 * 1024
SOCKET_BYTES = 128 * 1024  # the kernel would hold megabytes for a reader that has stopped
IDS = ("game", "play", "player")  # which look like numbers, and are often sent as such


def json_response(value: object, status: int = 200) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, content_type="application/json")


def table(request: web.Request, rows: list[flat.FlatRow]) -> web.Response:
    if request.match_info["format"] not in flat.FORMATS:
        raise Refusal(404, f"the formats are {', '.join(flat.FORMATS)}")
    content_type, encode = flat.FORMATS[request.match_info["format"]]
    return web.Response(body=encode(rows), content_type=content_type, charset="utf-8")


async def fields_of(request: web.Request) -> dict[str, Any]:
    """Those of the query, without its token, and of any JSON object in the body."""
    try:
        body = msgspec.json.decode((await request.read()).strip() or b"{}", type=dict[str, Any])
    except web.HTTPRequestEntityTooLarge:
        raise Refusal(413, f"a request takes up to {MAX_BODY_BYTES:,} bytes") from None
    except (ValueError, RecursionError) as error:
        raise Refusal(400, f"the body must be a JSON object: {error}") from None
    pairs = [*((key, one) for key, one in request.query.items() if key != "token"), *body.items()]
    if len(fields := dict(pairs)) < len(pairs):
        raise Refusal(400, "a setting is given twice")
    return fields | {key: str(fields[key]) for key in IDS if type(fields.get(key)) is int}


def as_type(value: object, kind: Any, cause: str | None = None) -> Any:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise Refusal(400, cause or str(error)) from None


async def push(
    request: web.Request, source: Callable[[Send], Awaitable[None]]
) -> web.StreamResponse:
    """As server-sent events, or over a WebSocket."""
    if not (transport := request.transport):
        raise asyncio.CancelledError
    connection: Any = transport.get_extra_info("socket")
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SOCKET_BYTES)

    async def serve(send: Send) -> None:
        try:
            with suppress(ConnectionError):
                await source(send)
        finally:
            transport.abort()  # closing would wait for a reader that has stopped

    web_socket = web.WebSocketResponse(compress=False, max_msg_size=1024)
    if web_socket.can_prepare(request):
        await web_socket.prepare(request)
        sending = asyncio.create_task(
            serve(lambda message: web_socket.send_frame(message.for_web_socket, WSMsgType.TEXT))
        )
        try:
            async for _ in web_socket:  # reading is what answers pings and notices the end
                pass
        finally:
            sending.cancel()
        return web_socket
    events = web.StreamResponse(
        headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
    )
    await events.prepare(request)
    await events.write(b"retry: 1000\n\n")
    await serve(lambda message: events.write(message.for_event_source))
    return events
