"""The parts that the network and its comparison models are built from."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import expm1, log
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hockey.features import COLUMN, COLUMNS

MIN_STD = 0.02  # keeps a precision, and so a rounding error, within bounds
MAX_STD = 80.0  # and this, its exponential


def column(rows: Tensor, name: str) -> Tensor:
    return rows[..., COLUMN[name]]


def flag(rows: Tensor, name: str) -> Tensor:
    """[N, 1]: whether this column of [N, COLUMNS] is other than 0."""
    return rows.narrow(1, COLUMN[name], 1).bool()


def lstm_step(lstm: nn.LSTM, play: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """The new h and c after one play. TensorRT makes an LSTM a loop, which no CUDA graph holds."""
    weight, recurrent, bias, recurrent_bias = lstm.parameters()
    gates = F.linear(play, weight, bias) + F.linear(h, recurrent, recurrent_bias)
    admit, keep, candidate, show = gates.split(lstm.hidden_size, -1)
    c = keep.sigmoid() * c + admit.sigmoid() * candidate.tanh()
    return show.sigmoid() * c.tanh(), c


class MLP(nn.Sequential):
    """The paper's ψ, on [N, widths[0]]: batch normalization at each layer."""

    def __init__(self, *widths: int) -> None:
        super().__init__()
        for inputs, outputs in pairwise(widths):
            self.extend([nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU()])

    def forward(self, input: Tensor, draws: Tensor | None = None) -> Tensor:
        """`draws` is the rest of the input, [D·N, ...]: D rows for each of `input`'s N."""
        first, *rest = self
        assert isinstance(first, nn.Linear)
        if draws is None or draws.shape[0] == input.shape[0]:
            hidden = first(input if draws is None else torch.cat([input, draws], 1))
        else:
            shared, own = first.weight.tensor_split([input.shape[1]], 1)
            hidden = F.linear(draws, own).view(-1, len(input), len(own))
            hidden = (hidden + F.linear(input, shared, first.bias)).flatten(0, 1)
        for layer in rest:
            hidden = layer(hidden)
        return hidden

    def fold(self) -> None:
        """Merge each normalization into the layer before it, for serving."""
        for index in reversed(range(1, len(self), 3)):
            linear, norm = self[index - 1], self.pop(index)
            assert isinstance(linear, nn.Linear) and isinstance(norm, nn.BatchNorm1d)
            self[index - 1] = nn.utils.fuse_linear_bn_eval(linear, norm)


class Normal(NamedTuple):
    mean: Tensor
    std: Tensor

    def draw(self, sample: bool) -> Tensor:
        return self.mean + self.std * torch.randn_like(self.std) if sample else self.mean

    def kl(self, other: "Normal") -> Tensor:
        """KL(self ‖ other), summed over the last axis."""
        ratio, shift = self.std / other.std, (self.mean - other.mean) / other.std
        return ((ratio**2 + shift**2 - 1) / 2 - ratio.log()).sum(-1)


class Gaussian(nn.Module):
    """A linear mean and a soft-plus standard deviation."""

    def __init__(self, inputs: int, latent: int, first_std: float | None = None) -> None:
        super().__init__()
        self.mean, self.std = nn.Linear(inputs, latent), nn.Linear(inputs, latent)
        if first_std:
            nn.init.constant_(self.std.bias, log(expm1(first_std - MIN_STD)))

    def forward(self, hidden: Tensor) -> Normal:
        # Spelt out, it takes ONNX Runtime a fifth of the time of its own Softplus.
        std = (1 + self.std(hidden).clamp(max=MAX_STD).exp()).log()
        return Normal(self.mean(hidden), std + MIN_STD)


class Ramps(nn.Module):
    """A piecewise-linear encoding: a ramp from 0 to 1 between each two knots of a column.

    Small networks learn sharp bends from it that they miss in the raw number, and a value beyond
    the outer knots can do no more than the knot does.
    """

    slope: Tensor
    offset: Tensor

    def __init__(
        self, knots: Mapping[str, Sequence[float]], columns: Sequence[str] = COLUMNS
    ) -> None:
        super().__init__()
        ramps = [(columns.index(name), *pair) for name in knots for pair in pairwise(knots[name])]
        self.width = len(ramps)
        slope, offset = torch.zeros(self.width, len(columns)), torch.zeros(self.width)
        for ramp, (source, low, high) in enumerate(ramps):
            slope[ramp, source], offset[ramp] = 1 / (high - low), -low / (high - low)
        self.register_buffer("slope", slope, persistent=False)
        self.register_buffer("offset", offset, persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        return F.linear(rows, self.slope, self.offset).clamp(0, 1)


class Lookup(nn.Module):
    """The sum of one learned vector for each of some columns of indices."""

    def __init__(self, counts: Mapping[str, int], width: int, spread: float = 0.3) -> None:
        super().__init__()
        self.tables = nn.ModuleDict({name: nn.Embedding(n, width) for name, n in counts.items()})
        for table in self.parameters():
            nn.init.normal_(table, std=spread)

    def forward(self, rows: Tensor) -> Tensor:
        first, *rest = (table(column(rows, name).long()) for name, table in self.tables.items())
        return sum(rest, first)
