"""Users' files: reading them with the path in every error, and writing them whole."""

import bz2
import gzip
import lzma
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from hockey.errors import RinkcastError

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
DAMAGED = (EOFError, lzma.LZMAError, zlib.error)
PART = 2**20  # characters; a read sets aside room for all that it is asked for


def suffix_of(path: Path) -> str:
    """That of the text inside, if the file is compressed."""
    return (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()


def open_text(path: Path) -> TextIO:
    file: TextIO = OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig")
    return file


def parse_file[T](path: Path, max_bytes: int, parse: Callable[[str], T]) -> T:
    try:
        with open_text(path) as file:
            parts = islice(iter(partial(file.read, PART), ""), max_bytes // PART + 1)
            if path.stat().st_size > max_bytes or len(text := "".join(parts)) > max_bytes:
                raise RinkcastError(f"larger than the limit of {max_bytes >> 20} MiB")
        return parse(text)
    except UnicodeDecodeError:
        raise RinkcastError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise RinkcastError(f"{path}: {error.strerror or error}") from error
    except (RinkcastError, *DAMAGED) as error:
        raise RinkcastError(f"{path}: {error}") from error


def check_new(path: Path) -> None:
    if path.exists():
        raise RinkcastError(f"{path}: already exists; remove it or give another name")
    if not path.parent.is_dir():
        raise RinkcastError(f"{path.parent}: no such folder")


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Where to write a file or folder, which takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        yield (draft := Path(folder, ".draft"))
        draft.replace(path)


def write_folder(path: Path, files: Mapping[str, bytes]) -> None:
    with draft_of(path) as draft:
        draft.mkdir()
        for name, content in files.items():
            (draft / name).write_bytes(content)
