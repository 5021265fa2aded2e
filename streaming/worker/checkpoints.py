"""Saving an assignment's games, in an order that a crash at any point does no harm to."""

import asyncio
import time
from contextlib import AbstractAsyncContextManager, nullcontext

import msgspec
from aiokafka import TopicPartition

from streaming.kafka.producer import send_batches
from streaming.worker import metrics
from streaming.worker.assignment import Assignment
from streaming.worker.faust_app import Commits
from streaming.worker.table import Marks
from streaming.worker.turns import Offsets

MARKS_SLACK = 2_000  # an idle partition's marks move once this many records lie beyond them


def _total(marks: Marks | None) -> int:
    return sum(map(sum, marks.values())) if marks else 0


class Checkpoints:
    def __init__(self, games: Assignment) -> None:
        self._games, self._with = games, games.services
        self._committed: Commits = {}

    async def begin(self) -> None:
        """Before any output, so the next owner knows where to look and which epoch is taken."""
        self._games.horizon = await self._ends()
        await self._save(self._games.horizon, False, self._games.lock)

    async def take(self, last: bool) -> None:
        games, services = self._games, self._with
        # Asked for first, so that the outputs of any input not yet saved lie beyond them.
        ends = await self._ends()
        async with games.lock:
            for part, partition in games.partitions.items():
                if partition.position >= games.horizon[part] and not games.behind:
                    games.inherited.pop(part, None)
                partition.remind(time.time())
            if not games.inherited:
                services.publisher.skip_published([])
            await services.publisher.publish(games.take_notices())
        before = {part: partition.saved for part, partition in games.partitions.items()}
        positions = await self._save(ends, last, games.lock)
        # The table says where to resume. Committed offsets are for lag monitors and autoscalers.
        commits = {
            part: (positions[part], msgspec.json.encode(services.rollout.note(partition)).decode())
            for part, partition in games.partitions.items()
        }
        if commits != self._committed and await services.app.commit_offsets(commits):
            self._committed = commits
        behind = advanced = False
        for part, partition in games.partitions.items():
            lag, saved = max(0, ends[part] - positions[part]), before[part]
            behind |= lag > 0
            advanced |= saved is None or saved.position < positions[part]
            metrics.LAG.labels(part.partition).set(lag)
            metrics.GAMES.labels(part.partition).set(len(partition.unfinished))
        metrics.GAME_HEALTH.partitions = list(games.partitions.values())
        if advanced or not behind:
            services.health.working(advanced=True)

    async def change_model(self) -> bool:
        """If it is time. The change is saved before the new model's first output, so that the next
        owner never goes on with the old one. Only for that do plays wait."""
        games = self._games
        if not (due := await self._with.rollout.due(games.partitions.values())):
            return False
        ends = await self._ends()
        async with games.lock:
            if changed := games.change_model(*due):
                await self._save(ends, False, nullcontext())
        return changed

    async def _save(
        self, ends: Offsets, last: bool, lock: AbstractAsyncContextManager[object]
    ) -> Offsets:
        games, services, acks = self._games, self._with, []
        marks, changelog = services.publisher.marks(ends), services.app.games.changelog_topic_name
        # 1. Snapshot each partition between two fetches. Scoring goes on in between, and after.
        now, writes, positions = time.time(), {}, {}
        for part, partition in games.partitions.items():
            async with lock:
                partition.retire_old(now, caught_up=partition.position >= games.horizon[part])
                writes[part.partition] = partition.save(self._marks_for(part, marks, last), now)
                positions[part] = partition.position
                acks += services.publisher.take_acks()
            await asyncio.sleep(0)
        # 2. Outputs. After a crash here, the next owner scores again and skips those that got out.
        await asyncio.gather(*acks)
        # 3. Rows. After a crash here, the games that got saved skip their records by offset.
        acks = []
        for number, rows in writes.items():
            acks += await send_batches(services.producer, changelog, number, rows)
            await asyncio.sleep(0)
        await asyncio.gather(*acks)
        return positions

    async def _ends(self) -> Offsets:
        parts = [*self._games.partitions, *self._with.publisher.partitions]
        ends: Offsets = await self._with.lookups.end_offsets(parts)
        return ends

    def _marks_for(self, part: TopicPartition, marks: Marks, last: bool) -> Marks | None:
        if part in self._games.inherited:
            return self._games.inherited[part]
        if last:
            return None
        partition = self._games.partitions[part]
        saved = partition.saved
        idle = saved and saved.marks and saved.position == partition.position
        if idle and saved and 0 <= _total(marks) - _total(saved.marks) < MARKS_SLACK:
            return saved.marks  # no row is written
        return marks
