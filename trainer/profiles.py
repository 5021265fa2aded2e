"""The profiles that a bundle keeps, and the lessons of the head that makes them.

The head and the metric learn to tell, from two stretches of games, which skater is which.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from engines.network.styles import StylesHead
from engines.players import group_of
from engines.profiles import Styles, excess
from hockey.parts import COUNTS
from hockey.vocabulary import Vocabulary, game_date, season_of
from trainer.dataset import Example

STRETCH = 11  # games
PLAYERS = 64  # in a batch
FEWEST_PLAYERS, FEWEST_GAMES = 8, 6
SHARPNESS = 14.0
# Telling players apart is not enough: the nearest must also do these as often.
FORETOLD = [COUNTS.index(name) for name in ("goals", "shots", "hits", "blocks", "assists")]
FORETELLING_WEIGHT = 1.0


class Stretches(NamedTuple):
    """Two for each of some skaters of one league, season and position."""

    rows: Tensor  # [E, COLUMNS]
    z: Tensor
    roles: Tensor
    owner: Tensor  # [E]: the stretch
    counts: Tensor  # [2·players, COUNTS]
    games: Tensor  # [2·players, 1]


class Career(NamedTuple):
    """A skater's games of one season."""

    plays: np.ndarray  # [E, 2]: a row among those of all games, and his role in it
    starts: np.ndarray  # of each game in `plays`, and the end
    counts: np.ndarray  # [games, COUNTS]


class StretchBatches:
    def __init__(self, examples: Sequence[Example], z: Sequence[Tensor], steps: int) -> None:
        """`z` has the priors of each game's rows. There are fewer steps for few games."""
        self._rows = torch.from_numpy(np.concatenate([example.rows for example in examples]))
        self._z = torch.cat([*z])
        games: dict[object, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        first = 0
        for example in examples:
            season = season_of(game_date(example.header) or date.min)
            skaters, roles, counts = example.parts
            plays = roles[:, [0, 2]] + [first, 0]
            for seat, player in enumerate(skaters):
                pool = games[example.league, season, group_of(player.position)]
                pool[player.id].append((plays[roles[:, 1] == seat], counts[seat]))
            first += len(example.rows)
        pools = [
            [_career(*zip(*own, strict=True)) for own in pool.values() if len(own) >= FEWEST_GAMES]
            for pool in games.values()
        ]
        self._pools = [pool for pool in pools if len(pool) >= FEWEST_PLAYERS]
        self._weights = [sum(len(career.counts) for career in pool) for pool in self._pools]
        self._steps = min(steps, sum(self._weights) // 50)

    def __len__(self) -> int:
        return self._steps

    def __iter__(self) -> Iterator[Stretches]:
        dice = random.Random(int(torch.randint(2**31, ())))
        for pool in dice.choices(self._pools, self._weights, k=self._steps):
            plays, counts, games = [], [], []
            for career in dice.sample(pool, min(PLAYERS, len(pool))):
                length = min(STRETCH, len(career.counts) // 2)
                spare = len(career.counts) - 2 * length
                apart = dice.randint(0, min(spare, STRETCH))
                first = dice.randint(0, spare - apart)
                for at in first, first + length + apart:
                    plays.append(career.plays[career.starts[at] : career.starts[at + length]])
                    counts.append(career.counts[at : at + length].sum(0))
                    games.append([float(length)])
            rows, roles = torch.from_numpy(np.concatenate(plays)).T
            owner = torch.repeat_interleave(torch.tensor([*map(len, plays)]))
            totals = torch.from_numpy(np.array(counts)), torch.tensor(games)
            yield Stretches(self._rows[rows], self._z[rows], roles, owner, *totals)


def _career(plays: Sequence[np.ndarray], counts: Sequence[np.ndarray]) -> Career:
    return Career(np.concatenate(plays), np.cumsum([0, *map(len, plays)]), np.array(counts))


class StylesObjective(nn.Module):
    def __init__(self, head: StylesHead) -> None:
        super().__init__()
        self.head = head

    def forward(self, batch: Stretches, beta: float) -> dict[str, Tensor]:
        soft = self.head(batch.rows, batch.z, batch.roles)
        soft = soft.new_zeros(len(batch.games), soft.shape[1]).index_add(0, batch.owner, soft)
        total = torch.cat([batch.counts, soft], 1)
        above = excess(total, total.sum(0) / batch.games.sum(), batch.games)
        profiles = self.head.profile(above)
        same = torch.eye(len(above), dtype=torch.bool, device=above.device)
        partner = torch.arange(len(above), device=above.device) ^ 1
        near = (SHARPNESS * profiles @ profiles.T).masked_fill(same, -1e4)
        found = F.cross_entropy(near, partner)

        later = above[partner][:, FORETOLD]
        later = later / (later.std(0) + 1e-3)
        others = near.masked_fill(same[partner], -1e4).softmax(1)
        foretold = F.mse_loss(others @ later, later)
        return {"loss": found + FORETELLING_WEIGHT * foretold, "found": found, "foretold": foretold}


@torch.no_grad()
def styles_of(
    examples: Sequence[Example],
    vocabulary: Vocabulary,
    head: StylesHead | None = None,
    z: Sequence[Tensor] = (),
) -> Styles:
    """Without a head, of the plain counts alone."""
    styles = Styles(head.out.out_features if head else 0)
    for game, example in enumerate(examples):
        at, _, roles = torch.from_numpy(example.parts.roles).T
        soft = torch.zeros(len(at), 0)
        if head:
            soft = head(torch.from_numpy(example.rows)[at], z[game][at], roles)
        league = vocabulary.leagues[example.league - 1].name
        styles.add(league, example.header, example.parts, soft.numpy())
    return styles
