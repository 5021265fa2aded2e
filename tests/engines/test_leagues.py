"""The shipped model in the leagues that it knows, and in one that it does not."""

import numpy as np
import pytest
from msgspec.structs import replace

from engines.players import regulars
from hockey.feeds import read_games
from hockey.rink import Rink
from hockey.simulator.games import simulate
from tests.engines.scoring import flat, predict, real_header, rows_of, scorers, shot


@pytest.fixture(scope="module")
def pwhl(model):
    return real_header(model, "pwhl", ("MTL", "BOS"), coverage="on_goal")


def test_games_of_any_leagues_are_scored_together_as_they_are_alone(model, pwhl):
    headers = real_header(model), pwhl, replace(pwhl, league="ahl")
    games = [rows_of(model, simulate(1, header).plays, header) for header in headers]
    together = flat(model.predict(games, [model.initial_state()] * 3)[0])
    alone = [flat(model.predict([game], [model.initial_state()])[0]) for game in games]
    for name in ("xg", "margin_probs"):
        expected = np.concatenate([getattr(each, name) for each in alone])
        np.testing.assert_allclose(getattr(together, name), expected, atol=2e-5)
    assert alone[1].overtime[0] > alone[0].overtime[0] + 0.01  # the PWHL has fewer goals


def test_an_id_means_something_only_in_its_league(model, pwhl):
    skater = pwhl.roster[0].id
    known = [
        skater in model.features(replace(pwhl, league=x)).players for x in ("pwhl", "nhl", "ahl")
    ]
    assert known == [True, False, False]
    ours = replace(pwhl, league="ahl")
    swapped = replace(ours, home=ours.away, away=ours.home, roster=())
    assert predict(model, [], ours).home_win == predict(model, [], swapped).home_win
    assert (
        len({round(p, 6) for p in scorers(model, [], ours).values()}) <= 6
    )  # by side and position


@pytest.mark.parametrize("coverage", ["attempts", "on_goal"])
def test_a_new_league_gets_the_xg_of_what_its_scorers_list(model, data, coverage):
    goals = xg = 0
    for game in read_games([data / "nhl" / "sample"]):
        listed = ("goal", "saved", "missed")[: 3 if coverage == "attempts" else 2]
        plays = [play for play in game.plays if play.outcome in listed and play.period < 5]
        header = replace(game.header, league="ahl", coverage=coverage)
        goals += sum(play.outcome == "goal" for play in plays)
        xg += predict(model, plays, header).xg.sum()
    assert goals / xg == pytest.approx(1, abs=0.2)


def test_a_shot_on_goal_at_an_empty_net_scores(model, pwhl):
    assert predict(model, [shot(3, 1150, x=0.0, away_net_empty=True)], pwhl).xg[-1] > 0.9


def test_a_shot_is_as_far_from_the_net_in_any_units(model, pwhl):
    metric = replace(pwhl, rink=Rink(60, 30, "metres"))
    in_metres = predict(model, [shot(1, 9, x=26 - 20 * 0.3048, y=10 * 0.3048)], metric)
    assert in_metres.xg[-1] == pytest.approx(
        predict(model, [shot(1, 9, x=69.0, y=10.0)], pwhl).xg[-1]
    )


@pytest.mark.parametrize("league", ["nhl", "pwhl"])
def test_comparables_are_regulars_of_this_season_and_say_what_they_share(model, league):
    bundle = model.bundle
    current = regulars(bundle.players, league)
    assert len(current) > 80 and min(player.last_date.year for player in current) == 2026
    for player in current[::9]:
        peers = bundle.similar(player.id, 3, league)
        assert len(peers) == (0 if player.position == "G" else 3)
        for peer, _, shares in peers:
            assert peer in current and peer.group == player.group and peer.games >= 20 and shares
