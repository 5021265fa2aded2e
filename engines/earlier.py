"""The files of a bundle of format 1 or 2, as format 3 has them.

Such a bundle knows one league, has the ratings of its last day alone, and has no graphs for the
next scorer or for profiles.
"""

import io
from collections import defaultdict
from datetime import date

import msgspec
import numpy as np
from msgspec.structs import replace

from engines.players import KnownPlayer, last_dates
from hockey.forecast.ratings import Ratings
from hockey.game import NHL
from hockey.parts import COUNTS
from hockey.vocabulary import League, Season, Vocabulary

COLUMNS = 55
PRESENT_DAYS = 14  # before his team's last game
# Its xG is of any attempt. Of these, about seven in ten are on goal.
ON_GOAL_ODDS = 1.45


class _Vocabulary(msgspec.Struct):
    actions: list[str]
    shot_types: list[str]
    players: list[str]
    last_date: date | None = None


def players(file: bytes) -> list[KnownPlayer]:
    known = msgspec.json.decode(file, type=list[KnownPlayer])
    latest = last_dates(known)
    absent = [(latest[NHL, one.team_id] - (one.last_date or date.min)).days for one in known]
    return [
        replace(one, presence=float(days <= PRESENT_DAYS))
        for one, days in zip(known, absent, strict=True)
    ]


def vocabulary(file: bytes, known: list[KnownPlayer], games: int) -> Vocabulary:
    old = msgspec.json.decode(file, type=_Vocabulary)
    teams: dict[str, set[str]] = defaultdict(set)
    for player in known:
        teams[player.team_id] |= {player.team_abbrev.lower(), player.team_name.lower()}
    league = League(
        NHL,
        1,
        {id: index for index, id in enumerate(old.players, 1)},
        {id: sorted(names) for id, names in teams.items()},
        [Season(1, old.last_date, old.last_date, games)] if old.last_date else [],
    )
    return Vocabulary(old.actions, old.shot_types, [league])


def ratings(file: bytes) -> Ratings:
    return replace(msgspec.json.decode(file, type=Ratings), skater_prior_games=10)


def profiles(file: bytes) -> dict[str, np.ndarray]:
    vectors = np.load(io.BytesIO(file))
    return {
        "vectors": vectors,
        "excess": np.zeros((len(vectors), len(COUNTS))),
        "games": np.zeros(len(vectors)),
    }
