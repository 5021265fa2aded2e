"""Records as bytes. docs/wire.md describes them for other people's producers and consumers."""

import time
from typing import Any

import msgpack
import msgspec

from hockey.changes import VERSION as VERSION
from hockey.changes import unknown_version
from hockey.errors import RinkcastError
from streaming.records import KINDS, AnyOutput, Changes, Retraction

MAX_RECORD_BYTES = 512 * 1024
HEARTBEAT_SECONDS = 5.0
MAX_RUN_AHEAD_MS = 24 * 3_600_000  # more than any time zone taken for UTC
EPOCH = 10**12  # a rev is epoch × EPOCH + offset, so a new model's records outrank the old one's
UNREADABLE = (ValueError, RecursionError)


class Rejection(Exception):
    """Why an input record cannot be applied."""


class Versioned(msgspec.Struct):
    version: int


_decode_changes = msgspec.msgpack.Decoder(Changes).decode
_decoders = {topic: msgspec.msgpack.Decoder(kind).decode for kind, topic in KINDS.values()}
_decode_retraction = msgspec.msgpack.Decoder(Retraction).decode
_decode_version = msgspec.msgpack.Decoder(Versioned).decode
encode = msgspec.msgpack.Encoder().encode  # of input and output records alike


def now_ms() -> int:
    """The time as runs and Kafka count it."""
    return time.time_ns() // 1_000_000


def is_far_ahead(run: int, now: float) -> bool:
    """No producer has taken a game up then, and such a run would outrank all others for good."""
    return run > 1000 * now + MAX_RUN_AHEAD_MS


def decode_input(key: bytes | None, value: bytes | None) -> Changes:
    if value is None:
        raise Rejection("the record has no value")
    if len(value) > MAX_RECORD_BYTES:
        raise Rejection(f"the record has {len(value):,} bytes; the limit is {MAX_RECORD_BYTES:,}")
    try:
        changes = _decode_changes(value)
    except UNREADABLE as error:
        raise Rejection(_diagnose(value, error)) from None
    if changes.version != VERSION:
        raise Rejection(unknown_version(changes.version))
    if key != changes.game.encode():
        raise Rejection(f"the key {key and key[:200]!r} is not the record's game {changes.game!r}")
    return changes


def _diagnose(value: bytes, error: Exception) -> str:
    try:
        version = _decode_version(value).version  # a newer format fails on its new fields first
    except UNREADABLE:
        version = VERSION
    if version != VERSION:
        return unknown_version(version)
    try:
        msgpack.unpackb(value, strict_map_key=False)
    except ValueError, TypeError:
        return "the value is not msgpack"
    return f"not a valid input record: {error}"[:500]


def decode_output(topic: str, value: bytes | None) -> AnyOutput:
    """A record of a topic such as `xg`. Raises one of UNREADABLE if it does not belong there."""
    try:
        return _decoders[topic](value or b"")
    except msgspec.ValidationError as error:
        try:
            return _decode_retraction(value or b"")
        except msgspec.ValidationError:
            raise error from None


def decode_as(kind: Any, value: bytes | None) -> Any:
    """A record of a topic that steers things. Raises one of UNREADABLE."""
    if (version := _decode_version(value or b"").version) != VERSION:
        raise ValueError(unknown_version(version))
    return msgspec.msgpack.decode(value or b"", type=kind)


def decode_map(value: bytes | None) -> dict[str, Any]:
    """Any record as it was written, for showing to people."""
    try:
        record = msgpack.unpackb(value or b"")
    except ValueError, TypeError:
        record = None
    if not isinstance(record, dict):
        raise RinkcastError("the value is not a msgpack map")
    if record.get("version") != VERSION:
        raise RinkcastError(unknown_version(record.get("version")))
    return record
