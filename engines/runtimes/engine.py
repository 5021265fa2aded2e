"""What every engine does."""

from typing import Protocol

import numpy as np

MAX_GAMES = 1024  # in one call of an engine
CPU_ROWS, GPU_ROWS = 1024, 65_536  # T·B: what stays in a core's cache, and what fills a GPU
# One play of each game is the live case, and launching its kernels costs more than running them.
GRAPH_GAMES = (1, 4, 16, 64, 256, MAX_GAMES)


class Engine(Protocol):
    name: str
    device: str  # `cpu`, or the name of a GPU
    max_rows: int  # to give it in one call

    def run(self, rows: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`Network.forward` on float32 arrays. The caller owns the results."""
