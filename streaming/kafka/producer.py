"""Sending input records: what `replay` and `follow` share."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaProducer

from hockey.errors import RinkcastError
from streaming import wire
from streaming.kafka.cluster import REQUEST_TIMEOUT_MS, Cluster, Unreachable
from streaming.kafka.topics import ensure_topics, partition_of
from streaming.records import Changes

BATCH_BYTES = 256 * 1024
# An idempotent producer retries for ever, so a dead broker has to be noticed from outside.
ACK_SECONDS = 4 * REQUEST_TIMEOUT_MS / 1000

Message = tuple[bytes | None, bytes | None]
Headers = Sequence[tuple[str, bytes]]


async def send_batches(
    producer: AIOKafkaProducer,
    topic: str,
    partition: int,
    messages: Iterable[Message],
    headers: Headers = (),
) -> list[asyncio.Future[object]]:
    """Queue (key, value) pairs in order, as whole Kafka batches. Gives their acknowledgements."""
    acks = []
    batch, stamp, headers = producer.create_batch(), wire.now_ms(), list(headers)
    for key, value in messages:
        if batch.append(key=key, value=value, timestamp=stamp, headers=headers) is None:
            acks.append(await producer.send_batch(batch, topic, partition=partition))
            batch = producer.create_batch()
            # An empty batch takes a record of any size.
            batch.append(key=key, value=value, timestamp=stamp, headers=headers)
    if batch.record_count():
        acks.append(await producer.send_batch(batch, topic, partition=partition))
    return acks


class FeedProducer:
    """Writes to one feed's input topic."""

    def __init__(self, producer: AIOKafkaProducer, topic: str, partitions: int) -> None:
        self._producer = producer
        self.topic = topic
        self.partitions = partitions

    async def send(self, records: Sequence[Changes], headers: Headers = ()) -> None:
        """Send records in order, and return once Kafka has them all."""
        messages: dict[int, list[Message]] = defaultdict(list)
        for changes in records:
            value = wire.encode(changes)
            if len(value) > wire.MAX_RECORD_BYTES:
                raise RinkcastError(
                    f"game {changes.game}: {len(value):,} bytes of changes at once; the limit is "
                    f"{wire.MAX_RECORD_BYTES:,}"
                )
            partition = partition_of(changes.game, self.partitions)
            messages[partition].append((changes.game.encode(), value))
        try:
            async with asyncio.timeout(ACK_SECONDS):
                acks = []
                for partition, pairs in messages.items():
                    acks += await send_batches(
                        self._producer, self.topic, partition, pairs, headers
                    )
                await asyncio.gather(*acks)
        except TimeoutError:
            raise Unreachable(f"Kafka has taken nothing for {ACK_SECONDS:.0f} s") from None


@asynccontextmanager
async def feed_producer(cluster: Cluster, feed: str | None) -> AsyncIterator[FeedProducer]:
    counts = await ensure_topics(cluster, ["plays"], feed)
    async with cluster.connect(AIOKafkaProducer, max_batch_size=BATCH_BYTES) as producer:
        yield FeedProducer(producer, cluster.name("plays", feed), counts["plays"])
