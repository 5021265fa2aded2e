"""A game's dressed skaters: the form that each came in with, and what he has done tonight."""

from array import array
from collections.abc import Mapping
from copy import copy
from math import exp, hypot

import numpy as np

from hockey.forecast.history import ENTRY
from hockey.forecast.ratings import NEWCOMER_GOALS
from hockey.game import BLOCKED_SHOT, PENALTY, SHOT, SIDES, Header, Play, Player, Team
from hockey.rink import GOAL_LINE
from hockey.vocabulary import UNKNOWN

DEFENCEMAN = {"D": 1.0, "G": 1.0, None: 0.3}
TONIGHT = ("attempts", "danger", "power_play", "plays", "seen", "boxed")  # the last two are times
ATTEMPTS, DANGER, POWER_PLAY, PLAYS, SEEN, BOXED = range(len(TONIGHT))
FORM = tuple(f"{name}_{span}" for span in ("long", "late") for name in ENTRY)
SEAT = (*TONIGHT, "dressed", "player", "defenceman", *FORM)
NEVER = 100_000  # a game second
EJECTIONS = ("game-misconduct", "gross-misconduct", "match")
FEWEST_SKATERS = 5  # of each team; a shorter list is not its line-up
# A game's ENTRY for a forward and a defenceman of whom little is known, and its weight in games.
USUAL = np.array([[1, 0.14, 0.14, 2.7, 0.4, 0.05, 0.1], [1, 0.04, 0.04, 2.7, 0.15, 0.02, 0.1]])
USUAL_GAMES = np.array([[6.0], [3.0]])


def skaters_of(header: Header) -> list[Player]:
    return list({player.id: player for player in header.roster if player.position != "G"}.values())


class Lineup:
    """What the next scorer is judged by. `records` are those of the roster, from `History`."""

    def __init__(
        self, header: Header, players: Mapping[str, int], records: np.ndarray | None = None
    ) -> None:
        skaters = skaters_of(header)
        teams = [[player for player in skaters if player.side == side] for side in SIDES]
        self.whole = min(map(len, teams)) >= FEWEST_SKATERS
        width = max(1, *map(len, teams))
        self.teams = [[player.id for player in team] for team in teams]
        self.ids = [id for team in self.teams for id in (*team, *[None] * (width - len(team)))]
        self._at: dict[str | None, int] = {
            id: seat * len(SEAT) for seat, id in enumerate(self.ids) if id
        }

        # Flat, since single numbers are written at every play. `table` is a view of it.
        self._flat = array("f", bytes(4 * len(self.ids) * len(SEAT)))
        self.table = np.frombuffer(self._flat, np.float32).reshape(2, width, len(SEAT))
        taken, skaters = np.array(self.ids, bool).reshape(2, width), teams[0] + teams[1]
        back = np.array([DEFENCEMAN.get(player.position, 0.0) for player in skaters])
        known = np.zeros((len(skaters), 2, len(ENTRY)))
        if records is not None:
            listed = {player.id: at for at, player in enumerate(header.roster)}
            known = records[[listed[player.id] for player in skaters]]
        facts = np.ones(len(skaters)), [players.get(player.id, UNKNOWN) for player in skaters], back
        self.table[taken, len(TONIGHT) :] = np.column_stack([*facts, _form(known, back)])
        self.table[..., SEEN] = -NEVER

    def copy(self) -> "Lineup":
        other = copy(self)
        other._flat = copy(self._flat)
        other.table = np.frombuffer(other._flat, np.float32).reshape(self.table.shape)
        return other

    def step(self, play: Play, now: int, men: float, x: float, y: float) -> None:
        """`men` is how many more skaters the acting team has."""
        tonight = self._flat
        if (at := self._at.get(play.opponent)) is not None:
            self._note(at, now, men < 0)
        for player in play.assists:
            if (at := self._at.get(player)) is not None:
                self._note(at, now, men > 0)
        if (at := self._at.get(play.player)) is None:
            return
        self._note(at, now, men > 0)
        if play.action == SHOT:
            tonight[at + ATTEMPTS] += 1
            tonight[at + DANGER] += exp(hypot(GOAL_LINE - x, y) / -20)
        elif play.action == BLOCKED_SHOT:
            tonight[at + ATTEMPTS] += 1
        elif play.action == PENALTY:
            served = max(now, tonight[at + BOXED]) + 60 * (play.minutes or 0)
            tonight[at + BOXED] = NEVER if (play.detail or "").startswith(EJECTIONS) else served

    def _note(self, at: int, now: int, power_play: bool) -> None:
        tonight = self._flat
        tonight[at + SEEN] = now
        tonight[at + PLAYS] += 1
        if power_play:
            tonight[at + POWER_PLAY] += 1


def _form(records: np.ndarray, back: np.ndarray) -> np.ndarray:
    """[skaters, FORM]: the log of his games, and of each rate against a usual forward's."""
    usual = (USUAL[0] + back[:, None] * (USUAL[1] - USUAL[0]))[:, None]
    sums = records + USUAL_GAMES * usual
    sums[..., 1] += NEWCOMER_GOALS * records[..., 0]
    rates = sums / sums[..., :1] / USUAL[0]
    rates[..., 0] = sums[..., 0] / USUAL_GAMES[:, 0]
    return np.log(rates.clip(0.01)).reshape(len(records), len(FORM))


NOBODY = Lineup(Header(Team("", "", ""), Team("", "", "")), {})
