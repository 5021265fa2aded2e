"""A progress bar, where standard error is a terminal."""

import sys
from collections.abc import Iterable


def progress_bar[T](steps: Iterable[T], title: str) -> Iterable[T]:
    if not sys.stderr.isatty():
        return steps
    from rich.console import Console
    from rich.progress import track

    return track(steps, title, console=Console(stderr=True), transient=True)
