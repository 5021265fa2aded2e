import asyncio
from collections import Counter
from dataclasses import replace

import pytest
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from structlog.testing import capture_logs

from hockey.errors import RinkcastError
from streaming.kafka.topics import SETTINGS, ensure_topics, partition_of
from tests.rig import wait_for

COUNTS = dict.fromkeys(SETTINGS, 2) | {"control": 1, "rehearsals": 1}


def with_admin(rig, request):
    async def ask():
        async with rig.cluster.connect(AIOKafkaAdminClient) as admin:
            return await request(admin)

    return asyncio.run(ask())


def create(rig, base, partitions=2, settings=None):
    topic = NewTopic(name := rig.cluster.name(base), partitions, 1, topic_configs=settings)
    with_admin(rig, lambda admin: admin.create_topics([topic]))
    wait_for(lambda: name in with_admin(rig, lambda admin: admin.list_topics()))


def settings_of(rig, name):
    resource = ConfigResource(ConfigResourceType.TOPIC, name)
    (response,) = with_admin(rig, lambda admin: admin.describe_configs([resource]))
    return {entry[0]: entry[1] for entry in response.resources[0][4]}


def test_topics_are_made_once_and_only_those_of_state_are_compacted(rig):
    async def together():
        return await asyncio.gather(*(ensure_topics(rig.cluster, SETTINGS, "east") for _ in "abc"))

    assert asyncio.run(together()) == [COUNTS] * 3
    prefix = f"{rig.cluster.prefix}.rinkcast."
    names = with_admin(rig, lambda admin: admin.list_topics())
    made = {n.removeprefix(prefix): settings_of(rig, n) for n in names if n.startswith(prefix)}
    compacted = {name for name, found in made.items() if found["cleanup.policy"] == "compact"}
    assert compacted == {"games", "table.east", "models", "control"}
    assert made["plays.east"]["retention.ms"] == made["xg"]["retention.ms"] == "604800000"
    with capture_logs() as logs:
        asyncio.run(ensure_topics(rig.cluster, SETTINGS, "east"))
    assert not logs


def test_the_table_follows_the_partitions_of_an_existing_input(rig):
    create(rig, "plays", 5)
    counts = asyncio.run(ensure_topics(rig.cluster, SETTINGS))
    assert (counts["plays"], counts["table"], counts["xg"]) == (5, 5, 2)


def test_a_table_with_other_partitions_than_its_input_is_refused(rig):
    create(rig, "plays", 3)
    create(rig, "table", 2, {"cleanup.policy": "compact"})
    with pytest.raises(RinkcastError, match=r"table has 2 partitions and \S+plays has 3"):
        asyncio.run(ensure_topics(rig.cluster, SETTINGS))


@pytest.mark.parametrize(
    ("base", "policy"),
    [("plays", "compact"), ("xg", "compact"), ("table", "delete"), ("games", "compact,delete")],
)
def test_a_cleanup_policy_that_loses_records_is_refused(rig, base, policy):
    create(rig, base, settings={"cleanup.policy": policy})
    with pytest.raises(RinkcastError, match=f"{base} has cleanup.policy={policy}, "):
        asyncio.run(ensure_topics(rig.cluster, SETTINGS))


def test_risky_settings_are_named(rig):
    create(rig, "plays", settings={"retention.ms": "60000", "max.message.bytes": "100000"})
    create(rig, "xg", settings={"retention.ms": "-1"})
    with capture_logs() as logs:
        asyncio.run(ensure_topics(replace(rig.cluster, replication=3), ["plays", "xg"]))
    assert {(log["topic"].split(".")[-1], log["setting"], log["found"]) for log in logs} == {
        ("plays", "retention.ms", 60000),
        ("plays", "max.message.bytes", 100000),
        ("plays", "replication", 1),
        ("xg", "replication", 1),
    }


def test_more_replicas_than_brokers_is_one_clear_line(rig):
    done = rig.run("tail", "xg", "--replication", 3)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert "xg is missing and cannot be created" in line
    assert "replication factor" in line


def test_a_night_s_games_spread_evenly():
    night = Counter(partition_of(str(game), 8) for game in range(2030020371, 2030020387))
    assert set(night.values()) == {2}


def test_a_setting_that_the_cluster_refuses_is_left_out(rig, monkeypatch):
    monkeypatch.setitem(SETTINGS, "table", SETTINGS["table"] | {"min.cleanable.dirty.ratio": 7})
    with capture_logs() as logs:
        asyncio.run(ensure_topics(rig.cluster, ["plays", "table"]))
    assert [log["settings"] for log in logs] == [["min.cleanable.dirty.ratio"]]
    made = settings_of(rig, rig.cluster.name("table"))
    assert (made["cleanup.policy"], made["segment.ms"]) == ("compact", "600000")


def test_a_broker_need_not_have_every_setting(rig, monkeypatch):
    describe = AIOKafkaAdminClient.describe_configs

    async def without_compaction_lag(admin, resources):
        for resource in resources:
            resource.configs = dict.fromkeys(["cleanup.policy", "retention.ms"])
        return await describe(admin, resources)

    asyncio.run(ensure_topics(rig.cluster, SETTINGS))
    monkeypatch.setattr(AIOKafkaAdminClient, "describe_configs", without_compaction_lag)
    assert "min.compaction.lag.ms" not in settings_of(rig, rig.cluster.name("games"))
    assert asyncio.run(ensure_topics(rig.cluster, SETTINGS)) == COUNTS
