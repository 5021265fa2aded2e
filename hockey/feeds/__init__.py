"""Game files of any provider, found and read into `Game`s."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from hockey.errors import RinkcastError
from hockey.feeds import nhl, stathletes, stathletes_rows
from hockey.game import Game
from hockey.textfile import DAMAGED, open_text, parse_file, suffix_of

MAX_FILE_BYTES = 64 * 2**20
# By suffix: the games in a file, from its text and its name.
READERS: dict[str, Callable[[str, str], list[Game]]] = {
    ".json": lambda text, _: nhl.read(text),
    ".csv": stathletes.read,
}


def _may_hold_games(file: Path) -> bool:
    """Other tables, such as odds, lie beside games. One that may be a damaged game is kept."""
    if suffix_of(file) not in READERS or file.name.startswith(".") or file.is_dir():
        return False
    if suffix_of(file) != ".csv":
        return True
    try:
        with open_text(file) as text:
            return not stathletes_rows.is_another_table(text.read(8192))
    except (OSError, UnicodeDecodeError, *DAMAGED):
        return True  # reading it will name the fault


def game_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and those in the folders named, at any depth and in order of name."""
    files = []
    for path in paths:
        if path.is_dir():
            found = sorted(filter(_may_hold_games, path.rglob("*")))
            if not found:
                raise RinkcastError(f"{path}: no game files ({', '.join(READERS)}) in this folder")
            files += found
        elif path.exists():
            files.append(path)
        else:
            raise RinkcastError(f"{path}: no such file or folder")
    return list({file.resolve(): file for file in files}.values())


def read_file(path: Path) -> list[Game]:
    reader = READERS.get(suffix_of(path))
    if reader is None:
        raise RinkcastError(f"{path}: a game file's name ends in {' or '.join(READERS)}")
    return parse_file(path, MAX_FILE_BYTES, lambda text: reader(text, path.name))


def read_games(paths: Iterable[Path]) -> Iterator[Game]:
    """Every game under `paths`, one file at a time. Two versions of one game are refused."""
    sources: dict[str, Path] = {}
    for path in game_files(paths):
        for game in read_file(path):
            if game.id in sources:
                raise RinkcastError(
                    f"{path}: game {game.id} is also in {sources[game.id]}; give only one of them"
                )
            sources[game.id] = path
            yield game
