"""The commands, as users call them."""

import json
import os
import pty
import shutil
import signal
import subprocess
import urllib.request

import msgspec
import psutil
import pytest

from engines import bundle
from hockey.scoreboard import Scoreboard
from hockey.simulator.games import simulate
from rinkcast import tail
from rinkcast.cli import main
from rinkcast.console import RINKCAST
from rinkcast.demo import simulated_night
from streaming import wire
from streaming.kafka.broker import free_port
from streaming.kafka.processes import child
from streaming.sources.rehearsal import Rehearsal
from streaming.sources.replay import SIDE_BY_SIDE, Pace, _bursts
from tests.feeds import changes, clean_records
from tests.nhl_files import write_games
from tests.rig import score, wait_for
from tests.streaming.gateway.studio import drawn_game

NOWHERE = f"--brokers=127.0.0.1:{free_port()}"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    write_games(folder / "games", 2)
    (folder / "cut.json").write_text((folder / "games" / "1.json").read_text()[:5000])
    shutil.copytree(bundle.SHIPPED, folder / "damaged")
    (folder / "damaged" / bundle.GRAPH).write_bytes(b"oops")
    return folder


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["worker", NOWHERE], "cannot connect to Kafka"),
        (["replay", "games", NOWHERE], "cannot connect to Kafka"),
        (["tail", NOWHERE], "cannot connect to Kafka"),
        (["tail", "scores", NOWHERE], "no topic 'scores'"),
        (["score", "missing.json"], "missing.json: no such file"),
        (["replay", "cut.json", NOWHERE], "cut.json: not NHL play-by-play"),
        (["demo", "missing.json"], "missing.json: no such file"),
        (["score", "games", "--model=damaged"], "the bundle is damaged"),
        (["worker", "--model=damaged", NOWHERE], "the bundle is damaged"),
    ],
)
def test_a_failure_is_one_clear_line(files, arguments, cause):
    done = subprocess.run([*RINKCAST, *arguments], capture_output=True, text=True, cwd=files)
    assert (done.returncode, done.stdout) == (1, "")
    (line,) = done.stderr.splitlines()
    assert cause in line


def test_every_option_has_a_variable():
    for name, command in main.commands.items():
        context = command.make_context(name, [], resilient_parsing=True)
        for option in command.params:
            if option.param_type_name == "option":
                assert "env var: RINKCAST_" in option.get_help_record(context)[1], option.name


def test_score_starts_from_pregame_odds(files, monkeypatch):
    (files / "odds.txt").write_text("game,home_win\n1,0.8\n")
    monkeypatch.setenv("RINKCAST_ODDS", str(files / "odds.txt"))
    first = next(r for r in score(files / "games" / "1.json") if r["kind"] == "forecast")
    assert first["home_win"] == pytest.approx(0.8, abs=0.01)


def test_replay_sends_a_play_a_record_and_paces_from_the_given_clock(rig, files):
    options = "--speed=300", "--period=3", "--clock=10:00"
    assert rig.run("replay", files / "games" / "1.json", *options).returncode == 0
    header, *messages = zip(rig.read_raw("plays"), rig.read("plays"), strict=True)
    assert "header" in header[1]
    plays = [(one.timestamp, record["plays"]) for one, record in messages if "plays" in record]
    assert [len(sent) for _, sent in plays] == [1] * len(simulate(1).plays)
    assert plays[-1][0] - header[0].timestamp > 1500  # ten minutes at 300 times take 2 s


def due_times(game, pace):
    rehearsal, due, now = Rehearsal(game, pace, 1, 0), {}, 0
    while not rehearsal.over:
        due |= {play.place[:2]: now for play in rehearsal.due(now)}
        now = rehearsal.next_due()
    return due


def test_the_timeline_follows_the_game_clock():
    game = simulate(1)
    pace = Pace(period=2, time_left=300, intermission=60)
    due = due_times(game, pace)
    assert (due[1, 0], due[2, 1200], due[3, 0], due[3, 1200]) == (0, 300, 360, 1560)


def test_a_replay_may_start_within_a_long_period(rig, tmp_path):
    game, path = drawn_game(), tmp_path / "drawn.json"
    path.write_bytes(msgspec.json.encode(changes(game, header=game.header, plays=game.plays)))
    pace = Pace(period=2, time_left=1440)
    due = due_times(game, pace)
    assert (due[2, 0], due[2, 1500]) == (0, 1440)
    assert rig.run("replay", path, "--speed=9000", "--period=2", "--clock=24:00").returncode == 0


def test_tail_gives_the_chance_of_a_draw(model):
    assert "win 0.0%, draw 100.0%" in tail.line(clean_records([drawn_game()], model)[-1])


def test_replay_keeps_below_the_limit_of_unfinished_games():
    game, started, most = simulate(1), {}, 0
    games = (type(game)(str(id), game.header, game.plays[:40]) for id in range(600))
    for burst in _bursts(games):
        started[burst.game] = started.get(burst.game, 0) + len(burst.records)
        most = max(most, sum(count < 41 for count in started.values()))
    assert set(started.values()) == {41}
    assert (len(started), most) == (600, SIDE_BY_SIDE)


def test_tail_is_a_table_on_a_terminal(rig):
    rejected = {"version": 1, "kind": "rejected", "game": "\x1b[2Jg", "cause": "it is bad"}
    place = {"topic": "plays", "partition": 0, "offset": 3}
    rig.send_raw((b"g", b"junk"), (b"g", wire.encode(rejected | place)), base="rejected")
    screen, terminal = pty.openpty()
    subprocess.run(rig.command("tail", "rejected", "--no-follow"), stdout=terminal, check=True)
    heading, row = os.read(screen, 4096).decode().splitlines()
    assert heading == tail.HEADING
    assert row.startswith("?[2Jg") and row.endswith("plays:0:3 it is bad")


def test_a_table_line_says_what_happened(model):
    goal = next(
        r for r in clean_records([simulate(1)], model) if r["outcome"] == "goal" and "xg" in r
    )
    assert f"{goal['xg']:.3f} {goal['player_name']}, {goal['skaters']}, GOAL" in tail.line(goal)


def test_the_demos_players_are_known_to_the_model(model):
    game = simulated_night(model.bundle, 1)[0]
    assert game.header.simulated
    assert len(game.header.roster) == 40
    assert {play.player for play in game.plays} <= {None, *model.features(game.header).players}


def test_the_demo_plays_to_the_end(files):
    done = subprocess.run(
        [*RINKCAST, "demo", files / "games" / "1.json", "--speed=max"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    game = simulate(1)
    home, away = Scoreboard(game.header.rules, game.plays).score
    assert done.stdout.count(" forecast ") == len(game.plays)
    assert f" {away}-{home} " in next(line for line in done.stdout.splitlines() if "final," in line)


def test_ctrl_c_leaves_nothing_of_the_demo_behind(tmp_path):
    screen, port = tmp_path / "screen", free_port()
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    command = [*RINKCAST, "demo", f"--port={port}"]
    with screen.open("wb") as output, child(command, stdout=output, env=environment) as demo:
        wait_for(lambda: " xg " in screen.read_text(), 120)
        assert "SIMULATED" in screen.read_text()
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/games/simulated") as answer:
            assert json.load(answer)["header"]["simulated"]
        children = psutil.Process(demo.pid).children(recursive=True)
        assert len(children) == 3
        demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0
    assert not any(process.is_running() for process in children)
    assert not list(tmp_path.glob("rinkcast-demo-*"))
