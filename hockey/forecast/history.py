"""A league's ratings by date, so that a game is given only what was known on its day."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from math import exp

import numpy as np
from msgspec.structs import replace

from hockey.forecast.ratings import Ratings, Tally, TeamRating
from hockey.game import Header
from hockey.vocabulary import game_date

# What a game adds to a player's record. `worth` is his Tally's goals, and the rest is form.
ENTRY = ("games", "worth", "xg", "attack", "power_play", "overtime", "empty_net")
MEMORY_DAYS = np.array([700.0, 45.0])  # a record is kept twice: the long run, and of late
TEAM_MEMORY_DAYS = 1460
TEAM_SPREAD = 0.13
UNDATED = date(1000, 1, 1).toordinal()  # games with no date are given days before this


class Ledger:
    """Rows of numbers for each id, in order of day."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.days: dict[str, list[int]] = {}
        self.rows: dict[str, np.ndarray] = {}

    def add(self, id: str, day: int, row: Sequence[float] | np.ndarray) -> None:
        days = self.days.setdefault(id, [])
        days.insert(at := bisect_right(days, day), day)
        rows = self.rows.get(id, np.empty((0, self.width), np.float16))
        self.rows[id] = np.concatenate([rows[:at], np.array([row], np.float16), rows[at:]])

    def before(self, id: str, day: int) -> int:
        """How many of his rows are."""
        return bisect_left(self.days.get(id, ()), day)

    def pack(self, prefix: str) -> dict[str, np.ndarray]:
        """Laid out to compress well."""
        days = [day for each in self.days.values() for day in each]
        return {
            f"{prefix}.ids": np.array([*self.days], str),
            f"{prefix}.counts": np.array([*map(len, self.days.values())], np.int32),
            f"{prefix}.steps": np.diff(np.array(days, np.int32), prepend=np.int32(0)),
            f"{prefix}.rows": np.concatenate(
                [np.empty((0, self.width), np.float16), *self.rows.values()]
            ).T.copy(),
        }

    def unpack(self, arrays: Mapping[str, np.ndarray], prefix: str) -> None:
        ids, ends = arrays[f"{prefix}.ids"].tolist(), arrays[f"{prefix}.counts"].cumsum()
        days = np.split(arrays[f"{prefix}.steps"].cumsum(), ends)
        self.days = {id: each.tolist() for id, each in zip(ids, days, strict=False)}
        self.rows = dict(zip(ids, np.split(arrays[f"{prefix}.rows"].T, ends), strict=False))


class History:
    """`base` has the league's `trust`, and any ratings of a bundle that kept only its last day's.
    Those stand for all earlier days."""

    def __init__(self, base: Ratings | None = None) -> None:
        self.base = base or Ratings()
        self.players, self.teams = Ledger(len(ENTRY)), Ledger(2)
        self.days: list[int] = []  # on which the league played
        self._sums: dict[str, np.ndarray] = {}

    def pack(self, prefix: str) -> dict[str, np.ndarray]:
        return self.players.pack(f"{prefix}.players") | self.teams.pack(f"{prefix}.teams")

    def unpack(self, arrays: Mapping[str, np.ndarray], prefix: str) -> None:
        self.players.unpack(arrays, f"{prefix}.players")
        self.teams.unpack(arrays, f"{prefix}.teams")
        self.days = sorted({day for days in self.teams.days.values() for day in days})

    def add_player(self, id: str, day: int, entry: np.ndarray) -> None:
        self.players.add(id, day, entry)
        self._sums.pop(id, None)

    def add_team(self, id: str, day: int, rating: TeamRating) -> None:
        self.teams.add(id, day, (rating.mean, rating.variance))
        insort(self.days, day)

    def has_counted(self, header: Header) -> bool:
        day = game_date(header)
        if day is None:
            return False
        counted = day.toordinal() in self.teams.days.get(header.home.id, ())
        return counted or day <= (self.base.last_date or date.min)

    def before(self, header: Header, day: int | None = None) -> tuple[Ratings, np.ndarray]:
        """As the league's last day of play before the game left them: the ratings of its teams and
        players, and the records of its roster, [players, MEMORY_DAYS, ENTRY]."""
        day = day or (game_date(header) or date.max).toordinal()
        base, played = self.base, bisect_left(self.days, day)
        ids = [player.id for player in header.roster]
        if not played:
            return base, np.zeros((len(ids), len(MEMORY_DAYS), len(ENTRY)))
        last = self.days[played - 1]
        records = self._records(ids, last)
        as_of = date.fromordinal(last) if last > UNDATED else None
        ratings = replace(base, skaters={}, goalies={}, last_date=as_of)
        kept = exp(-self._since_base(last) / MEMORY_DAYS[0])
        for player, (games, worth) in zip(header.roster, records[:, 0, :2].tolist(), strict=True):
            goalie = player.position == "G"
            old = (base.goalies if goalie else base.skaters).get(player.id, Tally())
            tally = Tally(worth + kept * old.goals, games + kept * old.games)
            (ratings.goalies if goalie else ratings.skaters)[player.id] = tally
        ratings.teams = {team.id: self.team(team.id, last) for team in (header.home, header.away)}
        return ratings, records

    def team(self, id: str, day: int) -> TeamRating:
        """At the end of that day."""
        if count := self.teams.before(id, day + 1):
            rating = TeamRating(*self.teams.rows[id][count - 1].tolist())
            days = day - self.teams.days[id][count - 1]
        else:
            rating = self.base.teams.get(id, TeamRating(0.0, TEAM_SPREAD**2))
            days = self._since_base(day)
        kept = exp(-days / TEAM_MEMORY_DAYS)
        variance = rating.variance + (1 - kept**2) * (TEAM_SPREAD**2 - rating.variance)
        return TeamRating(kept * rating.mean, variance)

    def _since_base(self, day: int) -> int:
        return max(0, day - self.base.last_date.toordinal()) if self.base.last_date else 0

    def _records(self, ids: Iterable[str], day: int) -> np.ndarray:
        sums, ahead = [], []
        for id in ids:
            count = self.players.before(id, day + 1)
            sums.append(self._running(id)[count - 1] if count else _NO_RECORD)
            ahead.append(self.players.days[id][-1] - day if count else 0)
        return np.reshape(sums, (-1, *_NO_RECORD.shape)) * _grown(np.array(ahead))

    def _running(self, id: str) -> np.ndarray:
        """His record after each game, as it would have faded by his last."""
        if id not in self._sums:
            days = np.array(self.players.days[id])
            self._sums[id] = (self.players.rows[id][:, None] * _grown(days - days[-1])).cumsum(0)
        return self._sums[id]


_NO_RECORD = np.zeros((len(MEMORY_DAYS), len(ENTRY)))


def _grown(days: np.ndarray) -> np.ndarray:
    return np.exp((days[:, None] / MEMORY_DAYS).clip(-600, 600))[..., None]
