"""The three column layouts of Stathletes CSV files, read into one kind of event."""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from hockey.errors import RinkcastError
from hockey.game import PERIOD_SECONDS, Side
from hockey.rink import HALF_LENGTH, HALF_WIDTH
from hockey.spreadsheets import HEADER_WITHIN, Sheet

SPREADSHEET_EPOCH = date(1899, 12, 30)
Cells = dict[str, str]


class Event(NamedTuple):
    line: int
    date: str  # as written: only the whole file can tell day from month
    home: str
    away: str
    period: int
    seconds_left: int
    side: Side
    skaters: tuple[int, int]  # home, away
    score: tuple[int, int]  # before the play
    event: str  # this and the next two are keywords
    detail: str
    result: str
    player: str
    second_player: str
    spot: tuple[float, float] | None  # feet from centre ice


class Layout(NamedTuple):
    columns: tuple[str, ...]
    read: Callable[[int, Cells], Event]
    numbered: bool = False  # players go by sweater number
    ends_change: bool = False  # otherwise the acting team attacks towards positive x
    day_first: bool = False


@lru_cache(maxsize=4096)
def keyword(text: str) -> str:
    """A name or keyword without its letter case, spacing and punctuation."""
    return "_".join(re.findall(r"[^\W_]+", text.casefold()))


def _number(cells: Cells, column: str, low: float, high: float, text: str | None = None) -> float:
    text = cells[column] if text is None else text
    try:
        # No column reaches the thousands with a fraction, so a comma is a decimal one.
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        number = float("nan")
    if not low <= number <= high:
        raise RinkcastError(f"{column} is {cells[column]!r}, not a number from {low} to {high}")
    return number


def _whole(cells: Cells, column: str, low: int, high: int, text: str | None = None) -> int:
    number = _number(cells, column, low, high, text)
    if not number.is_integer():
        raise RinkcastError(f"{column} is {cells[column]!r}, not a whole number")
    return int(number)


def _filled(cells: Cells, column: str) -> str:
    if not keyword(cells[column]):
        raise RinkcastError(f"{column} is empty")
    return cells[column]


def _from_centre(cells: Cells, x: str, y: str) -> tuple[float, float] | None:
    if not (cells[x] and cells[y]):
        return None
    return _number(cells, x, -HALF_LENGTH, HALF_LENGTH), _number(cells, y, -50, 50)


def _from_corner(cells: Cells, x: str, y: str) -> tuple[float, float] | None:
    if not (cells[x] and cells[y]):
        return None
    # Here y grows towards the attacker's right, and in the NHL's feed towards the left.
    return _number(cells, x, 0, 200) - HALF_LENGTH, HALF_WIDTH - _number(cells, y, 0, 85)


def _home_and_away_row(line: int, cells: Cells) -> Event:
    home, away = _filled(cells, "home_team"), _filled(cells, "away_team")
    sides: dict[str, Side] = {keyword(home): "home", keyword(away): "away"}
    if len(sides) < 2 or keyword(cells["team"]) not in sides:
        raise RinkcastError(f"team is {cells['team']!r}, in a game of {home!r} and {away!r}")
    # A spreadsheet takes 19:57 for a time of day, and may save it as 19:57:00.
    clock = re.fullmatch(r"([01]?\d|20(?=:00)):([0-5]\d)(:00)?", cells["clock"])
    if not clock:
        raise RinkcastError(f"clock is {cells['clock']!r}, not the time left as MM:SS")
    numbered = "player_id" in cells
    player = "player_id" if numbered else "player"
    return Event(
        line=line,
        date=cells["date"],
        home=home,
        away=away,
        period=_whole(cells, "period", 1, 20),
        seconds_left=int(clock[1]) * 60 + int(clock[2]),
        side=sides[keyword(cells["team"])],
        skaters=(
            _whole(cells, "home_team_skaters", 0, 7),
            _whole(cells, "away_team_skaters", 0, 7),
        ),
        score=(_whole(cells, "home_team_goals", 0, 99), _whole(cells, "away_team_goals", 0, 99)),
        event=keyword(_filled(cells, "event")),
        detail=keyword(cells["detail_1"]),
        result=keyword(cells["detail_2"]),
        player=cells[player],
        second_player=cells[f"{player}_2"],
        spot=(_from_centre if numbered else _from_corner)(cells, "x_coordinate", "y_coordinate"),
    )


def _acting_team_row(line: int, cells: Cells) -> Event:
    venue, successful = keyword(cells["venue"]), keyword(cells["event_successful"])
    if venue not in ("home", "away"):
        raise RinkcastError(f"venue is {cells['venue']!r}, not home or away")
    if successful not in ("t", "true", "f", "false"):
        raise RinkcastError(f"event_successful is {cells['event_successful']!r}, not t or f")
    event = keyword(_filled(cells, "event"))
    if event == "shot" and successful[0] == "t":
        event = "goal"
    elif event == "play" and successful[0] == "f":
        event = "incomplete_play"
    teams = _filled(cells, "team_name"), _filled(cells, "opp_team_name")
    home, away = teams if venue == "home" else teams[::-1]
    ours, _, theirs = keyword(cells["situation_type"]).partition("_on_")
    skaters = tuple(_whole(cells, "situation_type", 0, 7, count) for count in (ours, theirs))
    score = _whole(cells, "goals_for", 0, 99), _whole(cells, "goals_against", 0, 99)
    # A zone entry has its score and skaters from the defending team's side.
    first = int((venue == "home") == (event == "zone_entry"))
    return Event(
        line=line,
        date=cells["game_date"],
        home=home,
        away=away,
        period=_whole(cells, "period", 1, 20),
        seconds_left=_whole(cells, "clock_seconds", 0, PERIOD_SECONDS),
        side="home" if venue == "home" else "away",
        skaters=(skaters[first], skaters[1 - first]),
        score=(score[first], score[1 - first]),
        event=event,
        detail=keyword(cells["event_type"]),
        result=keyword(cells["event_detail_1"]),
        player=cells["player_name"],
        second_player=cells["player_name_2"],
        spot=_from_corner(cells, "x_coord", "y_coord"),
    )


_HOME_AND_AWAY = (
    *("date", "home_team", "away_team", "period", "clock", "team", "event", "detail_1", "detail_2"),
    *("home_team_skaters", "away_team_skaters", "home_team_goals", "away_team_goals"),
    *("x_coordinate", "y_coordinate"),
)
_ACTING_TEAM = (
    *("game_date", "team_name", "opp_team_name", "venue", "period", "clock_seconds"),
    *("situation_type", "goals_for", "goals_against", "player_name", "player_name_2", "event"),
    *("event_successful", "x_coord", "y_coord", "event_type", "event_detail_1"),
)
LAYOUTS = (
    Layout((*_HOME_AND_AWAY, "player", "player_2"), _home_and_away_row),
    Layout(
        (*_HOME_AND_AWAY, "player_id", "player_id_2"),
        _home_and_away_row,
        numbered=True,
        ends_change=True,
    ),
    Layout(_ACTING_TEAM, _acting_team_row, day_first=True),
)


def _find_header(sheet: Sheet) -> tuple[Layout, list[str]]:
    nearest: list[str] = []
    for titles in sheet.headers():
        names = [keyword(title) for title in titles]
        for layout in LAYOUTS:
            missing = [column for column in layout.columns if column not in names]
            if not missing:
                if twice := [column for column in layout.columns if names.count(column) > 1]:
                    raise RinkcastError(f"line {sheet.line}: two columns are named {twice[0]}")
                return layout, names
            if len(missing) < (len(nearest) or len(layout.columns) / 2):
                nearest = missing
    if nearest:
        raise RinkcastError(f"the Stathletes header lacks these columns: {', '.join(nearest)}")
    raise RinkcastError(f"no header of Stathletes events in the first {HEADER_WITHIN} lines")


def read_rows(text: str) -> tuple[Layout, Iterator[Event]]:
    layout, names = _find_header(sheet := Sheet(text))
    places = {column: names.index(column) for column in layout.columns}

    def read(cells: list[str]) -> Event:
        return layout.read(sheet.line, {name: cells[at].strip() for name, at in places.items()})

    return layout, sheet.rows(read, least=max(places.values()) + 1)


def _readings(text: str) -> tuple[date | None, date | None]:
    """A date's meaning if days come before months, and if they come after."""
    if re.fullmatch(r"\d{5}", text):
        return (SPREADSHEET_EPOCH + timedelta(int(text)),) * 2
    # A spreadsheet may add midnight. Where dots divide a date, the day comes first.
    text = re.sub(r"[ T]0?0:00(:00)?$", "", text)
    parts = " ".join(re.findall(r"[^\W_]+", text))

    def read(order: str) -> date | None:
        for spelling in ("%Y %m %d", "%d %b %Y", "%d %b %y", "%d %B %Y", "%b %d %Y", "%B %d %Y",
                         f"{order} %Y", f"{order} %y"):  # fmt: skip
            try:
                return datetime.strptime(parts, spelling).date()
            except ValueError:
                continue
        return None

    return read("%d %m"), read("%d %m" if "." in text else "%m %d")


def read_dates(lines: dict[str, int], layout: Layout, file_name: str) -> dict[str, date]:
    """The meaning of each date of a file, given with the line that first has it."""
    readings = {text: _readings(text) for text in lines}
    for text, days in readings.items():
        if not any(days):
            raise RinkcastError(f"line {lines[text]}: the date is {text!r}; write it as YYYY-MM-DD")
    orders = [
        {text: day for text, days in readings.items() if (day := days[order])} for order in (0, 1)
    ]
    possible = [order for order in orders if len(order) == len(lines)]
    if possible and (layout.day_first or possible[0] == possible[-1]):
        return possible[0]
    named = [order for order in possible if any(str(day) in file_name for day in order.values())]
    if len(named) == 1:
        return named[0]
    text = next(text for text, days in readings.items() if days[0] != days[1])
    raise RinkcastError(
        f"line {lines[text]}: cannot tell day from month in {text!r}; write dates as YYYY-MM-DD"
    )
