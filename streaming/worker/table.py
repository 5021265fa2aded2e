"""The rows of the workers' table. Users' changelogs hold them, so every one carries a version."""

import zlib
from collections.abc import Iterable, MutableMapping

import msgspec
from msgspec import Struct

from hockey.changes import Override
from hockey.errors import RinkcastError
from streaming.kafka.reader import Landmark
from streaming.records import Gaps
from streaming.wire import Versioned

VERSION = 1

Received = tuple[int, bytes]  # an input record's offset and value
Write = tuple[bytes, bytes | None]  # a changelog record; None deletes the row
Marks = dict[str, list[int]]  # for each output topic, an offset in each partition


class TableRow(Struct, tag_field="row", kw_only=True, gc=False):
    version: int = VERSION


class Segment(TableRow, tag="segment"):
    """The input records that changed a game since its last segment, up to `offset`.

    Segments state facts about the input, so they agree wherever they overlap. Any that a dying or
    deposed worker leaves behind can be merged with the rest.
    """

    game: str
    run: int
    offset: int
    epoch: int  # of the model that published the game
    final: bool
    written: float  # seconds since 1970
    size: int  # of the records, unpacked
    packed: bytes
    origin: str = ""  # tells this start of the run on the partition from any other
    gaps: Gaps = ()  # as of `offset`
    headed: bool = True  # the run has a header
    inherited: tuple[Override, ...] = ()  # an operator's corrections, from the run before

    def records(self) -> list[Received]:
        return msgspec.msgpack.decode(zlib.decompress(self.packed), type=list[Received])


def pack(records: list[Received]) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(records), 1)


class Head(TableRow, tag="head"):
    """A game's recurrent state. It counts only if it is as new as the newest segment."""

    game: str
    run: int
    offset: int
    epoch: int
    recurrent: bytes  # little-endian float32
    home_xg: float
    away_xg: float


class Marker(TableRow, tag="marker"):
    """What is left of a retired game, so that a late record is never scored as a new game."""

    game: str
    run: int
    offset: int
    cause: str
    gaps: Gaps = ()  # left by the records that came too late
    heard: float = 0  # when the last of them came


class Checkpoint(TableRow, tag="checkpoint"):
    """Where a partition's next owner starts."""

    position: int  # the next input offset
    epoch: int  # how often the model has changed
    model: str
    # Outputs of inputs from `position` on may exist, after these. None after an orderly handover.
    marks: Marks | None
    shift: int = 0  # added to Kafka's offsets, which start again when a topic is made anew
    landmark: Landmark | None = None


AnyRow = Segment | Head | Marker | Checkpoint
encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(AnyRow).decode


def decode(key: bytes, value: bytes) -> AnyRow:
    try:
        version = msgspec.msgpack.decode(value, type=Versioned).version
        if version != VERSION:
            raise RinkcastError(
                f"the table has a row of format version {version}, and this rinkcast reads version "
                f"{VERSION}; run the release that wrote it, or a later one"
            )
        row: AnyRow = _decode(value)
    except msgspec.DecodeError as error:
        raise RinkcastError(f"the table's row {key!r} is damaged: {error}") from error
    return row


def key(partition: int, *parts: str | int) -> bytes:
    """A row's key. A game's id goes last, since it may hold a slash."""
    return "/".join(map(str, (partition, *parts))).encode()


def partition_of_key(row_key: bytes) -> int:
    return int(row_key.partition(b"/")[0])


def apply_writes(table: MutableMapping[bytes, bytes], writes: Iterable[Write]) -> None:
    for row_key, value in writes:
        if value is None:
            table.pop(row_key, None)
        else:
            table[row_key] = value
