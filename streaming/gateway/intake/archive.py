"""Finding in the topics the records of games whose history the gateway has not kept."""

import asyncio
import time
from contextlib import suppress

import structlog
from aiokafka import TopicPartition

from streaming.gateway.intake.topics import Intake
from streaming.gateway.state.history import Frame, History, forget
from streaming.gateway.state.store import Listing, entry_of, play_of
from streaming.kafka.cluster import Unreachable
from streaming.kafka.reader import game_of
from streaming.kafka.time_ranges import Span, read_spans
from streaming.wire import UNREADABLE

log = structlog.get_logger()

# The first search looks where the `game` records were. Compaction may have removed the early
# ones, so the second looks from when the feed took up the game.
MARGINS = (2, 60)
WAIT_SECONDS = 3


class Archive:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._wanted: asyncio.Queue[tuple[History, Listing]] = asyncio.Queue()

    def frame(self, game: str, delay: float) -> Frame | None:
        """The best that is at hand. If records are missing from it, a search for them begins."""
        return self.look(game, delay)[0]

    async def frames(self, games: list[str], delay: float) -> list[Frame]:
        """The same for several games, after a short wait for the searches."""
        with suppress(TimeoutError):
            async with asyncio.timeout(WAIT_SECONDS):
                while searches := [s for game in games if (s := self.look(game, delay)[1])]:
                    await searches[0].wait()
        return [frame for game in games if (frame := self.frame(game, delay))]

    def look(self, game: str, delay: float) -> tuple[Frame | None, asyncio.Event | None]:
        store, now = self._intake.store, time.time()
        history = store and store.history(game)
        if not store or not history:
            return None, None
        listing, frame = store.listings[game], history.frame_at(now - delay, now)
        not_begun = store.whole and listing.starts[0].time > now - delay
        if frame.breakdown.complete if frame else not_begun:
            return frame, None
        if not history.search and history.searches < len(MARGINS) and store.in_contact(now):
            history.search = asyncio.Event()
            forget(listing.starts, now)
            self._wanted.put_nowait((history, listing))
        return frame, history.search

    async def run(self) -> None:
        """All who wait are served by one pass over the topics."""
        while True:
            wanted = [await self._wanted.get()]
            wanted += [self._wanted.get_nowait() for _ in range(self._wanted.qsize())]
            try:
                async with self._intake.searching:
                    found = await self._search(wanted)
            except (Unreachable, TimeoutError) as error:
                log.warning("search for earlier plays failed", cause=str(error))
                await asyncio.sleep(1)
            else:
                for history, _ in wanted:
                    history.merge(found[history.game], time.time())
                    await asyncio.sleep(0)
            for history, _ in wanted:
                assert history.search
                history.search.set()
                history.search = None

    async def _search(self, wanted: list[tuple[History, Listing]]) -> dict[str, History]:
        intake, listings = self._intake, {history.game: listing for history, listing in wanted}
        found = {game: History(game) for game in listings}
        async for batch in read_spans(intake.cluster, self._spans(wanted)):
            base = intake.bases[batch[0].topic]
            for record in batch:
                if (game := game_of(record)) not in found:
                    continue
                try:
                    if base == "games":
                        stamp = (record.timestamp or 0) / 1000 + listings[game].slow
                        found[game].add_entry(entry_of(record.value or b"", stamp, 0), time.time())
                    else:
                        found[game].add_plays(base, [play_of(base, record.value or b"")])
                except UNREADABLE as error:
                    intake.skip(record, error)
        return found

    def _spans(self, wanted: list[tuple[History, Listing]]) -> dict[TopicPartition, Span]:
        counts = self._intake.partitions
        topics = [topic for topic, base in self._intake.bases.items() if base != "heartbeats"]
        # A worker writes a game to one partition number, unless the topics differ in size.
        alike = len({counts[topic] for topic in topics}) == 1
        spans: dict[TopicPartition, Span] = {}
        for history, listing in wanted:
            first, margin = listing.starts[0], MARGINS[history.searches]
            since = min(first.time, first.run / 1000) if history.searches else first.time
            span = since - margin, listing.newest.time + margin
            used = {start.partition for start in listing.starts}
            for topic in topics:
                for number in used if alike else range(counts[topic]):
                    part = TopicPartition(topic, number)
                    others = spans.get(part, span)
                    spans[part] = min(span[0], others[0]), max(span[1], others[1])
        return spans
