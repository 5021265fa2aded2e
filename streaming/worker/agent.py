"""The worker's whole flow, from one rebalance to the next: fetch, score, publish, checkpoint."""

import asyncio
import time
from collections.abc import AsyncIterable, Iterator
from contextlib import suppress

from streaming.worker import metrics
from streaming.worker.assignment import Assignment
from streaming.worker.checkpoints import Checkpoints
from streaming.worker.turns import Fetch

CHECKPOINT_SECONDS = 1.0
SLICE_PAUSE_SECONDS = 0.004  # in which a live play gets in, through the scorer and out


class Agent:
    def __init__(self, games: Assignment) -> None:
        self._games, self._with = games, games.services
        self._checkpoints = Checkpoints(games)
        self._ending, self._fell_behind = asyncio.Event(), asyncio.Event()
        self._outdated: Iterator[str] = iter(())  # scores a game again with each step

    async def score(self, fetch: Fetch) -> None:
        """Faust calls this with each fetch of the plays topic."""
        async with self._games.lock:
            if not self._ending.is_set():
                await self._publish_after_each(self._games.receive(fetch))

    async def run(self) -> None:
        """Take the games up, checkpoint them until `end`, and leave them in order."""
        await self._checkpoints.begin()
        async with self._games.lock:
            await self._publish_after_each(self._games.take_up())
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._catch_up())
            last = False
            while not last:
                self._with.health.serving(len(self._games.partitions))
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._ending.wait(), CHECKPOINT_SECONDS)
                await self._checkpoints.take(last := self._ending.is_set())
                if not self._ending.is_set() and await self._checkpoints.change_model():
                    self._outdated = self._games.rescore_outdated()
                    self._fell_behind.set()
        for scorer in self._games.scorers:
            scorer.behind.clear()

    def end(self) -> None:
        self._ending.set()
        self._fell_behind.set()

    async def _catch_up(self) -> None:
        """Score the games that a new model or a flood of corrections has put behind, bit by bit."""
        while await self._fell_behind.wait():
            async with self._games.lock:
                if self._ending.is_set():
                    return
                self._fell_behind.clear()
                for scorer in self._games.scorers:
                    scorer.advance(time.time())
                if next(self._outdated, None):
                    self._fell_behind.set()
                await self._publish()
            await asyncio.sleep(SLICE_PAUSE_SECONDS)

    async def _publish_after_each(self, steps: AsyncIterable[object]) -> None:
        async for _ in steps:
            await self._publish()
            await asyncio.sleep(0)  # lets the producer send
            self._with.health.working(advanced=False)
        await self._publish()

    async def _publish(self) -> None:
        """Run the engine over all that is queued, and hand its records to the producer."""
        records = []
        for scorer in self._games.scorers:
            if scorer.rows:
                metrics.BATCH.observe(scorer.rows)
                with metrics.ENGINE.time():
                    records += scorer.flush()
            if scorer.behind:
                self._fell_behind.set()
        await self._with.publisher.publish(records + self._games.take_notices())
