"""The edge head's loss: -log of the chance that the forecast gave to regulation's final lead."""

from collections.abc import Mapping

from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from engines.network.heads import EdgeHead
from engines.network.layers import column
from hockey.forecast.chain import GAINS
from hockey.forecast.leagues import Forecasters
from trainer.dataset import Batch

EVERY = 8  # plays: neighbours say much the same


class EdgeObjective(nn.Module):
    def __init__(self, head: EdgeHead, forecast: Forecasters, xg: Mapping[str, Tensor]) -> None:
        """`xg` has each row's, by game. The games are all over."""
        super().__init__()
        self.head, self._forecast, self._xg = head, forecast, xg

    def forward(self, batch: Batch, beta: float) -> dict[str, Tensor]:
        rows = batch.rows
        xg = pad_sequence([self._xg[example.id] for example in batch.examples]).to(rows)
        edge = self.head(rows, xg, rows.new_zeros(rows.shape[1]))[0][::EVERY]
        counted = (batch.real & (column(rows, "left") > 0))[::EVERY]
        leads = rows.new_tensor([example.regulation_lead for example in batch.examples])
        rows = rows[::EVERY][counted]
        now = column(rows, "home_goals") - column(rows, "away_goals")
        gain = (leads.expand_as(counted)[counted] - now).long().clamp(int(GAINS[1]), int(GAINS[-2]))
        equal = rows.new_tensor(self._forecast.gains(rows.cpu().numpy()))
        logits = (equal + 1e-7).log() + edge[counted, None] / 2 * rows.new_tensor(GAINS)
        return {"loss": F.cross_entropy(logits, gain - int(GAINS[0]))}
