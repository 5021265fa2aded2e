"""Following the output topics into a store, and starting over when Kafka comes back."""

import asyncio
import time
from collections.abc import Callable, Iterable

import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from streaming.gateway.state.store import BROKER_SECONDS, Store
from streaming.kafka.cluster import Cluster, Unreachable
from streaming.kafka.reader import game_of, place_of, topic_reader
from streaming.kafka.time_ranges import FETCH_WAIT_MS, SLICE, Span, read_spans, seek_to_latest
from streaming.kafka.topics import ensure_topics
from streaming.records import PLAY_TOPICS
from streaming.wire import UNREADABLE

log = structlog.get_logger()

BASES = ("games", "heartbeats", *PLAY_TOPICS)
PROBE_SECONDS = 0.5
ANSWER_SECONDS = 10
MOST_AT_START = 20_000  # `game` records; any before them are read while the gateway serves

Listener = Callable[[Iterable[str]], None]


class Intake:
    def __init__(self, cluster: Cluster, stale_after: float) -> None:
        self.cluster = cluster
        self.store: Store | None = None  # until it has caught up
        self.bases = {cluster.name(base): base for base in BASES}
        self.partitions: dict[str, int] = {}  # by topic
        self.caught_up = asyncio.Event()
        self.searching = asyncio.Lock()  # a game that somebody waits for goes before older ones
        self._stale_after = stale_after
        self._skipped = 0

    async def run(self, changed: Listener) -> None:
        """Read for ever, and name to `changed` the games that records came for."""
        lost = None
        while True:
            try:
                await self._follow(changed)
            except* (Unreachable, KafkaError, TimeoutError) as errors:
                cause = str(errors.exceptions[0]) or f"Kafka at {self.cluster.brokers} is silent"
            if self.store is None:
                raise Unreachable(cause)
            if lost != self.store.current_at:  # once for each outage
                lost = self.store.current_at
                log.warning("broker lost", cause=cause)
            await asyncio.sleep(1)

    def skip(self, record: ConsumerRecord, error: Exception) -> None:
        self._skipped += 1
        if self._skipped < 10 or self._skipped.bit_count() == 1:
            cause = str(error)[:200]
            log.warning("record skipped", **place_of(record), cause=cause, so_far=self._skipped)

    async def _follow(self, changed: Listener) -> None:
        counts = await ensure_topics(self.cluster, BASES)
        self.partitions = {self.cluster.name(base): count for base, count in counts.items()}
        reader = topic_reader(self.cluster, self.partitions, fetch_max_wait_ms=FETCH_WAIT_MS)
        async with reader as consumer, asyncio.TaskGroup() as tasks:
            parts: dict[str, list[TopicPartition]] = {base: [] for base in BASES}
            for part in consumer.assignment():
                parts[self.bases[part.topic]].append(part)
            # Earlier plays are searched for when somebody asks for their game.
            await consumer.seek_to_end(*(part for base in PLAY_TOPICS for part in parts[base]))
            since = await seek_to_latest(consumer, parts["games"], MOST_AT_START)
            store = Store(self._stale_after, whole=not since)
            tasks.create_task(self._read(consumer, store, changed))
            if since:
                tasks.create_task(
                    self._read_older(dict.fromkeys(parts["games"], (0, since)), store)
                )
            await self._probe(consumer, parts["games"] + parts["heartbeats"], store)

    async def _read(self, consumer: AIOKafkaConsumer, store: Store, changed: Listener) -> None:
        while True:
            batches = await consumer.getmany(timeout_ms=1000, max_records=SLICE)
            changed({game for batch in batches.values() for game in self._take(batch, store)})
            await asyncio.sleep(0)

    async def _read_older(self, spans: dict[TopicPartition, Span], store: Store) -> None:
        """Into a store of their own, since on the way each game passes through its old states."""
        older = Store(self._stale_after, whole=False)
        async for batch in read_spans(self.cluster, spans):
            async with self.searching:
                self._take(batch, older)
        store.complete_with(older)
        log.info("older games read", games=len(store.listings))

    def _take(self, batch: list[ConsumerRecord], store: Store) -> set[str]:
        games = set()
        for record in batch:
            games.add(game := game_of(record))
            base, stamp = self.bases[record.topic], (record.timestamp or 0) / 1000
            # A delay counts from the arrival, where we saw it: another's clock may be slow.
            slow = max(0, time.time() - stamp) if store.live else 0
            try:
                store.add(base, game, record.value or b"", stamp, record.partition, slow)
            except UNREADABLE as error:
                self.skip(record, error)
        return games

    async def _probe(
        self, consumer: AIOKafkaConsumer, parts: list[TopicPartition], store: Store
    ) -> None:
        """Keep `current_at` true. A consumer that is cut off or behind only seems quiet."""
        goal: tuple[float, dict[TopicPartition, int]] | None = None
        while True:
            asked = time.time()
            async with asyncio.timeout(ANSWER_SECONDS):
                before = {part: await consumer.position(part) for part in parts}
                ends = await consumer.end_offsets(parts)
            if any(ends[part] < before[part] for part in parts) or any(
                len(consumer.partitions_for_topic(topic) or ()) > count
                for topic, count in self.partitions.items()
            ):
                raise Unreachable("the topics were replaced or given more partitions")
            for candidate in (goal, (asked, ends)):
                if candidate and all(before[part] >= candidate[1][part] for part in parts):
                    store.current_at, goal = candidate[0], None
            goal = goal or (asked, ends)
            if not store.live and time.time() - store.current_at < BROKER_SECONDS / 2:
                if self.store:
                    log.info("broker back")
                store.live, self.store = True, store
                self.caught_up.set()
            await asyncio.sleep(PROBE_SECONDS if store.live else 0.02)
