"""Talking points: sentences that are true of the game as it stands.

Each rule works them out afresh from the plays, so a correction that makes one false withdraws it.
An id names the play that the point rests on, so that a lower third never comes back by itself to
say something else.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import takewhile
from operator import attrgetter
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from hockey.game import SIDES, Side, other
from streaming.gateway.state.breakdown import Moment
from streaming.gateway.story.stats import Comparison
from streaming.gateway.story.telling import Telling, win_chance

LEAST_RUN, LEAST_UNANSWERED = 6, 3
LEAST_CHANCE = 0.25  # xG
JUST_NOW = 60  # seconds of play for which a save is "that save"
LEAST_DROUGHT = 7  # minutes
LEAST_PERFECT, LEAST_ABOVE_EXPECTED = 15, 1.5
LEAST_XG_LEAD = 0.75
LOST_CAUSE = 0.2
LEAST_DRAWS, MOST_OF_THEM = 20, 0.62
LEAST_SHOT_LEAD = 10


class TalkingPoint(Struct, gc=False):
    id: str
    side: Annotated[Side, Meta(description="The team that it is about.")]
    text: str


class Claim(NamedTuple):
    weight: float  # about 1 for what is worth a mention, and 3 for the story of the night
    id: str
    side: Side
    phrase: str
    values: Mapping[str, object]


def points_of(telling: Telling, totals: Comparison | None) -> list[TalkingPoint]:
    """The best first."""
    if not telling.plays.complete:
        return []
    claims = [claim for rule in RULES for claim in rule(telling)]
    claims += _of_the_totals(totals) if totals else ()
    points = []
    for claim in sorted(claims, key=attrgetter("weight"), reverse=True):
        team = telling.teams[claim.side].place
        text = telling.language.say(f"point.{claim.phrase}", team=team, **claim.values)
        points.append(TalkingPoint(claim.id, claim.side, text))
    return points


def _streak(plays: list[Moment]) -> list[Moment]:
    """The last plays that are all one team's, the latest first."""
    return [*takewhile(lambda one: one.side == plays[-1].side, reversed(plays))]


def _run_of_attempts(telling: Telling) -> Iterator[Claim]:
    phrases = {"attempts": "run", "unblocked": "run_unblocked", "on_goal": "run_on_goal"}
    run, phrase = _streak(telling.attempts), phrases.get(telling.attempts_are)
    if phrase and len(run) >= LEAST_RUN and run[0].side and _in_play(telling):
        yield Claim(len(run) / 3.5, f"run-{run[-1].play}", run[0].side, phrase, {"count": len(run)})


def _unanswered_goals(telling: Telling) -> Iterator[Claim]:
    run = _streak(telling.plays.goals)
    if len(run) >= LEAST_UNANSWERED and (side := run[0].side):
        id = f"unanswered-{run[-1].play}"
        yield Claim(0.7 * len(run), id, side, "unanswered", {"count": len(run)})


def _best_save(telling: Telling) -> Iterator[Claim]:
    best = max(telling.plays.shots, key=attrgetter("xg"), default=None)
    if not (best and best.side and best.outcome == "saved" and best.xg >= LEAST_CHANCE):
        return
    if best.strength == "empty_net":  # a skater stopped it
        return
    just_now = telling.on_goal[-1].play == best.play and _in_play(telling)
    just_now &= telling.played[-1].elapsed - best.elapsed <= JUST_NOW
    values = {"xg": telling.decimal(best.xg), "goalie": best.goalie_name}
    if just_now or best.goalie_name:
        weight, phrase = (3, "that_save") if just_now else (1, "best_save")
        yield Claim(weight + best.xg, f"save-{best.play}", other(best.side), phrase, values)


def _drought(telling: Telling) -> Iterator[Claim]:
    if telling.header.coverage == "goals" or not telling.played or not _in_play(telling):
        return
    for side in SIDES:
        last = next((one for one in reversed(telling.on_goal) if one.side == side), None)
        minutes = (telling.played[-1].elapsed - (last.elapsed if last else 0)) // 60
        if minutes >= LEAST_DROUGHT:
            id = f"drought-{last.play if last else side}"
            yield Claim(minutes / 5, id, side, "drought", {"count": minutes})


def _scorers(telling: Telling) -> Iterator[Claim]:
    goals: Counter[tuple[str, Side]] = Counter()
    points = goals.copy()
    for goal in telling.plays.goals:
        if goal.side:
            goals.update([(goal.player, goal.side)] if goal.player else [])
            ids = {goal.player, *(goal.goal.assists if goal.goal else ())}
            points.update((id, goal.side) for id in sorted(filter(None, ids)))
    for (id, side), count in points.items():
        if not (name := telling.names.get(id)):
            continue
        if (scored := goals[id, side]) >= 2:
            phrase = "hat_trick" if scored == 3 else "goals"
            values = {"player": name, "count": scored}
            yield Claim(1.5 * scored - 1.2, f"goals-{id}", side, phrase, values)
        if count >= 3 and count > scored:
            values = {"player": name, "count": count}
            yield Claim(0.65 * count, f"points-{id}", side, "points", values)


def _goalies(telling: Telling) -> Iterator[Claim]:
    for one in telling.goalies:
        if not one.goals_against and one.saves >= LEAST_PERFECT:
            values = {"goalie": one.name, "count": one.saves}
            yield Claim(one.saves / 11, f"perfect-{one.player}", one.side, "perfect", values)
        saved = one.xg_against - one.goals_against  # another figure, if one went in unseen
        if saved == one.saved_above_expected >= LEAST_ABOVE_EXPECTED:
            values = {"goalie": one.name, "xg": telling.decimal(saved)}
            yield Claim(0.8 * saved, f"saved-{one.player}", one.side, "above_expected", values)


def _against_the_odds(telling: Telling) -> Iterator[Claim]:
    game, tense = telling.game, "_final" * telling.final
    if game.home_score == game.away_score:
        return
    ahead: Side = "home" if game.home_score > game.away_score else "away"
    since = telling.plays.goals[-1].play if telling.plays.goals else ahead
    # A lead is as old as the goal that gave it.
    for goal in reversed(telling.plays.goals):
        if getattr(goal, f"{ahead}_score") <= getattr(goal, f"{other(ahead)}_score"):
            break
        since = goal.play
    low = min(telling.played, key=lambda play: win_chance(play, ahead), default=None)
    if low and (chance := win_chance(low, ahead)) <= LOST_CAUSE:
        values = {"chance": telling.chance(low, ahead)}
        yield Claim(3.2 - 5 * chance, f"comeback-{since}", ahead, f"comeback{tense}", values)
    theirs, ours = (getattr(game, f"{side}_xg") or 0 for side in (ahead, other(ahead)))
    if ours - theirs >= LEAST_XG_LEAD:
        values = {"ours": telling.decimal(ours), "theirs": telling.decimal(theirs)}
        id, phrase = f"unrewarded-{since}", f"unrewarded{tense}"
        yield Claim(0.8 + ours - theirs, id, other(ahead), phrase, values)


def _forecasts(telling: Telling) -> Iterator[Claim]:
    game = telling.game
    if game.status == "pregame":
        side = max(SIDES, key=lambda side: win_chance(game, side))
        chance = getattr(telling.text, f"{side}_win")
        yield Claim(1, f"favourite-{side}", side, "favourite", {"chance": chance})
    for one in telling.text.scorers[:1]:
        values = {"player": one.name, "chance": one.chance_text}
        yield Claim(0.5, f"next-{one.player}", one.side, "next_scorer", values)


def _of_the_totals(totals: Comparison) -> Iterator[Claim]:
    for side in SIDES:
        counts = {one.stat: (getattr(one, side), getattr(one, other(side))) for one in totals.stats}
        ours, theirs = counts.get("on_goal", (0, 0))
        if ours - theirs >= LEAST_SHOT_LEAD:
            values = {"ours": ours, "theirs": theirs}
            yield Claim((ours - theirs) / 8, f"outshoots-{side}", side, "outshoots", values)
        ours, theirs = counts.get("faceoffs", (0, 0))
        if (total := ours + theirs) >= LEAST_DRAWS and ours >= MOST_OF_THEM * total:
            values = {"count": ours, "total": total}
            yield Claim(1.6 * ours / total, f"faceoffs-{side}", side, "faceoffs", values)
        if (ours := counts.get("power_plays", (0, 0))[0]) >= 2:
            yield Claim(0.75 * ours, f"power-play-{side}", side, "power_play", {"count": ours})


def _in_play(telling: Telling) -> bool:
    return not telling.final and telling.game.period_name != "SO"


RULES = (
    _run_of_attempts,
    _unanswered_goals,
    _best_save,
    _drought,
    _scorers,
    _goalies,
    _against_the_odds,
    _forecasts,
)
