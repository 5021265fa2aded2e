"""Rinks. The model and the graphics use the standard one, in feet from centre ice."""

from functools import cached_property
from typing import Literal

from msgspec import Struct

HALF_LENGTH, HALF_WIDTH = 100, 42.5
BLUE_LINE = 25
GOAL_LINE = 89

FEET = {"feet": 1.0, "metres": 1 / 0.3048}
LENGTHS, WIDTHS, GOAL_LINES = (130, 201), (59, 101), (3, 20)  # feet: the least and the most
IIHF_GOAL_LINE = 4 * FEET["metres"]
SLACK = 8  # feet beyond the boards that a scorer may put a shot
HUDDLE = 31, 16  # feet from centre ice, along and across: a whole rink, if metres pass for feet
# None of 5,867 real games began with so many shots in there, or a shot among so many plays.
HUDDLED_SHOTS, HUDDLED_PLAYS = 3, 2


class Rink(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, dict=True):
    """Its size, and the units of that and of every play's place."""

    length: float = 2.0 * HALF_LENGTH
    width: float = 2 * HALF_WIDTH
    units: Literal["feet", "metres"] = "feet"
    goal_line: float | None = None  # from the end boards: 11 feet, or 4 m on a rink under 199 feet

    def __post_init__(self) -> None:
        foot = 1 / FEET[self.units]
        for name, (least, most) in (
            ("length", LENGTHS),
            ("width", WIDTHS),
            ("goal_line", GOAL_LINES),
        ):
            value = getattr(self, name)
            if value is not None and not least * foot <= value <= most * foot:
                raise ValueError(
                    f"a rink's `{name}` is {least * foot:.3g} to {most * foot:.3g} {self.units}, "
                    f"not {value:g}"
                )

    @cached_property
    def _shift(self) -> float:
        """Feet from this rink's goal line out to the standard one's."""
        length = self.length * FEET[self.units]
        usual = HALF_LENGTH - GOAL_LINE if length >= 199 else IIHF_GOAL_LINE
        behind = usual if self.goal_line is None else self.goal_line * FEET[self.units]
        return GOAL_LINE - (length / 2 - behind)

    @cached_property
    def is_standard(self) -> bool:
        return self.units == "feet" and not self._shift

    def standard(self, x: float, y: float) -> tuple[float, float]:
        """The place on the standard rink that is as far from the net. The neutral zone gives."""
        if self.is_standard:
            return x, y
        feet, shift = FEET[self.units], self._shift
        x, y = x * feet, y * feet
        return round(x + shift * max(-1, min(1, x / BLUE_LINE)), 2), round(y, 2)

    def own(self, x: float, y: float) -> tuple[float, float]:
        """From the standard rink to this one, and within its boards."""
        feet, shift = FEET[self.units], self._shift
        x -= shift * max(-1, min(1, x / (BLUE_LINE + shift)))
        x, y = (
            round(max(-size / 2, min(size / 2, place / feet)), 2)
            for place, size in ((x, self.length), (y, self.width))
        )
        return x, y


STANDARD_RINK = Rink()


class Places:
    """Whether a game's shots can be in the rink's units."""

    def __init__(self, rink: Rink) -> None:
        self._rink, self._feet = rink, FEET[rink.units]
        self._boards = rink.length / 2 * self._feet + SLACK, rink.width / 2 * self._feet + SLACK
        self._stray: str | None = None
        self._shots = self._off_centre = 0
        self._shots_huddle = self._all_huddle = True

    def add(self, id: str, x: float, y: float, shot: bool) -> None:
        if not (shot or self._all_huddle):
            return
        along, across = abs(x) * self._feet, abs(y) * self._feet
        self._shots += shot
        self._off_centre += bool(x or y)
        if along > HUDDLE[0] or across > HUDDLE[1]:
            self._all_huddle = False
            self._shots_huddle &= not shot
        if shot and (along > self._boards[0] or across > self._boards[1]) and not self._stray:
            rink = self._rink
            self._stray = (
                f"play {id} is at ({x:g}, {y:g}), off the header's rink of "
                f"{rink.length:g} by {rink.width:g} {rink.units}"
            )

    @property
    def doubt(self) -> str | None:
        at_once = self._shots and self._all_huddle and self._off_centre >= HUDDLED_PLAYS
        if at_once or (self._shots_huddle and self._shots >= HUDDLED_SHOTS):
            return (
                f"every shot is from near centre ice, so places cannot be in {self._rink.units}: "
                "see the `units` of the header's `rink`"
            )
        return self._stray
