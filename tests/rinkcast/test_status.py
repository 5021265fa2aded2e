import json
from datetime import date

from msgspec.structs import replace

from engines.bundle import Bundle
from hockey.simulator.games import simulate
from streaming import wire
from streaming.records import Changes
from tests.rig import wait_for
from tests.streaming.gateway.studio import drawn_game


def status(rig):
    done = rig.run("status", "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_an_unused_prefix_has_no_feeds_and_gains_none(rig):
    assert "No feeds" in rig.run("status").stdout
    assert status(rig) == {"feeds": [], "games": [], "rejected": 0}


def test_feeds_workers_lag_and_live_games(rig):
    live, finished = simulate(1, drawn_game().header), drawn_game()
    header = replace(live.header, home=replace(live.header.home, abbrev="[/b]\x1b"))
    run = wire.now_ms()
    records = [
        Changes(1, live.id, run, header, tuple(live.plays[:20]), heartbeat=5),
        Changes(1, finished.id, run, finished.header, tuple(finished.plays)),
    ]
    rig.send(*records)
    rig.send(*records, feed="east")
    rig.send_raw((b"sim-1", b"junk"))
    rig.send_raw((b"other", b"junk"), base="games")
    rig.worker()

    found = wait_for(lambda: (found := status(rig))["feeds"][0]["lag"] == 0 and found)
    bundle = Bundle.open()
    age = (date.today() - bundle.last_date()).days
    assert [feed.pop("models") for feed in found["feeds"]] == [
        [{"model": bundle.id, "last_date": str(bundle.last_date()), "age_days": age, "remark": ""}],
        [],
    ]
    assert found["feeds"] == [
        {"feed": None, "partitions": 2, "workers": ["127.0.0.1"], "state": "stable", "lag": 0},
        {"feed": "east", "partitions": 2, "workers": [], "state": "no workers", "lag": 2},
    ]
    assert found["rejected"] == 1
    assert [(game["game"], game["status"]) for game in found["games"]] == [("sim-1", "live")]

    lines = [" ".join(line.split()) for line in rig.run("status").stdout.splitlines()]
    assert lines[1:3] == ["(default) stable 1 2 0", "east no workers 0 2 2"]
    assert any(line.startswith("sim-1") and r"[/b]\x1b 1st" in line for line in lines)
    assert any(line.startswith("sim-1") and "(draw" in line for line in lines)
    assert f"(default) {bundle.id} {bundle.last_date()} {age:,} days" in lines
    assert lines[-1] == "Live games: 1. Rejected records: 1."
