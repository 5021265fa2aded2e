"""The data endpoints. Each handler's docstring is its description in the OpenAPI document."""

import asyncio
import socket
import time
from contextlib import suppress
from typing import Any

import msgspec
from aiohttp import WSMsgType, web
from msgspec import Struct
from msgspec.structs import asdict

from engines.players import KnownPlayer
from hockey.errors import RinkcastError
from streaming.gateway.http import flat
from streaming.gateway.http.embedding_map import project
from streaming.gateway.http.streams import MAX_STREAMED_GAMES, Send, Streams
from streaming.gateway.intake.archive import Archive
from streaming.gateway.intake.bundles import Bundles
from streaming.gateway.intake.topics import Intake
from streaming.gateway.state import words
from streaming.gateway.state.history import MAX_DELAY, Frame
from streaming.gateway.state.store import Freshness, Store
from streaming.records import GameRecord

LIKENESSES = 3
LISTED = (*(name for name in GameRecord.__struct_fields__ if name != "scorers"), "text")
SOCKET_BYTES = 128 * 1024  # the kernel would hold megabytes for a reader that has stopped


class Refusal(Exception):
    def __init__(self, status: int, cause: str) -> None:
        self.status, self.cause = status, cause


class Likeness(Struct):
    player: KnownPlayer
    similarity: float
    shares: list[str]
    shares_text: str


class Profile(Struct):
    model: str
    player: KnownPlayer
    similar: list[Likeness]


def json_response(value: object, status: int = 200) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, content_type="application/json")


def delay_of(request: web.Request) -> float:
    with suppress(ValueError):
        (text,) = request.query.getall("delay", ["0"])
        if 0 <= float(text) <= MAX_DELAY:
            return float(text)
    raise Refusal(400, f"delay must be one number of seconds from 0 to {MAX_DELAY}")


class Api:
    def __init__(
        self, intake: Intake, archive: Archive, streams: Streams, bundles: Bundles
    ) -> None:
        self._intake, self._archive, self._streams = intake, archive, streams
        self._bundles = bundles

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/games", self.games),
            web.get("/games/{game}", self.game),
            web.get("/games/{game}/stream", self.stream, allow_head=False),
            web.get("/games/{game}/embeddings", self.embeddings),
            web.get("/games/{game}/row.{format}", self.row),
            web.get("/rows.{format}", self.rows),
            web.get("/players/{player}", self.player),
            web.get("/healthz", self.healthz),
        ]

    async def games(self, request: web.Request) -> web.Response:
        """Tonight's games by id, each with its newest `game` record (no `scorers`) and health."""
        return json_response(
            [
                {key: frame.fields[key] for key in LISTED} | asdict(health)
                for frame, health in await self._tonight(request)
            ]
        )

    async def game(self, request: web.Request) -> web.Response:
        """A game's full state."""
        frame, health = await self._one(request)
        return json_response(frame.fields | asdict(health))

    async def rows(self, request: web.Request) -> web.Response:
        """One flat row for each of tonight's games, by id."""
        return _table(request, await self._tonight(request))

    async def row(self, request: web.Request) -> web.Response:
        """A table with this game's row alone."""
        return _table(request, [await self._one(request)])

    async def embeddings(self, request: web.Request) -> web.Response:
        """The game's embeddings, projected on their first two principal components."""
        frame, health = await self._one(request)
        game, history = frame.standing, self._store.history(frame.standing.game)
        records = history.runs[game.run].embeddings.at(game.rev) if history else {}
        standing = [
            records[moment.play]
            for moment in frame.breakdown.timeline
            if moment.play in records and records[moment.play].player == moment.player
        ]
        answer = {"run": game.run, "rev": game.rev, "points": project(standing)}
        return json_response(answer | asdict(health))

    async def player(self, request: web.Request) -> web.Response:
        """Whom a player plays like, among his league's regulars. A goalie has none."""
        id, league = request.match_info["player"], request.query.get("league")
        if "game" in request.query:
            if league is not None:
                raise Refusal(400, "give a league or a game, not both")
            frame, _ = await self._one(request)
            bundle = await self._bundles.of(frame.standing.model)
            if (league := bundle.league_of(frame.standing.read_header())) is None:
                raise Refusal(404, "the model knows no players of that game's league")
        else:
            bundle = await self._bundles.of(None)
        try:
            player = bundle.player(id, league)
        except RinkcastError as error:
            raise Refusal(404, str(error)) from None
        similar = bundle.similar(id, LIKENESSES, player.league)
        likenesses = [Likeness(*one, words.both(one.shares)) for one in similar]
        return json_response(Profile(bundle.id, player, likenesses))

    async def healthz(self, request: web.Request) -> web.Response:
        """200 while the gateway is in touch with Kafka and has caught up, and otherwise 503."""
        if not self._store.in_contact(time.time()):
            raise Refusal(503, "the gateway has lost Kafka, or is behind it")
        return json_response({"status": "ok"})

    async def stream(self, request: web.Request) -> web.StreamResponse:
        """The whole state, then its changes: as server-sent events, or over a WebSocket."""
        game, delay = request.match_info["game"], delay_of(request)
        after = request.headers.get("Last-Event-ID") or request.query.get("after")
        if not self._streams.has_room_for(game):
            raise Refusal(503, f"a gateway streams up to {MAX_STREAMED_GAMES} games at once")
        if not (transport := request.transport):
            raise asyncio.CancelledError
        connection: Any = transport.get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SOCKET_BYTES)

        async def serve(send: Send) -> None:
            try:
                with suppress(ConnectionError):
                    await self._streams.serve(game, delay, after, send)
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

    @property
    def _store(self) -> Store:
        if not self._intake.store:
            raise Refusal(503, "the gateway is still reading the topics")
        return self._intake.store

    async def _states(self, games: list[str], delay: float) -> list[tuple[Frame, Freshness]]:
        frames = await self._archive.frames(games, delay)
        return [(frame, self._store.health(frame, time.time(), delay)) for frame in frames]

    async def _tonight(self, request: web.Request) -> list[tuple[Frame, Freshness]]:
        return await self._states(self._store.tonight(time.time()), delay_of(request))

    async def _one(self, request: web.Request) -> tuple[Frame, Freshness]:
        game, delay = request.match_info.get("game") or request.query["game"], delay_of(request)
        if game in self._store.listings and (states := await self._states([game], delay)):
            return states[0]
        if not self._store.whole:
            raise Refusal(503, "the gateway is still reading older games")
        # The same words for a game that had not begun `delay` ago.
        raise Refusal(404, f"nothing is known of game {game}; /games lists tonight's")


def _table(request: web.Request, states: list[tuple[Frame, Freshness]]) -> web.Response:
    if request.match_info["format"] not in flat.FORMATS:
        raise Refusal(404, f"the formats are {', '.join(flat.FORMATS)}")
    content_type, encode = flat.FORMATS[request.match_info["format"]]
    body = encode([flat.row_of(*state) for state in states])
    return web.Response(body=body, content_type=content_type, charset="utf-8")
