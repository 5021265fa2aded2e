"""What one poll of any provider says of a game in progress, beyond its plays."""

from dataclasses import dataclass
from datetime import datetime

from hockey.errors import RinkcastError
from hockey.game import GAME_END, PERIOD_END, PERIOD_START, Game, Play, Side

Moment = tuple[int, int]  # a period and the seconds gone in it
MARKS = PERIOD_START, PERIOD_END, GAME_END  # the plays that a reader may add by itself


class UnknownRules(RinkcastError):
    """The game is of a kind that cannot be scored rightly."""


@dataclass(frozen=True)
class Snapshot:
    game: Game
    moment: Moment  # by the arena's clock, if that comes in one answer with the plays
    score: dict[Side, int | None]  # by the feed's header, which is kept apart from its plays
    over: bool = False
    called_off: bool = False
    start: float | None = None  # scheduled, in seconds since 1970
    running: int | None = None  # the seconds that the clock shows, if it is running
    faults: tuple[str, ...] = ()  # of the plays that were left out
    doubt: str | None = None
    shooters: int = 0  # a team's attempts in a shootout before anyone may shoot again
    closing: int = 0  # the last plays that come of another answer, which may be newer

    @property
    def last_listed(self) -> Play | None:
        """The play that tells how recent the list of plays is."""
        plays = self.game.plays
        return plays[-1 - self.closing] if len(plays) > self.closing else None


def timestamp(text: str | None) -> float | None:
    try:
        return datetime.fromisoformat(text or "").timestamp()
    except ValueError:
        return None
