"""Writing output records, each once, whatever an earlier owner of the games got as far as."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import compress, repeat

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from hockey.errors import RinkcastError
from streaming import wire
from streaming.kafka.cluster import Cluster
from streaming.kafka.producer import Message, send_batches
from streaming.kafka.reader import read_to_end
from streaming.kafka.topics import partition_of
from streaming.records import KINDS, AnyOutput, GameRecord, Rejected
from streaming.scoring.packing import Packed
from streaming.wire import EPOCH
from streaming.worker.table import Marks


def _identity(record: AnyOutput) -> tuple[object, ...]:
    if isinstance(record, Rejected):
        return record.partition, record.offset
    return record.kind, record.game, record.run, getattr(record, "play", None), record.rev


def _progress(record: GameRecord) -> tuple[int, int, int]:
    """How far into its input a game record is, whichever model made it."""
    epoch, offset = divmod(record.rev, EPOCH)
    return record.run, offset, epoch


class Published:
    """What the output topics hold beyond some marks, read one partition at a time as needed."""

    def __init__(self, reader: AIOKafkaConsumer, source: tuple[str, bytes], marks: list[Marks]):
        self._reader, self._source, self._marks = reader, source, marks
        self._read: set[TopicPartition] = set()
        self._identities: set[tuple[object, ...]] = set()
        self._games: dict[str, tuple[int, int, int]] = {}

    async def read(self, partitions: Iterable[TopicPartition]) -> None:
        unread = set(partitions) - self._read
        if not unread:
            return
        self._reader.assign(list(unread))
        for part in unread:
            offsets = [marks.get(part.topic, [])[part.partition :] for marks in self._marks]
            self._reader.seek(part, min(rest[0] if rest else 0 for rest in offsets))
        async for message in read_to_end(self._reader):
            if self._source in message.headers:  # other rinks' records need no decoding
                try:
                    record = wire.decode_output(message.topic.rpartition(".")[2], message.value)
                except wire.UNREADABLE as error:
                    raise RinkcastError(f"topic {message.topic}: {error}") from error
                if isinstance(record, GameRecord):
                    known = self._games.get(record.game, (0, 0, 0))
                    self._games[record.game] = max(known, _progress(record))
                else:
                    self._identities.add(_identity(record))
        self._reader.unsubscribe()
        self._read |= unread

    def lacks(self, record: AnyOutput) -> bool:
        if isinstance(record, GameRecord):  # batches differ each time, and it must not walk back
            return _progress(record) > self._games.get(record.game, (-1, 0, 0))
        return _identity(record) not in self._identities


class Publisher:
    def __init__(
        self,
        cluster: Cluster,
        source: str,
        counts: Mapping[str, int],
        producer: AIOKafkaProducer,
        reader: AIOKafkaConsumer,
    ) -> None:
        self._producer, self._reader = producer, reader
        self._source = ("source", source.encode())
        self._partitions = {
            kind: [TopicPartition(cluster.name(base), number) for number in range(counts[base])]
            for kind, (_, base) in KINDS.items()
        }
        self._acks: list[asyncio.Future[object]] = []
        self._published: Published | None = None

    @property
    def partitions(self) -> list[TopicPartition]:
        return [part for parts in self._partitions.values() for part in parts]

    def marks(self, ends: Mapping[TopicPartition, int]) -> Marks:
        return {
            parts[0].topic: [ends[part] for part in parts] for parts in self._partitions.values()
        }

    def skip_published(self, marks: list[Marks]) -> None:
        """Leave out the records found after these marks. With no marks, stop looking."""
        self._published = Published(self._reader, self._source, marks) if marks else None

    async def publish(self, records: list[Packed]) -> None:
        """Queue records for Kafka. `take_acks` tells when they are safe."""
        choices = [(self._partitions[one.kind], one.game or "") for one in records]
        targets = [parts[partition_of(game, len(parts))] for parts, game in choices]
        if self._published:
            await self._published.read(targets)
        messages: dict[TopicPartition, list[Message]] = defaultdict(list)
        for target, packed in zip(targets, records, strict=True):
            values: Iterable[bytes] = packed.values
            if self._published:
                values = compress(values, map(self._published.lacks, packed.records()))
            key = None if packed.game is None else packed.game.encode()
            messages[target] += zip(repeat(key), values)
        for part, pairs in messages.items():
            self._acks += await send_batches(
                self._producer, part.topic, part.partition, pairs, [self._source]
            )

    def take_acks(self) -> list[asyncio.Future[object]]:
        """The acknowledgements of all that was queued since the last call."""
        acks, self._acks = self._acks, []
        return acks
