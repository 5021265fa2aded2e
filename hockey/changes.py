"""The input record, which travels on the wire and, holding a whole game, is our own game file."""

import zlib
from collections.abc import Sequence
from typing import Annotated, Any, Final, Literal

import msgspec
from msgspec import Meta

from hockey.game import (
    MAX_PLAYS,
    SIDES,
    Clock,
    Header,
    Id,
    Outcome,
    Period,
    Play,
    Record,
    Rules,
    Side,
    Text,
)

VERSION: Final = 1
MAX_OVERRIDES = 64  # in one game
REPLACED = ("player", "outcome", "x", "y", "detail")  # what of a play an override can replace

Every = Annotated[float, Meta(gt=0, le=3600)]  # seconds until the next heartbeat
# The bound refuses micro- and nanoseconds, which would outrank every later run for good.
Run = Annotated[int, Meta(ge=0, lt=10**13)]


def unknown_version(version: object) -> str:
    return f"the record has format version {version}, and this rinkcast reads version {VERSION}"


def digest(header: Header | None, plays: Sequence[Play]) -> int:
    """Of plays in game order."""
    return zlib.crc32(msgspec.msgpack.encode((header, plays)))


class Check(Record, frozen=True):
    """What the source holds once a record is applied. A reader holds its own game against it."""

    plays: int | None = None
    home_goals: int | None = None  # without the shootout
    away_goals: int | None = None
    digest: int | None = None
    doubt: Text | None = None  # why the source itself may be wrong

    def failure(
        self, header: Header | None, plays: Sequence[Play], holder: str = "the worker"
    ) -> str | None:
        """How a game, with its plays in game order, differs from the source's."""
        if self.home_goals is not None or self.away_goals is not None:
            rules = header.rules if header else Rules()
            goals = [
                p.side for p in plays if p.outcome == "goal" and not rules.is_shootout(p.period)
            ]
            for side, theirs in zip(SIDES, (self.home_goals, self.away_goals), strict=True):
                if theirs not in (None, ours := goals.count(side)):
                    return f"the source has {theirs} {side} goals, and {holder} {ours}"
        if self.plays not in (None, len(plays)):
            return f"the source and {holder} have different numbers of plays"
        if self.digest is not None and self.digest != digest(header, plays):
            return f"the source's header or plays differ from {holder}'s"
        return None


class Override(Record, frozen=True):
    """An operator's correction, which stands against the feed until it is released."""

    id: Annotated[str, Meta(min_length=1, max_length=64)]
    kind: Literal["add", "change", "strike"]
    # Where the play was seen, to know it by under another id. An added goal goes there.
    side: Side
    period: Period
    clock: Clock
    play: Id | None = None  # the feed's; for an added goal, the one that it has become
    goal: bool = False  # that play was a goal
    # What stands in place of the feed's.
    player: Id | None = None
    outcome: Outcome | None = None
    x: Annotated[float, Meta(ge=-100, le=100)] | None = None
    y: Annotated[float, Meta(ge=-50, le=50)] | None = None
    detail: Text | None = None
    others: tuple[Id, ...] = ()  # goals and overrides that are known not to be this one
    twin: Id | None = None  # a goal of which the struck one may be a second listing

    def __post_init__(self) -> None:
        if self.kind != "add" and self.play is None:
            raise ValueError(f"a `{self.kind}` needs its `play`")
        if self.kind != "change" and self.outcome:
            raise ValueError("only a `change` has an `outcome`")
        if (self.x is None) != (self.y is None):
            raise ValueError("give both `x` and `y`, or neither")

    @property
    def replacements(self) -> dict[str, Any]:
        return {name: value for name in REPLACED if (value := getattr(self, name)) is not None}

    @property
    def asserts(self) -> bool:
        """That there is a goal."""
        return self.kind == "add" or self.outcome == "goal"

    @property
    def denies(self) -> bool:
        return self.kind == "strike" or self.outcome in ("saved", "missed")


class Changes(Record, frozen=True):
    """An input record: changes to one game, applied as a whole."""

    version: int
    game: Id
    run: Run
    header: Header | None = None
    plays: Annotated[tuple[Play, ...], Meta(max_length=MAX_PLAYS)] = ()
    retract: Annotated[tuple[Id, ...], Meta(max_length=MAX_PLAYS)] = ()
    heartbeat: Every | None = None
    check: Check | None = None
    overrides: Annotated[tuple[Override, ...], Meta(max_length=MAX_OVERRIDES)] = ()
    release: Annotated[tuple[Id, ...], Meta(max_length=MAX_OVERRIDES)] = ()  # of overrides

    @property
    def is_one_play(self) -> bool:
        """And nothing else, as most records are."""
        more = self.header or self.retract or self.heartbeat or self.check
        return len(self.plays) == 1 and not (more or self.overrides or self.release)

    def __post_init__(self) -> None:
        if len(self.plays) + len(self.retract) > 1:
            seen = set()
            for id in (*(play.id for play in self.plays), *self.retract):
                if id in seen:
                    raise ValueError(f"a play's id appears twice among `plays` and `retract`: {id}")
                seen.add(id)
