"""The channels, kept in the control topic. For each key, the latest record in it stands."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress

import structlog
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from streaming import wire
from streaming.gateway.channels.channel import Channel
from streaming.gateway.refusal import Refusal
from streaming.kafka.cluster import Cluster, Unreachable
from streaming.kafka.reader import game_of, place_of, read_to_end, topic_reader
from streaming.kafka.sidelines import keep_trying
from streaming.kafka.topics import ensure_topics
from streaming.records.control import Control

log = structlog.get_logger()

WRITE_SECONDS = 2.0
OWED_SECONDS = 0.5  # that a caller waits to hear whether Kafka has it too
READ_SECONDS = 30.0

Key = tuple[str, str]  # a channel, and a slot of it
Writes = dict[Key, Control | None]


def writes_of(controls: Sequence[Control]) -> Writes:
    return {(one.channel, one.slot): one for one in controls}


class Controls:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._part = cluster, TopicPartition(cluster.name("control"), 0)
        self._kept: defaultdict[str, dict[str, Control]] = defaultdict(dict)
        self._owed: Writes = {}  # in force on this gateway, and not yet in Kafka
        self._producer: AIOKafkaProducer | None = None
        self._position = 0
        self._news, self._wake = asyncio.Condition(), asyncio.Event()
        self._writing = asyncio.Lock()
        self.read = False  # the topic has been, once
        self.looked = asyncio.Event()
        self.changed: Callable[[str], None] = lambda channel: None

    @property
    def in_contact(self) -> bool:
        return self._producer is not None

    def names(self) -> list[str]:
        return sorted(name for name in list(self._kept) if self.channel(name))

    def channel(self, name: str) -> Channel | None:
        owed = {slot: one for (channel, slot), one in self._owed.items() if channel == name}
        slots = {slot: one for slot, one in (self._kept.get(name, {}) | owed).items() if one}
        return Channel(name, slots) if "settings" in slots else None

    async def put_on(self, plan: Callable[[], Writes]) -> None:
        """For what puts something on air: it is done in Kafka, or not at all.

        `plan` is called when all earlier writes have been read back.
        """
        async with self._writing:
            writes = plan()
            if not self._producer:
                raise Refusal(503, "Kafka is out of reach; only `clear`, `out` and `hold` work")
            before = {
                key: self._owed.get(key, self._kept.get(key[0], {}).get(key[1])) for key in writes
            }
            if failure := await self._write(self._owed | writes):
                self._owed = before | self._owed  # it may yet arrive, and must not then go on air
                self._wake.set()
                raise Refusal(503, f"Kafka has not taken it: {failure}")

    async def take_off(self, controls: Sequence[Control]) -> bool:
        """For what takes something off: it is in force here at once. True once Kafka has it."""
        self._owed |= (writes := writes_of(controls))
        self.changed(controls[0].channel)
        self._wake.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(OWED_SECONDS * self.in_contact), self._news:
                return await self._news.wait_for(lambda: self._owed.keys().isdisjoint(writes))
        return False

    async def run(self) -> None:
        await keep_trying("channels are out of reach", self._follow, self.looked.set)

    async def _follow(self) -> None:
        await ensure_topics(self._cluster, ["control"])
        async with (
            topic_reader(self._cluster, {self._part.topic: 1}) as consumer,
            self._cluster.connect(AIOKafkaProducer) as producer,
            asyncio.TaskGroup() as tasks,
        ):
            async with asyncio.timeout(READ_SECONDS):
                records = [record async for record in read_to_end(consumer)]
            self._kept.clear()
            self._take(records)
            self._position, self._producer = await consumer.position(self._part), producer
            self.read = True
            self.looked.set()
            try:
                tasks.create_task(self._read(consumer))
                await self._tend()
            finally:
                self._producer = None

    async def _read(self, consumer: AIOKafkaConsumer) -> None:
        while True:
            records = (await consumer.getmany(timeout_ms=1000)).get(self._part, [])
            if records and records[0].offset < self._position:
                raise Unreachable("the control topic was made anew")
            self._take(records)
            async with self._news:
                self._news.notify_all()

    async def _tend(self) -> None:
        """Write what is owed, until a write fails."""
        while self._producer:
            self._wake.clear()
            async with self._writing:
                if self._owed and (failure := await self._write(dict(self._owed))):
                    raise Unreachable(failure)
            await self._wake.wait()
        raise Unreachable("a write failed")

    async def _write(self, writes: Writes) -> str | None:
        """Gives the cause if they have not come back through the topic in time."""
        producer, owed = self._producer, dict(self._owed)
        if not producer:
            return "it is out of reach"
        try:
            async with asyncio.timeout(WRITE_SECONDS):
                acks = [
                    await producer.send(
                        self._part.topic, one and wire.encode(one), "/".join(key).encode(), 0
                    )
                    for key, one in writes.items()
                ]
                last = (await asyncio.gather(*acks))[-1].offset
                async with self._news:
                    await self._news.wait_for(lambda: self._position > last)
        except (KafkaError, TimeoutError) as error:
            self._producer = None
            return str(error) or "it is silent"
        for key, one in owed.items():
            if key in self._owed and self._owed[key] is one:
                del self._owed[key]
                self.changed(key[0])
        async with self._news:
            self._news.notify_all()
        return None

    def _take(self, records: list[ConsumerRecord]) -> None:
        names = set()
        for record in records:
            name, _, slot = game_of(record).partition("/")
            self._position = record.offset + 1
            names.add(name)
            try:
                if record.value is None:
                    self._kept[name].pop(slot, None)
                else:
                    self._kept[name][slot] = wire.decode_as(Control, record.value)
            except wire.UNREADABLE as error:
                log.warning("record skipped", **place_of(record), cause=str(error)[:200])
        for name in names:
            self.changed(name)
