"""docs/leagues.md, followed to the letter."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from hockey.feeds import read_games
from hockey.scoreboard import Scoreboard
from rinkcast.console import RINKCAST
from tests.rig import assert_same, score, wait_for

PAGE = (Path(__file__).parents[2] / "docs" / "leagues.md").read_text()
PROGRAMS = {
    "python": (sys.executable,),
    "rinkcast": RINKCAST,
    "rinkcast-trainer": (sys.executable, "-P", "-m", "rinkcast.trainer_cli"),
}


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_pages_game_file_is_scored(tmp_path):
    (path := tmp_path / "final.json").write_text(*blocks("json"))
    records = score(path)
    (shot,) = (record for record in records if record["kind"] == "xg")
    assert shot["xg"] > 0.1  # four metres out
    assert records[-1]["home_win"] == 1


def test_a_league_goes_from_its_first_record_to_its_own_model(rig):
    for name, code in zip(re.findall(r"`(\w+\.py)`", PAGE), blocks("python"), strict=True):
        code = code.replace('"rinkcast.plays"', repr(rig.cluster.name("plays")))
        (rig.folder / name).write_text(code)
    settings = {"BROKERS": rig.cluster.brokers, "PREFIX": rig.cluster.prefix, "PARTITIONS": "2"}
    environment = os.environ | {f"RINKCAST_{name}": value for name, value in settings.items()}
    where, worker, printed = {"cwd": rig.folder, "env": environment}, None, {}
    for program, *arguments in map(shlex.split, "".join(blocks("sh")).splitlines()):
        command = [*PROGRAMS[program], *arguments]
        if arguments[0] == "worker":
            if worker:
                worker.terminate()
                worker.wait()
            worker = rig.ready(rig.spawn(command, **where))
        else:
            done = subprocess.run(command, capture_output=True, text=True, **where)
            assert done.returncode == 0, done.stderr
            printed[arguments[0]] = done.stdout

    games, on_air = list(read_games([rig.folder / "games"])), rig.games()
    scores = {game.id: Scoreboard(game.header.rules, game.plays).score for game in games}
    assert len(games) == 40
    assert all(game.header.simulated and game.header.rink.units == "metres" for game in games)
    assert {id: (one["home_score"], one["away_score"]) for id, one in on_air.items()} == scores
    assert {(one["status"], one["doubt"]) for one in on_air.values()} == {("final", None)}
    draws = [id for id, (home, away) in scores.items() if home == away]
    assert {on_air[id]["draw"] for id in draws} == {1}
    figures = json.loads(printed["evaluate"])
    assert figures["xg_auc"][0] > 0.65
    assert 0.7 < figures["goals_per_xg"][0] < 1.4

    drawn = rig.folder / "games" / f"{draws[0]}.json"
    expected = score(drawn, "--model", rig.folder / "model")
    assert rig.run("replay", drawn, "--speed=max", "--take-over", draws[0]).returncode == 0
    wait_for(lambda: rig.games()[draws[0]]["model"] == expected[0]["model"])
    assert_same([record for record in rig.read() if record["game"] == draws[0]], expected)
