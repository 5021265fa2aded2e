"""Two models on the same games, game by game."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from engines.model import Model
from hockey.game import Game
from hockey.scoreboard import Scoreboard
from trainer.evaluation.figures import log_losses, score_game
from trainer.evaluation.intervals import Figure, ratio
from trainer.evaluation.scorers import scorer_losses

# Each measure's name, and the rise in it that still counts as level.
MEASURES = {
    "xg_log_loss": ("xG's log loss", 0.0005),
    "win_log_loss": ("the win chance's log loss", 0.002),
    "scorer_log_loss": ("the next scorer's log loss", 0.02),
}
MOST_LEVELS = 10  # a standard error is allowed on top, but few games excuse no more than this
ODD_SHOTS = 0.01  # of log loss, by which xG must trail the plain share of goals to be no guide


class Losses(NamedTuple):
    """By game and measure."""

    sums: np.ndarray
    counts: np.ndarray


class Comparison(Struct):
    serving: float
    candidate: float
    rise: Figure
    allowed: float
    worse: bool


def _shots_at_a_goalie(shots: np.ndarray) -> np.ndarray:
    return shots[shots["strength"] != "empty_net"]


def _scored(model: Model, game: Game) -> tuple[Game, np.ndarray, np.ndarray]:
    game = Game(game.id, replace(game.header, odds=None), game.plays)
    shots, moments, _ = score_game(model, game, 0, Scoreboard(game.header.rules, game.plays).score)
    return game, _shots_at_a_goalie(shots), moments


def losses(model: Model, games: Sequence[Game]) -> Losses:
    rows = []
    for game, shots, moments in (_scored(model, game) for game in games):
        each = (
            log_losses(shots["goal"], shots["xg"]),
            [log_losses(moments["won"], moments["home_win"]).mean()],
            [ours for ours, _, _ in scorer_losses(model, game)],
        )
        rows.append([(np.sum(values), len(values)) for values in each])
    return Losses(*np.moveaxis(np.array(rows), -1, 0))


def compare(serving: Model, candidate: Model, games: Sequence[Game]) -> dict[str, Comparison]:
    old, new, found = losses(serving, games), losses(candidate, games), {}
    for at, (name, (_, level)) in enumerate(MEASURES.items()):
        counts, before, after = old.counts[:, at], old.sums[:, at], new.sums[:, at]
        if counts.any() and (counts == new.counts[:, at]).all():  # early formats name no scorer
            rise = ratio(after - before, counts)
            was, now = (float(each.sum() / counts.sum()) for each in (before, after))
            allowed = min(level + (rise.high - rise.low) / 4, MOST_LEVELS * level)
            found[name] = Comparison(was, now, rise, allowed, not rise.value <= allowed)
    return found


def oddity(serving: Model, games: Sequence[Game]) -> str | None:
    """Why these games, taken together, cannot be hockey as the serving model knows it.

    A candidate is judged partly on games from the same source, so it would gain by their fault.
    """
    by_game = [_scored(serving, game)[1] for game in games]
    shots = np.concatenate(by_game)
    goals, xg = int(shots["goal"].sum()), float(shots["xg"].sum())
    if abs(goals - xg) > 0.35 * max(goals, xg) + 4 * np.sqrt(max(goals, xg)):
        return f"they have {goals} goals on {xg:.0f} xG"
    share = np.array(shots["goal"].mean() if len(shots) else 0)
    gaps = [log_losses(s["goal"], s["xg"]) - log_losses(s["goal"], share) for s in by_game]
    counts = np.array([*map(len, gaps)])
    enough = len(games) >= 10 and counts.any()
    if enough and ratio(np.array([*map(np.sum, gaps)]), counts).low > ODD_SHOTS:
        return "their shots' places say nothing of which go in"
    return None
