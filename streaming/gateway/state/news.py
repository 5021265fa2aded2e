"""Which shots and goals are news, and may have a card by themselves.

One that is sent again, under its id or another, is none. Nor is one of a game that is being caught
up with.
"""

from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter

from streaming.gateway.state.breakdown import Breakdown, Moment, News
from streaming.gateway.state.entry import Entry
from streaming.gateway.state.versions import Run
from streaming.records import ForecastRecord, GameRecord
from streaming.scoring.overrides import SURELY_ONE, SURELY_ONE_BY_ONE_SCORER, added_id

MOST_PLAYS = 30  # that come with news; more are a game that is being caught up with
RESTART_SECONDS = 2  # in which a replay that starts again is catching up, and not yet rehearsing

_version = attrgetter("version")


def is_live(before: GameRecord, after: GameRecord) -> bool:
    return before.run == after.run and after.plays - before.plays <= MOST_PLAYS


def news_of(game: GameRecord, plays: Breakdown, run: Run, entries: Sequence[Entry]) -> list[News]:
    first = bisect_left(entries, (game.run, -1), key=_version)
    if not plays.complete or first == len(entries):
        return []
    tellings = _Tellings(game, plays, run)
    earlier = entries[first - 1].standing if first else None
    news = []
    for play in (*(shot for shot in plays.shots if shot.outcome != "goal"), *plays.goals):
        told = tellings.first(play)
        at = bisect_left(entries, (game.run, told.rev), key=_version)
        if not first < at < len(entries):
            continue
        before, after = entries[at - 1].standing, entries[at].standing
        score = f"{play.side}_score"
        if play.outcome == "goal" and getattr(after, score) <= getattr(before, score):
            continue
        rehearsed = game.read_header().replay and (
            entries[at].time > entries[first].time + RESTART_SECONDS
        )
        again = earlier and (told.period, told.clock) <= (earlier.period, earlier.clock)
        if is_live(before, after) and (rehearsed or not again):
            news.append(News(play.play, told.rev))
    return sorted(news, key=attrgetter("rev"))


class _Tellings:
    def __init__(self, game: GameRecord, plays: Breakdown, run: Run) -> None:
        self._rev, self._by_play = game.rev, run.forecasts.by_play
        self._added = {one.override.play: added_id(one.override) for one in game.overrides}
        self._goals = plays.goals
        self._corrected = [
            one.was
            for one in plays.corrections
            if one.was and one.was.outcome and (one.change == "withdrawn" or one.was.goal)
        ]

    def first(self, play: Moment) -> ForecastRecord:
        """The first record of it as a goal or, if it is none, as a shot."""
        ids = {play.play, self._added.get(play.play)}
        ids.update(was.play for was in self._corrected if _could_be(was, play))
        if play.outcome == "goal":  # a feed may list the new id before it withdraws the old
            place = play.side, play.elapsed
            ids.update(goal.play for goal in self._goals if (goal.side, goal.elapsed) == place)
        wanted = ("goal",) if play.outcome == "goal" else ("goal", "saved", "missed")
        records = (
            one
            for id in ids
            for one in self._by_play.get(id or "", ())
            if isinstance(one, ForecastRecord) and one.outcome in wanted and one.rev <= self._rev
        )
        return min(records, key=attrgetter("rev"))


def _could_be(was: Moment, play: Moment) -> bool:
    most = SURELY_ONE_BY_ONE_SCORER if was.player == play.player else SURELY_ONE
    return was.side == play.side and abs(was.elapsed - play.elapsed) <= most
