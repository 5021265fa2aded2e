"""Pushing a game's state: once in full, then as changes, to any number of subscribers."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict

from streaming.gateway.intake.archive import Archive
from streaming.gateway.intake.topics import Intake
from streaming.gateway.state.store import CLOCK_SECONDS, MAX_ASKED, MAX_LISTED, Freshness
from streaming.gateway.story.edition import Edition
from streaming.gateway.story.league import League
from streaming.gateway.style.themes import Theme

MAX_STREAMED_GAMES = MAX_ASKED - MAX_LISTED
TICK_SECONDS = 2
SEND_SECONDS = 10


class Message:
    """Encoded once, whoever it goes to."""

    def __init__(self, event: str, id: str | None, data: dict[str, Any]) -> None:
        self._event, self._id, self._data = event.encode(), id, msgspec.json.encode(data)

    @cached_property
    def for_event_source(self) -> bytes:
        id = b"id: %b\n" % self._id.encode() if self._id else b""
        return b"event: %b\n%bdata: %b\n\n" % (self._event, id, self._data)

    @cached_property
    def for_web_socket(self) -> bytes:
        id = msgspec.json.encode(self._id)
        return b'{"event":"%b","id":%b,"data":%b}' % (self._event, id, self._data)


Send = Callable[[Message], Awaitable[None]]


def message_between(
    old: Edition | None, new: Edition | None, health: Freshness | None, more: dict[str, Any]
) -> Message:
    """What takes a subscriber that has `old` to `new`."""
    if not new or not health:
        return Message("waiting", None, more)
    if not old:
        return Message("state", new.id, new.fields | asdict(health) | more)
    game, earlier = new.frame.standing, old.fields
    values, lists = {"run": game.run, "rev": game.rev} | asdict(health) | more, {}
    for key, value in new.fields.items() if new != old else ():
        before = earlier[key]
        if value == before or key in values:
            continue
        if isinstance(value, list):
            differing = (n for n, (a, b) in enumerate(zip(before, value, strict=False)) if a != b)
            keep = next(differing, min(len(before), len(value)))
            lists[key] = {"keep": keep, "append": value[keep:]}
        else:
            values[key] = value
    return Message("change", new.id, {"set": values, "lists": lists})


class Audience:
    """Of a channel, or a game at a delay. With no queue, a slow one skips to the newest state."""

    def __init__(self) -> None:
        self.subscribers = 0
        self.edition: Edition | None = None
        self.health: Freshness | None = None
        self._more: dict[str, Any] = {}  # that every message carries
        self._count = 0
        self._news = asyncio.Event()
        self._shown_at = float("-inf")
        self._writing: dict[asyncio.Task[Any], float] = {}  # subscribers in a write, since when
        self._messages: dict[Edition | None, Message] = {}

    def show(
        self,
        edition: Edition | None,
        health: Freshness | None,
        now: float,
        more: dict[str, Any] | None = None,
    ) -> None:
        same = (edition and edition.id, health and (health.stale_reason, health.doubt)) == (
            self.edition and self.edition.id,
            self.health and (self.health.stale_reason, self.health.doubt),
        )
        if same and self._more == (more or {}) and now < self._shown_at + TICK_SECONDS:
            return
        for task, since in self._writing.items():  # cheaper than a timer around every write
            if now - since > SEND_SECONDS:
                task.cancel()
        self._shown_at, self._more = now, more or {}
        self.edition, self.health, self._messages = edition, health, {}
        self._count += 1
        self._news.set()
        self._news.clear()

    async def send_to(self, send: Send, seen: Edition | None) -> None:
        """Until the task is cancelled, as it is when the subscriber has stopped reading."""
        task, count = asyncio.current_task(), 0
        assert task
        while True:
            if count == self._count:
                await self._news.wait()
            if seen not in self._messages:
                self._messages[seen] = message_between(seen, self.edition, self.health, self._more)
            message = self._messages[seen]
            seen, count = self.edition, self._count
            self._writing[task] = self._shown_at
            try:
                await send(message)
            finally:
                del self._writing[task]


class Angle(NamedTuple):
    """How a game is watched."""

    delay: float
    theme: Theme
    others: bool  # with tonight's other games


class Streams:
    def __init__(self, intake: Intake, archive: Archive, league: League) -> None:
        self._intake, self._archive, self._league = intake, archive, league
        self._audiences: defaultdict[str, dict[Angle, Audience]] = defaultdict(dict)

    def has_room_for(self, game: str) -> bool:
        """Games that do not exist have no history to keep, and take no room."""
        known = self._intake.store.listings if self._intake.store else {}
        streamed = self._audiences.keys() & known.keys()
        return game in streamed or len(streamed) < MAX_STREAMED_GAMES

    def changed(self, games: Iterable[str]) -> None:
        """Delayed audiences are left to the clock, so that their timing tells nothing."""
        for game in games:
            for angle in self._audiences.get(game, ()):
                if not angle.delay:
                    self._refresh(game, angle)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(CLOCK_SECONDS)
            for game, audiences in self._audiences.items():
                for angle in audiences:
                    self._refresh(game, angle)

    async def serve(self, game: str, angle: Angle, after: str | None, send: Send) -> None:
        await self._archive.frames([game], angle.delay)
        audience = self._audiences[game].setdefault(angle, Audience())
        audience.subscribers += 1
        try:
            self._refresh(game, angle)
            await audience.send_to(send, self._resumed(game, audience.edition, after))
        finally:
            audience.subscribers -= 1
            if not audience.subscribers:
                del self._audiences[game][angle]
                if not self._audiences[game]:
                    del self._audiences[game]

    def _resumed(self, game: str, now: Edition | None, after: str | None) -> Edition | None:
        store = self._intake.store
        if after and now and store and (history := store.history(game)):
            id, _, theme = after.rpartition("-")
            frame = history.frame_with_id(id, now.frame.entry.version)
            return Edition(frame, now.theme) if frame and theme == now.theme.digest else None
        return None

    def _refresh(self, game: str, angle: Angle) -> None:
        frame, store = self._archive.frame(game, angle.delay), self._intake.store
        edition = health = more = None
        if frame and store:
            edition, health = (
                Edition(frame, angle.theme),
                store.health(frame, time.time(), angle.delay),
            )
            more = {"others": self._league.beside(edition, angle.delay)} if angle.others else None
        self._audiences[game][angle].show(edition, health, time.monotonic(), more)
