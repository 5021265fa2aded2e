"""An operator's corrections, laid over what the feed has.

A correction is about a play, which the feed may bring late, list under a new id, move or withdraw.
Where it is plain which play is meant, the correction follows it. Where it is not, and a goal is at
stake, the ruling has a question, and the game is in doubt until that is answered.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hockey.changes import Override
from hockey.game import SHOT, UNSEEN_GOAL, Header, Play, game_order
from hockey.scoreboard import clock_face
from streaming.records import Ruling, RulingState

# Seconds between two reports of a goal.
SURELY_ONE, SURELY_ONE_BY_ONE_SCORER, NEAR = 5, 20, 60
STALLED = 300  # an operator adds a goal when the feed has stopped, often at the feed's last clock
ON_THE_ICE = ("home_skaters", "away_skaters", "home_net_empty", "away_net_empty")


def added_id(override: Override) -> str:
    return f"operator-{override.id}"


def settle(
    header: Header, fed: Sequence[Play], overrides: Iterable[Override]
) -> tuple[dict[str, Play], list[Ruling]]:
    """The plays that stand, by id, and each correction as it now stands."""
    settling = _Settling(header, fed, [*overrides])
    # A goal that is taken away is none for an added one to become.
    in_turn = sorted(settling.overrides, key=lambda one: not one.denies)
    rulings = {one.id: settling.rule(one) for one in in_turn}
    return settling.plays, [rulings[one.id] for one in settling.overrides]


class _Settling:
    def __init__(self, header: Header, fed: Sequence[Play], overrides: list[Override]) -> None:
        self.header, self.overrides, self._in_order = header, overrides, fed
        self.plays = {play.id: play for play in fed}
        self._fed = self.plays.copy()
        self._claimed = {one.play for one in overrides if one.asserts}
        self._asserted: list[Override] = []

    def rule(self, override: Override) -> Ruling:
        found = self._fed.get(override.play or "")
        found = found if found and found.outcome else None
        if found and (question := self._if_changed(override, found)):
            return question
        question = None
        if not found or ((override.goal or override.asserts) and found.outcome != "goal"):
            match, question = self._look_for(override)
            if match:
                override, found = _about(override, match), match
        if found and found.outcome == "goal" and override.asserts:
            override = replace(override, goal=True)
            self._claimed.add(found.id)
        question = question or self._if_in_doubt(override, found)
        state = self._apply(override, found)
        return question or Ruling(override, state)

    def _if_changed(self, override: Override, found: Play) -> Ruling | None:
        """The feed's play may no longer be the one that the operator saw."""
        if found.side != override.side or self._apart(override, found) > NEAR:
            change = f"moved the corrected play to {self._told(found)}"
        elif override.denies and not override.goal and found.outcome == "goal":
            change = f"made a goal of the corrected shot, {self._told(found)}"
        else:
            return None
        apart = replace(override, play=None, others=(*override.others, found.id))
        no = apart if override.kind == "add" else None
        question = f"The feed has {change}. Is the correction still about it?"
        return Ruling(override, "unclear", question, _about(override, found), no)

    def _look_for(self, override: Override) -> tuple[Play | None, Ruling | None]:
        """The feed's play that is surely meant, or else a question about one that may be."""
        if self.header.rules.is_shootout(override.period):  # its attempts have no clock
            return None, None
        goal = override.goal or override.asserts
        fresh = [
            play
            for play in self._in_order
            if play.outcome
            and (play.outcome == "goal") == goal
            and play.id in self.plays
            and play.id not in override.others
            and not (override.asserts and (play.id in self._claimed or not self._is_goal(play.id)))
            and not self.header.rules.is_shootout(play.period)
        ]
        sure = [play for play in fresh if self._is_surely(override, play)]
        if len(sure) == 1:
            return sure[0], None
        maybe = [play for play in fresh if goal and self._may_be(override, play)]
        if not maybe:
            return None, None
        play = min(maybe, key=lambda one: self._apart(override, one))
        question = (
            f"The feed has a goal, {self._told(play)}. Is it the one that was "
            f"{'added' if override.asserts else 'corrected'}, {self._told(override)}?"
        )
        no = replace(override, others=(*override.others, play.id))
        return None, Ruling(override, "unclear", question, _about(override, play), no)

    def _is_surely(self, override: Override, play: Play) -> bool:
        apart = self._apart(override, play)
        if (play.side, play.period) != (override.side, override.period):
            return False
        if play.outcome != "goal":
            return apart == 0
        # If a goal that was known to be another has gone, this may be that one under a new id.
        known = {one.id for one in self.overrides} | self._fed.keys()
        by_one = override.asserts and override.player and override.player == play.player
        wide = by_one and known.issuperset(override.others)
        return apart <= (SURELY_ONE_BY_ONE_SCORER if wide else SURELY_ONE)

    def _may_be(self, override: Override, play: Play) -> bool:
        apart = self._apart(override, play)
        if play.side != override.side:
            return apart <= SURELY_ONE_BY_ONE_SCORER
        if apart <= (STALLED if override.asserts else NEAR):
            return True
        two_scorers = play.player and override.player and play.player != override.player
        if play.period != override.period:  # which is easily mistyped
            return abs(play.clock - override.clock) <= SURELY_ONE_BY_ONE_SCORER
        time_left = self.header.rules.length(play.period) - play.clock
        return override.asserts and (not two_scorers or abs(time_left - override.clock) <= NEAR)

    def _if_in_doubt(self, override: Override, found: Play | None) -> Ruling | None:
        told, listed = self._told(override), bool(found and found.outcome == "goal")
        if override.denies and listed and override.twin and not self._is_goal(override.twin):
            question = (
                f"The feed now lists only the goal that was struck, {told}. Is it still no goal?"
            )
            return Ruling(override, "unclear", question, replace(override, twin=None), None)
        if not override.asserts:
            return None
        earlier, self._asserted = self._asserted, [*self._asserted, override]
        if override.play and not listed and (override.goal or not found):
            question = (
                f"The feed has withdrawn the play of the added goal, {told}. Does the goal stand?"
            )
            again = replace(override, kind="add", play=None, outcome=None, goal=False)
            yes = replace(override, goal=False) if found and override.kind == "change" else again
            return Ruling(override, "unclear", question, yes, None)
        for other in earlier:
            alike = other.side == override.side and self._apart(override, other) <= STALLED
            if alike and other.id not in override.others and override.id not in other.others:
                question = (
                    f"A goal was added twice: {self._told(other)}, and {told}. Is it one goal?"
                )
                no = replace(override, others=(*override.others, other.id))
                return Ruling(override, "unclear", question, None, no)
        return None

    def _apply(self, override: Override, found: Play | None) -> RulingState:
        listed = bool(found and found.outcome == "goal")
        if override.kind == "add" and not listed:
            play = self._added(override)
            self.plays[play.id] = play
            return "standing"
        if (
            not found
            or found.id not in self.plays
            or (override.denies and override.goal and not listed)
        ):
            return "lapsed"
        if override.kind == "strike":
            del self.plays[found.id]
            return "standing"
        before = self.plays[found.id]
        self.plays[found.id] = after = _changed(before, override)
        return "merged" if (override.asserts and listed) or after == before else "standing"

    def _added(self, override: Override) -> Play:
        at = bisect_left(
            self._in_order, (override.period, override.clock + 1, 0, ""), key=game_order
        )
        ice = {name: getattr(self._in_order[at - 1], name) for name in ON_THE_ICE} if at else {}
        action = UNSEEN_GOAL if override.x is None else SHOT
        place = added_id(override), override.period, override.clock
        return _changed(Play(*place, action, side=override.side, outcome="goal", **ice), override)

    def _is_goal(self, id: str) -> bool:
        return id in self.plays and self.plays[id].outcome == "goal"

    def _apart(self, one: Override, other: Override | Play) -> int:
        second = self.header.rules.second
        return abs(second(one.period, one.clock) - second(other.period, other.clock))

    def _told(self, goal: Override | Play) -> str:
        header = self.header
        names = [player.name for player in header.roster if player.id == goal.player]
        team = getattr(header, goal.side or "home").abbrev
        return " ".join([team, *names, *clock_face(header.rules, goal.period, goal.clock)])


def _about(override: Override, play: Play) -> Override:
    assert play.side
    player = override.player if play.side == override.side else None
    place = {"side": play.side, "period": play.period, "clock": play.clock}
    return replace(override, play=play.id, goal=play.outcome == "goal", player=player, **place)


def _changed(play: Play, override: Override) -> Play:
    fields = override.replacements
    if fields.get("outcome", play.outcome) != "goal":
        return replace(play, action=SHOT, assists=(), **fields)
    assists = tuple(one for one in play.assists if one != override.player)
    return replace(play, action=SHOT if "x" in fields else play.action, assists=assists, **fields)
