"""Who is on the ice. The feed has no skater counts, so they follow from the plays so far."""

from dataclasses import dataclass

from hockey.forecast.penalties import MINOR, SERVED
from hockey.game import SIDES, Rules, Side, other

FULL, SEATS = 5, 2  # a team's third penalty waits for a seat
WAIVER_SECONDS = 5  # between the events that one penalty shot is listed as
RETURN_SECONDS = 2  # after a goal, a goalie's return may be listed a second before it


@dataclass(slots=True)
class Penalty:
    side: Side
    player: str | None
    left: int  # seconds
    minor: bool


class Ice:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._period, self._clock = 1, 0
        self._box: dict[Side, list[Penalty]] = {side: [] for side in SIDES}
        self._called: list[Penalty] = []  # at this whistle; they count once play goes on
        self._waived: tuple[Side, int, int] | None = None
        self._extra = 0  # skaters a side who came out of the box in a short-sided overtime
        self._goalie: dict[Side, str | None] = dict.fromkeys(SIDES)
        self._back: dict[Side, int] = {}  # from which second a returning goalie counts
        self.empty: dict[Side, bool] = dict.fromkeys(SIDES, False)

    def advance(self, period: int, clock: int) -> None:
        while self._period < period:
            self._serve(self._rules.length(self._period) - self._clock)
            self._period, self._clock, self._extra = self._period + 1, 0, 0
            self.empty, self._back = dict.fromkeys(SIDES, False), {}
        self._serve(clock - self._clock)
        self._clock = clock
        self._bring_back(clock)

    def call(self, side: Side, player: str | None, minutes: int | None) -> int | None:
        """Gives the minutes that stand."""
        if minutes == 2 and self._waived == (side, self._period, self._clock):
            self._waived, minutes = None, 0
        if minutes in SERVED:
            minor = minutes != 5
            halves = [MINOR] * (SERVED[minutes] // MINOR) if minor else [SERVED[minutes]]
            self._called += [Penalty(side, player, left, minor) for left in halves]
        return minutes

    def waive(self, side: Side) -> None:
        """A penalty shot takes the place of a minor, which may be listed just before or after."""
        for penalties in self._called, self._box[side]:
            for one in reversed(penalties):
                if one.side == side and one.minor and one.left > MINOR - WAIVER_SECONDS:
                    penalties.remove(one)
                    return
        self._waived = side, self._period, self._clock

    def faceoff(self) -> None:
        self._seat()
        self._bring_back(self._clock + RETURN_SECONDS)
        self._extra = 0
        for side in SIDES:  # a penalty that ends at a whistle is over when play goes on
            self._box[side] = [one for one in self._box[side] if one.left > 0]

    def goal(self, side: Side) -> None:
        """Other than by a penalty shot."""
        edge = len(self._serving(other(side))) - len(self._serving(side))
        if edge > 0 or (edge < 0 and self._rules.short_handed_goal_ends_minor):
            short = other(side) if edge > 0 else side
            if minors := [one for one in self._serving(short) if one.minor]:
                self._box[short].remove(min(minors, key=lambda one: one.left))

    def change(self, side: Side, coming: str | None, going: str | None) -> None:
        """A swap may be two events, in either order."""
        if coming:
            self._goalie[side], self._back[side] = coming, self._clock + RETURN_SECONDS
        elif going is None or self._goalie[side] in (None, going):
            self.empty[side] = True
            self._back.pop(side, None)

    def goalie(self, side: Side, named: str | None) -> str | None:
        """Who faces a shot. Only goals ever lack a name, and most into an empty net have one."""
        self._goalie[side] = named or self._goalie[side]
        return None if self.empty[side] else self._goalie[side]

    def fields(self) -> dict[str, int]:
        """Those of a play."""
        home, away = (len(self._serving(side)) for side in SIDES)
        men = FULL - home, FULL - away
        if self._short_sided:  # here a penalty gives the other team a skater
            even = self._rules.overtime_skaters + self._extra
            men = min(FULL, even + max(0, away - home)), min(FULL, even + max(0, home - away))
        return {
            "home_skaters": men[0] + self.empty["home"],
            "away_skaters": men[1] + self.empty["away"],
            "home_net_empty": self.empty["home"],
            "away_net_empty": self.empty["away"],
        }

    @property
    def _short_sided(self) -> bool:
        return self._period > self._rules.periods and self._rules.overtime_skaters < FULL

    def _bring_back(self, clock: int) -> None:
        for side in [side for side, second in self._back.items() if second <= clock]:
            self.empty[side] = False
            del self._back[side]

    def _serving(self, side: Side) -> list[Penalty]:
        """A player serves her penalties one after another."""
        seated: dict[object, Penalty] = {}
        for one in self._box[side]:
            seated.setdefault(one.player or id(one), one)
            if len(seated) == SEATS:
                break
        return list(seated.values())

    def _seat(self) -> None:
        """Matching penalties cancel, but for one minor each at full strength: four on four."""
        called, self._called = self._called, []
        alone = len(called) == 2 and not any(self._box.values()) and not self._short_sided
        if not (alone and all(one.minor for one in called)):
            for one in [one for one in called if one.side == "home"]:
                for match in called:
                    if match.side == "away" and match.minor == one.minor:
                        called = [kept for kept in called if kept is not one and kept is not match]
                        break
        for one in sorted(called, key=lambda one: one.minor):  # a major is served first
            self._box[one.side].append(one)

    def _serve(self, seconds: int) -> None:
        """A penalty still counts in the second in which it ends."""
        if seconds > 0 and self._called:
            self._seat()
        while seconds > 0 and (serving := self._serving("home") + self._serving("away")):
            if over := [one for one in serving if one.left <= 0]:
                self._box[over[0].side].remove(over[0])
                self._extra = min(self._extra + 1, FULL)
                continue
            step = min(seconds, *(one.left for one in serving))
            seconds -= step
            for one in serving:
                one.left -= step
