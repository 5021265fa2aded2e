"""Team and player ratings, updated game by game, so that no game's edge has seen its result."""

import copy
from collections.abc import Sequence
from datetime import date
from math import exp

import numpy as np

from hockey.features import COLUMN, REWARDS, UNKNOWN, Vocabulary, game_date
from hockey.forecast.ratings import Ratings, Tally, TeamRating
from hockey.forecast.situation import REGULATION
from trainer.dataset import Example

NEWCOMER_GOALS = 0.06  # a game
PLAYER_MEMORY_DAYS = 700
TEAM_MEMORY_DAYS = 1460
TEAM_SPREAD = 0.13
# A game's reading of the edge: goals, xG and attempts each tell of it, with this much noise.
ATTEMPT_WORTH, GOALS_PER_EDGE, NOISE = 0.07, 6.6, 0.55


def rate(
    examples: Sequence[Example],
    chances: Sequence[np.ndarray],
    vocabulary: Vocabulary,
    earlier: Ratings | None = None,
) -> Ratings:
    """The ratings after these games, which are in order of date. Fills in their `edge` column.

    `chances` is each row's xG for an unknown shooter and goalie. Games that `earlier` has counted
    already, by their date, are not counted again.
    """
    ratings = copy.deepcopy(earlier) or Ratings()
    counted_until = ratings.last_date
    for example, xg in zip(examples, chances, strict=True):
        day = game_date(example.header)
        new = not (day and counted_until and day <= counted_until)
        if new and day:
            _age(ratings, day)
        edge, starters = ratings.pregame(example.header)
        goalies = _starting_goalies(example, vocabulary)
        edge += sum(starters.get(goalie, 0.0) for goalie in goalies)
        example.rows[:, COLUMN["edge"]] = edge
        if new and example.score:
            _learn(ratings, example, xg, edge, goalies, vocabulary)
    return ratings


def _age(ratings: Ratings, day: date) -> None:
    days, ratings.last_date = (day - (ratings.last_date or day)).days, day
    if days:
        kept = exp(-days / PLAYER_MEMORY_DAYS)
        for tally in (*ratings.skaters.values(), *ratings.goalies.values()):
            tally.goals *= kept
            tally.games *= kept
        kept = exp(-days / TEAM_MEMORY_DAYS)
        for team in ratings.teams.values():
            team.mean *= kept
            team.variance += (1 - kept**2) * (TEAM_SPREAD**2 - team.variance)


def _starting_goalies(example: Example, vocabulary: Vocabulary) -> list[str]:
    faced = example.column("goalie").astype(int)
    by_side = (faced[(faced != UNKNOWN) & (example.column("side") == sign)] for sign in (1, -1))
    return [vocabulary.players[goalies[0] - 1] for goalies in by_side if len(goalies)]


def _learn(
    ratings: Ratings,
    example: Example,
    xg: np.ndarray,
    edge: float,
    goalies: list[str],
    vocabulary: Vocabulary,
) -> None:
    header, column, index = example.header, example.column, vocabulary.player_index
    at_goalie = column("rated") * (1 - column("empty_net"))
    goals, xg = at_goalie * (column("reward") == REWARDS["goal"]), at_goalie * xg

    # A Kalman update of both teams, by what their lineups leave unexplained.
    plain = column("side") * (1 - column("extra_attacker")) * (column("second") <= REGULATION)
    surprise = float(plain @ (goals + xg + ATTEMPT_WORTH * at_goalie)) / GOALS_PER_EDGE - edge
    home, away = (
        ratings.teams.setdefault(team.id, TeamRating(0.0, TEAM_SPREAD**2))
        for team in (header.home, header.away)
    )
    variance = home.variance + away.variance + NOISE**2
    for team, sign in ((home, 1), (away, -1)):
        team.mean += sign * surprise * team.variance / variance
        team.variance -= team.variance**2 / variance

    made = np.bincount(column("player").astype(int), (goals + xg) / 2, len(index) + 1)
    saved = np.bincount(column("goalie").astype(int), xg - goals, len(index) + 1)
    skaters = [p.id for p in header.roster if p.position != "G" and p.id in index]
    for tallies, players, worth in (
        (ratings.skaters, skaters, made - NEWCOMER_GOALS),
        (ratings.goalies, goalies, saved),
    ):
        for player in players:
            tally = tallies.setdefault(player, Tally())
            tally.goals += float(worth[index[player]])
            tally.games += 1
