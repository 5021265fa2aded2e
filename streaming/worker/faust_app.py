"""Faust, made to hand its agent whole fetches. A test fails when a private name moves."""

import asyncio
import time
from collections.abc import Callable, Iterable, MutableMapping
from typing import Any

import aiokafka
import faust
from aiokafka.errors import KafkaError
from faust.auth import OAuthCredentials
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from hockey.errors import RinkcastError
from streaming.kafka.cluster import Cluster
from streaming.kafka.patches import LostBatch
from streaming.worker.lease import SESSION_SECONDS, Lease
from streaming.worker.table import apply_writes
from streaming.worker.turns import Fetch, Offsets, Turns

TABLE_FETCH_BYTES = 2**20
FETCH_WAIT_MS = 250  # Faust's 1500 holds up every other request behind a fetch

Commits = dict[aiokafka.TopicPartition, tuple[int, str]]  # each offset with its metadata


class GameTable(faust.Table):
    """A table of bytes in memory, whose changelog is written and read in whole batches."""

    on_restore: Callable[[], None]

    @property
    def rows(self) -> MutableMapping[bytes, bytes]:
        """The store itself. Setting a key on the table would send a record of its own."""
        store: Any = self.data
        rows: MutableMapping[bytes, bytes] = store.data
        return rows

    def restore(self, records: list[aiokafka.ConsumerRecord]) -> None:
        for record in records:
            if isinstance(record, LostBatch):
                raise RinkcastError(f"topic {record.topic} is damaged: {record.cause}")
        apply_writes(self.rows, ((record.key, record.value) for record in records))
        self.on_restore()

    def apply_changelog_batch(self, batch: Iterable[Any]) -> None:
        """These have been through `restore` already."""


class _Thread(driver.AIOKafkaConsumerThread):
    app: App

    def _create_worker_consumer(self, transport: Any) -> aiokafka.AIOKafkaConsumer:
        consumer = super()._create_worker_consumer(transport)
        consumer._fetch_max_wait_ms, consumer._isolation_level = FETCH_WAIT_MS, "read_committed"
        consumer._max_partition_fetch_bytes = TABLE_FETCH_BYTES
        # Leave `_consumer_timeout` short: aiokafka can miss a wake-up, and then waits that long.
        self.app.lease.watch(consumer)
        return consumer

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        await self.fetch_only(set())
        await super().on_partitions_assigned(assigned, generation_id)

    async def _fetch_records(
        self, consumer: Any, active_partitions: set[TP], *args: Any, **options: Any
    ) -> Any:
        await self.fetch_only(active_partitions)
        return await super()._fetch_records(consumer, active_partitions, *args, **options)

    async def fetch_only(self, wanted: set[Any]) -> None:
        """Faust's own pause leaves aiokafka polling."""
        consumer = self._ensure_consumer()
        assigned = consumer.assignment()
        consumer.pause(*assigned)
        consumer.resume(*(part for part in assigned if part in wanted))

    async def commit_quietly(self, offsets: Commits) -> bool:
        """Faust's own commit crashes the app when a rebalance refuses it."""
        try:
            await self._ensure_consumer().commit(offsets)
        except KafkaError:
            return False
        return True


class _Consumer(driver.Consumer):
    """Reads the changelog until the table has recovered, and then the plays.

    Those come by a connection of their own, since a hop from Faust's thread adds to every wait.
    """

    app: App
    _thread: _Thread

    def __init__(self, *args: Any, **options: Any) -> None:
        self._resumed = asyncio.Event()
        self._plays: set[Any] = set()  # the partitions that the agent has taken up
        self._fetching: asyncio.Task[Fetch] | None = None
        super().__init__(*args, **options)

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    def resume_partitions(self, tps: Iterable[TP]) -> None:
        super().resume_partitions(tps)
        self._resumed.set()

    def stop_flow(self) -> None:
        super().stop_flow()
        self._plays = set()
        self.app.turns.seek({})
        self.app.ready.set()
        if self._fetching:
            self._fetching.cancel()

    async def read_plays(self, offsets: Offsets) -> int:
        await self._thread.call_thread(self._thread.fetch_only, set())
        if self._fetching:
            self._fetching.cancel()
        self._plays = set(offsets) if self.flow_active else set()
        self._resumed.set()
        return self.app.turns.seek(offsets if self.flow_active else {})

    async def next_fetch(self) -> Any:
        """Faust takes 0.1 ms over a record, so it is shown one, which holds them all."""
        parts, ready = self._plays, self.app.ready
        if not ready.is_set():  # or a live play would queue behind turns that were dealt before it
            await ready.wait()
            return None, None
        fetching = self._fetching = asyncio.create_task(self.app.turns.next())
        await asyncio.wait([fetching])
        if fetching.cancelled():
            return None, None
        ready.clear()
        part, rising = min(parts), time.monotonic_ns() + 2**62  # Faust drops an offset that falls
        record = aiokafka.ConsumerRecord(
            *part, rising, 0, 0, None, fetching.result(), None, 0, 0, ()
        )
        return {part: [record]}, parts

    def recovering(self) -> set[TP]:
        changelog = self.app.games.changelog_topic_name
        return {part for part in self._get_active_partitions() if part.topic == changelog}

    async def _wait_next_records(self, timeout: float) -> Any:  # noqa: ASYNC109
        if not self.flow_active:
            await self.wait(self.can_resume_flow.wait())
        self._resumed.clear()
        if active := self.recovering():
            fetched = await self._getmany(active, timeout=0.1)
            # Faust takes 0.1 ms over a row, so it is shown only each fetch's last, which tells it
            # how far recovery has come. A rebalance may have overtaken the fetch.
            last = {}
            for part in self.recovering() & fetched.keys():
                self.app.games.restore(fetched[part])
                last[part] = fetched[part][-1:]
            return last, active
        if self._plays:
            return await self.next_fetch()
        await self.wait(self._resumed.wait())
        return None, None


class _Transport(driver.Transport):
    Consumer = _Consumer


class App(faust.App):
    turns: Turns

    class BootStrategy(faust.app.BootStrategy):
        enable_kafka_producer = False  # ours are idempotent, and keep to the lease

    def __init__(self, cluster: Cluster, feed: str | None, lease: Lease) -> None:
        self.lease = lease
        self.ready = asyncio.Event()  # the agent sets it when it is done with a fetch
        self.ready.set()
        context = cluster.ssl_context()
        credentials: Any = None
        if cluster.sasl == "OAUTHBEARER":
            credentials = OAuthCredentials(oauth_cb=cluster.tokens, ssl_context=context)
        elif cluster.sasl:
            credentials = faust.SASLCredentials(
                username=cluster.username,
                password=cluster.password,
                mechanism=cluster.sasl,
                ssl_context=context,
            )
        super().__init__(
            cluster.name("workers", feed),
            Table=GameTable,
            loop=asyncio.get_running_loop(),
            env_prefix="RINKCAST_FAUST_",  # or a stray BROKER_URL would redirect the worker
            broker=[f"kafka://{address}" for address in cluster.brokers.split(",")],
            broker_client_id="rinkcast",
            broker_credentials=credentials,
            ssl_context=context,
            broker_session_timeout=SESSION_SECONDS,
            broker_heartbeat_interval=0.5,
            broker_max_poll_interval=10.0**9,  # the worker's own watchdog notices a stall
            store="memory://",
            table_standby_replicas=0,
            key_serializer="raw",
            value_serializer="raw",
            stream_recovery_delay=0,
            stream_wait_empty=False,
            stream_buffer_maxsize=1,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )
        self.plays = self.topic(cluster.name("plays", feed), acks=False)
        changelog = self.topic(cluster.name("table", feed), acks=False, allow_empty=True)
        table = self.Table("games", changelog_topic=changelog, key_type=bytes, value_type=bytes)
        assert isinstance(table, GameTable)
        self.games = table

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """A memory store needs none, and workers on one host would share them."""

    def recovered(self) -> bool:
        """False if the signal that a rebalance is complete came from one since overtaken."""
        recovery: Any = self.tables.recovery  # type: ignore[attr-defined]
        return not (
            recovery.signal_recovery_start.is_set()
            or recovery._generation_id != self.consumer_generation_id
            or recovery.need_recovery()
        )

    async def read_plays(self, offsets: Offsets) -> int:
        """Send the agent these partitions, from these offsets on. Gives its fetches' `seeks`."""
        assert isinstance(self.consumer, _Consumer)
        return await self.consumer.read_plays(offsets)

    async def commit_offsets(self, offsets: Commits) -> bool:
        thread: _Thread = self.consumer._thread  # type: ignore[attr-defined]
        return bool(await thread.call_thread(thread.commit_quietly, offsets))

    async def leave_group(self) -> None:
        thread: _Thread = self.consumer._thread  # type: ignore[attr-defined]
        if thread._consumer is not None:
            await thread.call_thread(thread._consumer.stop)
