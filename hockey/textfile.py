"""Reading a user's file, with its path in every error."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO, TypeVar

from hockey.errors import RinkcastError

T = TypeVar("T")
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
DAMAGED = (EOFError, lzma.LZMAError, zlib.error)


def suffix_of(path: Path) -> str:
    """That of the text inside, if the file is compressed."""
    return (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()


def open_text(path: Path) -> TextIO:
    file: TextIO = OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig")
    return file


def parse_file(path: Path, max_bytes: int, parse: Callable[[str], T]) -> T:
    try:
        with open_text(path) as file:
            if path.stat().st_size > max_bytes or len(text := file.read(max_bytes + 1)) > max_bytes:
                raise RinkcastError(f"larger than the limit of {max_bytes >> 20} MiB")
        return parse(text)
    except UnicodeDecodeError:
        raise RinkcastError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise RinkcastError(f"{path}: {error.strerror or error}") from error
    except (RinkcastError, *DAMAGED) as error:
        raise RinkcastError(f"{path}: {error}") from error
