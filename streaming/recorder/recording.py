"""One game as its feed now has it, and whether that is the whole of a finished game. No I/O."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from hockey.changes import Changes, Override
from hockey.game import GAME_END, Game, Header, Play
from hockey.scoreboard import LEAP_SECONDS, Scoreboard
from streaming import wire
from streaming.kafka.reader import Landmark
from streaming.records import Gap, Gaps
from streaming.scoring import gaps
from streaming.scoring.sheet import Sheet


class PackedSheet(Struct, array_like=True):
    header: Header | None
    plays: tuple[Play, ...]
    newest: Play | None
    overrides: tuple[Override, ...] = ()


class Bookmark(Struct):
    """How far a partition has been read, and what was lost of it."""

    partition: int
    position: int = 0
    landmark: Landmark | None = None
    losses: int = 0
    cause: str = ""  # of the last loss
    resumed: int = 0  # the time of the first record after it; a later run has lost nothing


class Recording(Struct):
    game: str
    run: int = -1
    sheet: Sheet = msgspec.field(default_factory=Sheet, name="log")
    gaps: Gaps = ()
    place: tuple[int, int] = (0, 0)  # the run's partition, and that one's losses when last heard
    cut: str | None = None  # why any stretch of the run may be missing
    changed: bool = False  # since it was last judged
    told: str | None = None  # the doubt that was last logged
    saved_run: int | None = None  # the run that its file holds
    saved_from: int | None = None  # the game second of that file's first play
    saved_live: bool = False  # that file is of no replay

    def start(self, run: int, bookmark: Bookmark) -> None:
        self.run, self.sheet, self.told = run, Sheet(self.sheet.bequest()), None
        self.gaps = tuple(gap for gap in self.gaps if gap.run >= run)
        self.place = bookmark.partition, bookmark.losses
        self.cut = bookmark.cause if bookmark.losses and run <= bookmark.resumed else None

    def apply(self, changes: Changes, bookmark: Bookmark) -> None:
        """A record of its run. Raises Rejection as a worker would."""
        before, (edit, shown) = self.gaps, self.sheet.edit(changes)
        log = self.sheet.fed
        if self.place[0] == bookmark.partition:
            if self.place[1] != bookmark.losses:
                self.place, self.cut = (bookmark.partition, bookmark.losses), bookmark.cause
        elif edit:
            self.place = bookmark.partition, bookmark.losses
            self.cut = "its run is on two partitions, which keep no order between them"
        if log.header and (self.gaps or changes.check):
            self.gaps = gaps.after(self.gaps, changes, edit, log)
        if self.cut and self._is_shown_whole(changes):
            self.cut, self.changed = None, True
        self.changed |= shown is not None or self.gaps != before

    def lack(self, more: Iterable[Gap]) -> None:
        before, self.gaps = self.gaps, gaps.widened(self.gaps, more)
        self.changed |= self.gaps != before

    def judge(self) -> tuple[Game | None, str | None]:
        """The game if it is finished and whole, and any cause to doubt it."""
        header, plays = self.sheet.log.header, self.sheet.log.plays
        cause = next((gap.cause for gap in self.gaps if gap.run == self.run), self.cut)
        cause = cause or self.sheet.doubt
        if self.saved_live and header and header.replay:
            return None, None
        if cause or not plays:
            return None, cause
        if header is None:
            return None, "its run has plays and no header"
        board = Scoreboard(header.rules, plays, header.rink)
        # As on air, and as its file will be read.
        if (
            cause := board.doubt(self.sheet.fed.newest) or board.doubt(plays[-1])
        ) or not board.over:
            return None, cause
        first = header.rules.second(*plays[0].place[:2])
        late = self.saved_from is not None and first - self.saved_from >= LEAP_SECONDS
        if late and self.run != self.saved_run and header.coverage != "goals":
            return None, "its run lacks the start of the game, which an earlier run had"
        self.saved_run, self.saved_from, self.saved_live = self.run, first, not header.replay
        return Game(self.game, header, plays), None

    def _is_shown_whole(self, changes: Changes) -> bool:
        """Stricter than for a gap: all the plays that are held may be only the game's last."""
        header, plays, check = self.sheet.fed.header, self.sheet.fed.plays, changes.check
        if check and (check.plays, check.digest) != (None, None):
            return check.failure(header, plays) is None
        if not plays or len(changes.plays) < len(plays) or plays[0].period > 1:
            return False
        return plays[0].clock == 0 or plays[-1].action == GAME_END

    def pack(self) -> bytes:
        return msgspec.msgpack.encode(self, enc_hook=_pack_sheet)

    @staticmethod
    def unpack(packed: bytes) -> Recording:
        return msgspec.msgpack.decode(packed, type=Recording, dec_hook=_unpack_sheet)


def _pack_sheet(sheet: Sheet) -> PackedSheet:
    return PackedSheet(sheet.fed.header, tuple(sheet.fed.plays), sheet.fed.newest, sheet.overrides)


def _unpack_sheet(kind: type, fields: object) -> Sheet:
    packed, sheet = msgspec.convert(fields, PackedSheet), Sheet()
    sheet.edit(
        Changes(wire.VERSION, "", 0, packed.header, packed.plays, overrides=packed.overrides)
    )
    sheet.fed.newest = packed.newest
    return sheet
