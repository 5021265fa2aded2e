"""The messages of the rehearsals topic: cues for a running replay, and where it stands."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hockey.game import Clock, Id, Period

Command = Literal["pause", "resume", "speed", "jump", "next-goal", "pregame"]


class Cue(Struct, frozen=True, tag="cue", tag_field="kind"):
    version: Literal[1]
    id: Id
    command: Command
    game: Id | None = None  # nil for all that are being replayed
    speed: Annotated[float, Meta(gt=0, le=100_000)] | None = None
    period: Period | None = None
    time_left: Clock | None = None  # in seconds; nil for the start of the period

    def __post_init__(self) -> None:
        needed = {"speed": "speed", "jump": "period"}.get(self.command)
        if needed and getattr(self, needed) is None:
            raise ValueError(f"`{self.command}` needs a `{needed}`")


class Position(Struct, frozen=True, tag="position", tag_field="kind"):
    version: Literal[1]
    game: Id
    paused: bool
    speed: float
    clock: str  # as `2nd 4:07`, or `Pregame`
    answers: Id | None = None  # the cue
    refusal: str | None = None
