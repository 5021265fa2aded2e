"""The feed's events, with one for each goal, in an order that owes nothing to shots' outcomes."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from hockey.errors import RinkcastError
from hockey.feeds.hockeytech.ends import HALF_X, HALF_Y
from hockey.feeds.hockeytech.ice import WAIVER_SECONDS
from hockey.feeds.hockeytech.poll import Details, Event, Number, Poll, Ref
from hockey.game import BLOCKED_SHOT, FACEOFF, LAST_PERIOD, PENALTY, SHOT, Rules, Side

GOAL, PENALTY_SHOT, SHOOTOUT, GOALIE_CHANGE = "goal", "penaltyshot", "shootout", "goalie_change"
SCORING = (SHOT, GOAL, PENALTY_SHOT, SHOOTOUT)
# Within a second. The feed lists a save before a hit or a penalty, and a goal after them.
ORDER = (BLOCKED_SHOT, SHOT, GOAL, PENALTY_SHOT, "hit", PENALTY, SHOOTOUT, GOALIE_CHANGE, FACEOFF)
MOST_CALLS = 500  # goals, penalties and penalty shots in a game
_DRAW_WINNERS: dict[Number, Side] = {"1": "home", 1: "home", "0": "away", 0: "away"}
_RANKS = {kind: rank for rank, kind in enumerate(ORDER)}


@dataclass(slots=True)
class Happening:
    kind: str
    period: int
    clock: int
    side: Side | None
    details: Details
    pixels: tuple[float, float] | None
    scored: bool = False
    goal: Details | None = None  # which has the credit
    id: str = ""

    @property
    def second(self) -> tuple[int, int]:
        return self.period, self.clock


def id_of(someone: Ref | Number) -> str | None:
    number = someone.id if isinstance(someone, Ref) else someone
    return str(number or "").strip().lstrip("0") or None


def happenings(poll: Poll, rules: Rules, faults: list[str] | None = None) -> list[Happening]:
    """With a list for `faults`, a faulty event is left out, unless the score depends on it."""
    summary = poll.summary_raw
    sides: dict[str | None, Side] = {
        id_of(summary.home_team.info.id): "home",
        id_of(summary.visiting_team.info.id): "away",
    }
    found: dict[object, Happening] = {}  # of a repeated id, the last stands
    for index, event in enumerate(poll.events):
        try:
            one = _happening(event, sides, rules)
        except ValueError as error:
            fault = f"event {index + 1} ({event.event[:40]}): {error}"
            if faults is None or event.event in (GOAL, SHOOTOUT) or event.details.is_goal:
                raise RinkcastError(fault) from None
            faults.append(fault)
            continue
        own_id = id_of(one.details.goal_id if one.kind == GOAL else one.details.penalty_id)
        found[(one.kind, own_id) if own_id else index] = one
    if sum(one.kind in (GOAL, PENALTY, PENALTY_SHOT) for one in found.values()) > MOST_CALLS:
        raise RinkcastError(f"more than the limit of {MOST_CALLS} goals and penalties")
    ordered = sorted(found.values(), key=lambda one: (one.second, _RANKS.get(one.kind, 0)))
    ordered = _with_goals_joined(_with_penalty_shots_once(ordered))
    _name(ordered)
    _mend_last_round(ordered, rules)
    return ordered


def _happening(event: Event, sides: dict[str | None, Side], rules: Rules) -> Happening:
    kind, details = event.event, event.details
    team = id_of(
        details.shooter_team_id
        or details.team_id
        or details.goalie_team_id
        or details.team
        or details.against_team
        or details.shooter_team
        or details.penalty_shooter_team
    )
    side = sides.get(team)
    if not re.fullmatch(r"\w[\w -]{0,39}", kind):
        raise ValueError("that is no kind of event")
    if kind == FACEOFF:
        side = _DRAW_WINNERS.get(details.home_win)
    elif not side and kind in (*SCORING, PENALTY, GOALIE_CHANGE):
        raise ValueError(f"its team is {team}, which is not playing")
    if kind in SCORING and kind != GOAL and details.is_goal is None:
        raise ValueError("it has no `isGoal`")
    if kind == PENALTY and not 0 <= (details.minutes or 0) <= 60:
        raise ValueError(f"it is of {details.minutes} minutes")
    if kind == SHOOTOUT:
        if not rules.shootout:
            raise ValueError("the league's rules have no shootout")
        period, clock = rules.last_timed_period + 1, 0
    else:
        period, clock = _period(id_of(details.period), rules), _clock(details.time)
        if rules.overruns(period, clock):
            raise ValueError(f"its time is {details.time}, after the end of a period")
        if kind in SCORING and period > rules.last_timed_period:
            raise ValueError(f"the league's rules have no period {period}")
    scored = kind == GOAL or bool(details.is_goal)
    return Happening(kind, period, clock, side, details, _pixels(details), scored)


def _pixels(details: Details) -> tuple[float, float] | None:
    """Where scorers mark no places, they are empty or at the drawing's corner."""
    x, y = details.x_location, details.y_location
    if x is None or y is None or "" in (x, y):
        return None
    x, y = float(x), float(y)
    if not (abs(x - HALF_X) <= 1.1 * HALF_X and abs(y - HALF_Y) <= 1.1 * HALF_Y):
        raise ValueError(f"its place, {x:g} by {y:g}, is off a rink of 600 by 300")
    return (x, y) if x or y else None


@lru_cache(maxsize=256)
def _period(name: str | None, rules: Rules) -> int:
    match = re.fullmatch(r"(OT)?([0-9]{1,2})|OT", name or "", re.IGNORECASE)
    if match:
        period = int(match[2] or 1) + (rules.periods if match[1] or not match[2] else 0)
        if 0 < period <= LAST_PERIOD:
            return period
    raise ValueError(f"its period is {name!r}, not such as 2 or OT1")


def _clock(time: str | None) -> int:
    if not (match := re.fullmatch(r"\s*([0-9]{1,2}):([0-5][0-9])\s*", time or "")):
        raise ValueError(f"its time is {time!r}, not MM:SS")
    return int(match[1]) * 60 + int(match[2])


def _with_penalty_shots_once(ordered: list[Happening]) -> list[Happening]:
    """Some scorers list a penalty shot as a shot too."""
    for attempt in [one for one in ordered if one.kind == PENALTY_SHOT]:
        whose = attempt.period, attempt.side, id_of(attempt.details.shooter)
        for one in reversed(ordered):
            # A save just before it may be of the breakaway that earned it. A goal cannot be.
            near = abs(one.clock - attempt.clock) <= WAIVER_SECONDS * (one.scored & attempt.scored)
            if (
                near
                and one.kind == SHOT
                and (one.period, one.side, id_of(one.details.shooter)) == whose
            ):
                attempt.scored |= one.scored
                one.kind = ""
                break
    return [one for one in ordered if one.kind]


def _with_goals_joined(ordered: list[Happening]) -> list[Happening]:
    """A goal is listed beside its shot, though a correction may reach one of them first."""
    shots = [one for one in ordered if one.kind in (SHOT, PENALTY_SHOT)]
    for anywhere in False, True:
        for goal in [one for one in ordered if one.kind == GOAL]:
            scorer = id_of(goal.details.scored_by)
            fitting = [
                shot
                for shot in shots
                if (shot.period, shot.side, shot.goal) == (goal.period, goal.side, None)
                and (anywhere or shot.clock == goal.clock)
                and (
                    shot.scored
                    or (shot.clock == goal.clock and id_of(shot.details.shooter) == scorer)
                )
            ]
            if fitting:
                shot = min(fitting, key=lambda one: (not one.scored, abs(one.clock - goal.clock)))
                shot.scored, shot.goal, goal.kind = True, goal.details, ""
    return [one for one in ordered if one.kind]


def _mend_last_round(ordered: list[Happening], rules: Rules) -> None:
    """A round may be listed with the wrong team first, and so go on after it was won."""
    attempts = [one for one in ordered if one.kind == SHOOTOUT]
    if len(attempts) % 2 == 0 and len(attempts) > 1 and ordered[-2:] == attempts[-2:]:
        last = attempts[-1].side
        lead = sum(one.scored * (1 if one.side == last else -1) for one in attempts[:-1])
        left = max(0, rules.shootout_rounds - len(attempts) // 2)
        if lead > left or -lead > left + 1:
            ordered[-2:] = attempts[-1], attempts[-2]


def _name(ordered: list[Happening]) -> None:
    """An id outlasts a change of player, place or outcome, and plays put in or taken out."""
    counts: Counter[str] = Counter()
    for one in ordered:
        if one.kind == PENALTY and (own := id_of(one.details.penalty_id)):
            stem = f"{PENALTY}-{own[:40]}"
        else:
            # A goal keeps its id when its shot is listed later, and a draw when its winner changes.
            kind = SHOT if one.kind == GOAL else one.kind
            side = f"-{one.side}" if one.side and one.kind != FACEOFF else ""
            stem = f"{one.period}-{one.clock}-{kind}{side}"
        counts[stem] += 1
        one.id = stem if counts[stem] == 1 else f"{stem}-{counts[stem]}"
