"""How good a bundle is on finished games, scored the way a worker scores them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
from msgspec.structs import replace

from engines.bundle import Bundle
from engines.model import Model
from hockey.errors import RinkcastError
from hockey.features import COLUMN, as_array, situation_in
from hockey.forecast.chain import MARGIN, Forecaster
from hockey.forecast.ratings import HOME_ICE
from hockey.game import Game
from hockey.progress import progress_bar
from hockey.scoreboard import Scoreboard, strength
from hockey.vocabulary import game_date
from trainer.evaluation.intervals import Figure, bootstrap, ratio
from trainer.evaluation.players import Embeddings, profile_figures
from trainer.evaluation.scorers import scorer_figures
from trainer.rates import PLAIN

SHOT = np.dtype(
    {
        "names": ["game", "xg", "goal", "x", "y", "strength", "shooter"],
        "formats": [int, float, bool, float, float, "U12", object],
    }
)
MOMENT = np.dtype(
    [(name, int) for name in ("game", "minute")]
    + [(name, bool) for name in ("won", "drawn")]
    + [(name, float) for name in ("home_win", "plain_win", "draw", "rps", "error", "lead_error")]
)


@dataclass
class Evaluation:
    bundle: Bundle
    games: int
    unfinished: int  # left out
    within_training: int  # games that the bundle may have been trained on
    shots: np.ndarray  # of SHOT
    moments: np.ndarray  # of MOMENT: every play before a shootout
    names: dict[str, str]
    figures: dict[str, Figure]


def evaluate(model: Model, games: Iterable[Game]) -> Evaluation:
    shots, moments = [], []
    finished: list[Game] = []
    names: dict[str, str] = {}
    embeddings, unfinished = Embeddings(), 0
    for game in progress_bar(games, "scoring"):
        board = Scoreboard(game.header.rules, game.plays)
        if not board.over:
            unfinished += 1
            continue
        game = Game(game.id, replace(game.header, odds=None), game.plays)
        of_shots, of_moments, means = score_game(model, game, len(finished), board.score)
        embeddings.add(game, means)
        shots.append(of_shots)
        moments.append(of_moments)
        finished.append(game)
        names |= {_who(game, player.id): player.name for player in game.header.roster}
    if not finished:
        raise RinkcastError("none of these games is finished, so there is nothing to judge by")

    evaluation = Evaluation(
        model.bundle,
        len(finished),
        unfinished,
        sum(_within_training(model.bundle, game) for game in finished),
        np.concatenate(shots),
        np.concatenate(moments),
        names,
        {},
    )
    evaluation.figures |= _xg_figures(evaluation.shots, len(finished))
    evaluation.figures |= _forecast_figures(evaluation.moments)
    evaluation.figures |= scorer_figures(model, finished)
    evaluation.figures |= profile_figures(model, finished, embeddings)
    return evaluation


def _who(game: Game, id: str) -> str:
    return f"{game.header.league or ''} {id}".strip()


def _within_training(bundle: Bundle, game: Game) -> bool:
    day, league = game_date(game.header), bundle.vocabulary.league_of(game.header)
    if not (day and league and league.seasons):
        return False
    if bundle.is_earlier:
        return day <= league.seasons[-1].last
    return any(season.first <= day <= season.last for season in league.seasons)


def score_game(
    model: Model, game: Game, number: int, score: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Its rows of SHOT and of MOMENT, and each play's embedding."""
    features, spot = model.features(game.header), game.header.spot
    rows = [features.opening(), *map(features.step, game.plays)]
    table, (predictions, _) = as_array(rows), model.predict([rows], [model.initial_state()])
    shots = [
        (number, xg, p.outcome == "goal", *spot(p), strength(p), p.player and _who(game, p.player))
        for p, row, xg in zip(game.plays, table[1:], predictions.xg[1:], strict=True)
        if row[COLUMN["rated"]]
    ]

    timed = [not game.header.rules.is_shootout(play.period) for play in game.plays]
    at, final = np.flatnonzero(timed) + 1, score[0] - score[1]
    reached = np.arange(-MARGIN, MARGIN + 1) >= final
    home, away = table[at][:, [COLUMN["home_goals"], COLUMN["away_goals"]]].T
    moments = np.zeros(len(at), MOMENT)
    moments["game"], moments["won"] = number, final > 0
    moments["minute"] = [
        game.header.rules.second(*p.place[:2]) // 60 for p in game.plays[: len(at)]
    ]
    moments["home_win"] = predictions.forecast.home_win[at]
    moments["rps"] = ((predictions.forecast.margin_probs[at].cumsum(1) - reached) ** 2).sum(1)
    moments["error"] = abs(predictions.forecast.margin[at] - final)
    moments["lead_error"] = abs(home - away - final)
    moments["draw"], moments["drawn"] = predictions.forecast.draw[at], final == 0
    now = replace(situation_in(table), pulled=0 * table[:, 0], advantage=0 * table[:, 0])
    pace = np.mean(model.bundle.rates[int(table[0, COLUMN["league"]])].goals[-3:])
    moments["plain_win"] = _steady(pace)(now, np.full(len(rows), HOME_ICE, np.float32)).home_win[at]
    return np.array(shots, SHOT), moments, predictions.mean[1:]


@cache
def _steady(pace: float) -> Forecaster:
    """Of teams that score at this rate whatever happens, and never pull a goalie."""
    goals, pulls = np.full_like(PLAIN.goals, pace), np.zeros_like(PLAIN.pulls)
    return Forecaster(replace(PLAIN, goals=goals.tolist(), pulls=pulls.tolist()))


def log_losses(truth: np.ndarray, chance: np.ndarray) -> np.ndarray:
    return -np.log(np.where(truth, chance, 1 - chance).clip(1e-6))


def _xg_figures(shots: np.ndarray, games: int) -> dict[str, Figure]:
    """An empty net would flatter AUC and log loss, so they leave it out."""

    def by_game(some: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(some["game"], values, games)

    def goals_per_xg(some: np.ndarray) -> Figure:
        return ratio(by_game(some, some["goal"]), by_game(some, some["xg"]))

    faced = shots[shots["strength"] != "empty_net"]
    faced = faced[faced["xg"].argsort()]
    goal, game = faced["goal"].copy(), faced["game"].copy()
    if goal.all() or not goal.any():
        return {}

    def auc(weights: np.ndarray) -> float:
        goals, misses = weights[game] * goal, weights[game] * ~goal
        return goals @ misses.cumsum() / (goals.sum() * misses.sum())

    figures = {
        "xg_auc": bootstrap(games, auc),
        "xg_log_loss": ratio(by_game(faced, log_losses(goal, faced["xg"])), by_game(faced)),
        "goals_per_xg": goals_per_xg(faced),
    }
    for name in np.unique(shots["strength"]):
        figures[f"goals_per_xg_{name}"] = goals_per_xg(shots[shots["strength"] == name])
    for tenth, some in enumerate(np.array_split(faced, 10), 1):
        if len(some):
            figures[f"goals_per_xg_tenth_{tenth}"] = goals_per_xg(some)
    return figures


def _forecast_figures(moments: np.ndarray) -> dict[str, Figure]:
    """Each is the mean over games of the mean over a game's plays."""
    if not len(moments):
        return {}
    _, game, plays = np.unique(moments["game"], return_inverse=True, return_counts=True)
    measures = {
        "win_log_loss": log_losses(moments["won"], moments["home_win"]),
        "win_log_loss_by_score_and_clock": log_losses(moments["won"], moments["plain_win"]),
        "margin_rps": moments["rps"],
        "margin_error": moments["error"],
        "margin_error_if_the_lead_stands": moments["lead_error"],
    }
    if moments["draw"].any():
        measures |= {"draw_chance": moments["draw"], "draws": moments["drawn"]}
    ones = np.ones(len(plays))
    return {name: ratio(np.bincount(game, v) / plays, ones) for name, v in measures.items()}
