"""The shipped model's next scorer, held to hockey sense."""

import numpy as np
import pytest
import torch
from msgspec.structs import replace

from engines.network.network import Network
from hockey.features import as_array
from hockey.game import Rules
from hockey.simulator.games import simulate
from tests.engines.scoring import goals, play, real_header, scorers, shot

MCDAVID = "8478402"


@pytest.fixture(scope="module")
def header(model):
    return real_header(model)


def share(chances, header, side):
    return sum(chances.get(player.id, 0) for player in header.roster if player.side == side)


def test_every_dressed_skater_has_a_chance_and_stars_the_best(model, header):
    chances = scorers(model, [], header)
    assert chances.keys() == {player.id for player in header.roster if player.position != "G"}
    assert sum(chances.values()) == pytest.approx(1, abs=1e-5)
    assert chances[MCDAVID] >= sorted(chances.values())[-4] > 5 * min(chances.values()) > 0


def test_a_power_play_goes_to_its_first_unit_and_not_to_the_man_in_the_box(model, header):
    offender = next(player.id for player in header.roster if player.side == "away")
    draw = play(1, 300, "faceoff", x=69.0, y=22.0)
    call = play(1, 300, "penalty", "away", minutes=2, detail="tripping", player=offender)
    even = scorers(model, [draw], header)
    power = scorers(model, [call, replace(draw, away_skaters=4)], header)
    before, after = share(even, header, "home"), share(power, header, "home")
    assert after > before + 0.04
    assert power[MCDAVID] / after > 1.05 * even[MCDAVID] / before
    assert power[offender] < even[offender]


def test_overtime_goes_to_those_who_play_it(model, header):
    draw = play(4, 0, "faceoff", x=0.0, y=0.0, home_skaters=3, away_skaters=3)
    start, extra = scorers(model, [], header), scorers(model, [draw], header)
    assert extra[MCDAVID] > 1.3 * start[MCDAVID]
    assert min(extra.values()) < min(start.values()) / 1.5


@pytest.mark.parametrize("league", ["nhl", "never seen"])
def test_who_has_been_dangerous_tonight_is_likelier(model, header, league):
    header = replace(header, league=league)
    one, other = [p.id for p in header.roster if p.side == "home" and p.position != "D"][4:6]

    def after(shooter):
        plays = [shot(1, 100 * n, player=shooter, x=80.0, y=2.0) for n in range(1, 7)]
        return scorers(model, [*plays, play(2, 0, "faceoff", x=0.0, y=0.0)], header)[one]

    assert after(one) > 1.05 * after(other)


def test_an_ejected_player_has_no_chance(model, header):
    out = play(1, 9, "penalty", minutes=10, detail="game-misconduct", player=MCDAVID)
    assert scorers(model, [out], header)[MCDAVID] == 0


def test_there_are_none_when_no_goal_can_come_or_a_line_up_is_missing(model, header):
    horn = play(3, 1200, "period_end", None)
    assert len(scorers(model, [horn], header)) == 36
    assert not scorers(model, [*goals(1, 0), horn], header)
    assert not scorers(model, [play(4, 300, "period_end", None)], header)
    assert not scorers(model, [horn], replace(header, rules=Rules(overtime_seconds=0)))
    assert not scorers(model, [], replace(header, roster=header.roster[:22]))


def test_the_graph_equals_the_network_in_a_batch_of_unlike_line_ups(model, header):
    games = []
    for each in header, replace(header, roster=header.roster[3:-5]):
        features = model.features(each)
        rows = [features.opening(), *map(features.step, simulate(1, each).plays[:150])]
        games.append((features, rows[-1], model.predict([rows], [model.initial_state()])[1][0]))
    network = Network.of(model.bundle)
    for (features, row, state), found in zip(games, model.next_scorers(games), strict=True):
        inputs = as_array([row])[0], state, features.now, features.lineup.table
        with torch.no_grad():
            logs = network.next_scorer(*(torch.tensor(np.float32(x))[None] for x in inputs))
        expected = dict(zip(features.lineup.ids, logs.exp().flatten().tolist(), strict=True))
        expected.pop(None, None)
        assert dict(found) == pytest.approx(expected, abs=1e-5)
