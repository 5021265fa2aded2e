"""Faults of feeds and topics, through a real broker, workers and a gateway."""

import asyncio
import random
import sys
import threading
import time
from contextlib import contextmanager

import msgpack
import psutil
import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions
from msgspec.structs import replace

from hockey.game import MAX_PLAYS
from hockey.scoreboard import Scoreboard
from streaming import wire
from streaming.gateway.http.streams import MAX_STREAMED_GAMES
from streaming.kafka import patches
from streaming.kafka.reader import topic_reader
from streaming.kafka.topics import ensure_topics, partition_of
from streaming.records import Changes
from tests.feeds import changes
from tests.nhl_files import write_games
from tests.rig import wait_for
from tests.streaming.gateway.studio import Feed, Gateway, events, goal_in, opening
from tests.streaming.kafka.test_topics import create, with_admin
from tests.streaming.sources import fake_api
from tests.streaming.test_doubt import long_game
from tests.streaming.worker.test_faults import committed

NHL_GAME = 2030020001


def send_batch(rig, values, codec, key, headers=()):
    """One batch, as a vendor's producer packs it."""

    async def send():
        options = {"compression_type": codec, "max_request_size": 2**27, "max_batch_size": 2**27}
        async with rig.cluster.connect(AIOKafkaProducer, **options) as producer:
            batch = producer.create_batch()
            for value in values:
                batch.append(key=key.encode(), value=value, timestamp=None, headers=list(headers))
            topic = rig.cluster.name("plays")
            await (await producer.send_batch(batch, topic, partition=partition_of(key, 2)))

    asyncio.run(send())


def test_every_codec_is_read_and_a_batch_that_cannot_be_costs_only_itself(rig):
    worker, gateway, feed = rig.worker(), Gateway(rig).start(), Feed(rig)
    codecs = ["gzip", "snappy", "lz4", "zstd"]
    goals = tuple(goal_in(feed.game, codec, detail="a" * 200) for codec in codecs)
    for codec, goal in zip(codecs, goals, strict=True):
        record = wire.encode(changes(feed.game, feed.run, plays=(goal,)))
        send_batch(rig, [record] * 3, codec, feed.id)
    gateway.state(feed.id, home_score=4, stale=False)
    for codec in ("zstd", "gzip", "lz4"):
        send_batch(rig, [bytes(patches.MAX_BATCH_BYTES // 2 + 9)] * 2, codec, feed.id)
        assert "cannot be read" in gateway.state(feed.id, stale_reason="input")["doubt"]
        feed.send(plays=(*feed.game.plays, *goals))
        gateway.state(feed.id, home_score=4, stale=False)
    assert len(rig.read("rejected")) == 3
    assert "restarting" not in worker.log.read_text()
    assert rig.run("tail", "plays", "--no-follow").returncode == 0


def delete(rig, *bases):
    names = [rig.cluster.name(base) for base in bases]
    with_admin(rig, lambda admin: admin.delete_topics(names))
    wait_for(lambda: not {*names} & {*with_admin(rig, AIOKafkaAdminClient.list_topics)})


@pytest.mark.parametrize("fault", ["input anew", "input anew, running", "both anew", "partitions"])
def test_goals_are_never_swallowed_when_topics_change_in_mid_game(rig, fault):
    game = replace(opening(), id="2")  # on partition 0 of two, and 2 of three
    worker, gateway, feed = rig.worker(), Gateway(rig).start(), Feed(rig, game)
    for _ in range(5):
        feed.send(heartbeat=600)
    gateway.state(feed.id, stale=False)
    wait_for(lambda: committed(rig) == 6)
    if "running" not in fault:
        worker.terminate()
        worker.wait()
    if fault == "partitions":
        more = {rig.cluster.name(base): NewPartitions(3) for base in ("plays", "table")}
        with_admin(rig, lambda admin: admin.create_partitions(more))
        time.sleep(1)
    else:
        delete(rig, "plays", *["table"] * (fault == "both anew"))
    goals = [changes(game, feed.run, plays=(goal_in(game, f"goal{n}"),)) for n in range(3)]
    rig.send(*goals, *[changes(game, feed.run, heartbeat=600)] * 20)
    if "running" not in fault:
        rig.worker()
    assert gateway.state(feed.id, stale_reason="input")["doubt"]
    if fault.startswith("input"):
        gateway.state(feed.id, home_score=3, stale=True)
    else:
        feed.run += 1
    feed.send(header=game.header, plays=(*game.plays, *(one.plays[0] for one in goals)))
    gateway.state(feed.id, home_score=3, stale=False, complete=True)


@contextmanager
def mischief(rig, seed):
    """Passes the feed `clean` on to the workers' feed, badly until the event is set."""
    dice, calm, over = random.Random(seed), threading.Event(), threading.Event()
    topic = rig.cluster.name("plays")

    async def meddle():
        source = {rig.cluster.name("plays", "clean"): 2}
        await ensure_topics(rig.cluster, ["plays"], "clean")
        async with (
            topic_reader(rig.cluster, source, fetch_max_wait_ms=10) as consumer,
            rig.cluster.connect(AIOKafkaProducer) as producer,
        ):
            seen = []
            while not over.is_set():
                for batch in (await consumer.getmany(timeout_ms=50)).values():
                    for one in batch:
                        seen.append(one.value)
                        spoilt = msgpack.packb(msgpack.unpackb(one.value) | {"heartbeat": -1})
                        fates = [
                            [],
                            [(spoilt, 0)],
                            [(one.value[:-2], 0)],
                            [(one.value, 1)],
                            [(one.value, 0), (one.value, 1)],
                            [(one.value, 0), (dice.choice(seen), 0)],
                        ]
                        harmed = not calm.is_set() and dice.random() < 0.15
                        for value, aside in dice.choice(fates) if harmed else [(one.value, 0)]:
                            await producer.send(topic, value, one.key, (one.partition + aside) % 2)

    thread = threading.Thread(target=lambda: asyncio.run(meddle()), daemon=True)
    thread.start()
    try:
        yield calm
    finally:
        over.set()
        thread.join()


@pytest.mark.parametrize(("producer", "seed"), [("replay", 1), ("follow", 2)])
def test_our_producers_mend_whatever_befalls_their_records(rig, producer, seed):
    rig.worker()
    gateway, plays = Gateway(rig).start(), fake_api.events(seed)
    whole = fake_api.poll(plays, seed=seed)
    game = fake_api.game_of(whole)
    (file := rig.folder / "game.json").write_bytes(whole)
    fresh = 0
    with fake_api.FakeApi() as api, mischief(rig, seed) as calm:
        api.serve(NHL_GAME, *(fake_api.poll(plays[:n], seed=seed) for n in range(1, 300, 2)), whole)
        options = ["--speed=400", file]
        if producer == "follow":
            options = [f"--api={api.url}", "--interval=0.05", "--linger=0", NHL_GAME]
        process, until = rig.start(producer, "--feed=clean", *options), time.monotonic() + 9
        while time.monotonic() < until:
            state = gateway.json(f"/games/{NHL_GAME}")
            if state.get("complete") and not state["stale"]:  # it is as the source had it
                had = game.plays[: state["plays"]]
                assert [one["play"] for one in state["timeline"]] == [play.id for play in had]
                score = Scoreboard(game.header.rules, had).score
                assert (state["home_score"], state["away_score"]) == score
                fresh += 1
            time.sleep(0.02)
        calm.set()
        wanted = {"stale": False, "status": "final", "plays": len(game.plays), "complete": True}
        wait_for(lambda: wanted.items() <= gateway.json(f"/games/{NHL_GAME}").items(), 15)
        assert process.wait(30) == 0, process.log.read_text()
    assert fresh and "sending the game again" in process.log.read_text()


def test_a_replay_replaces_a_followed_game_only_by_name_and_follow_then_fails(rig):
    rig.worker()
    plays = fake_api.events()
    (file := rig.folder / "game.json").write_bytes(fake_api.poll(plays))
    with fake_api.FakeApi() as api:
        api.serve(NHL_GAME, fake_api.poll(plays[:9]))
        follower = rig.start("follow", f"--api={api.url}", "--interval=0.2", NHL_GAME)
        run = wait_for(rig.games)[str(NHL_GAME)]["run"]
        for feed in ([], ["--feed=east"]):
            done = rig.run("replay", file, "--speed=max", *feed)
            assert (done.returncode, f"--take-over {NHL_GAME}" in done.stderr) == (1, True)
        assert rig.games()[str(NHL_GAME)]["run"] == run
        assert rig.run("replay", file, "--speed=max", f"--take-over={NHL_GAME}").returncode == 0
        assert follower.wait(30) == 1
        assert "its run was refused" in follower.log.read_text().splitlines()[-1]

        api.serve(NHL_GAME, fake_api.poll(plays))
        assert rig.run("follow", f"--api={api.url}", "--linger=0", NHL_GAME).returncode == 0
        assert rig.run("replay", file, "--speed=max").returncode == 0


@pytest.mark.parametrize(("hours", "status"), [(1, 1), (24 * 365, 0)])
def test_a_run_ahead_is_named_and_one_far_ahead_locks_nothing(rig, hours, status):
    rig.worker()
    rig.send(Changes(1, "1", wire.now_ms() + hours * 3_600_000, opening().header))
    done = rig.run("replay", write_games(rig.folder / "games", 1), "--speed=max")
    assert done.returncode == status
    assert ("its run was refused: run" in done.stderr) == bool(status)
    assert (rig.games()["1"]["status"] == "final") != bool(status)


def test_sixty_corrections_to_a_long_game_let_another_through(rig):
    rig.worker()
    gateway, game = Gateway(rig).start(), replace(long_game(MAX_PLAYS), id="4")
    other, run = Feed(rig, replace(opening(), id="6")), wire.now_ms()  # on the same partition
    parts = (tuple(game.plays[n : n + 2000]) for n in range(0, MAX_PLAYS, 2000))
    rig.send(*(changes(game, run, header=game.header, plays=part) for part in parts))
    gateway.state(game.id, plays=MAX_PLAYS, complete=True)
    firsts = [replace(game.plays[0], x=float(n)) for n in range(60)]
    rig.send(
        *(changes(game, run, plays=(first,)) for first in firsts),
        changes(other.game, other.run, plays=(goal_in(other.game),)),
    )
    wait_for(lambda: (shots := gateway.json("/games/4")["shots"]) and shots[0]["x"] == 59)
    order = [(one["game"], one["home_score"]) for one in rig.read("games")]
    assert order[-2:] == [("6", 1), ("4", 1)]
    assert len(rig.read("forecasts")) < 4 * MAX_PLAYS
    assert psutil.Process(gateway.process.pid).memory_info().rss < 300 * 2**20


def test_streams_of_games_that_do_not_exist_take_no_room(rig):
    rig.worker()
    gateway, feed = Gateway(rig).start(), Feed(rig)
    gateway.state(feed.id)
    for n in range(MAX_STREAMED_GAMES + 1):
        assert next(events(rig.enter_context(gateway.open(f"/games/{n}/stream"))))[0] == "waiting"
    with gateway.open(f"/games/{feed.id}/stream") as response:
        assert next(events(response))[0] == "state"


@pytest.mark.parametrize("stamps", ["LogAppendTime", "CreateTime"])
def test_a_worker_with_a_slow_clock_shortens_no_delay(rig, stamps):
    if stamps == "CreateTime":  # as release 0.1.0 made it
        create(rig, "games", settings={"cleanup.policy": "compact"})
    slow = "import sys, time; ns = time.time_ns; time.time_ns = lambda: ns() - 60 * 10**9; "
    code = slow + "from rinkcast.cli import main; main(sys.argv[1:])"
    rig.ready(rig.spawn([sys.executable, "-c", code, "worker", *rig.options]))
    gateway, feed = Gateway(rig).start(), Feed(rig)
    feed.score()
    gateway.state(feed.id, home_score=1)
    for asked in [gateway, *([Gateway(rig).start()] if stamps == "LogAppendTime" else [])]:
        assert asked.get(f"/games/{feed.id}?delay=40").status == 404
        assert asked.json(f"/games/{feed.id}")["home_score"] == 1
