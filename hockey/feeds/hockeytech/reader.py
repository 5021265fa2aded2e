"""HockeyTech's play-by-play and summary. Every quirk of the feed ends in this folder."""

import re
from itertools import groupby
from typing import Any

import msgspec

from hockey.errors import RinkcastError
from hockey.feeds.hockeytech.ends import Ends, dot, feet
from hockey.feeds.hockeytech.events import (
    GOAL,
    GOALIE_CHANGE,
    PENALTY_SHOT,
    SCORING,
    SHOOTOUT,
    Happening,
    happenings,
    id_of,
)
from hockey.feeds.hockeytech.ice import Ice
from hockey.feeds.hockeytech.league import CLIENT_CODE, KNOWN, PLAYOFF_SEASONS, League
from hockey.feeds.hockeytech.poll import FeedTeam, Poll
from hockey.game import (
    BLOCKED_SHOT,
    FACEOFF,
    GAME_END,
    MAX_PLAYS,
    PENALTY,
    PERIOD_END,
    PERIOD_START,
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
from hockey.scoreboard import Scoreboard

POSITIONS = {"LW": "L", "RW": "R", "LD": "D", "RD": "D"} | {code: code for code in "CLRFDG"}
# The NHL's names, where they differ by more than case and hyphens.
DETAILS = {
    "default": None,
    "tip": "tip-in",
    "too-many-players": "too-many-men-on-the-ice",
    "inter-on-goaltender": "interference-goalkeeper",
    "holding-opp-stick": "holding-the-stick",
    "unsportsmanlike-cnd": "unsportsmanlike-conduct",
    "10-minute-misconduct": "misconduct",
}

_DECODER = msgspec.json.Decoder(Poll, strict=False)


def recognises(text: str) -> bool:
    return text.lstrip().startswith("{") and ('"pbp_raw"' in text or '"visitingTeam"' in text)


def read(text: str, file_name: str = "") -> list[Game]:
    game = to_game(poll := parse(text))
    if poll.summary_raw.details.final and not (game.plays and game.plays[-1].action == GAME_END):
        raise RinkcastError(
            "game {} ended {}-{}, but by its league's rules its plays come to {}-{} and no end; "
            "fetch it again".format(
                game.id, *score_of(poll), *Scoreboard(game.header.rules, game.plays).score
            )
        )
    return [game]


def parse(text: str | bytes) -> Poll:
    try:
        return _DECODER.decode(text)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise RinkcastError(f"not a HockeyTech game: {error}") from error


def score_of(poll: Poll) -> tuple[int | None, int | None]:
    return poll.summary_raw.home_team.stats.goals, poll.summary_raw.visiting_team.stats.goals


def to_game(poll: Poll, periods_over: int = 0) -> Game:
    """`periods_over` is by the arena's clock. Without it a period ends when the next begins."""
    league = poll.league or _league(poll)
    game_id = f"{league.code}-{poll.summary_raw.details.id}"
    if len(poll.pbp_raw) > MAX_PLAYS:
        raise RinkcastError(f"game {game_id} has more than the limit of {MAX_PLAYS:,} plays")
    rules = league.rules_of(_in_playoffs(poll, league))
    try:
        # Built as plain data and converted, so that a file meets the same checks as the wire.
        header = msgspec.convert(_header(poll, league, rules), Header)
        sheet = Sheet(rules)
        events = happenings(poll.pbp_raw, poll.summary_raw, rules)
        for period, together in groupby(events, lambda one: one.period):
            sheet.add_period(period, list(together))
        if poll.summary_raw.details.final:
            sheet.end_game(score_of(poll))
        elif 0 < sheet.period <= periods_over:
            sheet.end_period()
        return Game(game_id, header, sheet.plays())
    except msgspec.ValidationError as error:
        raise RinkcastError(f"game {game_id}: {error}") from error


def _league(poll: Poll) -> League:
    """That of a file which holds only the API's answers."""
    about = poll.summary_raw.details
    named = re.search(rf"\bclient_code=({CLIENT_CODE})\b", (about.game_report_url or "").lower())
    if not named:
        raise RinkcastError(
            f'game {about.id} does not name its league: add "league": {{"code": ...}} to the file'
        )
    league = KNOWN.get(named[1]) or League(named[1])
    saves = any(one.event == SHOT and not one.details.is_goal for one in poll.pbp_raw)
    return (
        msgspec.structs.replace(league, coverage="goals") if about.final and not saves else league
    )


def _in_playoffs(poll: Poll, league: League) -> bool:
    """Where neither the file nor the season tells, only an overtime that runs on does."""
    if poll.playoffs is not None:
        return poll.playoffs
    if poll.summary_raw.details.season_id in PLAYOFF_SEASONS.get(league.code, ()):
        return True
    rules = league.rules
    later = [one for one in poll.pbp_raw if id_of(one.details.period) not in ("1", "2", "3")]
    if any(one.event == SHOOTOUT for one in later):
        return False
    try:
        overtime = happenings(later, poll.summary_raw, rules)
    except RinkcastError:
        return False  # reading all the events will name the fault
    end = rules.periods + 1, rules.overtime_seconds
    return any(one.second > end for one in overtime)


def _header(poll: Poll, league: League, rules: Rules) -> dict[str, Any]:
    summary = poll.summary_raw
    teams = dict(zip(SIDES, (summary.home_team, summary.visiting_team), strict=True))
    if summary.home_team.info.id == summary.visiting_team.info.id:
        raise RinkcastError(f"both teams have the id {summary.home_team.info.id}")
    roster = {one["id"]: one for side, team in teams.items() for one in _players(side, team)}
    return {side: _team(team) for side, team in teams.items()} | {
        # Sorted, so that a poll which lists the same players in another order is no change.
        "roster": [roster[player] for player in sorted(roster)],
        "rules": rules,
        "league": league.code,
        "coverage": league.coverage,
        "date": (summary.details.start or "")[:10] or None,
        "venue": (summary.details.venue or "").partition("|")[0].strip() or None,
    }


def _team(team: FeedTeam) -> dict[str, str]:
    abbrev = team.info.abbreviation or ""
    name = team.info.nickname or team.info.name or abbrev
    return {"id": str(team.info.id), "name": name, "abbrev": abbrev}


def _players(side: Side, team: FeedTeam) -> list[dict[str, Any]]:
    people = [(one.info, one.info.position or "") for one in team.skaters]
    return [
        {
            "id": id_of(person),
            "name": " ".join(f"{person.first_name or ''} {person.last_name or ''}".split()),
            "side": side,
            "position": POSITIONS.get(position.strip().upper()),
            "number": int(number) if (number := str(person.jersey_number)).isdecimal() else None,
        }
        for person, position in people + [(one.info, "G") for one in team.goalies]
        if id_of(person)
    ]


def _detail(text: str | None) -> str | None:
    name = "-".join(re.findall(r"[^\W_]+", (text or "").lower()))[:100]
    return DETAILS.get(name, name) or None


class Sheet:
    """A game's plays as they are written down, each from what came before it alone."""

    def __init__(self, rules: Rules) -> None:
        self.period = 0  # the last that has begun
        self._rules, self._ice, self._ends = rules, Ice(rules), Ends()
        self._rows: list[dict[str, Any]] = []

    def plays(self) -> list[Play]:
        return msgspec.convert(self._rows, list[Play])

    def add_period(self, period: int, events: list[Happening]) -> None:
        for one in events:
            # Starting goalies are listed before the game begins.
            if self.period < period and one.kind != GOALIE_CHANGE:
                self._begin(period)
            if self.period == period:
                self._ice.advance(period, one.clock)
            self._take(one)

    def end_period(self) -> None:
        """An overtime ends at its goal."""
        goals = [row for row in self._rows if row.get("outcome") == "goal"]
        won = self.period > self._rules.periods and goals and goals[-1]["period"] == self.period
        last = self._rows[-1]["clock"]
        clock = last if won else max(last, self._rules.length(self.period))
        self._ice.advance(self.period, clock)
        self._add(f"{self.period}-end", clock, {"action": PERIOD_END})

    def end_game(self, score: tuple[int | None, int | None]) -> None:
        """Only if the plays have all the goals of the final score."""
        rows = len(self._rows)
        if self.period < self._rules.periods:
            self._begin(self._rules.periods)
        self.end_period()
        self._add("end", self._rows[-1]["clock"], {"action": GAME_END})
        board = Scoreboard(self._rules, self.plays())
        if not (rows and board.over and board.score == score):
            del self._rows[rows:]

    def _begin(self, period: int) -> None:
        """Where only goals and penalties are listed, a period may have no events."""
        while self.period < period:
            if self.period:
                self.end_period()
            self.period += 1
            self._ice.advance(self.period, 0)
            self._ends.new_period()
            self._add(f"{self.period}-start", 0, {"action": PERIOD_START})

    def _add(self, play_id: str, clock: int, play: dict[str, Any]) -> None:
        last = self._rows[-1] if self._rows else None
        same = last and (last["period"], last["clock"]) == (self.period, clock)
        place = {
            "period": self.period,
            "clock": clock,
            "rank": last["rank"] + 1 if last and same else 0,
        }
        self._rows.append({"id": play_id} | place | self._ice.fields() | play)

    def _take(self, one: Happening) -> None:
        ice, details, side = self._ice, one.details, one.side
        if side and one.kind == GOALIE_CHANGE:
            ice.change(side, id_of(details.goalie_coming_in), id_of(details.goalie_going_out))
            return
        play: dict[str, Any] = {"action": one.kind.replace(" ", "_"), "side": side}
        player = details.shooter or details.taken_by or details.player
        opponent = details.blocker or details.on_player
        if one.kind == FACEOFF:
            ice.faceoff()
            if side:
                drawing = {"home": details.home_player, "away": details.visiting_player}
                player, opponent = drawing[side], drawing[other(side)]
        elif side and one.kind == PENALTY:
            minutes = None if details.minutes is None else round(details.minutes)
            play |= {"detail": _detail(details.description), "minutes": minutes}
            ice.call(side, id_of(player), minutes)
        play |= {"player": id_of(player), "opponent": id_of(opponent)}
        if side and one.kind in SCORING:
            play |= self._attempt(one, side)
        self._add(one.id, one.clock, play | self._spot(one))
        if side and one.kind == PENALTY_SHOT:
            ice.waive(other(side))
        elif side and one.scored and one.kind in (SHOT, GOAL):
            ice.goal(side)
        elif side and one.kind == SHOT:  # someone saved it, so a goalie's return went unlisted
            ice.empty[other(side)] = False

    def _attempt(self, one: Happening, side: Side) -> dict[str, Any]:
        play: dict[str, Any] = {"outcome": "goal" if one.scored else "saved"}
        if credit := one.details if one.kind == GOAL else one.goal:
            play["player"] = id_of(credit.scored_by) or id_of(one.details.shooter)
            play["assists"] = [*filter(None, map(id_of, credit.assists or ()))][:2]
        if one.kind == GOAL:
            return play | {"action": UNSEEN_GOAL}
        if one.kind == PENALTY_SHOT:
            self._ice.empty[other(side)], play["penalty_shot"] = False, True
        return play | {
            "action": SHOT,
            "goalie": self._ice.goalie(other(side), id_of(one.details.goalie)),
            "detail": _detail(one.details.shot_type),
        }

    def _spot(self, one: Happening) -> dict[str, float]:
        across, down, side = one.details.x_location, one.details.y_location, one.side
        # Where scorers mark no places, they are empty or at the drawing's corner.
        if not side or across in (None, "") or down in (None, ""):
            return {}
        pixels = float(across or 0), float(down or 0)
        if not any(pixels):
            return {}
        x, y = dot(*feet(*pixels)) if one.kind == FACEOFF else feet(*pixels)
        if one.kind in (SHOT, BLOCKED_SHOT) and not self._ice.empty[other(side)]:
            self._ends.shot(side, x)
        towards = self._ends.direction(side)
        return {"x": towards * x + 0.0, "y": towards * y + 0.0}  # no minus zero
