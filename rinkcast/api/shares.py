"""Scoring game files a share at a time: on every core if there are many, and always in order."""

import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import loky
from threadpoolctl import threadpool_limits

from engines.bundle import Bundle
from engines.model import Model
from engines.runtimes.choice import start
from hockey.feeds import Sources, game_files, read_file
from hockey.forecast.odds import report_unmatched, with_odds
from hockey.game import Game
from hockey.memory import tune_memory
from hockey.progress import progress_bar

type Work[T] = Callable[[Iterable[Game], Model], Iterable[T]]
Odds = Mapping[str, float]
Share = list[Path]
Done = tuple[list[list[str]], list[Any]]  # the ids of each file's games, and what came of them

SHARE_FILES, SHARE_BYTES = 24, 4 * 2**20  # whichever comes first
SHARES_A_PROCESS = 4  # fewer would not make up for its start
MOST_PROCESSES = 8  # more would only wait for the one that writes
IDLE_SECONDS = 60  # after which one ends, even if its parent was killed

_given: tuple[Model, Odds]  # to a process of the pool


def scored[T](
    work: Work[T],
    paths: Iterable[Path],
    model: Path | None,
    engine: str = "auto",
    odds: Odds | None = None,
) -> Iterator[T]:
    """All that `work` makes of the games."""
    shares, sources, odds = _shared_out(game_files(paths)), Sources(), odds or {}
    processes = min(loky.cpu_count(), MOST_PROCESSES, len(shares) // SHARES_A_PROCESS)
    # Most of the work is Python's, so more cores gain more than a GPU does.
    if (
        processes > 1
        and engine in ("auto", "onnx")
        and not multiprocessing.current_process().daemon
    ):
        results = _in_a_pool(work, shares, Model.load(model, "onnx").bundle, odds, processes)
    else:
        results = _here(work, shares, Model.load(model, engine), odds)
    with closing(results):
        for share, (ids, made) in zip(progress_bar(shares, "scoring"), results, strict=True):
            for file, games in zip(share, ids, strict=True):
                sources.add(file, games)
            yield from made
    report_unmatched(sources.files, odds)


def _shared_out(files: list[Path]) -> list[Share]:
    """The same on any machine, since a batch can move a number's last decimal."""
    shares: list[Share] = []
    size = SHARE_BYTES
    for file in files:
        if size >= SHARE_BYTES or len(shares[-1]) == SHARE_FILES:
            shares.append([])
            size = 0
        shares[-1].append(file)
        size += file.stat().st_size if file.exists() else 0  # reading it will name the fault
    return shares


def _do(work: Work[Any], share: Share, model: Model, odds: Odds) -> Done:
    ids: list[list[str]] = []

    def games() -> Iterator[Game]:  # each is scored while it is still in the processor's cache
        for held in map(read_file, share):
            ids.append([game.id for game in held])
            yield from (with_odds(game, odds) for game in held)

    return ids, [*work(games(), model)]


def _here(work: Work[Any], shares: list[Share], model: Model, odds: Odds) -> Generator[Done]:
    with threadpool_limits(1, "blas"):  # the forecast's matrices are small
        for share in shares:
            yield _do(work, share, model, odds)


def _in_a_pool(
    work: Work[Any], shares: list[Share], bundle: Bundle, odds: Odds, processes: int
) -> Generator[Done]:
    """Unlike the standard library's, these processes never run the caller's script again."""
    pool = loky.ProcessPoolExecutor(
        processes,
        timeout=IDLE_SECONDS,
        initializer=_begin,
        initargs=(bundle.path, bundle.files, odds),
        env={"OPENBLAS_NUM_THREADS": "1"},
    )
    try:
        futures = (pool.submit(_do_as_given, work, share) for share in shares)
        ahead = deque(islice(futures, 2 * processes))  # no more, however slowly they are taken
        while ahead:
            ahead.extend(islice(futures, 1))
            yield ahead.popleft().result()
    finally:
        pool.shutdown(kill_workers=True)


def _begin(path: Path, files: Mapping[str, bytes], odds: Odds) -> None:
    global _given
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    bundle = Bundle(path, files)
    _given = Model(bundle, start(bundle, "onnx")), odds
    tune_memory()


def _do_as_given(work: Work[Any], share: Share) -> Done:
    return _do(work, share, *_given)
