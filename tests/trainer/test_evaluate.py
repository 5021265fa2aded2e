import json

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace
from sklearn.metrics import log_loss, roc_auc_score

from hockey.errors import RinkcastError
from hockey.simulator.games import simulate
from rinkcast.trainer_cli import main
from tests.nhl_files import write_games
from trainer.evaluation.figures import evaluate
from trainer.evaluation.report import write_report

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def evaluation(model):
    """Twenty-four games of one pair of teams, whose players the model knows, and one unfinished."""
    header, known = simulate(0).header, model.bundle.players
    roster = [replace(p, id=k.id, name=MARKUP) for p, k in zip(header.roster, known, strict=False)]
    games = [simulate(seed, replace(header, roster=tuple(roster))) for seed in range(25)]
    return evaluate(model, [*games[1:], replace(games[0], plays=games[0].plays[:99])])


def test_the_figures_agree_with_scikit_learn(evaluation):
    assert (evaluation.games, evaluation.unfinished) == (24, 1)
    shots = evaluation.shots[evaluation.shots["strength"] != "empty_net"]
    for name, reference in (("xg_auc", roc_auc_score), ("xg_log_loss", log_loss)):
        figure = evaluation.figures[name]
        assert figure.value == pytest.approx(reference(shots["goal"], shots["xg"]), abs=1e-3)
        assert figure.low < figure.value < figure.high
    moments = evaluation.moments
    weights = 1 / np.bincount(moments["game"])[moments["game"]]
    expected = log_loss(moments["won"], moments["home_win"], sample_weight=weights)
    assert evaluation.figures["win_log_loss"].value == pytest.approx(expected, abs=1e-4)


def test_a_profile_finds_its_player_by_his_habits(evaluation):
    figures = evaluation.figures
    assert figures["profile_found_first"].value > 4 * figures["profile_found_first_by_chance"].value


def test_the_report_draws_its_plots_and_keeps_names_as_text(evaluation, tmp_path, browser):
    write_report(evaluation, tmp_path / "report.html")
    with browser.new_page() as page:
        page.goto((tmp_path / "report.html").as_uri())
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 3
        assert page.get_by_text(MARKUP).count() == 15
        assert f"{evaluation.figures['xg_auc'].value:.4f}" in page.inner_text("table")


def test_the_report_warns_of_games_from_the_days_of_training(model, tmp_path):
    days = "2023-11-01", "2024-02-01"  # the shipped model has the first, and none near the second
    games = [simulate(1, replace(simulate(0).header, league="nhl", date=day)) for day in days]
    write_report(evaluate(model, games), tmp_path / "report.html")
    warning = "1 of these games are from the days of its training."
    assert warning in (tmp_path / "report.html").read_text()


def test_the_command_prints_the_figures_and_overwrites_nothing(tmp_path):
    out = tmp_path / "report.html"
    arguments = ["evaluate", str(write_games(tmp_path / "games", 1)), "--out", str(out)]
    assert len(json.loads(CliRunner().invoke(main, arguments).stdout)["margin_rps"]) == 3
    out.write_text("mine")
    assert "already exists" in CliRunner().invoke(main, arguments).stderr
    assert out.read_text() == "mine"


def test_only_unfinished_games_are_refused(model):
    with pytest.raises(RinkcastError, match="none of these games is finished"):
        evaluate(model, [replace(simulate(0), plays=[])])
