"""HockeyTech's play-by-play and summary. Every quirk of the feed ends in this folder."""

import re
from typing import Any

import msgspec
from msgspec.structs import replace

from hockey.errors import RinkcastError
from hockey.feeds.hockeytech.events import (
    SCORING,
    SHOOTOUT,
    happenings,
    id_of,
)
from hockey.feeds.hockeytech.league import CLIENT_CODE, KNOWN, SEASONS, League
from hockey.feeds.hockeytech.poll import FeedTeam, Poll
from hockey.feeds.hockeytech.sheet import Sheet
from hockey.game import (
    GAME_END,
    MAX_PLAYS,
    SHOT,
    SIDES,
    Game,
    Header,
    Rules,
    Side,
)
from hockey.scoreboard import Scoreboard

POSITIONS = {"LW": "L", "RW": "R", "LD": "D", "RD": "D"} | {code: code for code in "CLRFDG"}
SWEATER = re.compile("[0-9]{1,3}")
# Such as `In Progress (0:00 remaining in 1st OT)`.
ARENA_CLOCK = re.compile(r"\((\d\d?):(\d\d) remaining in (?:(\d)(?:st|nd|rd|th))? ?(OT)?(\d?)\)")
HORN_WITHIN = 300  # seconds of the last play, where shots are listed

_DECODER = msgspec.json.Decoder(Poll, strict=False)


def recognises(text: str) -> bool:
    return text.lstrip().startswith("{") and ('"pbp_raw"' in text or '"visitingTeam"' in text)


def read(text: str, file_name: str = "") -> list[Game]:
    game = to_game(poll := parse(text))
    if not poll.summary_raw.details.over:
        return [game]
    if not (game.plays and game.plays[-1].action == GAME_END):
        raise RinkcastError(
            "game {} ended {}-{}, but by its league's rules its plays come to {}-{} and no end; "
            "fetch it again".format(
                game.id, *score_of(poll), *Scoreboard(game.header.rules, game.plays).score
            )
        )
    if not lists_saves(poll):
        game = replace(game, header=replace(game.header, coverage="goals"))
    return [game]


def parse(text: str | bytes) -> Poll:
    try:
        return _DECODER.decode(text)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise RinkcastError(f"not a HockeyTech game: {error}") from error


def score_of(poll: Poll) -> tuple[int | None, int | None]:
    return poll.summary_raw.home_team.stats.goals, poll.summary_raw.visiting_team.stats.goals


def lists_saves(poll: Poll) -> bool:
    return any(one.event == SHOT and not one.details.is_goal for one in poll.events)


def to_game(poll: Poll, faults: list[str] | None = None) -> Game:
    """With a list for `faults`, a mistyped hit is left out and does not hold the game up."""
    league, about = poll.league or _league(poll), poll.summary_raw.details
    game_id = league.game_id(about.id)
    if len(poll.events) > MAX_PLAYS:
        raise RinkcastError(f"game {game_id} has more than the limit of {MAX_PLAYS:,} plays")
    try:
        rules = league.rules_of(_in_playoffs(poll, league))
        # Built as plain data and converted, so that a file meets the same checks as the wire.
        header = msgspec.convert(_header(poll, league, rules), Header)
        sheet = Sheet(rules)
        for one in happenings(poll, rules, faults):
            sheet.take(one)
        if about.over:
            sheet.end_game(score_of(poll))
        else:
            _keep_up_with_arena(sheet, header, about.status)
        return Game(game_id, header, sheet.plays())
    except (msgspec.ValidationError, RinkcastError) as error:
        raise RinkcastError(f"game {game_id}: {error}") from error


def _keep_up_with_arena(sheet: Sheet, header: Header, status: str) -> None:
    """No event marks the horn. A clock at zero alone must not end a game, though."""
    if not (shown := ARENA_CLOCK.search(status)):
        return
    rules, left = header.rules, int(shown[1]) * 60 + int(shown[2])
    period = int(shown[3] or shown[5] or 1) + rules.periods * bool(shown[4])
    if header.coverage == "goals":
        if left < rules.length(period) and period <= rules.periods:
            sheet.begin(period)
        borne_out = period < rules.periods
    else:
        borne_out = rules.length(period) - sheet.clock < HORN_WITHIN
    if not left and borne_out and sheet.period == period:
        sheet.end_period()


def _league(poll: Poll) -> League:
    """That of a file which holds only the API's answers."""
    about = poll.summary_raw.details
    named = re.search(rf"\bclient_code=({CLIENT_CODE})\b", (about.game_report_url or "").lower())
    if not named:
        raise RinkcastError(
            f'game {about.id} does not name its league: add "league": {{"code": ...}} to the file'
        )
    return KNOWN.get(named[1]) or League(named[1])


def _in_playoffs(poll: Poll, league: League) -> bool:
    """Where neither the file nor the season tells, only an overtime that runs on does."""
    seasons, season = SEASONS.get(league.code, {}), poll.summary_raw.details.season_id
    if poll.playoffs is not None:
        return poll.playoffs
    if season in seasons:
        return seasons[season]
    if any(one.event == SHOOTOUT for one in poll.events):
        return False
    end = league.rules.periods + 1, league.rules.overtime_seconds
    events = happenings(poll, league.rules_of(playoffs=True), [])
    return any(one.second > end for one in events if one.kind in SCORING)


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
        "date": summary.details.day,
        "venue": (summary.details.venue or "").partition("|")[0].strip() or None,
    }


def _team(team: FeedTeam) -> dict[str, str]:
    abbrev = team.info.abbreviation or ""
    name = team.info.nickname or team.info.name or abbrev
    return {"id": str(team.info.id), "name": name, "abbrev": abbrev}


def _players(side: Side, team: FeedTeam) -> list[dict[str, Any]]:
    people = [(one.info, one.info.position or "") for one in team.skaters or ()]
    return [
        {
            "id": id_of(person),
            "name": " ".join(f"{person.first_name or ''} {person.last_name or ''}".split()),
            "side": side,
            "position": POSITIONS.get(position.strip().upper()),
            "number": int(number[0])
            if (number := SWEATER.fullmatch(str(person.jersey_number)))
            else None,
        }
        for person, position in people + [(one.info, "G") for one in team.goalies or ()]
        if id_of(person)
    ]
