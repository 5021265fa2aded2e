"""Where aiokafka would let one batch, or one closed socket, stop a program for good.

These replace private names. A test fails when one of them moves.
"""

import gzip
import io
import mmap
from collections.abc import Callable, Iterator
from typing import Any

import cramjam
from aiokafka import ConsumerRecord
from aiokafka.conn import AIOKafkaConnection, CloseReason, OAuthAuthenticator
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import KafkaConnectionError, SaslAuthenticationFailed
from aiokafka.record._crecords import default_records

MAX_BATCH_BYTES = 32 * 2**20  # unpacked; a producer's default is one MiB

_unpack_records, _send = PartitionRecords._unpack_records, AIOKafkaConnection.send
_oauth_step = OAuthAuthenticator.step


class LostBatch(ConsumerRecord):
    """Stands at the last offset of a batch that cannot be read. It has no key and no value."""

    cause: str


class _Batches:
    """A fetch's batches, which remembers the one being read."""

    def __init__(self, records: Any) -> None:
        self.has_next, self._next = records.has_next, records.next_batch
        self.current: Any = None

    def next_batch(self) -> Any:
        self.current = None
        self.current = self._next()
        return self.current


def _unpack_past_faults(self: Any) -> Iterator[ConsumerRecord]:
    batches = self._records = _Batches(self._records)
    while True:
        try:
            yield from _unpack_records(self)
            return
        except Exception as error:  # codecs, checksums and text have no narrower base in common
            batch = batches.current
            end = max(self.next_fetch_offset + 1, batch.next_offset if batch else 0)
            lost = LostBatch(*self._tp, end - 1, 0, 0, None, None, None, -1, -1, ())
            lost.cause = f"{type(error).__name__}: {error}"[:120]
        self.next_fetch_offset = end
        yield lost
        if batch is None:  # nothing tells where the next one starts, so it is fetched afresh
            return


def _bounded(codec: Any) -> Callable[[bytes], bytes]:
    def decode(payload: bytes) -> bytes:
        room = mmap.mmap(-1, MAX_BATCH_BYTES)  # takes memory only as it is written
        return room[: codec.decompress_into(payload, room)]

    return decode


def _bounded_gzip(payload: bytes) -> bytes:
    unpacked = gzip.GzipFile(fileobj=io.BytesIO(payload)).read(MAX_BATCH_BYTES + 1)
    if len(unpacked) > MAX_BATCH_BYTES:
        raise ValueError(f"it unpacks to over {MAX_BATCH_BYTES >> 20} MiB")
    return unpacked


def _send_or_close(self: Any, request: Any, expect_response: bool = True) -> Any:
    """A broker hangs up when a login expires. uvloop then raises what aiokafka does not expect."""
    try:
        return _send(self, request, expect_response)
    except RuntimeError as error:
        if self._writer is None or not self._writer.is_closing():
            raise
        self.close(reason=CloseReason.CONNECTION_BROKEN)
        raise KafkaConnectionError(f"Connection at {self.host}:{self.port} closed") from error


async def _oauth_step_or_fail(self: Any, payload: bytes | None) -> Any:
    """A broker answers a good token with nothing. aiokafka takes any answer for a welcome."""
    if payload:
        raise SaslAuthenticationFailed("the broker refused the token")
    return await _oauth_step(self, payload)


def install() -> None:
    PartitionRecords._unpack_records = _unpack_past_faults
    AIOKafkaConnection.send = _send_or_close
    OAuthAuthenticator.step = _oauth_step_or_fail
    decoders = {"zstd": _bounded(cramjam.zstd), "lz4": _bounded(cramjam.lz4), "gzip": _bounded_gzip}
    for codec, decode in decoders.items():
        setattr(default_records, f"{codec}_decode", decode)
