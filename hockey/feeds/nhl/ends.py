"""The feed's places are the rink's, and ours are the acting team's."""

import math

from hockey.feeds.nhl.poll import OUTCOMES, Details, Event
from hockey.game import Side
from hockey.rink import BLUE_LINE

ZONES: dict[str | None, int] = {"O": 1, "D": -1}


class Ends:
    """Which way the home team attacks, from the plays so far.

    Zones tell it best, but the rink's scorer can swap ends in mid-period, or have every zone of a
    period backwards. Shots settle both, since 98 in 100 come from the attacking half.
    """

    SURE = 3.0  # evidence saturates here, so that a real swap is followed

    def __init__(self) -> None:
        self.period = 0
        self.votes = 0.0  # above zero: towards positive x
        self.trust = self.SURE  # below zero: the zones are backwards
        self.fresh = True  # no zone has been seen in this period

    def direction(self, period: int, event: Event, details: Details, side: Side) -> int:
        """+1 if `side` attacks towards positive x in this play, else -1."""
        if period != self.period:
            # Teams change ends. What came before only breaks a tie: some rinks forget to.
            if self.votes:
                self.votes = math.copysign(0.5, self.votes) * (-1) ** (period - self.period)
            elif event.home_team_defending_side:
                self.votes = 0.5 if event.home_team_defending_side == "left" else -0.5
            self.period, self.fresh = period, True
        home = 1 if side == "home" else -1
        x = details.x_coord or 0
        # A blocked shot's zone is the blocker's, and he can be on either team.
        if abs(x) > BLUE_LINE and event.type_desc_key != "blocked-shot":
            self._weigh(event, details, home if x > 0 else -home)
        if not self.votes:  # nothing to go by yet but that most plays are attacks
            return -1 if x < 0 else 1
        return home if self.votes > 0 else -home

    def _weigh(self, event: Event, details: Details, attack: int) -> None:
        """Count a play in an end zone. `attack` is its vote if that is its team's attacking end."""
        zone = ZONES.get(details.zone_code, 0)
        shot = event.type_desc_key in OUTCOMES
        if zone and self.fresh:
            # Zones that deny the change of ends are believed only until a shot speaks against them.
            denies = self.votes * zone * attack < 0 and self.period > 1
            self.trust, self.fresh = 0.5 if denies else self.SURE + 0.5, False
        if shot and zone < 0 and details.goalie_in_net_id:  # an empty net invites long shots
            self.trust = max(self.trust - 1, -self.SURE)
        if shot and zone > 0:
            self.trust, self.votes = self.SURE + 0.5, self.SURE * attack
        elif shot and zone < 0 and self.trust < 0:
            self.votes = self.SURE * attack
        else:
            vote = zone * math.copysign(1, self.trust) if zone else 0.25 * shot
            self.votes = max(-self.SURE, min(self.SURE, self.votes + vote * attack))
