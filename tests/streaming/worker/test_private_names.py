"""The private names of Faust and aiokafka that the worker and kafka/patches.py lean on."""

import asyncio
import inspect
import time

import aiokafka
import faust
import pytest
import uvloop
from aiokafka.conn import create_conn
from aiokafka.consumer.fetcher import Fetcher, PartitionRecords
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.memory_records import MemoryRecords
from faust.tables.recovery import Recovery
from faust.transport.drivers import aiokafka as driver

from streaming.kafka.patches import LostBatch
from streaming.kafka.topics import ensure_topics
from streaming.worker import faust_app as internals
from streaming.worker import health
from streaming.worker.lease import Lease, LeaseLapsed


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (internals._Thread, driver.AIOKafkaConsumerThread),
        (internals._Consumer, driver.Consumer),
        (internals.App, faust.App),
    ],
)
def test_every_private_override_overrides_something(ours, theirs):
    private = [
        name for name, one in vars(ours).items() if inspect.isfunction(one) and name[0] == "_"
    ]
    assert private
    assert [name for name in private if not hasattr(theirs, name)] == []


def test_the_attributes_that_we_set_or_read_exist():
    assert "self._fetch_max_wait_ms" in inspect.getsource(aiokafka.AIOKafkaConsumer.start)
    assert "self._isolation_level" in inspect.getsource(aiokafka.AIOKafkaConsumer.start)
    assert "backoff=self._prefetch_backoff" in inspect.getsource(Fetcher)
    for name in ("_max_partition_fetch_bytes", "_fetch_max_wait_ms", "_records"):
        assert f"self.{name}" in inspect.getsource(Fetcher._get_actions_per_node)
    assert "self._get_actions_per_node(" in inspect.getsource(Fetcher._fetch_requests_routine)
    assert "enable_kafka_producer" in vars(faust.app.BootStrategy)
    for name in ("signal_recovery_start", "_generation_id", "need_recovery"):
        assert hasattr(Recovery, name)


def test_the_lease_lasts_as_long_as_the_membership_and_guards_the_socket(rig):
    async def scenario():
        cluster, lease = rig.cluster, Lease()
        await ensure_topics(cluster, ["plays"])
        topic = cluster.name("plays")
        member = aiokafka.AIOKafkaConsumer(topic, group_id=topic, **cluster.client_options())
        lease.watch(member)
        async with cluster.connect(aiokafka.AIOKafkaProducer) as producer:
            lease.guard(producer)
            assert not lease.held
            async with member:
                await producer.send_and_wait(topic, b"as a member")
            late = await producer.send(topic, b"after leaving")
            with pytest.raises((LeaseLapsed, aiokafka.errors.KafkaError, TimeoutError)):
                await asyncio.wait_for(late, 2)

    asyncio.run(scenario())
    assert [record.value for record in rig.read_raw("plays")] == [b"as a member"]


def test_a_worker_that_stalls_stops_looking_healthy(monkeypatch):
    state, start = health.Health(Lease()), time.monotonic()
    state.serving(partitions=0)
    assert (state.unready(), state.fault()) == (None, None)
    monkeypatch.setattr(time, "monotonic", lambda: start + health.UNREADY_SECONDS + 1)
    assert "no progress" in state.unready()
    assert state.fault() is None
    monkeypatch.setattr(time, "monotonic", lambda: start + health.STALL_SECONDS + 1)
    assert "no progress" in state.fault()


def test_a_socket_that_closed_unnoticed_is_a_lost_connection(brokers):
    async def scenario():
        host, port = brokers.split(":")
        connection = await create_conn(host, int(port))
        connection._writer.transport.abort()
        with pytest.raises(aiokafka.errors.KafkaConnectionError):
            while True:
                await connection.send(MetadataRequest([]))

    uvloop.run(scenario())


def test_a_batch_with_a_header_that_is_not_text_is_lost_alone():
    def batch(offset, name):
        builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 999)
        builder.append(0, 1, b"key", b"value", [(name, b"")])
        return offset.to_bytes(8) + bytes(builder.build())[8:].replace(b"spoilt", b"\xff" * 6)

    fetched = MemoryRecords(batch(0, "sound") + batch(1, "spoilt") + batch(2, "sound"))
    part = aiokafka.TopicPartition("plays", 0)
    records = list(PartitionRecords(part, fetched, [], 0, None, None, False, 0))
    assert [(one.offset, one.value) for one in records] == [(0, b"value"), (1, None), (2, b"value")]
    assert isinstance(records[1], LostBatch) and "Unicode" in records[1].cause
