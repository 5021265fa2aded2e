"""What a game's heartbeats and sources say of whether its `game` record can be trusted.

A worker sees one partition of one feed. Only here do all that claim to be the game meet.
"""

from collections import defaultdict
from typing import NamedTuple

from hockey.game import Header, Play
from streaming.gateway.state.breakdown import Moment, Shot
from streaming.gateway.state.entry import Entry, Version
from streaming.gateway.state.history import Frame, forget
from streaming.records import Gap, Heartbeat

TRANSIT_SECONDS = 2  # the most that a `game` record trails the heartbeat that follows it
MOST_RUNS = 8
MOST_SIGNS = 2_000


class Sign(NamedTuple):
    """A source was heard from at `time`, with what left its feed at `sent`."""

    time: float
    sent: float
    run: int
    source: str | None
    beat: Heartbeat | None = None


class Evidence:
    def __init__(self) -> None:
        self.pulses: list[Sign] = []
        self._rivals: list[Sign] = []  # `game` records of runs that had been outranked
        self._homeless: defaultdict[tuple[int, str | None], list[Sign]] = defaultdict(list)
        self._sources: dict[int, dict[str, float]] = {}  # by run, when each was first heard
        self._mended: dict[Gap, Version] = {}

    def add_entry(self, entry: Entry, now: float) -> None:
        run, source = entry.standing.run, entry.standing.source
        if source is None:
            return
        if run < max(self._sources, default=run):
            _append(self._rivals, Sign(entry.time, entry.time, run, source), now)
        self._claim(run, source, entry.time)

    def add_heartbeat(self, beat: Heartbeat, time: float, now: float) -> None:
        sign = Sign(time, min(beat.sent / 1000, time), beat.run, beat.source, beat)
        _append(self._homeless[beat.run, beat.source] if beat.homeless else self.pulses, sign, now)
        if len(self._homeless) > MOST_RUNS:
            del self._homeless[min(self._homeless, key=lambda key: key[0])]

    def complete_with(self, older: Evidence) -> None:
        for run, sources in older._sources.items():
            for source, time in sources.items():
                self._claim(run, source, time)

    def alive_until(self, entry: Entry, moment: float, patience: float) -> float:
        if pulse := self._own_pulse(entry, moment):
            # Output is no sign of life here: a worker that is minutes behind has plenty.
            return pulse.sent + _lasts(pulse, patience)
        return entry.time + patience

    def is_behind(self, entry: Entry, moment: float) -> bool:
        """Whether the worker has vouched for a later `game` record, which has not come."""
        pulse = self._own_pulse(entry, moment - TRANSIT_SECONDS)
        return bool(pulse and pulse.beat and (pulse.beat.stands or 0) > entry.standing.rev)

    def doubt(self, frame: Frame, moment: float, patience: float) -> str | None:
        game = frame.standing
        sources = self._sources.get(game.run, {})
        if len(places := [source for source, time in sources.items() if time <= moment]) > 1:
            where = " and ".join(sorted(map(_place, places)))
            return f"its run was started twice, on {where}; start a new run"
        pulse = self._own_pulse(frame.entry, moment)
        later = pulse and pulse.time > frame.entry.time + TRANSIT_SECONDS
        if later and pulse and pulse.beat and (pulse.beat.stands or game.rev) < game.rev:
            return "its worker has lost part of it; start a new run"
        began = sources.get(game.source or "", frame.entry.time) + TRANSIT_SECONDS
        for signs in (self.pulses, self._rivals):
            for sign in reversed(signs):
                if sign.source and sign.run < game.run and began < sign.sent <= sign.time <= moment:
                    if moment < sign.sent + _lasts(sign, patience):
                        return f"another feed is sending its id too, on {_place(sign.source)}"
                    break
        return self._doubt_of_strays(frame, moment, patience)

    def _doubt_of_strays(self, frame: Frame, moment: float, patience: float) -> str | None:
        game = frame.standing
        for (run, source), signs in self._homeless.items():
            sign = next((sign for sign in reversed(signs) if sign.time <= moment), None)
            if sign and sign.beat and run >= game.run and (run, source) != (game.run, game.source):
                for gap in sign.beat.unplaced:
                    if not self._is_mended(gap, frame):
                        return gap.cause
                if run > game.run and moment < sign.sent + _lasts(sign, patience):
                    return f"a later run has started on {_place(source)}, and has no header"
        return None

    def _claim(self, run: int, source: str, time: float) -> None:
        sources = self._sources.setdefault(run, {})
        if source in sources or len(sources) < 2:
            sources[source] = min(time, sources.get(source, time))
        if len(self._sources) > MOST_RUNS:
            del self._sources[min(self._sources)]

    def _own_pulse(self, entry: Entry, moment: float) -> Sign | None:
        run, source = entry.standing.run, entry.standing.source
        for pulse in reversed(self.pulses):
            same = pulse.source == source or None in (pulse.source, source)
            if pulse.time <= moment and pulse.run == run and same:
                return pulse
        return None

    def _is_mended(self, gap: Gap, frame: Frame) -> bool:
        """Whether the game has what a stray record would have brought, or has had it."""
        if gap in self._mended and self._mended[gap] <= frame.entry.version:
            return True
        plays = frame.breakdown
        if gap.play is None or not plays.complete:
            return False
        found = next((one for one in (*plays.shots, *plays.timeline) if one.play == gap.play), None)
        if gap.wanted and gap.wanted.outcome:
            header = frame.standing.read_header()
            mended = found is not None and _is_the_shot(found, gap.wanted, header)
        elif gap.wanted or gap.need == "retraction":
            mended = found is None or found.outcome is None
        else:  # it was unsound, so only its id is known
            mended = found is not None and found.outcome is not None
        if mended and len(self._mended) < MOST_SIGNS:
            self._mended[gap] = frame.entry.version
        return mended


def _is_the_shot(found: Moment, play: Play, header: Header) -> bool:
    ours = found.period, found.outcome, found.side, found.player
    placed = not isinstance(found, Shot) or (found.x, found.y) == header.spot(play)
    return placed and ours == (play.period, play.outcome, play.side, play.player)


def _append(signs: list[Sign], sign: Sign, now: float) -> None:
    signs.append(sign)
    forget(signs, now)
    del signs[:-MOST_SIGNS]


def _lasts(sign: Sign, patience: float) -> float:
    return max(patience, 1.5 * sign.beat.every if sign.beat else 0)


def _place(source: str | None) -> str:
    return "/".join((source or "?").split("/")[:2])
