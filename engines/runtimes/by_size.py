"""Several engines as one, which gives each call to the fastest for its size."""

import time
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from engines.bundle import Bundle
from engines.runtimes.engine import GRAPH_GAMES, Engine

PLAYS = (1, 2, 16, 256)  # one alone is a size apart, since only that has a CUDA graph
TIMED_ROWS = 16_384  # larger calls would slow the start, and tell nothing new
LEAD = 1.25  # that a later engine needs, so that two level ones do not swap from start to start


def call_seconds(engine: Engine, bundle: Bundle, plays: int, games: int, repeats: int) -> float:
    """The median time of one call, copies included. A first one is not counted."""
    sample = bundle.sample
    pick = np.arange(games) % len(sample["state"])
    rows = sample["rows"][-1 - np.arange(plays)[:, None] % len(sample["rows"]), pick]
    state, times = sample["state"][pick], []
    for _ in range(1 + repeats):
        began = time.perf_counter()
        engine.run(rows, state)
        times.append(time.perf_counter() - began)
    return float(np.median(times[1:]))


class BySize:
    def __init__(self, engines: Sequence[Engine], bundle: Bundle) -> None:
        """The first, which is the CPU's, keeps every size at which no other is clearly faster."""
        self._by_shape = [
            [
                _fastest(engines, bundle, plays, games)
                for games in GRAPH_GAMES
                if plays * games <= TIMED_ROWS
            ]
            for plays in PLAYS
        ]
        used = [one for one in engines if any(one in row for row in self._by_shape)]
        self.name = "+".join(one.name for one in used)
        self.device = used[-1].device
        self.max_rows = max(one.max_rows for one in used)

    def engine_for(self, plays: int, games: int) -> Engine:
        """That of the largest timed size which is no larger."""
        row = self._by_shape[bisect_right(PLAYS, plays) - 1]
        return row[min(bisect_right(GRAPH_GAMES, games), len(row)) - 1]

    def run(self, rows: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.engine_for(len(rows), len(state)).run(rows, state)


def _fastest(engines: Sequence[Engine], bundle: Bundle, plays: int, games: int) -> Engine:
    repeats = min(15, TIMED_ROWS // (plays * games))
    best, least = engines[0], np.inf
    for engine in engines:
        if (seconds := call_seconds(engine, bundle, plays, games, repeats)) * LEAD < least:
            best, least = engine, seconds
    return best


def combined(engines: Sequence[Engine], bundle: Bundle) -> Engine:
    return engines[0] if len(engines) == 1 else BySize(engines, bundle)
