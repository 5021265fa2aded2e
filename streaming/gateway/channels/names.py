"""On a delayed channel, the score keeps to the pictures, and names to the latest word."""

import msgspec
from msgspec.structs import replace

from streaming.gateway.state.breakdown import Moment, Shot, by_goalie, by_player
from streaming.gateway.state.history import Frame
from streaming.scoring.overrides import NEAR, SURELY_ONE, added_id

NAMES = ("player", "player_name", "opponent_name")
SHOT_NAMES = (*NAMES, "goalie", "goalie_name")


class LatestNames:
    """Of one game."""

    def __init__(self, game: str) -> None:
        self.game = game
        self._latest: dict[str, Moment] = {}  # kept through a moment in which plays are missing
        self._of: tuple[Frame, Frame] | None = None
        self._amended: Frame | None = None

    def amend(self, frame: Frame, newest: Frame) -> Frame:
        if self._of != (frame, newest) or not self._amended:
            self._learn(frame, newest)
            self._of, self._amended = (frame, newest), self._renamed(frame, newest)
        return self._amended

    def _learn(self, frame: Frame, newest: Frame) -> None:
        plays = newest.breakdown
        withdrawn = [one.was for one in plays.corrections if one.change == "withdrawn" and one.was]
        standing = {one.play: one for one in (*plays.timeline, *plays.shots)}
        self._latest |= {one.play: one for one in withdrawn} | standing
        became = {added_id(one.override): one.override.play for one in newest.standing.overrides}
        shown = {goal.play for goal in frame.breakdown.goals}
        for goal in frame.breakdown.goals:
            if goal.play in standing and standing[goal.play].outcome == "goal":
                continue
            # It may be back under another id. If that is not sure, it gets no name at all.
            for later in plays.goals:
                apart = abs(later.elapsed - goal.elapsed)
                if later.play == became.get(goal.play) or (
                    later.play not in shown and apart <= NEAR
                ):
                    sure = later.play == became.get(goal.play) or apart <= SURELY_ONE
                    nameless = replace(later, player=None, player_name=None)
                    self._latest[goal.play] = (
                        later if sure or later.player == goal.player else nameless
                    )
                    break

    def _named(self, play: Moment) -> Moment:
        later = self._latest.get(play.play, play)
        fields = SHOT_NAMES if isinstance(play, Shot) and isinstance(later, Shot) else NAMES
        names = {name: getattr(later, name) if later.side == play.side else None for name in fields}
        if play.goal and later.outcome == "goal":
            sure = later.goal if names["player"] else None
            names["goal"] = replace(play.goal, assists=sure.assists if sure else ())
        same = all(getattr(play, name) == value for name, value in names.items())
        return play if same else replace(play, **names)

    def _renamed(self, frame: Frame, newest: Frame) -> Frame:
        plays, entry = frame.breakdown, frame.entry
        lists = {
            name: [*map(self._named, getattr(plays, name))]
            for name in ("timeline", "shots", "goals")
        }
        if entry.standing.header != newest.standing.header:
            header, later = (msgspec.msgpack.decode(one.standing.header) for one in (frame, newest))
            packed = msgspec.msgpack.encode(header | {"roster": later["roster"]})
            entry = entry._replace(standing=replace(entry.standing, header=msgspec.Raw(packed)))
        elif all(named == getattr(plays, name) for name, named in lists.items()):
            return frame
        plays = replace(plays, **lists)
        plays.goalies = by_goalie(plays.shots)
        if entry.standing.home_xg is not None:
            plays.xg_by_player = by_player(plays.shots, plays.goals)
        return Frame(entry, plays)
