"""Every use of Faust's and aiokafka's private names. A test fails when one of them moves."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from typing import Any

import aiokafka
import faust
from aiokafka.errors import (
    IllegalGenerationError,
    KafkaError,
    RebalanceInProgressError,
    UnknownMemberIdError,
)
from aiokafka.protocol.group import HeartbeatRequest, LeaveGroupRequest, SyncGroupRequest
from faust.auth import OAuthCredentials
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from hockey.errors import RinkcastError
from streaming.cluster import Cluster
from streaming.mends import LostBatch
from streaming.rows import apply_writes

SESSION_SECONDS = 6.0  # the least that brokers allow by default
LEASE_SECONDS = SESSION_SECONDS - 0.5  # the rest is for a request to reach the broker
_EXPELLED = (IllegalGenerationError.errno, UnknownMemberIdError.errno)


class LeaseLapsed(Exception):
    def __init__(self) -> None:
        super().__init__("the group no longer counts this worker in")


class Lease:
    """Whether the group still counts this worker in. If not, another may own its games."""

    def __init__(self) -> None:
        self._heard = -math.inf

    @property
    def held(self) -> bool:
        return time.monotonic() - self._heard < LEASE_SECONDS

    def watch(self, consumer: aiokafka.AIOKafkaConsumer) -> None:
        """Renew the lease, from when it was sent, with each request that the group accepts."""
        send = consumer._client.send

        async def send_and_renew(node: int, request: Any, **options: Any) -> Any:
            sent = time.monotonic()
            if isinstance(request, LeaveGroupRequest):
                self._heard = -math.inf
            response = await send(node, request, **options)
            if isinstance(request, HeartbeatRequest | SyncGroupRequest):
                if response.error_code in (0, RebalanceInProgressError.errno):
                    self._heard = sent
                elif response.error_code in _EXPELLED:
                    self._heard = -math.inf
            return response

        consumer._client.send = send_and_renew

    def guard(self, producer: aiokafka.AIOKafkaProducer) -> None:
        """Check just before the socket, which also stops batches queued before a freeze."""
        send = producer.client.send

        async def send_if_held(node: int, request: Any, **options: Any) -> Any:
            if request.API_KEY == 0 and not self.held:  # a produce request
                raise LeaseLapsed
            return await send(node, request, **options)

        producer.client.send = send_if_held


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
    app: "App"

    def _create_worker_consumer(self, transport: Any) -> aiokafka.AIOKafkaConsumer:
        consumer = super()._create_worker_consumer(transport)
        consumer._fetch_max_wait_ms = 50  # Faust's 1500 holds up every request behind a fetch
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

    async def fetch_only(self, wanted: set[TP]) -> None:
        """Faust's own pause leaves aiokafka polling."""
        consumer = self._ensure_consumer()
        assigned = consumer.assignment()
        consumer.pause(*assigned)
        consumer.resume(*(part for part in assigned if part in wanted))

    async def commit_quietly(self, offsets: Mapping[aiokafka.TopicPartition, int]) -> bool:
        """Faust's own commit crashes the app when a rebalance refuses it."""
        try:
            await self._ensure_consumer().commit(offsets)
        except KafkaError:
            return False
        return True


class _Consumer(driver.Consumer):
    """Holds the group membership and reads the changelog, but leaves the plays alone.

    They are fetched on the agent's own loop, which saves the hop from this consumer's thread.
    """

    app: "App"
    _thread: _Thread

    def __init__(self, *args: Any, **options: Any) -> None:
        self._resumed = asyncio.Event()
        super().__init__(*args, **options)

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    def resume_partitions(self, tps: Iterable[TP]) -> None:
        super().resume_partitions(tps)
        self._resumed.set()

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
        await self._thread.call_thread(self._thread.fetch_only, set())
        await self.wait(self._resumed.wait())
        return None, None


class _Transport(driver.Transport):
    Consumer = _Consumer


class App(faust.App):
    class BootStrategy(faust.app.BootStrategy):
        enable_kafka_producer = False  # ours are idempotent, and keep to the lease

    def __init__(self, cluster: Cluster, feed: str | None, lease: Lease) -> None:
        self.lease = lease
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
            broker_max_poll_interval=10.0**9,  # this consumer polls only during recovery
            store="memory://",
            table_standby_replicas=0,
            key_serializer="raw",
            value_serializer="raw",
            stream_recovery_delay=0,
            stream_wait_empty=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )
        self.topics.add(self.topic(cluster.name("plays", feed), acks=False))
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

    async def commit_offsets(self, offsets: Mapping[aiokafka.TopicPartition, int]) -> bool:
        thread: _Thread = self.consumer._thread  # type: ignore[attr-defined]
        return bool(await thread.call_thread(thread.commit_quietly, offsets))

    async def leave_group(self) -> None:
        thread: _Thread = self.consumer._thread  # type: ignore[attr-defined]
        if thread._consumer is not None:
            await thread.call_thread(thread._consumer.stop)
