from datetime import date

import pytest
from msgspec.structs import replace

from hockey.forecast.ratings import HOME_ICE, Ratings, Tally, TeamRating
from hockey.game import Player
from tests.engines.scoring import HEADER

ROSTER = tuple(Player(f"{side}{n}", "", side, "C") for side in ("home", "away") for n in range(18))
RATINGS = Ratings(
    teams={"h": TeamRating(0.2, 0.01)},
    skaters={"away0": Tally(30, 60)},
    goalies={"wall": Tally(20, 60), "sieve": Tally(-5, 19)},
    last_date=date(2024, 1, 1),
)


def edge(**fields):
    return RATINGS.pregame(replace(HEADER, **fields))[0] - HOME_ICE


def test_strangers_have_only_home_ice():
    assert Ratings().pregame(replace(HEADER, roster=ROSTER)) == (HOME_ICE, {})


def test_a_rating_fades_with_the_time_since_training():
    assert edge(date="2024-01-01") == pytest.approx(0.2)
    assert 0.2 > edge(date="2025-01-01") > edge(date="2027-01-01") > 0
    assert edge(date="2090-01-01") == pytest.approx(0, abs=1e-6)


def test_a_scorer_counts_for_whichever_team_dresses_him():
    assert edge(roster=ROSTER) < edge() - 0.08


def test_one_lineup_alone_is_not_set_against_nobody():
    assert edge(roster=ROSTER[18:]) == edge()


def test_the_pregame_edge_expects_the_goalie_who_usually_starts():
    goalies = Player("wall", "", "home", "G"), Player("sieve", "", "home", "G")
    _, starters = RATINGS.pregame(replace(HEADER, roster=goalies))
    assert 0 < starters["wall"] < -starters["sieve"]
