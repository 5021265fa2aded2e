"""The systems of the paper's section 5.1. Each says only how it differs from the one before.

N is any number of plays, all with an acting player.
"""

from typing import NamedTuple

import torch
from msgspec.structs import replace
from torch import Tensor, nn
from torch.nn import functional as F

from engines.bundle import Sizes
from engines.network.layers import MLP, Gaussian, column
from engines.network.varlae import Context, ContextEncoder, Ladder, PlayerDecoder, naming_loss
from hockey.features import Vocabulary


class Embedding(NamedTuple):
    z: Tensor  # [N, Z]: what the applications get
    kl: Tensor | None = None  # [N, layers]


class Plays(NamedTuple):
    rows: Tensor  # [N, COLUMNS]
    candidates: Tensor  # [N, R]: the acting team's players, padded with UNKNOWN
    context: Context


def situation(context: Context) -> Tensor:
    return torch.cat([context.state, context.action, context.reward], 1)


class System(nn.Module):
    remembers = False  # whether an LSTM adds the game so far to the state
    identifies = True  # whether it is in Table 1
    applies = True  # whether it is in Tables 2 and 3
    draws = 1  # of `guess`, to average over

    def __init__(self, vocabulary: Vocabulary, sizes: Sizes) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.sizes = sizes if self.remembers else replace(sizes, memory=0)
        self.encoder = ContextEncoder(vocabulary, self.sizes)
        self.decoder = PlayerDecoder(sizes.latents[-1], sizes.hidden, vocabulary)
        self.build(self.encoder.state_width + sizes.action + sizes.reward, sizes.latents[-1])

    def build(self, context: int, latent: int) -> None:
        """Add the system's own layers, for a `situation` and a z of these widths."""

    def embed(self, context: Context) -> Embedding:
        raise NotImplementedError

    def guess(self, context: Context) -> Tensor:
        """A z that has not seen the player, for identification."""
        return self.embed(context).z

    def loss(self, plays: Plays, z: Tensor) -> Tensor:
        """What trains the embedding, besides the KL and the applications."""
        logits, actors = self.logits(z, plays.candidates), column(plays.rows, "player")
        return naming_loss(logits, plays.candidates, actors).mean()

    def logits(self, z: Tensor, candidates: Tensor) -> Tensor:
        """[N, R]: equation 4."""
        return self.decoder.among(self.decoder.features(z)[:, None], candidates)[:, 0]

    def identify(self, plays: Plays) -> Tensor:
        """[N, R]: equation 1, with the integral over the prior taken by sampling."""
        draws = [
            self.logits(self.guess(plays.context), plays.candidates) for _ in range(self.draws)
        ]
        return torch.stack(draws).softmax(2).mean(0)

    def network(self, inputs: int, outputs: int) -> nn.Module:
        hidden = self.sizes.hidden
        return nn.Sequential(MLP(inputs, hidden, hidden), nn.Linear(hidden, outputs))


class Pids(System):
    """A one-hot id times a weight matrix, which is a lookup."""

    identifies = False

    def build(self, context: int, latent: int) -> None:
        self.project = nn.Linear(self.sizes.player, latent)

    def embed(self, context: Context) -> Embedding:
        return Embedding(self.project(context.player))

    def loss(self, plays: Plays, z: Tensor) -> Tensor:
        return z.new_zeros(())


class NoPlayer(Pids):
    def embed(self, context: Context) -> Embedding:
        return Embedding(torch.zeros(len(context.player), self.sizes.latents[-1]))


class DE(System):
    """Regresses the player on the play. The embedding is the regressor's narrowest layer."""

    def build(self, context: int, latent: int) -> None:
        self.regress = self.network(context, latent)

    def embed(self, context: Context) -> Embedding:
        return Embedding(self.regress(situation(context)))


class RNN(DE):
    remembers, applies = True, False


class MABE(DE):
    """A policy embedding (Grover et al., 2018). One play's z must predict what the same player does
    in another, and lie nearer to that play's z than to anyone else's."""

    remembers = True

    def build(self, context: int, latent: int) -> None:
        super().build(context, latent)
        self.policy = self.network(self.encoder.state_width + latent, self.vocabulary.action_count)

    def loss(self, plays: Plays, z: Tensor) -> Tensor:
        rows, _, context = plays
        players, shuffled = column(rows, "player"), torch.randperm(len(z))
        play = shuffled[players[shuffled].argsort(stable=True)]
        same, other = play.roll(1), shuffled
        paired = (players[play] == players[same]) & (players[play] != players[other])
        policy = self.policy(torch.cat([context.state[play], z[same]], 1))
        imitation = F.cross_entropy(policy, column(rows, "action")[play].long(), reduction="none")
        margin = F.pairwise_distance(z[play], z[other]) - F.pairwise_distance(z[play], z[same])
        own = ((imitation + (-margin).sigmoid() ** 2) * paired).sum() / paired.sum().clamp(min=1)
        return own + super().loss(plays, z.detach())  # the decoder only reads z


class CAERNN(DE):
    """A deterministic auto-encoder of the player. It has no prior to identify him from, so it also
    learns to decode with the player left blank."""

    remembers = True

    def build(self, context: int, latent: int) -> None:
        super().build(context, latent)
        self.encode = self.network(context + self.sizes.player, latent)

    def embed(self, context: Context) -> Embedding:
        return Embedding(self.encode(torch.cat([situation(context), context.player], 1)))

    def guess(self, context: Context) -> Tensor:
        return super().embed(context).z

    def loss(self, plays: Plays, z: Tensor) -> Tensor:
        both = torch.cat([z, self.guess(plays.context)])
        rows, candidates = plays.rows.repeat(2, 1), plays.candidates.repeat(2, 1)
        return 2 * super().loss(Plays(rows, candidates, plays.context), both)


class CVAE(System):
    """One layer of latent variables, with a prior from the whole context."""

    draws = 16

    def build(self, context: int, latent: int) -> None:
        hidden = self.sizes.hidden
        self.prior, self.posterior = (
            nn.Sequential(MLP(inputs, hidden, hidden), Gaussian(hidden, latent))
            for inputs in (context, context + self.sizes.player)
        )

    def embed(self, context: Context) -> Embedding:
        given = situation(context)
        posterior = self.posterior(torch.cat([given, context.player], 1))
        return Embedding(posterior.draw(self.training), posterior.kl(self.prior(given))[:, None])

    def guess(self, context: Context) -> Tensor:
        return self.prior(situation(context)).draw(True)


class CVRNN(CVAE):
    remembers = True


class VaRLAE(System):
    """The ladder that rinkcast serves."""

    remembers, draws = True, CVAE.draws

    def build(self, context: int, latent: int) -> None:
        self.ladder = Ladder(self.encoder.state_width, self.sizes)

    def embed(self, context: Context) -> Embedding:
        latents = self.ladder(context)
        return Embedding(latents.z, latents.kl())

    def guess(self, context: Context) -> Tensor:
        self.ladder.training = True  # it then draws; its batch normalization stays as it is
        z = self.ladder.generate(context).z
        self.ladder.training = self.training
        return z


SYSTEMS: dict[str, type[System]] = {
    "N/A": NoPlayer,
    "Pids": Pids,
    "DE": DE,
    "CVAE": CVAE,
    "MA-BE": MABE,
    "RNN": RNN,
    "CAERNN": CAERNN,
    "CVRNN": CVRNN,
    "VaRLAE": VaRLAE,
}
