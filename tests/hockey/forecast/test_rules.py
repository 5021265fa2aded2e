"""The forecast under other rules, against games that are played out at random."""

from math import exp

import numpy as np
import pytest
from msgspec.structs import astuple, replace

from hockey.forecast.chain import LEAD, PHASES, Forecaster, Rates
from hockey.forecast.situation import OVERTIME_GOALS, Situation, opening_situation
from hockey.game import Rules
from tests.engines.scoring import HEADER, goals, play, predict
from tests.hockey.test_scoreboard import DRAWS_AFTER_OVERTIME, HALVES, SHOOTOUT_AT_ONCE

RATE = 1 / 1200
STEADY = Rates([[RATE] * (2 * LEAD + 1)] * len(PHASES), [[0] * LEAD] * len(PHASES), RATE, RATE)
LONGEST = Rules(0, shootout=False, draws=True, periods=4, period_seconds=1800)
SHORTEST = Rules(60, 5, periods=1, period_seconds=300)
ALL = [HALVES, DRAWS_AFTER_OVERTIME, SHOOTOUT_AT_ONCE, LONGEST, SHORTEST]


@pytest.mark.parametrize("rules", ALL)
def test_the_opening_forecast_is_how_games_at_steady_rates_end(rules):
    dice, count, edge = np.random.default_rng(0), 200_000, 0.5
    home, away = (dice.poisson(RATE * rules.regulation * exp(e / 2), count) for e in (edge, -edge))
    tied = home == away
    golden = dice.exponential(1 / OVERTIME_GOALS[rules.overtime_skaters], count)
    golden = golden < rules.overtime_seconds
    ours = dice.random(count) < np.where(golden, 1 / (1 + exp(-edge)), 0.5)
    margin = home - away + tied * (golden | rules.shootout) * (2 * ours - 1)

    opening = Situation(*np.float32([astuple(opening_situation(rules))]).T)
    forecast = Forecaster(STEADY)(opening, np.float32([edge]))
    goes_on = bool(rules.overtime_seconds or rules.shootout)
    assert forecast.home_win[0] == pytest.approx((margin > 0).mean(), abs=0.006)
    assert forecast.draw[0] == pytest.approx((margin == 0).mean(), abs=0.006)
    assert forecast.overtime[0] == pytest.approx(tied.mean() * goes_on, abs=0.006)
    assert forecast.margin[0] == pytest.approx(margin.mean(), abs=0.05)
    assert (forecast.draw[0] > 0) == rules.draws


@pytest.mark.parametrize("rules", ALL)
def test_odds_are_the_chance_of_a_home_win_under_any_rules(model, rules):
    forecast = predict(model, [], replace(HEADER, rules=rules, odds=0.4))
    assert forecast.home_win[0] == pytest.approx(0.4, abs=1e-3)


def test_a_lead_grows_smoothly_in_worth_through_a_long_game(model):
    ticks = [play(period, clock) for period in range(1, 5) for clock in range(10, 1800, 10)]
    wins = predict(model, goals(1, 0) + ticks, replace(HEADER, rules=LONGEST)).home_win[2:]
    assert (np.diff(wins) > -1e-4).all()
    assert np.diff(wins[:540]).max() < 0.002


@pytest.mark.parametrize(("rules", "end"), [(HALVES, (2, 1500)), (DRAWS_AFTER_OVERTIME, (4, 300))])
def test_a_draw_is_certain_at_the_horn_and_no_sooner(model, rules, end):
    plays = [*goals(2, 2), play(*end), play(*end, "period_end", None)]
    forecast = predict(model, plays, replace(HEADER, rules=rules))
    assert 0.99 < forecast.draw[-2] < 1
    assert (forecast.draw[-1], forecast.home_win[-1], forecast.margin[-1]) == (1, 0, 0)
    assert forecast.overtime[-2:].tolist() == [rules.overtime_seconds > 0] * 2
    assert (forecast.scores[-1, 0].tolist(), forecast.score_probs[-1, 0]) == ([2, 2], 1)
