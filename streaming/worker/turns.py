"""Reading the plays topic a turn at a time, while the quiet partitions go on being fetched.

This uses aiokafka's private names. A test fails when one of them moves.
"""

import asyncio
import time
from typing import Any, NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.protocol.fetch import FetchRequest

from streaming.worker.dealer import MOST_BYTES, Dealer, Records

UNPACKED_RECORDS = 4096
# A broker answers one fetch at a time, so one that leaves a partition out must come back soon.
LONG_POLL_MS, SHORT_POLL_MS = 250, 5

Offsets = dict[TopicPartition, int]


class Fetch(NamedTuple):
    """One event of the agent's stream: all of the quiet partitions, or a turn of a flooded one."""

    records: Records
    positions: Offsets  # if there are none; a transaction's markers take offsets too
    troubled: bool  # a partition has moved, lost records, or been deleted
    seeks: int  # how many came before it; a later one makes it void


class Turns:
    def __init__(self, consumer: AIOKafkaConsumer) -> None:
        """It has started, and is in no group."""
        self._consumer, self._fetcher = consumer, consumer._fetcher
        self._dealer, self._troubled, self._seeks = Dealer(set()), False, 0
        fetcher, send = self._fetcher, consumer._client.send
        plan = fetcher._get_actions_per_node

        async def send_and_watch(node: int, request: Any, **options: Any) -> Any:
            response = await send(node, request, **options)
            if isinstance(request, FetchRequest):
                self._troubled |= any(part[1] for _, parts in response.topics for part in parts)
            return response

        def plan_fetches(assignment: Any) -> Any:
            fetcher._fetch_max_wait_ms = SHORT_POLL_MS if fetcher._records else LONG_POLL_MS
            return plan(assignment)

        consumer._client.send, fetcher._get_actions_per_node = send_and_watch, plan_fetches
        fetcher._max_partition_fetch_bytes = MOST_BYTES
        # For this long, records that lie unread stop all fetches.
        fetcher._prefetch_backoff = SHORT_POLL_MS / 1000

    def seek(self, offsets: Offsets) -> int:
        """Read these partitions alone, from here on. Gives the `seeks` of their fetches."""
        self._dealer = Dealer(offsets.keys())
        if offsets.keys() != self._consumer.assignment():
            self._consumer.unsubscribe()
            if offsets:
                self._consumer.assign([*offsets])
        for part, offset in offsets.items():
            self._consumer.seek(part, offset)
        self._seeks += 1
        return self._seeks

    async def next(self) -> Fetch:
        """It must be cancelled before a `seek`."""
        fetched, consumer, dealer = self._fetcher.fetched_records, self._consumer, self._dealer
        if pause := dealer.done(time.monotonic()):
            for _ in range(2):  # the first answer was given before that turn, and is old by now
                await asyncio.sleep(pause / 2)
                await self._collect()
        if not dealer.waiting:
            dealer.waiting = await fetched((), timeout=1, max_records=UNPACKED_RECORDS)
        await self._collect()
        seeks, records = self._seeks, dealer.deal(time.monotonic())
        idle = () if records else consumer.assignment()
        positions = {part: await consumer.position(part) for part in idle}
        troubled, self._troubled = self._troubled, False
        return Fetch(records, positions, troubled, seeks)

    async def _collect(self) -> None:
        for part in [*filter(self._dealer.has_room, self._fetcher._records)]:
            found = await self._fetcher.fetched_records([part], max_records=UNPACKED_RECORDS)
            if found:
                self._dealer.waiting.setdefault(part, []).extend(found[part])
