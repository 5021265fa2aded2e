"""How good teams and players were on some day, and what is left of that on game day.

All of it is in units of the edge: the log of the ratio of the two teams' scoring rates.
"""

from collections import Counter
from datetime import date
from math import exp

from msgspec import Struct, field

from hockey.game import Header
from hockey.vocabulary import years_between

HOME_ICE = 0.065
NEWCOMER_GOALS = 0.03  # a game
SKATERS = 18  # dressed
TEAM_FADE_YEARS = 2.5
PLAYER_FADE_YEARS = 10.0
# What a goal a game is worth, and the games of a newcomer's play that a record is mixed with.
SKATER_WORTH, SKATER_PRIOR_GAMES = 0.27, 25
GOALIE_WORTH, GOALIE_PRIOR_GAMES = 0.33, 60


class Tally(Struct, array_like=True):
    """Goals that a skater made, or a goalie saved, beyond a newcomer. Older games count less."""

    goals: float = 0.0
    games: float = 0.0


class TeamRating(Struct, array_like=True):
    """What a team's results show beyond its lineups."""

    mean: float
    variance: float


class Ratings(Struct):
    """A new team or player adds nothing."""

    teams: dict[str, TeamRating] = field(default_factory=dict)
    skaters: dict[str, Tally] = field(default_factory=dict)
    goalies: dict[str, Tally] = field(default_factory=dict)
    last_date: date | None = None
    trust: float = 1.0  # the share of what they say that has come true in this league
    skater_prior_games: float = SKATER_PRIOR_GAMES

    def pregame(self, header: Header) -> tuple[float, dict[str, float]]:
        """The home team's edge, and what each listed goalie adds to it if he starts."""
        years = abs(years_between(header, self.last_date))
        team_fade = self.trust * exp(-years / TEAM_FADE_YEARS)
        fade = self.trust * exp(-years / PLAYER_FADE_YEARS)
        edge = HOME_ICE
        starters: dict[str, float] = {}
        # A side whose lineup is not given is not a side of newcomers.
        listed = Counter(player.side for player in header.roster if player.position != "G")
        for side, team, sign in (("home", header.home, 1), ("away", header.away, -1)):
            if team.id in self.teams:
                edge += sign * team_fade * self.teams[team.id].mean
            roster = [player for player in header.roster if player.side == side]
            skaters = [self.skaters.get(p.id, Tally()) for p in roster if p.position != "G"]
            if min(listed["home"], listed["away"]) >= SKATERS / 2:
                scoring = sum(t.goals / (t.games + self.skater_prior_games) for t in skaters)
                edge += sign * fade * SKATER_WORTH * scoring * SKATERS / len(skaters)

            goalies = {p.id: self.goalies.get(p.id, Tally()) for p in roster if p.position == "G"}
            worth = {
                id: sign * fade * GOALIE_WORTH * tally.goals / (tally.games + GOALIE_PRIOR_GAMES)
                for id, tally in goalies.items()
            }
            if goalies:
                starts = {id: tally.games + 1 for id, tally in goalies.items()}
                likely = sum(starts[id] * worth[id] for id in goalies) / sum(starts.values())
                edge += likely
                starters |= {id: worth[id] - likely for id in goalies}
        return edge, starters
