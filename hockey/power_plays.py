"""A game's power plays, counted from its penalties as scorers count them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from hockey.forecast.penalties import MAJOR, MINOR
from hockey.game import SIDES, Rules, Side, other

TERMS = {2: [MINOR], 4: [MINOR, MINOR], 5: [MAJOR]}  # by minutes; misconducts cost no skater


class Call(NamedTuple):
    second: int  # of play, since the opening faceoff
    side: Side
    player: str | None
    minutes: int


class PowerPlay(NamedTuple):
    side: Side  # that has it
    start: int
    end: int  # so far


@dataclass(eq=False)
class _Sentence:
    """One player's time in the box."""

    side: Side
    terms: list[int]  # the first is being served
    served: int = 0
    power_play: int | None = None  # the index of the one that this term has given


def power_plays(
    calls: Iterable[Call], goals: Iterable[tuple[int, Side]], now: int, rules: Rules
) -> list[PowerPlay]:
    """One for each minor or major that has left its team short, and one more after each goal in a
    major. Penalties at one whistle cancel each other."""
    whistles: defaultdict[int, list[Call]] = defaultdict(list)
    for call in calls:
        whistles[call.second].append(call)
    scorers = dict(goals)
    found: list[PowerPlay] = []
    box: list[_Sentence] = []
    second = 0
    for event in sorted({*whistles, *scorers, now}):
        short = None
        while box and second < event:
            until = min(event, second + min(one.terms[0] - one.served for one in box))
            short = _short(box)
            for one in box:
                one.served += until - second
                if one.side == short:
                    if one.power_play is None:
                        one.power_play = len(found)
                        found.append(PowerPlay(other(short), second, until))
                    found[one.power_play] = found[one.power_play]._replace(end=until)
            second, expired = until, [one for one in box if one.served == one.terms[0]]
            for one in expired:
                _end_term(one, box)
            short = None if expired else short
        second = event
        if (
            short
            and event in scorers
            and (scorers[event] != short or rules.short_handed_goal_ends_minor)
        ):
            serving = [one for one in box if one.side == short]
            if minors := [one for one in serving if one.terms[0] == MINOR]:
                _end_term(max(minors, key=lambda one: one.served), box)
            elif scorers[event] != short:
                serving[0].power_play = None
        box += _sentences(whistles.get(event, []))
    return found


def _short(box: list[_Sentence]) -> Side | None:
    home = sum(1 if one.side == "home" else -1 for one in box)
    return None if not home else "home" if home > 0 else "away"


def _end_term(sentence: _Sentence, box: list[_Sentence]) -> None:
    sentence.terms, sentence.served, sentence.power_play = sentence.terms[1:], 0, None
    if not sentence.terms:
        box.remove(sentence)


def _sentences(calls: list[Call]) -> list[_Sentence]:
    terms = {
        side: [
            (call.player, term)
            for call in calls
            if call.side == side
            for term in TERMS.get(call.minutes, ())
        ]
        for side in SIDES
    }
    for ours in [*terms["home"]]:
        if theirs := next((one for one in terms["away"] if one[1] == ours[1]), None):
            terms["home"].remove(ours)
            terms["away"].remove(theirs)
    by_player: defaultdict[tuple[Side, str | None], list[int]] = defaultdict(list)
    for side in SIDES:
        for player, term in terms[side]:
            by_player[side, player].append(term)
    return [_Sentence(side, sorted(own, reverse=True)) for (side, _), own in by_player.items()]
