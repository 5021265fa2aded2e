"""One input partition's games: their runs, their limits, and what is lacking of them."""

from collections import defaultdict
from collections.abc import Iterator, MutableMapping, Sequence

import structlog
from aiokafka import ConsumerRecord
from msgspec.structs import replace

from hockey.game import Play
from streaming import wire
from streaming.kafka.reader import Landmark
from streaming.records import Changes, Gap, Gaps, Heartbeat, Rejected
from streaming.scoring import gaps
from streaming.scoring.game_log import Edit, GameLog
from streaming.scoring.game_state import GameState
from streaming.scoring.scorer import FULL_ROWS, REVISION, Scorer
from streaming.wire import EPOCH, Rejection
from streaming.worker import notices, table
from streaming.worker.restoring import KEEP_FINISHED_SECONDS, KEEP_UNFINISHED_SECONDS, restore
from streaming.worker.stored_game import Change, StoredGame, pack_away
from streaming.worker.table import Write

log = structlog.get_logger()

MAX_UNFINISHED = 2_000  # games in a partition
MAX_FINISHED = 256
MAX_GAME_BYTES = 32 * 2**20  # of the changes to one run
ABANDONED_SECONDS = 3600  # of silence, after which a game no longer holds a new model back
PACED_SECONDS = 60  # a run that lasts this long is no backfill
REMINDER_SECONDS = 600  # heartbeats expire, and a gateway that starts later must know too

Arrival = tuple[ConsumerRecord, Changes, Change, Play, int]  # with its one play, and its rev


class RunRefused(Rejection):
    """Sending the game again would not help."""


class PartitionGames:
    def __init__(
        self,
        topic: str,
        partition: int,
        rows: MutableMapping[bytes, bytes],
        scorer: Scorer,
        now: float,
    ) -> None:
        self._topic, self._partition, self._rows, self.scorer = topic, partition, rows, scorer
        self._place = f"{topic}/{partition}"
        found = restore(rows, partition, self._place, now)
        self.entries, self.unfinished, self.saved = found.entries, found.unfinished, found.saved
        self._markers, self._obsolete, self.epoch = found.markers, found.obsolete, found.epoch
        if self.saved:
            self.epoch += (self.saved.model, self.saved.epoch) != (self._model, self.epoch)
        self._changed: set[str] = set()
        self._new_markers: set[str] = set()
        self._notices: list[Heartbeat | Rejected] = []
        self._reminded = now - REMINDER_SECONDS
        # These two are Kafka's offsets. All others have the shift added, so that they only rise.
        self.position = self.saved.position if self.saved else 0
        self.landmark: Landmark | None = self.saved.landmark if self.saved else None
        self._shift = self.saved.shift if self.saved else 0

    def receive(self, records: Sequence[ConsumerRecord], now: float) -> Iterator[None]:
        """Hand input records to the scorer, with a step whenever that needs a flush.

        What else they cause waits for `take_notices`.
        """
        # Most are a game's next play, and those that come together are taken a game at a time.
        waiting: defaultdict[str, list[Arrival]] = defaultdict(list)
        shift, epoch = self._shift, self.epoch * EPOCH
        for record in records:
            try:
                changes = wire.decode_input(record.key, value := record.value)
            except Rejection as rejection:
                self._append(waiting, now)
                self._reject(rejection, record, now)
                continue
            entry = self.entries.get(changes.game)
            if entry and entry.run == changes.run and changes.is_one_play:
                kept = Change(offset := record.offset + shift, value, ())
                waiting[entry.game].append(
                    (record, changes, kept, changes.plays[0], epoch + offset)
                )
            else:
                self._append(waiting, now)
                self._take(record, changes, now)
                if self.scorer.rows >= FULL_ROWS:
                    yield
        self._append(waiting, now)
        self.position = records[-1].offset + 1

    def _append(self, waiting: dict[str, list[Arrival]], now: float) -> None:
        for game, arrivals in waiting.items():
            entry = self.entries[game]
            records, changes, kept, plays, revs = map(list, zip(*arrivals, strict=True))
            size = entry.size + sum([len(change.value) for change in kept])
            usual = entry.epoch == self.epoch and not entry.gaps and size <= MAX_GAME_BYTES
            new = kept[0].offset > entry.offset
            if usual and new and entry.state and self.scorer.append(entry.state, plays, revs):
                entry.offset, entry.size, entry.touched = kept[-1].offset, size, now
                entry.unsaved += kept
                self._changed.add(game)
                self._note_status(entry)
            else:
                for record, one in zip(records, changes, strict=True):
                    self._take(record, one, now)
        waiting.clear()

    def _take(self, record: ConsumerRecord, changes: Changes, now: float) -> None:
        offset, sent = record.offset + self._shift, record.timestamp or 0
        try:
            if not (entry := self._admit(changes, offset, sent, now)):
                return
            self._apply(entry, changes, offset, record.value, now)
        except Rejection as rejection:
            return self._reject(rejection, record, now)
        entry.touched = now
        if changes.heartbeat:
            entry.every = changes.heartbeat
        if changes.heartbeat or (entry.gaps and not entry.headed):
            self._tell(entry, offset, sent, changes.check.digest if changes.check else None)

    def take_notices(self) -> list[Heartbeat | Rejected]:
        """Heartbeats and rejections, which go out after the scorer's records."""
        taken, self._notices = self._notices, []
        return taken

    def has_game_in_progress(self, now: float) -> bool:
        heard = (self.entries[game] for game in self.unfinished)
        return any(
            entry.headed
            and now - entry.touched < ABANDONED_SECONDS
            and self._state(entry).log.plays
            for entry in heard
        )

    def change_model(self, scorer: Scorer) -> None:
        """After a flush, with no game behind. It must be saved before anything more is scored."""
        self.scorer, self.epoch = scorer, self.epoch + 1
        log.info("model changed", partition=self._partition, model=scorer.model.id)

    def rescore_outdated(self) -> Iterator[str]:
        """Queue, one game at a time, the unfinished games that another model published."""
        for game in sorted(self.unfinished):
            entry = self.entries.get(game)  # input may have come since the last one
            if entry and entry.epoch < self.epoch:
                state, entry.epoch = self._state(entry), self.epoch
                self.scorer.rescore(state, entry.rev)
                self._changed.add(game)
                log.info("game rescored", game=game, model=self.scorer.model.id)
                yield game

    def lose_until(self, position: int, cause: str, now: float) -> Iterator[str]:
        """Go on after input that cannot be read, which may have changed any of the games.

        They are put in doubt one at a time.
        """
        self.position, offset = position, position - 1 + self._shift
        place = self._topic, self._partition, position - 1
        self._notices.append(notices.rejection(cause, *place, None, None))
        for game, entry in list(self.entries.items()):
            if offset > entry.offset:
                self._widen(entry, [Gap(entry.run, "all", cause)], offset, round(1000 * now), now)
                yield game

    def start_over(self) -> None:
        """The topic is another than was read so far. Call `lose_until` its start next."""
        reached = (known.offset for known in self._known())
        self._shift = max(self._shift + self.position, max(reached, default=0) + 1) + 1
        self.position, self.landmark = 0, None

    def retire_old(self, now: float, caught_up: bool) -> None:
        """Until the worker has caught up, a game's silence may be only the worker's own."""
        finished = []
        for game, entry in list(self.entries.items()):
            unfinished = game in self.unfinished
            keep = KEEP_UNFINISHED_SECONDS if unfinished else KEEP_FINISHED_SECONDS
            if entry.state in self.scorer.behind:
                continue
            if caught_up and now - entry.touched > keep:
                self._retire(entry, f"nothing was heard of it for {keep // 3600} hours")
            elif not unfinished:  # a backfill makes room for itself, and leaves tonight's games
                finished.append((entry.touched - entry.met > PACED_SECONDS, entry.offset, game))
        for *_, game in sorted(finished)[:-MAX_FINISHED]:
            cause = f"{MAX_FINISHED} games of its partition have finished since"
            self._retire(self.entries[game], cause)

    def remind(self, now: float) -> None:
        """Tell again, now and then, of the plays that came here and are in no `game` record."""
        if now - self._reminded < REMINDER_SECONDS:
            return
        self._reminded = now
        for known in self._known():
            if isinstance(known, StoredGame):
                homeless = not known.headed
            else:
                homeless = now - known.heard < KEEP_FINISHED_SECONDS
            if homeless and known.gaps:
                self._tell(known, known.offset, 0)

    def save(self, marks: table.Marks | None, now: float) -> list[Write]:
        """Bring the table up to date, after a flush. Gives the changelog's records, in order.

        The order makes any prefix of them safe: what replaces a row comes before its deletion,
        and the checkpoint after all that it covers.
        """
        writes: list[Write] = []
        for game in self._changed:
            self._note_status(entry := self.entries[game])
            writes += entry.new_rows(self._partition, game not in self.unfinished, now)
        for game in self._new_markers:
            writes.append((self._key("marker", game), table.encode(self._markers[game])))
        written = {key for key, _ in writes}
        writes += [(key, None) for key in self._obsolete if key not in written]
        self._changed = {game for game in self._changed if self.entries[game].unsaved}
        self._new_markers, self._obsolete = set(), []
        position = self.position
        if self._changed:  # the next owner goes back to what is not yet scored
            position = min(self.entries[game].unsaved[0].offset for game in self._changed)
            position = max(0, position - self._shift)
            marks = (self.saved and self.saved.marks) or marks
        checkpoint = table.Checkpoint(
            position, self.epoch, self._model, marks, self._shift, self.landmark
        )
        if checkpoint != self.saved:
            writes.append((self._key("checkpoint"), table.encode(checkpoint)))
            self.saved = checkpoint
        table.apply_writes(self._rows, writes)
        busy = self.unfinished | self._changed
        pack_away(
            [one for game, one in self.entries.items() if one.state and game not in busy], now
        )
        return writes

    @property
    def _model(self) -> str:
        return f"{self.scorer.model.id}/{REVISION}"

    def _known(self) -> list[StoredGame | table.Marker]:
        return [*self.entries.values(), *self._markers.values()]

    def _key(self, *parts: str | int) -> bytes:
        return table.key(self._partition, *parts)

    def _state(self, entry: StoredGame) -> GameState:
        return entry.unpacked(self._rows, self._partition, self.scorer, self.epoch)

    def _admit(self, changes: Changes, offset: int, sent: int, now: float) -> StoredGame | None:
        """The entry that a record belongs to, or None if it was applied before a restart."""
        game, run = changes.game, changes.run
        if wire.is_far_ahead(run, now):
            raise RunRefused(f"run {run} is over a day ahead; a run is the time in milliseconds")
        entry = self.entries.get(game)
        known = entry or self._markers.get(game)
        if known and offset <= known.offset:
            return None
        if known and run < known.run:
            raise RunRefused(f"run {run} is older than the game's run {known.run}")
        if entry and run == entry.run:
            return entry
        if not (known and run == known.run):
            if game in self.unfinished or self._make_room():
                return self._start_run(game, run, f"{offset}-{sent}", now)
            cause = f"its partition had the limit of {MAX_UNFINISHED:,} unfinished games"
            self._mark(table.Marker(game, run, offset - 1, cause))
        raise Rejection(f"run {run} is closed: {self._markers[game].cause}; start a new run")

    def _make_room(self) -> bool:
        """Runs that never had a header give way."""
        if len(self.unfinished) >= MAX_UNFINISHED:
            if not (entry := next((one for one in self.entries.values() if not one.headed), None)):
                return False
            self._retire(entry, "it had no header when its partition was full")
        return True

    def _start_run(self, game: str, run: int, origin: str, now: float) -> StoredGame:
        known = self.entries.get(game) or self._markers.get(game)
        inherited = self._state(known).sheet.bequest() if isinstance(known, StoredGame) else ()
        self._forget(game)
        entry = self.entries[game] = StoredGame(
            game, run, self.epoch, now, self._place, origin, met=now, inherited=inherited
        )
        entry.gaps = tuple(gap for gap in known.gaps if gap.run >= run) if known else ()
        entry.state = GameState(game, run, entry.source, inherited)
        self.unfinished.add(game)
        log.info("game started", game=game, run=run)
        return entry

    def _apply(
        self, entry: StoredGame, changes: Changes, offset: int, value: bytes, now: float
    ) -> None:
        first = entry.offset < 0  # even an empty record has to be kept, if it starts a run
        edits = changes.plays or changes.retract or changes.header or changes.overrides
        if not (first or edits or changes.check or changes.release):
            return
        sheet = self._state(entry).sheet
        if entry.size > MAX_GAME_BYTES and edits:
            raise Rejection(
                f"the run's changes have passed the limit of {MAX_GAME_BYTES >> 20} MiB"
            )
        (fed, edit), lacking = sheet.edit(changes), entry.gaps
        held = sheet.fed
        entry.headed = held.header is not None
        if not entry.headed:
            lacking = gaps.widened(lacking, gaps.held(value, entry.run, self._place))
        elif lacking or changes.check:
            lacking = gaps.after(lacking, changes, fed, held)
        if edit is None:
            value = b""
        elif fed and len(fed.added) < len(changes.plays):  # many feeds resend the whole game
            header = None if held.header == fed.old_header else held.header
            value = wire.encode(replace(changes, header=header, plays=tuple(fed.added)))
        if edit or first or lacking != entry.gaps:
            self._change(entry, edit, Change(offset, value, lacking), now)

    def _change(self, entry: StoredGame, edit: Edit | None, change: Change, now: float) -> None:
        state, outdated = self._state(entry), entry.epoch < self.epoch
        entry.offset, entry.epoch, entry.gaps = change.offset, self.epoch, change.gaps
        entry.size += len(change.value)
        entry.unsaved.append(change)
        self._changed.add(entry.game)
        if entry.gaps or state.doubt:
            if (doubt := entry.doubt) is None and state.doubt:
                log.info("doubt cleared", game=entry.game, run=entry.run)
            elif doubt and not state.doubt:
                log.warning("game in doubt", game=entry.game, run=entry.run, cause=doubt)
            state.doubt = doubt
        edit = edit or state.log.no_edit()
        self.scorer.score(state, edit.from_the_start() if outdated else edit, entry.rev, now)
        self._note_status(entry)

    def _note_status(self, entry: StoredGame) -> None:
        if not entry.state or entry.state in self.scorer.behind:
            return
        if not entry.state.final:
            self.unfinished.add(entry.game)
        elif entry.game in self.unfinished:
            self.unfinished.remove(entry.game)
            log.info("game final", game=entry.game, run=entry.run)

    def _reject(self, rejection: Rejection, record: ConsumerRecord, now: float) -> None:
        """Report a record, and open gaps in the game that it was meant for."""
        key, value, sent = record.key, record.value, record.timestamp or 0
        offset = record.offset + self._shift
        seen, refused = gaps.glimpse(value), isinstance(rejection, RunRefused)
        place = self._topic, self._partition, record.offset
        self._notices.append(notice := notices.rejection(str(rejection), *place, key, value))
        notice.run, notice.run_refused = seen.run, refused
        if refused or (seen.run is not None and wire.is_far_ahead(seen.run, now)):
            return
        cause = f"a record was rejected: {rejection}"[:200]
        named = [game for game in dict.fromkeys((seen.game, notice.game)) if game]
        held = [one for game in named if (one := self.entries.get(game) or self._markers.get(game))]
        elsewhere = all(one.game != seen.game and one.run != seen.run for one in held)
        if seen.game and seen.run is not None and seen.run >= 0 and elsewhere and self._make_room():
            held.append(self._start_run(seen.game, seen.run, f"{offset}-{sent}", now))
        for known in held:
            run = known.run if seen.run is None else seen.run
            if offset <= known.offset or run < known.run:
                continue
            ours = isinstance(known, StoredGame) and run == known.run
            holds = (
                self._state(known).sheet.fed
                if isinstance(known, StoredGame) and ours
                else GameLog()
            )
            self._widen(known, [*gaps.left_by(seen, run, cause, holds)], offset, sent, now)

    def _widen(
        self, known: StoredGame | table.Marker, more: list[Gap], offset: int, sent: int, now: float
    ) -> None:
        lacking: Gaps = gaps.widened(known.gaps, more)
        if isinstance(known, table.Marker):
            known.gaps, known.offset, known.heard = lacking, offset, now
            self._new_markers.add(known.game)
        elif lacking != known.gaps or known.offset < 0:
            self._change(known, None, Change(offset, b"", lacking), now)
        if isinstance(known, table.Marker) or not known.headed:
            self._tell(known, offset, sent)

    def _tell(
        self, known: StoredGame | table.Marker, offset: int, sent: int, digest: int | None = None
    ) -> None:
        stamp = self.scorer.model.id, self.epoch * EPOCH + offset
        self._notices.append(notices.heartbeat(known, self._place, *stamp, sent, digest))

    def _retire(self, entry: StoredGame, cause: str) -> None:
        self._mark(table.Marker(entry.game, entry.run, entry.offset, cause))

    def _mark(self, marker: table.Marker) -> None:
        self._forget(marker.game)
        self._markers[marker.game] = marker
        self._new_markers.add(marker.game)
        log.info("game retired", game=marker.game, run=marker.run, cause=marker.cause)

    def _forget(self, game: str) -> None:
        if entry := self.entries.pop(game, None):
            self._obsolete += [*entry.keys, self._key("head", game)]
            self.unfinished.discard(game)
            self._changed.discard(game)
            if entry.state:
                self.scorer.behind.pop(entry.state, None)
