"""The paper's study, on simulated games whose players have planted habits."""

import copy
from itertools import product

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from matplotlib.image import imread
from msgspec.structs import replace

from engines.network.layers import column
from hockey.errors import RinkcastError
from hockey.features import COLUMN, REWARDS
from hockey.game import GAME_END, SHOT
from hockey.simulator.games import simulate
from hockey.simulator.players import Habit
from rinkcast.trainer_cli import main
from tests.nhl_files import write_games
from trainer.dataset import collate
from trainer.loop import measure
from trainer.paper import identification, probes
from trainer.paper import study as studies
from trainer.paper.evaluation import baseline
from trainer.paper.identification import Census, acted, candidates_in, indices
from trainer.paper.study import Study
from trainer.paper.systems import SYSTEMS
from trainer.paper.tasks import Tasks

IDENTIFYING = [name for name, system in SYSTEMS.items() if system.identifies]
SKATERS = 18


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two teams. Each skater shoots from a spot of his own, and has a favourite shot."""
    torch.set_num_threads(1)
    header = simulate(0).header
    spots = list(product((12, 32, 52), (-25, 0, 25), ("wrist", "slap")))
    skaters = [player for player in header.roster if player.position != "G"]
    habits = {player.id: Habit({}, *spots[n % SKATERS]) for n, player in enumerate(skaters)}
    games = [simulate(seed, header, habits=habits) for seed in range(40)]
    # The habits show in shots alone, so other plays would only slow the training.
    shots = [[play for play in game.plays if play.action in (SHOT, GAME_END)] for game in games]
    games = [replace(game, plays=plays) for game, plays in zip(games, shots, strict=True)]
    return Study(games, 12, 32, tmp_path_factory.mktemp("runs"))


@pytest.mark.parametrize("name", IDENTIFYING)
def test_every_model_beats_chance_at_naming_players(study, name):
    figures = study.run(name, 0).figures
    assert figures["standard accuracy"] > 2 / SKATERS
    assert figures["standard LL"] > -np.log(SKATERS)
    census = Census(study.examples, study.vocabulary)
    blind = [census.judge(game, np.ones(candidates_in(game).shape)) for game in study.split(0).test]
    assert figures["constrained LL"] > identification.figures(blind)["constrained LL"] + 0.05


def test_an_embedding_that_sees_the_outcome_gives_the_goal_away(study):
    plain, embedded = (study.run(name, 0).figures for name in ("N/A", "VaRLAE"))
    assert embedded["paper AUC"] > 0.97
    assert 0.55 < embedded["masked AUC"] < 0.9
    assert 0.55 < plain["paper AUC"] < 0.9


def test_our_ladder_lives_where_the_printed_one_collapses(study, tmp_path):
    free = copy.copy(study)
    free.free_nats, free.folder = 1.0, tmp_path
    runs = study.run("Printed", 0), free.run("Printed", 0), study.run("VaRLAE", 0)
    printed, freed, ours = (min(run.figures[f"KL {layer}"] for layer in "sar") for run in runs)
    # A shot's place all but names the player here, which leaves a posterior little to add.
    assert printed < 0.01 and freed > 0.2 and ours > 0.03
    assert runs[2].figures["standard LL"] > runs[0].figures["standard LL"]


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_loss_makes_its_tensors_where_the_batch_is(study, name):
    """One made on the default device would be on the CPU when the batch is on a GPU."""
    tasks, batch = Tasks(SYSTEMS[name](study.vocabulary, study.sizes)), collate(study.examples[:2])
    for training in True, False:
        with torch.device("meta"):
            losses = tasks.train(training)(batch, 1.0)
        assert all(loss.is_cpu and loss.isfinite() for loss in losses.values())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("name", SYSTEMS)
def test_a_system_trained_on_a_gpu_measures_the_same_on_the_cpu(study, name):
    tasks, batches = study.train(SYSTEMS[name], study.split(0), 0), studies.pieces(study.examples)
    on_cpu = measure(tasks, batches)["loss"]
    assert measure(tasks.cuda(), batches)["loss"] == pytest.approx(on_cpu, abs=0.1)


def untrained(study, name, change=lambda rows: None):
    """A system's pass over the start of a game, once `change` has had the rows."""
    torch.manual_seed(0)
    tasks, batch = Tasks(SYSTEMS[name](study.vocabulary, study.sizes)), collate(study.examples[:1])
    last = column(batch.rows, "rated")[:, 0].nonzero()[5, 0]
    batch = batch._replace(rows=batch.rows[: last + 1])
    change(batch.rows[-1, 0])
    return tasks.eval(), tasks.run(batch, column(batch.rows, "rated") > 0)


@pytest.mark.parametrize("name", IDENTIFYING)
def test_identification_has_not_seen_the_player(study, name):
    def chances(player):
        tasks, run = untrained(study, name, lambda row: column(row, "player").fill_(player))
        return tasks.system.identify(run.plays)[-1]

    assert torch.equal(chances(1), chances(2))


@pytest.mark.parametrize("name", SYSTEMS)
def test_masked_xg_has_not_seen_the_outcome(study, name):
    def logit(reward):
        tasks, run = untrained(study, name, lambda row: column(row, "reward").fill_(reward))
        return tasks.goal_logits("masked", run, torch.tensor([-1]))

    assert torch.equal(logit(1), logit(3))


def test_sarsa_learns_how_many_goals_are_to_come(study):
    tasks, batch = study.train(SYSTEMS["N/A"], study.split(0), 0), collate(study.examples[:1])
    q = tasks.run(batch, torch.zeros_like(batch.real)).q[:, 0]
    goals = np.mean([sum(game.score) for game in study.examples])
    assert q[1:6].sum(1).mean().item() == pytest.approx(goals, rel=0.35)
    assert q[-1].tolist() == [0, 0]


def test_splits_are_by_game_and_differ_by_seed(study):
    parts = [{game.id for game in part} for part in study.split(0)]
    assert [len(part) for part in parts] == [32, 4, 4]
    assert len(set.union(*parts)) == 40
    assert parts[2] != {game.id for game in study.split(1).test}


def test_the_three_settings(study):
    game = study.examples[0]
    census = Census(study.examples, study.vocabulary)
    players = indices(acted(game), "player")
    census.plays[:] = 500
    census.plays[players[0]] = 99
    judged = census.judge(game, np.ones(candidates_in(game).shape))
    assert len(judged["standard"]) == len(players)
    assert len(judged["sparse"]) == (players == players[0]).sum()
    sides = acted(game)[:, COLUMN["side"]]
    recent = set(players[40:51][sides[40:51] == sides[50]])
    assert judged["constrained"][50, 1] == pytest.approx(-np.log(len(recent)))


def test_the_margin_that_stands_is_wrong_by_the_final_margin_at_first(study):
    run = baseline(study.examples, Census(study.examples, study.vocabulary))
    margins = [abs(game.score[0] - game.score[1]) for game in study.examples]
    assert run.error_by_minute[0] == pytest.approx(np.mean(margins))
    assert run.error_by_minute[-1] < run.figures["MAE"] < run.error_by_minute[0]


def test_the_questions_are_answered_by_what_follows_each_play(study):
    game = study.examples[0]
    side, second, reward = (acted(game)[:, COLUMN[name]] for name in ("side", "second", "reward"))
    goals, answers = np.flatnonzero(reward == REWARDS["goal"]), probes.answers(game)
    asked = np.flatnonzero(~np.isnan(answers["The next goal"]))
    assert len(asked) > 5 and np.nansum(answers["xG"]) == len(goals)
    for play in asked:
        assert answers["The next goal"][play] == (side[goals[goals > play][0]] == side[play])
        assert answers["The winner"][play] == ((game.score[0] > game.score[1]) == (side[play] > 0))
        soon = (side == side[play]) & (second <= second[play] + 10)
        assert answers["A shot in 10 s"][play] == soon[play + 1 :].any()


def test_a_head_gains_from_an_input_that_tells_and_never_from_held_out_answers():
    random = np.random.default_rng(0)
    play, noise, telling = random.normal(size=(3, 900, 2))
    answers, games = random.logistic(2 * telling[:, 0]) > 0, np.arange(900) // 100
    inputs, known = {"play": play, "embedding": noise, "memory": telling}, games < 6
    logits = probes.predict(probes.Cases(inputs, 1.0 * answers, games), known)
    right = {name: ((own > 0) == answers)[~known].mean() for name, own in logits.items()}
    assert right["and the memory"] > 0.7 and right["and the embedding"] < 0.6
    flipped = probes.predict(probes.Cases(inputs, 1.0 * (answers == known), games), known)
    assert all(np.array_equal(flipped[name], logits[name]) for name in logits)


def test_ablate_cross_validates(tmp_path):
    write_games(tmp_path / "games", 12)
    options = ["--seeds", "1", "--epochs", "1", "--width", "8", "--system", "N/A", "--folds", "2"]
    arguments = ["ablate", str(tmp_path / "games"), "--out", str(tmp_path / "study"), *options]
    CliRunner().invoke(main, arguments, catch_exceptions=False)
    page = (tmp_path / "study" / "results.md").read_text(encoding="utf-8")
    cells = next(line for line in page.splitlines() if line.startswith("| and both")).split("|")
    assert page.count("| and the ") == 2 and [cell.count("±") for cell in cells[2:6]] == [1] * 4
    assert 0.1 < float(cells[2].split()[0]) < 0.35 and 0.55 < float(cells[6]) < 0.9


@pytest.mark.parametrize(("games", "folds"), [(40, 41), (11, 2)])
def test_too_few_games_for_the_folds_are_refused(study, games, folds):
    few = copy.copy(study)
    few.examples = study.examples[:games]
    with pytest.raises(RinkcastError, match=f"{games} games are too few for {folds} folds"):
        probes.cross_validate(few, folds, 0)


def test_ablate_writes_its_results_and_resumes(tmp_path, monkeypatch):
    write_games(tmp_path / "games", 3)
    out = tmp_path / "study"
    arguments = ["ablate", str(tmp_path / "games"), "--out", str(out), "--seeds", "2", "--epochs"]
    assert CliRunner().invoke(main, [*arguments, "1"], catch_exceptions=False).exit_code == 0
    page = (out / "results.md").read_text(encoding="utf-8")
    assert [page.count(f"| {name} |") for name in ("Pids", "RNN", "VaRLAE")] == [3, 2, 5]
    assert all(imread(out / name).std() > 0 for name in ("embeddings.png", "errors.png"))

    trained, fit = [], studies.fit
    monkeypatch.setattr(studies, "fit", lambda *a, label: trained.append(label) or fit(*a))
    (cut,) = out.glob("runs/*/DE-1.json")
    cut.write_text("{")
    CliRunner().invoke(main, [*arguments, "1", "--system", "de"], catch_exceptions=False)
    assert trained == ["DE, seed 1"]
    row = next(line for line in page.splitlines() if line.startswith("| DE |"))
    assert row in (out / "results.md").read_text(encoding="utf-8")
    CliRunner().invoke(main, [*arguments, "2", "--system", "de"], catch_exceptions=False)
    assert trained[1:] == ["DE, seed 0", "DE, seed 1"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "new"], "3 or more"),
        (["--out", "."], "holds no study"),
        (["--system", "GAN"], "no system is called gan"),
    ],
)
def test_ablate_refuses(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    write_games(tmp_path / "games", 1)
    result = CliRunner().invoke(main, ["ablate", "games", *options])
    assert (result.exit_code, cause in result.stderr) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["games"]
