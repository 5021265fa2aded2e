"""The profiles that a bundle keeps, and the lessons of the head that makes them.

The head and the metric learn to tell, from two stretches of games, which skater is which.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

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
PLAYERS = 96  # in a batch
FEWEST_PLAYERS = 8
SHARPNESS = 14.0
# Telling players apart is not enough: the nearest must also do these as often.
FORETOLD = [COUNTS.index(name) for name in ("goals", "shots", "hits", "blocks", "assists")]
FORETELLING_WEIGHT = 3.0

Appearance = tuple[int, int]  # a game, and a seat in it


class Stretches(NamedTuple):
    """Two for each of some skaters of one league, season and position."""

    rows: Tensor  # [E, COLUMNS]
    z: Tensor
    roles: Tensor
    owner: Tensor  # [E]: the stretch
    counts: Tensor  # [2·players, COUNTS]
    games: Tensor  # [2·players, 1]


class StretchBatches:
    def __init__(self, examples: Sequence[Example], z: Sequence[Tensor], steps: int) -> None:
        """`z` has the priors of each game's rows. There are fewer steps for few games."""
        self._examples, self._z = examples, [each.numpy() for each in z]
        careers: dict[object, dict[str, list[Appearance]]] = defaultdict(lambda: defaultdict(list))
        for game, example in enumerate(examples):
            season = season_of(game_date(example.header) or date.min)
            for seat, player in enumerate(example.parts.skaters):
                key = example.league, season, group_of(player.position)
                careers[key][player.id].append((game, seat))
        pools = [[games for games in pool.values() if len(games) >= 6] for pool in careers.values()]
        self._pools = [pool for pool in pools if len(pool) >= FEWEST_PLAYERS]
        self._weights = [sum(map(len, pool)) for pool in self._pools]
        self._steps = min(steps, sum(self._weights) // 200)

    def __len__(self) -> int:
        return self._steps

    def __iter__(self) -> Iterator[Stretches]:
        dice = random.Random(int(torch.randint(2**31, ())))
        for pool in dice.choices(self._pools, self._weights, k=self._steps):
            pairs = []
            for career in dice.sample(pool, min(PLAYERS, len(pool))):
                length = min(STRETCH, len(career) // 2)
                first, second = sorted(dice.choices(range(len(career) - 2 * length + 1), k=2))
                pairs += [career[first:][:length], career[second + length :][:length]]
            yield self._batch(pairs)

    def _batch(self, stretches: list[list[Appearance]]) -> Stretches:
        rows, z, roles, owner = [], [], [], []
        counts = np.zeros((len(stretches), len(COUNTS)), np.float32)
        for index, stretch in enumerate(stretches):
            for game, seat in stretch:
                example = self._examples[game]
                at, _, role = example.parts.roles[example.parts.roles[:, 1] == seat].T
                rows.append(example.rows[at])
                z.append(self._z[game][at])
                roles.append(role)
                owner += [index] * len(at)
                counts[index] += example.parts.counts[seat]
        games = np.array([[len(stretch)] for stretch in stretches], np.float32)
        arrays = *map(np.concatenate, (rows, z, roles)), np.array(owner, np.int64), counts, games
        return Stretches._make(map(torch.from_numpy, arrays))


class StylesObjective(nn.Module):
    def __init__(self, head: StylesHead) -> None:
        super().__init__()
        self.head = head

    def forward(self, batch: Stretches, beta: float) -> dict[str, Tensor]:
        soft = self.head(batch.rows, batch.z, batch.roles)
        soft = soft.new_zeros(len(batch.games), soft.shape[1]).index_add(0, batch.owner, soft)
        total = torch.cat([batch.counts, soft], 1)
        above = excess(total, total.sum(0) / batch.games.sum(), batch.games)
        profiles = F.normalize(self.head.metric(above))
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
    styles = Styles()
    for game, example in enumerate(examples):
        at, _, roles = torch.from_numpy(example.parts.roles).T
        soft = torch.zeros(len(at), 0)
        if head:
            soft = head(torch.from_numpy(example.rows)[at], z[game][at], roles)
        league = vocabulary.leagues[example.league - 1].name
        styles.add(league, example.header, example.parts, soft.numpy())
    return styles
