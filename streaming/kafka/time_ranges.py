"""Reading the parts of partitions that lie between two times."""

import asyncio
import time
from collections.abc import AsyncIterator

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streaming.kafka.cluster import Cluster
from streaming.kafka.reader import offsets_at, seek_to_time

# Records handled between turns of the event loop, so that a backfill holds up no stream.
SLICE = 250
# One fetch covers all partitions, and a busy one can wait this long behind the idle ones.
FETCH_WAIT_MS = 20
SILENCE_SECONDS = 15

Span = tuple[float, float]


async def seek_to_latest(
    consumer: AIOKafkaConsumer, parts: list[TopicPartition], most: int
) -> float:
    """Go to the earliest time since which there are at most `most` records. 0 if that is all."""
    ends = sum((await consumer.end_offsets(parts)).values())

    async def fits(since: float) -> bool:
        starts = await offsets_at(consumer, dict.fromkeys(parts, since))
        return ends - sum(starts.values()) <= most

    since = 0.0
    if not await fits(since):
        early, since = time.time() - 2**20, time.time()
        while since - early > 0.05:
            middle = (early + since) / 2
            early, since = (early, middle) if await fits(middle) else (middle, since)
    await seek_to_time(consumer, dict.fromkeys(parts, since))
    return since


async def read_spans(
    cluster: Cluster, spans: dict[TopicPartition, Span]
) -> AsyncIterator[list[ConsumerRecord]]:
    """Batches, on a connection of their own. They may run a little past a span's end."""
    options = {"fetch_max_wait_ms": FETCH_WAIT_MS, "auto_offset_reset": "earliest"}
    async with cluster.connect(AIOKafkaConsumer, **options) as consumer:
        consumer.assign(list(spans))
        consumer.pause(*spans)
        starts = await seek_to_time(consumer, {part: span[0] for part, span in spans.items()})
        ends = await offsets_at(consumer, {part: span[1] for part, span in spans.items()})
        unread = {part for part in spans if starts[part] < ends[part]}
        consumer.resume(*unread)
        while unread:
            async with asyncio.timeout(SILENCE_SECONDS):
                batches = await consumer.getmany(*unread, timeout_ms=60_000, max_records=SLICE)
            for part, batch in batches.items():
                yield batch
                if batch[-1].offset + 1 >= ends[part]:
                    consumer.pause(part)
                    unread.remove(part)
            await asyncio.sleep(0)
