"""Who is on the ice: the NHL's situation code, held against the penalties and the goalies named.

The code can stick for the rest of a game. It is believed wherever the plays so far allow it.
"""

from operator import attrgetter
from typing import NamedTuple

from hockey.forecast.penalties import MINOR
from hockey.game import PERIODS, SIDES, Rules, Side, other

ONE_ON_ONE = ("0101", "1010")  # the codes of penalty shots and shootouts
FULL = 5
SLACK_SECONDS = 3  # between the penalty clock and the plays'
_OUT = attrgetter("out")


class Sentence(NamedTuple):
    """A penalty, with the latest that it can end."""

    out: int
    minor: bool
    player: int | None = None


class OnIce:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._code: str | None = None
        self._skaters: dict[Side, int] = dict.fromkeys(SIDES, FULL)  # by the code
        self._empty: dict[Side, bool] = dict.fromkeys(SIDES, False)
        self._coded_empty = self._empty.copy()  # before any shot had its say
        self._box: dict[Side, list[Sentence]] = {side: [] for side in SIDES}
        self._named: set[Side] = set()  # the teams whose goalie the feed has named
        self._lead = 0  # the home team's
        self._fields: dict[str, int] | None = None

    def read(self, code: str | None, now: int) -> None:
        """A code is away goalie, away skaters, home skaters, home goalie. The last one stands."""
        for side, box in self._box.items():
            if box and min(box, key=_OUT).out + SLACK_SECONDS < now:
                self._box[side] = [one for one in box if one.out + SLACK_SECONDS >= now]
                self._fields = None
        if code == self._code or not code or len(code) != 4 or {*code[1:3]} - {*"3456"}:
            return
        first, self._code, self._fields = self._code is None, code, None
        self._skaters = {"away": int(code[1]), "home": int(code[2])}
        self._empty = {"away": code[0] == "0", "home": code[3] == "0"}
        self._coded_empty = self._empty.copy()
        if first:  # a file that starts in mid-game lacks the penalties from before
            for side in SIDES:
                self._box[side] += [Sentence(now + MINOR, minor=True)] * (FULL - self._men(side))

    def call(self, side: Side, player: int | None, minutes: int, now: int) -> None:
        """A player's second penalty, and a team's third, wait for an earlier one to end."""
        box = self._box[side]
        start = max([now, *(one.out for one in box if one.player == player)])
        if len(box) > 1:
            start = max(start, sorted(one.out for one in box)[-2])
        box.append(Sentence(start + 60 * minutes, minutes != 5, player))
        self._fields = None

    def attempt_on(self, side: Side, goalie_named: bool, period: int) -> None:
        """A miss names its goalie as a goal does, so this tells nothing of how a shot ended."""
        if goalie_named:
            self._named.add(side)
        late = side in self._named and period == PERIODS and self._trails(side)
        empty = not goalie_named and (self._coded_empty[side] or late)
        if empty != self._empty[side]:
            if not self._coded_empty[side]:
                self._skaters[side] += 1 if empty else -1
            self._empty[side], self._fields = empty, None

    def goal(self, side: Side, now: int, penalty_shot: bool) -> None:
        self._lead += 1 if side == "home" else -1
        if self._empty[other(side)] and not self._coded_empty[other(side)]:
            self._code = ""  # the goalie comes back, so the next code is read afresh
        box = self._box[other(side)]
        minors = [one for one in box if one.minor]
        if minors and not penalty_shot and self._men(side) > self._men(other(side)):
            box.remove(first := min(minors, key=_OUT))
            if first.out - now > MINOR:  # the second half of a double minor starts now
                box.append(first._replace(out=now + MINOR))
            self._fields = None

    def fields(self, period: int) -> dict[str, int]:
        """Those of a play."""
        if period > PERIODS and self._rules.overtime_skaters < FULL:
            # Here a penalty gives the other team a skater, and the sides stay even after it.
            men = {side: self._men(side) for side in SIDES}
            short = min(SIDES, key=men.__getitem__)
            return self._of(men if self._box[short] else dict.fromkeys(SIDES, men[short]))
        if self._fields is None:
            self._fields = self._of(
                {side: max(self._men(side), FULL - len(self._box[side])) for side in SIDES}
            )
        return self._fields

    def _of(self, men: dict[Side, int]) -> dict[str, int]:
        fields = {f"{side}_skaters": max(3, men[side] + self._empty[side]) for side in SIDES}
        fields |= {f"{side}_net_empty": True for side in SIDES if self._empty[side]}
        return {name: value for name, value in fields.items() if value != FULL}  # as by default

    def _men(self, side: Side) -> int:
        """By the code, without an extra attacker."""
        return min(self._skaters[side] - self._empty[side], FULL)

    def _trails(self, side: Side) -> bool:
        return self._lead < 0 if side == "home" else self._lead > 0
