"""One run of a game: as its feed has it, and as it stands with an operator's corrections."""

from hockey.changes import MAX_OVERRIDES, VERSION, Changes, Override
from hockey.game import Play
from streaming.records import Ruling
from streaming.scoring.game_log import Edit, GameLog
from streaming.scoring.overrides import settle
from streaming.wire import Rejection


class Sheet:
    def __init__(self, inherited: tuple[Override, ...] = ()) -> None:
        """`inherited` are an earlier run's corrections, since a producer mends by a new run."""
        self.log = GameLog()
        self.fed = self.log  # one and the same until the first correction
        self.rulings: tuple[Ruling, ...] = ()
        self.doubt: str | None = None
        self._overrides = {one.id: one for one in inherited}

    def bequest(self) -> tuple[Override, ...]:
        """For the next run. A rehearsal leaves none."""
        return () if self.log.header and self.log.header.replay else self.overrides

    @property
    def overrides(self) -> tuple[Override, ...]:
        return tuple(self._overrides.values())

    def append(self, plays: list[Play]) -> bool:
        """As the log's, unless there is a correction that they might bear on."""
        return self.fed is self.log and not self._overrides and self.log.append(plays)

    def edit(self, changes: Changes) -> tuple[Edit | None, Edit | None]:
        """What changed in the feed's game, and in the one that stands. Raises Rejection."""
        if self.fed is self.log and not (changes.overrides or self._overrides):
            edit = self.log.edit(changes)
            return edit, edit
        before = self._overrides
        rehearsal = changes.header and changes.header.replay and not self.fed.header
        overrides = ({} if rehearsal else before) | {one.id: one for one in changes.overrides}
        overrides = {id: one for id, one in overrides.items() if id not in changes.release}
        if len(overrides) > MAX_OVERRIDES:
            raise Rejection(f"the game would have more than the limit of {MAX_OVERRIDES} overrides")
        if self.fed is self.log:
            self.fed = self.log.copy()
            self.log.room += MAX_OVERRIDES
        fed, self._overrides = self.fed.edit(changes), overrides
        if not fed and overrides == before:
            return None, None
        return fed, self._settle() or self.log.no_edit()

    def _settle(self) -> Edit | None:
        header, plays = self.fed.header, self.fed.by_id
        if header:
            plays, rulings = settle(header, self.fed.plays, self._overrides.values())
            self.rulings = tuple(rulings)
            self._overrides = {one.override.id: one.override for one in rulings}
            self.doubt = next((one.question for one in rulings if one.question), None)
        gone = tuple(id for id in self.log.by_id if id not in plays)
        edit = self.log.edit(Changes(VERSION, "", 0, header, tuple(plays.values()), gone))
        self.log.newest = self.fed.newest
        return edit
