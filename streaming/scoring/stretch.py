"""The scorer's unit of work, in columns: before the engine has run it, and after."""

from dataclasses import dataclass, field
from typing import NamedTuple

from engines.model import Predictions
from hockey.features import FeatureRow, Features
from hockey.game import Play
from streaming.records import Retraction, ShotFacts
from streaming.scoring.captions import Captions
from streaming.scoring.game_state import GameState, Memory, Version, Waymark


@dataclass(slots=True, eq=False)
class Stretch:
    """Consecutive rows of one game, which the engine runs from one starting state."""

    game: GameState
    features: Features
    captions: Captions
    start: Memory | Stretch  # or the one that it goes on from
    round: int  # the engine runs it after that one, and after the game's earlier stretches
    waymark: Waymark | None = None  # at its start
    version: Version | None = None  # that its last row brings the game to, if any
    retractions: list[Retraction] = field(default_factory=list)
    # Each of these columns ends with the last play, and the later ones may begin later.
    rows: list[FeatureRow] = field(default_factory=list)  # with the opening's, if it has that
    plays: list[Play] = field(default_factory=list)
    scores: list[tuple[int, int]] = field(default_factory=list)  # after each play
    revs: list[int] = field(default_factory=list)  # of those to publish
    news: int = 0  # how many are scored for the first time
    # What the engine adds.
    end: Memory | None = None
    until: int = 0  # the row after its last, among the round's
    shots: dict[int, ShotFacts] = field(default_factory=dict)  # to publish, by that row

    @property
    def memory(self) -> Memory:
        """At its start, once the engine has come that far."""
        memory = self.start.end if isinstance(self.start, Stretch) else self.start
        assert memory
        return memory

    @property
    def published(self) -> range:
        """Those rows."""
        return range(self.until - len(self.revs), self.until)

    def captioned(self, model: str) -> tuple[list[Play], list[object]]:
        """The plays to publish, and for each what all its records say of it."""
        skipped, game = len(self.plays) - len(self.revs), self.game
        plays, scores = self.plays[skipped:], self.scores[skipped:]
        return plays, self.captions.about(game.id, game.run, model, plays, scores, self.revs)


class Round(NamedTuple):
    """Stretches that the engine has run together."""

    stretches: list[Stretch]
    predictions: Predictions
