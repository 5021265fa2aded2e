"""The Faust worker: an agent that scores fetches of plays, and the table that holds its games."""

import asyncio
import gc
import os
import time
from collections.abc import AsyncIterable, Callable
from contextlib import AsyncExitStack, suppress
from typing import Any, NoReturn

import structlog
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from faust.types import TP

from engines.model import Model
from streaming import mends, metrics, rows
from streaming.cluster import Cluster, Unreachable
from streaming.health import Health, endpoints
from streaming.internals import App, Lease
from streaming.producer import BATCH_BYTES
from streaming.publisher import Publisher
from streaming.scorer import Scorer
from streaming.supervisor import Supervisor
from streaming.tenure import Fetch, Services, Tenure
from streaming.topics import SETTINGS, ensure_topics

log = structlog.get_logger()

FETCH_BYTES = 64 * 1024  # for each partition; small fetches take turns sooner
STOP_SECONDS = 10.0


class Worker:
    def __init__(self, cluster: Cluster, feed: str | None) -> None:
        self._cluster, self._feed = cluster, feed
        self._topic, self._changelog = cluster.name("plays", feed), cluster.name("table", feed)
        self._lease = Lease()
        self._health = Health(self._lease)
        self._supervisor = Supervisor(self._health)
        self._assigned: set[TopicPartition] | None = None  # waiting for the table to recover
        self._tenure: tuple[Tenure, asyncio.Task[None]] | None = None

    async def run(
        self, load: Callable[[], Model], http: tuple[str, int] | None, patience: float
    ) -> NoReturn:
        """Work until cancelled, then hand the games over and end the process."""
        async with AsyncExitStack() as stack:
            if http:
                await stack.enter_async_context(endpoints(self._health, *http))
            counts = await self._find_topics(patience if self._supervisor.restarts else 0)
            scorer = Scorer(model := load())
            metrics.TallyCollector(scorer.tally)
            metrics.INFO.labels(self._feed or "", model.id, model.engine_name, model.device).set(1)
            self._health.working(advanced=False)
            self._supervisor.watch()
            app = App(self._cluster, self._feed, self._lease)
            try:
                await self._assemble(app, scorer, counts, stack)
                gc.freeze()
                gc.set_threshold(100_000)  # records die young, and by their reference counts
                await app.start()
                await app.wait_until_stopped()
                raise RuntimeError(f"Faust stopped: {app.crash_reason!r}")
            except asyncio.CancelledError:
                await self._stop(app)
            except Exception as error:
                self._supervisor.fail(error)

    async def _find_topics(self, patience: float) -> dict[str, int]:
        deadline = time.monotonic() + patience
        while True:
            self._health.working(advanced=False)
            try:
                return await ensure_topics(self._cluster, SETTINGS, self._feed)
            except Unreachable:
                if time.monotonic() >= deadline:
                    raise
                await asyncio.sleep(0.5)

    async def _assemble(
        self, app: App, scorer: Scorer, counts: dict[str, int], stack: AsyncExitStack
    ) -> None:
        app.games.on_restore = lambda: self._health.working(advanced=False)
        fetches: Any = app.channel(maxsize=1)  # it carries whole fetches, with no Faust envelope

        @app.agent(fetches, name="scorer")
        async def score(stream: AsyncIterable[tuple[Tenure, Fetch]]) -> None:
            async for tenure, fetch in stream:
                try:
                    await tenure.score(fetch)
                except Exception as error:  # Faust would skip the fetch and go on
                    self._supervisor.fail(error)

        async def consumer(**options: Any) -> AIOKafkaConsumer:
            options |= {"enable_auto_commit": False, "isolation_level": "read_committed"}
            return await stack.enter_async_context(
                self._cluster.connect(AIOKafkaConsumer, **options)
            )

        async def producer() -> AIOKafkaProducer:
            connecting = self._cluster.connect(AIOKafkaProducer, max_batch_size=BATCH_BYTES)
            self._lease.guard(started := await stack.enter_async_context(connecting))
            return started

        reader = await consumer(auto_offset_reset="earliest", fetch_max_wait_ms=10)
        self._services = Services(
            plays=await consumer(
                auto_offset_reset="none",
                max_partition_fetch_bytes=FETCH_BYTES,
                # Or, while a long fetch is scored, a poll of the idle partitions alone goes out.
                consumer_timeout_ms=60_000,
            ),
            offsets=await consumer(),
            lookups=await consumer(
                auto_offset_reset="earliest", max_partition_fetch_bytes=1, fetch_max_wait_ms=1
            ),
            producer=await producer(),
            publisher=Publisher(self._cluster, self._topic, counts, await producer(), reader),
            scorer=scorer,
            table=app.games.rows,
            changelog=self._changelog,
            commit=app.commit_offsets,
            hand_to_agent=fetches.put,
            health=self._health,
            leader_lost=asyncio.Event(),
        )
        mends.on_lost_leader(self._services.plays, self._services.leader_lost.set)
        signals: Any = app  # Faust's types allow its handlers no arguments
        signals.on_partitions_revoked.connect(self._on_revoked)
        signals.on_partitions_assigned.connect(self._on_assigned)
        # A table's own `on_recover` is not called after every rebalance.
        signals.on_rebalance_complete.connect(self._on_recovered)

    async def _on_revoked(self, app: App, revoked: set[TP], **signal: Any) -> None:
        self._assigned = None
        await self._end_tenure()

    async def _on_assigned(self, app: App, assigned: set[TP], **signal: Any) -> None:
        self._assigned = {TopicPartition(*part) for part in assigned if part.topic == self._topic}
        # Or a partition that comes back would keep rows that were deleted meanwhile.
        kept, table = {part.partition for part in assigned}, self._services.table
        for key in [key for key in table if rows.partition_of(key) not in kept]:
            del table[key]

    async def _on_recovered(self, app: App, **signal: Any) -> None:
        if self._assigned is None or self._supervisor.stopping or not app.recovered():
            return
        tenure = Tenure(self._services, self._assigned)
        self._health.holding, self._assigned = bool(self._assigned), None
        self._tenure = tenure, asyncio.create_task(self._hold(tenure))

    async def _hold(self, tenure: Tenure) -> None:
        try:
            await tenure.run()
        except Exception as error:
            self._supervisor.fail(error)

    async def _end_tenure(self) -> None:
        if self._tenure:
            tenure, task = self._tenure
            tenure.end()
            await asyncio.shield(task)
            self._tenure = None
        self._health.rebalancing()

    async def _stop(self, app: App) -> NoReturn:
        self._supervisor.stopping = True
        with suppress(TimeoutError):  # then it is as if killed, which loses nothing either
            async with asyncio.timeout(STOP_SECONDS):
                await self._end_tenure()
                await app.leave_group()
        log.info("worker stopped")
        os._exit(0)  # Faust's own shutdown has nothing left to save, and can hang
