import json
import tarfile

import pytest
from msgspec.structs import replace

from hockey.feeds import read_games
from hockey.game import STANDARD_RULES
from hockey.power_plays import Call, power_plays

JAILBREAK = replace(STANDARD_RULES, short_handed_goal_ends_minor=True)


@pytest.mark.parametrize(
    ("calls", "goals", "expected"),
    [
        ("100 away 2", "", "home 100 220"),
        ("100 away 2", "150 home", "home 100 150"),
        ("100 away 2", "150 away", "home 100 220"),
        ("100 away 4", "", "home 100 220, home 220 340"),
        ("100 away 4", "150 home", "home 100 150, home 150 270"),
        ("100 away 5", "150 home", "home 100 150, home 150 400"),
        ("100 away 10", "", ""),
        ("100 away 2, 100 home 2", "", ""),
        ("100 away 5, 100 home 5, 100 home 2", "", "away 100 220"),
        ("100 away 2, 160 home 2", "", "home 100 160, away 220 280"),
        ("100 away 2, 160 home 2", "200 home", "home 100 160, away 220 280"),
        ("100 away 2, 160 away 2", "170 home", "home 100 170, home 160 280"),
        ("990 away 2", "", "home 990 1000"),
        ("1000 away 2", "", ""),
    ],
)
def test_power_plays_are_counted_from_the_penalties(calls, goals, expected):
    def parse(text):
        lines = [line.split() for line in text.split(", ") if line]
        return [tuple(int(word) if word.isdigit() else word for word in line) for line in lines]

    made = [Call(at, side, str(n), minutes) for n, (at, side, minutes) in enumerate(parse(calls))]
    assert power_plays(made, parse(goals), 1000, STANDARD_RULES) == parse(expected)


def test_a_short_handed_goal_ends_one_where_the_rules_say_so():
    call = Call(100, "away", None, 2)
    assert power_plays([call], [(150, "away")], 1000, JAILBREAK) == [("home", 100, 150)]


def test_the_count_is_nearly_always_the_pwhls_own(data, tmp_path):
    with tarfile.open(data / "pwhl" / "games.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    agreed = []
    for path in tmp_path.rglob("*.json"):
        (game,), sheet = read_games([path]), json.loads(path.read_bytes())["summary_raw"]
        rules = game.header.rules
        plays = [one for one in game.plays if not rules.is_shootout(one.period)]
        timed = [(rules.second(one.period, one.clock), one) for one in plays]
        calls = [Call(at, p.side, p.player, p.minutes) for at, p in timed if p.action == "penalty"]
        goals = [(at, one.side) for at, one in timed if one.outcome == "goal"]
        sides = [one.side for one in power_plays(calls, goals, timed[-1][0], rules)]
        for side, team in (("home", "homeTeam"), ("away", "visitingTeam")):
            agreed.append(sides.count(side) == sheet[team]["stats"]["powerPlayOpportunities"])
    assert len(agreed) == 500
    assert sum(agreed) >= 480
