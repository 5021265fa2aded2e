"""Reading the plays topic so that a flooded partition holds up no other.

This uses aiokafka's private names. A test fails when one of them moves.
"""

from typing import Any, NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.protocol.fetch import FetchRequest

FETCH_BYTES = 320 * 1024  # for each partition, and a turn if all of them are flooded
TURN_BYTES = 96 * 1024  # if some are not: about 600 plays, or 20 ms of work
LIVE_BYTES = 16 * 1024  # a partition with no more than this waiting is not flooded
RECORD_BYTES = 20  # that even an empty one counts for
UNPACKED_RECORDS = 4096
# A broker answers one fetch at a time, so one that leaves a partition out must come back soon.
LONG_POLL_MS, SHORT_POLL_MS = 250, 5

Offsets = dict[TopicPartition, int]
Records = dict[TopicPartition, list[ConsumerRecord]]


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
        self._waiting: Records = {}  # in turn
        self._flooded: set[TopicPartition] = set()  # when they were last heard from
        self._troubled, self._seeks, self._floods_turn = False, 0, False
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
        fetcher._max_partition_fetch_bytes = FETCH_BYTES
        # For this long, records that lie unread stop all fetches.
        fetcher._prefetch_backoff = SHORT_POLL_MS / 1000

    def seek(self, offsets: Offsets) -> int:
        """Read these partitions alone, from here on. Gives the `seeks` of their fetches."""
        self._waiting, self._flooded = {}, set()
        if offsets.keys() != self._consumer.assignment():
            self._consumer.unsubscribe()
            if offsets:
                self._consumer.assign([*offsets])
        for part, offset in offsets.items():
            self._consumer.seek(part, offset)
        self._seeks += 1
        return self._seeks

    async def next(self) -> Fetch:
        fetched, consumer = self._fetcher.fetched_records, self._consumer
        if not self._waiting:
            self._waiting = await fetched((), timeout=1, max_records=UNPACKED_RECORDS)
        for part in self._fetcher._records.keys() - self._waiting.keys():
            self._waiting |= await fetched([part], max_records=UNPACKED_RECORDS)
        seeks, records = self._seeks, self._deal()
        idle = () if records else consumer.assignment()
        positions = {part: await consumer.position(part) for part in idle}
        troubled, self._troubled = self._troubled, False
        return Fetch(records, positions, troubled, seeks)

    def _deal(self) -> Records:
        """The quiet partitions have every other turn, if they have anything."""
        waiting = self._waiting
        quiet = [part for part, records in waiting.items() if _fitting(records, LIVE_BYTES) is None]
        flooded = next((part for part in waiting if part not in quiet), None)
        self._flooded = (self._flooded | waiting.keys()) - {*quiet} if waiting else set()
        if flooded is None or (quiet and not self._floods_turn):
            self._floods_turn = flooded is not None
            return {part: waiting.pop(part) for part in quiet}
        records, self._floods_turn = waiting.pop(flooded), False
        alone = self._flooded >= self._consumer.assignment()  # no other would be held up
        count = _fitting(records, FETCH_BYTES if alone else TURN_BYTES) or len(records)
        if rest := records[count:]:
            waiting[flooded] = rest
        return {flooded: records[:count]}


def _fitting(records: list[ConsumerRecord], room: int) -> int | None:
    """How many fill this many bytes, if they do."""
    size = 0
    for count, record in enumerate(records, 1):
        size += record.serialized_value_size + RECORD_BYTES
        if size >= room:
            return count
    return None
