"""Games that an earlier release started, finished by this one."""

import asyncio
import lzma
from dataclasses import replace
from pathlib import Path

import msgpack
import msgspec
from aiokafka import AIOKafkaProducer

from hockey.game import Game
from streaming.kafka.topics import ensure_topics
from streaming.records import Changes
from tests.feeds import clean_records
from tests.rig import assert_same, repeats, wait_for
from tests.streaming.gateway.studio import Gateway

# Every topic as release 0.1.0 left it, when its worker was killed between two checkpoints with two
# simulated games under way and one over. Users hold such records, so the file never changes.
STORED = Path(__file__).parent / "topics-0.1.0.msgpack.xz"


def test_games_started_on_the_topics_and_table_of_0_1_0_are_finished(rig, model):
    stored = msgpack.unpackb(lzma.decompress(STORED.read_bytes()))
    rig.cluster = replace(rig.cluster, prefix=stored["prefix"])
    rig.options.append(f"--prefix={stored['prefix']}")

    async def restore():
        await ensure_topics(rig.cluster, stored["topics"])
        async with rig.cluster.connect(AIOKafkaProducer) as producer:
            for base, records in stored["topics"].items():
                for partition, key, value, headers in records:
                    headers = list(map(tuple, headers))
                    await producer.send(
                        rig.cluster.name(base), value, key, partition, None, headers
                    )

    asyncio.run(restore())
    gateway = Gateway(rig).start()
    assert gateway.state("1", complete=True)["plays"] == 34
    worker = rig.worker()
    rig.send(*(msgspec.msgpack.decode(record, type=Changes) for record in stored["rest"]))
    games = [msgspec.msgpack.decode(game, type=Game) for game in stored["games"]]
    for game in games:
        gateway.state(game.id, status="final", plays=len(game.plays), complete=True, stale=False)
    assert "game started" not in worker.log.read_text()  # they came from the table

    records = wait_for(lambda: [record for record in rig.read() if record["game"] != "3"])
    assert_same(records, clean_records(games[:2], model))
    assert (repeats(rig.read()), rig.read("rejected")) == (0, [])
