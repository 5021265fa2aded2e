"""Choosing an engine for each call. The PyTorch engine stands in for a GPU's, with given times."""

import numpy as np
import pytest

from engines.model import Model
from engines.runtimes import by_size
from engines.runtimes.choice import start
from hockey.simulator.games import simulate
from tests.engines.scoring import rows_of


@pytest.fixture(scope="module")
def engines(model):
    return [start(model.bundle, name) for name in ("onnx", "torch")]


def timed(monkeypatch, engines, model, on_gpu):
    def microseconds(engine, bundle, plays, games, repeats):
        return 140 + 6 * plays * games if engine.name == "onnx" else on_gpu(plays, games)

    monkeypatch.setattr(by_size, "call_seconds", microseconds)
    return by_size.BySize(engines, model.bundle)


def like_a_card(plays, games):
    return 500 + games if plays == 1 else 3000 + 20 * plays + 0.2 * plays * games


def test_live_plays_stay_on_the_cpu_and_whole_games_go_to_the_gpu(monkeypatch, engines, model):
    chosen = timed(monkeypatch, engines, model, like_a_card)
    on_cpu = [(1, 1), (1, 16), (1, 64), (1, 255), (2, 256), (10_000, 1)]
    on_gpu = [(1, 256), (1, 1024), (300, 16), (64, 1024), (300, 200)]
    names = [chosen.engine_for(*shape).name for shape in on_cpu + on_gpu]
    assert names == ["onnx"] * len(on_cpu) + ["torch"] * len(on_gpu)
    assert chosen.name == "onnx+torch"


@pytest.mark.parametrize("share", [0.9, 1, 1.1])
def test_a_level_gpu_is_never_taken(monkeypatch, engines, model, share):
    chosen = timed(monkeypatch, engines, model, lambda t, b: share * (140 + 6 * t * b))
    assert (chosen.name, chosen.device, chosen.max_rows) == ("onnx", "cpu", engines[0].max_rows)


def test_games_go_from_engine_to_engine_with_the_same_numbers(monkeypatch, engines, model):
    both = Model(model.bundle, timed(monkeypatch, engines, model, like_a_card))
    whole = rows_of(model, simulate(1).plays * 2)
    rows, states = [whole[: 20 + 9 * n] for n in range(60)], [model.initial_state()] * 60
    (ours, our_states), (theirs, their_states) = (
        one.predict(rows, states) for one in (both, model)
    )
    np.testing.assert_allclose(np.c_[ours.mean, ours.xg], np.c_[theirs.mean, theirs.xg], atol=5e-5)
    np.testing.assert_allclose(our_states, their_states, atol=5e-5, rtol=5e-5)
