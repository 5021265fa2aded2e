"""Polls in, input records out, with no I/O.

A poll carries no version, and a cache may answer with an old one. So a poll that undoes something
is believed at once only if it also shows that it is newer. Otherwise it has to outlast the cache.
"""

from collections import Counter
from enum import Enum, auto

from msgspec.structs import replace

from hockey.feeds.snapshot import MARKS, Moment, Snapshot
from hockey.game import FACEOFF, PENALTY, STOPPAGE, Header, Play
from streaming import wire
from streaming.records import Changes
from streaming.sources.league.goals import goals_in, lost_goals, second_of, settle_goals

CACHE_SECONDS = 30  # the NHL's max-age is 14 to 19
CACHE_POLLS = 7  # as long, at the league's shortest interval
LEAST_POLLS = 3  # time alone proves nothing: the API may have been down for most of it
MOST_WIPED = 10  # plays that a review can take off the end of a game
WHISTLES = (STOPPAGE, FACEOFF, PENALTY)  # what follows a review


class Age(Enum):
    CURRENT = auto()
    UNCLEAR = auto()  # takes something back with the clock standing still
    OLD = auto()  # goes back to an earlier clock, or to what was since corrected
    TRUNCATED = auto()  # lacks more than any correction explains


def _version(record: Play | Header) -> Play | Header:
    """A record without what changes for other reasons than a correction of it."""
    return replace(record, rank=0) if isinstance(record, Play) else replace(record, odds=None)


class PollHistory:
    """One game as it has been sent, and what each new poll changes in it."""

    def __init__(self, game: str, run: int) -> None:
        self.game, self.run = game, run
        self.header: Header | None = None
        self.plays: dict[str, Play] = {}
        self.age = Age.CURRENT  # of the last poll, or CURRENT if it was believed
        self._announced = False  # whether this run has a record yet
        self._ids: set[str] = set()  # ever believed
        self._versions: set[Play | Header] = set()  # ever sent
        self._polls: set[int] = set()  # hashes of those believed
        self._last_poll: int | None = None
        self._moment: Moment = (0, 0)
        self._furthest: Moment | None = None
        self._doubts: list[tuple[float, Age]] = []  # the polls since the last one believed
        self._absences: Counter[str] = Counter()  # of lost goals, in polls

    def recall(self, changes: Changes) -> None:
        """Take in a record sent before a restart. If its run is not ours, ours starts from it."""
        self._apply(changes)
        self._announced = changes.run == self.run
        played = [play for play in self.plays.values() if play.action not in MARKS]
        self._moment = max(map(second_of, played), default=(0, 0))

    def take(self, poll: Snapshot, now: float) -> Changes | None:
        """All that a poll, received at `now` seconds, changes. None if that is nothing."""
        changes = self._believe(poll) if self._credible(poll, now) else None
        if not self._announced:
            self._announced = True
            plays = tuple(self.plays.values())
            return Changes(wire.VERSION, self.game, self.run, self.header, plays)
        return changes

    @property
    def waiting(self) -> bool:
        """Whether more polls like the last would change something."""
        absent = any(count < CACHE_POLLS for count in self._absences.values())
        return absent or self.age in (Age.UNCLEAR, Age.OLD)

    def in_touch(self, now: float) -> bool:
        """Whether what was sent is as recent as a working cache allows."""
        return not self._doubts or now - self._doubts[0][0] < CACHE_SECONDS

    def _credible(self, poll: Snapshot, now: float) -> bool:
        self.age = self._age_of(poll)
        self._doubts.append((now, self.age))
        del self._doubts[1:-CACHE_POLLS]
        ages = [age for _, age in self._doubts[-CACHE_POLLS:]]
        outlasted = len(ages) >= LEAST_POLLS and not self.in_touch(now)
        if (
            self.age is Age.CURRENT
            or ages == [Age.UNCLEAR] * CACHE_POLLS
            or (outlasted and Age.TRUNCATED not in ages)
        ):
            self.age, self._doubts = Age.CURRENT, []
        return self.age is Age.CURRENT

    def _age_of(self, poll: Snapshot) -> Age:
        plays = {play.id: play for play in poll.game.plays}
        end = last.place if (last := poll.last_listed) else (0, 0, 0)
        gone = [play for play in self.plays.values() if play.id not in plays]
        cut = [play for play in gone if play.place > end]
        if len(cut) > MOST_WIPED:
            return Age.TRUNCATED
        reverted = [play for play in plays.values() if self._is_back(play, self.plays.get(play.id))]
        if gone and goals_in(reverted):  # from before an overturn, whose clock can be ahead
            return Age.OLD
        if self._shows_progress(poll, bool(gone)):
            return Age.CURRENT
        if poll.moment < self._moment or reverted or self._is_back(poll.game.header, self.header):
            return Age.OLD
        if gone and self._digest(poll) in self._polls - {self._last_poll}:
            return Age.OLD
        unnamed = any(
            goal.id in self.plays and self.plays[goal.id].player and not goal.player
            for goal in goals_in(plays.values())
        )
        newly_lost = any(goal.id not in self._absences for goal in lost_goals(self.plays, poll))
        wiped = any(play.id not in self._absences for play in cut)
        return Age.UNCLEAR if wiped or unnamed or newly_lost else Age.CURRENT

    def _is_back(self, record: Play | Header, standing: Play | Header | None) -> bool:
        if record == standing or _version(record) not in self._versions:
            return False
        return standing is None or _version(standing) != _version(record)

    def _shows_progress(self, poll: Snapshot, lacks_plays: bool) -> bool:
        if self._furthest is not None and poll.moment > self._furthest:
            return True
        if not (last := poll.last_listed) or last.id in self._ids:
            return False
        # An unknown play may also be one that was deleted before we could see it.
        latest = max(map(second_of, self.plays.values()), default=(0, 0))
        if second_of(last) > latest or (second_of(last) == latest and not lacks_plays):
            return True
        return last.action in WHISTLES and bool(lost_goals(self.plays, poll))

    @staticmethod
    def _digest(poll: Snapshot) -> int:
        return hash((poll.moment, *poll.score.values(), *poll.game.plays))

    def _believe(self, poll: Snapshot) -> Changes | None:
        self._moment = poll.moment
        self._furthest = max(poll.moment, self._furthest or poll.moment)
        self._last_poll = self._digest(poll)
        self._polls.add(self._last_poll)
        self._ids.update(play.id for play in poll.game.plays)
        lost = lost_goals(self.plays, poll)
        self._absences = Counter({goal.id: self._absences[goal.id] + 1 for goal in lost})
        long_gone = {goal for goal, count in self._absences.items() if count >= CACHE_POLLS}
        plays = {play.id: play for play in settle_goals(self.plays, poll, long_gone)}
        changes = Changes(
            wire.VERSION,
            self.game,
            self.run,
            header=None if poll.game.header == self.header else poll.game.header,
            plays=tuple(play for play in plays.values() if play != self.plays.get(play.id)),
            retract=tuple(play for play in self.plays if play not in plays),
        )
        self._apply(changes)
        for goal in lost:
            if plays.get(goal.id) is None or plays[goal.id].outcome != "goal":
                del self._absences[goal.id]
        return changes if changes.header or changes.plays or changes.retract else None

    def _apply(self, changes: Changes) -> None:
        if changes.header:
            self.header = changes.header
            self._versions.add(_version(changes.header))
        for play in changes.plays:
            self.plays[play.id] = play
            self._ids.add(play.id)
            self._versions.add(_version(play))
        for gone in changes.retract:
            self.plays.pop(gone, None)
