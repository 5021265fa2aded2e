"""Equation 9: the ELBO, with expected goals and the forecast as its application losses."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from engines.network.layers import column
from engines.network.network import Network
from engines.network.varlae import Context, naming_loss
from hockey.features import UNKNOWN, situation_in
from hockey.forecast.chain import GAINS, Forecaster
from trainer.dataset import Batch
from trainer.shots import XgLoss

# The KL of each layer that costs nothing. Without it every layer collapses as β reaches 1, and the
# embedding no longer depends on the player.
FREE_NATS = 1.0
XG_WEIGHT = 10.0
FORECAST_WEIGHT = 1.0
# Hidden in training, so that the model is ready for players that it has never seen.
HIDDEN_PLAYERS = 0.04
HIDDEN_GAMES = 0.06


class Objective(nn.Module):
    def __init__(self, network: Network, forecaster: Forecaster, xg_loss: XgLoss) -> None:
        super().__init__()
        self.network, self.forecaster, self.xg_loss = network, forecaster, xg_loss

    def forward(self, batch: Batch, beta: float) -> dict[str, Tensor]:
        network, rows = self.network, batch.rows.clone()
        length, games, _ = rows.shape
        actors = column(batch.rows, "player").flatten().long()
        if self.training:
            whole = torch.rand(games) < HIDDEN_GAMES
            hidden = whole | (torch.rand(length, games) < HIDDEN_PLAYERS)
            column(rows, "player").masked_fill_(hidden, UNKNOWN)
        flat = rows.flatten(0, 1)
        acted, shots = actors.nonzero()[:, 0], column(flat, "rated").nonzero()[:, 0]

        # One pass over both, so that batch normalization has the same statistics for both.
        context, _ = network.encoder(rows)
        both = zip(context.take(acted), network.encoder.masked(context.take(shots)), strict=True)
        latents = network.ladder(Context(*map(torch.cat, both)))
        count = max(1, len(acted))
        kl = latents.kl().sum(0) / count
        identity = self._identity(latents.z[: len(acted)], acted, actors, batch.rosters) / count

        logits = network.xg(flat[shots], latents.posteriors[-1].mean[len(acted) :])
        xg = self.xg_loss(flat[shots], logits)
        chances = flat.new_zeros(len(flat)).index_put((shots,), logits.sigmoid())
        edge, _ = network.edge(rows, chances.view(length, games), rows.new_zeros(games))
        forecast = self._forecast(batch, edge)

        applications = XG_WEIGHT * xg["loss"] + FORECAST_WEIGHT * forecast
        loss = identity + beta * kl.clamp(min=FREE_NATS).sum() + applications
        figures = {"loss": loss, "identity": identity, "xg": xg["xg"], "forecast": forecast}
        return figures | {f"kl_{layer}": kl[index] for index, layer in enumerate("sar")}

    def _identity(self, z: Tensor, acted: Tensor, actors: Tensor, rosters: Tensor) -> Tensor:
        """-Σ log p(pl | z_r), among the players of the game: nobody else can act in it."""
        decoder, games = self.network.decoder, len(rosters)
        features = decoder.features(z)
        by_game = features.new_zeros(len(actors), features.shape[1]).index_put((acted,), features)
        logits = decoder.among(by_game.unflatten(0, (-1, games)).transpose(0, 1), rosters)
        logits = logits.transpose(0, 1).flatten(0, 1)[acted]
        return naming_loss(logits, rosters[acted % games], actors[acted]).sum()

    def _forecast(self, batch: Batch, edge: Tensor) -> Tensor:
        """-log of the chance that the forecast gave to the lead at the end of regulation."""
        finished = torch.tensor([example.score is not None for example in batch.examples])
        counted = batch.real & finished & (column(batch.rows, "left") > 0)
        counted[1::4] = counted[2::4] = counted[3::4] = False  # neighbours say much the same
        leads = torch.tensor([example.regulation_lead for example in batch.examples])
        rows = batch.rows[counted]
        now = column(rows, "home_goals") - column(rows, "away_goals")
        gain = (leads.expand_as(counted)[counted] - now).long().clamp(GAINS[1], GAINS[-2])
        equal = torch.from_numpy(self.forecaster.gains(situation_in(rows.numpy())))
        logits = (equal + 1e-7).log() + edge[counted, None] / 2 * torch.from_numpy(GAINS)
        return F.cross_entropy(logits, gain - GAINS[0], reduction="sum") / max(1, len(rows))
