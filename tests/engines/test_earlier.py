"""A bundle that release 0.1.0 trained on simulated games, with the numbers that it gave there."""

import json
import tarfile
from pathlib import Path

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from engines.model import Model
from hockey.game import Game
from hockey.simulator.games import simulate
from tests.engines.scoring import predict, scorers
from trainer.train import Recipe, train

STORED = Path(__file__).parent / "bundle-0.1.0.tar.xz"  # users hold such, so it never changes


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    with tarfile.open(STORED) as archive:
        archive.extractall(folder, filter="data")
    numbers = json.loads((folder / "numbers.json").read_text())
    return folder / "bundle", msgspec.convert(numbers["game"], Game), numbers


@pytest.mark.parametrize("engine", ["onnx", "torch"])
def test_it_keeps_its_id_and_its_numbers(stored, engine):
    path, game, numbers = stored
    model = Model.load(path, engine)
    found = predict(model, game.plays, game.header)
    assert (model.id, model.bundle.manifest.format) == (numbers["id"], 1)
    same = [True, *(play.detail != "roughing" for play in game.plays)]  # that now counts later
    for name in ("xg", "mean", "home_win"):
        expected = np.array(numbers[name])
        np.testing.assert_allclose(getattr(found, name)[same], expected[same], atol=2e-5)
    assert scorers(model, game.plays, game.header) == {}
    assert len(model.bundle.similar(game.header.roster[0].id, 3)) == 3


def test_its_xg_rises_where_only_shots_on_goal_are_listed(stored):
    path, game, numbers = stored
    found = predict(Model.load(path), game.plays, replace(game.header, coverage="on_goal"))
    assert 1.3 < found.xg.sum() / sum(numbers["xg"]) < 1.45


def test_fine_tuning_takes_it_and_keeps_its_ratings(stored, tmp_path):
    path, game, numbers = stored
    other = replace(simulate(1).header, league="elsewhere", date="2024-05-01")
    games = [simulate(seed, other) for seed in range(3)]
    bundle = train(games, tmp_path / "tuned", Recipe(epochs=1), Model.load(path).bundle)
    tuned = Model.load(bundle.path)
    found = predict(tuned, game.plays, game.header)
    assert bundle.manifest.format == 3
    assert found.home_win[0] == pytest.approx(numbers["home_win"][0], abs=1e-3)
    assert found.xg.sum() == pytest.approx(sum(numbers["xg"]), rel=0.15)
    assert len(scorers(tuned, game.plays, game.header)) == 36
