"""A game's header and plays as its feed now has them, through any corrections."""

from bisect import bisect_left
from copy import copy
from typing import NamedTuple

from hockey.changes import digest
from hockey.game import MAX_PLAYS, Header, Play, game_order
from streaming.records import Changes
from streaming.wire import Rejection


class Edit(NamedTuple):
    first: int  # the index of the first play whose records change
    appended: bool  # nothing changed but that plays were added at the end
    displaced: list[Play]  # earlier versions whose records may have to be withdrawn
    old_header: Header | None
    added: list[Play]  # new plays, and new versions

    def then(self, later: Edit) -> Edit:
        """Both as one."""
        displaced = list(dict.fromkeys(self.displaced + later.displaced))
        appended = self.appended and later.appended
        return Edit(min(self.first, later.first), appended, displaced, self.old_header, [])

    def from_the_start(self) -> Edit:
        """The same, but that every play is published again."""
        return self._replace(first=0, appended=False)


class GameLog:
    def __init__(self) -> None:
        self.header: Header | None = None
        self.plays: list[Play] = []  # in game order
        self.by_id: dict[str, Play] = {}
        self.newest: Play | None = None  # the last to arrive
        self.room = MAX_PLAYS

    def copy(self) -> GameLog:
        other = copy(self)
        other.plays, other.by_id = self.plays.copy(), self.by_id.copy()
        return other

    def digest(self) -> int:
        return digest(self.header, self.plays)

    def no_edit(self) -> Edit:
        return Edit(len(self.plays), True, [], self.header, [])

    def append(self, plays: list[Play]) -> bool:
        """All of them, if they are new, in order and after all others. Otherwise none."""
        places = [*map(game_order, self.plays[-1:] + plays)]
        by_id = {play.id: play for play in plays}
        fresh = len(by_id) == len(plays) and self.by_id.keys().isdisjoint(by_id)
        if not fresh or places != sorted(places) or len(self.plays) + len(plays) > self.room:
            return False
        self.plays += plays
        self.by_id |= by_id
        self.newest = plays[-1]
        return True

    def edit(self, changes: Changes) -> Edit | None:
        """Apply all the changes or, raising Rejection, none. A repeat gives None."""
        plays, by_id, old_header = self.plays, self.by_id, self.header
        added = [play for play in changes.plays if by_id.get(play.id) != play]
        gone = [by_id[play.id] for play in added if play.id in by_id]
        if changes.retract:
            gone += [by_id[id] for id in changes.retract if id in by_id]
        new_header = changes.header is not None and changes.header != old_header
        if not (added or gone or new_header):
            return None
        length = first = len(plays)
        if length + len(added) - len(gone) > self.room:
            raise Rejection(f"the game would have more than the limit of {MAX_PLAYS:,} plays")

        for play in added:  # a revision tells nothing of how far the game is, unless it moves
            if play.id not in by_id or (self.newest and self.newest.id == play.id):
                self.newest = play
        displaced = plays.copy() if new_header else gone  # new rules can change every play's kinds
        for play in gone:
            index = bisect_left(plays, game_order(play), key=game_order)
            del plays[index], by_id[play.id]
            first = min(first, index)
        for play in added:
            if plays and game_order(play) < game_order(plays[-1]):
                index = bisect_left(plays, game_order(play), key=game_order)
                plays.insert(index, play)
                first = min(first, index)
            else:
                plays.append(play)
            by_id[play.id] = play
        if new_header:
            self.header, first = changes.header, 0
        return Edit(first, first == length and not new_header, displaced, old_header, added)
