"""The next scorer's lessons."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from engines.network.network import Network
from hockey.features import REWARDS
from hockey.forecast.history import History
from hockey.lineup import SEAT, TONIGHT, Lineup
from hockey.parts import ACTOR
from hockey.vocabulary import Vocabulary
from trainer.dataset import Example

# Goals are few. The xG of the shots up to the next one has the same mean, and far less noise.
GOAL_WEIGHT = 0.3
STRANGERS = 10  # in one game of so many, nobody has a record
BATCH = 256


class Lesson(NamedTuple):
    """Some moments of games."""

    rows: Tensor
    state: Tensor
    now: Tensor
    seats: Tensor
    scorer: Tensor  # [B, 2, R]: in the mean, the chance that he scores the next goal


class Lessons:
    """Only what changes within a game is kept for each moment."""

    def __init__(self, vocabulary: Vocabulary, histories: Sequence[History]) -> None:
        self._vocabulary, self._histories = vocabulary, histories
        self._games: list[tuple[np.ndarray, ...]] = []
        self._moments: list[tuple[int, int]] = []

    def add(self, example: Example, day: int, memory: Tensor, xg: np.ndarray) -> None:
        """`memory` is after each of its moments, and `xg` is each row's."""
        if not example.moments:
            return
        header, known = example.header, len(self._games) % STRANGERS != STRANGERS - 1
        lineup = Lineup(header, {})
        if known:
            records = self._histories[example.league].before(header, day)[1]
            lineup = Lineup(header, self._vocabulary.players_in(header), records)
        at, now, tonight = map(np.array, zip(*example.moments, strict=True))

        goals = (example.column("reward") == REWARDS["goal"]) * (1 - example.column("shootout"))
        row, seat, _ = example.parts.roles[example.parts.roles[:, 2] == ACTOR].T
        seats = np.array([lineup.ids.index(player.id) for player in example.parts.skaters])
        worth = np.zeros((len(xg), len(lineup.ids)), np.float32)
        worth[row, seats[seat]] = (GOAL_WEIGHT * goals + (1 - GOAL_WEIGHT) * xg)[row]
        worth, ends = worth.cumsum(0), np.r_[goals.nonzero()[0], len(xg) - 1]
        scorer = worth[ends[ends[:-1].searchsorted(at, "right")]] - worth[at]

        state = np.column_stack([memory, example.column("edge")[at]])
        self._moments += [(len(self._games), moment) for moment in range(len(at))]
        self._games.append(
            (lineup.table, example.rows[at], state, now, tonight, scorer.reshape(len(at), 2, -1))
        )

    def __len__(self) -> int:
        return -(-len(self._moments) // BATCH)

    def __iter__(self) -> Iterator[Lesson]:
        for batch in torch.randperm(len(self._moments)).tensor_split(len(self)):
            picked = [self._moments[index] for index in batch.tolist()]
            width = max(self._games[game][0].shape[1] for game, _ in picked)
            seats = np.zeros((len(picked), 2, width, len(SEAT)), np.float32)
            scorer, plain = np.zeros(seats.shape[:3], np.float32), []
            for index, (game, moment) in enumerate(picked):
                table, rows, state, now, tonight, worth = self._games[game]
                taken = seats[index, :, : table.shape[1]]
                taken[:], taken[..., : len(TONIGHT)] = table, tonight[moment]
                scorer[index, :, : table.shape[1]] = worth[moment]
                plain.append((rows[moment], state[moment], now[moment]))
            arrays = (np.array(part, np.float32) for part in zip(*plain, strict=True))
            yield Lesson._make(map(torch.from_numpy, (*arrays, seats, scorer)))


class ScorersObjective(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network.for_serving()  # so that the VaRLAE stays as it is
        self.network.scorers = network.scorers

    def forward(self, lesson: Lesson, beta: float) -> dict[str, Tensor]:
        logs = self.network.next_scorer(*lesson[:4]).clamp(min=-12)
        return {"loss": -(lesson.scorer * logs).sum() / len(logs)}
