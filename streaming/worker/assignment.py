"""The partitions that a rebalance gave this worker: their games, and its place in each."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

import structlog
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from streaming.kafka.patches import LostBatch
from streaming.kafka.reader import is_replaced, landmark_of
from streaming.records import Rejected
from streaming.scoring.packing import Packed
from streaming.scoring.scorer import Scorer
from streaming.worker import metrics
from streaming.worker.faust_app import App
from streaming.worker.health import Health
from streaming.worker.partition import PartitionGames
from streaming.worker.publisher import Publisher
from streaming.worker.rollout import Rollout
from streaming.worker.table import Marks
from streaming.worker.turns import Fetch, Offsets

log = structlog.get_logger()


@dataclass
class Services:
    """What outlasts an assignment."""

    app: App
    lookups: AIOKafkaConsumer  # of offsets and single records, which no long poll holds up
    producer: AIOKafkaProducer  # of the changelog; the publisher's outputs never queue behind it
    publisher: Publisher
    rollout: Rollout
    health: Health


class Assignment:
    """Its generators pause whenever the scorer's work so far should be published."""

    def __init__(self, services: Services, scorers: Mapping[TopicPartition, Scorer]) -> None:
        self.services = services
        self.lock = asyncio.Lock()  # held from applying records until their outputs are queued
        rows = services.app.games.rows
        self.partitions = {
            part: PartitionGames(part.topic, part.partition, rows, scorer, time.time())
            for part, scorer in scorers.items()
        }
        self.scorers = {*scorers.values()}  # more than one only in the middle of a roll-out
        # An earlier owner may have published outputs, after these marks, up to these inputs.
        self.inherited: dict[TopicPartition, Marks] = {
            part: games.saved.marks
            for part, games in self.partitions.items()
            if games.saved and games.saved.marks
        }
        self.horizon: Offsets = {}
        self._seeks: int | None = None
        services.publisher.skip_published(list(self.inherited.values()))

    async def take_up(self) -> AsyncIterator[object]:
        for game in self.rescore_outdated():
            yield game
        async for lost in self._find_places():
            yield lost

    def rescore_outdated(self) -> Iterator[str]:
        for games in self.partitions.values():
            yield from games.rescore_outdated()

    @property
    def behind(self) -> bool:
        return any(scorer.behind for scorer in self.scorers)

    def change_model(self, scorer: Scorer, in_mid_game: bool) -> bool:
        """Of the partitions that may, under the lock. False if there are none."""
        changed = False
        for part, games in self.partitions.items():
            if games.scorer.model.id == scorer.model.id or part in self.inherited or self.behind:
                continue
            if in_mid_game or not games.has_game_in_progress(time.time()):
                games.change_model(scorer)
                changed = True
        self.scorers = {games.scorer for games in self.partitions.values()}
        return changed

    async def receive(self, fetch: Fetch) -> AsyncIterator[object]:
        if fetch.troubled and self._seeks:
            async for lost in self._find_places():
                yield lost
        if fetch.seeks != self._seeks:
            return
        now = time.time()
        for part, position in fetch.positions.items():
            self.partitions[part].position = position
        for part, records in fetch.records.items():
            games = self.partitions[part]
            for kind, some in groupby(records, type):
                if kind is not LostBatch:
                    for full in games.receive([*some], now):
                        yield full
                    continue
                for one in some:
                    cause = f"a batch of its partition cannot be read ({one.cause})"
                    for game in games.lose_until(one.offset + 1, cause, now):
                        yield game
            games.landmark = landmark_of(records[-1])
        if sent := [records[0].timestamp for records in fetch.records.values()]:
            yield None
            metrics.LATENCY.observe(
                max(0, time.time() - min(one or now * 1e3 for one in sent) / 1e3)
            )

    def take_notices(self) -> list[Packed]:
        notices = [one for games in self.partitions.values() for one in games.take_notices()]
        if notices:
            metrics.REJECTED.inc(sum(isinstance(notice, Rejected) for notice in notices))
        return [*map(Packed.of, notices)]

    async def _find_places(self) -> AsyncIterator[str]:
        """Read on from where each partition was left, or own up to what has become of it."""
        services, parts = self.services, list(self.partitions)
        starts = await services.lookups.beginning_offsets(parts)
        ends = await services.lookups.end_offsets(parts)
        for part, games in self.partitions.items():
            cause = None
            if games.position > ends[part] or await is_replaced(
                services.lookups, part, games.landmark, starts[part], ends[part]
            ):
                cause = "its input topic was made anew, and records may have been lost with the old"
                self.inherited.pop(part, None)
                self.horizon[part] = ends[part]
                services.publisher.skip_published(list(self.inherited.values()))
                games.start_over()
            elif games.position < starts[part] and games.entries:
                cause = "Kafka deleted some of its partition's records before they were read"
            if cause:
                log.error("input lost", partition=part.partition, cause=cause)
                for game in games.lose_until(starts[part], cause, time.time()):
                    yield game
            games.position = max(games.position, starts[part])
        places = {part: games.position for part, games in self.partitions.items()}
        self._seeks = await services.app.read_plays(places)
