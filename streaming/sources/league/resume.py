"""Picking games up after a restart, from what the input topics hold of them."""

from collections import defaultdict
from collections.abc import Collection

from streaming import wire
from streaming.kafka.cluster import Cluster
from streaming.kafka.topics import HOUR_MS
from streaming.records import Changes
from streaming.sources.league.polls import PollHistory
from streaming.sources.sender import Sender
from streaming.sources.survey import FOLLOWED, recent_input

# Workers may retire a game a day after its last change, and then reject its run.
RESUMABLE_MS = 23 * HOUR_MS


async def resume(
    cluster: Cluster, sender: Sender, games: Collection[str], new_run: bool
) -> list[PollHistory]:
    """A history for each game, which knows what a follower last sent of it to this feed."""
    since = wire.now_ms() - RESUMABLE_MS
    highest = dict.fromkeys(games, 0)
    followed: dict[str, dict[int, list[Changes]]] = defaultdict(dict)  # by game and run
    async for record, changes in recent_input(cluster, games, since / 1000):
        game, run = changes.game, changes.run
        highest[game] = max(highest[game], run)
        if record.topic == sender.producer.topic:
            if FOLLOWED in record.headers and run > since:
                followed[game].setdefault(run, [])
            if run in followed[game]:
                followed[game][run].append(changes)
    histories = []
    for game in games:
        runs = {} if new_run else followed[game]
        run = highest[game] if highest[game] in runs else max(wire.now_ms(), highest[game] + 1)
        history = PollHistory(game, run)
        for changes in runs[max(runs)] if runs else ():
            if changes.header or changes.plays or changes.retract:
                history.recall(changes)
                if changes.run == run:
                    sender.recall(changes)
        histories.append(history)
    return histories
