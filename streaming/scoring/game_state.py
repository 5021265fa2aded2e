"""One run of one game, as the scorer keeps it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hockey.changes import Override
from hockey.features import Features
from hockey.game import Play
from streaming.records import Ruling
from streaming.scoring.captions import Captions
from streaming.scoring.sheet import Sheet

MOST_CREDIT = 5_000  # plays that a game may have scored again at once
CREDIT_A_SECOND = 5_000


class Memory(NamedTuple):
    """What the engine's work on a game's plays so far comes to."""

    recurrent: np.ndarray
    home_xg: float = 0.0
    away_xg: float = 0.0


@dataclass(slots=True)
class Waymark:
    """A long game as it stood after so many plays. A later correction is scored from here."""

    plays: int
    features: Features
    memory: Memory | None = None  # once the engine has come this far


class GameState:
    def __init__(
        self, id: str, run: int, source: str | None = None, inherited: tuple[Override, ...] = ()
    ) -> None:
        self.id = id
        self.run = run
        self.source = source
        self.doubt: str | None = None  # about its input; the scoreboard may have its own
        self.scored = -1  # the rev that its queued and published records reach
        self.credit, self.credited = float(MOST_CREDIT), -math.inf
        self.sheet = Sheet(inherited)
        self.log = self.sheet.log
        # All three are None until there is a header, and are worked out afresh if missing.
        self.features: Features | None = None
        self.captions: Captions | None = None
        self.memory: Memory | None = None
        self.waymarks: list[Waymark] = []

    @property
    def final(self) -> bool:
        return self.features is not None and self.features.board.over

    def credit_at(self, now: float) -> float:
        earned = max(0, now - self.credited) * CREDIT_A_SECOND
        self.credit, self.credited = min(MOST_CREDIT, self.credit + earned), now
        return self.credit

    def go_back(self, first: int) -> int:
        """Drop the waymarks that a change of this play spoils. Gives the plays to score again."""
        marks, plays = self.waymarks, len(self.log.plays)
        # A game's record is made from a row, so one play at least has to follow.
        while marks and (marks[-1].plays > min(first, plays - 1) or not marks[-1].memory):
            marks.pop()
        return plays - (marks[-1].plays if marks else 0)


class Version(NamedTuple):
    """A game as one input record left it."""

    rev: int
    plays: int
    newest: Play | None
    doubt: str | None
    rulings: tuple[Ruling, ...]

    @classmethod
    def of(cls, game: GameState, rev: int) -> Version:
        log, sheet = game.log, game.sheet
        return cls(rev, len(log.plays), log.newest, game.doubt or sheet.doubt, sheet.rulings)
