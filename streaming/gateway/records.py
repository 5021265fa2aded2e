"""The output records, as far as the gateway reads them, checked as they are decoded."""

from functools import lru_cache
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Raw, Struct

from hockey.game import PERIOD_SECONDS, Header, Id, Outcome, Place, Side
from hockey.scoreboard import Status, Strength
from streaming.gaps import Gaps

# The bounds also keep out NaN and infinity, and leave room for single precision's rounding.
Chance = Annotated[float, Meta(ge=-0.001, le=1.001)]
Number = Annotated[float, Meta(ge=-1e6, le=1e6)]
Clock = Annotated[int, Meta(ge=0, le=PERIOD_SECONDS)]
LAST_PERIOD = 20
Period = Annotated[int, Meta(ge=1, le=LAST_PERIOD)]


class Stamped(Struct, gc=False):
    version: Literal[1]
    game: Id
    run: int
    rev: int


class Score(Struct, gc=False):
    home: int
    away: int
    chance: Chance


class Shootout(Struct, gc=False):
    home: tuple[bool, ...]
    away: tuple[bool, ...]


class Standing(Stamped, gc=False):
    """A `game` record: how the game stands."""

    kind: Literal["game"]
    model: str
    header: Raw  # most of the record's bytes, and the same all night
    status: Status
    plays: int
    play: str | None
    period: Period
    clock: Clock
    period_name: str
    time_left: str
    home: str
    away: str
    home_score: int
    away_score: int
    shootout: Shootout
    home_xg: Number | None
    away_xg: Number | None
    home_win: Chance
    overtime: Chance
    margin: Number
    margin_probs: tuple[Chance, ...]
    scores: tuple[Score, ...]
    source: str | None = None
    doubt: str | None = None


class Heartbeat(Struct, gc=False):
    version: Literal[1]
    game: Id
    run: int
    sent: int
    every: Annotated[float, Meta(gt=0, le=3600)]
    source: str | None = None
    stands: int | None = None
    unplaced: Gaps = ()

    @property
    def homeless(self) -> bool:
        """It tells of records that came where the game is not, and vouches for nothing."""
        return self.source is not None and self.stands is None


class Retraction(Stamped, gc=False):
    play: str
    retracted: Literal[True]


class AboutPlay(Stamped, gc=False):
    play: str
    order: Place
    period: Period
    clock: Clock
    period_name: str
    time_left: str
    home_score: int
    away_score: int
    action: str
    outcome: Outcome | None
    side: Side | None
    player: str | None
    player_name: str | None

    @property
    def facts(self) -> tuple[object, ...]:
        """What an official can correct. Numbers change with every earlier play; these do not."""
        return self.period, self.clock, self.action, self.outcome, self.side, self.player


class Forecast(AboutPlay, gc=False):
    home_win: Chance


class Xg(AboutPlay, gc=False):
    side: Side
    xg: Chance
    strength: Strength
    skaters: str
    x: Number | None
    y: Number | None
    shot_type: str | None
    goalie: str | None
    goalie_name: str | None
    home_xg: Number
    away_xg: Number


class Embedding(AboutPlay, gc=False):
    player: str
    known: bool
    mean: Annotated[tuple[Number, ...], Meta(min_length=2, max_length=1024)]


UNREADABLE = (ValueError, RecursionError)  # what decoding a bad record raises
PLAY_TOPICS: dict[str, type[AboutPlay]] = {
    "forecasts": Forecast,
    "xg": Xg,
    "embeddings": Embedding,
}
_decoders = {base: msgspec.msgpack.Decoder(kind).decode for base, kind in PLAY_TOPICS.items()}
_decode_retraction = msgspec.msgpack.Decoder(Retraction).decode
_decode_standing = msgspec.msgpack.Decoder(Standing).decode
decode_heartbeat = msgspec.msgpack.Decoder(Heartbeat).decode


def decode_play(base: str, value: bytes) -> AboutPlay | Retraction:
    try:
        return _decoders[base](value)
    except msgspec.ValidationError as error:
        try:
            return _decode_retraction(value)
        except msgspec.ValidationError:
            raise error from None


def decode_standing(value: bytes) -> Standing:
    standing = _decode_standing(value)
    standing.header = _shared_header(bytes(standing.header))
    return standing


@lru_cache(maxsize=4096)
def _shared_header(packed: bytes) -> Raw:
    """One checked copy for all of a game's records."""
    msgspec.msgpack.decode(packed, type=Header)
    return Raw(packed)


def header_of(standing: Standing) -> Header:
    return msgspec.msgpack.decode(standing.header, type=Header)
