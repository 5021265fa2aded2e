"""Reading whole topics without a consumer group, as `tail`, `status` and the gateway do."""

import zlib
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streaming.kafka.cluster import Cluster

Landmark = tuple[int, int]  # the Kafka offset and checksum of a record that was read


@asynccontextmanager
async def topic_reader(
    cluster: Cluster, partitions: Mapping[str, int], **options: Any
) -> AsyncIterator[AIOKafkaConsumer]:
    """A consumer at the start of every partition of these topics, given as name and count."""
    options = {"auto_offset_reset": "earliest", "enable_auto_commit": False} | options
    async with cluster.connect(AIOKafkaConsumer, **options) as consumer:
        consumer.assign(
            [TopicPartition(topic, n) for topic, count in partitions.items() for n in range(count)]
        )
        yield consumer


def game_of(record: ConsumerRecord) -> str:
    return (record.key or b"").decode(errors="replace")


def place_of(record: ConsumerRecord) -> dict[str, Any]:
    return {"topic": record.topic, "partition": record.partition, "offset": record.offset}


async def offsets_at(
    consumer: AIOKafkaConsumer, times: dict[TopicPartition, float]
) -> dict[TopicPartition, int]:
    """For each partition, its first record since then, or its end."""
    ends = await consumer.end_offsets(list(times))
    found = await consumer.offsets_for_times({p: max(0, int(1000 * t)) for p, t in times.items()})
    return {part: found[part].offset if found[part] else ends[part] for part in times}


async def seek_to_time(
    consumer: AIOKafkaConsumer, times: dict[TopicPartition, float]
) -> dict[TopicPartition, int]:
    offsets = await offsets_at(consumer, times)
    for part, offset in offsets.items():
        consumer.seek(part, offset)
    return offsets


async def batches_to_end(consumer: AIOKafkaConsumer) -> AsyncIterator[list[ConsumerRecord]]:
    """Every record from the consumer's positions to the present end of its partitions."""
    ends = await consumer.end_offsets(list(consumer.assignment()))
    while behind := [part for part, end in ends.items() if await consumer.position(part) < end]:
        for records in (await consumer.getmany(*behind, timeout_ms=200)).values():
            yield records


async def read_to_end(consumer: AIOKafkaConsumer) -> AsyncGenerator[ConsumerRecord]:
    async for records in batches_to_end(consumer):
        for record in records:
            yield record


def landmark_of(record: ConsumerRecord) -> Landmark:
    return record.offset, zlib.crc32(record.value or b"", (record.timestamp or 0) % 2**32)


async def is_replaced(
    lookups: AIOKafkaConsumer, part: TopicPartition, landmark: Landmark | None, start: int, end: int
) -> bool:
    """Kafka's offsets start again with a new topic, so a record that was read is looked up.

    This leaves the consumer with no partitions.
    """
    if landmark is None or landmark[0] < start:
        return False
    lookups.assign([part])
    lookups.seek(part, landmark[0])
    found: list[ConsumerRecord] = []
    while not found and await lookups.position(part) < end:
        found = (await lookups.getmany(timeout_ms=200, max_records=1)).get(part, [])
    lookups.unsubscribe()
    return not found or landmark_of(found[0]) != landmark
