"""Goals, and the other plays that moved the forecast."""

from itertools import groupby
from operator import attrgetter
from typing import Annotated

from msgspec import Meta, Struct

from hockey.game import PENALTY, Side, other
from streaming.gateway.state import words
from streaming.gateway.state.breakdown import Moment
from streaming.gateway.story.telling import Result, Telling, win_chance

KEY_PLAYS = 5
LEAST_SWING = 0.02
# After a longer silence, the change from the play before is too much the clock's doing.
LONGEST_SILENCE = 180


class Turn(Struct, gc=False):
    """A play, and what it did to the chance of a result."""

    play: str
    period: int
    side: Annotated[Side, Meta(description="The team that it favoured.")]
    when: str
    what: str
    name: Annotated[str, Meta(description="The player's, or else his team's.")]
    team: Annotated[str, Meta(description="His team's abbreviation.")]
    assists: list[str]
    strength: Annotated[str, Meta(description="Of a goal, in short; empty at even strength.")]
    score: Annotated[str, Meta(description="After it, the visitors' first.")]
    xg: str | None
    result: Annotated[Result, Meta(description="That team's win, unless a draw gained more.")]
    before: Annotated[str | None, Meta(description="Null if no play came shortly before.")]
    after: str
    swing: float | None


def turns_of(telling: Telling) -> tuple[list[Turn], list[Turn]]:
    """The goals in order, without a shootout's, and the key plays, the greatest first."""
    timeline, goals, others = telling.plays.timeline, [], []
    calls = []
    for at, play in enumerate(timeline):
        if not play.side:
            continue
        if play.action == PENALTY:
            calls.append(at)
        elif play.outcome and play.period_name == "SO":
            scored = play.outcome == "goal"
            side, what = (play.side, "goal") if scored else (other(play.side), "miss")
            others.append(_turn(telling, at, at, side, f"shootout_{what}"))
        elif play.outcome == "goal":
            goals.append(_turn(telling, at, at, play.side, "goal"))
    # A whistle's penalties move the forecast together, so several players' have no culprit.
    for _, group in groupby(calls, key=lambda at: timeline[at].elapsed):
        whistle = [*group]
        culprits = {(timeline[at].side, timeline[at].player) for at in whistle}
        adjacent = whistle[-1] - whistle[0] < len(whistle)
        if len(culprits) == 1 and adjacent and (guilty := timeline[whistle[0]].side):
            others.append(_turn(telling, whistle[0], whistle[-1], other(guilty), "penalty"))
    moved = [turn for turn in goals + others if (turn.swing or 0) >= LEAST_SWING]
    return goals, sorted(moved, key=attrgetter("swing"), reverse=True)[:KEY_PLAYS]


def _turn(telling: Telling, first: int, last: int, side: Side, what: str) -> Turn:
    timeline, language = telling.plays.timeline, telling.language
    play, before = timeline[last], timeline[first - 1] if first else None
    if before and play.elapsed - before.elapsed > LONGEST_SILENCE:
        before = None
    team = getattr(telling.header, play.side or side)
    gains: dict[Result, float] = {side: 0}
    if before:
        gains = {side: win_chance(play, side) - win_chance(before, side)}
        gains |= {"draw": play.draw - before.draw} if telling.header.rules.draws else {}
    result = max(gains, key=gains.__getitem__)
    return Turn(
        play.play,
        play.period,
        side,
        words.when(play.period_name, play.time_left, language),
        language.say(f"event.{what}"),
        play.player_name or team.name,
        team.abbrev,
        _assists(telling, play),
        language.phrases.get(f"short_strength.{play.goal and play.goal.strength}", ""),
        f"{play.away_score}–{play.home_score}",
        next(
            (language.figure(one.xg_text) for one in telling.plays.shots if one.play == play.play),
            None,
        ),
        result,
        telling.chance(before, result) if before else None,
        telling.chance(play, result),
        round(gains[result], 4) if before else None,
    )


def _assists(telling: Telling, play: Moment) -> list[str]:
    """All or none: one name alone would say that there was one assist."""
    ids = play.goal.assists if play.goal else ()
    return [telling.names[id] for id in ids] if telling.names.keys() >= {*ids} else []
