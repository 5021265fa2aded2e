"""The messages of the control topic. The latest of each key says how that part of a channel is."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hockey.game import Id

MAX_DELAY = 900
Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$(?!\n)")]
Seconds = Annotated[float, Meta(gt=0, le=3600)]
Colour = Annotated[str, Meta(pattern="^#[0-9a-fA-F]{6}$", max_length=7)]
GraphicSettings = dict[str, str | int | float]


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    """Takes a graphic by itself, over any that is in its way."""

    on: Literal["goal", "intermission", "final"]
    take: Name
    seconds: Seconds = 8
    settings: GraphicSettings = {}


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    game: Id | None = None
    team: Id | None = None  # an abbreviation
    league: Id | None = None  # the team's, if another has one of that name
    delay: Annotated[float, Meta(ge=0, le=MAX_DELAY)] = 0
    theme: Name = "default"
    colors: Annotated[dict[Id, Colour], Meta(max_length=200)] = {}  # by team
    rules: Annotated[tuple[Rule, ...], Meta(max_length=16)] = ()

    def __post_init__(self) -> None:
        if self.game and self.team:
            raise ValueError("a channel follows a `game` or a `team`, not both")


class Control(Struct, frozen=True, omit_defaults=True):
    version: Literal[1]
    kind: Literal["settings", "take", "out", "clear", "hold", "release"]
    channel: Name
    stamp: Annotated[int, Meta(ge=0, lt=10**13)]  # milliseconds; above all before it in its channel
    settings: Settings | None = None
    graphic: Name | None = None
    taken_with: GraphicSettings = {}
    seconds: Seconds | None = None  # on air
    game: Id | None = None  # that it is good for, if it names a player, a play or a period

    @property
    def slot(self) -> str:
        """Its key is the channel's name, a slash, and this."""
        return (
            f"graphic/{self.graphic}"
            if self.graphic
            else {"release": "hold"}.get(self.kind, self.kind)
        )
