"""Pregame odds: a table with the columns `game` and `home_win`."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

import structlog
from msgspec.structs import replace

from hockey.errors import RinkcastError
from hockey.files import parse_file
from hockey.game import Game
from hockey.spreadsheets import HEADER_WITHIN, SEPARATORS, Sheet

log = structlog.get_logger()

MAX_BYTES = 16 * 2**20
NAMED = 5  # ids in one message
_MISSING = re.compile(r"|#?n[/.]?a\.?|nan|null|none|[-–—.?]+", re.IGNORECASE)
_GAME = re.compile(r"game(id)?")
_CHANCE = re.compile(r"homewin(chance|prob|probability|pct|percent)?")


def read_odds(path: Path) -> dict[str, float]:
    """Each game's chance of a home win. A game whose cell is empty, or `NA`, has none."""
    return parse_file(path, MAX_BYTES, _table)


def with_odds(game: Game, odds: Mapping[str, float]) -> Game:
    if game.id not in odds:
        return game
    return replace(game, header=replace(game.header, odds=odds[game.id]))


def all_with_odds(games: Iterable[Game], odds: Mapping[str, float]) -> Iterator[Game]:
    ids = []
    for game in games:
        ids.append(game.id)
        yield with_odds(game, odds)
    report_unmatched(ids, odds)


def report_unmatched(games: Collection[str], odds: Mapping[str, float]) -> None:
    """A season's table has other games too, but so has one whose ids are spelt another way."""
    if unused := sorted(odds.keys() - games):
        log.warning("odds match no game", count=len(unused), first=unused[:NAMED])
    if odds and (without := [game for game in games if game not in odds]):
        log.warning("games have no odds", count=len(without), first=without[:NAMED])


def _table(text: str) -> dict[str, float]:
    sheet = Sheet(text)
    for titles in sheet.headers():
        names = [re.sub(r"[\W_]", "", title.lower()) for title in titles]
        games = [place for place, name in enumerate(names) if _GAME.fullmatch(name)]
        chances = [place for place, name in enumerate(names) if _CHANCE.fullmatch(name)]
        if games and chances:
            if len(games + chances) > 2:
                raise RinkcastError(f"line {sheet.line}: more than one `game` or `home_win` column")
            break
    else:
        raise RinkcastError(f"no columns `game` and `home_win` in the first {HEADER_WITHIN} lines")
    in_percent = bool(re.search("%|pct|percent", titles[chances[0]].lower()))
    odds: dict[str, float] = {}

    def take(row: list[str]) -> None:
        cells = [cell.strip() for cell in row] + [""] * (len(names) - len(row))
        if not _MISSING.fullmatch(cells[chances[0]]):
            game, chance = _game(cells[games[0]]), _chance(cells[chances[0]], in_percent)
            if odds.setdefault(game, chance) != chance:
                raise RinkcastError(f"game {game} is listed twice, with different odds")
        elif len(row) == 1 and {*row[0]} & {*SEPARATORS}:
            raise RinkcastError(f"the header's separator, {sheet.separator!r}, is not in this line")

    list(sheet.rows(take))
    if not odds:
        raise RinkcastError("no odds under the header")
    return odds


def _game(text: str) -> str:
    """An id, even if a spreadsheet took it for a number."""
    if not text:
        raise RinkcastError("the game is empty")
    if re.fullmatch(r"\d[.,]\d+e\+?\d+", text, re.IGNORECASE):
        raise RinkcastError(f"the game {text!r} has lost digits; format its column as text")
    number = re.fullmatch(r"'?(\d+|\d{1,3}(?:[,.' ]\d{3})+)(?:[.,]00?)?", text)
    return re.sub(r"\D", "", number[1]) if number else text


def _chance(text: str, in_percent: bool) -> float:
    signed = text.endswith("%")
    try:
        number = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        number = float("nan")
    chance = round(number / 100, 12) if signed or in_percent else number
    # A bare 1.85 may be a bookmaker's price, and 0.55 under a percent sign may mean 55%.
    if not 0 < chance < 1 or (in_percent and not signed and number <= 1):
        raise RinkcastError(
            f"home_win is {text!r}; write a chance between 0 and 1, or a percentage such as 55%"
        )
    return chance
