"""From the feed's events to plays."""

import re
from collections import Counter
from typing import Any

import msgspec

from hockey.feeds.hockeytech.ends import Ends, dot, feet
from hockey.feeds.hockeytech.events import (
    GOAL,
    GOALIE_CHANGE,
    PENALTY_SHOT,
    SCORING,
    Happening,
    id_of,
)
from hockey.feeds.hockeytech.ice import Ice
from hockey.game import (
    BLOCKED_SHOT,
    FACEOFF,
    GAME_END,
    PENALTY,
    PERIOD_END,
    PERIOD_START,
    SHOT,
    UNSEEN_GOAL,
    Play,
    Rules,
    Side,
    other,
)
from hockey.scoreboard import Scoreboard

# The NHL's names, where they differ by more than case and hyphens.
DETAILS = {
    "default": None,
    "tip": "tip-in",
    "too-many-players": "too-many-men-on-the-ice",
    "inter-on-goaltender": "interference-goalkeeper",
    "holding-opp-stick": "holding-the-stick",
    "unsportsmanlike-cnd": "unsportsmanlike-conduct",
    "10-minute-misconduct": "misconduct",
}


def _detail(text: str | None) -> str | None:
    name = "-".join(re.findall(r"[^\W_]+", (text or "").lower()))[:100]
    return DETAILS.get(name, name) or None


class Sheet:
    """A game's plays as they are written down, each from what came before it alone."""

    def __init__(self, rules: Rules) -> None:
        self.period = 0  # the last that has begun
        self._rules, self._ice, self._ends = rules, Ice(rules), Ends()
        self._rows: list[dict[str, Any]] = []
        self._seconds: Counter[tuple[int, int]] = Counter()  # the plays in each

    def plays(self) -> list[Play]:
        return msgspec.convert(self._rows, list[Play])

    @property
    def clock(self) -> int:
        return self._rows[-1]["clock"] if self._rows else 0

    def take(self, one: Happening) -> None:
        # Starting goalies are listed before their period begins.
        if one.kind != GOALIE_CHANGE or one.clock:
            self.begin(one.period)
        if self.period == one.period:
            self._ice.advance(one.period, one.clock)
        if one.side and one.kind == GOALIE_CHANGE:
            coming, going = one.details.goalie_coming_in, one.details.goalie_going_out
            self._ice.change(one.side, id_of(coming), id_of(going))
        else:
            self._add_event(one)

    def end_period(self) -> None:
        """An overtime ends at its goal."""
        goals = [row for row in self._rows if row.get("outcome") == "goal"]
        won = self.period > self._rules.periods and goals and goals[-1]["period"] == self.period
        clock = self.clock if won else max(self.clock, self._rules.length(self.period))
        self._ice.advance(self.period, clock)
        self._add(f"{self.period}-end", clock, {"action": PERIOD_END})

    def end_game(self, score: tuple[int | None, int | None]) -> None:
        """Only if the plays have all the goals of the final score."""
        rows = len(self._rows)
        self.begin(self._rules.periods)
        self.end_period()
        self._add("end", self.clock, {"action": GAME_END})
        board = Scoreboard(self._rules, self.plays())
        if not (rows and board.over and board.score == score):
            del self._rows[rows:]

    def begin(self, period: int) -> None:
        """Where only goals and penalties are listed, a period may have no events."""
        while self.period < period:
            if self.period:
                self.end_period()
            self.period += 1
            self._ice.advance(self.period, 0)
            self._ends.new_period()
            self._add(f"{self.period}-start", 0, {"action": PERIOD_START})

    def _add(self, play_id: str, clock: int, play: dict[str, Any]) -> None:
        self._seconds[self.period, clock] += 1
        place = {
            "period": self.period,
            "clock": clock,
            "rank": self._seconds[self.period, clock] - 1,
        }
        self._rows.append({"id": play_id} | place | self._ice.fields() | play)

    def _add_event(self, one: Happening) -> None:
        ice, details, side = self._ice, one.details, one.side
        play: dict[str, Any] = {"action": one.kind.replace(" ", "_"), "side": side}
        player = details.shooter or details.taken_by or details.player
        opponent = details.blocker or details.on_player
        if one.kind == FACEOFF:
            ice.faceoff()
            if side:
                drawing = {"home": details.home_player, "away": details.visiting_player}
                player, opponent = drawing[side], drawing[other(side)]
        elif side and one.kind == PENALTY:
            minutes = None if details.minutes is None else round(details.minutes)
            play["minutes"] = ice.call(side, id_of(player), minutes)
            play["detail"] = _detail(details.description)
        play |= {"player": id_of(player), "opponent": id_of(opponent)}
        if side and one.kind in SCORING:
            play |= self._attempt(one, side)
        self._add(one.id, one.clock, play | self._spot(one))
        if side and one.kind == PENALTY_SHOT:
            ice.waive(other(side))
        elif side and one.scored and one.kind in (SHOT, GOAL):
            ice.goal(side)
        elif side and one.kind == SHOT:  # someone saved it, so a goalie's return went unlisted
            ice.empty[other(side)] = False

    def _attempt(self, one: Happening, side: Side) -> dict[str, Any]:
        play: dict[str, Any] = {"outcome": "goal" if one.scored else "saved"}
        if credit := one.details if one.kind == GOAL else one.goal:
            play["player"] = id_of(credit.scored_by) or id_of(one.details.shooter)
            play["assists"] = [*filter(None, map(id_of, credit.assists or ()))][:2]
        if one.kind == GOAL:
            return play | {"action": UNSEEN_GOAL}
        if one.kind == PENALTY_SHOT:
            self._ice.empty[other(side)], play["penalty_shot"] = False, True
        return play | {
            "action": SHOT,
            "goalie": self._ice.goalie(other(side), id_of(one.details.goalie)),
            "detail": _detail(one.details.shot_type),
        }

    def _spot(self, one: Happening) -> dict[str, float]:
        pixels, side = one.pixels, one.side
        if not (side and pixels):
            return {}
        x, y = dot(*feet(*pixels)) if one.kind == FACEOFF else feet(*pixels)
        if one.kind in (SHOT, BLOCKED_SHOT) and not self._ice.empty[other(side)]:
            self._ends.shot(side, x)
        towards = self._ends.direction(side)
        return {"x": towards * x + 0.0, "y": towards * y + 0.0}  # no minus zero
