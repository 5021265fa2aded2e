"""What the VaRLAE adds to xG and to forecasts, cross-validated over games.

As in the trainer, the VaRLAE learns first. One logistic regression then answers each question from
the play alone, and again with the embedding, the memory or both.
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from msgspec import Struct
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from engines.network.layers import column
from hockey.errors import RinkcastError
from hockey.features import COLUMN, REWARDS
from trainer.dataset import Example, collate
from trainer.paper.identification import acted, indices
from trainer.paper.study import Split, Study
from trainer.paper.systems import VaRLAE
from trainer.paper.tasks import Tasks

PLAIN, XG, FORECAST = "The play", "xG", "forecast"
INPUTS = {
    PLAIN: (),
    "and the embedding": ("embedding",),
    "and the memory": ("memory",),
    "and both": ("embedding", "memory"),
}
SOON = 10  # seconds
EVERY = 6  # of the plays, for forecasts: neighbours say much the same
# What validation chooses from: the variance of a weight's prior, for the play and for the rest
VARIANCES, ADDED_VARIANCES = (0.03, 0.3, 3.0), (1e-4, 1e-3, 1e-2)
INNER_FOLDS = 3
MIN_TRAINING = 6  # games


class Probed(Struct):
    losses: dict[str, dict[str, list[float]]]  # by question and inputs: each game's log loss
    xg_auc: dict[str, float]  # by inputs


class Cases(NamedTuple):
    """The plays at which a question is asked."""

    inputs: dict[str, np.ndarray]
    answers: np.ndarray
    games: np.ndarray


class Unapplied(VaRLAE):
    """Not trained on the questions, so that a head can be validated on the same games."""

    applies = False


def answers(game: Example) -> dict[str, np.ndarray]:
    """For each play with a player, of his team: 1 or 0, or NaN where the question is not asked."""
    side, second, rated = (game.column(name) for name in ("side", "second", "rated"))
    margin = game.column("home_goals") - game.column("away_goals")
    every = np.arange(len(side))
    asked = (every % EVERY == 1) & (game.column("left") > 0)

    def following(events: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The value at the first event after each play."""
        return np.append(values[events].astype(float), np.nan)[
            every[events].searchsorted(every, "right")
        ]

    def ours(signs: np.ndarray) -> np.ndarray:
        return np.where(asked & (np.abs(signs) > 0), signs * side > 0, np.nan)

    goals = np.diff(margin, prepend=0)
    home, away = (following((rated > 0) & (side == team), second) for team in (1, -1))
    found = {
        XG: np.where(rated > 0, game.column("reward") == REWARDS["goal"], np.nan),
        f"A shot in {SOON} s": np.where(
            asked, np.where(side > 0, home, away) <= second + SOON, np.nan
        ),
        "The next goal": ours(following(goals != 0, goals)),
        "The winner": ours(np.array(game.score[0] - game.score[1] if game.score else 0)),
    }
    return {question: answer[game.column("player") > 0] for question, answer in found.items()}


@torch.no_grad()
def inputs_of(tasks: Tasks, game: Example) -> dict[str, dict[str, np.ndarray]]:
    """For each play with a player: what xG may read, and what a forecast may."""
    batch, rows, vocabulary = collate([game]), acted(game), tasks.system.vocabulary
    run = tasks.run(batch, column(batch.rows, "rated") > 0)
    observed, memory = np.split(run.plays.context.state.numpy(), [tasks.observed], 1)
    side, left, home, away = (
        rows[:, [COLUMN[n]]] for n in ("side", "left", "home_goals", "away_goals")
    )
    added = {"embedding": run.embedding.z.numpy(), "memory": np.hstack([memory, memory * side])}
    kinds = {"shot_type": vocabulary.shot_type_count, "last_kind": vocabulary.kind_count}
    shot = [np.eye(count)[indices(rows, name)] for name, count in kinds.items()]
    shot.append(tasks.shot(run.plays.rows).numpy())
    safety = side * (home - away) / np.sqrt(0.05 + left / 1200)
    standing = [np.eye(vocabulary.action_count)[indices(rows, "action")], safety]
    return {
        XG: {"play": np.hstack([observed, *shot])} | added,
        FORECAST: {"play": np.hstack([observed, *standing])} | added,
    }


def _cases(tasks: Tasks, games: Sequence[Example]) -> dict[str, Cases]:
    found = defaultdict(list)
    for index, game in enumerate(games):
        inputs = inputs_of(tasks, game)
        for question, answer in answers(game).items():
            asked, own = ~np.isnan(answer), inputs[XG if question == XG else FORECAST]
            parts = {name: part[asked] for name, part in own.items()}
            found[question].append(Cases(parts, answer[asked], np.full(asked.sum(), index)))
    return {
        question: Cases(
            {name: np.concatenate([one.inputs[name] for one in each]) for name in each[0].inputs},
            np.concatenate([one.answers for one in each]),
            np.concatenate([one.games for one in each]),
        )
        for question, each in found.items()
    }


def _logits(x: np.ndarray, y: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For every case, from the known ones. Even odds where those have only one answer."""
    if len(set(y[known])) < 2:
        return np.zeros(len(y))
    return LogisticRegression(solver="newton-cholesky").fit(x[known], y[known]).decision_function(x)


def _log_losses(logits: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, logits) - y * logits


def predict(cases: Cases, known: np.ndarray) -> dict[str, np.ndarray]:
    """The logits by inputs. Only the `known` cases' answers train a head or choose its prior.

    An input that does not help on validation is left out.
    """
    y, inner = cases.answers, np.unique(cases.games * known, return_inverse=True)[1] % INNER_FOLDS

    def error(x: np.ndarray) -> float:
        held = (known & (inner == fold) for fold in range(INNER_FOLDS))
        return sum(_log_losses(_logits(x, y, known & ~out), y)[out].sum() for out in held)

    play = min((cases.inputs["play"] * variance**0.5 for variance in VARIANCES), key=error)
    logits = {}
    for inputs, names in INPUTS.items():
        x = play
        if names:
            added = np.hstack([cases.inputs[name] for name in names])
            added = (added - added[known].mean(0)) / (added[known].std(0) + 1e-3)
            x = min(play, *(np.hstack([play, added * v**0.5]) for v in ADDED_VARIANCES), key=error)
        logits[inputs] = _logits(x, y, known)
    return logits


def cross_validate(study: Study, folds: int, seed: int) -> Probed:
    """Each game is judged once, by a VaRLAE and heads that have not seen it."""
    count = len(study.examples)
    if folds > count or count * (folds - 1) // folds < MIN_TRAINING:
        raise RinkcastError(
            f"{count} games are too few for {folds} folds: each fold needs a game of its own, "
            f"and {MIN_TRAINING} others to train on"
        )
    with threadpool_limits(1, "blas"):  # more threads only slow such small regressions
        return study.kept(f"{folds}-folds-{seed}", Probed, lambda: _probe(study, folds, seed))


def _probe(study: Study, folds: int, seed: int) -> Probed:
    games = study.examples
    order = random.Random(seed).sample(range(len(games)), len(games))
    logits: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for fold in range(folds):
        held = order[fold::folds]
        rest = [games[index] for index in order if index not in held]
        tenth = round(len(games) / 10)
        asked = _cases(study.train(Unapplied, Split(rest[tenth:], rest[:tenth], []), seed), games)
        for question, cases in asked.items():
            known = ~np.isin(cases.games, held)
            for inputs, own in predict(cases, known).items():
                logits[question][inputs] = np.where(known, logits[question].get(inputs, 0), own)

    def by_game(cases: Cases, own: np.ndarray) -> list[float]:
        losses = _log_losses(own, cases.answers)
        return [float(losses[cases.games == game].mean()) for game in np.unique(cases.games)]

    goals = asked[XG].answers
    return Probed(
        {
            question: {inputs: by_game(cases, own) for inputs, own in logits[question].items()}
            for question, cases in asked.items()
            if len(set(cases.games)) > 1
        },
        {
            n: float(roc_auc_score(goals, own))
            for n, own in logits[XG].items()
            if len(set(goals)) > 1
        },
    )
