"""Seeded games that look like hockey, for tests and the demo. Rates are near the NHL's."""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from hockey.game import (
    BLOCKED_SHOT,
    FACEOFF,
    GAME_END,
    PENALTY,
    PERIOD_END,
    PERIOD_START,
    SHOT,
    SIDES,
    STOPPAGE,
    Coverage,
    Game,
    Header,
    Play,
    Player,
    Side,
    other,
)
from hockey.rink import BLUE_LINE, GOAL_LINE
from hockey.scoreboard import Scoreboard
from hockey.simulator.players import SHOT_TYPES, Habit, habit_of, made_up_header, made_up_roster

END_DOTS = 69
SHIFT_SECONDS = 45
SECONDS_BETWEEN_PLAYS = 15.2
OFFENCES = ("tripping", "hooking", "roughing", "interference", "holding", "slashing")
# What happens next, by weight, with the puck in the offensive zone or short of it.
ATTACKING = {SHOT: 66, "hit": 13, "giveaway": 4, "takeaway": 4, STOPPAGE: 5, PENALTY: 3}
BREAKING_OUT = {"hit": 38, "giveaway": 16, "takeaway": 12, STOPPAGE: 24, PENALTY: 4}
ASSISTS = (6, 18, 76)  # goals in a hundred with none, one and two
UNLISTED: dict[Coverage, tuple[str, ...]] = {
    "attempts": (),
    "on_goal": (BLOCKED_SHOT, "missed"),
    "goals": (BLOCKED_SHOT, "missed", "saved"),
}


def simulate(
    seed: int,
    header: Header | None = None,
    game_id: str | None = None,
    habits: Mapping[str, Habit] | None = None,
) -> Game:
    """One whole game, as the header has it. A team with too few skaters gets made-up ones."""
    dice = random.Random(seed)
    header = header or made_up_header(dice)
    roster = list(header.roster)
    for side, team in zip(SIDES, (header.home, header.away), strict=True):
        if sum(player.side == side and player.position != "G" for player in roster) < 6:
            roster += made_up_roster(team, side)
    header = replace(header, roster=tuple(roster), simulated=True)
    known = {player.id: (habits or {}).get(player.id) or habit_of(player) for player in roster}
    plays = Ice(dice, random.Random(f"assists/{seed}"), header, known).play_game()
    return Game(game_id or f"sim-{seed}", header, [one for one in plays if _listed(one, header)])


def _listed(play: Play, header: Header) -> bool:
    return (play.outcome or play.action) not in UNLISTED[header.coverage] or (
        header.rules.is_shootout(play.period)
    )


@dataclass
class Minor:
    side: Side
    seconds_left: int = 120


class Ice:
    """A game in progress. Assists have their own dice, so that they change nothing else."""

    def __init__(
        self,
        dice: random.Random,
        passes: random.Random,
        header: Header,
        habits: Mapping[str, Habit],
    ) -> None:
        self.passes, self.rink = passes, header.rink
        self.dice, self.rules, self.habits = dice, header.rules, habits
        self.board = Scoreboard(header.rules)
        self.plays: list[Play] = []
        self.skaters: dict[Side, list[Player]] = {side: [] for side in SIDES}
        self.goalies: dict[Side, str] = {}
        for player in header.roster:
            if player.position == "G":
                self.goalies.setdefault(player.side, player.id)
            else:
                self.skaters[player.side].append(player)
        self.period, self.clock = 0, 0
        self.minors: list[Minor] = []
        self.puck: Side = "home"
        self.attacking = False  # whether the team with the puck is in the offensive zone
        self.rebound = False
        self.pulled: Side | None = None

    def play_game(self) -> list[Play]:
        while not self.board.over:
            self.period, self.clock, self.pulled = self.period + 1, 0, None
            self._record(PERIOD_START)
            if self.rules.is_shootout(self.period):
                self._shootout()
            else:
                self._play_period()
            self._record(PERIOD_END)
        self._record(GAME_END)
        return self.plays

    def _play_period(self) -> None:
        length = self.rules.length(self.period)
        self._faceoff("home", 0)
        while not self.board.over:
            self.rebound = self.rebound and self.dice.random() < 0.11
            gap = self.dice.expovariate(1 / (1 if self.rebound else SECONDS_BETWEEN_PLAYS))
            self._run_clock(min(1 + int(gap), length - self.clock))
            if self.clock == length:
                return
            self._pull_goalie(length - self.clock)
            if self.rebound:
                self._attempt()
            else:
                self._move_puck(gap)
                self._next_play()

    def _run_clock(self, seconds: int) -> None:
        self.clock += seconds
        for minor in self.minors:
            minor.seconds_left -= seconds
        self.minors = [minor for minor in self.minors if minor.seconds_left > 0]

    def _lead(self, side: Side) -> int:
        lead = self.board.home_goals - self.board.away_goals
        return lead if side == "home" else -lead

    def _pull_goalie(self, seconds_left: int) -> None:
        for side in SIDES:
            behind = -self._lead(side)
            if (
                self.period == self.rules.periods
                and 0 < behind <= 3
                and seconds_left < 50 + 55 * behind
            ):
                self.pulled = side

    def _in_box(self, side: Side) -> int:
        return sum(minor.side == side for minor in self.minors)

    def _count(self, side: Side) -> int:
        """Skaters on the ice. A team never has under three, so its opponent gains one instead."""
        full = self.rules.overtime_skaters if self.period > self.rules.periods else 5
        ours, theirs = full - self._in_box(side), full - self._in_box(other(side))
        return ours + max(0, 3 - min(ours, theirs)) + (self.pulled == side)

    def _move_puck(self, seconds: float) -> None:
        """Between two recorded plays the puck may change hands and zones, unrecorded."""
        if self.dice.random() > math.exp(-seconds / 8):
            edge = self._count("home") - self._count("away")
            home = 0.51 + 0.27 * max(-1.5, min(1.5, edge)) - 0.015 * self._lead("home")
            self.puck = "home" if self.dice.random() < home else "away"
            self.attacking = self.dice.random() < (0.9 if edge else 0.76)

    def _on_ice(self, side: Side) -> list[Player]:
        """The line and the defence pair whose shift it is."""
        shift = self.period + self.clock // SHIFT_SECONDS
        on_ice = []
        for defence, size in ((False, 3), (True, 2)):
            bench = [player for player in self.skaters[side] if (player.position == "D") == defence]
            on_ice += [bench[(shift * size + seat) % len(bench)] for seat in range(size) if bench]
        return on_ice

    def _who(self, side: Side, action: str) -> Player:
        on_ice = self._on_ice(side)
        appetites = [self.habits[player.id].appetite.get(action, 1.0) for player in on_ice]
        return self.dice.choices(on_ice, appetites)[0]

    def _assists(self, scorer: Player) -> tuple[str, ...]:
        mates = list(dict.fromkeys(one.id for one in self._on_ice(scorer.side) if one != scorer))
        count = self.passes.choices(range(len(ASSISTS)), ASSISTS)[0]
        return tuple(self.passes.sample(mates, min(count, len(mates))))

    def _pick(self, weights: Mapping[str, int]) -> str:
        return self.dice.choices(list(weights), list(weights.values()))[0]

    def _record(self, action: str, player: Player | None = None, **fields: Any) -> None:
        last = self.plays[-1].place if self.plays else (0, 0, 0)
        if "x" in fields:
            fields["x"], fields["y"] = self.rink.own(fields["x"], fields["y"])
        play = Play(
            id=str(len(self.plays) + 1),
            period=self.period,
            clock=self.clock,
            rank=last[2] + 1 if last[:2] == (self.period, self.clock) else 0,
            action=action,
            side=player.side if player else None,
            player=player.id if player else None,
            home_skaters=self._count("home"),
            away_skaters=self._count("away"),
            home_net_empty=self.pulled == "home",
            away_net_empty=self.pulled == "away",
            **fields,
        )
        self.plays.append(play)
        self.board.step(play)

    def _faceoff(self, side: Side, x: int) -> None:
        """A draw at the dot `x` feet from centre ice, as `side` attacks."""
        winner = self.dice.choice(SIDES)
        x = x if winner == side else -x
        self._record(
            FACEOFF,
            self._who(winner, FACEOFF),
            opponent=self._who(other(winner), FACEOFF).id,
            x=float(x),
            y=self.dice.choice((-22.0, 22.0)) if x else 0.0,
        )
        self.puck, self.attacking, self.rebound = winner, x > BLUE_LINE, False

    def _next_play(self) -> None:
        action = self._pick(ATTACKING if self.attacking else BREAKING_OUT)
        if action == SHOT:
            self._attempt()
        elif action == STOPPAGE:
            self._whistle()
        else:
            self._contest(action)

    def _whistle(self) -> None:
        if self.attacking:
            reason, dot = self.dice.choice(("puck-in-netting", "puck-frozen")), END_DOTS
        elif self.dice.random() < 0.6 and self._in_box(self.puck) <= self._in_box(other(self.puck)):
            reason, dot = "icing", -END_DOTS
        else:
            reason, dot = "offside", 20
        self._record(STOPPAGE, detail=reason)
        self._faceoff(self.puck, dot)

    def _contest(self, action: str) -> None:
        """A hit, a turnover or a foul."""
        side = self.puck if action == "giveaway" else other(self.puck)
        if action == PENALTY and self._in_box(side) == 2:
            action = "hit"
        player = self._who(side, action)
        x = self.dice.randint(30, 97) if self.attacking else -self.dice.randint(-20, 97)
        y = self.dice.gauss(self.habits[player.id].lane, 20)
        if action == "hit":  # along the boards, which curve in behind the goal line
            y = math.copysign(self.dice.uniform(28, 41), y)
        widest = 41 - 1.5 * max(0, abs(x) - 85)
        fields: dict[str, Any] = {
            "x": float(x if side == self.puck else -x),
            "y": float(round(max(-widest, min(widest, y)))),
        }
        if action in ("hit", PENALTY):
            fields["opponent"] = self._who(self.puck, "takeaway").id
        if action == PENALTY:
            self._record(PENALTY, player, minutes=2, detail=self.dice.choice(OFFENCES), **fields)
            self.minors.append(Minor(side))
            self._faceoff(side, -END_DOTS)
            return
        self._record(action, player, **fields)
        if action != "hit" or self.dice.random() < 0.4:
            self.puck = other(self.puck)
            self.attacking = not self.attacking and x < -BLUE_LINE

    def _attempt(self) -> None:
        side, dice = self.puck, self.dice
        empty_net = self.pulled == other(side)
        if not self.rebound and dice.random() < 0.29:
            self._record(
                BLOCKED_SHOT,
                self._who(side, BLOCKED_SHOT),
                opponent=self._who(other(side), BLOCKED_SHOT).id,
                x=float(round(dice.triangular(35, 87, 76))),
                y=float(round(dice.triangular(-32, 32))),
            )
            return
        shooter = self._who(side, SHOT)
        habit = self.habits[shooter.id]
        reach = dice.uniform(15, 150) if empty_net else 7 if self.rebound else habit.reach
        depth = round(dice.gammavariate(4, reach / 4))
        depth = max(1, min(175 if empty_net else GOAL_LINE - BLUE_LINE - 1, depth))
        y = round(max(-39, min(39, dice.gauss(habit.lane, 13) * min(1, 0.3 + depth / 25))))
        distance = math.hypot(depth, y)
        chance = 0.245 * math.exp(-distance / 19) * habit.finish
        chance *= 1.45 if self._count(side) > self._count(other(side)) else 1
        chance *= 2 if self._count(other(side)) == 3 else 1
        if dice.random() < (0.9 - distance / 250 if empty_net else chance):
            outcome = "goal"
        else:
            outcome = "missed" if empty_net or dice.random() < 0.32 else "saved"
        kind = habit.shot_type if dice.random() < 0.4 else self._pick(SHOT_TYPES)
        if distance > 25 and kind in ("tip-in", "deflected", "backhand"):
            kind = "wrist"
        self._record(
            SHOT,
            shooter,
            outcome=outcome,
            goalie=None if empty_net else self.goalies.get(other(side)),
            x=float(GOAL_LINE - depth),
            y=float(y),
            detail=kind,
            assists=self._assists(shooter) if outcome == "goal" else (),
        )
        self.rebound = outcome == "saved"
        if outcome == "goal":
            self._after_goal(side)
        elif outcome == "saved" and dice.random() < 0.33:
            self._record(STOPPAGE, detail="goalie-stopped-after-sog")
            self._faceoff(side, END_DOTS)

    def _after_goal(self, side: Side) -> None:
        self.pulled = None
        short = max(SIDES, key=self._in_box)
        uneven = self._in_box(short) > self._in_box(other(short))
        if uneven and (side != short or self.rules.short_handed_goal_ends_minor):
            self.minors.remove(next(minor for minor in self.minors if minor.side == short))
        if not self.board.over:
            self._faceoff(side, 0)

    def _shootout(self) -> None:
        self.minors = []
        turn = 0
        while not self.board.over:
            side = SIDES[turn % 2]
            order = sorted(self.skaters[side], key=lambda player: player.position == "D")
            scored = self.dice.random() < 0.32
            self._record(
                SHOT,
                order[turn // 2 % len(order)],
                outcome="goal" if scored else self._pick({"saved": 4, "missed": 1}),
                goalie=self.goalies.get(other(side)),
                x=float(self.dice.randint(70, 84)),
                y=float(self.dice.randint(-6, 6)),
                detail=self._pick({"wrist": 6, "backhand": 3, "snap": 1}),
            )
            turn += 1
