"""The VaRLAE of Liu et al., "Learning Agent Representations for Ice Hockey", NeurIPS 2020.

Numbers in brackets are the paper's equations. T is plays, B games, and N any number of plays.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from engines.bundle import Sizes
from engines.network.layers import MLP, Gaussian, Lookup, Normal, Ramps, column, flag, lstm_step
from hockey.features import COLUMNS, REWARDS, UNKNOWN, Vocabulary

OBSERVED = {
    "side": (-1, 0, 1),
    "x": (-100, -75, -50, -25, 0, 25, 45, 60, 75, 89, 100),
    "y": (-42, -25, -10, 0, 10, 25, 42),
    "second": (0, 1200, 2400, 3300, 3600, 3900),
    "gap": (0, 2, 5, 15, 60),
    "lead": (-3, -1, 0, 1, 3),
    "skaters": (3, 4, 5),
    "opponents": (3, 4, 5),
    "empty_net": (0, 1),
    "extra_attacker": (0, 1),
    "shootout": (0, 1),
}


class Context(NamedTuple):
    """The variables of section 3.1, each [N, its width]."""

    state: Tensor  # s_t: the observation o_t and, with an LSTM, the history h_{t-1}
    action: Tensor
    reward: Tensor
    player: Tensor
    known: Tensor  # [N, 1], False where nobody acts or the player is new

    def take(self, index: Tensor) -> "Context":
        return Context(*(part[index] for part in self))


class ContextEncoder(nn.Module):
    """Rows to contexts. The LSTM reads plays and players, not latents, so it alone is sequential.

    With `sizes.memory` of 0 there is no LSTM, and the state is the observation.
    """

    def __init__(self, vocabulary: Vocabulary, sizes: Sizes) -> None:
        super().__init__()
        actions = {"action": vocabulary.action_count, "shot_type": vocabulary.shot_type_count}
        self.observation = Ramps(OBSERVED)
        self.action = Lookup(actions, sizes.action)
        self.reward = nn.Embedding(len(REWARDS) + 1, sizes.reward)  # the last one is the mask
        self.player = Lookup({"player": len(vocabulary.players) + 1}, sizes.player)
        self.state_width = self.observation.width + sizes.memory
        play = self.observation.width + sizes.action + sizes.reward + sizes.player
        self.lstm = nn.LSTM(play, sizes.memory) if sizes.memory else None

    def forward(
        self, rows: Tensor, memory: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Context, tuple[Tensor, Tensor] | None]:
        """`rows` is [T, B, COLUMNS], and the context is [T·B, ...] in the order of its flattening.

        `memory` is the LSTM's (h, c), each [1, B, sizes.memory]; None starts a game.
        """
        flat = rows.reshape(-1, len(COLUMNS))
        state = self.observation(flat)
        reward = self.reward(column(flat, "reward").long())
        parts = self.action(flat), reward, self.player(flat)
        if self.lstm is not None:
            if memory is None:
                memory = (rows.new_zeros(1, rows.shape[1], self.lstm.hidden_size),) * 2
            before = memory[0]
            plays = torch.cat([state, *parts], 1).reshape(-1, rows.shape[1], self.lstm.input_size)
            if len(plays) == 1:
                history, memory = before, lstm_step(self.lstm, plays, *memory)
            else:
                after, memory = self.lstm(plays, memory)
                history = torch.cat([before, after[:-1]])
            state = torch.cat([state, history.reshape(-1, self.lstm.hidden_size)], 1)
        return Context(state, *parts, flag(flat, "player")), memory

    def masked(self, context: Context) -> Context:
        """The same plays, with nothing of how they ended."""
        return context._replace(reward=self.reward.weight[-1].expand_as(context.reward))


class Latents(NamedTuple):
    priors: list[Normal]  # over z_s, z_a and z_r
    posteriors: list[Normal]
    z: Tensor  # z_r: drawn in training, and otherwise the posterior's mean

    def kl(self) -> Tensor:
        """[N, 3], by layer."""
        return torch.stack([q.kl(p) for q, p in zip(self.posteriors, self.priors, strict=True)], 1)


def precision_weighted(likelihood: Normal, prior: Normal) -> Normal:
    """Equation 8."""
    ours, theirs = likelihood.std * likelihood.std, prior.std * prior.std
    weight = theirs / (ours + theirs)  # the likelihood's share of the summed precisions
    return Normal(prior.mean + weight * (likelihood.mean - prior.mean), (weight * ours).sqrt())


class Ladder(nn.Module):
    """z_s → z_a → z_r. Without a known player, the posterior is the prior."""

    def __init__(self, state_width: int, sizes: Sizes) -> None:
        super().__init__()
        hidden, latents = sizes.hidden, sizes.latents
        contexts = state_width, sizes.action, sizes.reward
        above, below = (0, *latents[:2]), (hidden, hidden, sizes.player)
        self.down = nn.ModuleList(MLP(c + z, hidden) for c, z in zip(contexts, above, strict=True))
        self.up = nn.ModuleList(MLP(c + d, hidden) for c, d in zip(contexts, below, strict=True))
        self.prior = nn.ModuleList(Gaussian(hidden, latent) for latent in latents)
        self.likelihood = nn.ModuleList(Gaussian(hidden, latent) for latent in latents)

    def forward(self, context: Context) -> Latents:
        variables = context.state, context.action, context.reward
        likelihoods: list[Normal] = []
        d = context.player
        for layer in (2, 1, 0):
            d = self.up[layer](torch.cat([d, variables[layer]], 1))  # (5), (6)
            likelihoods.insert(0, self.likelihood[layer](d))

        priors, posteriors = [], []
        z: list[Tensor] = []
        for layer, likelihood in enumerate(likelihoods):
            inputs = torch.cat([variables[layer], z[-1]], 1) if z else variables[layer]
            prior = self.prior[layer](self.down[layer](inputs))  # (3)
            seen = precision_weighted(likelihood, prior) if z else likelihood  # (8), (7)
            posterior = Normal(
                torch.where(context.known, seen.mean, prior.mean),
                torch.where(context.known, seen.std, prior.std),
            )
            z.append(posterior.draw(self.training))
            priors.append(prior)
            posteriors.append(posterior)
        return Latents(priors, posteriors, z[-1])

    def generate(self, context: Context) -> Latents:
        """The ladder that has not seen the player: what identification starts from."""
        return self(context._replace(known=torch.zeros_like(context.known)))


class PlayerDecoder(nn.Module):
    """Equation 4: the logits of who acts, by player index."""

    def __init__(self, latent: int, hidden: int, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.features = MLP(latent, hidden)
        self.players = nn.Linear(hidden, len(vocabulary.players) + 1)

    def among(self, features: Tensor, rosters: Tensor) -> Tensor:
        """[G, N, hidden] and a roster for each, [G, R] padded with UNKNOWN, to [G, N, R]."""
        bias = self.players.bias[rosters].masked_fill(rosters == UNKNOWN, -1e4)
        return features @ F.embedding(rosters, self.players.weight).mT + bias[:, None]


def naming_loss(logits: Tensor, rosters: Tensor, actors: Tensor) -> Tensor:
    """[N]: -log of the softmax over each play's roster, [N, R], at the player who acted."""
    return F.cross_entropy(logits, (rosters == actors[:, None]).byte().argmax(1), reduction="none")
