"""The models topic. Releases are in its first partition, and parts in any second one."""

import asyncio
from contextlib import AbstractAsyncContextManager, aclosing
from hashlib import sha256
from pathlib import Path

import msgspec
import structlog
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition

from engines.bundle import Bundle
from hockey.errors import RinkcastError
from streaming import wire
from streaming.kafka.cluster import Cluster, Unreachable
from streaming.kafka.producer import ACK_SECONDS
from streaming.kafka.reader import read_to_end, topic_reader
from streaming.kafka.topics import ensure_topics
from streaming.records.models import Release

log = structlog.get_logger()

MAX_BUNDLE_BYTES = 64 * 2**20
PART_BYTES = 512 * 1024
KEPT = 10  # bundles, to go back to
RELEASE_KEY = b"release/"


def release_in(record: ConsumerRecord) -> Release | None:
    if not (record.key or b"").startswith(RELEASE_KEY):
        return None
    try:
        return wire.decode_as(Release, record.value)
    except wire.UNREADABLE as error:
        log.error("model refused", offset=record.offset, cause=str(error)[:200])
        return None


async def read_releases(consumer: AIOKafkaConsumer) -> list[Release]:
    return [one async for record in read_to_end(consumer) if (one := release_in(record))]


def kept(releases: list[Release]) -> list[Release]:
    """The latest release of each bundle, the newest first. The first KEPT are still held."""
    latest: dict[str, Release] = {}
    for release in reversed(releases):
        latest.setdefault(release.model, release)
    return [*latest.values()]


def _part_keys(release: Release) -> list[bytes]:
    return [f"part/{release.sha256}/{number}".encode() for number in range(release.parts)]


def _check_size(name: object, size: int) -> None:
    if size > MAX_BUNDLE_BYTES:
        raise RinkcastError(f"{name} has {size:,} bytes; the limit is {MAX_BUNDLE_BYTES:,}")


class ModelsTopic:
    def __init__(self, cluster: Cluster, partitions: int) -> None:
        self._cluster, self._name = cluster, cluster.name("models")
        self._parts = TopicPartition(self._name, min(1, partitions - 1))

    @classmethod
    async def open(cls, cluster: Cluster) -> ModelsTopic:
        return cls(cluster, (await ensure_topics(cluster, ["models"]))["models"])

    def reader(self) -> AbstractAsyncContextManager[AIOKafkaConsumer]:
        """Of the releases."""
        return topic_reader(self._cluster, {self._name: 1})

    async def releases(self) -> list[Release]:
        async with self.reader() as consumer:
            return await read_releases(consumer)

    async def fetch(self, release: Release) -> Bundle:
        name = f"published model {release.model}"
        _check_size(name, max(release.size, (release.parts - 1) * PART_BYTES))
        parts: dict[bytes, bytes | None] = dict.fromkeys(_part_keys(release))
        async with topic_reader(self._cluster, {}, fetch_max_wait_ms=10) as consumer:
            consumer.assign([self._parts])
            consumer.seek(self._parts, release.first)
            async with aclosing(read_to_end(consumer)) as records:
                async for record in records:
                    if record.key in parts and len(record.value or b"") <= PART_BYTES:
                        parts[record.key] = record.value
                        if all(parts.values()):
                            break
        return await asyncio.to_thread(_unpack, name, release, [*parts.values()])

    async def publish(
        self, bundle: Bundle, earlier: list[Release], now: bool, withdrawing: bool = False
    ) -> Release:
        """Nothing changes for anyone until the release, which follows all the parts."""
        packed = wire.encode(bundle.files)
        _check_size(bundle.path, len(packed))
        pieces = [packed[at : at + PART_BYTES] for at in range(0, len(packed), PART_BYTES)]
        serving, digest = earlier[-1].model if earlier else None, sha256(packed).hexdigest()
        fallback = serving
        if withdrawing or serving == bundle.id:
            fallback = next((one.fallback for one in kept(earlier) if one.model == bundle.id), None)
        release = Release(
            *(wire.VERSION, "release", bundle.id, wire.now_ms(), 0, len(pieces), len(packed)),
            *(digest, bundle.last_date(), now, fallback, serving if withdrawing else None),
        )
        try:
            async with (
                asyncio.timeout(2 * ACK_SECONDS),
                self._cluster.connect(AIOKafkaProducer) as producer,
            ):
                first = await self._send(
                    producer, dict(zip(_part_keys(release), pieces, strict=True))
                )
                release = msgspec.structs.replace(release, first=first)
                key = RELEASE_KEY + f"{release.published}/{release.model}".encode()
                await producer.send_and_wait(self._name, wire.encode(release), key, 0)
                for old in kept([*earlier, release])[KEPT : KEPT + 2]:
                    await self._send(producer, dict.fromkeys(_part_keys(old)))
        except TimeoutError:
            raise Unreachable(
                f"Kafka has not taken the bundle in {2 * ACK_SECONDS:.0f} s"
            ) from None
        return release

    async def _send(self, producer: AIOKafkaProducer, parts: dict[bytes, bytes | None]) -> int:
        """Gives the offset of the first."""
        acks = [
            await producer.send(self._name, value, key, self._parts.partition)
            for key, value in parts.items()
        ]
        return int((await asyncio.gather(*acks))[0].offset)


def _unpack(name: str, release: Release, parts: list[bytes | None]) -> Bundle:
    if not all(parts):
        raise RinkcastError(f"{name} lacks parts; the topic keeps the latest {KEPT} bundles")
    packed = b"".join(part or b"" for part in parts)
    if sha256(packed).hexdigest() != release.sha256:
        raise RinkcastError(f"{name} is damaged: it does not match its checksum")
    try:
        bundle = Bundle(Path(name), msgspec.msgpack.decode(packed, type=dict[str, bytes]))
    except msgspec.DecodeError as error:
        raise RinkcastError(f"{name} is damaged: {error}") from error
    if bundle.id != release.model:
        raise RinkcastError(f"{name} holds another model, {bundle.id}")
    return bundle
