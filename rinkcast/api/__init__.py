"""The Python API, and what its parts share."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

import structlog

from hockey.errors import RinkcastError

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


def as_paths(paths: Paths) -> list[Path]:
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise RinkcastError("no game files or folders were given")
    return [Path(path).expanduser() for path in given]


def as_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path).expanduser()


def log_as_a_library() -> None:
    """Through `logging`, unless the caller has set structlog up. Its default is standard output."""
    if not structlog.is_configured():
        structlog.configure(
            processors=[structlog.processors.LogfmtRenderer(key_order=["event"])],
            logger_factory=lambda *_: logging.getLogger("rinkcast"),
        )
