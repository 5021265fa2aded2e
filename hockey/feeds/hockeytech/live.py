"""What one poll of HockeyTech says of a game in progress.

The plays and the summary are two answers, and either may be the older.
"""

import re
from itertools import takewhile

from hockey.feeds.hockeytech.poll import Poll
from hockey.feeds.hockeytech.reader import lists_saves, score_of, to_game
from hockey.feeds.snapshot import MARKS, Snapshot, timestamp
from hockey.game import SIDES

UNLISTED_SAVES = 10  # that the summary counts, before the plays are taken to have none


def snapshot(poll: Poll) -> Snapshot:
    faults: list[str] = []
    game, summary = to_game(poll, faults), poll.summary_raw
    closing = len(list(takewhile(lambda play: play.action in MARKS, reversed(game.plays))))
    listed = game.plays[: len(game.plays) - closing]
    teams = summary.home_team.stats, summary.visiting_team.stats
    saves = sum((team.shots or 0) - (team.goals or 0) for team in teams)
    unlisted = game.header.coverage != "goals" and saves >= UNLISTED_SAVES and not lists_saves(poll)
    return Snapshot(
        game=game,
        moment=listed[-1].place[:2] if listed else (0, 0),
        score=dict(zip(SIDES, score_of(poll), strict=True)),
        over=summary.details.over,
        called_off=bool(re.match("(?i)postponed|cancel", summary.details.status)) and not listed,
        start=timestamp(summary.details.start),
        faults=tuple(faults),
        doubt='the league lists no shots: give it the `coverage` "goals"' if unlisted else None,
        closing=closing,
    )
