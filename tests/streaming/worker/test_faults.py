"""Crashes don't show: each kind of fault, on a real broker, in the middle of games."""

import asyncio
import random
import sys
import time

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete

from hockey.simulator.games import simulate
from tests.feeds import changes, clean_feed, fickle_feed, side_by_side
from tests.night import Crew, OwnBroker, audit, traffic, worker_events
from tests.rig import Rig, wait_for

CLEAN = {"lost": 0, "wrong": 0, "repeated": 0}
GAMES = [simulate(seed, game_id=str(seed)) for seed in range(16)]
FEED = side_by_side([fickle_feed(game, random.Random(game.id), mistakes=4) for game in GAMES])

# A worker whose engine raises while a file exists, and deletes it if it says "once".
FAULTY_WORKER = """
import pathlib, sys
from engines.model import Model
from rinkcast.cli import main
fuse, predict = pathlib.Path(sys.argv[1]), Model.predict
def faulty(self, rows, states):
    if fuse.exists():
        if fuse.read_text() == "once":
            fuse.unlink()
        raise RuntimeError("the card fell off the bus")
    return predict(self, rows, states)
load = Model.load
def load_then_arm(*arguments):
    model = load(*arguments)
    Model.predict = faulty
    return model
Model.load = load_then_arm
main(sys.argv[2:])
"""


def faulty_worker(rig, fuse):
    return rig.ready(rig.spawn([sys.executable, "-c", FAULTY_WORKER, fuse, "worker", *rig.options]))


def committed(rig):
    async def ask():
        async with rig.cluster.connect(AIOKafkaAdminClient) as admin:
            return await admin.list_consumer_group_offsets(rig.cluster.name("workers"))

    return sum(position.offset for position in asyncio.run(ask()).values())


@pytest.mark.parametrize(
    "faults",
    [(Crew.kill,), (Crew.terminate, Crew.join, Crew.join, Crew.terminate), (Crew.freeze,)],
    ids=["kill", "terminate and join", "freeze"],
)
def test_a_workers_fault_does_not_show(rig, model, faults):
    crew = Crew(rig)
    with traffic(rig, FEED, rate=80):
        for fault in faults:
            time.sleep(1.4)  # between two checkpoints
            fault(crew)
    assert audit(rig, model) == CLEAN
    wait_for(lambda: committed(rig) == len(FEED))


def test_a_kill_and_a_stop_in_a_backlog_do_not_show(rig, model):
    """Far more is waiting than any buffer holds, and a SIGTERM comes during recovery."""
    games = [simulate(seed, game_id=str(seed)) for seed in range(60)]
    rig.send(*side_by_side(map(clean_feed, games)))
    first = rig.worker()
    wait_for(lambda: worker_events(first, "game started"))
    time.sleep(0.5)
    first.kill()
    second = rig.start("worker")
    time.sleep(4)
    second.terminate()
    second.wait(30)
    rig.start("worker")
    assert audit(rig, model) == CLEAN


def test_workers_ride_out_a_broker_restart(tmp_path, model):
    with OwnBroker(tmp_path / "kafka") as broker, Rig(broker.address, tmp_path) as rig:
        impatient = rig.start("worker", "--feed=other", "--patience=0")
        crew = Crew(rig, count=1, broker=broker)
        rig.ready(impatient)
        with traffic(rig, FEED, rate=60):
            time.sleep(1.4)
            crew.restart_broker(meanwhile=lambda: impatient.wait(60))
        assert impatient.returncode == 1
        assert "cannot connect to Kafka" in impatient.log.read_text().splitlines()[-1]
        assert audit(rig, model) == CLEAN
        wait_for(lambda: committed(rig) == len(rig.read_raw("plays")))


def test_the_records_that_met_an_engines_error_are_scored_again(rig, model):
    fuse = rig.folder / "fuse"
    worker = faulty_worker(rig, fuse)
    with traffic(rig, FEED, rate=200):
        time.sleep(1.4)
        fuse.write_text("once")
        wait_for(lambda: worker_events(worker, "worker restarting"))
    assert audit(rig, model) == CLEAN


def test_a_worker_that_keeps_failing_exits(rig):
    fuse = rig.folder / "fuse"
    worker = faulty_worker(rig, fuse)
    fuse.write_text("always")
    rig.send(*FEED[:10])
    assert worker.wait(90) == 1
    assert "the card fell off the bus" in worker.log.read_text().splitlines()[-1]


def test_input_deleted_unread_puts_the_games_that_it_may_have_touched_in_doubt(rig):
    torn, whole = GAMES[0], GAMES[2]  # on one partition
    worker = rig.worker()
    rig.send(*clean_feed(torn)[:50])
    wait_for(lambda: rig.games().get(torn.id, {}).get("plays") == 49)
    worker.terminate()
    worker.wait()
    rig.send(*clean_feed(torn)[50:100], *[changes(torn)] * 50_000)

    async def expire():
        async with rig.cluster.connect(AIOKafkaAdminClient) as admin:
            part = TopicPartition(rig.cluster.name("plays"), 0)
            await admin.delete_records({part: RecordsToDelete(50_100)})

    asyncio.run(expire())
    rig.send(clean_feed(torn)[100], *clean_feed(whole))
    rig.worker()
    wait_for(lambda: rig.games().get(whole.id, {}).get("status") == "final")
    (rejected,) = wait_for(lambda: rig.read("rejected"))
    assert "deleted" in rejected["cause"]
    assert "deleted" in rig.games()[torn.id]["doubt"]
    assert rig.games()[whole.id]["doubt"] is None


def test_one_feeds_flood_and_crash_leave_another_whole(rig, model):
    loud, _ = (
        rig.ready(one) for one in [rig.start("worker", f"--feed={n}") for n in ("loud", "quiet")]
    )
    flood = [simulate(seed, game_id=f"loud{seed}") for seed in range(60)]
    with traffic(rig, FEED, rate=200, feed="quiet"):
        rig.send(*side_by_side(map(clean_feed, flood)), feed="loud")
        wait_for(lambda: worker_events(loud, "game started"))
        loud.kill()
    assert audit(rig, model, "quiet") == CLEAN
