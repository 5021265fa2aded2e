"""The NHL's play-by-play JSON. Every quirk of the feed ends here."""

import math
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from hockey.errors import RinkcastError
from hockey.feeds.nhl.strength import ONE_ON_ONE, Strength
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
    Outcome,
    Play,
    Rules,
    Side,
    game_second,
    other,
)
from hockey.rink import BLUE_LINE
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
OUTCOMES: dict[str, Outcome] = {"goal": "goal", "shot-on-goal": "saved", "missed-shot": "missed"}


class UnknownRules(RinkcastError):
    """The game is of a kind that cannot be scored rightly."""


class Feed(Struct, rename="camel", gc=False):
    """A part of the feed. Only the fields that we use are parsed."""


class Translated(Feed):
    default: str = ""


Name = str | Translated | None


class FeedTeam(Feed):
    id: int
    abbrev: str = ""
    name: Name = None
    common_name: Name = None
    score: int | None = None


class RosterSpot(Feed):
    team_id: int
    player_id: int
    first_name: Name = None
    last_name: Name = None
    sweater_number: int | None = None
    position_code: str | None = None


class Period(Feed):
    number: int = 0
    period_type: str = "REG"


class Details(Feed):
    event_owner_team_id: int | None = None
    x_coord: float | None = None
    y_coord: float | None = None
    zone_code: str | None = None
    shot_type: str | None = None
    reason: str | None = None
    desc_key: str | None = None
    type_code: str | None = None
    duration: int | None = None
    goalie_in_net_id: int | None = None
    scoring_player_id: int | None = None
    shooting_player_id: int | None = None
    winning_player_id: int | None = None
    hitting_player_id: int | None = None
    committed_by_player_id: int | None = None
    player_id: int | None = None
    losing_player_id: int | None = None
    hittee_player_id: int | None = None
    blocking_player_id: int | None = None
    drawn_by_player_id: int | None = None


class Event(Feed):
    event_id: int
    period_descriptor: Period
    time_in_period: str
    type_desc_key: str = "unknown"
    sort_order: int = 0
    situation_code: str | None = None
    home_team_defending_side: str | None = None
    details: Details | None = None


class Clock(Feed):
    seconds_remaining: int | None = None
    running: bool = False
    in_intermission: bool = False


class Poll(Feed):
    """One answer of the play-by-play endpoint: the whole game as the league then had it."""

    id: int
    home_team: FeedTeam
    away_team: FeedTeam
    game_type: int = 2
    game_date: str | None = None
    game_state: str = ""
    game_schedule_state: str | None = None
    start_time: str | None = field(default=None, name="startTimeUTC")
    venue: Name = None
    shootout_in_use: bool | None = None
    reg_periods: int = PERIODS
    limited_scoring: bool = False  # only goals and penalties are listed
    period_descriptor: Period | None = None
    clock: Clock | None = None
    roster_spots: list[RosterSpot] = field(default_factory=list)
    plays: list[Event] = field(default_factory=list)


_DECODER = msgspec.json.Decoder(Poll)
_NO_DETAILS = Details()


def recognises(text: str) -> bool:
    return text.lstrip().startswith("{") and '"homeTeam"' in text


def read(text: str, file_name: str = "") -> list[Game]:
    game = to_game(poll := parse(text))
    score = poll.home_team.score, poll.away_team.score
    if poll.game_state in FINISHED:
        if not game.plays:
            raise RinkcastError(f"game {poll.id} is over and has no plays: not play-by-play")
        board = Scoreboard(game.header.rules, game.plays)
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
    if len(poll.plays) > MAX_PLAYS:
        raise RinkcastError(f"game {poll.id} has more than the limit of {MAX_PLAYS:,} plays")
    sides: dict[int | None, Side] = {poll.home_team.id: "home", poll.away_team.id: "away"}
    try:
        # Built as plain data and converted, so that a file meets the same checks as the wire.
        header = msgspec.convert(_header(poll, sides), Header)
        plays = msgspec.convert(_plays(poll, sides, header.rules), list[Play])
    except msgspec.ValidationError as error:
        raise RinkcastError(f"game {poll.id}: {error}") from error
    return Game(str(poll.id), header, plays + _closing(poll, header.rules, plays))


def _closing(poll: Poll, rules: Rules, plays: list[Play]) -> list[Play]:
    """The end of a finished game whose feed lists none, if the plays have all its goals."""
    if poll.game_state not in FINISHED or not plays:
        return []
    board = Scoreboard(rules, plays)
    if board.winner:
        return []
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


def _place(event: Event) -> tuple[int, int, int, int]:
    if event.period_descriptor.period_type == "SO":
        return PERIODS + 2, 0, event.sort_order, event.event_id
    minutes, _, seconds = event.time_in_period.partition(":")
    try:
        clock = int(minutes) * 60 + int(seconds)
    except ValueError:
        raise RinkcastError(
            f"play {event.event_id}: timeInPeriod is {event.time_in_period!r}, not MM:SS"
        ) from None
    return event.period_descriptor.number, clock, event.sort_order, event.event_id


class Ends:
    """Which way the home team attacks, from the plays so far.

    Zones tell it best, but the rink's scorer can swap ends in mid-period, or have every zone of a
    period backwards. Shots settle both, since 98 in 100 come from the attacking half.
    """

    SURE = 3.0  # evidence saturates here, so that a real swap is followed

    def __init__(self) -> None:
        self.period = 0
        self.votes = 0.0  # above zero: towards positive x
        self.trust = self.SURE  # below zero: the zones are backwards
        self.fresh = True  # no zone has been seen in this period

    def direction(self, period: int, event: Event, details: Details, side: Side) -> int:
        """+1 if `side` attacks towards positive x in this play, else -1."""
        if period != self.period:
            # Teams change ends. What came before only breaks a tie: some rinks forget to.
            if self.votes:
                self.votes = math.copysign(0.5, self.votes) * (-1) ** (period - self.period)
            elif event.home_team_defending_side:
                self.votes = 0.5 if event.home_team_defending_side == "left" else -0.5
            self.period, self.fresh = period, True
        home = 1 if side == "home" else -1
        x = details.x_coord or 0
        # A blocked shot's zone is the blocker's, and he can be on either team.
        if abs(x) > BLUE_LINE and event.type_desc_key != "blocked-shot":
            self._weigh(event, details, home if x > 0 else -home)
        if not self.votes:  # nothing to go by yet but that most plays are attacks
            return -1 if x < 0 else 1
        return home if self.votes > 0 else -home

    def _weigh(self, event: Event, details: Details, attack: int) -> None:
        """Count a play in an end zone. `attack` is its vote if that is its team's attacking end."""
        zone = {"O": 1, "D": -1}.get(details.zone_code or "", 0)
        shot = event.type_desc_key in OUTCOMES
        if zone and self.fresh:
            # Zones that deny the change of ends are believed only until a shot speaks against them.
            denies = self.votes * zone * attack < 0 and self.period > 1
            self.trust, self.fresh = 0.5 if denies else self.SURE + 0.5, False
        if shot and zone < 0 and details.goalie_in_net_id:  # an empty net invites long shots
            self.trust = max(self.trust - 1, -self.SURE)
        if shot and zone > 0:
            self.trust, self.votes = self.SURE + 0.5, self.SURE * attack
        elif shot and zone < 0 and self.trust < 0:
            self.votes = self.SURE * attack
        else:
            vote = zone * math.copysign(1, self.trust) if zone else 0.25 * shot
            self.votes = max(-self.SURE, min(self.SURE, self.votes + vote * attack))


def _plays(poll: Poll, sides: dict[int | None, Side], rules: Rules) -> list[dict[str, Any]]:
    player_sides: dict[int | None, Side | None] = {
        spot.player_id: sides.get(spot.team_id) for spot in poll.roster_spots
    }
    ends, strength = Ends(), Strength(rules)
    second, rank = None, 0
    plays = []
    events = {event.event_id: event for event in poll.plays}  # of a repeated id, the last stands
    for place, event in sorted((_place(event), event) for event in events.values()):
        period, clock, _, _ = place
        rank = rank + 1 if (period, clock) == second else 0
        second = period, clock
        code, now = event.situation_code, game_second(period, clock)
        strength.read(code, now)
        play: dict[str, Any] = {"id": str(event.event_id), "period": period, "clock": clock}
        play["rank"] = rank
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
                play["x"] = max(-100.0, min(100.0, towards * details.x_coord + 0.0))
                play["y"] = max(-50.0, min(50.0, towards * details.y_coord + 0.0))
    return plays
