"""The topics: what each needs, creating them, and checking those that exist."""

import asyncio
import zlib
from collections.abc import Iterable
from typing import Any

import structlog
from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from hockey.errors import RinkcastError
from streaming.kafka.cluster import Cluster, Unreachable

log = structlog.get_logger()

HOUR_MS = 3_600_000
LEAST_MESSAGE_BYTES = 1_000_000  # about Kafka's default, which holds the largest record or batch
_WEEK = {"cleanup.policy": "delete", "retention.ms": 7 * 24 * HOUR_MS}
# Delays are counted from these times, so they are the brokers' and not each worker's own.
_TIMED = {"message.timestamp.type": "LogAppendTime"}
SETTINGS: dict[str, dict[str, Any]] = {
    "plays": _WEEK,
    "embeddings": _WEEK | _TIMED,
    "xg": _WEEK | _TIMED,
    "forecasts": _WEEK | _TIMED,
    "rejected": _WEEK,
    "heartbeats": {"cleanup.policy": "delete", "retention.ms": HOUR_MS, "segment.ms": HOUR_MS}
    | _TIMED,
    # The last hour stays whole, for graphics that run behind the data.
    "games": {"cleanup.policy": "compact", "min.compaction.lag.ms": HOUR_MS, "segment.ms": HOUR_MS}
    | _TIMED,
    # Recovery reads all of it, so it is compacted early and often.
    "table": {"cleanup.policy": "compact", "segment.ms": 600_000, "min.cleanable.dirty.ratio": 0.1},
    "models": {"cleanup.policy": "compact", "segment.ms": 24 * HOUR_MS},
    "control": {"cleanup.policy": "compact", "segment.ms": 24 * HOUR_MS},
    "rehearsals": {"cleanup.policy": "delete", "retention.ms": HOUR_MS, "segment.ms": HOUR_MS},
}
FIXED_PARTITIONS = {"models": 2, "control": 1, "rehearsals": 1}
SCORING = [base for base in SETTINGS if base not in FIXED_PARTITIONS]  # which a worker must have
ESSENTIAL = ("cleanup.policy", "retention.ms")  # a cluster may refuse any other
_REFUSALS = (errors.PolicyViolationError.errno, errors.InvalidConfigurationError.errno)
PER_FEED = ("plays", "table")


def partition_of(game: str, partitions: int) -> int:
    """A night's games have consecutive numbers, which this deals out evenly; a hash would not."""
    numbered = game.isascii() and game.isdigit()
    return (int(game) if numbered else zlib.crc32(game.encode())) % partitions


async def ensure_topics(
    cluster: Cluster, bases: Iterable[str], feed: str | None = None
) -> dict[str, int]:
    """Create or check the topics with these keys of SETTINGS. Gives each one's partition count."""
    names = {base: cluster.name(base, feed if base in PER_FEED else None) for base in bases}
    async with cluster.connect(AIOKafkaAdminClient) as admin:
        brokers = len((await admin.describe_cluster())["brokers"])
        replication = cluster.replication or min(3, brokers)
        found = await layouts(admin)
        existing = {name: base for base, name in names.items() if name in found}
        await _check(admin, existing, found, replication)
        for base, name in names.items():
            if name not in found:
                partitions = FIXED_PARTITIONS.get(base, cluster.partitions)
                if base == "table":
                    partitions = len(found.get(names["plays"], range(partitions)))
                await _create(admin, name, base, partitions, replication)
        for _ in range(200):
            if all(name in found for name in names.values()):
                break
            await asyncio.sleep(0.05)
            found = await layouts(admin)
        else:
            raise Unreachable(f"Kafka at {cluster.brokers} has not yet set up the new topics")
    counts = {base: len(found[name]) for base, name in names.items()}
    if "table" in counts and counts["table"] != counts["plays"]:
        raise RinkcastError(
            f"topic {names['table']} has {counts['table']} partitions and {names['plays']} has "
            f"{counts['plays']}; they must have the same number"
        )
    return counts


async def layouts(admin: AIOKafkaAdminClient) -> dict[str, list[dict[str, Any]]]:
    # Asking for topics by name would let a broker auto-create them with its own settings.
    topics = await admin.describe_topics()
    return {topic["topic"]: topic["partitions"] for topic in topics if topic["partitions"]}


def feeds_among(cluster: Cluster, topics: Iterable[str]) -> dict[str, str | None]:
    """The input topics, each with its feed's name."""
    plays = cluster.name("plays")
    found = sorted(topic for topic in topics if f"{topic}.".startswith(f"{plays}."))
    return {topic: topic.removeprefix(plays)[1:] or None for topic in found}


async def feeds_of(cluster: Cluster) -> list[str | None]:
    async with cluster.connect(AIOKafkaAdminClient) as admin:
        return [*feeds_among(cluster, await layouts(admin)).values()]


async def _create(
    admin: AIOKafkaAdminClient, name: str, base: str, partitions: int, replication: int
) -> None:
    settings = SETTINGS[base] | {"min.insync.replicas": min(2, max(1, replication - 1))}
    config = {key: str(value) for key, value in settings.items()}
    while True:
        topic = NewTopic(name, partitions, replication, topic_configs=config)
        ((_, code, message),) = (await admin.create_topics([topic])).topic_errors
        if code in (0, errors.TopicAlreadyExistsError.errno):
            return
        optional = [key for key in config if key not in ESSENTIAL]
        if code not in _REFUSALS or not optional:
            wanted = ", ".join(f"{key}={value}" for key, value in settings.items())
            raise RinkcastError(
                f"topic {name} is missing and cannot be created "
                f"({message or errors.for_code(code).message}); have it created with "
                f"{partitions} partitions and {wanted}"
            )
        refused = [key for key in optional if key in (message or "")] or optional
        log.warning("topic settings refused", topic=name, settings=refused, cause=message)
        config = {key: value for key, value in config.items() if key not in refused}


async def _check(
    admin: AIOKafkaAdminClient,
    bases: dict[str, str],
    found: dict[str, list[dict[str, Any]]],
    replication: int,
) -> None:
    """Refuse settings that lose data in normal running, and name those that only risk it."""
    resources = [ConfigResource(ConfigResourceType.TOPIC, name) for name in bases]
    for response in await admin.describe_configs(resources):
        for code, _, _, name, entries in response.resources:
            if code:
                log.warning(
                    "topic cannot be checked", topic=name, cause=errors.for_code(code).message
                )
                continue
            actual = {entry[0]: entry[1] for entry in entries}
            wanted = SETTINGS[bases[name]]
            if actual.get("cleanup.policy") not in (None, wanted["cleanup.policy"]):
                raise RinkcastError(
                    f"topic {name} has cleanup.policy={actual['cleanup.policy']}, which would lose "
                    f"records; set it to {wanted['cleanup.policy']}"
                )
            actual["replication"] = len(found[name][0]["replicas"])
            floors = {key: wanted.get(key, 0) for key in ("retention.ms", "min.compaction.lag.ms")}
            floors |= {"replication": replication, "max.message.bytes": LEAST_MESSAGE_BYTES}
            # Not every kind of broker has every setting.
            for key, least in floors.items():
                if 0 <= int(-1 if actual.get(key) is None else actual[key]) < least:
                    log.warning(
                        "topic setting is low",
                        topic=name,
                        setting=key,
                        found=int(actual[key]),
                        wanted=least,
                    )
