"""Whether the league's answers bear out the game as it was sent, with no I/O."""

from hockey.feeds.snapshot import Snapshot
from hockey.game import game_order
from hockey.scoreboard import Scoreboard
from streaming.sources.league.goals import goals_by_score, lost_goals
from streaming.sources.league.polls import CACHE_SECONDS, Age, PollHistory


class PollDoubts:
    def __init__(self, history: PollHistory) -> None:
        self._polls = history
        self._still: tuple[object, float] = (None, 0.0)  # what the answers have shown, since when
        self._believed: str | None = None  # the doubt that the last believed poll left
        self._set_aside = 0  # polls in a row that had another score

    def doubt(self, poll: Snapshot, now: float) -> str | None:
        """Why the game may be wrong, once the history has taken this poll."""
        history = self._polls
        shown = poll.running, poll.moment, len(poll.game.plays)
        if shown != self._still[0]:
            self._still = shown, now
        if poll.running is not None and now - self._still[1] > CACHE_SECONDS:
            return "the league's answer is frozen, with its clock running"
        board = Scoreboard(poll.game.header.rules, sorted(history.plays.values(), key=game_order))
        ours = {"home": board.home_goals, "away": board.away_goals}
        theirs = goals_by_score(poll)
        agrees = all(goals in (None, ours[side]) for side, goals in theirs.items())
        if history.age is not Age.CURRENT:
            # One poll with an earlier clock is nearly always a cache's. Any other may be a review.
            self._set_aside = 0 if agrees else self._set_aside + 1
            if self._set_aside > (history.age is not Age.UNCLEAR):
                return "the league's answers disagree on the score"
            return self._believed
        self._set_aside, self._believed = 0, poll.doubt
        if not agrees:
            self._believed = (
                f"the league's score is {theirs['home']}-{theirs['away']}, "
                f"but its plays come to {ours['home']}-{ours['away']}"
            )
        elif poll.over and not board.over:
            self._believed = "the league has ended the game, but its plays name no winner"
        elif any(board.rules.is_shootout(goal.period) for goal in lost_goals(history.plays, poll)):
            self._believed = "the league no longer lists a goal of the shootout"
        return self._believed
