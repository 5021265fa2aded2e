"""Every message on the input and output topics, typed, once.

The scorer builds these, and the gateway, the tables and the JSON Schema are read off them. A field
that was added within a version has a default, so that stored records still open.
"""

from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec import Meta, Raw, Struct

from hockey.changes import Changes as Changes
from hockey.changes import Check as Check
from hockey.changes import Every, Override
from hockey.game import (
    Clock,
    Header,
    Id,
    Outcome,
    Period,
    Place,
    Play,
    Side,
)
from hockey.scoreboard import Status, Strength
from streaming.records.control import Control
from streaming.records.models import Release
from streaming.records.rehearsals import Cue, Position

# The bounds also keep out NaN and infinity, and leave room for single precision's rounding.
Chance = Annotated[float, Meta(ge=-0.001, le=1.001)]
Number = Annotated[float, Meta(ge=-1e6, le=1e6)]


class Output(Struct, gc=False):
    version: Literal[1]
    kind: str


class Stamped(Output):
    game: Id
    run: int
    model: str
    rev: int


class Retraction(Stamped):
    """Withdraws a play's earlier records of its kind."""

    kind: Literal["embedding", "xg", "forecast"]
    play: str
    retracted: Literal[True]


class Scoreline(Stamped):
    period: Period
    clock: Clock
    period_name: str
    time_left: str
    home: str
    away: str
    home_score: int
    away_score: int


class AboutPlay(Scoreline):
    play: str
    order: Place
    action: str
    outcome: Outcome | None
    side: Side | None
    player: str | None
    player_name: str | None

    @property
    def facts(self) -> tuple[object, ...]:
        """What an official can correct. Numbers change with every earlier play; these do not."""
        return self.period, self.clock, self.action, self.outcome, self.side, self.player


class EmbeddingRecord(AboutPlay):
    """The posterior over z_r, for a play with a player."""

    kind: Literal["embedding"]
    player: str
    known: bool
    mean: Annotated[list[Number], Meta(min_length=2, max_length=1024)]
    std: list[Number]


class ShotFacts(Struct, gc=False):
    xg: Chance
    home_xg: Number
    away_xg: Number
    x: Number | None
    y: Number | None
    strength: Strength
    skaters: str
    shot_type: str | None
    goalie: str | None
    goalie_name: str | None


class Score(Struct, gc=False):
    home: int
    away: int
    chance: Chance


class Chances(Struct, gc=False):
    """The forecast."""

    home_win: Chance
    overtime: Chance  # that the game goes beyond regulation, if only to a shootout
    margin: Number
    margin_probs: list[Chance]
    scores: list[Score]


def joined(base: type[Struct], more: type[Struct]) -> Any:
    """A struct with the fields of both. msgspec allows only one base that has any."""
    fields = [(field.name, field.type) for field in msgspec.structs.fields(more)]
    return msgspec.defstruct(base.__name__ + more.__name__, fields, bases=(base,))


if TYPE_CHECKING:

    class _Shot(ShotFacts, AboutPlay): ...

    class _Forecast(Chances, AboutPlay): ...

    class _Game(Chances, Scoreline): ...

else:
    _Shot, _Forecast = joined(AboutPlay, ShotFacts), joined(AboutPlay, Chances)
    _Game = joined(Scoreline, Chances)


class XgRecord(_Shot):
    """An unblocked attempt outside a shootout."""

    kind: Literal["xg"]
    side: Side


class GoalFacts(Struct, frozen=True, gc=False):
    assists: tuple[str, ...]  # as far as the feed lists them, the last passer first
    strength: Strength
    goalie: str | None


class ForecastRecord(_Forecast):
    """As things stand after a play."""

    kind: Literal["forecast"]
    draw: Chance = 0.0
    opponent_name: str | None = None  # who blocked the shot, lost the draw or took the hit
    minutes: int | None = None  # a penalty's length
    goal: GoalFacts | None = None


class NextScorer(Struct, gc=False):
    player: str
    chance: Chance  # that the game's next goal, if there is one, is this player's


class Shootout(Struct, gc=False):
    home: tuple[bool, ...]
    away: tuple[bool, ...]


RulingState = Literal["standing", "merged", "lapsed", "unclear"]


class Ruling(Struct, frozen=True, gc=False):
    """An operator's correction: `merged` if the feed agrees, `lapsed` if its play is gone."""

    override: Override
    state: RulingState
    question: str | None = None
    # What to send for each answer. Nil stands for releasing it.
    yes: Override | None = None
    no: Override | None = None


class GameRecord(_Game):
    """How a game stands now."""

    kind: Literal["game"]
    header: Raw  # most of the record's bytes, and the same all night: see `read_header`
    status: Status
    plays: int
    play: str | None
    shootout: Shootout
    home_xg: Number | None
    away_xg: Number | None
    source: str | None = None
    doubt: str | None = None
    draw: Chance = 0.0
    scorers: list[NextScorer] = msgspec.field(default_factory=list)
    model_date: date | None = None  # of the latest game of this league that the model knows
    overrides: tuple[Ruling, ...] = ()

    def __post_init__(self) -> None:
        self.header = _checked(bytes(self.header))[0]

    @property
    def away_win(self) -> float:
        return max(0.0, 1 - self.home_win - self.draw)

    def read_header(self) -> Header:
        return _checked(bytes(self.header))[1]


@lru_cache(maxsize=1024)
def _checked(packed: bytes) -> tuple[Raw, Header]:
    """One copy for all of a game's records."""
    return Raw(packed), msgspec.msgpack.decode(packed, type=Header)


Need = Literal["play", "retraction", "header", "next", "all", "check", "source"]


class Gap(Struct, frozen=True, omit_defaults=True, gc=False):
    run: int
    need: Need  # `check` is a check that failed, and `source` the source's own doubt
    cause: str
    play: str | None = None
    wanted: Play | None = None  # that play, if it was sound in itself
    held: bool = False  # the worker has it, and waits for the header


Gaps = tuple[Gap, ...]


class Heartbeat(Stamped):
    """A worker's word that it has come this far. It vouches for the `game` record at `stands`."""

    kind: Literal["heartbeat"]
    sent: int
    every: Every
    source: str | None = None
    stands: int | None = None
    digest: int | None = None
    doubt: str | None = None
    resend: bool = False
    unplaced: Gaps = ()

    @property
    def homeless(self) -> bool:
        """It tells of records that came where the game is not, and vouches for nothing."""
        return self.source is not None and self.stands is None


class Rejected(Output):
    """An input record that was not applied."""

    kind: Literal["rejected"]
    game: str | None
    cause: str
    topic: str
    partition: int
    offset: int
    value: bytes | None
    run: int | None = None
    run_refused: bool = False


PlayRecord = EmbeddingRecord | XgRecord | ForecastRecord
AnyOutput = PlayRecord | Retraction | GameRecord | Heartbeat | Rejected
KINDS: dict[str, tuple[type[AnyOutput], str]] = {  # each with its topic
    "embedding": (EmbeddingRecord, "embeddings"),
    "xg": (XgRecord, "xg"),
    "forecast": (ForecastRecord, "forecasts"),
    "game": (GameRecord, "games"),
    "heartbeat": (Heartbeat, "heartbeats"),
    "rejected": (Rejected, "rejected"),
}
PLAY_TOPICS = tuple(topic for kind, topic in KINDS.values() if issubclass(kind, AboutPlay))


def schemas(*types: Any, template: str) -> tuple[tuple[dict[str, Any], ...], dict[str, Any]]:
    """JSON Schema: a reference for each type, and all that these refer to."""
    (header, _, *references), parts = msgspec.json.schema_components(
        (Header, GameRecord, *types), ref_template=template
    )
    parts["GameRecord"]["properties"]["header"] = header
    return tuple(references), parts


def json_schema() -> dict[str, Any]:
    kinds = (
        Changes,
        *(kind for kind, _ in KINDS.values()),
        Retraction,
        Release,
        Control,
        Cue,
        Position,
    )
    references, parts = schemas(*kinds, template="#/$defs/{name}")
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "title": "rinkcast records", "anyOf": references, "$defs": parts}
