"""The shipped model's forecast, held to hockey sense."""

from itertools import product
from math import exp, factorial

import numpy as np
import pytest
from msgspec.structs import replace

from hockey.forecast.chain import LEAD, PHASES, Forecaster, Rates
from hockey.forecast.situation import REGULATION, Situation
from hockey.game import PLAYOFF_RULES, Rules
from hockey.scoreboard import Scoreboard
from hockey.simulator.games import simulate
from tests.engines.scoring import HEADER, goals, home_win, play, predict, shot

PLAYOFFS = replace(HEADER, rules=PLAYOFF_RULES)
TIED = [*goals(2, 2), play(3, 1200, "period_end", None)]


def outlooks(left, lead, pulled=0, advantage=0):
    row = np.broadcast_arrays(
        left, max(lead, 0), max(-lead, 0), pulled, advantage, 0.16, 0.68, 0, 0
    )
    return Situation(*np.stack(row, 1).astype(np.float32).T)


def test_steady_rates_give_two_poisson_scores():
    rate, edge = 1 / 1200, 0.3
    steady = Rates([[rate] * (2 * LEAD + 1)] * len(PHASES), [[0] * LEAD] * len(PHASES), rate, rate)
    forecast = Forecaster(steady)(outlooks([1500], 1), np.float32([edge]))
    home, away = (
        [exp(-mean) * mean**n / factorial(n) for n in range(12)]
        for mean in (1.25 * exp(edge / 2), 1.25 * exp(-edge / 2))
    )
    assert forecast.overtime[0] == pytest.approx(np.dot(home[:-1], away[1:]), abs=0.003)
    assert forecast.margin_probs[0, 13] == pytest.approx(np.dot(home[2:], away[:-2]), abs=0.003)


@pytest.mark.parametrize("edge", [-1.0, -0.3, 0.0, 0.3, 1.0])
def test_at_every_second_goals_and_power_plays_help(model, edge):
    forecaster, left = Forecaster(model.bundle.rates[1]), np.arange(1, REGULATION + 1, 7)

    def win(lead, pulled=0, seconds=0):
        rows = outlooks(left, lead, pulled * (left < 420), np.clip(seconds, -left, left))
        return forecaster(rows, np.full(len(left), edge, np.float32)).home_win

    for lead in range(-8, 8):
        for pulled in (0, 1) if lead else (0,):
            even = win(lead, pulled)
            assert (win(lead, pulled, 120) >= even - 1e-6).all()
            assert (win(lead, pulled, -120) <= even + 1e-6).all()
            # Even the goal that ends a power play, or brings the goalie back
            assert (win(lead + 1) >= win(lead, pulled, 120) - 1e-4).all()
            assert (win(lead - 1) <= win(lead, pulled, -120) + 1e-4).all()


@pytest.mark.parametrize("seed", range(6))
def test_a_goal_never_hurts_the_scorers_team(model, seed):
    game = simulate(seed)
    wins = predict(model, game.plays, game.header).home_win
    for at, goal in enumerate(game.plays):
        if goal.outcome == "goal":
            saved = home_win(
                model, [*game.plays[:at], replace(goal, outcome="saved", assists=())], game.header
            )
            sign = 1 if goal.side == "home" else -1
            assert sign * (wins[at + 1] - saved) >= -1e-6
            assert sign * (wins[at + 1] - wins[at]) >= -1e-3


@pytest.mark.parametrize(("period", "clock"), [(1, 300), (3, 900), (3, 1195), (4, 100)])
def test_a_power_play_helps_from_the_moment_it_is_called(model, period, clock):
    def after(action, side, **fields):
        return home_win(model, [play(period, clock, action, side, **fields)])

    assert after("penalty", "away", minutes=2) > after("hit", "away") + 0.015
    assert after("penalty", "home", minutes=2) < after("hit", "home") - 0.015
    assert after("penalty", "away", minutes=10) == pytest.approx(after("hit", "away"))


@pytest.mark.parametrize("lead", [1, 2, 3])
def test_a_lead_is_worth_more_as_time_runs_out(model, lead):
    ticks = [play(p, clock) for p, clock in product((1, 2, 3), range(30, 1200, 30))]
    assert (np.diff(predict(model, goals(lead, 0) + ticks).home_win[-len(ticks) :]) > 0).all()
    assert (np.diff(predict(model, goals(0, lead) + ticks).home_win[-len(ticks) :]) < 0).all()


def test_a_pulled_goalie_makes_both_a_tie_and_a_wider_loss_likelier(model):
    kept = predict(model, [*goals(0, 1), play(3, 1050)])
    pulled = predict(model, [*goals(0, 1), play(3, 1050, home_skaters=6, home_net_empty=True)])
    assert pulled.overtime[-1] > kept.overtime[-1]
    assert pulled.margin_probs[-1, 8] > kept.margin_probs[-1, 8]


@pytest.mark.parametrize(
    ("plays", "header", "score", "overtime"),
    [
        ([*goals(3, 1), play(3, 1200, "period_end", None)], HEADER, (3, 1), 0),
        ([*goals(0, 14), play(3, 1200, "period_end", None)], HEADER, (0, 14), 0),
        ([*TIED, shot(4, 20, "away", "goal")], HEADER, (2, 3), 1),
        ([*TIED, shot(7, 900, "home", "goal")], PLAYOFFS, (3, 2), 1),
    ],
)
def test_the_horn_and_an_overtime_goal_give_certainty(model, plays, header, score, overtime):
    forecast = predict(model, plays, header)
    margin = score[0] - score[1]
    assert forecast.home_win[-1] == (margin > 0)
    assert (forecast.margin[-1], forecast.overtime[-1]) == (margin, overtime)
    assert forecast.margin_probs[-1, max(margin, -10) + 10] == 1
    assert tuple(forecast.scores[-1, 0]) == score
    assert forecast.score_probs[-1].tolist() == [1, 0, 0]


def test_a_tie_at_the_horn_is_overtime_and_a_one_goal_game(model):
    forecast = predict(model, TIED)
    assert forecast.overtime[-1] == 1
    assert 0.4 < forecast.home_win[-1] < 0.6
    assert sorted(forecast.scores[-1, :2].tolist()) == [[2, 3], [3, 2]]


def test_an_overtime_clock_past_the_rules_is_still_open(model):
    assert home_win(model, [*TIED, play(4, 900)]) == pytest.approx(0.5)


def test_a_shootout_is_tracked_to_its_end(model):
    attempts = ["goal", "saved", "saved", "saved", "missed", "goal", "goal", "saved"]
    plays = [shot(5, 0, ("home", "away")[n % 2], outcome) for n, outcome in enumerate(attempts)]
    forecast = predict(model, TIED + plays)
    wins = forecast.home_win[-len(plays) :]
    # Away must score to go on, and then it is even.
    assert wins[4:].tolist() == pytest.approx([0.84, 0.5, 0.84, 1])
    assert 0.5 < wins[0] < wins[1] > wins[2] < wins[3]
    assert tuple(forecast.scores[-1, 0]) == Scoreboard(Rules(), TIED + plays).score == (3, 2)
    assert not forecast.xg[-len(plays) :].any()


@pytest.mark.parametrize("odds", [0.03, 0.35, 0.5, 0.71, 0.99])
@pytest.mark.parametrize("header", [HEADER, PLAYOFFS])
def test_pregame_odds_are_where_the_forecast_starts(model, header, odds):
    wins = predict(model, [play(1, 0, "faceoff")], replace(header, odds=odds)).home_win
    assert wins.tolist() == pytest.approx([odds, odds], abs=1e-3)
