"""Reading a feed for the recorder, from wherever it left off."""

import asyncio
from contextlib import suppress
from pathlib import Path

import structlog
from aiokafka import TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from hockey.errors import RinkcastError
from streaming.kafka.cluster import REQUEST_TIMEOUT_MS, Cluster, Unreachable
from streaming.kafka.reader import batches_to_end, is_replaced, topic_reader
from streaming.kafka.topics import ensure_topics
from streaming.recorder.folder import open_folder
from streaming.recorder.recorder import SAVE_SECONDS, Recorder

log = structlog.get_logger()

SILENCE_SECONDS = 4 * REQUEST_TIMEOUT_MS / 1000
READING = {"isolation_level": "read_committed", "fetch_max_wait_ms": 100}


async def record(cluster: Cluster, feed: str | None, path: Path, follow: bool) -> None:
    topic = cluster.name("plays", feed)
    with open_folder(path, topic) as folder:
        caught_up = False
        while not caught_up:
            partitions = (await ensure_topics(cluster, ["plays"], feed))["plays"]
            recorder = Recorder(folder, partitions)
            await _find_places(cluster, topic, partitions, recorder)
            caught_up = await _read(cluster, topic, partitions, recorder, follow)
        if names := folder.unwritten():
            raise RinkcastError(
                f"{path / names[0]} is not the recorder's, and stands in a game's way "
                f"({len(names)} in all); move it and run this again"
            )


async def _find_places(cluster: Cluster, topic: str, partitions: int, recorder: Recorder) -> None:
    """Own up to what has become of each partition since it was last read."""
    async with topic_reader(cluster, {topic: partitions}, **READING) as lookups:
        parts = list(lookups.assignment())
        starts, ends = await lookups.beginning_offsets(parts), await lookups.end_offsets(parts)
        for part in parts:
            mark, start, end = recorder.bookmarks[part.partition], starts[part], ends[part]
            if mark.position > end or await is_replaced(lookups, part, mark.landmark, start, end):
                recorder.lose(mark, "its input topic was made anew, and records may have been lost")
            elif mark.position < start:
                recorder.lose(mark, "Kafka deleted records of its partition before they were read")
            else:
                continue
            mark.position, mark.landmark = start, None
    recorder.save()


async def _read(
    cluster: Cluster, topic: str, partitions: int, recorder: Recorder, follow: bool
) -> bool:
    """False if Kafka no longer has the place that was reached."""
    options = READING | {"auto_offset_reset": "none"}
    async with topic_reader(cluster, {topic: partitions}, **options) as consumer:
        for mark in recorder.bookmarks[:partitions]:
            consumer.seek(TopicPartition(topic, mark.partition), mark.position)
        with suppress(OffsetOutOfRangeError):
            try:
                async with asyncio.timeout(SILENCE_SECONDS) as silence:
                    async for records in batches_to_end(consumer):
                        recorder.receive(records)
                        silence.reschedule(asyncio.get_running_loop().time() + SILENCE_SECONDS)
            except TimeoutError:
                raise Unreachable(f"Kafka has sent nothing for {SILENCE_SECONDS:.0f} s") from None
            recorder.save()
            log.info("caught up", topic=topic)
            while follow:
                batches = await consumer.getmany(timeout_ms=1000 * SAVE_SECONDS)
                for records in batches.values():
                    recorder.receive(records)
                if not batches:
                    recorder.save()
            return True
    recorder.save()
    return False
