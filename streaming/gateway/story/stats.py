"""The teams side by side, and their goalies."""

from collections.abc import Callable, Iterable, Iterator
from typing import Annotated

from msgspec import Meta, Struct

from hockey.game import FACEOFF, PENALTY, SIDES, Side
from hockey.power_plays import Call, PowerPlay, power_plays
from streaming.gateway.state.breakdown import Moment, PeriodSplit
from streaming.gateway.story.telling import Telling

STATS = ("goals", "on_goal", "attempts", "xg", "power_plays", "faceoffs")


class Stat(Struct, gc=False):
    stat: str
    label: str
    home: Annotated[float, Meta(description="Of power plays, the goals.")]
    away: float
    home_text: str
    away_text: str


class Comparison(Struct, gc=False):
    """What the feed does not list is left out."""

    period: Annotated[int, Meta(description="0 for the whole game.")]
    name: str
    stats: list[Stat]

    def get(self, name: str) -> Stat | None:
        return next((one for one in self.stats if one.stat == name), None)


class GoalieLine(Struct, gc=False):
    player: str
    name: str
    side: Side
    saves: int
    shots: int
    save_share: str
    xg_against: str
    above_expected: str


def comparisons_of(telling: Telling) -> list[Comparison]:
    """The whole game, then each period that has begun."""
    if not telling.played:
        return []
    begun = [one for one in telling.plays.xg_by_period if one.period <= telling.game.period]
    draws = [play for play in telling.played if play.action == FACEOFF and play.side]
    chances = _power_plays(telling)
    spans = [(0, "", begun), *((n.period, telling.language.period(n.name), [n]) for n in begun)]
    return [
        Comparison(period, name, [*_stats(telling, splits, draws, chances)])
        for period, name, splits in spans
    ]


def _power_plays(telling: Telling) -> list[PowerPlay] | None:
    """None where the feed lists no penalties, or not enough of one."""
    calls, goals = [], telling.plays.goals
    for play in telling.played:
        if play.action == PENALTY:
            if play.side is None or play.minutes is None:
                return None
            calls.append(Call(play.elapsed, play.side, play.player, play.minutes))
    if not calls or not all(goal.goal for goal in goals):
        return None
    scored = [(goal.elapsed, goal.side) for goal in goals if goal.side]
    return power_plays(calls, scored, telling.played[-1].elapsed, telling.header.rules)


def _stats(
    telling: Telling,
    splits: list[PeriodSplit],
    draws: list[Moment],
    chances: list[PowerPlay] | None,
) -> Iterator[Stat]:
    periods = range(splits[0].period, splits[-1].period + 1)

    def count(plays: Iterable[Moment]) -> dict[Side, int]:
        sides = [play.side for play in plays if play.period in periods]
        return {side: sides.count(side) for side in SIDES}

    def stat(name: str, values: dict, show: Callable[[Side], str] | None = None) -> Stat:
        label = telling.attempts_are if name == "attempts" else name
        home, away = (show(side) if show else str(values[side]) for side in SIDES)
        label = telling.language.say(f"stat.{label}")
        return Stat(name, label, values["home"], values["away"], home, away)

    yield stat("goals", count(telling.plays.goals))
    if telling.header.coverage != "goals":
        yield stat("on_goal", count(telling.on_goal))
        if telling.header.coverage == "attempts":
            yield stat("attempts", count(telling.attempts))
        xg = {side: sum(getattr(one, f"{side}_xg") for one in splits) for side in SIDES}
        if len(periods) >= telling.played[-1].period:  # to the digit as in every other graphic
            xg = {side: getattr(telling.game, f"{side}_xg") for side in SIDES}
        yield stat("xg", xg, lambda side: telling.decimal(xg[side]))
    if chances is not None:
        # One that runs over an intermission counts in both periods, and once in the game.
        start, end = splits[0].start, splits[-1].start + splits[-1].seconds
        had = [one.side for one in chances if one.start < end and one.end > start]
        goals = count(one for one in telling.plays.goals if _is_on_the_power_play(one, chances))
        yield stat("power_plays", goals, lambda side: f"{goals[side]}/{had.count(side)}")
    if draws:
        yield stat("faceoffs", count(draws))


def _is_on_the_power_play(goal: Moment, chances: list[PowerPlay]) -> bool:
    """The feed's skaters and the penalties must agree. An empty net hides the skaters."""
    during = any(one.side == goal.side and one.start < goal.elapsed <= one.end for one in chances)
    return during and goal.goal is not None and goal.goal.strength in ("power_play", "empty_net")


def goalie_lines(telling: Telling) -> list[GoalieLine]:
    figure, lines = telling.language.figure, []
    for one in telling.goalies:
        shots = one.saves + one.goals_against
        share = figure(f"{one.saves / shots:.3f}".removeprefix("0")) if shots else "–"
        expected = telling.decimal(one.xg_against), figure(one.saved_above_expected_text)
        lines.append(
            GoalieLine(one.player, one.name or "", one.side, one.saves, shots, share, *expected)
        )
    return lines
