"""Themes, ready to serve. Their files are read at the start, so no other can be asked for."""

import dataclasses
import re
import tomllib
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from hockey.errors import RinkcastError
from hockey.game import NHL, SIDES, Header, Side
from streaming.gateway.style import theme_file
from streaming.gateway.style.language import LANGUAGES, Language
from streaming.gateway.style.theme_file import FILE, Club, Corners, File, Units

HERE = Path(__file__).parent
DEFAULT = "default"
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
LEAST_CONTRAST = 3  # as WCAG has it for large text
SPOKEN = ("point", "habit", "habits", "place", "stat", "event")  # by the gateway, and by no page


class Look(Struct, gc=False):
    """What a page needs of a theme. Fonts and logos are at /themes/NAME/FILE."""

    name: str = ""
    language: str = ""
    units: Annotated[Units | None, Meta(description="Null for the rink's own.")] = None
    corners: Corners = "square"
    capitals: bool = True
    colors: dict[str, str] = {}
    fonts: dict[str, str] = {}
    logos: dict[str, str] = {}
    words: dict[str, str] = {}


class TeamLook(Struct, gc=False):
    place: Annotated[str, Meta(description="What a sentence calls it.")]
    colors: list[str]
    logo: str | None


@dataclass(frozen=True, eq=False)
class Theme:
    look: Look = field(default_factory=Look)
    language: Language = field(default_factory=Language)
    changes: dict[str, dict[str, str]] = field(default_factory=dict)  # to the language's words
    clubs: dict[tuple[str, str], Club] = field(default_factory=dict)
    files: dict[str, File] = field(default_factory=dict)
    colors: dict[str, list[str]] = field(default_factory=dict)  # a channel's, by abbreviation

    @cached_property
    def digest(self) -> str:
        whole = self.look, self.language.phrases, [*self.clubs.items()], self.colors
        return f"{zlib.crc32(msgspec.msgpack.encode(whole)):08x}"

    def teams(self, header: Header) -> dict[Side, TeamLook]:
        league = (header.league or NHL).casefold()
        abbrevs = {side: getattr(header, side).abbrev for side in SIDES}
        clubs = {side: self.clubs.get((league, abbrevs[side].casefold()), Club()) for side in SIDES}
        derby = clubs["home"].place == clubs["away"].place
        teams = {}
        for side, club in clubs.items():
            place = self.language.translate("place", club.place or "") if not derby else ""
            colors = self.colors.get(abbrevs[side].casefold()) or club.colors
            colors = [*map(_in_full, colors or [self.look.colors[side]])]
            teams[side] = TeamLook(place or abbrevs[side], colors, club.logo)
        return teams


@lru_cache(maxsize=256)
def recolored(theme: Theme, *colors: tuple[str, str]) -> Theme:
    """With a colour for each of these teams, in any league."""
    own = {team.casefold(): [color] for team, color in colors}
    return dataclasses.replace(theme, colors=own) if own else theme


def load_themes(folder: Path | None = None) -> dict[str, Theme]:
    """The shipped ones, and the theme in this folder, or else each in a folder within it."""
    if folder is None:
        return dict(_shipped())
    own = [folder.resolve()] if (folder / FILE).exists() else _folders_in(folder)
    if not own:
        raise RinkcastError(f"{folder} has no {FILE}, nor a folder with one")
    return _load_all(own, _shipped())


@cache
def _shipped() -> dict[str, Theme]:
    teams = tomllib.loads((HERE / "teams.toml").read_text(encoding="utf-8"))
    blank = {DEFAULT: Theme(clubs=theme_file.clubs(teams))}
    return _load_all(_folders_in(HERE / "shipped"), blank)


def _folders_in(folder: Path) -> list[Path]:
    return sorted(path.parent for path in folder.glob(f"[!.]*/{FILE}"))


def _load_all(folders: list[Path], earlier: dict[str, Theme]) -> dict[str, Theme]:
    """One with an earlier one's name takes its place, and may have it as its base."""
    waiting = {folder.name.lower(): folder for folder in folders}
    if len(waiting) < len(folders):
        raise RinkcastError(f"two themes in {folders[0].parent} differ only in letter case")
    themes = dict(earlier)

    def load(name: str) -> None:
        folder = waiting.pop(name)
        try:
            if not NAME.fullmatch(name):
                raise ValueError("its folder's name is its own: letters, digits, - and _")
            written = theme_file.read(folder)
            if written.base in waiting:
                load(written.base)
            if written.base not in themes:
                raise ValueError(f"its `base` can be {', '.join(sorted(themes))}")
            themes[name] = _built(name, folder, written, themes[written.base])
        except (ValueError, OSError) as error:
            raise RinkcastError(f"theme {folder / FILE}: {error}") from None

    while waiting:
        load(min(waiting))
    return themes


def _built(name: str, folder: Path, written: theme_file.Written, base: Theme) -> Theme:
    files = dict(base.files)

    def keep(read: Callable[[Path, str], File], paths: object) -> dict[str, str]:
        found = {key: read(folder, path) for key, path in msgspec.to_builtins(paths).items()}
        files.update({file.name: file for file in found.values()})
        return {key: file.name for key, file in found.items()}

    if (code := written.language or base.look.language) not in LANGUAGES:
        raise ValueError(f"`language` can be {' or '.join(LANGUAGES)}; [words] changes any word")
    inherited = base.changes if code == base.look.language else {}
    changes = {
        part: inherited.get(part, {}) | written.words.get(part, {})
        for part in inherited | written.words
    }
    language = Language(code, changes)
    clubs = dict(base.clubs)
    for key, club in theme_file.clubs(written.teams).items():
        logo = keep(theme_file.logo, {"logo": club.logo} if club.logo else {})
        clubs[key] = replace(clubs.get(key, Club()), **msgspec.to_builtins(club) | logo)
    colors = base.look.colors | msgspec.to_builtins(written.colors)
    look = Look(
        name,
        code,
        written.units or base.look.units,
        written.corners or base.look.corners,
        base.look.capitals if written.capitals is None else written.capitals,
        {key: _in_full(color) for key, color in colors.items()},
        keep(theme_file.font, written.fonts) if written.fonts else base.look.fonts,
        base.look.logos | keep(theme_file.logo, written.logos),
        {key: one for key, one in language.phrases.items() if key.split(".")[0] not in SPOKEN},
    )
    for text, ground in (("text", "panel"), ("heading_text", "heading")):
        dim, bright = sorted(_luminance(look.colors[key]) + 0.05 for key in (text, ground))
        if bright / dim < LEAST_CONTRAST:
            ours, theirs = look.colors[text], look.colors[ground]
            raise ValueError(f"`colors.{text}` ({ours}) cannot be read on `{ground}` ({theirs})")
    return Theme(look, language, changes, clubs, files)


def _in_full(color: str) -> str:
    return (re.sub(r"\w", r"\g<0>\g<0>", color) if len(color) == 4 else color).lower()


def _luminance(color: str) -> float:
    red, green, blue = ((channel / 255) ** 2.2 for channel in bytes.fromhex(color[1:7]))
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
