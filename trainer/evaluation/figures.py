"""How good a bundle is on finished games, scored the way a worker scores them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from engines.bundle import Bundle
from engines.model import Model
from engines.network.network import Network
from engines.profiles import known_players
from hockey.errors import RinkcastError
from hockey.features import COLUMN, game_date
from hockey.forecast.chain import MARGIN
from hockey.game import Game
from hockey.scoreboard import strength
from trainer.dataset import Example, to_example
from trainer.loop import progress_bar
from trainer.profiles import profiles

RESAMPLES = 300
HALF_GAMES = 10  # that a player needs in each half, for his profiles to be matched
SHOT = np.dtype(
    {
        "names": ["game", "xg", "goal", "x", "y", "strength", "shooter"],
        "formats": [int, float, bool, float, float, "U12", object],
    }
)
MOMENT = np.dtype(
    {
        "names": ["game", "minute", "home_win", "won", "rps", "error", "lead_error"],
        "formats": [int, int, float, bool, float, float, float],
    }
)


class Figure(NamedTuple):
    """With the middle 95% of what it is when games, or for profiles players, are resampled."""

    value: float
    low: float
    high: float


@dataclass
class Evaluation:
    bundle: Bundle
    games: int
    unfinished: int  # left out
    not_after_training: int  # games that the bundle may have been trained on
    shots: np.ndarray  # of SHOT
    moments: np.ndarray  # of MOMENT: every play before a shootout
    names: dict[str, str]
    figures: dict[str, Figure]


def evaluate(model: Model, games: Iterable[Game]) -> Evaluation:
    shots, moments = [], []
    examples: list[Example] = []
    names: dict[str, str] = {}
    unfinished = 0
    for game in progress_bar(games, "scoring"):
        example = to_example(game, model.bundle.vocabulary)
        if example.score is None:
            unfinished += 1
            continue
        of_shots, of_moments = _score(model, game, len(examples), example.score)
        shots.append(of_shots)
        moments.append(of_moments)
        examples.append(example)
        names |= {player.id: player.name for player in game.header.roster}
    if not examples:
        raise RinkcastError("none of these games is finished, so there is nothing to judge by")

    trained_until = model.bundle.vocabulary.last_date
    days = [game_date(example.header) for example in examples]
    evaluation = Evaluation(
        model.bundle,
        len(examples),
        unfinished,
        sum(bool(day and trained_until and day <= trained_until) for day in days),
        np.concatenate(shots),
        np.concatenate(moments),
        names,
        {},
    )
    evaluation.figures |= _xg_figures(evaluation.shots, len(examples))
    evaluation.figures |= _forecast_figures(evaluation.moments)
    evaluation.figures |= _profile_figures(model.bundle, examples)
    return evaluation


def _score(
    model: Model, game: Game, number: int, score: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    features = model.features(replace(game.header, odds=None))
    rows = [features.opening(), *map(features.step, game.plays)]
    predictions, _ = model.predict([rows], [model.initial_state()])
    shots = [
        (number, xg, play.outcome == "goal", play.x, play.y, strength(play), play.player)
        for play, row, xg in zip(game.plays, rows[1:], predictions.xg[1:], strict=True)
        if row[COLUMN["rated"]]
    ]

    timed = [not game.header.rules.is_shootout(play.period) for play in game.plays]
    at, final = np.flatnonzero(timed) + 1, score[0] - score[1]
    reached = np.arange(-MARGIN, MARGIN + 1) >= final
    home, away = np.array(rows)[at][:, [COLUMN["home_goals"], COLUMN["away_goals"]]].T
    moments = np.zeros(len(at), MOMENT)
    moments["game"], moments["won"] = number, final > 0
    moments["minute"] = [20 * (p.period - 1) + p.clock // 60 for p in game.plays[: len(at)]]
    moments["home_win"] = predictions.forecast.home_win[at]
    moments["rps"] = ((predictions.forecast.margin_probs[at].cumsum(1) - reached) ** 2).sum(1)
    moments["error"] = abs(predictions.forecast.margin[at] - final)
    moments["lead_error"] = abs(home - away - final)
    return np.array(shots, SHOT), moments


def bootstrap(count: int, statistic: Callable[[np.ndarray], float]) -> Figure:
    """`statistic` is given a weight for each of `count` units."""
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    with np.errstate(invalid="ignore", divide="ignore"):  # a draw can be without goals
        low, high = np.nanpercentile([statistic(draw) for draw in draws], [2.5, 97.5])
    return Figure(float(statistic(np.ones(count))), float(low), float(high))


def _ratio(above: np.ndarray, below: np.ndarray) -> Figure:
    return bootstrap(len(above), lambda weights: weights @ above / (weights @ below))


def log_losses(truth: np.ndarray, chance: np.ndarray) -> np.ndarray:
    return -np.log(np.where(truth, chance, 1 - chance).clip(1e-6))


def _xg_figures(shots: np.ndarray, games: int) -> dict[str, Figure]:
    """An empty net would flatter AUC and log loss, so they leave it out."""

    def by_game(some: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(some["game"], values, games)

    def goals_per_xg(some: np.ndarray) -> Figure:
        return _ratio(by_game(some, some["goal"]), by_game(some, some["xg"]))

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
        "xg_log_loss": _ratio(by_game(faced, log_losses(goal, faced["xg"])), by_game(faced)),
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
        "margin_rps": moments["rps"],
        "margin_error": moments["error"],
        "margin_error_if_the_lead_stands": moments["lead_error"],
    }
    ones = np.ones(len(plays))
    return {name: _ratio(np.bincount(game, v) / plays, ones) for name, v in measures.items()}


def _profile_figures(bundle: Bundle, examples: Sequence[Example]) -> dict[str, Figure]:
    """Does a skater's profile from the earlier games find his own from the later ones?"""
    examples = sorted(examples, key=lambda example: example.header.date or "")
    halves = examples[: len(examples) // 2], examples[len(examples) // 2 :]
    played = [Counter(p.id for e in half for p in e.header.roster) for half in halves]
    index = bundle.vocabulary.player_index
    players = [
        player
        for player in known_players(example.header for example in examples)
        if player.id in index
        and player.group != "goalie"
        and min(games[player.id] for games in played) >= HALF_GAMES
    ]
    if not players:
        return {}
    network, groups = Network.of(bundle), [player.group for player in players]
    indices = [index[player.id] for player in players]
    first, second = (profiles(network, half, indices, groups) for half in halves)
    peers = np.array(groups)[:, None] == groups
    cosines = first @ second.T
    rank = (peers & (cosines >= cosines.diagonal()[:, None])).sum(1)
    ones = np.ones(len(players))
    return {
        "profile_found_first": _ratio(rank == 1, ones),
        "profile_found_in_ten": _ratio(rank <= 10, ones),
        "profile_found_first_by_chance": _ratio(1 / peers.sum(1), ones),
    }
