"""One run of a game in the table: what is known of it while packed, and its rows."""

from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct

from hockey.changes import Override
from streaming import wire
from streaming.records import Gaps
from streaming.scoring.game_state import GameState, Memory
from streaming.scoring.scorer import Scorer
from streaming.wire import EPOCH
from streaming.worker import table
from streaming.worker.table import Write

SEGMENT_BYTES = 256 * 1024
WARM_SECONDS = 3  # a finished game stays unpacked this long
WARM_LONG_GAMES, WARM_LONG_SECONDS = 2, 1800  # and these longer, as they would lose their waymarks


class Change(Struct, gc=False):
    offset: int
    value: bytes  # the record, or nothing if only the gaps changed
    gaps: Gaps


@dataclass(slots=True, eq=False)
class StoredGame:
    """Its state is unpacked from its rows when a record needs it."""

    game: str
    run: int
    epoch: int
    touched: float
    place: str  # its topic and partition
    origin: str
    offset: int = -1  # of the last record that changed it
    size: int = 0
    gaps: Gaps = ()
    headed: bool = False
    keys: list[bytes] = field(default_factory=list)  # of its segments
    unsaved: list[Change] = field(default_factory=list)
    state: GameState | None = None
    met: float = 0  # when this worker saw the run start
    every: float = wire.HEARTBEAT_SECONDS  # as last promised
    inherited: tuple[Override, ...] = ()  # an earlier run's

    @property
    def source(self) -> str:
        return f"{self.place}/{self.origin}"

    @property
    def rev(self) -> int:
        return self.epoch * EPOCH + self.offset

    @property
    def doubt(self) -> str | None:
        return next((gap.cause for gap in self.gaps if gap.run == self.run), None)

    def unpacked(
        self, rows: MutableMapping[bytes, bytes], partition: int, scorer: Scorer, epoch: int
    ) -> GameState:
        if self.state:
            return self.state
        state = self.state = GameState(self.game, self.run, self.source, self.inherited)
        state.doubt, state.scored = self.doubt, self.rev
        received: dict[int, bytes] = {}
        for key in self.keys:
            segment = table.decode(key, rows[key])
            assert isinstance(segment, table.Segment)
            received.update(segment.records())
        for offset in sorted(received):
            state.sheet.edit(wire.decode_input(self.game.encode(), received[offset]))
        self.headed = state.log.header is not None
        key = table.key(partition, "head", self.game)
        head = table.decode(key, rows[key]) if key in rows else None
        current = (self.run, self.offset, epoch)
        if isinstance(head, table.Head) and (head.run, head.offset, head.epoch) == current:
            recurrent = np.frombuffer(head.recurrent, "<f4")
            scorer.resume(state, Memory(recurrent, head.home_xg, head.away_xg))
        return state

    def new_rows(self, partition: int, final: bool, now: float) -> Iterator[Write]:
        """Those of the changes that have been scored. The rest stay unsaved."""
        assert self.state
        scored, behind = self.state.scored % EPOCH, self.state.scored < self.rev
        parts: list[list[Change]] = [[]]
        size = 0
        for change in self.unsaved:
            if behind and change.offset > scored:
                break
            if size > SEGMENT_BYTES:
                parts.append([])
                size = 0
            parts[-1].append(change)
            size += len(change.value)
        del self.unsaved[: sum(map(len, parts))]
        if behind and not parts[0]:
            return
        for part in parts:
            last = part[-1] if part else self
            offset, gaps = last.offset, last.gaps
            records = [(change.offset, change.value) for change in part if change.value]
            # Until it is published, a new model's version must not pass for published.
            epoch = self.state.scored // EPOCH
            key = table.key(partition, "segment", self.run, epoch * EPOCH + offset, self.game)
            self.keys.append(key)
            segment = table.Segment(
                game=self.game,
                run=self.run,
                offset=offset,
                epoch=epoch,
                final=final and part is parts[-1],
                written=now,
                size=sum(len(value) for _, value in records),
                packed=table.pack(records),
                origin=self.origin,
                gaps=gaps,
                headed=self.headed,
                inherited=self.inherited,
            )
            yield key, table.encode(segment)
        if not behind and (memory := self.state.memory):
            recurrent = memory.recurrent.astype("<f4").tobytes()
            head = table.Head(self.game, self.run, self.offset, self.epoch, recurrent, *memory[1:])
            yield table.key(partition, "head", self.game), table.encode(head)


def pack_away(finished: list[StoredGame], now: float) -> None:
    """Drop the states of those that have rested. All of them have been saved."""
    long = [entry for entry in finished if entry.state and entry.state.waymarks]
    spared = sorted(long, key=lambda entry: entry.touched)[-WARM_LONG_GAMES:]
    for entry in finished:
        if now - entry.touched > (WARM_LONG_SECONDS if entry in spared else WARM_SECONDS):
            entry.state = None
