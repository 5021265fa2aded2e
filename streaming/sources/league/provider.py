"""What the follower and the downloader need of a league's API."""

from abc import ABC, abstractmethod
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from hockey.feeds.snapshot import Snapshot
from streaming.sources.league.client import Answer, Client


class Reading(NamedTuple):
    """One poll of a game."""

    snapshot: Snapshot
    file: bytes  # as `download` saves it
    answers: tuple[Answer, ...]

    @property
    def fresh(self) -> float:
        return min(answer.fresh for answer in self.answers)


class Provider(ABC):
    """Games go by rinkcast's ids."""

    url: str
    key: str | None = None
    requests_a_poll = 1

    @abstractmethod
    async def poll(self, client: Client, game: str, attempts: int, last: Reading | None) -> Reading:
        """The API need only say that the `last` answers still stand."""

    @abstractmethod
    async def games_on(self, client: Client, day: date) -> list[str]: ...

    @abstractmethod
    async def finished_games(self, client: Client, year: int, since: date) -> list[str]:
        """Of the regular season that starts in `year`, and its playoffs. It may omit those
        before `since`."""


def league_day() -> date:
    """Today, until the last game on the west coast is long over."""
    return (datetime.now(UTC) - timedelta(hours=10)).date()
