"""The VaRLAE's loss: naming who acts, and an embedding that tells what kind of player he is."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from engines.network.layers import column
from engines.network.network import Network
from engines.players import KnownPlayer
from engines.profiles import Profiles
from hockey.parts import COUNTS
from hockey.vocabulary import UNKNOWN, Vocabulary
from trainer.dataset import Batch
from trainer.naming import DRAWS, naming_losses

# To name a player among his team it is enough to know his line, which says little of him.
TRAITS = {"goals": 1.7, "shots": 2.0, "assists": 1.3, "hits": 1.7, "blocks": 2.8}  # their scales
TRAITS_WEIGHT = 0.25
# Hidden in training, so that the model is ready for players that it has never seen.
HIDDEN_PLAYERS = 0.04
HIDDEN_GAMES = 0.12
MASKED_SHOTS = 0.3  # whose outcome the ladder is not told, as it is not for xG


def trait_targets(
    players: Sequence[KnownPlayer], profiles: Profiles, vocabulary: Vocabulary
) -> Tensor:
    """By player index: his rates against his position's, on one scale."""
    traits = profiles.traits[:, [COUNTS.index(name) for name in TRAITS]]
    spread = np.sqrt(profiles.games @ traits**2 / max(1, profiles.games.sum())) + 0.02
    index = {(one.name, id): at for one in vocabulary.leagues for id, at in one.players.items()}
    targets = np.zeros((vocabulary.player_count, len(TRAITS)), np.float32)
    targets[[index.get((one.league, one.id), UNKNOWN) for one in players]] = (
        traits * [*TRAITS.values()] / spread
    )
    return torch.from_numpy(targets)


class Objective(nn.Module):
    traits: Tensor

    def __init__(self, network: Network, traits: Tensor) -> None:
        """`traits` has a row for each player index."""
        super().__init__()
        self.encoder, self.ladder, self.decoder = network.encoder, network.ladder, network.decoder
        self.register_buffer("traits", traits, persistent=False)

    def groups(self, rate: float, step: float) -> list[dict[str, Any]]:
        """For the optimizer. Players learn at `rate`, and all that they share by a `step` of it."""
        for part in self.modules():
            if isinstance(part, nn.BatchNorm1d) and part.momentum:
                part.momentum *= step
        own = [one for one in self.parameters() if len(one) == len(self.traits)]
        shared = [one for one in self.parameters() if len(one) != len(self.traits)]
        return [{"params": own, "lr": rate}, {"params": shared}]

    def forward(self, batch: Batch, beta: float) -> dict[str, Tensor]:
        rows = batch.rows.clone()
        actors = column(batch.rows, "player").flatten().long()
        acted = actors.nonzero()[:, 0]
        if len(acted) < 2:  # too few for batch normalization
            return {"loss": rows.new_zeros((), requires_grad=True)}
        masked = torch.zeros_like(batch.real)
        if self.training:
            whole, single, outcome = (torch.rand_like(rows[..., 0]) for _ in range(3))
            hidden = (whole[0] < HIDDEN_GAMES) | (single < HIDDEN_PLAYERS)
            column(rows, "player").masked_fill_(hidden, UNKNOWN)
            masked = outcome < MASKED_SHOTS * column(rows, "rated")
        context, _ = self.encoder(rows)
        reward = self.encoder.masked(context).reward.where(masked.view(-1, 1), context.reward)
        context, actors = context._replace(reward=reward).take(acted), actors[acted]

        latents, candidates = self.ladder(context, DRAWS), batch.candidates(acted)
        logits = self.decoder.both(latents.z, latents.guesses, candidates, self.encoder)
        kl = latents.kl()
        losses = naming_losses(logits, candidates, actors, kl, beta)
        # The first coordinates of z_r are drawn to the player's rates, against his position's.
        told = latents.z[:, : self.traits.shape[1]]
        traits = ((told - self.traits[actors]).square() * context.known).mean()
        losses |= {"loss": losses["loss"] + TRAITS_WEIGHT * traits, "traits": traits}
        return losses | {f"kl_{layer}": kl[:, index].mean() for index, layer in enumerate("sar")}
