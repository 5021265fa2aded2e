"""Game files of any provider, found and read into `Game`s."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

from hockey.errors import RinkcastError
from hockey.feeds import own
from hockey.feeds.hockeytech import reader as hockeytech
from hockey.feeds.nhl import reader as nhl
from hockey.feeds.stathletes import reader as stathletes
from hockey.files import DAMAGED, open_text, parse_file, suffix_of
from hockey.game import Game

MAX_FILE_BYTES = 64 * 2**20
SUFFIXES = (".json", ".csv")  # of the files that are looked at in a folder


class Reader(Protocol):
    def recognises(self, text: str) -> bool: ...
    def read(self, text: str, file_name: str) -> list[Game]: ...


READERS: dict[str, Reader] = {
    "a game file of our own": own,
    "NHL play-by-play": nhl,
    "Stathletes events": stathletes,
    "a HockeyTech game": hockeytech,
}


def _may_hold_games(file: Path) -> bool:
    """Other tables, such as odds, lie beside games. One that may be a damaged game is kept."""
    if suffix_of(file) not in SUFFIXES or file.name.startswith(".") or file.is_dir():
        return False
    if suffix_of(file) != ".csv":
        return True
    try:
        with open_text(file) as text:
            start = text.read(8192)
    except (OSError, UnicodeDecodeError, *DAMAGED):
        return True  # reading it will name the fault
    sound = "\0" not in start and {*start} & {*",;\t"}
    return not sound or any(reader.recognises(start) for reader in READERS.values())


def files_in(folder: Path) -> list[Path]:
    return sorted(filter(_may_hold_games, folder.rglob("*")))


def game_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and those in the folders named, at any depth and in order of name."""
    files = []
    for path in paths:
        if path.is_dir():
            if not (found := files_in(path)):
                raise RinkcastError(f"{path}: no game files ({', '.join(SUFFIXES)}) in this folder")
            files += found
        elif path.exists():
            files.append(path)
        else:
            raise RinkcastError(f"{path}: no such file or folder")
    return list({file.resolve(): file for file in files}.values())


def read_text(text: str, file_name: str) -> list[Game]:
    for reader in READERS.values():
        if reader.recognises(text):
            return reader.read(text, file_name)
    raise RinkcastError(f"not a game: rinkcast reads {', '.join(READERS)}")


def read_file(path: Path) -> list[Game]:
    return parse_file(path, MAX_FILE_BYTES, lambda text: read_text(text, path.name))


class Sources:
    """The file of each game so far. Two versions of one game are refused."""

    def __init__(self) -> None:
        self.files: dict[str, Path] = {}

    def add(self, path: Path, games: Iterable[str]) -> None:
        for game in games:
            if game in self.files:
                raise RinkcastError(
                    f"{path}: game {game} is also in {self.files[game]}; give only one of them"
                )
            self.files[game] = path


def read_games(paths: Iterable[Path]) -> Iterator[Game]:
    """Every game under `paths`, one file at a time."""
    sources = Sources()
    for path in game_files(paths):
        games = read_file(path)
        sources.add(path, (game.id for game in games))
        yield from games
