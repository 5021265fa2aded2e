"""A worker's life: starting Faust, following its rebalances, and stopping."""

import asyncio
import os
from collections.abc import AsyncIterable, Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from typing import Any, NoReturn

import structlog
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from faust.types import TP
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_delay, wait_fixed

from engines.model import Model
from hockey.memory import tune_memory
from streaming.kafka.cluster import Cluster, Unreachable
from streaming.kafka.topics import SCORING, ensure_topics
from streaming.listener import listening
from streaming.models.notes import notes_in
from streaming.records.models import ModelNote
from streaming.worker import metrics, table
from streaming.worker.agent import Agent
from streaming.worker.assignment import Assignment, Services
from streaming.worker.faust_app import App
from streaming.worker.health import Health, endpoints
from streaming.worker.lease import Lease
from streaming.worker.publisher import Publisher
from streaming.worker.restoring import checkpoint_of
from streaming.worker.rollout import Prepare, Rollout
from streaming.worker.supervisor import Supervisor
from streaming.worker.turns import Fetch, Turns

log = structlog.get_logger()

# Under Kafka's default limit of a MiB. A partition's second batch has to wait for its first.
BATCH_BYTES = 900 * 1024

STOP_SECONDS = 10.0
LOADING_SECONDS = 900.0


class Worker:
    def __init__(self, cluster: Cluster, feed: str | None) -> None:
        self._cluster, self._feed = cluster, feed
        self._topic = cluster.name("plays", feed)
        self._lease = Lease()
        self._health = Health(self._lease)
        self._supervisor = Supervisor(self._health)
        self._assigned: set[TopicPartition] | None = None  # waiting for the table to recover
        self._agent: tuple[Agent, asyncio.Task[None]] | None = None

    async def run(
        self,
        load: Callable[[], Model],
        prepare: Prepare | None,
        http: tuple[str, int] | None,
        patience: float,
    ) -> NoReturn:
        """Work until cancelled, then hand the games over and end the process."""
        async with AsyncExitStack() as stack:
            if http:
                await stack.enter_async_context(listening(endpoints(self._health), *http))
            counts = await self._find_topics(patience if self._supervisor.restarts else 0)
            rollout = Rollout(self._cluster, self._feed, load(), prepare)
            metrics.TallyCollector(rollout.tally)
            await self._unhurried(rollout.start())
            self._health.working(advanced=False)
            self._supervisor.watch()
            app = App(self._cluster, self._feed, self._lease)
            try:
                await self._assemble(app, rollout, counts, stack)
                tune_memory()
                await app.start()
                await app.wait_until_stopped()
                raise RuntimeError(f"Faust stopped: {app.crash_reason!r}")
            except asyncio.CancelledError:
                await self._stop(app)
            except Exception as error:
                self._supervisor.fail(error)

    async def _find_topics(self, patience: float) -> dict[str, int]:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Unreachable),
            stop=stop_after_delay(patience),
            wait=wait_fixed(0.5),
            before=lambda _: self._health.working(advanced=False),
            reraise=True,
        )
        return await retrying(ensure_topics, self._cluster, SCORING, self._feed)

    async def _assemble(
        self, app: App, rollout: Rollout, counts: dict[str, int], stack: AsyncExitStack
    ) -> None:
        app.games.on_restore = lambda: self._health.working(advanced=False)

        @app.agent(app.plays, name="scorer")
        async def score(fetches: AsyncIterable[Fetch]) -> None:
            async for fetch in fetches:
                if self._agent:
                    await self._or_recover(self._agent[0].score(fetch))
                app.ready.set()

        async def consumer(**options: Any) -> AIOKafkaConsumer:
            options |= {"auto_offset_reset": "earliest", "isolation_level": "read_committed"}
            return await stack.enter_async_context(
                self._cluster.connect(AIOKafkaConsumer, **options)
            )

        async def producer() -> AIOKafkaProducer:
            connecting = self._cluster.connect(AIOKafkaProducer, max_batch_size=BATCH_BYTES)
            self._lease.guard(started := await stack.enter_async_context(connecting))
            return started

        async def feed_notes() -> list[ModelNote]:
            offsets = await admin.list_consumer_group_offsets(app.conf.id)
            return notes_in(one for part, one in offsets.items() if part.topic == self._topic)

        admin = await stack.enter_async_context(self._cluster.connect(AIOKafkaAdminClient))
        rollout.feed_notes = feed_notes
        app.turns = Turns(await consumer())
        reader = await consumer(fetch_max_wait_ms=10)
        self._services = Services(
            app=app,
            lookups=await consumer(max_partition_fetch_bytes=1, fetch_max_wait_ms=1),
            producer=await producer(),
            publisher=Publisher(self._cluster, self._topic, counts, await producer(), reader),
            rollout=rollout,
            health=self._health,
        )
        signals: Any = app  # Faust's types allow its handlers no arguments
        signals.on_partitions_revoked.connect(self._on_revoked)
        signals.on_partitions_assigned.connect(self._on_assigned)
        # A table's own `on_recover` is not called after every rebalance.
        signals.on_rebalance_complete.connect(self._on_recovered)

    async def _on_revoked(self, app: App, revoked: set[TP], **signal: Any) -> None:
        self._assigned = None
        await self._end_assignment()

    async def _on_assigned(self, app: App, assigned: set[TP], **signal: Any) -> None:
        self._assigned = {TopicPartition(*part) for part in assigned if part.topic == self._topic}
        # Or a partition that comes back would keep rows that were deleted meanwhile.
        kept, rows = {part.partition for part in assigned}, app.games.rows
        for key in [key for key in rows if table.partition_of_key(key) not in kept]:
            del rows[key]

    async def _on_recovered(self, app: App, **signal: Any) -> None:
        def current() -> bool:
            return parts is self._assigned and not self._supervisor.stopping and app.recovered()

        if (parts := self._assigned) is None or not current():
            return
        try:
            scorers = {}
            for part in parts:
                saved = checkpoint_of(app.games.rows, part.partition)
                model = saved.model.partition("/")[0] if saved else None
                scorers[part] = await self._unhurried(self._services.rollout.scorer_for(model))
            if not current():  # another rebalance has begun while a model was loaded
                return
            self._assigned, self._health.holding = None, bool(parts)
            agent = Agent(Assignment(self._services, scorers))
        except Exception as error:
            self._supervisor.fail(error)
        self._agent = agent, asyncio.create_task(self._or_recover(agent.run()))

    async def _unhurried[T](self, work: Awaitable[T]) -> T:
        """Building a TensorRT plan can take longer than a worker may otherwise stand still."""
        task = asyncio.ensure_future(work)
        async with asyncio.timeout(LOADING_SECONDS):
            while not (await asyncio.wait([task], timeout=1))[0]:
                self._health.working(advanced=False)
        return task.result()

    async def _or_recover(self, work: Awaitable[None]) -> None:
        try:
            await work
        except Exception as error:  # Faust would skip the fetch and go on
            self._supervisor.fail(error)

    async def _end_assignment(self) -> None:
        if self._agent:
            agent, task = self._agent
            agent.end()
            await asyncio.shield(task)
            self._agent = None
        self._health.rebalancing()

    async def _stop(self, app: App) -> NoReturn:
        self._supervisor.stopping = True
        with suppress(TimeoutError):  # then it is as if killed, which loses nothing either
            async with asyncio.timeout(STOP_SECONDS):
                await self._end_assignment()
                await app.leave_group()
        log.info("worker stopped")
        os._exit(0)  # Faust's own shutdown has nothing left to save, and can hang
