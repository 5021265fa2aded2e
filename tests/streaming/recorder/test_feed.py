"""`rinkcast record` on a real broker."""

import asyncio

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete

from hockey.feeds import read_games
from hockey.simulator.games import simulate
from streaming.recorder.feed import record
from tests.feeds import clean_feed
from tests.rig import wait_for

GAMES = [simulate(seed, game_id=str(2 * seed)) for seed in range(3)]  # on one partition
FIRST, SECOND, THIRD = map(clean_feed, GAMES)


def saved(folder):
    return list(read_games(sorted(folder.glob("*.json"))))


def catch_up(rig):
    asyncio.run(record(rig.cluster, None, rig.folder, follow=False))
    return saved(rig.folder)


def expire(rig, offset):
    async def delete():
        async with rig.cluster.connect(AIOKafkaAdminClient) as admin:
            part = TopicPartition(rig.cluster.name("plays"), 0)
            await admin.delete_records({part: RecordsToDelete(offset)})

    asyncio.run(delete())


def delete_topic(rig):
    async def delete():
        async with rig.cluster.connect(AIOKafkaAdminClient) as admin:
            await admin.delete_topics([rig.cluster.name("plays")])
            return rig.cluster.name("plays") not in await admin.list_topics()

    wait_for(lambda: asyncio.run(delete()))


def test_it_resumes_after_a_kill_though_kafka_has_dropped_a_games_start(rig):
    folder = rig.folder / "games"
    recorder = rig.start("record", folder)
    wait_for(lambda: "caught up" in recorder.log.read_text())
    rig.send(*SECOND[:100], *FIRST)
    assert wait_for(lambda: saved(folder)) == GAMES[:1]
    recorder.kill()
    recorder.wait()
    expire(rig, 100 + len(FIRST))
    rig.send(*SECOND[100:], *THIRD)
    (folder / "4.json").write_text("mine")

    done = rig.run("record", folder, "--no-follow")
    assert done.returncode == 1
    assert "4.json is not the recorder's" in done.stderr.splitlines()[-1]
    (folder / "4.json").rename(folder / "mine.txt")
    assert rig.run("record", folder, "--no-follow").returncode == 0
    assert list(read_games([folder])) == GAMES


def test_a_game_whose_records_were_deleted_unread_is_not_saved(rig):
    rig.send(*FIRST[:50])
    assert catch_up(rig) == []
    rig.send(*FIRST[50:], *SECOND)
    expire(rig, 60)
    assert catch_up(rig) == GAMES[1:2]


def test_a_topic_made_anew_is_read_from_its_start(rig):
    rig.send(*FIRST[:50])
    assert catch_up(rig) == []
    delete_topic(rig)
    rig.send(*SECOND, *FIRST[60:])
    assert catch_up(rig) == GAMES[1:2]
