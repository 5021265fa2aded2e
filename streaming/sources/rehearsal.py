"""One game of a paced replay: which plays are due, as an operator pauses it and moves about."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from math import inf

from hockey.game import SHOT, Game, Play, Rules
from hockey.scoreboard import clock_face
from streaming import wire
from streaming.records.rehearsals import Cue, Position

SHOOTOUT_SECONDS = 20  # between attempts, which have no clock
RUN_UP_SECONDS = 3  # before the next goal, to see it come


@dataclass(frozen=True)
class Pace:
    speed: float | None = 1.0  # None is flat out
    period: int = 1  # where paced sending starts; earlier plays go at once
    time_left: int | None = None
    intermission: float = 0.0  # seconds, shortened by the speed like all others
    flood: bool = False  # when flat out, do not wait for the workers
    paused: bool = False  # at the start

    def moment(self, rules: Rules, period: int, clock: int) -> float:
        earlier = sum(rules.length(n) + self.intermission for n in range(1, period))
        return earlier + clock

    def timeline(self, game: Game) -> Iterator[float]:
        """For each play, the seconds from the opening faceoff until it is due."""
        rules, attempts = game.header.rules, 0
        for play in game.plays:
            attempts += play.action == SHOT and rules.is_shootout(play.period)
            yield self.moment(rules, play.period, play.clock) + attempts * SHOOTOUT_SECONDS


class Rehearsal:
    """`now` is by the monotonic clock."""

    def __init__(self, game: Game, pace: Pace, speed: float, now: float) -> None:
        self.game, self._pace, self._speed, self._paused = game, pace, speed, pace.paused
        self._times = [*accumulate(pace.timeline(game), max)]
        self._at, self._since = 0.0, now  # where it stood, and when
        self._owed = 0  # plays that go out even while it is paused
        self.sent = 0
        self._jump(pace.period, pace.time_left)
        self.jumped = self.rewound = False  # since `due`

    @property
    def over(self) -> bool:
        return self.sent == len(self._times) and not self._paused

    def due(self, now: float) -> list[Play]:
        """After a rewind, these are from the first play on."""
        reached = 0 if self._paused else bisect_right(self._times, self._second(now))
        first, self.sent = self.sent, max(self.sent, self._owed, reached)
        self.jumped = self.rewound = False
        return self.game.plays[first : self.sent]

    def next_due(self) -> float:
        if self._paused or self.over:
            return inf
        return self._since + (self._times[self.sent] - self._at) / self._speed

    def take(self, cue: Cue, now: float) -> Position:
        self._at, self._since, refusal = self._second(now), now, None
        match cue.command:
            case "pause" | "resume":
                self._paused = cue.command == "pause"
            case "speed":
                self._speed = cue.speed or self._speed
            case "pregame":
                self._go(0, 0)
                self._paused = self.rewound = True
            case "jump":
                refusal = self._cannot_jump(cue.period or 1, cue.time_left)
                if not refusal:
                    self._jump(cue.period or 1, cue.time_left)
            case "next-goal":
                refusal = self._to_the_next_goal()
        return self.position(now, cue.id, refusal)

    def position(self, now: float, cue: str | None = None, refusal: str | None = None) -> Position:
        rules, second = self.game.header.rules, self._second(now)
        last = self.game.plays[-1].period if self.game.plays else 1
        period = max(n for n in range(1, last + 1) if self._pace.moment(rules, n, 0) <= second)
        face = clock_face(rules, period, int(second - self._pace.moment(rules, period, 0)))
        clock = " ".join(face) if second or self.sent else "Pregame"
        return Position(wire.VERSION, self.game.id, self._paused, self._speed, clock, cue, refusal)

    def _second(self, now: float) -> float:
        return self._at + (0 if self._paused else (now - self._since) * self._speed)

    def _place(self, period: int, time_left: int | None) -> tuple[int, int]:
        """The clock, and how many plays come before it."""
        clock = (
            0 if time_left is None else max(0, self.game.header.rules.length(period) - time_left)
        )
        return clock, bisect_left(self.game.plays, (period, clock), key=lambda play: play.place[:2])

    def _cannot_jump(self, period: int, time_left: int | None) -> str | None:
        if self._place(period, time_left)[1] == len(self._times):
            return "it is over by then"
        too_long = (time_left or 0) > self.game.header.rules.length(period)
        return f"period {period} is not that long" if too_long else None

    def _jump(self, period: int, time_left: int | None) -> None:
        clock, plays = self._place(period, time_left)
        self._go(self._pace.moment(self.game.header.rules, period, clock), plays)

    def _to_the_next_goal(self) -> str | None:
        for play, due in zip(self.game.plays, self._times, strict=True):
            if play.outcome == "goal" and (start := due - RUN_UP_SECONDS) > self._at:
                self._go(start, bisect_left(self._times, start))
                return None
        return "it has no more goals"

    def _go(self, second: float, plays: int) -> None:
        self._at, self._owed, self.jumped = second, plays, True
        if plays < self.sent:
            self.sent, self.rewound = 0, True
