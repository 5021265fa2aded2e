"""rinkcast's features, model and records, for frameworks that hand over one record at a time.

The peers store only the recurrent state. The plays and the feature trackers stay in this process,
which is cheaper than any state store, and would not survive a crash.
"""

import struct

import numpy as np

from engines.model import Model
from streaming import wire
from streaming.scoring.game_state import GameState, Memory
from streaming.scoring.scorer import Scorer

TOTALS = struct.Struct("<dd")
PLAY_KINDS = ("embedding", "xg", "forecast")


class OneByOne:
    def __init__(self):
        self._scorer, self._games = Scorer(Model.load()), {}

    def score(self, key, value, offset, stored):
        """Gives the game's new stored state, and the play's records as (kind, value)."""
        changes = wire.decode_input(key, value)
        game = self._games.get(key)
        if game is None:
            game = self._games[key] = GameState(changes.game, changes.run)
        elif stored:
            recurrent = np.frombuffer(stored, np.float32, offset=TOTALS.size)
            game.memory = Memory(recurrent, *TOTALS.unpack_from(stored))
        self._scorer.apply(game, changes, offset)
        packed = [one for round in self._scorer.run() for one in self._scorer.packer.plays(round)]
        records = [(one.kind, value) for one in packed for value in one.values]
        return TOTALS.pack(*game.memory[1:]) + game.memory.recurrent.tobytes(), records
