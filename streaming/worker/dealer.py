"""Which of the fetched records are scored next, so that a flooded partition holds up no other."""

import math
from collections.abc import Set

from aiokafka import ConsumerRecord, TopicPartition

TURN_SECONDS = 0.008  # of work on a flood; a live play waits for about three such turns
PAUSE_SECONDS = 0.006  # after each, in which a live play is fetched
LIVE_SECONDS = 30  # after the last live record, that pause is no longer worth it
# Short turns cost a flood half its speed. Once the last live record is out, they are longer.
OUT_SECONDS, LONGER = 0.1, 5
LIVE_BYTES = 16 * 1024  # a partition with no more than this waiting is not flooded
LEAST_BYTES, MOST_BYTES = 2 * 1024, 320 * 1024  # in a turn
RECORD_BYTES = 20  # that even an empty one counts for

Records = dict[TopicPartition, list[ConsumerRecord]]


class Dealer:
    def __init__(self, partitions: Set[TopicPartition]) -> None:
        self.waiting: Records = {}  # in turn
        self._partitions = partitions
        self._flooded: set[TopicPartition] = set()  # when they were last heard from
        self._begun: set[TopicPartition] = set()  # what waits of these is the rest of a flood
        self._floods_turn = False
        self._room = float(LIVE_BYTES)  # a turn's worth, as far as the last turns tell
        self._filled: float | None = None  # when the latest turn began, if it filled its room
        self._pause, self._last_live, self._length = 0.0, -math.inf, 1

    def done(self, now: float) -> float:
        """With the latest turn. Gives the seconds to wait before the next."""
        if self._filled is not None:
            took = (now - self._filled) / self._length
            room = self._room * TURN_SECONDS / max(took, 0.8 * TURN_SECONDS)
            self._room = min(max(LEAST_BYTES, room), MOST_BYTES)
        pause, self._pause, self._filled = self._pause, 0.0, None
        return pause

    def has_room(self, part: TopicPartition) -> bool:
        """For more of its records. A partition that waits with no room is flooded."""
        return part not in self._begun and _fitting(self.waiting.get(part, []), LIVE_BYTES) is None

    def deal(self, now: float) -> Records:
        """All of the quiet partitions' records, or a turn of a flooded one, by turns."""
        waiting = self.waiting
        quiet = [*filter(self.has_room, waiting)]
        flooded = next((part for part in waiting if part not in quiet), None)
        self._flooded = (self._flooded | waiting.keys()) - {*quiet} if waiting else set()
        if flooded is None or (quiet and not self._floods_turn):
            self._floods_turn = flooded is not None
            if quiet:
                self._last_live = now
            return {part: waiting.pop(part) for part in quiet}
        records, self._floods_turn = waiting.pop(flooded), False
        others = not self._flooded >= self._partitions  # that a long turn would hold up
        self._length = LONGER if now > self._last_live + OUT_SECONDS else 1
        room = min(self._room * self._length, MOST_BYTES) if others else MOST_BYTES
        count = _fitting(records, room) or len(records)
        self._pause = PAUSE_SECONDS * (others and now < self._last_live + LIVE_SECONDS)
        self._begun.discard(flooded)
        if rest := records[count:]:
            self._begun.add(flooded)
            waiting[flooded], self._filled = rest, now if others else None
        return {flooded: records[:count]}


def _fitting(records: list[ConsumerRecord], room: float) -> int | None:
    """How many fill this many bytes, if they do."""
    size = 0
    for count, record in enumerate(records, 1):
        size += record.serialized_value_size + RECORD_BYTES
        if size >= room:
            return count
    return None
