import pytest
from msgspec.structs import replace

from hockey.game import PLAYOFF_RULES, STANDARD_RULES, Play, Rules, game_order
from hockey.rink import STANDARD_RINK, Rink
from hockey.scoreboard import Scoreboard, clock_face, strength
from hockey.simulator.games import simulate
from tests.engines.scoring import HEADER


def goal(side, period=1, outcome="goal"):
    return Play("g", period, 0, "shot", side=side, outcome=outcome)


def horn(period):
    return Play("h", period, 1200, "period_end")


@pytest.mark.parametrize(
    ("plays", "status", "score"),
    [
        ([], "pregame", (0, 0)),
        ([goal("home"), horn(1)], "intermission", (1, 0)),
        ([goal("home"), horn(1), goal("away", 2)], "live", (1, 1)),
        ([goal("home"), horn(3)], "final", (1, 0)),
        ([horn(3)], "intermission", (0, 0)),
        ([horn(3), goal("away", 4)], "final", (0, 1)),
    ],
)
def test_status_and_score(plays, status, score):
    board = Scoreboard(Rules(), plays)
    assert (board.status, board.score) == (status, score)


@pytest.mark.parametrize(
    ("attempts", "winner"),
    [
        ("x-x", None),
        ("x-x-", "home"),
        ("x----", None),
        ("x-----", "home"),
        ("-x---", "away"),
        ("------x", None),
        ("------x-", "home"),
        ("------xx-x", "away"),
    ],
)
def test_a_shootout_ends_when_it_cannot_be_tied(attempts, winner):
    plays = [
        goal(("home", "away")[turn % 2], 5, "goal" if mark == "x" else "saved")
        for turn, mark in enumerate(attempts)
    ]
    board = Scoreboard(Rules(), plays)
    assert board.winner == winner
    assert board.score == (winner == "home", winner == "away")


@pytest.mark.parametrize(
    ("ice", "expected"),
    [
        ({}, "even"),
        ({"away_skaters": 4}, "power_play"),
        ({"home_skaters": 4}, "short_handed"),
        ({"home_skaters": 6, "home_net_empty": True}, "even"),
        ({"away_skaters": 6, "away_net_empty": True}, "empty_net"),
    ],
)
def test_strength(ice, expected):
    assert strength(Play("1", 1, 0, "shot", side="home", outcome="saved", **ice)) == expected


def test_clock_face():
    assert clock_face(Rules(), 2, 953) == ("2nd", "4:07")
    assert clock_face(Rules(), 4, 0) == ("OT", "5:00")
    assert clock_face(Rules(), 5, 0) == ("SO", "0:00")
    assert clock_face(PLAYOFF_RULES, 5, 0) == ("2OT", "20:00")


HALVES = Rules(overtime_seconds=0, shootout=False, draws=True, periods=2, period_seconds=1500)
DRAWS_AFTER_OVERTIME = Rules(shootout=False, draws=True)
SHOOTOUT_AT_ONCE = Rules(overtime_seconds=0)
METRES = Rink(60, 30, "metres")


def at(period, clock, action="hit", outcome=None, **place):
    return Play(f"{period}-{clock}", period, clock, action, side="home", outcome=outcome, **place)


def doubt(plays, rules=STANDARD_RULES, rink=STANDARD_RINK):
    return Scoreboard(rules, sorted(plays, key=game_order), rink).doubt(plays[-1])


@pytest.mark.parametrize(
    ("rules", "plays", "status", "score"),
    [
        (HALVES, [horn(1)], "intermission", (0, 0)),
        (HALVES, [horn(2)], "final", (0, 0)),
        (HALVES, [at(2, 1500, "shot", "goal")], "live", (1, 0)),
        (DRAWS_AFTER_OVERTIME, [horn(3)], "intermission", (0, 0)),
        (DRAWS_AFTER_OVERTIME, [horn(3), at(4, 300, "period_end")], "final", (0, 0)),
        (DRAWS_AFTER_OVERTIME, [horn(3), goal("away", 4)], "final", (0, 1)),
        (SHOOTOUT_AT_ONCE, [horn(3), goal("away", 4)], "live", (0, 0)),
        (STANDARD_RULES, [horn(3), horn(4), at(4, 1200, "game_end")], "intermission", (0, 0)),
    ],
)
def test_a_game_ends_by_its_own_rules(rules, plays, status, score):
    board = Scoreboard(rules, plays)
    assert (board.status, board.score) == (status, score)


@pytest.mark.parametrize(
    ("rules", "plays", "why"),
    [
        (STANDARD_RULES, [at(1, 1201)], "end of its period"),
        (STANDARD_RULES, [at(1, 1300, "shot", "goal"), at(2, 5)], "end of its period"),
        (STANDARD_RULES, [at(4, 400), at(4, 1300, "shot", "goal")], "end of its period"),
        (HALVES, [horn(2), at(3, 10)], "period 3, which"),
        (DRAWS_AFTER_OVERTIME, [at(5, 0, "shot", "goal")], "period 5, which"),
        (SHOOTOUT_AT_ONCE, [horn(3), at(4, 0, "faceoff")], "faceoff in overtime"),
    ],
)
def test_a_play_at_a_time_that_the_rules_lack_is_in_doubt_and_counts_for_nothing(rules, plays, why):
    assert why in doubt(plays, rules)
    assert Scoreboard(rules, plays).score == (0, 0)


def test_a_mistimed_hit_is_harmless_once_the_game_goes_on():
    assert doubt([at(1, 1500), at(1, 30)]) is None
    assert doubt([at(1, 1500), at(2, 30)]) is None


@pytest.mark.parametrize("seed", range(10))
def test_shots_in_other_units_are_in_doubt_by_the_second(seed):
    for sent, stated in ((METRES, STANDARD_RINK), (STANDARD_RINK, METRES)):
        plays = simulate(seed, replace(HEADER, rink=sent)).plays
        second = [n for n, play in enumerate(plays) if play.outcome][1]
        for count in range(second + 1, len(plays), 7):
            assert stated.units in doubt(plays[:count], rink=stated)
            assert doubt(plays[:count], rink=sent) is None


def test_a_shot_from_centre_ice_or_from_the_edge_of_the_format_raises_no_doubt():
    dump_in = [at(1, 0, "faceoff", x=0.0, y=0.0), at(1, 4, "shot", "saved", x=10.0, y=3.0)]
    assert doubt(dump_in) is None
    assert doubt([*dump_in, at(1, 9, "shot", "missed", x=100.0, y=-50.0)]) is None


def test_a_place_is_as_far_from_the_net_on_either_rink():
    assert METRES.standard(26, 0) == (89, 0)
    assert METRES.own(*METRES.standard(-20.5, 14)) == (-20.5, 14)
