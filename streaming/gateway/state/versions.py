"""Every version of one run's play records, so that any recent `rev` can be folded."""

from bisect import bisect_left, bisect_right
from itertools import pairwise
from operator import attrgetter
from statistics import median_low
from typing import NamedTuple

from streaming.records import AboutPlay, EmbeddingRecord, ForecastRecord, Retraction, XgRecord

# Each correction gives all later plays a version. Past this many, the older half is dropped.
MAX_SUPERSEDED = 20_000

_rev = attrgetter("rev")
game_order = attrgetter("order", "play")


class Career(NamedTuple):
    """What has become of one play."""

    record: ForecastRecord  # as it stands, or as it last stood
    withdrawn: bool
    was: ForecastRecord | None  # before the last correction of its facts
    first_rev: int


class Versions[Kind: AboutPlay]:
    """One kind's records, which may be added in any order and more than once."""

    def __init__(self) -> None:
        self.by_play: dict[str, list[Kind | Retraction]] = {}
        self.corrected: set[str] = set()  # the plays whose versions differ in more than numbers
        self.floor = -1  # no rev below it can be folded
        self._superseded = 0  # since the floor last rose

    def add(self, record: Kind | Retraction, oldest_rev: int) -> None:
        """Nobody will fold a rev below `oldest_rev`, so before it only corrections are kept."""
        versions = self.by_play.setdefault(record.play, [])
        at = bisect_left(versions, record.rev, key=_rev)
        if at < len(versions) and versions[at].rev == record.rev:
            return
        if versions and _facts(versions[0]) != _facts(record):
            self.corrected.add(record.play)
        versions.insert(at, record)
        _thin(versions, max(oldest_rev, self.floor))
        self._superseded += len(versions) > 1
        if self._superseded > MAX_SUPERSEDED:
            self._superseded = 0
            revs = [one.rev for all in self.by_play.values() for one in all if one.rev > self.floor]
            if len(revs) > MAX_SUPERSEDED:
                self.floor = median_low(revs)
                for versions in self.by_play.values():
                    _thin(versions, self.floor)

    def at(self, rev: int) -> dict[str, Kind]:
        """What stood at this rev, by play."""
        standing = {}
        for play, versions in self.by_play.items():
            if count := bisect_right(versions, rev, key=_rev):
                record = versions[count - 1]
                if not isinstance(record, Retraction):
                    standing[play] = record
        return standing


def _thin[Kind: AboutPlay](versions: list[Kind | Retraction], oldest_rev: int) -> None:
    if len(versions) > 2 and (old := bisect_right(versions, oldest_rev, key=_rev) - 1) > 1:
        pairs = pairwise(versions[:old])
        versions[1:old] = [new for last, new in pairs if _facts(last) != _facts(new)]


def _facts(record: AboutPlay | Retraction) -> object:
    return None if isinstance(record, Retraction) else record.facts


class Run:
    def __init__(self) -> None:
        self.forecasts = Versions[ForecastRecord]()
        self.xg = Versions[XgRecord]()
        self.embeddings = Versions[EmbeddingRecord]()

    def careers(self, rev: int) -> list[Career]:
        """Every play that had been published by this rev, in game order."""
        careers = []
        for play, versions in self.forecasts.by_play.items():
            count = bisect_right(versions, rev, key=_rev)
            record = was = None
            withdrawn = False
            # Every correction gives all later plays a version, so most need only their last.
            first = 0 if play in self.forecasts.corrected else max(0, count - 1)
            for version in versions[first:count]:
                withdrawn = isinstance(version, Retraction)
                if not isinstance(version, Retraction):
                    if record and record.facts != version.facts:
                        was = record
                    record = version
            if record:
                careers.append(Career(record, withdrawn, was, versions[0].rev))
        careers.sort(key=lambda career: game_order(career.record))
        return careers
