"""Who is in the penalty box, and for how long."""

from copy import copy

from hockey.game import FACEOFF, PENALTY, PERIOD_END, STANDARD_RULES, Play, Rules, Side, other

MINOR = 120
MAJOR = 300
UNANNOUNCED = 60  # assumed to be left of a penalty that only the skater counts show
SEATS = 12
SERVED = {None: MINOR, 2: MINOR, 4: 2 * MINOR, 5: MAJOR}  # misconducts cost no skater
# In 2022-24, the other team was penalised too at over half the whistles that began with these.
OFTEN_IN_PAIRS = ("roughing", "unsportsmanlike-conduct", "instigator", "embellishment")


class PenaltyBox:
    """Follows penalties, and lets the skaters on the ice overrule them.

    A feed lists a whistle's penalties one at a time, and any may cancel another. So only a first
    one that is likely to stand counts at once. The rest count together, when play goes on.
    """

    def __init__(self, rules: Rules = STANDARD_RULES) -> None:
        self._any_goal_frees = rules.short_handed_goal_ends_minor
        # (the game second at which he is out, his team, whether a goal frees him)
        self._serving: list[tuple[int, Side, bool]] = []
        self._called: list[tuple[int, Side, bool]] = []  # at the last whistle
        self._changed = self._whistle = -1

    def copy(self) -> "PenaltyBox":
        other = copy(self)
        other._serving, other._called = self._serving.copy(), self._called.copy()
        return other

    def step(self, play: Play, now: int) -> None:
        if self._called and (now > self._changed or play.action in (FACEOFF, PERIOD_END)):
            self._serving, self._called = self._serving + self._called, []
        if self._serving:
            self._serving = [penalty for penalty in self._serving if penalty[0] > now]
        side = play.side
        if side is None or play.penalty_shot:
            return
        if play.action == PENALTY:
            # A fight sends off one of each team, but the feed lists them one at a time.
            if play.minutes in SERVED and play.detail != "fighting":
                waits = now == self._whistle or play.detail in OFTEN_IN_PAIRS
                self._call(side, now + SERVED[play.minutes], play.minutes != 5, waits)
                self._changed = now
            self._whistle = now
            return
        men = (play.home_skaters - play.home_net_empty) - (play.away_skaters - play.away_net_empty)
        # Until the next faceoff, plays still carry the skaters from before the whistle.
        if (men or self._serving) and (now > self._changed or play.action == FACEOFF):
            self._agree_with(men, now)
        if play.outcome == "goal":
            self._changed = now
            short: Side = "away" if men > 0 else "home"
            if men and (side != short or self._any_goal_frees):
                self._free(short, now)

    @property
    def in_use(self) -> bool:
        return bool(self._serving)

    def advantage(self, start: int, end: int) -> int:
        """The home team's extra man-seconds between two game seconds; negative if short."""
        total = 0
        for out, side, _ in self._serving:
            seconds = max(0, min(out, end) - start)
            total += seconds if side == "away" else -seconds
        return total

    def _call(self, side: Side, out: int, minor: bool, waits: bool) -> None:
        matching = (out, other(side), minor)
        if matching in self._called:
            self._called.remove(matching)
        elif matching in self._serving:
            self._serving.remove(matching)
        elif len(self._serving) + len(self._called) < SEATS:
            (self._called if waits else self._serving).append((out, side, minor))

    def _agree_with(self, men: int, now: int) -> None:
        expected = sum(1 if side == "away" else -1 for _, side, _ in self._serving)
        if men == 0 and expected:
            self._serving = []
        elif men and men * expected <= 0:
            self._serving = [(now + UNANNOUNCED, "away" if men > 0 else "home", True)] * abs(men)

    def _free(self, side: Side, now: int) -> None:
        minors = [penalty for penalty in self._serving if penalty[1] == side and penalty[2]]
        if minors:
            first = min(minors)
            self._serving.remove(first)
            if first[0] - now > MINOR:  # the second half of a double minor starts now
                self._serving.append((now + MINOR, side, True))
