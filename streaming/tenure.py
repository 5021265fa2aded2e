"""A worker's hold on its partitions, from one rebalance to the next."""

import asyncio
import time
import zlib
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from contextlib import suppress
from dataclasses import dataclass

import structlog
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition

from streaming import metrics
from streaming.health import Health
from streaming.ledger import Ledger
from streaming.mends import LostBatch
from streaming.producer import send_batches
from streaming.publisher import Publisher
from streaming.rows import Landmark, Marks
from streaming.scorer import FULL_ROWS, Scorer

log = structlog.get_logger()

CHECKPOINT_SECONDS = 1.0
SLICE_PAUSE_SECONDS = 0.004  # in which a live play gets in, through the scorer and out
MARKS_SLACK = 2_000  # an idle partition's marks move once this many records lie beyond them

Fetch = dict[TopicPartition, list[ConsumerRecord]]
Offsets = dict[TopicPartition, int]


@dataclass
class Services:
    """What outlasts a tenure."""

    plays: AIOKafkaConsumer
    offsets: AIOKafkaConsumer  # a connection that no long poll holds up
    lookups: AIOKafkaConsumer  # of single input records
    producer: AIOKafkaProducer  # of the changelog; the publisher's outputs never queue behind it
    publisher: Publisher
    scorer: Scorer
    table: MutableMapping[bytes, bytes]
    changelog: str
    commit: Callable[[Offsets], Awaitable[bool]]
    hand_to_agent: Callable[[tuple["Tenure", Fetch]], Awaitable[None]]
    health: Health
    leader_lost: asyncio.Event  # set by `plays`


def _total(marks: Marks | None) -> int:
    return sum(map(sum, marks.values())) if marks else 0


def _landmark(record: ConsumerRecord) -> Landmark:
    return record.offset, zlib.crc32(record.value or b"", (record.timestamp or 0) % 2**32)


class Tenure:
    def __init__(self, services: Services, partitions: set[TopicPartition]) -> None:
        self._with = services
        self._partitions = partitions
        self._ledgers: dict[TopicPartition, Ledger] = {}
        # An earlier owner may have published outputs, after these marks, up to these inputs.
        self._inherited: dict[TopicPartition, Marks] = {}
        self._horizon: Offsets = {}
        self._committed: Offsets = {}
        self._scoring = asyncio.Lock()  # held from applying records until their outputs are queued
        self._placing = asyncio.Lock()  # held while finding places, which must not be cut short
        self._scored = asyncio.Event()
        self._fell_behind = asyncio.Event()
        self._ending = asyncio.Event()
        self._over = False

    async def run(self) -> None:
        """Score until `end` is called, then leave everything in order for the next owner."""
        if not self._partitions:
            while not await self._rest():
                self._with.health.working(advanced=True)
            return
        await self._take_over()
        async with asyncio.TaskGroup() as tasks:
            fetching = tasks.create_task(self._fetch())
            tasks.create_task(self._catch_up())
            while not await self._rest():
                await self._checkpoint()
            async with self._placing:
                fetching.cancel()
        async with self._scoring:
            self._over = True
        await self._checkpoint(last=True)
        self._with.plays.unsubscribe()
        self._with.scorer.behind.clear()

    def end(self) -> None:
        self._ending.set()
        self._fell_behind.set()

    async def score(self, fetch: Fetch) -> None:
        """The agent's work: apply a fetch's records, and queue their outputs."""
        scorer, now = self._with.scorer, time.time()
        waiting = (
            (self._ledgers[part], one) for part, messages in fetch.items() for one in messages
        )
        full = True
        while full:  # corrections can make a fetch long, and checkpoints must go on meanwhile
            async with self._scoring:
                if self._over:
                    return
                full = False
                for ledger, one in waiting:
                    if isinstance(one, LostBatch):
                        cause = f"a batch of its partition cannot be read ({one.cause})"
                        await self._flush_each(ledger.lose_until(one.offset + 1, cause, now))
                    else:
                        ledger.receive(one.offset, one.key, one.value, one.timestamp or 0, now)
                    if full := scorer.rows >= FULL_ROWS:
                        break
                await self._flush()
            await asyncio.sleep(0)  # lets the producer send
        for part, messages in fetch.items():
            self._ledgers[part].landmark = _landmark(messages[-1])
        oldest = min(messages[0].timestamp or 1000 * now for messages in fetch.values())
        metrics.LATENCY.observe(max(0, time.time() - oldest / 1000))
        self._scored.set()

    async def _catch_up(self) -> None:
        """Score the games that fell behind, a slice at a time. It is never cancelled in a flush."""
        scorer = self._with.scorer
        while await self._fell_behind.wait() and not self._ending.is_set():
            async with self._scoring:
                scorer.advance(time.time())
                await self._flush()
                if not scorer.behind and not self._ending.is_set():
                    self._fell_behind.clear()
            await asyncio.sleep(SLICE_PAUSE_SECONDS)

    async def _rest(self) -> bool:
        """Wait until the next checkpoint is due. True if the tenure is ending."""
        self._with.health.serving(len(self._ledgers))
        with suppress(TimeoutError):
            await asyncio.wait_for(self._ending.wait(), CHECKPOINT_SECONDS)
        return self._ending.is_set()

    async def _take_over(self) -> None:
        services, parts = self._with, list(self._partitions)
        for part in parts:
            self._ledgers[part] = Ledger(
                part.topic, part.partition, services.table, services.scorer, time.time()
            )
        ends = await self._ends()
        for part, ledger in self._ledgers.items():
            if ledger.saved and ledger.saved.marks:
                self._inherited[part] = ledger.saved.marks
            self._horizon[part] = ends[part]
        services.publisher.skip_published(list(self._inherited.values()))
        # Before any output, so that the next owner knows where to look and which epoch is taken.
        await self._save(services.publisher.marks(ends), last=False)
        for ledger in self._ledgers.values():
            await self._flush_each(ledger.rescore_outdated())
        services.plays.assign(parts)
        await self._find_places()

    async def _find_places(self) -> None:
        """Seek to where each partition was left, or own up to what has become of it."""
        services, parts = self._with, list(self._ledgers)
        starts = await services.offsets.beginning_offsets(parts)
        ends = await services.offsets.end_offsets(parts)
        services.leader_lost.clear()
        for part, ledger in self._ledgers.items():
            cause = None
            if ledger.position > ends[part] or await self._is_replaced(part, starts, ends):
                cause = "its input topic was made anew, and records may have been lost with the old"
                self._inherited.pop(part, None)
                self._horizon[part] = ends[part]
                services.publisher.skip_published(list(self._inherited.values()))
                ledger.start_over()
            elif ledger.position < starts[part] and ledger.entries:
                cause = "Kafka deleted some of its partition's records before they were read"
            if cause:
                log.error("input lost", partition=part.partition, cause=cause)
                async with self._scoring:
                    await self._flush_each(ledger.lose_until(starts[part], cause, time.time()))
            ledger.position = max(ledger.position, starts[part])
        for part, ledger in self._ledgers.items():
            services.plays.seek(part, ledger.position)

    async def _is_replaced(self, part: TopicPartition, starts: Offsets, ends: Offsets) -> bool:
        """Kafka's offsets start again with a new topic, so a record that was read is looked up."""
        plays, landmark = self._with.lookups, self._ledgers[part].landmark
        if landmark is None or landmark[0] < starts[part]:
            return False
        plays.assign([part])
        plays.seek(part, landmark[0])
        found: list[ConsumerRecord] = []
        while not found and await plays.position(part) < ends[part]:
            found = (await plays.getmany(timeout_ms=200, max_records=1)).get(part, [])
        plays.unsubscribe()
        return not found or _landmark(found[0]) != landmark

    async def _fetch(self) -> None:
        plays = self._with.plays
        while True:
            fetch = await plays.getmany(timeout_ms=1000)
            if self._with.leader_lost.is_set():
                async with self._placing:
                    await self._find_places()
            elif fetch:
                self._scored.clear()
                await self._with.hand_to_agent((self, fetch))
                await self._scored.wait()
            else:  # a transaction's markers take offsets too
                for part, ledger in self._ledgers.items():
                    ledger.position = await plays.position(part)

    async def _flush(self) -> None:
        scorer, records = self._with.scorer, []
        if scorer.rows:
            metrics.BATCH.observe(scorer.rows)
            with metrics.ENGINE.time():
                records = scorer.flush()
        for ledger in self._ledgers.values():
            if notices := ledger.take_notices():
                records += notices
                metrics.REJECTED.inc(sum(notice["kind"] == "rejected" for notice in notices))
        if scorer.behind:
            self._fell_behind.set()
        await self._with.publisher.publish(records)

    async def _flush_each(self, games: Iterable[str]) -> None:
        for _ in games:
            await self._flush()
            await asyncio.sleep(0)
            self._with.health.working(advanced=False)
        await self._flush()

    async def _ends(self) -> Offsets:
        parts = [*self._ledgers, *self._with.publisher.partitions]
        ends: Offsets = await self._with.offsets.end_offsets(parts)
        return ends

    async def _checkpoint(self, last: bool = False) -> None:
        # Asked for first, so that the outputs of any input not yet saved lie beyond them.
        ends = await self._ends()
        async with self._scoring:
            for part, ledger in self._ledgers.items():
                if ledger.position >= self._horizon[part] and not self._with.scorer.behind:
                    self._inherited.pop(part, None)
                ledger.remind(time.time())
            if not self._inherited:
                self._with.publisher.skip_published([])
            await self._flush()
        before = {part: ledger.saved for part, ledger in self._ledgers.items()}
        positions = await self._save(self._with.publisher.marks(ends), last)
        # The table says where to resume. Committed offsets are for lag monitors and autoscalers.
        if positions != self._committed and await self._with.commit(positions):
            self._committed = positions
        behind = advanced = False
        for part, ledger in self._ledgers.items():
            lag, saved = max(0, ends[part] - positions[part]), before[part]
            behind |= lag > 0
            advanced |= saved is None or saved.position < positions[part]
            metrics.LAG.labels(part.partition).set(lag)
            metrics.GAMES.labels(part.partition).set(len(ledger.unfinished))
        metrics.GAME_HEALTH.ledgers = list(self._ledgers.values())
        if advanced or not behind:
            self._with.health.working(advanced=True)

    async def _save(self, marks: Marks, last: bool) -> Offsets:
        services, acks = self._with, []
        # 1. Snapshot each partition between two fetches. Scoring goes on in between, and after.
        now, writes, positions = time.time(), {}, {}
        for part, ledger in self._ledgers.items():
            async with self._scoring:
                ledger.retire_old(now, caught_up=ledger.position >= self._horizon[part])
                writes[part.partition] = ledger.save(self._marks_for(part, marks, last), now)
                positions[part] = ledger.position
                acks += services.publisher.take_acks()
            await asyncio.sleep(0)
        # 2. Outputs. After a crash here, the next owner scores again and skips those that got out.
        await asyncio.gather(*acks)
        # 3. Rows. After a crash here, the games that got saved skip their records by offset.
        acks = []
        for partition, rows in writes.items():
            acks += await send_batches(services.producer, services.changelog, partition, rows)
            await asyncio.sleep(0)
        await asyncio.gather(*acks)
        return positions

    def _marks_for(self, part: TopicPartition, marks: Marks, last: bool) -> Marks | None:
        if part in self._inherited:
            return self._inherited[part]
        if last:
            return None
        ledger = self._ledgers[part]
        saved = ledger.saved
        idle = saved and saved.marks and saved.position == ledger.position
        if idle and saved and 0 <= _total(marks) - _total(saved.marks) < MARKS_SLACK:
            return saved.marks  # no row is written
        return marks
