"""What the table's rows say of a partition, when a worker takes it up."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from streaming import wire
from streaming.worker import table
from streaming.worker.stored_game import StoredGame

KEEP_FINISHED_SECONDS = 24 * 3600
KEEP_UNFINISHED_SECONDS = 48 * 3600
GRACE_SECONDS = 60  # heartbeats are not stored, so a new owner waits to hear one


@dataclass
class Restored:
    saved: table.Checkpoint | None
    epoch: int = 0  # the highest in any row
    entries: dict[str, StoredGame] = field(default_factory=dict)
    unfinished: set[str] = field(default_factory=set)
    markers: dict[str, table.Marker] = field(default_factory=dict)
    obsolete: list[bytes] = field(default_factory=list)  # keys


def checkpoint_of(rows: Mapping[bytes, bytes], partition: int) -> table.Checkpoint | None:
    key = table.key(partition, "checkpoint")
    row = table.decode(key, rows[key]) if key in rows else None
    return row if isinstance(row, table.Checkpoint) else None


def restore(rows: Mapping[bytes, bytes], partition: int, place: str, now: float) -> Restored:
    found, prefix = Restored(checkpoint_of(rows, partition)), table.key(partition) + b"/"
    segments, heads = [], {}
    for key in [key for key in rows if key.startswith(prefix)]:
        match row := table.decode(key, rows[key]):
            case table.Checkpoint():
                pass
            case _ if wire.is_far_ahead(row.run, now):
                found.obsolete.append(key)
            case table.Segment():
                segments.append((key, row))
            case table.Head():
                heads[row.game] = key
            case table.Marker():
                found.markers[row.game] = row
    segments.sort(key=lambda pair: (pair[1].run, pair[1].offset, pair[1].epoch), reverse=True)
    for key, segment in segments:
        game, marker = segment.game, found.markers.get(segment.game)
        if game not in found.entries and not (marker and marker.run >= segment.run):
            keep = KEEP_FINISHED_SECONDS if segment.final else KEEP_UNFINISHED_SECONDS
            touched = max(segment.written, now - keep + GRACE_SECONDS)
            found.entries[game] = StoredGame(
                *(game, segment.run, segment.epoch, touched, place, segment.origin),
                offset=segment.offset,
                gaps=segment.gaps,
                headed=segment.headed,
                inherited=segment.inherited,
            )
            if not segment.final:
                found.unfinished.add(game)
        entry = found.entries.get(game)
        if entry and entry.run == segment.run:
            entry.keys.append(key)
            entry.size += segment.size
            entry.met = segment.written
        else:
            found.obsolete.append(key)
    found.obsolete += [key for game, key in heads.items() if game not in found.entries]
    if found.saved:
        found.epoch = max([found.saved.epoch, *(segment.epoch for _, segment in segments)])
    return found
