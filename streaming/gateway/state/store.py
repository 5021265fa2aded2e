"""All that the gateway knows: every game's newest record, and some games' histories."""

import time
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from cachetools import FIFOCache, LRUCache
from msgspec import Meta, Struct

from streaming.gateway.state.entry import Entry, Scorers
from streaming.gateway.state.evidence import Evidence
from streaming.gateway.state.history import Frame, History, forget
from streaming.records import AboutPlay, ForecastRecord, GameRecord, Heartbeat, Retraction
from streaming.wire import decode_output, is_far_ahead

MAX_GAMES = 10_000  # known by their newest record
MAX_ASKED = 160  # histories of the games last asked for
MAX_NEW = 32  # histories of new games, which are likely to be asked for
MAX_LISTED = 64
TONIGHT_SECONDS = 12 * 3600
PACED_SECONDS = 300  # a run that lasts this long is no backfill
BROKER_SECONDS = 5
CLOCK_SECONDS = 0.05  # how finely delays and staleness are followed

StaleReason = Literal["feed", "broker", "input"]
TROUBLES = {"feed": "its feed or worker is silent or behind", "broker": "Kafka is out of reach"}


class Freshness(Struct, gc=False):
    stale: Annotated[bool, Meta(description="True if these numbers must not go on air.")]
    stale_reason: Annotated[
        StaleReason | None,
        Meta(description="`feed`: it or its worker is silent or behind. `input`: see `doubt`."),
    ]
    age: Annotated[float, Meta(description="Seconds since the game last changed.")]
    delay: float
    doubt: Annotated[str | None, Meta(description="Why the game may be wrong.")] = None

    @property
    def trouble(self) -> str | None:
        """In words, why these numbers must not go on air."""
        return self.doubt or TROUBLES.get(self.stale_reason or "")


class Start(NamedTuple):
    time: float
    run: int
    partition: int


@dataclass(slots=True)
class Listing:
    newest: Entry
    starts: list[Start]  # the first record seen of each run that a delay can reach
    slow: float = 0  # how far its last record's timestamp was behind its arrival


class Store:
    def __init__(self, stale_after: float, whole: bool) -> None:
        self.stale_after = stale_after
        self.whole = whole  # or else it lacks the games that have had no record lately
        self.listings: dict[str, Listing] = {}
        self.current_at = 0.0  # all that was published before this time has been read
        self.live = False  # as opposed to reading back at the start
        self._evidence: LRUCache[str, Evidence] = LRUCache(MAX_GAMES)
        self._asked: LRUCache[str, History] = LRUCache(MAX_ASKED)
        self._new: FIFOCache[str, History] = FIFOCache(MAX_NEW)

    def add(
        self, base: str, game: str, value: bytes, stamp: float, partition: int, slow: float = 0
    ) -> None:
        """Take in one record of a topic. Raises ValueError if it is not what belongs there.

        `slow` is how far the clock that stamped it is known to be behind ours.
        """
        now = time.time()
        if base == "heartbeats":
            beat = decode_output(base, value)
            if isinstance(beat, Heartbeat) and not is_far_ahead(beat.run, now):
                self._evidence_of(beat.game).add_heartbeat(beat, min(stamp + slow, now), now)
        elif base == "games":
            entry = entry_of(value, stamp + slow, now if self.live else 0)
            game = entry.standing.game
            if history := self._kept(game):
                history.add_entry(entry, now)
            self._evidence_of(game).add_entry(entry, now)
            self._list(entry, [Start(min(stamp, now), entry.standing.run, partition)], now)
            self.listings[game].slow = slow
        elif history := self._kept(game):
            history.add_plays(base, [play_of(base, value)])

    def complete_with(self, older: Store) -> None:
        for listing in older.listings.values():
            self._list(listing.newest, listing.starts, time.time())
        for game, evidence in list(older._evidence.items()):
            self._evidence_of(game).complete_with(evidence)
        self.whole = True

    def history(self, game: str) -> History | None:
        """Ask for a game, which keeps its history in memory from now on."""
        if game not in self.listings:
            return None
        history = self._asked.get(game) or self._new.pop(game, None) or History(game)
        history.add_entry(self.listings[game].newest, time.time())
        self._asked[game] = history
        return history

    def tonight(self, now: float) -> list[str]:
        """The games to list, by id. Neither the choice nor the order follows the play."""
        ranks = {}
        for game, listing in self.listings.items():
            newest, heard = listing.newest, self.last_heard(game)
            if heard > now - TONIGHT_SECONDS:
                paced = heard - listing.starts[-1].time > PACED_SECONDS
                ranks[game] = 2 if paced else newest.standing.status != "final", newest.version[0]
        return sorted(sorted(ranks, key=lambda game: (ranks[game], game))[-MAX_LISTED:])

    def in_contact(self, moment: float) -> bool:
        return moment - self.current_at <= BROKER_SECONDS

    def health(self, frame: Frame, now: float, delay: float) -> Freshness:
        """As it was `delay` ago: a feed that stops at an overtime goal would give that away."""
        moment, entry, patience = now - delay, frame.entry, self.stale_after
        evidence = self._evidence.get(entry.standing.game) or Evidence()
        doubt = entry.standing.doubt or evidence.doubt(frame, moment, patience)
        live = entry.standing.status != "final"
        silent = live and moment > evidence.alive_until(entry, moment, patience)
        reason: StaleReason | None = None
        if not self.in_contact(moment):
            reason = "broker"
        elif doubt:
            reason = "input"
        elif silent or evidence.is_behind(entry, moment):
            reason = "feed"
        age = round(max(0, moment - entry.time), 1)
        return Freshness(reason is not None, reason, age, delay, doubt)

    def last_heard(self, game: str) -> float:
        pulses = self._evidence[game].pulses if game in self._evidence else None
        return max(self.listings[game].newest.time, pulses[-1].time if pulses else 0)

    def _evidence_of(self, game: str) -> Evidence:
        return self._evidence.get(game) or self._evidence.setdefault(game, Evidence())

    def _kept(self, game: str) -> History | None:
        history = self._asked.get(game) or self._new.get(game)
        if history is None and game not in self.listings:
            history = self._new[game] = History(game)
        return history

    def _list(self, entry: Entry, starts: list[Start], now: float) -> None:
        game = entry.standing.game
        listing = self.listings.get(game)
        if listing is None:
            listing = self.listings[game] = Listing(entry, starts)
        elif entry.version > listing.newest.version:
            listing.newest = entry
        if starts[0].run != listing.starts[-1].run or starts[0].time < listing.starts[-1].time:
            earliest = {start.run: start for start in sorted(listing.starts + starts, reverse=True)}
            listing.starts = [earliest[run] for run in sorted(earliest)]
            forget(listing.starts, now)
        if len(self.listings) > MAX_GAMES:
            for old in sorted(self.listings, key=self.last_heard)[: MAX_GAMES // 10]:
                del self.listings[old]


def entry_of(value: bytes, stamp: float, arrived: float) -> Entry:
    standing = decode_output("games", value)
    if not isinstance(standing, GameRecord) or is_far_ahead(standing.run, time.time()):
        raise ValueError("it is no `game` record, or its run is over a day ahead")
    scorers, standing.scorers = Scorers.of(standing.scorers) if standing.scorers else None, []
    # A clock that runs fast must neither hold a record back nor keep a dead game alive.
    return Entry((standing.run, standing.rev), min(stamp, time.time()), arrived, standing, scorers)


def play_of(base: str, value: bytes) -> AboutPlay | Retraction:
    record = decode_output(base, value)
    assert isinstance(record, AboutPlay | Retraction)
    if isinstance(record, ForecastRecord):  # half of its memory, and in no answer
        record.margin_probs, record.scores = [], []
    return record
