"""The loss of expected goals, and the xG head's first lessons, on shots alone."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from engines.network.heads import XgHead
from engines.network.layers import column
from hockey.features import REWARDS
from trainer.dataset import Example

SEASON_WEIGHT = 0.85  # of a shot, against one of the season after
TALENT_SPREAD = 0.16  # the prior's, in log odds


def rated_shots(examples: Sequence[Example]) -> Tensor:
    return torch.from_numpy(np.concatenate([e.rows[e.column("rated") > 0] for e in examples]))


class XgLoss:
    """The log loss at real class frequencies. Talent is shrunk to where it stands at the start."""

    def __init__(self, head: XgHead, examples: Sequence[Example]) -> None:
        self._talent = head.talent.get_parameter("tables.player.weight")
        self._start = self._talent.detach().clone()
        self._all_shots = len(rated_shots(examples))

    def __call__(self, shots: Tensor, logits: Tensor) -> dict[str, Tensor]:
        goals = (column(shots, "reward") == REWARDS["goal"]).float()
        losses = F.binary_cross_entropy_with_logits(logits, goals, reduction="none")
        weights = SEASON_WEIGHT ** column(shots, "seasons_ago")
        prior = (self._talent - self._start).square().sum() / (2 * TALENT_SPREAD**2)
        count = max(1, len(shots))
        loss = losses @ weights / count + prior / self._all_shots
        return {"loss": loss, "xg": losses.sum() / count}


class ShotBatches:
    def __init__(self, examples: Sequence[Example], size: int = 512) -> None:
        self.shots, self.size = rated_shots(examples), size

    def __len__(self) -> int:
        return -(-len(self.shots) // self.size)

    def __iter__(self) -> Iterator[Tensor]:
        for batch in torch.randperm(len(self.shots)).tensor_split(len(self)):
            yield self.shots[batch]


class ShotObjective(nn.Module):
    """The head needs more passes than the VaRLAE, and without it they are cheap."""

    def __init__(self, head: XgHead, loss: XgLoss) -> None:
        super().__init__()
        self.head, self.loss = head, loss

    def forward(self, shots: Tensor, beta: float) -> dict[str, Tensor]:
        return self.loss(shots, self.head(shots, None))
