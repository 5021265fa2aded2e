"""What one system, or the plain baseline, scores on the test games."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from msgspec import Struct
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from engines.network.layers import column
from trainer.dataset import Example, collate
from trainer.paper import identification
from trainer.paper.identification import Census
from trainer.paper.maps import MAPPED_GAMES
from trainer.paper.tasks import PROTOCOLS, Tasks, score, scored

MINUTES = 60


class Run(Struct):
    figures: dict[str, float]  # by name; one that the test games cannot give is absent
    error_by_minute: list[float]
    embeddings: list[list[float]]  # of each play with a player, in the first MAPPED_GAMES games


def baseline(test: Sequence[Example], census: Census) -> Run:
    """Roster frequencies name the player, and the current margin stands."""
    figures = identification.figures([census.judge(game, census.rates(game)) for game in test])
    errors, by_minute = _margin_errors(test, [np.zeros(len(game.rows)) for game in test])
    return Run(figures | errors, by_minute, [])


@torch.no_grad()
def evaluate(tasks: Tasks, test: Sequence[Example], census: Census) -> Run:
    system = tasks.eval().system
    judged, gains, embeddings, kls, goals = [], [], [], [], []
    logits = defaultdict(list)
    for game in test:
        batch = collate([game])
        rated = column(batch.rows, "rated") > 0
        run = tasks.run(batch, torch.zeros_like(rated))
        embeddings.append(run.embedding.z)
        if run.embedding.kl is not None:
            kls.append(run.embedding.kl)
        if system.identifies:
            judged.append(census.judge(game, system.identify(run.plays).numpy()))
        if system.applies:
            shots = column(run.plays.rows, "rated").nonzero()[:, 0]
            goals.append(scored(run.plays.rows[shots]))
            for protocol, each in zip(PROTOCOLS, (run, tasks.run(batch, rated)), strict=True):
                logits[protocol].append(tasks.goal_logits(protocol, each, shots))
            gains.append((run.q[:, 0, 0] - run.q[:, 0, 1]).numpy())

    figures = identification.figures(judged) if judged else {}
    if kls:
        layers = torch.cat(kls).mean(0).tolist()
        figures |= {f"KL {n}": kl for n, kl in zip("ras", reversed(layers), strict=False)}
    for protocol, parts in logits.items():
        found = _xg_figures(torch.cat(goals).numpy(), torch.cat(parts).numpy())
        figures |= {f"{protocol} {name}": value for name, value in found.items()}
    errors, by_minute = _margin_errors(test, gains) if gains else ({}, [])
    mapped = torch.cat(embeddings[:MAPPED_GAMES]).double().round(decimals=3)
    return Run(figures | errors, by_minute, mapped.tolist())


def _xg_figures(goals: np.ndarray, logits: np.ndarray) -> dict[str, float]:
    if goals.all() or not goals.any():
        return {}
    found = precision_recall_fscore_support(goals, logits > 0, average="binary", zero_division=0)
    values = *found[:3], roc_auc_score(goals, logits)
    return dict(zip(("precision", "recall", "F1", "AUC"), map(float, values), strict=True))


def _margin_errors(
    test: Sequence[Example], gains: Sequence[np.ndarray]
) -> tuple[dict[str, float], list[float]]:
    """The error of the lead plus a predicted gain: over each game's plays before any shootout,
    and as things stand at each minute of regulation."""
    whole, by_minute = [], []
    for game, gain in zip(test, gains, strict=True):
        if game.score:
            home, away = score(torch.from_numpy(game.rows)).numpy().T
            error = np.abs(home - away + gain - (game.score[0] - game.score[1]))
            whole.append(error[game.column("shootout") == 0].mean())
            seconds = np.arange(MINUTES + 1) * 60
            by_minute.append(error[game.column("second").searchsorted(seconds, "right") - 1])
    if not whole:
        return {}, []
    return {"MAE": float(np.mean(whole))}, np.mean(by_minute, 0).tolist()
