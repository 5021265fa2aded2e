"""What a model saw in training: actions, shot types, and each league's teams and players."""

from datetime import date
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from hockey.game import NHL, Header

UNKNOWN = 0  # a league, player or action that the vocabulary lacks
OPENING = 1  # the action of the row before the first play
UNNAMED = ""
FULL_SEASON = 300  # games, or half of the league's longest, that show how a season was recorded
YEAR = 365.25


def game_date(header: Header) -> date | None:
    try:
        return date.fromisoformat(header.date or "")
    except ValueError:
        return None


def years_between(header: Header, last_date: date | None) -> float:
    """From that day to the game; 0 if either has no date."""
    day = game_date(header)
    return (day - last_date).days / YEAR if day and last_date else 0.0


def season_of(day: date) -> int:
    return day.year - (day.month < 9)


class Season(Struct):
    index: int  # among those of all leagues
    first: date
    last: date
    games: int


class Era(NamedTuple):
    """Where a game lies among the seasons of training."""

    season: int = UNKNOWN  # the index of the latest that had begun
    seasons_ago: int = 0  # before the latest full one
    years_stale: float = 0.0  # since the latest game before it


class League(Struct):
    name: str  # UNNAMED for games whose headers name none
    index: int
    players: dict[str, int]  # their indices, which run over all leagues
    teams: dict[str, list[str]]  # by id, what each has been called, in lower case
    seasons: list[Season]  # in order

    def era(self, header: Header) -> Era:
        if not self.seasons:
            return Era()
        day = game_date(header) or self.seasons[-1].last
        full = min(FULL_SEASON, max(season.games for season in self.seasons) / 2)
        settled = [season for season in self.seasons if season.games >= full][-1]
        begun = [season for season in self.seasons if season.first <= day] or self.seasons[:1]
        return Era(
            begun[-1].index,
            max(0, season_of(settled.last) - season_of(day)),
            max(0.0, years_between(header, begun[-1].last)),
        )

    def matches(self, header: Header) -> list[bool]:
        """For each of the two teams whose id is in use here, whether it is the same team."""
        return [
            any(name == team.abbrev.lower() or name in team.name.lower() for name in names if name)
            for team in (header.home, header.away)
            if (names := self.teams.get(team.id))
        ]


class Vocabulary(Struct, frozen=True, dict=True):
    """A list's order gives the indices in a row."""

    actions: list[str]
    shot_types: list[str]  # the commonest first: it stands in for a missing or new one
    leagues: list[League]

    def league(self, name: str) -> League | None:
        return next((league for league in self.leagues if league.name == name), None)

    def league_of(self, header: Header) -> League | None:
        """A header that names none is the NHL's, or of training games that named none, unless one
        of its teams has another team's id there."""
        if header.league:
            return self.league(header.league)
        fitting = [
            one for one in map(self.league, (NHL, UNNAMED)) if one and all(one.matches(header))
        ]
        return max(fitting, key=lambda league: len(league.matches(header)), default=None)

    def players_in(self, header: Header) -> dict[str, int]:
        league = self.league_of(header)
        return league.players if league else {}

    @cached_property
    def action_index(self) -> dict[str, int]:
        return {action: index for index, action in enumerate(self.actions, OPENING + 1)}

    @cached_property
    def shot_type_index(self) -> dict[str | None, int]:
        return {shot_type: index for index, shot_type in enumerate(self.shot_types, 1)}

    @property
    def player_count(self) -> int:
        return 1 + sum(len(league.players) for league in self.leagues)

    @property
    def season_count(self) -> int:
        return 1 + sum(len(league.seasons) for league in self.leagues)

    @property
    def action_count(self) -> int:
        return OPENING + 1 + len(self.actions)

    @property
    def shot_type_count(self) -> int:
        """With none, for other plays, and one to spare for a feed that names no types."""
        return len(self.shot_types) + 2

    @property
    def kind_count(self) -> int:
        """Of earlier plays: each action, and a missed shot, by us and by them."""
        return 2 * self.action_count
