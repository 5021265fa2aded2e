"""The main job, through a real broker: plays in; embeddings, xG and forecasts out."""

import json
import os
import re
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import msgpack
import pytest

from engines.model import Model
from hockey.simulator.games import simulate
from rinkcast.console import RINKCAST
from streaming import wire
from streaming.kafka.broker import free_port
from tests.feeds import changes, clean_feed, clean_records, side_by_side
from tests.nhl_files import write_games
from tests.night import Crew, audit, worker_events
from tests.rig import Rig, assert_same, repeats, score, wait_for

GAME = simulate(1)


def finals(rig, count, above_run=0):
    def games():
        ended = {id: game for id, game in rig.games().items() if game["run"] > above_run}
        return len(ended) == count and all(g["status"] == "final" for g in ended.values()) and ended

    return wait_for(games)


def all_scored(rig, expected):
    return wait_for(lambda: len(records := rig.read()) >= len(expected) and records)


def test_real_games_come_out_as_score_prints_them(data, tmp_path):
    port, sample = free_port(), data / "nhl" / "sample"
    with Rig(f"127.0.0.1:{port}", tmp_path, partitions=8) as rig:
        broker = rig.spawn([*RINKCAST, "broker", f"--port={port}", f"--dir={tmp_path / 'kafka'}"])
        wait_for(lambda: "broker ready" in broker.log.read_text(), 120)
        rig.start("worker")
        assert rig.run("replay", sample, "--speed=max").returncode == 0
        expected = score(sample)
        records = all_scored(rig, expected)
        assert len(records) == len(expected)
        assert_same(records, expected)
        for id, game in finals(rig, 12).items():
            file = json.loads((sample / f"{id}.json").read_bytes())
            final = file["homeTeam"]["score"], file["awayTeam"]["score"]
            assert (game["home_score"], game["away_score"]) == final
            assert game["home_win"] == (final[0] > final[1])


def test_a_crew_can_rehearse_twice(rig):
    games = write_games(rig.folder / "games", 3)
    expected = score(games)
    rig.start("worker")
    rig.run("replay", games, "--speed=max")
    first = max(game["run"] for game in finals(rig, 3).values())
    rig.run("replay", games, "--speed=3000")
    finals(rig, 3, above_run=first)
    records = all_scored(rig, expected * 2)
    assert len(records) == 2 * len(expected)
    assert_same(records, expected)
    assert {record["run"] for record in rig.read("heartbeats")} == {r["run"] for r in records}

    printed = rig.run("tail", "--no-follow").stdout.splitlines()
    assert_same([json.loads(line) for line in printed], expected)


def test_a_bad_record_costs_only_itself(rig, model):
    key, good = GAME.id.encode(), [wire.encode(record) for record in clean_feed(GAME, run=5)]
    shot = {"id": "x", "period": 1, "clock": 1, "action": "hit", "x": float("nan")}
    bad = {
        "not msgpack": (key, b"\xc1 hello"),
        "no value": (key, None),
        "not the record's game": (None, good[1]),
        "format version 7": (key, msgpack.packb({"version": 7})),
        "$.plays[0].x": (key, msgpack.packb(msgpack.unpackb(good[1]) | {"plays": [shot]})),
        "older than": (key, wire.encode(changes(GAME, 4, retract=("1",)))),
        "the limit is": (b"\xff" * 2000, bytes(600_000)),
    }
    good = [(key, value) for value in good]
    rig.send_raw(*good[:100], *bad.values(), *good[100:], partition=0)
    rig.start("worker")
    expected = clean_records([GAME], model)
    assert_same(all_scored(rig, expected), expected)
    rejected = wait_for(lambda: len(found := rig.read("rejected")) == len(bad) and found)
    rejected.sort(key=lambda record: record["offset"])
    for offset, (cause, record) in enumerate(zip(bad, rejected, strict=True), 100):
        assert cause in record["cause"]
        assert (record["topic"], record["offset"]) == (rig.cluster.name("plays"), offset)


def test_any_partitioner_works(rig, model):
    games = [simulate(seed, game_id=str(seed)) for seed in range(6)]
    feed = side_by_side(map(clean_feed, games))
    rig.send_raw(*((record.game.encode(), wire.encode(record)) for record in feed))
    assert any(int(one.key) % 2 != one.partition for one in rig.read_raw("plays"))
    Crew(rig)
    assert audit(rig, model) == {"lost": 0, "wrong": 0, "repeated": 0}


def test_the_documented_producer_works(rig):
    page = (Path(__file__).parents[3] / "docs" / "wire.md").read_text()
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    rig.worker()
    example = example.replace('"rinkcast.plays"', repr(rig.cluster.name("plays")))
    environment = os.environ | {"RINKCAST_BROKERS": rig.cluster.brokers}
    subprocess.run([sys.executable, "-c", example], env=environment, check=True)
    wait_for(lambda: rig.read("heartbeats"))
    game = wait_for(lambda: (g := rig.games().get("final-2027")) and g["rev"] == 4 and g)
    assert (game["home_score"], game["plays"]) == (1, 1)
    assert rig.read("rejected") == []


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_a_new_bundle_takes_over_in_mid_game(rig, other_bundle, stop):
    live, quiet, ended = (simulate(seed, game_id=str(seed)) for seed in (1, 2, 3))
    quiet.plays[:] = quiet.plays[:80]
    old = rig.worker()
    rig.send(*clean_feed(live)[:150], *clean_feed(quiet), *clean_feed(ended))
    wait_for(lambda: rig.games().get(ended.id, {}).get("status") == "final")
    getattr(old, stop)()
    old.wait()
    rig.worker(f"--model={other_bundle}")
    last = ended.plays.pop()
    rig.send(*clean_feed(live)[150:], changes(ended, retract=(last.id,)))

    new = Model.load(other_bundle)
    games = {game.id: len(game.plays) for game in (live, quiet, ended)}
    wait_for(
        lambda: {id: g["plays"] for id, g in rig.games().items() if g["model"] == new.id} == games
    )
    records = rig.read()
    assert_same(records, clean_records([live, quiet, ended], new))
    assert repeats(records) == 0
    for id in games:
        counts = [game["plays"] for game in rig.read("games") if game["game"] == id]
        assert id == ended.id or counts == sorted(counts)


def test_probes_and_metrics_tell_the_truth(rig):
    port = free_port()

    def get(path):
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}") as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None

    worker = rig.start("worker", f"--http-port={port}")
    assert wait_for(lambda: get("/readyz")) == (503, "joining the group and recovering games\n")
    assert get("/healthz")[0] == 200
    rig.ready(worker)
    assert get("/readyz")[0] == 200
    rig.send(*clean_feed(GAME), changes(GAME, retract=(GAME.plays[0].id,)), changes(GAME, run=0))
    wait_for(lambda: "rinkcast_rejected_total 1.0" in get("/metrics")[1])
    wait_for(lambda: 'rinkcast_lag_records{partition="0"} 0.0' in get("/metrics")[1])
    lines = get("/metrics")[1].splitlines()
    assert f"rinkcast_plays_total {len(GAME.plays)}.0" in lines
    assert "rinkcast_corrections_total 1.0" in lines
    assert "rinkcast_ready 1.0" in lines
    assert worker_events(worker, "record rejected")[0]["game"] == GAME.id
