"""`rinkcast rehearse` and `rinkcast live`."""

import json
import os
import signal
import time
import urllib.request
from contextlib import suppress

import psutil

from hockey.feeds import own
from hockey.simulator.games import simulate
from rinkcast.console import RINKCAST
from streaming.kafka.broker import free_port
from tests.feeds import clean_records
from tests.rig import Rig, assert_same, wait_for
from tests.streaming.gateway.studio import Gateway
from tests.streaming.sources.fake_api import FakeApi, events, poll


def test_a_replay_takes_cues_stays_on_air_and_ends_as_the_game_did(rig, model):
    game = simulate(1)
    (path := rig.folder / "game.json").write_bytes(own.encode(game))
    assert "no replay has answered" in rig.run("rehearse", "pause").stderr
    rig.worker()
    gateway, replay = Gateway(rig, "--stale-after=1").start(), rig.start("replay", path, "--paused")
    wait_for(lambda: "taking cues" in replay.log.read_text())

    def cue(*words):
        done = rig.run("rehearse", *words)
        return " ".join((done.stdout + done.stderr).split())

    assert gateway.state(game.id, status="pregame")["header"]["replay"]
    assert cue("jump", "3", "5:00") == "sim-1 3rd 5:00 paused"
    gateway.state(game.id, plays=sum(play.place < (3, 900) for play in game.plays), stale=False)
    assert cue("jump", "2") == "sim-1 2nd 20:00 paused"
    gateway.state(game.id, status="intermission", period=1, stale=False)
    time.sleep(8)  # longer than a heartbeat is good for
    assert not gateway.state(game.id, status="intermission")["stale"]
    assert "it is over by then" in cue("jump", "9")
    assert "M:SS" in cue("jump", "2", "five")
    assert "needs a `speed`" in cue("speed")
    assert "of game other" in cue("pause", "--game=other")
    assert cue("pregame") == "sim-1 Pregame paused"
    cue("next-goal")
    first = next(play for play in game.plays if play.outcome == "goal")
    gateway.state(
        game.id, plays=sum(play.place[:2] < (first.period, first.clock - 3) for play in game.plays)
    )
    cue("speed", "2000x")
    assert cue("resume").endswith("at 2000 times the clock")
    assert replay.wait(60) == 0
    gateway.state(game.id, status="final", complete=True)
    assert_same(rig.read(), clean_records([game], model))


def test_live_runs_a_night_restarts_what_dies_and_keeps_its_topics(tmp_path):
    port, game = free_port(), 2030020001

    def ask(path, method="GET"):
        request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", method=method)
        with suppress(OSError):
            return json.load(urllib.request.urlopen(request))
        return {}

    with Rig("127.0.0.1:1", tmp_path) as rig, FakeApi() as api:
        options = [f"--port={port}", f"--broker-port={free_port()}", f"--dir={tmp_path / 'night'}"]
        command = [*RINKCAST, "live", str(game), f"--api={api.url}", "--interval=0.05", *options]
        api.serve(game, poll(events()[:50]))
        night = rig.spawn(command)
        wait_for(lambda: ask(f"/games/{game}").get("plays") == 50, 120)
        assert ask(f"/channels/main?game={game}", "PUT")["showing"] == str(game)
        children = psutil.Process(night.pid).children()
        os.kill(next(one.pid for one in children if "gateway" in one.cmdline()), signal.SIGKILL)
        api.serve(game, poll(events()[:60]))
        wait_for(lambda: ask(f"/games/{game}").get("plays") == 60)
        children = psutil.Process(night.pid).children()
        night.terminate()
        assert night.wait(60) == 0
        assert not any(one.is_running() for one in children)

        api.serve(game, poll(events()))
        night = rig.spawn([*command, "--linger=0"])
        wait_for(lambda: "all games are over" in night.log.read_text(), 120)
        wait_for(lambda: ask("/channels/main/row.json")[0]["status"] == "final")
