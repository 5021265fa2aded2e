"""One game's recent past, from which its state at any moment of it is worked out."""

import asyncio
import time
import zlib
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import Any
from weakref import WeakValueDictionary

import msgspec
from msgspec.structs import asdict, replace

from streaming.gateway.state.breakdown import Breakdown, break_down
from streaming.gateway.state.entry import Entry, Version
from streaming.gateway.state.news import news_of
from streaming.gateway.state.versions import Run
from streaming.records import PLAY_TOPICS, AboutPlay, NextScorer, Retraction
from streaming.records.control import MAX_DELAY

MAX_ENTRIES = 5000
# How long a `game` record waits for its plays' records, which travel on other topics.
PATIENCE = 1.0
COSTLY_SECONDS = 0.01  # a frame that takes longer to work out is kept ten times as long


def forget(items: list[Any], now: float) -> None:
    """Drop what no delay can reach: all before the last item that is MAX_DELAY old."""
    while len(items) > 1 and items[1].time <= now - MAX_DELAY:
        del items[0]


class Frame:
    """A `game` record with its plays. It never changes, so all who ask share it."""

    def __init__(self, entry: Entry, breakdown: Breakdown) -> None:
        self.entry = entry
        self.standing = entry.standing
        if entry.scorers:
            self.standing = replace(
                entry.standing, scorers=list(map(NextScorer, *entry.scorers, strict=True))
            )
        self.breakdown = breakdown
        self.outdated = False  # more of its plays have come
        self.keep_until = 0.0

    @cached_property
    def fields(self) -> dict[str, Any]:
        header = msgspec.msgpack.decode(self.standing.header)
        return asdict(self.standing) | {"header": header} | asdict(self.breakdown)

    @cached_property
    def id(self) -> str:
        """Equal ids mean equal contents, in this gateway or another."""
        digest = zlib.crc32(msgspec.msgpack.encode(self.fields))
        return f"{self.standing.run}-{self.standing.rev}-{digest:08x}"


class History:
    def __init__(self, game: str) -> None:
        self.game = game
        self.entries: list[Entry] = []
        self.runs: defaultdict[int, Run] = defaultdict(Run)
        self.searches = 0  # of the topics, for records from before this history began
        self.search: asyncio.Event | None = None  # the one under way
        self._shown: Version = (-1, -1)
        self._frames: WeakValueDictionary[Version, Frame] = WeakValueDictionary()
        self._recent: deque[Frame] = deque(maxlen=3)  # keeps frames alive between polls

    def add_entry(self, entry: Entry, now: float) -> None:
        entries = self.entries
        at = bisect_left(entries, entry.version, key=attrgetter("version"))
        if at == len(entries) or entries[at].version != entry.version:
            entries.insert(at, entry)
        forget(entries, now)
        del entries[:-MAX_ENTRIES]
        for run in [run for run in self.runs if run < entries[0].version[0]]:
            del self.runs[run]

    def add_plays(self, base: str, records: Iterable[AboutPlay | Retraction]) -> None:
        oldest_run, oldest_rev = self.entries[0].version if self.entries else (-1, -1)
        for record in records:
            if record.run < oldest_run or record.game != self.game:
                continue
            versions = getattr(self.runs[record.run], base)
            versions.add(record, oldest_rev if record.run == oldest_run else -1)
            if self._frames and base != "embeddings":  # which are in no frame
                for version, frame in self._frames.items():
                    frame.outdated |= version >= (record.run, record.rev)

    def merge(self, found: History, now: float) -> None:
        """Take in a search's records all at once, so that no viewer sees the game being rebuilt."""
        for entry in found.entries:
            self.add_entry(entry, now)
        for number, run in found.runs.items():
            for base in PLAY_TOPICS:
                theirs = getattr(run, base)
                self.add_plays(base, chain.from_iterable(theirs.by_play.values()))
                if number in self.runs:
                    ours = getattr(self.runs[number], base)
                    ours.floor = max(ours.floor, theirs.floor)
        self.searches += 1

    def frame_at(self, moment: float, now: float) -> Frame | None:
        """The newest state published by then, unless its plays are still on their way."""
        chosen = None
        for entry in reversed(self.entries):
            if entry.time > moment:
                continue
            frame = self._frame(entry)
            waited = now - entry.arrived >= PATIENCE
            if frame.breakdown.complete or waited or entry.version <= self._shown:
                chosen = frame
                break
            chosen = chosen or frame
        if chosen:
            self._shown = max(self._shown, chosen.entry.version)  # a game never walks back
        return chosen

    def steps(self, since: float, until: Version) -> Iterator[tuple[Entry, Entry]]:
        """Each entry published since then, with the one before it. The latest comes first."""
        entries = self.entries
        for at in range(bisect_right(entries, until, key=attrgetter("version")) - 1, 0, -1):
            if entries[at].time <= since:
                return
            yield entries[at - 1], entries[at]

    def frame_with_id(self, id: str, until: Version) -> Frame | None:
        for entry in reversed(self.entries):
            if entry.version <= until and id.startswith("{}-{}-".format(*entry.version)):
                frame = self._frame(entry)
                return frame if frame.id == id else None
        return None

    def _frame(self, entry: Entry) -> Frame:
        frame = self._frames.get(entry.version)
        began = time.monotonic()
        if frame is None or (frame.outdated and began >= frame.keep_until):
            run = self.runs[entry.standing.run]
            frame = Frame(entry, break_down(entry.standing, run))
            frame.breakdown.news = news_of(entry.standing, frame.breakdown, run, self.entries)
            if (cost := time.monotonic() - began) > COSTLY_SECONDS and entry.standing.plays > 1000:
                frame.keep_until = began + 10 * cost
            self._frames[entry.version] = frame
            self._recent.append(frame)
        return frame
