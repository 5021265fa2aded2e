"""From how a game stands and which team is better, to the chance of every final score.

A Markov chain over the lead, a pulled goalie and a power play gives the goals still to come between
equal teams. The `edge`, the log of the ratio of the teams' scoring rates, then tilts that
distribution, which for steady rates is exact. Ties go to overtime and the shootout.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from hockey.forecast.situation import ENDGAME, REGULATION, Situation, opening_situation
from hockey.game import Rules

PHASES = (60, 120, 180, 270, ENDGAME, 720, 1200, 2400, REGULATION)  # each starts with this left
LEAD = 4  # larger leads have the rates of this one
MARGIN = 10
LIKELIEST = 3

# The table holds one strong power play, and a real one is a share of it with the same net goals.
NET_GOALS = 0.0015  # a man-second
STRONG_GOALS = 0.008  # a second
STRONG_ENDS = 1 / 150  # a second

_KNOTS = np.r_[0, 4, 10:120:10, 120:ENDGAME:30, ENDGAME:1200:60, 1200 : REGULATION + 1 : 120]
_STEPS = 6  # between knots, with at most one goal in each
_LEADS = np.arange(-LEAD - 2, LEAD + 3)
_GOALS = 12  # a team's goals to come are 0 to 10, and one more for breaking a tie
_HOME, _AWAY = np.divmod(np.arange(_GOALS**2), _GOALS)
GAINS = np.arange(1 - _GOALS, _GOALS)  # in the home lead
_CELL_GAIN = (_HOME - _AWAY).astype(np.float32)
_TO_GAINS = (_CELL_GAIN[:, None] == GAINS).astype(np.float32)
_CELL_GOALS = np.stack([_HOME, _AWAY], 1)


class Rates(Struct, frozen=True):
    """Events a second, for one of two equal teams."""

    goals: list[list[float]]  # by phase and own lead, -LEAD to LEAD, while both goalies are in
    pulls: list[list[float]]  # of the goalie, by phase and deficit, 1 to LEAD
    extra_attacker: float  # goals for a team that has pulled its goalie
    empty_net: float  # and against it


class Forecast(NamedTuple):
    home_win: np.ndarray  # [N]
    overtime: np.ndarray  # [N]
    margin: np.ndarray  # [N]
    margin_probs: np.ndarray  # [N, 21]
    scores: np.ndarray  # [N, LIKELIEST, 2]
    score_probs: np.ndarray  # [N, LIKELIEST]


class Forecaster:
    def __init__(self, rates: Rates) -> None:
        self._table = _goals_to_come(rates).reshape(-1, _GOALS**2)
        # By whole seconds left: the knot below, the way to the next, and a man-second's weight.
        left = np.arange(REGULATION + 1)
        knot = np.minimum(np.searchsorted(_KNOTS, left, "right") - 1, len(_KNOTS) - 2)
        onward = (left - _KNOTS[knot]) / np.diff(_KNOTS)[knot]
        ends = STRONG_GOALS + STRONG_ENDS
        strong = STRONG_GOALS / ends * -np.expm1(-ends * np.maximum(left, 1))
        self._knots = (knot[:, None] + [0, 1]) * 6 * len(_LEADS) + _LEADS[-1]
        self._knot_weights = np.stack([1 - onward, onward], 1).astype(np.float32)
        self._man_second = (NET_GOALS / strong).astype(np.float32)

    def _between_equals(self, now: Situation) -> np.ndarray:
        """The joint chances of home and away goals in the rest of regulation, [N, cells]."""
        whole = now.left, now.home_goals - now.away_goals, now.pulled, now.advantage
        left, lead, pulled, advantage = np.array(whole, np.intp)
        lead = np.minimum(np.maximum(lead, _LEADS[0]), _LEADS[-1])
        even = self._knots[left] + (pulled * len(_LEADS) + lead)[:, None]
        uneven = even + (np.sign(advantage) % 3 * (2 * len(_LEADS)))[:, None]
        times = self._knot_weights[left]
        power = np.minimum(np.abs(now.advantage) * self._man_second[left], 1)[:, None] * times
        weights = np.concatenate([times - power, power], 1)
        return (weights[:, None] @ self._table[np.concatenate([even, uneven], 1)])[:, 0]

    def gains(self, now: Situation) -> np.ndarray:
        """The chance of each of GAINS in the rest of regulation, between equal teams."""
        return self._between_equals(now) @ _TO_GAINS

    def __call__(self, now: Situation, edge: np.ndarray) -> Forecast:
        """`edge` and each part of `now` are float32 [N]."""
        count, lead, half = len(edge), (now.home_goals - now.away_goals)[:, None], edge[:, None] / 2
        joint = self._between_equals(now)
        joint *= np.exp(half * _CELL_GAIN)
        joint /= joint.sum(1, keepdims=True)

        tied = joint * (-lead == _CELL_GAIN)
        won = tied * (now.tie_won + now.tie_open / (1 + np.exp(-edge)))[:, None]
        joint -= tied
        joint[:, _GOALS:] += won[:, :-_GOALS]
        joint[:, 1:] += (tied - won)[:, :-1]

        gains, margins = joint @ _TO_GAINS, lead.astype(np.intp) + GAINS
        rows = np.arange(count)
        bins = np.minimum(np.maximum(margins, -MARGIN), MARGIN)
        bins += (rows * (2 * MARGIN + 1) + MARGIN)[:, None]
        sums = np.bincount(bins.ravel(), gains.ravel(), count * (2 * MARGIN + 1)).reshape(count, -1)
        probs = sums / sums.sum(1, keepdims=True)

        cells = np.empty((count, LIKELIEST), np.intp)
        chances = np.empty((count, LIKELIEST), np.float32)
        for rank in range(LIKELIEST):
            cells[:, rank] = cell = joint.argmax(1)
            chances[:, rank] = joint[rows, cell]
            joint[rows, cell] = -1
        return Forecast(
            home_win=np.minimum(probs[:, MARGIN + 1 :].sum(1), 1),
            overtime=np.minimum(tied.sum(1) + now.overtime, 1),
            margin=(gains * margins).sum(1),
            margin_probs=probs,
            scores=_CELL_GOALS[cells]
            + np.array([now.home_goals, now.away_goals], np.intp).T[:, None],
            score_probs=chances,
        )

    def edge_for(self, home_win: float, rules: Rules) -> float:
        """The edge that gives this chance before the game."""
        edges = np.linspace(-6, 6, 481, dtype=np.float32)
        opening = Situation(*(np.full_like(edges, n) for n in astuple(opening_situation(rules))))
        return float(np.interp(home_win, self(opening, edges).home_win, edges))


def _hazards(rates: Rates, phase: int) -> np.ndarray:
    """Home goals, away goals, pulls and ends of the power play: [4, power play, pulled, lead].

    The power play is nobody's, the home team's or the away team's.
    """
    lead = np.clip(_LEADS, -LEAD, LEAD)
    hazards = np.zeros((4, 3, 2, len(_LEADS)))
    home, away, pull, end = hazards
    home[:] = np.array(rates.goals[phase])[lead + LEAD]
    home[:, 1, lead < 0], home[:, 1, lead > 0] = rates.extra_attacker, rates.empty_net
    away[:] = home[..., ::-1]
    home[1] += STRONG_GOALS
    away[2] += STRONG_GOALS
    home[2] = away[1] = 0
    pull[:, 0] = np.r_[0, rates.pulls[phase]][np.abs(lead)]
    end[1:] = STRONG_ENDS
    return hazards


def _goals_to_come(rates: Rates) -> np.ndarray:
    """[knot, power play, pulled, lead, home goals, away goals], worked back from the horn."""
    now = np.zeros((3, 2, len(_LEADS), _GOALS, _GOALS), np.float32)
    now[..., 0, 0] = 1
    one_more = np.eye(_GOALS, k=-1, dtype=np.float32)
    one_more[-2:, -2] = 1, 0
    up = np.minimum(np.arange(len(_LEADS)) + 1, len(_LEADS) - 1)
    down = np.maximum(np.arange(len(_LEADS)) - 1, 0)
    by_phase = [_hazards(rates, phase) for phase in range(len(PHASES))]
    table = [now]
    for after, before in pairwise(_KNOTS):
        chances = by_phase[np.searchsorted(PHASES, before)] * (before - after) / _STEPS
        home, away, pull, end = chances.astype(np.float32)[..., None, None]
        stay = 1 - home - away - pull - end
        for _ in range(_STEPS):
            restart = now[0, 0]  # a goal ends the power play and brings the goalie back
            now = (
                stay * now
                + home * (one_more @ restart[up])
                + away * (restart[down] @ one_more.T)
                + pull * now[:, 1:]
                + end * now[:1]
            )
        table.append(now)
    return np.stack(table)
