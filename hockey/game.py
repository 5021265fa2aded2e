"""Games and plays as every feed delivers them, and as they travel on the wire."""

from collections.abc import Callable
from operator import attrgetter
from typing import Annotated, Literal

from msgspec import Meta, Struct

from hockey.rink import Rink

PERIODS, PERIOD_SECONDS = 3, 1200  # unless the rules say otherwise
MOST_PERIODS, LONGEST_PERIOD = 4, 1800  # of regulation
LAST_PERIOD = 20
NHL = "nhl"
MAX_PLAYS = 10_000  # in one game; dense tracking has about 4,000

# The actions that rules and records depend on. Any other is kept, and moves the clock.
SHOT = "shot"  # an unblocked attempt
BLOCKED_SHOT = "blocked_shot"
UNSEEN_GOAL = "unseen_goal"  # a goal whose shot the feed lacks: it counts, and has no xG
FACEOFF = "faceoff"
PENALTY = "penalty"
STOPPAGE = "stoppage"
PERIOD_START = "period_start"
PERIOD_END = "period_end"
GAME_END = "game_end"

Side = Literal["home", "away"]
SIDES: tuple[Side, Side] = ("home", "away")
Outcome = Literal["goal", "saved", "missed"]
Position = Literal["C", "L", "R", "F", "D", "G"]
Coverage = Literal["attempts", "on_goal", "goals"]  # which shots the scorers list
Id = Annotated[str, Meta(min_length=1, max_length=128)]
Text = Annotated[str, Meta(max_length=200)]
Skaters = Annotated[int, Meta(ge=3, le=6)]
Period = Annotated[int, Meta(ge=1, le=LAST_PERIOD)]
Clock = Annotated[int, Meta(ge=0, le=LONGEST_PERIOD)]  # seconds gone in the period
Place = tuple[int, int, int]


class Record(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """Unknown fields are refused: a misspelt `outcome` would otherwise lose a goal."""


class Team(Record, frozen=True):
    id: Id
    name: Text
    abbrev: Text


class Player(Record, frozen=True):
    id: Id
    name: Text
    side: Side
    position: Position | None = None
    number: Annotated[int, Meta(ge=0, le=999)] | None = None


class Rules(Record, frozen=True):
    """With neither a shootout nor draws, overtime periods follow until a goal."""

    overtime_seconds: Annotated[int, Meta(ge=0, le=PERIOD_SECONDS)] = 300  # 0 for no overtime
    overtime_skaters: Annotated[int, Meta(ge=3, le=5)] = 3
    shootout: bool = True
    shootout_rounds: Annotated[int, Meta(ge=1, le=10)] = 3
    periods: Annotated[int, Meta(ge=1, le=MOST_PERIODS)] = PERIODS
    period_seconds: Annotated[int, Meta(ge=300, le=LONGEST_PERIOD)] = PERIOD_SECONDS
    draws: bool = False  # a game that is level after any overtime ends so
    short_handed_goal_ends_minor: bool = False

    def __post_init__(self) -> None:
        if 0 < self.overtime_seconds < 60:
            raise ValueError("`overtime_seconds` is in seconds: at least 60, or 0 for no overtime")
        if self.draws and self.shootout:
            raise ValueError("rules with `draws` need `shootout` to be false")
        if not (self.overtime_seconds or self.shootout or self.draws):
            raise ValueError("rules with no overtime need a `shootout` or `draws`")

    @property
    def regulation(self) -> int:
        """In seconds."""
        return self.periods * self.period_seconds

    @property
    def last_timed_period(self) -> int:
        """The one that a shootout or a draw follows."""
        if self.shootout or self.draws:
            return self.periods + (self.overtime_seconds > 0)
        return LAST_PERIOD

    def is_shootout(self, period: int) -> bool:
        return self.shootout and period > self.periods + (self.overtime_seconds > 0)

    def length(self, period: int) -> int:
        """In seconds."""
        if period <= self.periods:
            return self.period_seconds
        return 0 if self.is_shootout(period) else self.overtime_seconds

    def overruns(self, period: int, clock: int) -> bool:
        """An overtime may outlast these rules, and be followed in doubt, but not outlast any."""
        return clock > (self.period_seconds if period <= self.periods else PERIOD_SECONDS)

    def second(self, period: int, clock: int) -> int:
        """Since the start of the game. A short overtime takes up as much as a period does."""
        if period <= self.periods + 1:
            return (period - 1) * self.period_seconds + clock
        longest = max(self.period_seconds, self.overtime_seconds)
        return self.regulation + (period - self.periods - 1) * longest + clock


STANDARD_RULES = Rules()
PLAYOFF_RULES = Rules(overtime_seconds=PERIOD_SECONDS, overtime_skaters=5, shootout=False)


class Header(Record, frozen=True):
    """What is known before the puck drops. It has no score or state: those come from plays."""

    home: Team
    away: Team
    roster: Annotated[tuple[Player, ...], Meta(max_length=120)] = ()
    rules: Rules = Rules()
    date: Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\d$")] | None = None
    venue: Text | None = None
    odds: Annotated[float, Meta(gt=0, lt=1)] | None = None  # pregame chance of a home win
    simulated: bool = False
    league: Id | None = None  # team and player ids mean something only within it
    coverage: Coverage = "attempts"
    rink: Rink = Rink()
    replay: bool = False  # it is being played again, as for a rehearsal

    def has_xg(self, action: str, period: int) -> bool:
        """Where only goals are listed, xG would be a measure of nothing."""
        return action == SHOT and self.coverage != "goals" and not self.rules.is_shootout(period)

    def spot(self, play: "Play") -> tuple[float | None, float | None]:
        """A play's x and y as they are published: in feet, on the standard rink."""
        x, y = self.rink.standard(play.x or 0.0, play.y or 0.0)
        return None if play.x is None else x, None if play.y is None else y


class Play(Record, frozen=True):
    """One event. Skaters and goalies are those on the ice as it happens."""

    id: Id
    period: Period
    clock: Clock
    action: Id
    rank: Annotated[int, Meta(ge=0, le=MAX_PLAYS)] = 0  # among the plays of its second
    side: Side | None = None  # the acting team: the shooter's, the faceoff winner's, the offender's
    player: Id | None = None
    opponent: Id | None = None  # who lost the draw, took the hit, blocked or drew the penalty
    goalie: Id | None = None  # who faces a shot
    # From centre ice, in the rink's units, with the acting team attacking the net at positive x.
    x: Annotated[float, Meta(ge=-100, le=100)] | None = None
    y: Annotated[float, Meta(ge=-50, le=50)] | None = None
    outcome: Outcome | None = None
    detail: Text | None = None  # a shot's type, a stoppage's reason, a penalty's offence
    minutes: Annotated[int, Meta(ge=0, le=60)] | None = None  # a penalty's length
    penalty_shot: bool = False
    home_skaters: Skaters = 5
    away_skaters: Skaters = 5
    home_net_empty: bool = False
    away_net_empty: bool = False
    assists: Annotated[tuple[Id, ...], Meta(max_length=2)] = ()  # on a goal, the last passer first

    def __post_init__(self) -> None:
        if self.assists and self.outcome != "goal":
            raise ValueError(f"play {self.id}: only a goal has `assists`")
        if self.action == SHOT:
            if self.outcome is None or self.side is None:
                raise ValueError(f"play {self.id}: a shot needs a `side` and an `outcome`")
        elif self.action == UNSEEN_GOAL:
            if self.outcome != "goal" or self.side is None:
                raise ValueError(f"play {self.id}: an unseen goal needs a `side`, and is a `goal`")
        elif self.outcome is not None:
            raise ValueError(f"play {self.id}: only the action `shot` has an `outcome`")
        elif self.action.lower() in ("goal", SHOT):
            raise ValueError(f"play {self.id}: a goal or shot has the action `shot`, in lower case")

    @property
    def place(self) -> Place:
        return self.period, self.clock, self.rank


class Game(Struct, frozen=True):
    id: str
    header: Header
    plays: list[Play]  # in game order


# The sort key of plays. The id settles a shared place, so that arrival order never does.
game_order: Callable[[Play], tuple[int, int, int, str]] = attrgetter(
    "period", "clock", "rank", "id"
)


def other(side: Side) -> Side:
    return "away" if side == "home" else "home"
