"""rinkcast's features, model and records, for frameworks that hand over one record at a time.

The peers store only the recurrent state. The plays and the feature trackers stay in this process,
which is cheaper than any state store, and would not survive a crash.
"""

import struct

import numpy as np

from engines.model import Model
from streaming import wire
from streaming.scoring.scorer import GameState, Memory, Scorer

TOTALS = struct.Struct("<dd")
PLAY_KINDS = ("embedding", "xg", "forecast")


class OneByOne:
    def __init__(self, engine):
        model = Model.load(engine=engine)
        model.next_scorers = lambda games: [()] * len(games)  # only a `game` record needs them
        self._scorer, self._games = Scorer(model), {}

    def score(self, key, value, offset, stored):
        """Gives the game's new stored state, and the play's records."""
        changes = wire.decode_input(key, value)
        game = self._games.get(key)
        if game is None:
            game = self._games[key] = GameState(changes.game, changes.run)
        elif stored:
            recurrent = np.frombuffer(stored, np.float32, offset=TOTALS.size)
            game.memory = Memory(recurrent, *TOTALS.unpack_from(stored))
        self._scorer.apply(game, changes, offset)
        records = [record for record in self._scorer.flush() if record.kind in PLAY_KINDS]
        return TOTALS.pack(*game.memory[1:]) + game.memory.recurrent.tobytes(), records
