"""Each skater's part in a game: his role in every play, and what he did how often."""

from collections.abc import Iterator
from math import hypot
from typing import NamedTuple

import numpy as np

from hockey.game import BLOCKED_SHOT, FACEOFF, PENALTY, SHOT, Game, Header, Play, Player
from hockey.lineup import skaters_of
from hockey.rink import GOAL_LINE
from hockey.scoreboard import strength

ROLES = ACTOR, OPPONENT, FIRST_ASSIST, SECOND_ASSIST = range(4)
NET_FRONT, LONG_RANGE = 15, 45  # feet
COUNTS = (
    *("goals", "shots", "assists", "hits", "blocks", "draws", "takeaways", "penalties"),
    *("power_play", "short_handed", "net_front", "long_range", "overtime", "empty_net"),
)
_COUNTED = {
    (SHOT, ACTOR): "shots",
    ("hit", ACTOR): "hits",
    ("takeaway", ACTOR): "takeaways",
    (PENALTY, ACTOR): "penalties",
    (BLOCKED_SHOT, OPPONENT): "blocks",
    (FACEOFF, ACTOR): "draws",
    (FACEOFF, OPPONENT): "draws",
}


class Parts(NamedTuple):
    """Who did what in a game, shootout aside. A seat is a place in `skaters`."""

    skaters: list[Player]
    roles: np.ndarray  # [E, 3]: a row, a seat, and one of ROLES
    counts: np.ndarray  # [seats, COUNTS]

    @classmethod
    def of(cls, game: Game, read: np.ndarray) -> "Parts":
        """`read` tells which plays have a row. The opening's is the first."""
        header, skaters = game.header, skaters_of(game.header)
        seats: dict[str | None, int] = {player.id: seat for seat, player in enumerate(skaters)}
        counts = [dict.fromkeys(COUNTS, 0) for _ in skaters]
        roles = []
        for play, row in zip(game.plays, (read.cumsum() * read).tolist(), strict=True):
            if header.rules.is_shootout(play.period):
                break
            for role, player in enumerate((play.player, play.opponent, *play.assists)):
                if (seat := seats.get(player)) is not None:
                    roles += [(row, seat, role)] * (row > 0)
                    for name in _counted(header, play, role):
                        counts[seat][name] += 1
        table = np.array([[*each.values()] for each in counts], np.float32)
        return cls(
            skaters, np.array(roles, np.int32).reshape(-1, 3), table.reshape(-1, len(COUNTS))
        )


def _counted(header: Header, play: Play, role: int) -> Iterator[str]:
    if role >= FIRST_ASSIST:
        yield "assists"
    elif name := _COUNTED.get((play.action, role)):
        yield name
    if role == ACTOR and play.outcome == "goal":
        yield "goals"
    if role == ACTOR and play.action == SHOT and play.x is not None and play.y is not None:
        x, y = header.rink.standard(play.x, play.y)
        if not NET_FRONT < (distance := hypot(GOAL_LINE - x, y)) < LONG_RANGE:
            yield "net_front" if distance <= NET_FRONT else "long_range"
    if play.period > header.rules.periods:
        yield "overtime"
    elif play.home_net_empty or play.away_net_empty:
        if (play.home_net_empty == (play.side == "home")) == (role == OPPONENT):
            yield "empty_net"  # his team defends against an extra attacker
    elif (state := strength(play)) in ("power_play", "short_handed"):
        yield "power_play" if (state == "power_play") != (role == OPPONENT) else "short_handed"
