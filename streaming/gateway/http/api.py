"""The data endpoints. Each handler's docstring is its description in the OpenAPI document."""

import time
from contextlib import suppress

from aiohttp import web
from msgspec import Struct
from msgspec.structs import asdict

from engines.players import KnownPlayer
from hockey.errors import RinkcastError
from streaming.gateway import catalogue
from streaming.gateway.http import flat
from streaming.gateway.http.embedding_map import project
from streaming.gateway.http.exchange import json_response, push, table
from streaming.gateway.http.flat_story import CHOICES
from streaming.gateway.http.streams import MAX_STREAMED_GAMES, Angle, Streams
from streaming.gateway.http.themes import Themes
from streaming.gateway.intake.archive import Archive
from streaming.gateway.intake.bundles import Bundles
from streaming.gateway.intake.topics import Intake
from streaming.gateway.refusal import Refusal
from streaming.gateway.state import words
from streaming.gateway.state.history import Frame
from streaming.gateway.state.store import Freshness, Store
from streaming.gateway.story.edition import Edition
from streaming.gateway.story.league import League
from streaming.records import GameRecord
from streaming.records.control import MAX_DELAY

LIKENESSES = 3
LISTED = [name for name in GameRecord.__struct_fields__ if name != "scorers"]


class Likeness(Struct):
    player: KnownPlayer
    similarity: float
    shares: list[str]
    shares_text: str


class Profile(Struct):
    model: str
    player: KnownPlayer
    similar: list[Likeness]


def delay_of(request: web.Request) -> float:
    with suppress(ValueError):
        (text,) = request.query.getall("delay", ["0"])
        if 0 <= float(text) <= MAX_DELAY:
            return float(text)
    raise Refusal(400, f"delay must be one number of seconds from 0 to {MAX_DELAY}")


class Api:
    def __init__(
        self,
        intake: Intake,
        archive: Archive,
        streams: Streams,
        bundles: Bundles,
        league: League,
        themes: Themes,
    ) -> None:
        self._intake, self._archive, self._streams = intake, archive, streams
        self._bundles, self._league, self._themes = bundles, league, themes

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
        language = self._themes.asked_for(request).language
        return json_response(
            [
                {key: frame.fields[key] for key in LISTED}
                | {"text": words.Words.of(frame.standing, language)}
                | asdict(health)
                for frame, health in await self._tonight(request)
            ]
        )

    async def game(self, request: web.Request) -> web.Response:
        """A game's full state."""
        theme, (frame, health) = self._themes.asked_for(request), await self._one(request)
        return json_response(Edition(frame, theme).fields | asdict(health))

    async def rows(self, request: web.Request) -> web.Response:
        """One flat row for each of tonight's games, by id."""
        return self._table(request, await self._tonight(request))

    async def row(self, request: web.Request) -> web.Response:
        """A table with this game's row alone."""
        return self._table(request, [await self._one(request)])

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
        language = self._themes.asked_for(request).language
        likenesses = [Likeness(*one, words.both(one.shares, language)) for one in similar]
        return json_response(Profile(bundle.id, player, likenesses))

    async def healthz(self, request: web.Request) -> web.Response:
        """200 while the gateway is in touch with Kafka and has caught up, and otherwise 503."""
        if not self._store.in_contact(time.time()):
            raise Refusal(503, "the gateway has lost Kafka, or is behind it")
        return json_response({"status": "ok"})

    async def stream(self, request: web.Request) -> web.StreamResponse:
        """The whole state, then its changes: as server-sent events, or over a WebSocket."""
        game, others = request.match_info["game"], request.query.get("others") == "1"
        angle = Angle(delay_of(request), self._themes.asked_for(request), others)
        after = request.headers.get("Last-Event-ID") or request.query.get("after")
        if not self._streams.has_room_for(game):
            raise Refusal(503, f"a gateway streams up to {MAX_STREAMED_GAMES} games at once")
        return await push(request, lambda send: self._streams.serve(game, angle, after, send))

    @property
    def _store(self) -> Store:
        if not self._intake.store:
            raise Refusal(503, "the gateway is still reading the topics")
        return self._intake.store

    def _table(self, request: web.Request, states: list[tuple[Frame, Freshness]]) -> web.Response:
        theme = self._themes.asked_for(request)
        chosen: dict[str, object] = {}
        for key, graphic in CHOICES.items():
            if request.query.get(key):
                chosen |= catalogue.checked(graphic, {key: request.query[key]})
        editions = [(Edition(frame, theme), health) for frame, health in states]
        return table(
            request,
            [
                flat.row_of(edition, health, self._league.beside(edition, health.delay), chosen)
                for edition, health in editions
            ],
        )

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
