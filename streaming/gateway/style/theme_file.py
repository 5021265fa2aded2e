"""A theme's folder as its owner wrote it: `theme.toml`, and the files that this names."""

import io
import tomllib
import zlib
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from xml.etree import ElementTree

import msgspec
from msgspec import Meta, Struct

FILE = "theme.toml"
MOST_BYTES = 8 * 2**20  # of a font or a logo
SVG = "{http://www.w3.org/2000/svg}svg"
PICTURES = ("PNG", "JPEG", "WEBP")

Colour = Annotated[str, Meta(pattern="^#([0-9a-fA-F]{3}){1,2}$", max_length=7)]
Glass = Annotated[str, Meta(pattern="^#(([0-9a-fA-F]{3}){1,2}|[0-9a-fA-F]{8})$", max_length=9)]
Corners = Literal["square", "round", "cut"]
Units = Literal["feet", "metres"]


class Strict(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """What is left out comes from the theme's base."""


class Colours(Strict):
    panel: Glass | None = None
    text: Colour | None = None
    heading: Colour | None = None
    heading_text: Colour | None = None
    accent: Colour | None = None
    edge: Glass | None = None
    home: Colour | None = None
    away: Colour | None = None


class Fonts(Strict):
    regular: str
    bold: str | None = None


class Logos(Strict):
    station: str | None = None
    sponsor: str | None = None


class Club(Strict):
    place: Annotated[str, Meta(max_length=40)] | None = None
    colors: Annotated[list[Colour], Meta(min_length=1, max_length=2)] | None = None
    logo: str | None = None


class Written(Strict):
    version: Literal[1] = 1
    base: str = "default"
    language: str | None = None
    units: Units | None = None
    corners: Corners | None = None
    capitals: bool | None = None
    colors: Colours = msgspec.field(default_factory=Colours)
    fonts: Fonts | None = None
    logos: Logos = msgspec.field(default_factory=Logos)
    teams: dict[str, dict[str, Any]] = {}  # by league and abbreviation
    words: dict[str, dict[str, Annotated[str, Meta(max_length=200)]]] = {}


class File(NamedTuple):
    content_type: str
    body: bytes

    @property
    def name(self) -> str:
        """That it is served under. It changes with the file, and tells nothing of the disk."""
        return f"{zlib.crc32(self.body):08x}{len(self.body):x}"


def read(folder: Path) -> Written:
    """Raises ValueError or OSError."""
    table = tomllib.loads((folder / FILE).read_text(encoding="utf-8-sig"))
    for key in ("base", "language", "units", "corners"):
        if isinstance(table.get(key), str):
            table[key] = table[key].strip().lower().replace("meters", "metres")
    return _as(Written, table, "")


def clubs(teams: dict[str, dict[str, Any]]) -> dict[tuple[str, str], Club]:
    return {
        (league.casefold(), team.casefold()): _as(Club, club, f"teams.{league}.{team}: ")
        for league, some in teams.items()
        for team, club in some.items()
    }


def _as(kind: Any, table: Any, place: str) -> Any:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        cause = str(error).replace("$.", "")
        if "matching regex" in cause:
            cause = f'a colour is written as "#1a2b3c" - at {cause.rpartition(" at ")[2]}'
        raise ValueError(place + cause) from None


def font(folder: Path, name: str) -> File:
    from fontTools.ttLib import TTFont

    body = _bytes(folder, name)
    try:
        face = TTFont(io.BytesIO(body))
        face.getGlyphSet()[face.getBestCmap()[ord("0")]]
    except Exception:  # a damaged file can raise anything
        raise ValueError(f"{name} is no TTF, OTF, WOFF or WOFF2 font with digits") from None
    return File(f"font/{face.flavor or 'sfnt'}", body)


def logo(folder: Path, name: str) -> File:
    from PIL import Image

    body = _bytes(folder, name)
    try:
        if name.lower().endswith(".svg") and ElementTree.fromstring(body).tag == SVG:
            return File("image/svg+xml", body)
        with Image.open(io.BytesIO(body), formats=PICTURES) as picture:
            picture.load()
            return File(Image.MIME[picture.format or ""], body)
    except Exception:
        raise ValueError(f"{name} is no whole SVG, PNG, JPEG or WebP picture") from None


def _bytes(folder: Path, name: str) -> bytes:
    path = (folder / name.replace("\\", "/")).resolve()
    if not path.is_relative_to(folder.resolve()):
        raise ValueError(f"{name} is outside the theme's folder")
    if not path.is_file():
        raise ValueError(f"{name} is not in the theme's folder")
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{name} is over the limit of {MOST_BYTES // 2**20} MB")
    return path.read_bytes()
