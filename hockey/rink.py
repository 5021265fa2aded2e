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

    def standard(self, x: float, y: float) -> tuple[float, float]:
        """The place on the standard rink that is as far from the net. The neutral zone gives."""
        feet, shift = FEET[self.units], self._shift
        if not shift and feet == 1:
            return x, y
        x, y = x * feet, y * feet
        return round(x + shift * max(-1, min(1, x / BLUE_LINE)), 2), round(y, 2)
