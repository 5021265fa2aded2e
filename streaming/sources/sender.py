"""Sending games so that the workers are known to have them: what `replay` and `follow` share.

Each heartbeat says what was sent so far, and comes back through a worker. If the worker lacks
anything, the game is sent again as a new run, which mends every cause at once.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

import structlog
from aiokafka import AIOKafkaConsumer
from msgspec.structs import replace

from hockey.errors import RinkcastError
from hockey.game import Play
from streaming import wire
from streaming.kafka.cluster import Cluster
from streaming.kafka.producer import FeedProducer, Headers, feed_producer
from streaming.kafka.reader import game_of, topic_reader
from streaming.kafka.topics import ensure_topics, partition_of
from streaming.records import AnyOutput, Changes, Check, Heartbeat, Rejected
from streaming.scoring.game_log import GameLog

log = structlog.get_logger()

PLAYS_A_RECORD = 75  # of the longest that the wire allows, these are within its limit
RESEND_SECONDS = 1.0
MOST_RESENDS = 10  # in a row, with no good word between them
UNHEARD_SECONDS = 2.0  # if no worker has answered in this long, there is none to wait for
SILENCE_SECONDS = 15.0  # the same once one has, since another may be taking over from it
MOST_AWAITED = 1024


@dataclass
class Sent:
    """A game as the workers should have it."""

    run: int
    log: GameLog = field(default_factory=GameLog)
    check: Check = field(default_factory=Check)  # the producer's own part of it
    every: float = wire.HEARTBEAT_SECONDS
    source: str | None = None  # where a worker has this run
    lacking: str | None = None  # why it is to be sent again
    resends: int = 0
    last: float = 0.0  # when it was last sent whole, or asked after
    confirmed: int | None = None  # the digest that a worker has agreed with
    over: bool = False


class Sender:
    def __init__(self, producer: FeedProducer, headers: Headers) -> None:
        self.producer, self._headers = producer, headers
        self.refused: dict[str, str] = {}  # games that can no longer be sent, and why
        self.heard: float | None = None  # when a worker last answered
        self.scored: dict[int, int] = defaultdict(int)  # by partition, up to which time of sending
        self.news = asyncio.Event()
        self._games: dict[str, Sent] = {}
        self._sending = asyncio.Lock()

    def recall(self, changes: Changes) -> None:
        """Take in what was sent before a restart."""
        self._mirror(changes)

    async def send(self, records: Sequence[Changes], headers: Headers = ()) -> None:
        """Send records in order. A game's first sets its run, and the rest get its latest."""
        async with self._sending:
            ready = [one for record in records for one in self._prepare(record)]
            await self.producer.send(ready, [*self._headers, *headers])

    async def start_again(self, game: str, plays: Sequence[Play]) -> None:
        """A new run of a game, with these plays alone."""
        async with self._sending:
            if sent := self._games.get(game):
                header, sent.log = sent.log.header, GameLog()
                sent.log.edit(Changes(wire.VERSION, game, sent.run, header, tuple(plays)))
                await self.producer.send([*self._new_run(game, sent)], self._headers)

    def end(self, game: str) -> None:
        """Nothing more comes for the game, so it is kept only until a worker has it all."""
        if sent := self._games.get(game):
            sent.over, sent.last = True, time.monotonic()
            if sent.confirmed == sent.log.digest():
                del self._games[game]
        if len(self._games) > MOST_AWAITED:
            self._games.pop(next((id for id, one in self._games.items() if one.over), ""), None)

    async def finish(self, wait: bool = True) -> None:
        """Wait for the workers' word on the games that have ended. Raises if any was refused."""
        began = time.monotonic()
        while self._games:
            until = max(began, self.heard) + SILENCE_SECONDS if self.heard and wait else None
            if time.monotonic() > (until or began + UNHEARD_SECONDS):
                log.warning("no worker has confirmed these games", count=len(self._games))
                break
            await self.wait_for_news(0.1)
        if self.refused:
            causes = [f"game {game}: {cause}" for game, cause in self.refused.items()]
            raise RinkcastError(
                "; ".join(causes[:5]) + f"; {len(causes)} in all" * (len(causes) > 5)
            )

    async def wait_for_news(self, seconds: float) -> None:
        self.news.clear()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.news.wait(), seconds)

    async def listen(self, echoes: AIOKafkaConsumer) -> None:
        while True:
            for messages in (await echoes.getmany(timeout_ms=250)).values():
                for message in messages:
                    if (game := game_of(message)) in self._games:
                        with suppress(*wire.UNREADABLE):  # not a worker's
                            topic = message.topic.rpartition(".")[2]
                            self._hear(game, wire.decode_output(topic, message.value))
            self.news.set()
            async with self._sending:
                due = [one for game in list(self._games) for one in self._due(game)]
                await self.producer.send(due, self._headers)

    def _mirror(self, changes: Changes) -> Sent:
        if changes.game not in self._games:
            self._games[changes.game] = Sent(changes.run)
        sent = self._games[changes.game]
        sent.log.edit(changes)
        return sent

    def _prepare(self, changes: Changes) -> Iterator[Changes]:
        if changes.game in self.refused:
            return
        sent = self._mirror(changes)
        if changes.heartbeat:
            sent.every, sent.check = changes.heartbeat, changes.check or Check()
        if changes.heartbeat or changes.run != sent.run:
            changes = self._stamped(changes, sent)
        yield changes

    def _stamped(self, changes: Changes, sent: Sent) -> Changes:
        check = replace(sent.check, digest=sent.log.digest()) if changes.heartbeat else None
        return replace(changes, run=sent.run, check=check)

    def _hear(self, game: str, echo: AnyOutput) -> None:
        sent = self._games[game]
        if isinstance(echo, Rejected):
            if echo.run == sent.run and echo.run_refused:
                self._refuse(game, f"its run was refused: {echo.cause}")
        elif not isinstance(echo, Heartbeat):
            return
        elif echo.run > sent.run and echo.stands is not None:
            self._refuse(game, f"its run was refused: run {echo.run} has taken the game over")
        elif echo.run == sent.run:
            self.heard, partition = time.monotonic(), partition_of(game, self.producer.partitions)
            self.scored[partition] = max(self.scored[partition], echo.sent)
            sent.source = sent.source or echo.source
            if echo.resend or echo.source != sent.source:
                sent.lacking = echo.doubt or "its run is not in one place, with its header"
            elif not sent.lacking:
                sent.resends, sent.confirmed = 0, echo.digest
                if sent.over:
                    self.end(game)

    def _due(self, game: str) -> Iterator[Changes]:
        sent, now = self._games[game], time.monotonic()
        beat = Changes(wire.VERSION, game, sent.run, heartbeat=sent.every)
        if sent.lacking and sent.resends >= MOST_RESENDS:
            self._refuse(game, f"it was sent {sent.resends} times in vain: {sent.lacking}")
        elif sent.lacking and now - sent.last >= RESEND_SECONDS * bool(sent.resends):
            log.warning("sending the game again", game=game, cause=sent.lacking)
            sent.resends += 1
            yield from self._new_run(game, sent)
        elif sent.over and self.heard and now - sent.last >= wire.HEARTBEAT_SECONDS:
            sent.last = now
            yield self._stamped(beat, sent)

    def _new_run(self, game: str, sent: Sent) -> Iterator[Changes]:
        sent.run, sent.last = max(wire.now_ms(), sent.run + 1), time.monotonic()
        sent.source = sent.lacking = sent.confirmed = None
        # Every part has the whole game's digest, so that none goes on air without the rest.
        whole = Changes(wire.VERSION, game, sent.run, sent.log.header, heartbeat=sent.every)
        plays = sent.log.plays
        for at in range(0, len(plays) or 1, PLAYS_A_RECORD):
            part = replace(whole, plays=tuple(plays[at : at + PLAYS_A_RECORD]))
            last = at + PLAYS_A_RECORD >= len(plays)
            yield replace(self._stamped(part, sent), heartbeat=sent.every if last else None)

    def _refuse(self, game: str, cause: str) -> None:
        log.error("game refused", game=game, cause=cause)
        self.refused[game] = cause
        del self._games[game]


@asynccontextmanager
async def open_sender(
    cluster: Cluster, feed: str | None, headers: Headers
) -> AsyncIterator[Sender]:
    counts = await ensure_topics(cluster, ["heartbeats", "rejected"])
    topics = {cluster.name(base): count for base, count in counts.items()}
    async with (
        feed_producer(cluster, feed) as producer,
        topic_reader(cluster, topics, fetch_max_wait_ms=50) as echoes,
    ):
        await echoes.seek_to_end()
        sender = Sender(producer, headers)
        try:
            async with asyncio.TaskGroup() as tasks:
                listening = tasks.create_task(sender.listen(echoes))
                yield sender
                listening.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
