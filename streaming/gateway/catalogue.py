"""The graphics, as the pages' own catalogue has them: their settings, and the room they take."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta

from streaming.gateway.refusal import Refusal
from streaming.records.control import GraphicSettings

PAGES = Path(__file__).parent / "pages"
CATALOGUE = json.loads((PAGES / "graphics" / "catalogue.json").read_text(encoding="utf-8"))
GRAPHICS: dict[str, Any] = CATALOGUE["overlays"]
OF_A_TAKE = ("position", "scale", "caption")  # the other shared settings are the channel's
OF_ONE_GAME: list[str] = CATALOGUE["of_one_game"]
OF_THE_LEAGUE = "around-the-league"
STAGE, MARGINS = (1920, 1080), (100, 60)


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def meets(self, other: Box) -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


def box_of(graphic: str, settings: GraphicSettings) -> Box:
    """The most that it can cover."""
    position = str(settings.get("position") or GRAPHICS[graphic]["position"])
    starts, ends = [], []
    for axis, (near, far) in enumerate([("left", "right"), ("top", "bottom")]):
        size = GRAPHICS[graphic]["size"][axis] * float(settings.get("scale", 1))
        share = 0 if near in position else 1 if far in position else 0.5
        starts.append(MARGINS[axis] + share * (STAGE[axis] - 2 * MARGINS[axis] - size))
        ends.append(starts[-1] + size)
    return Box(*starts, *ends)


def check_graphic(graphic: str) -> None:
    if graphic not in GRAPHICS:
        raise Refusal(404, f"the graphics are {', '.join(GRAPHICS)}")


@cache
def _types(graphic: str) -> dict[str, Any]:
    fields = {name: CATALOGUE["settings"][name] for name in OF_A_TAKE}
    types: dict[str, Any] = {}
    for name, field in (fields | GRAPHICS[graphic].get("settings", {})).items():
        if "enum" in field:
            types[name] = Literal[tuple(field["enum"])]
        elif field["type"] == "string":
            types[name] = Annotated[str, Meta(max_length=200)]
        else:
            kind: Any = int if field["type"] == "integer" else float
            types[name] = Annotated[kind, Meta(ge=field["minimum"], le=field["maximum"])]
    return types


def checked(graphic: str, given: Mapping[str, object]) -> GraphicSettings:
    """Numbers may come as text, and ids as numbers."""
    types, settings = _types(graphic), {}
    for name, value in given.items():
        if name not in types:
            raise Refusal(400, f"{graphic} has no setting `{name}`, only {', '.join(types)}")
        try:
            plain = str(value) if type(value) in (int, float) else value
            settings[name] = msgspec.convert(plain, types[name], strict=False)
        except msgspec.ValidationError as error:
            raise Refusal(400, f"`{name}`: {error}") from None
    return {name: value for name, value in settings.items() if value != ""}
