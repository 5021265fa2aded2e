"""The feed's places are pixels of a drawn rink, and ours are the acting team's, in feet."""

from hockey.game import SIDES, Side, other
from hockey.rink import BLUE_LINE, HALF_LENGTH, HALF_WIDTH

HALF_X, HALF_Y = 300, 150  # pixels
END_DOT, NEUTRAL_DOT, DOT_Y = 69.0, 20.0, 22.0
SLOT = 50  # feet from centre ice, beyond which hardly anyone shoots from their own end


def feet(x: float, y: float) -> tuple[float, float]:
    """As the visitors see it. The drawing's y grows downwards, to their right."""
    x, y = (x - HALF_X) * HALF_LENGTH / HALF_X, (HALF_Y - y) * HALF_WIDTH / HALF_Y
    return round(max(-100.0, min(100.0, x)), 1), round(max(-50.0, min(50.0, y)), 1)


def dot(x: float, y: float) -> tuple[float, float]:
    """A faceoff is listed at a corner of its dot's button, up to 16 feet from the dot."""
    if abs(y) < DOT_Y / 4:
        return 0.0, 0.0
    along = END_DOT if abs(x) > (END_DOT + NEUTRAL_DOT) / 2 else NEUTRAL_DOT
    return along if x > 0 else -along, DOT_Y if y > 0 else -DOT_Y


class Ends:
    """Which way each team attacks, from the shots so far.

    The home team should shoot towards x = 0, but a scorer may have a period the wrong way round,
    mend that in mid-period, or enter both teams' shots at one end.
    """

    USUAL, SURE = 1.5, 2.5  # evidence at a period's start, and where it saturates

    def __init__(self) -> None:
        self.new_period()

    def new_period(self) -> None:
        self._usual: dict[Side, float] = dict.fromkeys(SIDES, self.USUAL)

    def shot(self, side: Side, x: float) -> None:
        """Count one at a goalie. An empty net invites long shots."""
        depth = x if side == "away" else -x
        if abs(depth) > BLUE_LINE:
            vote = (2 if abs(depth) > SLOT else 1) * (1 if depth > 0 else -1)
            for team, share in (side, 1), (other(side), 0.5):
                self._usual[team] = max(
                    -self.SURE, min(self.SURE, self._usual[team] + share * vote)
                )

    def direction(self, side: Side) -> int:
        """+1 if `side` attacks towards positive x, else -1."""
        return 1 if (self._usual[side] >= 0) == (side == "away") else -1
