"""A system with the paper's two applications on top, trained together as in equation 9."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from engines.network.layers import Ramps, column
from engines.network.varlae import Context
from hockey.features import REWARDS
from hockey.forecast.situation import REGULATION
from trainer.dataset import Batch
from trainer.paper.systems import Embedding, Plays, System

# The shot and what led to it. Nothing here tells who shoots.
SHOT = {
    "distance": (0, 8, 14, 23, 36, 55, 90),
    "angle": (0, 20, 40, 60, 90, 180),
    "last_gap": (0, 2, 4, 9, 22),
    "last_x": (-100, -25, 25, 100),
    "since_attempt": (0, 1, 3, 9),
    "turn": (0, 25, 90),
}
PROTOCOLS = ("paper", "masked")  # whether the embedding that xG gets has seen the shot's outcome
APPLICATIONS = 0.1  # the weight of their losses. A batch has few goals, so they are mostly noise


class Pass(NamedTuple):
    """A batch, through a system. All but `q` are of the N plays that have an acting player."""

    plays: Plays
    embedding: Embedding
    q: Tensor  # [T, B, 2]: the home and the away team's goals still to come


def score(rows: Tensor) -> Tensor:
    """[..., 2], after the play."""
    return torch.stack([column(rows, "home_goals"), column(rows, "away_goals")], -1)


def scored(rows: Tensor) -> Tensor:
    return column(rows, "reward") == REWARDS["goal"]


def _head(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Tasks(nn.Module):
    def __init__(self, system: System) -> None:
        super().__init__()
        self.system, self.shot = system, Ramps(SHOT)
        sizes, self.observed = system.sizes, system.encoder.observation.width
        play = self.observed + sizes.action + sizes.latents[-1]
        self.xg = nn.ModuleDict(
            {name: _head(play + self.shot.width, sizes.hidden, 1) for name in PROTOCOLS}
        )
        self.q = _head(play + 1, sizes.hidden, 4)

    def run(self, batch: Batch, masked: Tensor, draws: int = 0) -> Pass:
        """`masked` is [T, B], and hides outcomes from the embedding."""
        rows = batch.rows
        flat = rows.flatten(0, 1)
        acted = column(flat, "player").nonzero()[:, 0]
        every, _ = self.system.encoder(rows)
        hidden = self.system.encoder.masked(every).reward
        context = every._replace(reward=hidden.where(masked.reshape(-1, 1), every.reward))
        context = context.take(acted)
        embedding = self.system.embed(context, draws)

        z = flat.new_zeros(len(flat), embedding.z.shape[1]).index_put((acted,), embedding.z)
        lead = score(flat)[:, :1] - score(flat)[:, 1:]
        rate, soon = self.q(torch.cat([self._play(every), z, lead / 3], 1)).split(2, 1)
        left = column(flat, "left")[:, None] / REGULATION
        # In this form Sarsa need not carry the goals back through a game one play at a time.
        q = (rate * left + soon / 10) * ((left > 0) | (lead == 0))
        plays = Plays(flat[acted], batch.candidates(acted), context)
        return Pass(plays, embedding, q.unflatten(0, rows.shape[:2]))

    def _play(self, context: Context) -> Tensor:
        """The observation and the action. Only the embedding brings players or history."""
        return torch.cat([context.state[:, : self.observed], context.action], 1)

    def goal_logits(self, protocol: str, run: Pass, shots: Tensor) -> Tensor:
        inputs = self._play(run.plays.context.take(shots)), self.shot(run.plays.rows[shots])
        return self.xg[protocol](torch.cat([*inputs, run.embedding.z[shots]], 1))[:, 0]

    def forward(self, batch: Batch, beta: float) -> dict[str, Tensor]:
        rows = batch.rows
        if column(rows, "player").count_nonzero() < 2:  # too few for batch normalization
            return dict.fromkeys(("loss", "guessed"), rows.new_zeros((), requires_grad=True))
        # Each shot teaches one of the two protocols, so that one pass serves both.
        masked = (column(rows, "rated") > 0) & (torch.rand_like(rows[..., 0]) < 0.5)
        run = self.run(batch, masked, self.system.draws)
        own, losses = self.system.losses(run.plays, run.embedding, beta), {}
        if self.system.applies:
            hidden, rated = masked[column(rows, "player") > 0], column(run.plays.rows, "rated") > 0
            for protocol, shots in zip(PROTOCOLS, (rated & ~hidden, hidden), strict=True):
                losses[f"xg_{protocol}"] = self._xg_loss(protocol, run, shots.nonzero()[:, 0])
            target = score(rows).diff(dim=0) + run.q[1:].detach()
            losses["sarsa"] = (run.q[:-1] - target)[batch.real[1:]].square().mean()
        return own | losses | {"loss": own["loss"] + APPLICATIONS * sum(losses.values())}

    def _xg_loss(self, protocol: str, run: Pass, shots: Tensor) -> Tensor:
        """Goals and other shots count equally: the mean over all 50/50 resamplings of the batch."""
        goals = scored(run.plays.rows[shots])
        logits = self.goal_logits(protocol, run, shots)
        losses = F.binary_cross_entropy_with_logits(logits, goals.float(), reduction="none")
        return (losses / torch.where(goals, goals.sum(), (~goals).sum())).sum() / 2
