"""The recorder's folder: the game files, and a hidden database of all that it has read."""

import hashlib
import os
import re
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import structlog

from hockey.errors import RinkcastError
from streaming.recorder.recording import Bookmark, Recording

log = structlog.get_logger()

VERSION = 1
STATE = ".rinkcast-record"
TABLES = (
    "feed (topic TEXT PRIMARY KEY, bookmarks BLOB)",
    "games (name TEXT PRIMARY KEY, recording BLOB)",
    "written (name TEXT PRIMARY KEY, sha256 BLOB)",  # the files that are ours to replace
    "due (name TEXT PRIMARY KEY, content BLOB)",  # files to write or, with no content, withdraw
)


def file_name(game: str) -> str:
    """Distinct for each id, even where case is ignored, and never hidden or a path."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]*", game):
        return f"{game}.json"
    likeness = re.sub(r"^-|[^A-Za-z0-9-]", "_", game)[:64]
    return f"{likeness}.{hashlib.sha256(game.encode()).hexdigest()[:24]}.json"


class Folder:
    def __init__(self, path: Path, database: sqlite3.Connection, topic: str) -> None:
        self.path, self._database = path, database
        with database:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")  # held until the process ends
            database.execute("BEGIN EXCLUSIVE")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if not version:
                for table in TABLES:
                    database.execute(f"CREATE TABLE {table}")
                database.execute(f"PRAGMA user_version = {VERSION}")
            elif version != VERSION:
                raise RinkcastError(
                    f"{path / STATE} has format version {version}, and this rinkcast reads version "
                    f"{VERSION}; run the release that wrote it, or a later one"
                )
            if not database.execute("SELECT 1 FROM games").fetchone():  # a mistyped feed binds none
                database.execute("DELETE FROM feed WHERE topic != ?", [topic])
                database.execute("INSERT OR IGNORE INTO feed VALUES (?, '[]')", [topic])
        recorded, bookmarks = database.execute("SELECT * FROM feed").fetchone()
        if recorded != topic:
            raise RinkcastError(f"{path} records {recorded}; give {topic} a folder of its own")
        self.bookmarks = msgspec.json.decode(bookmarks, type=list[Bookmark])
        self._write(self.unwritten())

    def recording(self, game: str) -> Recording:
        packed = self._find("recording", "games", file_name(game))
        return Recording.unpack(zlib.decompress(packed)) if packed else Recording(game)

    def unwritten(self) -> list[str]:
        return [name for (name,) in self._database.execute("SELECT name FROM due")]

    def save(self, recordings: Iterable[Recording], files: Mapping[str, bytes | None]) -> None:
        """Keep the bookmarks and these games, and write their files or, for None, withdraw them."""
        games = ((file_name(one.game), zlib.compress(one.pack(), 1)) for one in recordings)
        due = {file_name(game): content for game, content in files.items()}
        # 1. After a crash before this commit, the same records are read again.
        with self._database as database:
            database.execute("UPDATE feed SET bookmarks = ?", [msgspec.json.encode(self.bookmarks)])
            database.executemany("REPLACE INTO games VALUES (?, ?)", games)
            database.executemany("REPLACE INTO due VALUES (?, ?)", due.items())
        # 2. After a crash here, the next start writes them, and knows its own by their content.
        self._write(list(due))

    def _find(self, column: str, table: str, name: str) -> bytes | None:
        query = f"SELECT {column} FROM {table} WHERE name = ?"
        return next((value for (value,) in self._database.execute(query, [name])), None)

    def _write(self, names: list[str]) -> None:
        if not names:
            return
        with self._database as database:
            for name in names:
                path, content = self.path / name, self._find("content", "due", name)
                wanted, found = content and hashlib.sha256(content).digest(), _sha256(path)
                if found not in (None, wanted, self._find("sha256", "written", name)):
                    log.error(
                        "file left as it is", path=str(path), cause="it is not the recorder's"
                    )
                    if content:
                        continue
                elif found != wanted:
                    self._replace(path, content)
                database.execute("REPLACE INTO written VALUES (?, ?)", [name, wanted])
                database.execute("DELETE FROM due WHERE name = ?", [name])
            _sync(self.path)

    def _replace(self, path: Path, content: bytes | None) -> None:
        aside = self.path / STATE / f"{path.name}.withdrawn"
        if content is None:
            path.replace(aside)
            log.warning("game withdrawn", path=str(path), moved_to=str(aside))
            return
        draft = self.path / STATE / "draft"
        draft.write_bytes(content)
        _sync(draft)
        draft.replace(path)
        aside.unlink(missing_ok=True)
        log.info("game saved", path=str(path))


def _sha256(path: Path) -> bytes | None:
    """None if nothing has that name."""
    if path.is_symlink() or not path.is_file():
        return b"" if os.path.lexists(path) else None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def open_folder(path: Path, topic: str) -> Iterator[Folder]:
    (path / STATE).mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path / STATE / "state.sqlite", timeout=0)) as database:
            yield Folder(path, database, topic)
    except sqlite3.Error as error:
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise RinkcastError(f"{path}: another `rinkcast record` is writing here") from error
        raise RinkcastError(f"{path / STATE}: {error}") from error
