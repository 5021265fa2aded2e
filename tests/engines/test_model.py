import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from engines.model import Model
from engines.network.network import Network
from engines.runtimes.engine import MAX_GAMES
from hockey.features import as_array
from hockey.game import Header, Play, Player, Rules, Team, game_order
from hockey.scoreboard import Scoreboard
from hockey.simulator.games import simulate
from tests.engines.scoring import HEADER, play, predict, rows_of, scorers, shot

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.fixture(params=["onnx", "torch", "double", pytest.param("tensorrt", marks=NO_GPU)])
def each_engine(request):
    if request.param in ("double", "tensorrt"):
        request.getfixturevalue("double" if request.param == "double" else "plan")
        return Model.load(engine="tensorrt")
    return Model.load(engine=request.param)


def known_game(model, seed):
    """A simulated game between players that the model knows."""
    header, regulars = simulate(seed).header, sorted(model.bundle.players, key=lambda p: -p.games)
    roster = [replace(p, id=known.id) for p, known in zip(header.roster, regulars, strict=False)]
    return simulate(seed, replace(header, roster=tuple(roster)))


def network_outputs(predictions):
    return np.c_[predictions.mean, predictions.std, predictions.xg]


def test_a_whole_game_in_pytorch_equals_any_way_of_feeding_an_engine(each_engine):
    model, game = each_engine, known_game(each_engine, 1)
    rows, start = rows_of(model, game.plays, game.header), model.initial_state()
    with torch.no_grad():
        whole, end = Network.of(model.bundle)(
            torch.from_numpy(as_array(rows))[:, None], torch.from_numpy(start)[None]
        )
    state, singly = start, []
    for row in rows:
        predictions, [state] = model.predict([[row]], [state])
        singly.append(predictions)
    other = rows_of(model, simulate(2).plays)
    batched, states = model.predict([other[:40], rows, other + other[1:], other[:1]], [start] * 4)

    at = slice(40, 40 + len(rows))
    for outputs in (np.concatenate([*map(network_outputs, singly)]), network_outputs(batched)[at]):
        np.testing.assert_allclose(outputs, whole[:, 0, :-1], atol=5e-5)
    np.testing.assert_allclose([state, states[1]], [end[0]] * 2, atol=5e-5, rtol=5e-5)
    wins = np.concatenate([each.forecast.home_win for each in singly])
    np.testing.assert_allclose(wins, batched.forecast.home_win[at], atol=1e-5)
    assert not start.any()


def test_the_lstm_gets_only_what_cudnn_takes(model):
    network, sample, seen = Network.of(model.bundle), model.bundle.sample, []
    network.encoder.lstm.register_forward_pre_hook(lambda _, given: seen.extend(given[1]))
    network(torch.from_numpy(sample["rows"]), torch.from_numpy(sample["state"]))
    assert [(len(part[0]) > 1, part.is_contiguous()) for part in seen] == [(True, True)] * 2


def test_xg_does_not_know_the_goalie(each_engine):
    goalies = [player.id for player in each_engine.bundle.players if player.position == "G"][:20]
    chances = {predict(each_engine, [shot(1, 9, goalie=id)]).xg[-1] for id in [None, *goalies]}
    assert len(chances) == 1


def test_ids_are_the_nhls_only_when_the_game_is(model):
    def numbers(home, away, league=None):
        header = Header(Team("16", *home), Team("12", *away), league=league)
        found = predict(model, [shot(1, 9, player="8478402")], header)
        return found.home_win[0], found.xg[1]

    nobody = predict(model, [shot(1, 9)], replace(HEADER, league="ushl"))
    unknown = nobody.home_win[0], nobody.xg[1]
    nhl = numbers(("Blackhawks", "CHI"), ("Hurricanes", "CAR"))
    assert nhl[0] < unknown[0] - 0.05 and nhl[1] != unknown[1]
    assert numbers(("Chicago Blackhawks", "CH"), ("Carolina", "car")) == nhl
    assert numbers(("Hosts", "HOM"), ("Guests", "AWY"), "nhl") == nhl
    assert numbers(("Hosts", "HOM"), ("Guests", "AWY")) == unknown
    assert numbers(("Wolves", "CHI"), ("Guests", "AWY")) == unknown
    assert numbers(("Blackhawks", "CHI"), ("Hurricanes", "CAR"), "ushl") == unknown


def test_coincidental_penalties_leave_the_forecast_alone(model):
    sides = ["away", "home"] * 2
    calls = [play(3, 1129, "penalty", side, minutes=2, detail="roughing") for side in sides]
    plays = [play(3, 1129, "stoppage", None), *calls, play(3, 1129, "faceoff")]
    assert np.ptp(predict(model, plays).home_win[1:]) < 1e-3


def test_more_games_than_one_call_takes(each_engine):
    model, count = each_engine, MAX_GAMES + 3
    games = [rows_of(model, [shot(1, 9, x=float(n % 89))]) for n in range(count)]
    together, _ = model.predict(games, [model.initial_state()] * count)
    alone, _ = model.predict(games[-1:], [model.initial_state()])
    np.testing.assert_allclose(network_outputs(together)[-2:], network_outputs(alone), atol=5e-5)


def test_xg_does_not_know_how_its_shot_ended_and_the_embedding_does(model):
    game = known_game(model, 4)
    at = [n for n, each in enumerate(game.plays) if each.outcome][20]
    goal, saved = (
        predict(
            model,
            [*game.plays[:at], replace(game.plays[at], outcome=outcome, assists=())],
            game.header,
        )
        for outcome in ("goal", "saved")
    )
    assert goal.xg[-1] == saved.xg[-1] > 0
    assert np.abs(goal.mean[-1] - saved.mean[-1]).max() > 1e-3


def test_the_shipped_embedding_depends_on_who_acts(model):
    first, second = (
        predict(model, [play(1, 9, x=70.0, y=30.0, player=player)])
        for player in ("8478402", "8474590")  # a centre and a defenceman
    )
    assert np.linalg.norm((first.mean[-1] - second.mean[-1]) / first.std[-1]) > 2


def test_xg_makes_hockey_sense(model):
    def xg(away_skaters=5, **fields):
        before = [play(2, 100, "faceoff", x=69.0, y=22.0), play(2, 120, x=60.0, y=38.0)]
        plays = [replace(p, away_skaters=away_skaters) for p in [*before, shot(2, 130, **fields)]]
        return predict(model, plays).xg[-1]

    assert xg(x=80.0, y=0.0) > xg(x=65.0, y=0.0) > xg(x=35.0, y=0.0) > xg(x=-60.0, y=0.0)
    assert xg(x=75.0, y=0.0) > 2 * xg(x=87.0, y=25.0)
    assert xg(away_skaters=4) > xg()
    assert xg(away_net_empty=True, away_skaters=6) > 0.6
    assert 0.2 < xg(penalty_shot=True) == xg(penalty_shot=True, x=85.0) < 0.4


def test_years_after_training_xg_is_less_extreme(model):
    def xg(day):
        plays = [shot(1, 100, x=30.0, y=35.0), shot(1, 103, x=84.0, y=-2.0)]
        return predict(model, plays, replace(HEADER, date=day)).xg[1:]

    fresh, stale = xg(str(model.bundle.manifest.training.last_date)), xg("2040-01-01")
    assert fresh[0] < stale[0] < stale[1] < fresh[1]


def test_actions_that_the_model_never_saw_are_passed_over(model):
    game = known_game(model, 5)
    plain = game.plays[:60]
    dense = [
        each for p in plain for each in (replace(p, action="pass", outcome=None, assists=()), p)
    ]
    assert dense[0].action not in model.actions
    expected, found = (predict(model, plays, game.header) for plays in (plain, dense))
    np.testing.assert_allclose(network_outputs(found)[::2], network_outputs(expected), atol=1e-6)
    assert not found.mean[1::2].any()

    state, wins = model.initial_state(), []
    for row in rows_of(model, dense, game.header):
        predictions, [state] = model.predict([[row]], [state])
        wins.append(predictions.forecast.home_win[0])
    np.testing.assert_allclose(wins, found.home_win, atol=1e-5)


SIDES = st.sampled_from(["home", "away"])
IDS = st.sampled_from(["8478402", "8476945", "new"])
SKATERS = st.integers(3, 6)


@st.composite
def any_play(draw):
    actions = ["shot"] * 3 + ["penalty", "faceoff", "period_end", "game_end", "hit", "pass"]
    action = draw(st.sampled_from(actions))
    outcomes = st.sampled_from(["goal", "goal", "saved", "missed"])
    return Play(
        id="1",
        period=draw(st.integers(1, 5) | st.just(20)),
        clock=draw(st.integers(0, 1200)),
        action=action,
        side=draw(SIDES if action == "shot" else SIDES | st.none()),
        outcome=draw(outcomes) if action == "shot" else None,
        player=draw(IDS | st.none()),
        goalie=draw(IDS | st.none()),
        x=draw(st.floats(-100, 100) | st.none()),
        y=draw(st.floats(-50, 50) | st.none()),
        minutes=draw(st.sampled_from([None, 0, 2, 3, 4, 5, 60])),
        penalty_shot=draw(st.booleans()),
        home_skaters=draw(SKATERS),
        away_skaters=draw(SKATERS),
        home_net_empty=draw(st.booleans()),
        away_net_empty=draw(st.booleans()),
    )


ANY_HEADER = st.builds(
    Header,
    st.just(Team("10", "", "")),
    st.just(HEADER.away),
    st.lists(st.builds(Player, IDS, st.just(""), SIDES, st.sampled_from([None, *"DG"]))).map(tuple),
    st.builds(Rules, st.integers(60, 1200), st.integers(3, 5), st.booleans(), st.integers(1, 10)),
    date=st.sampled_from([None, "0001-01-01", "2024-13-45", "2024-02-01", "9999-12-31"]),
    odds=st.none() | st.floats(0, 1, exclude_min=True, exclude_max=True),
)


def assert_sound(model, plays, header):
    forecast = predict(model, plays, header)
    assert all(np.isfinite(part).all() for part in forecast)
    for chances in (forecast.xg, forecast.overtime, forecast.margin_probs, forecast.score_probs):
        assert chances.min() >= 0 and chances.max() <= 1
    np.testing.assert_allclose(forecast.margin_probs.sum(1), 1)
    np.testing.assert_allclose(forecast.margin_probs[:, 11:].sum(1), forecast.home_win)
    assert not forecast.margin_probs[:, 10].any()
    board = Scoreboard(header.rules, plays)
    chances = scorers(model, plays, header)
    assert not chances or sum(chances.values()) == pytest.approx(1, abs=1e-4)
    if board.winner:
        assert forecast.home_win[-1] == (board.winner == "home")
        assert tuple(forecast.scores[-1, 0]) == board.score


@settings(max_examples=150)
@given(st.lists(any_play(), max_size=25), ANY_HEADER)
def test_whatever_passes_the_wire_gets_sound_numbers(model, plays, header):
    assert_sound(model, sorted(plays, key=game_order), header)


@pytest.mark.parametrize(
    "repeated",
    [shot(1, 5, outcome="goal"), shot(5, 0, outcome="goal"), play(1, 5, "penalty", minutes=5)],
)
def test_one_play_thousands_of_times_gets_sound_numbers(model, repeated):
    assert_sound(model, [repeated] * 3000, HEADER)
