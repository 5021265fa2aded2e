"""Stathletes' dense event tracking, as games. Every quirk of the events ends here."""

import re
import zlib
from collections import defaultdict
from datetime import date
from itertools import accumulate, groupby
from typing import Any

import msgspec

from hockey.errors import RinkcastError
from hockey.feeds.stathletes.layouts import Event, Layout, keyword, read_dates, read_rows
from hockey.game import (
    BLOCKED_SHOT,
    FACEOFF,
    GAME_END,
    MAX_PLAYS,
    PENALTY,
    PERIOD_END,
    PERIOD_SECONDS,
    PERIOD_START,
    PERIODS,
    SHOT,
    SIDES,
    UNSEEN_GOAL,
    Game,
    Header,
    Play,
    Rules,
    Side,
    other,
)

# The horn has no row. Rows come every two seconds, so a longer silence is a file cut short.
HORN_WITHIN = 15
ACTIONS = {
    "faceoff_win": FACEOFF,
    "penalty_taken": PENALTY,
    "play": "pass",
    "incomplete_play": "incomplete_pass",
    "dump_in_out": "dump",
    "takeaway": "steal",  # five times as common as the NHL's takeaway, so not the same event
}
ATTEMPTS = ("shot", "goal")
OUTCOMES = {"on_net": "saved", "missed": "missed"}
AGAINST_AN_OPPONENT = (FACEOFF, PENALTY, "zone_entry")  # a pass's second player is a teammate
# The NHL's names, where they differ by more than a hyphen. A `snapshot` is not its `snap`: it is
# over twice as common, and would be rated as the more dangerous few that the NHL calls so.
DETAILS = {
    "wristshot": "wrist",
    "slapshot": "slap",
    "deflection": "tip-in",
    "goalkeeper_interference": "interference-goalkeeper",
}
# The files give no penalty's length. These offences are never minors.
MINUTES = {"fighting": 5, "misconduct": 10, "game_misconduct": 10}


def recognises(text: str) -> bool:
    """By a column or an event near the top, so that a file which lost its header is named."""
    traces = "faceoff win|puck recovery|zone entry|[xy].coord|team.skaters|situation.type"
    return text.lstrip()[:1] != "{" and bool(re.search(traces, text[:8192], re.IGNORECASE))


def read(text: str, file_name: str = "") -> list[Game]:
    layout, table = read_rows(text)
    written: dict[tuple[str, str, str], list[Event]] = defaultdict(list)
    first_lines: dict[str, int] = {}
    for row in table:
        first_lines.setdefault(row.date, row.line)
        rows = written[row.date, keyword(row.home), keyword(row.away)]
        rows.append(row)
        if len(rows) > MAX_PLAYS:
            raise RinkcastError(f"line {row.line}: a game has a limit of {MAX_PLAYS:,} plays")
    if not written:
        raise RinkcastError("a Stathletes header with no events under it")
    dates = read_dates(first_lines, layout, file_name)
    games: dict[tuple[date, str, str], list[Event]] = defaultdict(list)
    for (day, home, away), rows in written.items():
        games[dates[day], home, away] += rows
    return [_game(day, rows, layout) for (day, _, _), rows in games.items()]


def _game(day: date, rows: list[Event], layout: Layout) -> Game:
    rows.sort(key=lambda row: (row.period, -row.seconds_left, row.line))
    teams = dict(zip(SIDES, (rows[0].home, rows[0].away), strict=True))
    game_id = _slug(f"{day} {teams['away']} at {_short(teams['home'])}")
    roster = Roster(teams, day, layout)
    try:
        rules = _rules(rows)
        plays = _plays(rows, rules, roster, layout)
        if len(plays) > MAX_PLAYS:
            raise RinkcastError(f"more than the limit of {MAX_PLAYS:,} plays")
        header = {
            "home": _team(teams["home"]),
            "away": _team(teams["away"]),
            "roster": [player for _, player in sorted(roster.players.items())],
            "rules": rules,
            "date": str(day),
        }
        # Built as plain data and converted, so that a file meets the same checks as the wire.
        return Game(game_id, msgspec.convert(header, Header), msgspec.convert(plays, list[Play]))
    except (msgspec.ValidationError, RinkcastError) as error:
        raise RinkcastError(f"game {game_id}: {error}") from error


def _slug(text: str) -> str:
    """An id that is safe in a URL. A checksum stands in for letters that are not."""
    whole = keyword(text).replace("_", "-")
    safe = re.sub("[^a-z0-9]+", "-", whole)[:100].strip("-")
    return safe if safe == whole else f"{safe}-{zlib.crc32(whole.encode()):08x}".lstrip("-")


def _short(team: str) -> str:
    """A name without the competition that some files put before it."""
    return re.split(" [-–—] ", team)[-1]


def _team(name: str) -> dict[str, str]:
    words = _short(name).removeprefix("Team ").split()
    abbrev = words[0][:3] if len(words) == 1 else "".join(word[0] for word in words)
    return {"id": _slug(name), "name": _short(name), "abbrev": abbrev.upper()}


class Roster:
    """The players whom the rows name. The files list none."""

    def __init__(self, teams: dict[Side, str], day: date, layout: Layout) -> None:
        self.teams = {side: _short(name) for side, name in teams.items()}
        self.numbered = layout.numbered
        self.season = day.year - (day.month < 8)
        self.players: dict[str, dict[str, Any]] = {}
        self._ids: dict[tuple[Side, str], str] = {}

    def player_id(self, side: Side, written: str) -> str | None:
        if written and (side, written) not in self._ids:
            player = self._player(self.teams[side], written) | {"side": side}
            self.players.setdefault(player["id"], player)
            self._ids[side, written] = player["id"]
        return self._ids.get((side, written))

    def _player(self, team: str, written: str) -> dict[str, Any]:
        if not self.numbered:
            return {"id": _slug(f"{team} {written}"), "name": written}
        # Another season's `Team A` is another team, with other players in the same sweaters.
        squad = f"{self.season} {team}"
        if keyword(written) == "go":
            return {"id": _slug(f"{squad} goalie"), "name": f"{team} goalie", "position": "G"}
        sweater = re.fullmatch(r"(\d{1,3})([.,]0+)?", written)
        number = int(sweater[1]) if sweater else None
        label = written if number is None else number
        return {"id": _slug(f"{squad} {label}"), "name": f"{team} #{label}", "number": number}


def _rules(rows: list[Event]) -> Rules:
    """The NHL's regular season, unless the file shows a longer overtime or a second one."""
    overtime = [row for row in rows if row.period > PERIODS]
    if not overtime:
        return Rules()
    seconds = max(300, -(-overtime[0].seconds_left // 300) * 300)
    second = any(row.period > PERIODS + 1 and row.event not in ATTEMPTS for row in overtime)
    return Rules(
        overtime_seconds=seconds,
        overtime_skaters=min(5, max(3, min(overtime[0].skaters))),
        shootout=seconds < PERIOD_SECONDS and not second,
    )


class Ends:
    """Which way each team attacks, from its zone entries and shots so far.

    Each team has its own count, since a file may have both attack one end for a period.
    """

    def __init__(self) -> None:
        self.votes: dict[Side, float] = dict.fromkeys(SIDES, 0.0)  # above zero: towards positive x
        self.lean = 0.0  # the home team's, by the period before

    def change(self) -> None:
        home = self.votes["home"] - self.votes["away"] or self.lean
        self.lean = -0.5 if home > 0 else 0.5 if home < 0 else 0.0
        self.votes = dict.fromkeys(SIDES, 0.0)

    def direction(self, row: Event, x: float) -> int:
        """+1 if the acting team attacks towards positive x, -1 if not, and 0 if nothing tells."""
        # A shot counts for less: one at an empty net can come from anywhere.
        weight = 1.0 if row.event == "zone_entry" else 0.3 if row.event in ATTEMPTS else 0.0
        if abs(x) >= 20:
            self.votes[row.side] += weight if x > 0 else -weight
        rival = max(-0.5, min(0.5, self.votes[other(row.side)]))
        lean = self.votes[row.side] + (-rival or (self.lean if row.side == "home" else -self.lean))
        return (lean > 0) - (lean < 0)


def _play(row: Event, roster: Roster) -> dict[str, Any]:
    action = ACTIONS.get(row.event, row.event)
    play: dict[str, Any] = {"side": row.side, "player": roster.player_id(row.side, row.player)}
    if row.event == "goal":
        action, play["outcome"] = SHOT, "goal"
    elif row.event == "shot" and row.result == "blocked":
        action = BLOCKED_SHOT
    elif row.event == "shot":
        if row.result not in OUTCOMES:
            raise RinkcastError(
                f"line {row.line}: a shot is On Net, Missed or Blocked, not {row.result!r}"
            )
        play["outcome"] = OUTCOMES[row.result]
    # A dump's detail says who gets the puck next, which is the future.
    if row.detail and action not in (FACEOFF, BLOCKED_SHOT, "dump"):
        play["detail"] = DETAILS.get(row.detail, row.detail.replace("_", "-"))
    if action == PENALTY:
        play["minutes"] = MINUTES.get(row.detail, 2)
    if action in AGAINST_AN_OPPONENT:
        play["opponent"] = roster.player_id(other(row.side), row.second_player)
    return play | {"action": action}


def _on_ice(row: Event) -> dict[str, Any] | None:
    home, away = row.skaters
    if not (3 <= home <= 6 and 3 <= away <= 6):
        return None
    return {
        "home_skaters": home,
        "away_skaters": away,
        "home_net_empty": home == 6,
        "away_net_empty": away == 6,
    }


def _goals_without_rows(rows: list[Event]) -> dict[int, list[Side]]:
    """By line, who scored just before it: a lasting rise in the score that no row explains."""
    unseen = defaultdict(list)
    for column, side in enumerate(SIDES):
        lasting = list(accumulate((row.score[column] for row in reversed(rows)), min))[::-1]
        goals: list[Event] = []
        for row, score in zip(rows, lasting, strict=True):
            while len(goals) < score:
                unseen[row.line].append(side)
                goals.append(row)
            if row.event == "goal" and row.side == side:
                goals.append(row)
        # The score is the one before the play, so it cannot show a goal of the last second.
        last = rows[-1]
        shown = sum((g.period, g.seconds_left) != (last.period, last.seconds_left) for g in goals)
        if shown > last.score[column]:
            raise RinkcastError(
                f"line {last.line}: the {side} score is {last.score[column]}, after {shown} goals;"
                " look for repeated rows or a goal that did not stand"
            )
    return unseen


def _plays(rows: list[Event], rules: Rules, roster: Roster, layout: Layout) -> list[dict[str, Any]]:
    timed = [row for row in rows if not rules.is_shootout(row.period)]
    unseen = _goals_without_rows(timed) if timed else {}
    ends = Ends()
    plays: list[dict[str, Any]] = []
    on_ice: dict[str, Any] = {}

    def add(period: int, clock: int, play: dict[str, Any]) -> None:
        same = plays and (plays[-1]["period"], plays[-1]["clock"]) == (period, clock)
        place = {"period": period, "clock": clock, "rank": plays[-1]["rank"] + 1 if same else 0}
        plays.append({"id": str(len(plays) + 1)} | place | on_ice | play)

    for period, group in groupby(rows, lambda row: row.period):
        length, shootout = rules.length(period), rules.is_shootout(period)
        ends.change()
        for index, row in enumerate(group):
            clock = max(0, length - row.seconds_left)
            on_ice = _on_ice(row) or on_ice
            if index == 0:
                add(period, 0, {"action": PERIOD_START})
            for side in unseen.get(row.line, ()):
                add(period, clock, {"action": UNSEEN_GOAL, "side": side, "outcome": "goal"})
            play = _play(row, roster)
            if row.spot:
                x, y = row.spot
                if shootout:  # both teams may shoot at one net
                    towards = -1 if x < 0 else 1
                else:
                    towards = ends.direction(row, x) if layout.ends_change else 1
                if towards or x == 0:
                    play["x"], play["y"] = towards * x + 0.0, towards * y + 0.0  # no minus zero
            add(period, clock, play)
        lead = sum(1 if p["side"] == "home" else -1 for p in plays if p.get("outcome") == "goal")
        sudden_death = period > PERIODS and lead != 0
        if not shootout and (
            sudden_death or row is not rows[-1] or row.seconds_left <= HORN_WITHIN
        ):
            clock = clock if sudden_death else length
            add(period, clock, {"action": PERIOD_END})
            if period >= PERIODS and lead:
                add(period, clock, {"action": GAME_END})
    return plays
