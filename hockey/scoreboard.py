"""The score and the state of a game, counted from its plays."""

from collections.abc import Iterable
from copy import copy
from functools import cache, lru_cache
from typing import Literal

from hockey.game import FACEOFF, GAME_END, PERIOD_END, Play, Rules, Side
from hockey.rink import STANDARD_RINK, Places, Rink

Status = Literal["pregame", "live", "intermission", "final"]
Strength = Literal["even", "power_play", "short_handed", "empty_net", "penalty_shot"]

# A feed that lists this many plays, one in so many seconds, never falls silent for a LEAP.
STEADY_PLAYS, STEADY_SECONDS, LEAP_SECONDS = 5, 90, 600
OVERRUNS = "comes after the end of its period by the header's rules"


class Scoreboard:
    """How a game stands after the plays given to `step`, which come in game order."""

    def __init__(
        self, rules: Rules, plays: Iterable[Play] = (), rink: Rink = STANDARD_RINK
    ) -> None:
        self.rules = rules
        self.period = 1
        self.clock = 0
        self.home_goals = 0  # without the shootout
        self.away_goals = 0
        self.score = 0, 0  # home and away, with the goal that a shootout's winner is awarded
        self.second = 0  # of the game
        self.shootout: dict[Side, list[bool]] = {"home": [], "away": []}  # scored, by attempt
        self.winner: Side | None = None
        self.over = False  # won, or drawn
        self.plays = 0  # that were taken in
        self.last: Play | None = None  # of those
        self._before = 0  # the game second of the play before the last
        self._periods_over = 0
        self._ended = False
        self._impossible: tuple[Play, str] | None = None  # the one that matters most, and why
        self._places = Places(rink)
        for play in plays:
            self.step(play)

    def copy(self) -> "Scoreboard":
        other = copy(self)
        other.shootout = {side: taken.copy() for side, taken in self.shootout.items()}
        other._places = copy(self._places)
        return other

    def step(self, play: Play) -> bool:
        """False for a play at a time that the game cannot have, which changes nothing."""
        rules, period, clock = self.rules, play.period, play.clock
        periods = rules.periods
        if rules.overruns(period, clock):
            if play.outcome:
                self._impossible = play, OVERRUNS
            return False
        if period > periods:
            if why := self._cannot_go_on(play):
                if not (self._impossible and self._impossible[0].outcome):
                    self._impossible = play, why
                return False
            self._hold_to_the_rules(play)
        self.plays += 1
        self._before, self.second = self.second, rules.second(period, clock)
        self.last, self.period, self.clock = play, period, clock
        if play.x is not None and play.y is not None:
            self._places.add(play.id, play.x, play.y, play.outcome is not None)
        if play.outcome and play.side:
            if self.rules.is_shootout(play.period):
                self.shootout[play.side].append(play.outcome == "goal")
            elif play.outcome == "goal":
                self.home_goals += play.side == "home"
                self.away_goals += play.side == "away"
                self.score = self.home_goals, self.away_goals
        elif play.action == PERIOD_END:
            self._periods_over = play.period
        elif play.action == GAME_END:
            self._ended = True
        if self._ended or self._periods_over >= periods or period > periods:
            home, away = self.home_goals, self.away_goals
            lead = home - away or self._shootout_verdict()
            self.score = (home + (lead > 0), away + (lead < 0)) if home == away else (home, away)
            self.winner = None if lead == 0 else "home" if lead > 0 else "away"
            played_out = self._periods_over >= self.rules.last_timed_period
            self.over = lead != 0 or (self.rules.draws and (played_out or self._ended))
        return True

    def _cannot_go_on(self, play: Play) -> str | None:
        rules = self.rules
        if rules.draws and play.period > rules.last_timed_period:
            return f"is in period {play.period}, which the header's rules do not have"
        if self.period <= rules.periods and self.home_goals != self.away_goals:
            return "is in overtime, but regulation is not tied"
        if not rules.overtime_seconds and play.action == FACEOFF:
            return "is a faceoff in overtime, which the header's rules do not have"
        return None

    def _hold_to_the_rules(self, play: Play) -> None:
        if self.rules.is_shootout(play.period):
            if play.outcome and self.winner and not self._ended:
                self._impossible = play, "comes after the game was won by the header's rules"
        elif play.outcome == "goal" and self.home_goals != self.away_goals:
            self._impossible = play, "is a second goal in sudden death"
        elif play.clock > self.rules.overtime_seconds and not self._impossible:
            self._impossible = play, "comes after the end of overtime by the header's rules"

    def doubt(self, newest: Play | None) -> str | None:
        """Why these plays cannot be a whole game so far. `newest` is the last to have arrived."""
        if self._impossible:
            play, why = self._impossible
            # A mislabelled hit is harmless once the feed has gone on from where the game is.
            if play.outcome or not (self._ended or (newest and newest.place < play.place)):
                return f"play {play.id} {why}"
        if newest and not self._ended and self.rules.overruns(newest.period, newest.clock):
            return f"play {newest.id} {OVERRUNS}"
        return self._places.doubt or self._leap(newest)

    def _leap(self, newest: Play | None) -> str | None:
        last, now = self.last, self.second
        steady = self.plays > max(STEADY_PLAYS, self._before / STEADY_SECONDS)
        if not (last and newest and steady) or now - self._before < LEAP_SECONDS or self._ended:
            return None
        if self.rules.is_shootout(last.period):
            return None
        overtaken = newest.id != last.id and self.rules.second(*newest.place[:2]) >= self._before
        skips_a_horn = self._before < self.rules.second(last.period, 0) - LEAP_SECONDS
        if overtaken or (skips_a_horn and last.outcome != "goal" and last.side):
            return f"play {last.id} is {(now - self._before) // 60} minutes ahead of all others"
        return None

    def _shootout_verdict(self) -> int:
        """The home lead in the shootout once it cannot be caught, and 0 until then."""
        home, away = self.shootout["home"], self.shootout["away"]
        lead = sum(home) - sum(away)
        rounds = max(self.rules.shootout_rounds, len(home), len(away))
        attempts_left = rounds - len(away if lead > 0 else home)
        return lead if self._ended or abs(lead) > attempts_left else 0

    @property
    def status(self) -> Status:
        if self.over:
            return "final"
        if not self.plays:
            return "pregame"
        return "intermission" if self._periods_over == self.period else "live"


def strength(play: Play) -> Strength:
    """The acting team's situation. An extra attacker for a pulled goalie is no power play."""
    if play.penalty_shot:
        return "penalty_shot"
    home = play.side == "home"
    if play.away_net_empty if home else play.home_net_empty:
        return "empty_net"
    edge = (play.home_skaters - play.home_net_empty) - (play.away_skaters - play.away_net_empty)
    if edge == 0:
        return "even"
    return "power_play" if (edge > 0) == home else "short_handed"


def skaters(play: Play) -> str:
    """Such as `5v4`, with the acting team's first, or the home team's if none acts."""
    home, away = play.home_skaters, play.away_skaters
    if play.penalty_shot:
        return "1v0"
    return _against(away, home) if play.side == "away" else _against(home, away)


_against = cache("{}v{}".format)


class ClockFaces(dict[tuple[int, int], tuple[str, str]]):
    """`clock_face` by period and clock, for one set of rules."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules

    def __missing__(self, place: tuple[int, int]) -> tuple[str, str]:
        return self.setdefault(place, clock_face(self._rules, *place))


clock_faces = lru_cache(maxsize=16)(ClockFaces)


def clock_face(rules: Rules, period: int, clock: int) -> tuple[str, str]:
    """The period's name and the time left in it, as the arena shows them."""
    if period <= rules.periods:
        name = ("1st", "2nd", "3rd", "4th")[period - 1]
    elif rules.is_shootout(period):
        name = "SO"
    else:
        name = "OT" if period == rules.periods + 1 else f"{period - rules.periods}OT"
    minutes, seconds = divmod(max(0, rules.length(period) - clock), 60)
    return name, f"{minutes}:{seconds:02}"
