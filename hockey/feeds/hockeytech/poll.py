"""The parts of HockeyTech's JSON that are read. Numbers and flags may come as strings."""

from datetime import datetime
from unicodedata import normalize

from msgspec import Struct, field

from hockey.feeds.hockeytech.league import League

Number = int | str | None  # may be empty


class Feed(Struct, rename="camel", gc=False):
    """A part of the feed. Only the fields that we use are parsed."""


class Ref(Feed):
    """A player, team or period. Nobody has the id 0."""

    id: Number = None


class Details(Feed):
    period: Ref | None = None
    time: str | None = None
    x_location: float | str | None = None
    y_location: float | str | None = None
    team_id: Number = None
    goalie_team_id: Number = field(default=None, name="team_id")
    shooter_team_id: Number = None
    team: Ref | None = None
    against_team: Ref | None = None
    shooter_team: Ref | None = None
    penalty_shooter_team: Ref | None = field(default=None, name="shooter_team")
    shooter: Ref | None = None
    scored_by: Ref | None = None
    taken_by: Ref | None = None
    player: Ref | None = None
    on_player: Ref | None = None
    blocker: Ref | None = None
    goalie: Ref | None = None
    home_player: Ref | None = None
    visiting_player: Ref | None = None
    goalie_coming_in: Ref | None = None
    goalie_going_out: Ref | None = None
    assists: list[Ref | None] | None = None
    home_win: bool | Number = None
    is_goal: bool | None = None
    shot_type: str | None = None
    goal_id: Number = field(default=None, name="game_goal_id")
    penalty_id: Number = field(default=None, name="game_penalty_id")
    description: str | None = None
    minutes: float | None = None


class Event(Feed):
    event: str
    details: Details

    def __post_init__(self) -> None:
        self.event = normalize("NFKC", self.event).strip().lower()


class Person(Ref):
    first_name: str | None = None
    last_name: str | None = None
    jersey_number: Number = None
    position: str | None = None


class Dressed(Feed):
    info: Person


class TeamInfo(Feed):
    id: int
    name: str | None = None
    nickname: str | None = None
    abbreviation: str | None = None


class TeamStats(Feed):
    goals: int | None = None  # with the one that a shootout's winner is awarded
    shots: int | None = None


class FeedTeam(Feed):
    info: TeamInfo
    stats: TeamStats = field(default_factory=TeamStats)
    skaters: list[Dressed] | None = None
    goalies: list[Dressed] | None = None


class About(Feed):
    id: int
    final: bool
    status: str = ""
    season_id: int | None = None
    start: str | None = field(default=None, name="GameDateISO8601")
    date: str = ""
    venue: str | None = None
    game_report_url: str | None = None  # the only place that names the league

    @property
    def day(self) -> str | None:
        """At the rink, in whatever time zone `start` has been saved."""
        try:
            return str(datetime.strptime(self.date, "%A, %B %d, %Y").date())
        except ValueError:
            return (self.start or "")[:10] or None

    @property
    def over(self) -> bool:
        return self.final or self.status.lower().startswith("unofficial final")


class Summary(Feed):
    details: About
    home_team: FeedTeam
    visiting_team: FeedTeam


class Poll(Struct):
    """A game's two answers, and what `download` saves beside them."""

    pbp_raw: list[Event] | None
    summary_raw: Summary
    league: League | None = None
    playoffs: bool | None = None

    @property
    def events(self) -> list[Event]:
        return self.pbp_raw or []
