"""Live games from the topics, folded and checked by the gateway's own code."""

import asyncio
import threading
import time
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hockey.errors import RinkcastError
from rinkcast.api import log_as_a_library
from streaming.gateway.intake.archive import Archive
from streaming.gateway.intake.topics import Intake
from streaming.gateway.state.breakdown import Breakdown
from streaming.gateway.state.store import CLOCK_SECONDS
from streaming.kafka.cluster import Cluster
from streaming.records import GameRecord
from streaming.records.control import MAX_DELAY


@dataclass(frozen=True)
class Update:
    """A game's numbers, or why it has none that may go on air."""

    id: str
    game: GameRecord | None
    plays: Breakdown | None
    trouble: str | None


def subscribe(
    *games: str | int,
    brokers: str = "127.0.0.1:9092",
    delay: float = 0,
    stale_after: float = 15,
    **cluster: Any,
) -> Generator[Update]:
    """Each game as it stands, and again at every change. With no id, all of tonight's games.

    A slow caller skips to the newest state. `cluster` is `prefix`, `tls`, `sasl` and the like.
    """
    if not 0 <= delay <= MAX_DELAY:
        raise RinkcastError(f"delay must be from 0 to {MAX_DELAY} seconds")
    log_as_a_library()
    cluster["tls"] = any(cluster.get(name) for name in ("tls", "tls_ca", "tls_cert"))
    intake = Intake(Cluster(brokers, **cluster), stale_after)
    return _Subscription(intake, list(map(str, games)), delay).updates()


class _Subscription:
    """Kafka is read on a thread, which also suits a notebook, whose own loop is running."""

    def __init__(self, intake: Intake, games: list[str], delay: float) -> None:
        self._intake, self._games, self._delay = intake, games, delay
        self._news = threading.Condition()
        self._unread: dict[str, Update] = {}
        self._shown: dict[str, object] = {}
        self._failure: BaseException | None = None
        self._closed = False

    def updates(self) -> Generator[Update]:
        thread = threading.Thread(target=self._read, name="rinkcast", daemon=True)
        thread.start()
        try:
            while True:
                with self._news:
                    self._news.wait_for(lambda: self._unread or self._failure)
                    if self._failure:
                        raise self._failure
                    update = self._unread.pop(next(iter(self._unread)))
                yield update
        finally:
            self._closed = True
            thread.join(2)

    def _read(self) -> None:
        try:
            asyncio.run(self._follow())
        except* Exception as errors:
            with self._news:
                self._failure = errors.exceptions[0]
                self._news.notify()

    async def _follow(self) -> None:
        archive, changed = Archive(self._intake), asyncio.Event()
        async with asyncio.TaskGroup() as tasks:
            works = self._intake.run(lambda _: changed.set()), archive.run()
            running = [tasks.create_task(work) for work in works]
            while not self._closed:
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), CLOCK_SECONDS)
                changed.clear()
                if store := self._intake.store:
                    for game in self._games or {*store.tonight(time.time()), *self._shown}:
                        self._look_at(game, archive)
            for task in running:
                task.cancel()

    def _look_at(self, id: str, archive: Archive) -> None:
        (frame, search), store = archive.look(id, self._delay), self._intake.store
        if not frame or not store or (search and id not in self._shown):
            return
        trouble = store.health(frame, time.time(), self._delay).trouble
        if self._shown.get(id) != (shown := trouble or frame.id):
            self._shown[id] = shown
            game, plays = (None, None) if trouble else (frame.standing, frame.breakdown)
            with self._news:
                self._unread[id] = Update(id, game, plays, trouble)
                self._news.notify()
