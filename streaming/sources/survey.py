"""Who has lately been sending some games, by what the input topics of all feeds hold."""

import time
from collections.abc import AsyncIterator, Collection
from contextlib import suppress

from aiokafka import ConsumerRecord
from aiokafka.admin import AIOKafkaAdminClient

from streaming import wire
from streaming.kafka.cluster import Cluster
from streaming.kafka.reader import read_to_end, seek_to_time, topic_reader
from streaming.kafka.topics import feeds_among, layouts
from streaming.records import Changes

# Kafka headers on input records, which tell our own producers' runs apart.
FOLLOWED = ("rinkcast-source", b"follow")
REPLAYED = ("rinkcast-source", b"replay")
LEFT = ("rinkcast-left", b"")  # on the last record of a follower that has ended

LIVE_SECONDS = 120  # since a producer's last heartbeat


async def recent_input(
    cluster: Cluster, games: Collection[str], since: float
) -> AsyncIterator[tuple[ConsumerRecord, Changes]]:
    """The games' records since then that a worker would not refuse out of hand."""
    async with cluster.connect(AIOKafkaAdminClient) as admin:
        found = await layouts(admin)
    keys = {game.encode() for game in games}
    feeds = {topic: len(found[topic]) for topic in feeds_among(cluster, found)}
    async with topic_reader(cluster, feeds, fetch_max_wait_ms=10) as consumer:
        await seek_to_time(consumer, dict.fromkeys(consumer.assignment(), since))
        async for record in read_to_end(consumer):
            if record.key in keys:
                with suppress(wire.Rejection):
                    changes = wire.decode_input(record.key, record.value)
                    if not wire.is_far_ahead(changes.run, time.time()):
                        yield record, changes


async def live_games(cluster: Cluster, games: Collection[str]) -> dict[str, str]:
    """Those that a producer other than `replay` is sending now, each with its topic."""
    live: dict[str, tuple[int, str | None]] = {}
    async for record, changes in recent_input(cluster, games, time.time() - LIVE_SECONDS):
        if changes.heartbeat and changes.run >= live.get(changes.game, (0,))[0]:
            gone = REPLAYED in record.headers or LEFT in record.headers
            live[changes.game] = changes.run, None if gone else record.topic
    return {game: topic for game, (_, topic) in live.items() if topic}
