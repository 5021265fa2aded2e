"""The scorer's real records, handed to a store in any order and at any time."""

import time

from streaming import wire
from streaming.gateway.http import flat
from streaming.gateway.state.store import Store
from streaming.gateway.story.edition import Edition
from streaming.gateway.style.themes import load_themes
from streaming.records import KINDS
from streaming.scoring.game_state import GameState
from streaming.scoring.scorer import Scorer
from tests.feeds import as_maps, changes


def batches(model, feed, first_rev=0):
    """The records of each input record of one run."""
    scorer, state = Scorer(model), GameState(feed[0].game, feed[0].run)
    flushed = []
    for rev, record in enumerate(feed, first_rev):
        scorer.apply(state, record, rev)
        flushed.append(as_maps(scorer.flush()))
    return [batch for batch in flushed if batch]


class Shelf(Store):
    """A store that is live, and in touch with its broker."""

    def __init__(self):
        super().__init__(stale_after=15, whole=True)
        self.live, self.current_at = True, float("inf")

    def put(self, *records, ago=0):
        for record in records:
            value, base = wire.encode(record), KINDS[record["kind"]][1]
            self.add(base, record["game"], value, time.time() - ago, 0)

    def frame(self, game, delay=0, later=0):
        now = time.time() + later
        return self.history(game).frame_at(now - delay, now)

    def status(self, game, delay=0):
        return self.health(self.frame(game, delay), time.time(), delay)


def row_in_english(frame, health):
    return flat.row_of(Edition(frame, load_themes()["default"]), health)


def frame_of(model, game):
    shelf = Shelf()
    shelf.put(*batches(model, [changes(game, header=game.header, plays=tuple(game.plays))])[0])
    return shelf.frame(game.id)
