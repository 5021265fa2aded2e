"""For a process of our own that scores plays. Never call it in a user's."""

import gc


def tune_memory() -> None:
    """Best called once the libraries are loaded."""
    gc.freeze()
    gc.set_threshold(100_000)  # records die young, and by their reference counts
    # Having freed a block this large, glibc reuses smaller ones instead of mapping each afresh.
    bytes(16 * 2**20)
