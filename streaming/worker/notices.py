"""What a partition publishes beside the scorer's records: heartbeats and rejections."""

import structlog

from streaming import wire
from streaming.records import Heartbeat, Rejected
from streaming.worker.stored_game import StoredGame
from streaming.worker.table import Marker

log = structlog.get_logger()


def heartbeat(
    known: StoredGame | Marker, place: str, model: str, rev: int, sent: int, digest: int | None
) -> Heartbeat:
    """It vouches for the `game` record at `stands`, and for no other."""
    entry = known if isinstance(known, StoredGame) else None
    placed = entry if entry and entry.headed else None
    lacking = tuple(gap for gap in known.gaps if gap.run == known.run)
    return Heartbeat(
        wire.VERSION,
        "heartbeat",
        known.game,
        known.run,
        model,
        rev,
        sent=sent,
        every=entry.every if entry else wire.HEARTBEAT_SECONDS,
        source=entry.source if entry else f"{place}/closed",
        stands=placed.rev if placed else None,
        digest=digest,
        doubt=lacking[0].cause if lacking else None,
        resend=not placed or any(gap.need != "source" for gap in lacking),
        unplaced=() if placed else lacking,
    )


def rejection(
    cause: str, topic: str, partition: int, offset: int, key: bytes | None, value: bytes | None
) -> Rejected:
    game = None if key is None else key[:512].decode(errors="replace")
    log.warning("record rejected", game=game, cause=cause, partition=partition, offset=offset)
    return Rejected(
        wire.VERSION, "rejected", game, cause, topic, partition, offset, value and value[:4096]
    )
