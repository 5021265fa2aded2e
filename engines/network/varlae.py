"""The VaRLAE of Liu et al., "Learning Agent Representations for Ice Hockey", NeurIPS 2020.

Numbers in brackets are the paper's equations. T is plays, B games, and N any number of plays.
"""

from math import log
from typing import NamedTuple

import torch
from torch import Tensor, nn

from engines.bundle import Sizes
from engines.network.layers import MLP, Gaussian, Lookup, Normal, Ramps, column, flag, lstm_step
from hockey.features import COLUMNS, REWARDS
from hockey.vocabulary import UNKNOWN, Vocabulary

FIRST_STD = 0.15  # of every latent. Starting near 1, the decoder learns through noise, and slowly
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
        self.player = Lookup({"player": vocabulary.player_count}, sizes.player)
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

    def vectors(self, players: Tensor) -> Tensor:
        """Of player indices of any shape."""
        return self.player.tables["player"](players)

    def masked(self, context: Context) -> Context:
        """The same plays, with nothing of how they ended."""
        return context._replace(reward=self.reward.weight[-1].expand_as(context.reward))


class Latents(NamedTuple):
    priors: list[Normal]  # over z_s, z_a and z_r
    posteriors: list[Normal]
    z: Tensor  # z_r: drawn in training, and otherwise the posterior's mean
    guesses: Tensor  # [draws, N, Z]: z_r drawn from the priors alone, which never see the player

    def kl(self) -> Tensor:
        """[N, 3], by layer."""
        return torch.stack([q.kl(p) for q, p in zip(self.posteriors, self.priors, strict=True)], 1)


def precision_weighted(likelihood: Normal, prior: Normal) -> Normal:
    """Equation 8."""
    ours, theirs = likelihood.std * likelihood.std, prior.std * prior.std
    weight = theirs / (ours + theirs)  # the likelihood's share of the summed precisions
    return Normal(prior.mean + weight * (likelihood.mean - prior.mean), (weight * ours).sqrt())


def mirrored(prior: Normal) -> Tensor:
    """[draws, N, Z], in pairs on opposite sides of the mean, so that much noise cancels."""
    noise = torch.randn_like(prior.std[::2])
    return prior.mean + prior.std * torch.cat([noise, -noise])[: len(prior.std)]


class Ladder(nn.Module):
    """z_s → z_a → z_r. Without a known player, the posterior is the prior.

    As printed, history reaches z_r only through z_s, on which equation 7 makes two networks agree,
    as they do by widening σ. So equation 8 holds at the top too, and z_r gets the whole context.
    """

    def __init__(self, state_width: int, sizes: Sizes) -> None:
        super().__init__()
        hidden, latents, self.as_printed = sizes.hidden, sizes.latents, sizes.as_printed
        contexts = [state_width, sizes.action, sizes.reward]
        given = contexts if self.as_printed else [*contexts[:2], sum(contexts)]
        above, below = (0, *latents[:2]), (hidden, hidden, sizes.player)
        self.down = nn.ModuleList(MLP(c + z, hidden) for c, z in zip(given, above, strict=True))
        self.up = nn.ModuleList(MLP(c + d, hidden) for c, d in zip(contexts, below, strict=True))
        std = None if self.as_printed else FIRST_STD
        self.prior = nn.ModuleList(Gaussian(hidden, latent, std) for latent in latents)
        self.likelihood = nn.ModuleList(Gaussian(hidden, latent, std) for latent in latents)

    def _given(self, context: Context) -> list[Tensor]:
        """What each layer's prior depends on, besides the layer above."""
        variables = [context.state, context.action, context.reward]
        return variables if self.as_printed else [*variables[:2], torch.cat(variables, 1)]

    def forward(self, context: Context, draws: int = 0) -> Latents:
        likelihoods: list[Normal] = []
        d = context.player
        for layer in (2, 1, 0):
            d = self.up[layer](torch.cat([d, context[layer]], 1))  # (5), (6)
            likelihoods.insert(0, self.likelihood[layer](d))

        priors, posteriors, count = [], [], len(d)
        z = None  # the posterior's, and under it the draws, so that all are normalized alike
        for layer, given in enumerate(self._given(context)):
            prior = guess = self.prior[layer](self.down[layer](given, z))  # (3)
            if draws and z is None:
                guess = Normal(*(part.expand(draws, -1, -1) for part in prior))
            elif draws:
                prior, guess = map(Normal, *(part.tensor_split([count]) for part in prior))
                guess = Normal(*(part.unflatten(0, (draws, count)) for part in guess))
            seen = likelihoods[layer]  # (7)
            if layer or not self.as_printed:
                seen = precision_weighted(seen, prior)  # (8)
            posterior = Normal(
                torch.where(context.known, seen.mean, prior.mean),
                torch.where(context.known, seen.std, prior.std),
            )
            z = posterior.draw(self.training)
            z = torch.cat([z, mirrored(guess).flatten(0, 1)]) if draws else z
            priors.append(prior)
            posteriors.append(posterior)
        assert z is not None
        return Latents(priors, posteriors, z[:count], z[count:].view(draws, count, z.shape[1]))

    def expected(self, context: Context) -> Tensor:
        """[N, Z]: z_r by the priors' means."""
        z = None
        for layer, given in enumerate(self._given(context)):
            z = self.prior[layer](self.down[layer](given, z)).mean
        assert z is not None
        return z


class PlayerDecoder(nn.Module):
    """Equation 4, linear and tied to the encoder: a player is his vector there, and a bias."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.bias = nn.Embedding(vocabulary.player_count, 1)
        nn.init.zeros_(self.bias.weight)

    def forward(self, z: Tensor, candidates: Tensor, encoder: ContextEncoder) -> Tensor:
        """[D, N, Z] and [N, R] player indices, padded with UNKNOWN, to the logits, [D, N, R]."""
        return among(z, candidates, *self._players(encoder))

    def both(
        self, z: Tensor, guesses: Tensor, candidates: Tensor, encoder: ContextEncoder
    ) -> Tensor:
        """[1 + draws, N, R]: the logits of the posterior's z, and then of the guesses.

        Only the guesses train the decoder. The posterior, which is told who acts, would push apart
        the vectors of players who play alike.
        """
        named = among(z[None], candidates, *map(Tensor.detach, self._players(encoder)))
        return torch.cat([named, self(guesses, candidates, encoder)])

    def _players(self, encoder: ContextEncoder) -> tuple[Tensor, Tensor]:
        return encoder.player.get_parameter("tables.player.weight"), self.bias.weight[:, 0]


def among(z: Tensor, candidates: Tensor, vectors: Tensor, biases: Tensor) -> Tensor:
    """A linear layer over all players, worked out for each play's candidates alone."""
    # On a CPU, this lookup's gradient costs a fraction of an embedding's.
    own = torch.cat([vectors, biases[:, None]], 1).index_select(0, candidates.flatten())
    own = own.unflatten(0, candidates.shape)
    bias = own[..., -1].masked_fill(candidates == UNKNOWN, -1e4)
    return (z.transpose(0, 1) @ own[..., :-1].mT).transpose(0, 1) + bias


def naming_loss(logits: Tensor, candidates: Tensor, actors: Tensor) -> Tensor:
    """[N]: -log of the chance of who acted, as the mean over [D, N, R] logits' draws (1)."""
    acted = (candidates == actors[:, None]).byte().argmax(1)
    chances = logits.log_softmax(2).gather(2, acted[:, None].expand(len(logits), -1, 1))[..., 0]
    return log(len(logits)) - chances.logsumexp(0)
