"""Which model each partition of a feed runs. Workers say so with the offsets that they commit."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec
from aiokafka.structs import OffsetAndMetadata

from streaming.records.models import ModelNote


def notes_in(offsets: Iterable[OffsetAndMetadata]) -> list[ModelNote]:
    """A worker of a release without roll-outs leaves none."""
    notes = []
    for committed in offsets:
        with suppress(msgspec.DecodeError):
            notes.append(msgspec.json.decode(committed.metadata or "", type=ModelNote))
    return notes
