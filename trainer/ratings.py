"""Team and player ratings, updated game by game, so that no game's edge has seen its result."""

from collections.abc import Sequence
from itertools import compress, count

import numpy as np
from msgspec.structs import replace

from hockey.features import REWARDS
from hockey.forecast.chain import MARGIN
from hockey.forecast.history import History
from hockey.forecast.leagues import Forecasters
from hockey.forecast.ratings import HOME_ICE, NEWCOMER_GOALS, TeamRating
from hockey.forecast.situation import REGULATION
from hockey.parts import ACTOR, COUNTS
from hockey.vocabulary import Vocabulary, game_date
from trainer.dataset import Example

# A game's reading of the edge: goals, xG and attempts each tell of it, with this much noise.
ATTEMPT_WORTH, GOALS_PER_EDGE, NOISE = 0.07, 6.6, 0.55
GOAL_WEIGHT = 0.25  # in a skater's worth; the rest is his xG
STALE_DAYS = 60  # at most
NEW_TRUST = 0.6, 0.3  # the prior's mean and spread
KNOWN_TRUST_SPREAD = 0.07
ROUNDING = 32  # a record keeps so many parts of a goal, and compresses the better for it


def days_of(examples: Sequence[Example], histories: Sequence[History]) -> list[int]:
    """Each game's, as an ordinal. One with no date is given the day after its league's last."""
    spare = [count(history.days[-1] + 1 if history.days else 1) for history in histories]
    dates = [(game_date(example.header), example.league) for example in examples]
    return [day.toordinal() if day else next(spare[league]) for day, league in dates]


def rate(
    examples: Sequence[Example],
    days: Sequence[int],
    chances: Sequence[np.ndarray],
    vocabulary: Vocabulary,
    histories: Sequence[History],
) -> None:
    """Adds these games, which are in order of date, to their leagues' histories. `chances` is each
    row's xG for an unknown shooter. A game that a history has counted already, by its home team
    and date, is not counted again.

    Fills in each game's `edge`, fully trusted, by ratings as stale as a bundle's are in service.
    """
    new = [e.score and not histories[e.league].has_counted(e.header) for e in examples]
    ids = {index: id for league in vocabulary.leagues for id, index in league.players.items()}
    games = [*compress(zip(examples, days, chances, strict=True), new)]
    for example, day, xg in games:
        for id, entry in _entries(example, xg, ids):
            histories[example.league].add_player(id, day, (entry * ROUNDING).round() / ROUNDING)

    def edge(example: Example, day: int) -> float:
        ratings, _ = histories[example.league].before(example.header, day)
        pregame, worth = replace(ratings, trust=1).pregame(example.header)
        return pregame + sum(worth.get(ids[index], 0.0) for index in _starting_goalies(example))

    for example, day, xg in games:
        _rate_teams(histories[example.league], example, day, xg, edge(example, day))
    for example, day in zip(examples, days, strict=True):
        example.column("edge")[:] = edge(example, max(1, day - day % STALE_DAYS))


def temper(
    examples: Sequence[Example],
    history: History,
    forecast: Forecasters,
    known: bool,
) -> None:
    """Fits the `trust` of one league's ratings to how its games ended, and scales their `edge`."""
    edges = np.array([example.column("edge")[0] for example in examples])
    trusts = np.linspace(0, 1.2, 25, dtype=np.float32)
    usual, spread = (history.base.trust, KNOWN_TRUST_SPREAD) if known else NEW_TRUST
    logs = -(((trusts - usual) / spread) ** 2) / 2
    if over := [at for at, example in enumerate(examples) if example.score]:
        rows = np.array([examples[at].rows[0] for at in over])
        margins = np.array([examples[at].score for at in over]) @ [1, -1]
        cells = np.arange(len(rows)), margins.clip(-MARGIN, MARGIN) + MARGIN
        for at, trust in enumerate(trusts):
            chances = forecast(rows, HOME_ICE + trust * (edges[over] - HOME_ICE)).margin_probs
            logs[at] += np.log(chances[cells] + 1e-9).sum()
    history.base.trust = round(float(trusts[logs.argmax()]), 2)
    for example, edge in zip(examples, edges, strict=True):
        example.column("edge")[:] = HOME_ICE + history.base.trust * (edge - HOME_ICE)


def _starting_goalies(example: Example) -> list[int]:
    faced = example.column("goalie").astype(int)
    by_side = (faced[(faced > 0) & (example.column("side") == sign)] for sign in (1, -1))
    return [int(goalies[0]) for goalies in by_side if len(goalies)]


def _at_goalie(example: Example, xg: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Attempts, goals and xG, by row."""
    attempts = example.column("rated") * (1 - example.column("empty_net"))
    return attempts, attempts * (example.column("reward") == REWARDS["goal"]), attempts * xg


def _entries(example: Example, xg: np.ndarray, ids: dict[int, str]) -> list[tuple[str, np.ndarray]]:
    """Each player's ENTRY."""
    (_, goals, xg), (skaters, roles, counts) = _at_goalie(example, xg), example.parts
    row, seat, _ = roles[roles[:, 2] == ACTOR].T
    scored, expected = (np.bincount(seat, each[row], len(skaters)) for each in (goals, xg))
    count = dict(zip(COUNTS, counts.T, strict=True))
    table = np.column_stack(
        [
            np.ones(len(skaters)),
            GOAL_WEIGHT * scored + (1 - GOAL_WEIGHT) * expected - NEWCOMER_GOALS,
            expected,
            count["shots"] + 2 * count["assists"],
            *(count[name] for name in ("power_play", "overtime", "empty_net")),
        ]
    )
    entries = [(player.id, entry) for player, entry in zip(skaters, table, strict=True)]
    for index in _starting_goalies(example):
        saved = (xg - goals)[example.column("goalie") == index].sum()
        entries.append((ids[index], np.pad([1, saved], (0, table.shape[1] - 2))))
    return entries


def _rate_teams(history: History, example: Example, day: int, xg: np.ndarray, edge: float) -> None:
    """A Kalman update of both teams, by what their line-ups leave unexplained."""
    header, column, (attempts, goals, xg) = example.header, example.column, _at_goalie(example, xg)
    plain = column("side") * (1 - column("extra_attacker")) * (column("second") <= REGULATION)
    surprise = float(plain @ (goals + xg + ATTEMPT_WORTH * attempts)) / GOALS_PER_EDGE - edge
    home, away = history.team(header.home.id, day), history.team(header.away.id, day)
    variance = home.variance + away.variance + NOISE**2
    for id, team, sign in (header.home.id, home, 1), (header.away.id, away, -1):
        gain = team.variance / variance
        rating = TeamRating(team.mean + sign * surprise * gain, team.variance * (1 - gain))
        history.add_team(id, day, rating)
