"""The parts of the NHL's play-by-play JSON that are read."""

from msgspec import Struct, field

from hockey.game import PERIODS, Outcome

OUTCOMES: dict[str, Outcome] = {"goal": "goal", "shot-on-goal": "saved", "missed-shot": "missed"}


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
    assist1_player_id: int | None = None
    assist2_player_id: int | None = None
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
