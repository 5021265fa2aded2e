import json

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from msgspec.structs import replace

from engines.bundle import Bundle
from engines.model import Model
from hockey.errors import RinkcastError
from hockey.forecast.history import History
from hockey.simulator.games import simulate
from rinkcast.trainer_cli import main
from tests.engines.scoring import play, predict, real_header, scorers, shot
from tests.nhl_files import write_games
from trainer import loop
from trainer.dataset import learn_vocabulary, to_example
from trainer.rates import fit_rates
from trainer.ratings import days_of, rate
from trainer.train import Recipe, train


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def dated(game, day):
    return replace(game, header=replace(game.header, date=day))


def test_the_command_writes_a_bundle_that_serves(tmp_path):
    games, out = write_games(tmp_path / "games", 5), tmp_path / "bundle"
    result = run("train", games, "--out", out, "--epochs", 2, "--validation", 0.2)
    assert result.exit_code == 0, result.output
    assert {path.name for path in tmp_path.iterdir()} == {"games", "bundle"}
    epochs = [json.loads(line) for line in result.stderr.splitlines() if "VaRLAE" in line]
    assert len(epochs) == 2 and "val_guessed" in epochs[1]
    assert Bundle.open(out).manifest.training.games == 4
    assert 0 < predict(Model.load(out), [shot(1, 5)]).xg[-1] < 0.5

    before = Bundle.open(out).id
    assert "already exists" in run("train", games, "--out", out).stderr
    assert Bundle.open(out).id == before


def test_a_stopped_run_resumes_and_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    games, recipe = [simulate(seed) for seed in range(3)], Recipe(epochs=2)
    unbroken = train(games, tmp_path / "unbroken", recipe)
    save, saved = loop._save, []

    def save_and_stop(path, *state):
        save(path, *state)
        saved.append(path)
        if "varlae" in path.name and saved.count(path) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "_save", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        train(games, tmp_path / "resumed", recipe)
    assert not (tmp_path / "resumed").exists()
    before = len(saved)
    assert train(games, tmp_path / "resumed", recipe).id == unbroken.id
    assert sum("varlae" in path.name for path in saved[before:]) == 1


def test_fine_tuning_takes_in_new_players_and_actions_and_keeps_the_old(tmp_path, model):
    def with_passes(game):
        plays = [replace(p, action="pass") if p.action == "giveaway" else p for p in game.plays]
        return dated(replace(game, plays=plays), "2024-03-01")

    games = [with_passes(simulate(seed)) for seed in range(4)]
    bundle = train(games, tmp_path / "tuned", Recipe(epochs=1), model.bundle)
    tuned = Model.load(bundle.path)
    newcomer = next(each.player for each in games[0].plays if each.player)
    header = games[0].header
    assert newcomer in tuned.features(header).players.keys() - model.features(header).players
    assert bundle.manifest.training.parent == model.id
    assert predict(tuned, [], header).home_win != predict(model, [], header).home_win

    veteran = max(model.bundle.players, key=lambda player: player.games).id
    assert bundle.similar(veteran, 1)[0][0] == model.bundle.similar(veteran, 1)[0][0]
    plays, nhl = [play(1, 5, x=30.0, y=0.0), shot(1, 9, player=veteran)], real_header(model)
    after, before = (predict(each, plays, nhl) for each in (tuned, model))
    assert after.xg[-1] == pytest.approx(before.xg[-1], rel=0.2)
    assert after.home_win[0] == pytest.approx(before.home_win[0], abs=1e-3)
    passed = [plays[0], play(1, 8, "pass", x=80.0, y=-30.0), plays[1]]
    assert predict(tuned, passed).xg[-1] != predict(tuned, plays).xg[-1]


def test_games_without_shots_are_refused(tmp_path):
    for plays in ([], [play(1, 5)]):
        with pytest.raises(RinkcastError, match="0 shots"):
            train([replace(simulate(0), plays=plays)], tmp_path / "bundle", Recipe())


def season(days=range(1, 11)):
    """One home team outshoots and beats its visitor, day after day, through one player."""
    game = simulate(0)
    star = game.header.roster[0].id
    plays = [shot(1, 10 * n, outcome="saved" if n % 10 else "goal", player=star) for n in range(30)]
    game = replace(game, plays=[*plays, play(3, 1200, "period_end", None)])
    return [
        replace(dated(game, day and f"2024-01-{day:02}"), id=str(n)) for n, day in enumerate(days)
    ]


def rated(games, histories):
    vocabulary = learn_vocabulary(games)
    examples = [to_example(game, vocabulary) for game in games]
    chances = [0.07 * example.column("rated") for example in examples]
    rate(examples, days_of(examples, histories), chances, vocabulary, histories)
    days = days_of(examples, [History(), History()])
    known = [
        histories[1].before(game.header, day)[0] for game, day in zip(games, days, strict=True)
    ]
    edges = [ratings.pregame(game.header)[0] for ratings, game in zip(known, games, strict=True)]
    assert all(e.column("edge")[0] <= edge + 1e-6 for e, edge in zip(examples, edges, strict=True))
    return edges


@pytest.mark.parametrize("days", [range(1, 11), [None] * 10])
def test_a_games_edge_comes_from_earlier_games_alone(days):
    edges = rated(season(days), [History(), History()])
    assert edges[0] == pytest.approx(0.065) and (np.diff(edges) > 0).all()


def test_no_game_counts_twice_and_one_that_was_missing_finds_its_place():
    histories = [History(), History()]
    edges = rated(season([1, 2, 9]), histories)
    assert rated(season([1, 2, 9]), histories) == edges
    filled = rated(season([1, 2, 5, 9]), histories)
    assert filled[:2] == edges[:2] and filled[3] > edges[2]


def test_a_replay_is_given_what_was_known_on_its_day(tmp_path):
    games = season()
    model = Model.load(train(games, tmp_path / "bundle", Recipe(epochs=1)).path)
    wins = [predict(model, [], game.header).home_win[0] for game in games]
    star = [scorers(model, [], game.header)[game.header.roster[0].id] for game in games]
    stranger = predict(model, [], replace(games[0].header, league="other")).home_win[0]
    assert wins[0] == pytest.approx(stranger) and (np.diff(wins) > 0).all()
    assert star[-1] > 2 * star[0]
    again = train(games[5:], tmp_path / "again", Recipe(epochs=1), model.bundle)
    assert again.players == model.bundle.players  # no game is counted twice


def test_with_no_epochs_the_varlae_is_left_out(tmp_path):
    games = [simulate(seed) for seed in range(2)]
    model = Model.load(train(games, tmp_path / "bundle", Recipe(epochs=0)).path)
    found = predict(model, games[0].plays, games[0].header)
    assert not found.mean.any() and found.xg.any()
    with pytest.raises(RinkcastError, match="fine-tuning needs it"):
        train(games, tmp_path / "tuned", Recipe(), model.bundle)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_every_stage_trains_on_a_gpu(tmp_path):
    header = simulate(0).header
    torch.cuda.reset_peak_memory_stats()
    bundle = train([simulate(seed, header) for seed in range(12)], tmp_path / "b", Recipe(epochs=1))
    assert torch.cuda.max_memory_allocated() > 0
    assert len(scorers(Model.load(bundle.path, "onnx"), [], header)) == 36


def test_scoring_rates_are_counted_from_games():
    games = [simulate(seed) for seed in range(60)]
    examples = [to_example(game, learn_vocabulary(games[:1])) for game in games]
    goals = np.mean([sum(p.outcome == "goal" and p.period == 2 for p in g.plays) for g in games])
    second_period = fit_rates(examples, events=1).goals[-2][3:6]
    assert 2 * 1200 * np.mean(second_period) == pytest.approx(goals, rel=0.15)
