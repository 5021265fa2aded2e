"""The NHL's play-by-play JSON. Every quirk of the feed ends in this folder."""

from functools import lru_cache
from math import copysign
from operator import itemgetter
from typing import Any

import msgspec
from msgspec.structs import replace

from hockey.errors import RinkcastError
from hockey.feeds.nhl.ends import Ends
from hockey.feeds.nhl.poll import OUTCOMES, Details, Event, Name, Poll, Translated
from hockey.feeds.nhl.strength import ONE_ON_ONE, OnIce
from hockey.feeds.snapshot import UnknownRules
from hockey.forecast.penalties import SERVED
from hockey.game import (
    BLOCKED_SHOT,
    GAME_END,
    MAX_PLAYS,
    NHL,
    PERIOD_SECONDS,
    PERIODS,
    PLAYOFF_RULES,
    SHOT,
    Game,
    Header,
    Play,
    Rules,
    Side,
    other,
)
from hockey.scoreboard import Scoreboard

FINISHED = ("FINAL", "OFF")  # over, and then made official
ALL_STAR, OLYMPICS = 4, 9
RULES = {  # by gameType
    1: Rules(),  # preseason
    2: Rules(),
    3: PLAYOFF_RULES,
    OLYMPICS: Rules(shootout_rounds=5),  # the first round's
    19: Rules(overtime_seconds=600),  # the 4 Nations' round robin
    20: PLAYOFF_RULES,  # and its final
}
CLOCK_LAG = 60  # seconds by which the header's clock may trail the plays

_DECODER = msgspec.json.Decoder(Poll)
_NO_DETAILS = Details()


def recognises(text: str) -> bool:
    return text.lstrip().startswith("{") and '"homeTeam"' in text and '"visitingTeam"' not in text


def read(text: str, file_name: str = "") -> list[Game]:
    game, board = _read(poll := parse(text))
    score = poll.home_team.score, poll.away_team.score
    if board:
        if not game.plays:
            raise RinkcastError(f"game {poll.id} is over and has no plays: not play-by-play")
        if board.winner and None not in score and board.score != score:
            raise RinkcastError(
                "game {} ended {}-{}, but its plays come to {}-{}; fetch it again".format(
                    poll.id, *score, *board.score
                )
            )
    return [game]


def parse(text: str | bytes) -> Poll:
    try:
        return _DECODER.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise RinkcastError(f"not NHL play-by-play: {error}") from error


def to_game(poll: Poll) -> Game:
    return _read(poll)[0]


def _read(poll: Poll) -> tuple[Game, Scoreboard | None]:
    """With how it ended, if the league says that it has."""
    if len(poll.plays) > MAX_PLAYS:
        raise RinkcastError(f"game {poll.id} has more than the limit of {MAX_PLAYS:,} plays")
    sides: dict[int | None, Side] = {poll.home_team.id: "home", poll.away_team.id: "away"}
    try:
        # Built as plain data and converted, so that a file meets the same checks as the wire.
        header = msgspec.convert(_header(poll, sides), Header)
        plays = msgspec.convert(_plays(poll, sides, header.rules), list[Play])
    except msgspec.ValidationError as error:
        raise RinkcastError(f"game {poll.id}: {error}") from error
    board = Scoreboard(header.rules, plays) if poll.game_state in FINISHED else None
    if board and plays and not board.winner:
        plays += _closing(poll, board.copy(), plays)
    return Game(str(poll.id), header, plays), board


def _closing(poll: Poll, board: Scoreboard, plays: list[Play]) -> list[Play]:
    """The end of a finished game whose feed lists none, if the plays have all its goals."""
    place = (PERIODS, PERIOD_SECONDS) if board.period <= PERIODS else (board.period, board.clock)
    end = Play("end", *place, GAME_END, rank=sum(play.place[:2] == place for play in plays))
    board.step(end)
    right = board.winner and board.score == (poll.home_team.score, poll.away_team.score)
    return [end] if right else []


def _rules(poll: Poll) -> Rules:
    if poll.game_type not in RULES or poll.reg_periods != PERIODS:
        kind = "an All-Star game" if poll.game_type == ALL_STAR else f"of gameType {poll.game_type}"
        periods = f" and has {poll.reg_periods} periods" * (poll.reg_periods != PERIODS)
        raise UnknownRules(f"game {poll.id} is {kind}{periods}: rinkcast does not know its rules")
    if poll.game_type != OLYMPICS:
        return PLAYOFF_RULES if poll.shootout_in_use is False else RULES[poll.game_type]
    # The feed does not name the round. Later ones play ten minutes, and the final until a goal.
    overtime = [place for place in map(_place, poll.plays) if place[0] == PERIODS + 1]
    seconds = max((place[1] for place in overtime), default=0)
    period, clock = poll.period_descriptor, poll.clock
    if period and period.number == PERIODS + 1 and clock and not clock.in_intermission:
        seconds += clock.seconds_remaining or 0
    periods_on = any(
        (one := event.period_descriptor).number > PERIODS + 1 and one.period_type != "SO"
        for event in poll.plays
    )
    if poll.shootout_in_use is False or periods_on or seconds > 600 + CLOCK_LAG:
        return Rules(overtime_seconds=PERIOD_SECONDS, shootout=False)
    longer = seconds > 300 + CLOCK_LAG or any(place[1] > 300 for place in overtime)
    return replace(RULES[OLYMPICS], overtime_seconds=600) if longer else RULES[OLYMPICS]


def _text(name: Name) -> str:
    return name.default if isinstance(name, Translated) else name or ""


def _header(poll: Poll, sides: dict[int | None, Side]) -> dict[str, Any]:
    teams = {
        sides[team.id]: {
            "id": str(team.id),
            "name": _text(team.common_name or team.name) or team.abbrev,
            "abbrev": team.abbrev,
        }
        for team in (poll.home_team, poll.away_team)
    }
    roster = [
        {
            "id": str(spot.player_id),
            "name": f"{_text(spot.first_name)} {_text(spot.last_name)}".strip(),
            "side": sides[spot.team_id],
            "position": spot.position_code if spot.position_code in tuple("CLRDG") else None,
            "number": spot.sweater_number,
        }
        # Sorted, so that a poll which lists the same players in another order is no change.
        for spot in sorted(poll.roster_spots, key=lambda spot: spot.player_id)
        if spot.team_id in sides
    ]
    return teams | {
        "roster": roster,
        "rules": _rules(poll),
        "league": NHL,
        "coverage": "goals" if poll.limited_scoring else "attempts",
        "date": poll.game_date,
        "venue": _text(poll.venue) or None,
    }


@lru_cache(maxsize=2 * PERIOD_SECONDS)
def _seconds(clock: str) -> int:
    minutes, _, seconds = clock.partition(":")
    return int(minutes) * 60 + int(seconds)


def _place(event: Event) -> tuple[int, int, int, int]:
    if event.period_descriptor.period_type == "SO":
        return PERIODS + 2, 0, event.sort_order, event.event_id
    try:
        clock = _seconds(event.time_in_period)
    except ValueError:
        raise RinkcastError(
            f"play {event.event_id}: timeInPeriod is {event.time_in_period!r}, not MM:SS"
        ) from None
    if clock > PERIOD_SECONDS:
        raise RinkcastError(f"play {event.event_id}: its clock, {clock} s, is past a period's end")
    return event.period_descriptor.number, clock, event.sort_order, event.event_id


def _plays(poll: Poll, sides: dict[int | None, Side], rules: Rules) -> list[dict[str, Any]]:
    player_sides: dict[int | None, Side | None] = {
        spot.player_id: sides.get(spot.team_id) for spot in poll.roster_spots
    }
    ends, strength = Ends(), OnIce(rules)
    second, rank = None, 0
    plays = []
    events = {event.event_id: event for event in poll.plays}  # of a repeated id, the last stands
    for place, event in sorted([(_place(one), one) for one in events.values()], key=itemgetter(0)):
        period, clock, _, id = place
        rank = rank + 1 if (period, clock) == second else 0
        second = period, clock
        code, now = event.situation_code, rules.second(period, clock)
        strength.read(code, now)
        play: dict[str, Any] = {"id": str(id), "period": period, "clock": clock, "rank": rank}
        plays.append(play)

        kind, details = event.type_desc_key, event.details or _NO_DETAILS
        player = (
            details.scoring_player_id
            or details.shooting_player_id
            or details.winning_player_id
            or details.hitting_player_id
            or details.committed_by_player_id
            or details.player_id
        )
        opponent = (
            details.losing_player_id
            or details.hittee_player_id
            or details.blocking_player_id
            or details.drawn_by_player_id
        )
        side = sides.get(details.event_owner_team_id) or player_sides.get(player)
        shootout = event.period_descriptor.period_type == "SO"
        outcome = "missed" if shootout and kind == "failed-shot-attempt" else OUTCOMES.get(kind)
        if outcome and side:
            play["action"], play["outcome"], play["detail"] = SHOT, outcome, details.shot_type
            play["penalty_shot"] = code in ONE_ON_ONE and not shootout
            if outcome == "goal":
                assists = details.assist1_player_id, details.assist2_player_id
                play["assists"] = [str(one) for one in assists if one]
            if details.goalie_in_net_id:
                play["goalie"] = str(details.goalie_in_net_id)
            named = bool(details.goalie_in_net_id) or code in ONE_ON_ONE
            strength.attempt_on(other(side), named, period)
        elif outcome:  # it cannot count for anyone until the feed names its team
            play["action"] = "unattributed_shot"
        elif kind == "blocked-shot":
            # The feed has given these to either team. The shooter's roster entry never varies.
            play["action"], side = BLOCKED_SHOT, player_sides.get(player) or side
        else:
            play["action"], play["detail"] = (
                kind.replace("-", "_"),
                details.desc_key or details.reason,
            )
            # A match penalty is listed with its ejection; five minutes of it are served.
            play["minutes"] = 5 if details.type_code == "MAT" else details.duration
        play |= strength.fields(period)
        if side and outcome == "goal" and not shootout:
            strength.goal(side, now, play["penalty_shot"])
        elif side and kind == "penalty" and play["minutes"] in SERVED:
            strength.call(side, player, play["minutes"] or 2, now)
        if player:
            play["player"] = str(player)
        if opponent:
            play["opponent"] = str(opponent)
        if side:
            play["side"] = side
            if details.x_coord is not None and details.y_coord is not None:
                if shootout:  # both teams may shoot at one net, and never from their own half
                    towards = -1 if details.x_coord < 0 else 1
                else:
                    towards = ends.direction(period, event, details, side)
                # A scorer's click can land just beyond the boards. Adding 0 clears a minus zero.
                x, y = towards * details.x_coord + 0.0, towards * details.y_coord + 0.0
                play["x"] = x if -100 <= x <= 100 else copysign(100, x)
                play["y"] = y if -50 <= y <= 50 else copysign(50, y)
    return plays
