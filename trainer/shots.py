"""The xG head's lessons, on shots alone."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor, nn
from torch.nn import functional as F

from engines.network.heads import XgHead
from engines.network.layers import column
from hockey.features import REWARDS
from hockey.game import BLOCKED_SHOT, FACEOFF, PENALTY, SHOT, UNSEEN_GOAL, Game
from trainer.dataset import Example, Shuffled
from trainer.loop import Schedule
from trainer.readings import Reading, Shots

SCHEDULE = Schedule(epochs=5)
SEASON_WEIGHT = 0.85  # of a shot, against one of the season after
# Of the priors, in log odds, by the start of a parameter's name.
SPREADS = {
    "talent.": 0.16,
    "local.tables.league.": 0.11,
    "local.tables.on_goal.": 0.06,
    "local.tables.season.": 0.06,
    "recording.": 0.25,
    "embedding.": 0.1,
    "memory.": 0.1,
}
# On games that it has not learned from, the head's log odds are too wide by this. By games:
TRUST = {300: 0.85, 5000: 0.96}
NO_LEAGUE = "\0"  # that any vocabulary has
# What else the scorers of a small league may list, besides shots.
LISTS = ((), (PENALTY,), (PENALTY, FACEOFF), (PENALTY, FACEOFF, BLOCKED_SHOT, "hit"))


def thinned(game: Game) -> Game:
    """The game as a league that the model has never seen might have recorded it."""
    dice = random.Random(game.id)
    kept, on_goal = (SHOT, UNSEEN_GOAL, *dice.choice(LISTS)), dice.random() < 0.7
    plays = [p for p in game.plays if p.action in kept and not (on_goal and p.outcome == "missed")]
    coverage = "on_goal" if on_goal else game.header.coverage
    header = replace(game.header, league=NO_LEAGUE, coverage=coverage)
    return Game(game.id, header, plays)


def all_shots(readings: Sequence[Reading]) -> Shots:
    return Shots(*map(torch.cat, zip(*(reading.shots for reading in readings), strict=True)))


class ShotObjective(nn.Module):
    """The log loss at real class frequencies. What is easily overfitted is drawn to where it
    stands at the start."""

    def __init__(self, head: XgHead, shots: int, leeway: float) -> None:
        super().__init__()
        self.head, self._shots = head, shots
        self._priors = [
            (weight, weight.detach().clone(), leeway * spread)
            for name, weight in head.named_parameters()
            for start, spread in SPREADS.items()
            if name.startswith(start)
        ]

    def groups(self, rate: float) -> list[dict[str, Any]]:
        """For the optimizer. `rate` is that of the weights which no prior holds."""
        held = [weight for weight, _, _ in self._priors]
        free = [one for one in self.head.parameters() if not any(one is other for other in held)]
        return [{"params": held, "weight_decay": 0}, {"params": free, "lr": rate}]

    def forward(self, shots: Shots, beta: float) -> dict[str, Tensor]:
        goals = (column(shots.rows, "reward") == REWARDS["goal"]).float()
        losses = F.binary_cross_entropy_with_logits(self.head(*shots), goals, reduction="none")
        weights = SEASON_WEIGHT ** column(shots.rows, "seasons_ago")
        prior = sum(
            (weight - start.to(weight)).square().sum() / (2 * spread**2)
            for weight, start, spread in self._priors
        )
        return {"loss": losses @ weights / len(goals) + prior / self._shots, "xg": losses.mean()}


def shot_batches(shots: Shots, tuning: bool = False) -> Shuffled:
    """A new head overfits a few games in many steps, which a trained one needs to move."""
    return Shuffled(shots, int(np.clip(len(shots.rows) // 50, 64 if tuning else 512, 1024)))


@torch.no_grad()
def chances(head: XgHead, example: Example, reading: Reading) -> np.ndarray:
    """Each row's xG."""
    xg = np.zeros(len(example.rows), np.float32)
    xg[example.column("rated") > 0] = head(*reading.shots).sigmoid().numpy()
    return xg
