"""The systems of the paper's section 5.1. Each says only how it differs from its parent.

N is any number of plays, all with an acting player.
"""

from typing import NamedTuple

import torch
from msgspec.structs import replace
from torch import Tensor, nn
from torch.nn import functional as F

from engines.bundle import Sizes
from engines.network.layers import MLP, Gaussian, Normal, column
from engines.network.varlae import (
    FIRST_STD,
    Context,
    ContextEncoder,
    Ladder,
    PlayerDecoder,
    among,
    mirrored,
    naming_loss,
)
from hockey.vocabulary import Vocabulary
from trainer.naming import DRAWS, FREE_NATS, naming_losses

VALIDATION_DRAWS, TEST_DRAWS = 8, 32


class Embedding(NamedTuple):
    z: Tensor  # [N, Z]: what the applications get
    guesses: Tensor  # [draws, N, Z], none of which has seen the player
    kl: Tensor | None = None  # [N, layers]


class Plays(NamedTuple):
    rows: Tensor  # [N, COLUMNS]
    candidates: Tensor  # [N, R]: the acting team's players, padded with UNKNOWN
    context: Context

    @property
    def actors(self) -> Tensor:
        return column(self.rows, "player")


def situation(context: Context) -> Tensor:
    return torch.cat([context.state, context.action, context.reward], 1)


class System(nn.Module):
    remembers = False  # whether an LSTM adds the game so far to the state
    identifies = True  # whether it is in Table 1
    applies = True  # whether it is in Tables 2 and 3
    draws = DRAWS  # in training
    free_nats = FREE_NATS

    def __init__(self, vocabulary: Vocabulary, sizes: Sizes) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.sizes = sizes if self.remembers else replace(sizes, memory=0)
        self.encoder = ContextEncoder(vocabulary, self.sizes)
        self.decoder = PlayerDecoder(vocabulary)
        self.build(self.encoder.state_width + sizes.action + sizes.reward, sizes.latents[-1])

    def build(self, context: int, latent: int) -> None:
        """Add the system's own layers, for a `situation` and a z of these widths."""

    def embed(self, context: Context, draws: int = 0) -> Embedding:
        """A system with a prior makes `draws` guesses, and any other makes one."""
        raise NotImplementedError

    def losses(self, plays: Plays, embedding: Embedding, beta: float) -> dict[str, Tensor]:
        """`loss` trains the embedding, and `guessed` is the loss of identification."""
        z, guesses, kl = embedding
        logits = self.decoder.both(z, guesses, plays.candidates, self.encoder)
        kl = z.new_zeros(len(z), 0) if kl is None else kl
        return naming_losses(logits, plays.candidates, plays.actors, kl, beta, self.free_nats)

    def logits(self, z: Tensor, candidates: Tensor) -> Tensor:
        """[D, N, Z] to [D, N, R]: equation 4."""
        return self.decoder(z, candidates, self.encoder)

    def naming(self, plays: Plays, z: Tensor) -> Tensor:
        return naming_loss(self.logits(z, plays.candidates), plays.candidates, plays.actors).mean()

    def identify(self, plays: Plays) -> Tensor:
        """[N, R]: equation 1, with the integral over the prior taken by sampling."""
        guesses = self.embed(plays.context, TEST_DRAWS).guesses
        return self.logits(guesses, plays.candidates).softmax(2).mean(0)

    def network(self, inputs: int, outputs: int) -> nn.Module:
        hidden = self.sizes.hidden
        return nn.Sequential(MLP(inputs, hidden, hidden), nn.Linear(hidden, outputs))


class Pids(System):
    """A one-hot id times a weight matrix, which is a lookup."""

    identifies = False

    def build(self, context: int, latent: int) -> None:
        self.project = nn.Linear(self.sizes.player, latent)

    def embed(self, context: Context, draws: int = 0) -> Embedding:
        z = self.project(context.player)
        return Embedding(z, z.new_zeros(0, *z.shape))

    def losses(self, plays: Plays, embedding: Embedding, beta: float) -> dict[str, Tensor]:
        return {"loss": embedding.z.new_zeros(())}


class NoPlayer(Pids):
    def embed(self, context: Context, draws: int = 0) -> Embedding:
        return super().embed(context._replace(player=torch.zeros_like(context.player)))


class DE(System):
    """Regresses the player on the play. The embedding is the regressor's narrowest layer."""

    def build(self, context: int, latent: int) -> None:
        self.regress = self.network(context, latent)

    def embed(self, context: Context, draws: int = 0) -> Embedding:
        z = self.regress(situation(context))
        return Embedding(z, z[None])

    def losses(self, plays: Plays, embedding: Embedding, beta: float) -> dict[str, Tensor]:
        return dict.fromkeys(("loss", "guessed"), self.naming(plays, embedding.guesses))


class RNN(DE):
    remembers, applies = True, False


class MABE(DE):
    """A policy embedding (Grover et al., 2018). One play's z must predict what the same player does
    in another, and lie nearer to that play's z than to anyone else's."""

    remembers = True

    def build(self, context: int, latent: int) -> None:
        super().build(context, latent)
        self.policy = self.network(self.encoder.state_width + latent, self.vocabulary.action_count)
        self.read = self.network(latent, latent)  # nothing trains z to suit a linear decoder

    def logits(self, z: Tensor, candidates: Tensor) -> Tensor:
        return super().logits(self.read(z[0])[None], candidates)

    def losses(self, plays: Plays, embedding: Embedding, beta: float) -> dict[str, Tensor]:
        (rows, _, context), z = plays, embedding.z
        players, shuffled = plays.actors, torch.randperm(len(z), device=z.device)
        play = shuffled[players[shuffled].argsort(stable=True)]
        same, other = play.roll(1), shuffled
        paired = (players[play] == players[same]) & (players[play] != players[other])
        policy = self.policy(torch.cat([context.state[play], z[same]], 1))
        imitation = F.cross_entropy(policy, column(rows, "action")[play].long(), reduction="none")
        margin = F.pairwise_distance(z[play], z[other]) - F.pairwise_distance(z[play], z[same])
        own = ((imitation + (-margin).sigmoid() ** 2) * paired).sum() / paired.sum().clamp(min=1)
        guessed = self.naming(plays, embedding.guesses.detach())  # the decoder only reads z
        return {"loss": own + guessed, "guessed": guessed}


class CAERNN(System):
    """A deterministic auto-encoder of the player. It has no prior to identify him from, so it also
    learns to decode with the player left blank."""

    remembers = True

    def build(self, context: int, latent: int) -> None:
        self.regress = self.network(context, latent)
        self.encode = self.network(context + self.sizes.player, latent)

    def embed(self, context: Context, draws: int = 0) -> Embedding:
        z = self.encode(torch.cat([situation(context), context.player], 1))
        return Embedding(z, self.regress(situation(context))[None])


class CVAE(System):
    """One layer of latent variables, with a prior from the whole context."""

    def build(self, context: int, latent: int) -> None:
        hidden = self.sizes.hidden
        self.prior, self.posterior = (
            nn.Sequential(MLP(inputs, hidden, hidden), Gaussian(hidden, latent, FIRST_STD))
            for inputs in (context, context + self.sizes.player)
        )

    def embed(self, context: Context, draws: int = 0) -> Embedding:
        given = situation(context)
        prior, posterior = self.prior(given), self.posterior(torch.cat([given, context.player], 1))
        guesses = mirrored(Normal(*(part.expand(draws, -1, -1) for part in prior)))
        return Embedding(posterior.draw(self.training), guesses, posterior.kl(prior)[:, None])


class CVRNN(CVAE):
    remembers = True


class VaRLAE(System):
    """The ladder that rinkcast serves."""

    remembers = True

    def build(self, context: int, latent: int) -> None:
        self.ladder = Ladder(self.encoder.state_width, self.sizes)

    def embed(self, context: Context, draws: int = 0) -> Embedding:
        latents = self.ladder(context, draws)
        return Embedding(latents.z, latents.guesses, latents.kl())


class Printed(VaRLAE):
    """The paper's equations to the letter: its ladder, a decoder of its own, and the ELBO alone."""

    draws, free_nats = 0, 0.0

    def build(self, context: int, latent: int) -> None:
        hidden = self.sizes.hidden
        self.ladder = Ladder(self.encoder.state_width, replace(self.sizes, as_printed=True))
        self.features = MLP(latent, hidden)
        self.players = nn.Linear(hidden, self.vocabulary.player_count)

    def logits(self, z: Tensor, candidates: Tensor) -> Tensor:
        features = self.features(z.flatten(0, 1)).unflatten(0, z.shape[:2])
        return among(features, candidates, self.players.weight, self.players.bias)

    def losses(self, plays: Plays, embedding: Embedding, beta: float) -> dict[str, Tensor]:
        assert embedding.kl is not None
        kl = embedding.kl.mean(0).clamp(min=self.free_nats).sum()
        losses = {"loss": self.naming(plays, embedding.z[None]) + beta * kl}
        if not self.training:
            guesses = self.embed(plays.context, VALIDATION_DRAWS).guesses
            losses["guessed"] = self.naming(plays, guesses)
        return losses


SYSTEMS: dict[str, type[System]] = {
    "N/A": NoPlayer,
    "Pids": Pids,
    "DE": DE,
    "CVAE": CVAE,
    "MA-BE": MABE,
    "RNN": RNN,
    "CAERNN": CAERNN,
    "CVRNN": CVRNN,
    "Printed": Printed,
    "VaRLAE": VaRLAE,
}
