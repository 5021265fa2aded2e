"""Holding a poll's goals against its score, so that none drops out or counts twice."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Mapping
from itertools import groupby

from msgspec.structs import replace

from hockey.feeds.snapshot import Moment, Snapshot
from hockey.game import Play, Side, game_order

TWIN_SECONDS = 10  # how far a goal's time may move when it is entered again
SAME_SCORER_SECONDS = 120  # the same, if the score also says that a goal is listed twice


def second_of(play: Play) -> Moment:
    return play.period, play.clock


def goals_in(plays: Iterable[Play]) -> list[Play]:
    return [play for play in plays if play.outcome == "goal"]


def lost_goals(sent: Mapping[str, Play], poll: Snapshot) -> list[Play]:
    """The goals sent that the poll has neither under their own id nor under a new one."""
    ours, theirs = goals_in(sent.values()), goals_in(poll.game.plays)
    shared = {(goal.id, goal.side) for goal in ours} & {(goal.id, goal.side) for goal in theirs}
    fresh = [goal for goal in theirs if (goal.id, goal.side) not in shared]
    lost = []
    for goal in sorted(ours, key=game_order):
        if (goal.id, goal.side) not in shared:
            if twin := next((other for other in fresh if _twins(goal, other, poll)), None):
                fresh.remove(twin)
            else:
                lost.append(goal)
    return lost


def settle_goals(sent: Mapping[str, Play], poll: Snapshot, long_gone: Container[str]) -> list[Play]:
    """The poll's plays, with the lost goals that its score counts, and without doubled ones.

    Where the score is silent, a lost goal stays until its id is in `long_gone`.
    """
    is_shootout = poll.game.header.rules.is_shootout
    lost = lost_goals(sent, poll)
    held: list[Play] = []
    dropped = set()
    for side, score in goals_by_score(poll).items():
        ours = [play for play in poll.game.plays if play.side == side and play.outcome]
        attempts = sum(is_shootout(play.period) for play in ours)
        listed = sorted(goals_in(ours), key=lambda goal: goal.id not in sent)
        surplus = 0 if score is None else sum(not is_shootout(g.period) for g in listed) - score
        for place, goal in enumerate(listed):
            if any(_twins(goal, other, poll, SAME_SCORER_SECONDS) for other in listed[:place]):
                if not is_shootout(goal.period):
                    if surplus > 0:
                        dropped.add(goal.id)
                        surplus -= 1
                elif goal.player and attempts <= poll.shooters:
                    dropped.add(goal.id)
        for goal in (goal for goal in lost if goal.side == side):
            if score is None or is_shootout(goal.period):
                if goal.id not in long_gone:
                    held.append(goal)
            elif surplus < 0:
                held.append(goal)
                surplus += 1
    dropped.update(goal.id for goal in held)
    plays = [play for play in poll.game.plays if play.id not in dropped]
    return _with_places(plays, held) if dropped else plays


def _twins(goal: Play, other: Play, poll: Snapshot, same_scorer_within: int = TWIN_SECONDS) -> bool:
    if (goal.side, goal.period) != (other.side, other.period):
        return False
    same_scorer = goal.player == other.player
    if poll.game.header.rules.is_shootout(goal.period):  # it has no clock
        return same_scorer
    return abs(goal.clock - other.clock) <= (same_scorer_within if same_scorer else TWIN_SECONDS)


def goals_by_score(poll: Snapshot) -> dict[Side, int | None]:
    """A shootout's winner is awarded a goal that is no play."""
    plays, home, away = poll.game.plays, poll.score["home"], poll.score["away"]
    if home is None or away is None or not plays:
        return poll.score
    if poll.game.header.rules.is_shootout(plays[-1].period):
        return {"home": min(home, away), "away": min(home, away)}
    return poll.score


def _with_places(plays: list[Play], held: list[Play]) -> list[Play]:
    """Put goals back where they stood, so that their neighbours' ranks stay as they were sent."""
    for goal in sorted(held, key=game_order):
        first = bisect_left(plays, second_of(goal), key=second_of)
        end = bisect_right(plays, second_of(goal), key=second_of)
        plays.insert(min(first + goal.rank, end), goal)
    return [
        replace(play, rank=rank)
        for _, together in groupby(plays, second_of)
        for rank, play in enumerate(together)
    ]
