"""One `game` record, as a game's history keeps it."""

import sys
from array import array
from typing import NamedTuple

from streaming.records import GameRecord, NextScorer

Version = tuple[int, int]


class Scorers(NamedTuple):
    """A record's `scorers` in a fraction of the memory, since a delay keeps many records."""

    players: tuple[str, ...]
    chances: array[float]

    @classmethod
    def of(cls, scorers: list[NextScorer]) -> Scorers:
        players = tuple(sys.intern(one.player) for one in scorers)
        return cls(players, array("d", [one.chance for one in scorers]))


class Entry(NamedTuple):
    version: Version  # run and rev
    time: float  # of publication
    arrived: float  # 0 for a record that was read back
    standing: GameRecord  # without its scorers
    scorers: Scorers | None = None
