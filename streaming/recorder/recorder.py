"""A feed's records into recordings, and those that are finished and whole into the folder."""

import time
from collections.abc import Sequence

import structlog
from aiokafka import ConsumerRecord

from hockey.feeds import own
from streaming import wire
from streaming.kafka.patches import LostBatch
from streaming.kafka.reader import game_of, landmark_of, place_of
from streaming.recorder.folder import Folder
from streaming.recorder.recording import Bookmark, Recording
from streaming.scoring import gaps
from streaming.scoring.game_log import GameLog

log = structlog.get_logger()

SAVE_SECONDS = 1.0
MOST_OPEN = 512  # games in memory; the rest are in the folder's database


class Recorder:
    def __init__(self, folder: Folder, partitions: int) -> None:
        folder.bookmarks += map(Bookmark, range(len(folder.bookmarks), partitions))
        self._folder, self.bookmarks = folder, folder.bookmarks
        self._open: dict[str, Recording] = {}
        self._files: dict[str, bytes | None] = {}
        self._saved = time.monotonic()

    def receive(self, records: Sequence[ConsumerRecord]) -> None:
        """Some of one partition's, in order."""
        bookmark = self.bookmarks[records[0].partition]
        for record in records:
            if isinstance(record, LostBatch):
                self.lose(bookmark, f"a batch of its partition cannot be read ({record.cause})")
            else:
                bookmark.resumed = bookmark.resumed or record.timestamp
                self._take(record, bookmark)
            bookmark.position = record.offset + 1
            if len(self._open) >= MOST_OPEN:
                self.save()
        bookmark.landmark = landmark_of(records[-1])
        if time.monotonic() - self._saved >= SAVE_SECONDS:
            self.save()

    def lose(self, bookmark: Bookmark, cause: str) -> None:
        """Each game learns of it with its next record. One that has none stays as it was."""
        log.error("input lost", partition=bookmark.partition, cause=cause)
        for recording in self._open.values():
            self._judge(recording)
        bookmark.losses, bookmark.cause, bookmark.resumed = bookmark.losses + 1, cause, 0

    def save(self) -> None:
        for recording in self._open.values():
            self._judge(recording)
        games = (one for one in self._open.values() if one.run >= 0 or one.gaps)  # no stray keys
        self._folder.save(games, self._files)
        self._open, self._files, self._saved = {}, {}, time.monotonic()

    def _recording(self, game: str) -> Recording:
        if game not in self._open:
            self._open[game] = self._folder.recording(game)
        return self._open[game]

    def _take(self, record: ConsumerRecord, bookmark: Bookmark) -> None:
        try:
            changes = wire.decode_input(record.key, record.value)
            if wire.is_far_ahead(changes.run, time.time()):
                raise wire.Rejection(f"run {changes.run} is over a day ahead")
            recording = self._recording(changes.game)
            if changes.run < recording.run:
                raise wire.Rejection(f"run {changes.run} is older than the game's {recording.run}")
            if changes.run > recording.run:
                self._judge(recording)  # the old run's file stands until the new one is whole
                recording.start(changes.run, bookmark)
            recording.apply(changes, bookmark)
        except wire.Rejection as rejection:
            self._reject(record, str(rejection))

    def _reject(self, record: ConsumerRecord, cause: str) -> None:
        named, seen = game_of(record)[:512], gaps.glimpse(record.value)
        log.warning("record rejected", game=named, cause=cause, **place_of(record))
        if seen.run is not None and wire.is_far_ahead(seen.run, time.time()):
            return
        for game in filter(None, {named, seen.game}):
            recording = self._recording(game)
            run = recording.run if seen.run is None else seen.run
            if run >= max(0, recording.run):
                holds = recording.sheet.fed if run == recording.run else GameLog()
                recording.lack(
                    gaps.left_by(seen, run, f"a record was rejected: {cause}"[:200], holds)
                )

    def _judge(self, recording: Recording) -> None:
        if not recording.changed:
            return
        game, cause = recording.judge()
        if cause and cause != recording.told:
            log.warning("game in doubt", game=recording.game, run=recording.run, cause=cause)
        recording.changed, recording.told = False, cause
        if game:
            self._files[game.id] = own.encode(game, recording.run)
        elif recording.saved_run == recording.run:
            self._files[recording.game], recording.saved_run = None, None
