"""From how a game stands and which team is better, to the chance of every final score.

A Markov chain over the lead, a pulled goalie and a power play gives the goals still to come between
equal teams. The `edge`, the log of the ratio of the teams' scoring rates, then tilts that
distribution, which for steady rates is exact. A tie goes on as the rules say, or is a draw.
"""

from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from hockey.forecast.situation import ENDGAME, REGULATION, Situation, opening_situation
from hockey.game import LONGEST_PERIOD, MOST_PERIODS, Rules

PHASES = (60, 120, 180, 270, ENDGAME, 720, 1200, 2400, REGULATION)  # each starts with this left
LEAD = 4  # larger leads have the rates of this one
MARGIN = 10
LIKELIEST = 3

# The table holds one strong power play, and a real one is a share of it with the same net goals.
NET_GOALS = 0.0015  # a man-second
STRONG_GOALS = 0.008  # a second
STRONG_ENDS = 1 / 150  # a second

_STEPS = 6  # between knots, with at most one goal in each
_LEADS = np.arange(-LEAD - 2, LEAD + 3)
_GOALS = 12  # in an hour, a team's goals to come are 0 to 10, and one more for breaking a tie
GAINS = np.arange(1 - _GOALS, _GOALS)  # in the home lead


class Rates(Struct, frozen=True):
    """Events a second, for one of two equal teams."""

    goals: list[list[float]]  # by phase and own lead, -LEAD to LEAD, while both goalies are in
    pulls: list[list[float]]  # of the goalie, by phase and deficit, 1 to LEAD
    extra_attacker: float  # goals for a team that has pulled its goalie
    empty_net: float  # and against it


class Forecast(NamedTuple):
    home_win: np.ndarray  # [N]
    overtime: np.ndarray  # [N]: that the game goes beyond regulation, if only to a shootout
    margin: np.ndarray  # [N]
    margin_probs: np.ndarray  # [N, 21]
    scores: np.ndarray  # [N, LIKELIEST, 2]
    score_probs: np.ndarray  # [N, LIKELIEST]
    draw: np.ndarray  # [N]


def phase_of(left: Any) -> Any:
    """The index in PHASES. What a longer game has over a standard one is in the opening phase."""
    return np.searchsorted(PHASES[:-1], left)


class Forecaster:
    def __init__(self, rates: Rates) -> None:
        self._rates = rates
        self._standard = _Chain(rates, REGULATION, _GOALS)

    @cached_property
    def _long(self) -> "_Chain":
        """With over an hour left there are more goals to come, and the table is much larger."""
        return _Chain(self._rates, MOST_PERIODS * LONGEST_PERIOD, 2 * _GOALS)

    def gains(self, now: Situation) -> np.ndarray:
        """The chance of each of GAINS in the rest of regulation, between equal teams."""
        gains = self._standard.gains(now)
        if (long := now.left > REGULATION).any():
            gains[long] = self._long.gains(now)[long]
        return gains

    def __call__(self, now: Situation, edge: np.ndarray) -> Forecast:
        """`edge` and each part of `now` are float32 [N]."""
        forecast = self._standard.forecast(now, edge)
        if (long := now.left > REGULATION).any():
            for part, longer in zip(forecast, self._long.forecast(now, edge), strict=True):
                part[long] = longer[long]
        return forecast

    def edge_for(self, home_win: float, rules: Rules) -> float:
        """The edge that gives this chance before the game."""
        edges = np.linspace(-6, 6, 481, dtype=np.float32)
        opening = Situation(*(np.full_like(edges, n) for n in astuple(opening_situation(rules))))
        return float(np.interp(home_win, self(opening, edges).home_win, edges))


class _Chain:
    """For up to `longest` seconds. A team has `goals` counts to come, the last to break a tie."""

    def __init__(self, rates: Rates, longest: int, goals: int) -> None:
        self._longest, self._goals = longest, goals
        self._cell_goals = np.stack(np.divmod(np.arange(goals**2), goals), 1)
        self._cell_gain = (self._cell_goals @ [1, -1]).astype(np.float32)
        self._gains = np.arange(1 - goals, goals)
        self._to_gains = (self._cell_gain[:, None] == self._gains).astype(np.float32)

        knots = np.r_[0, 4, 10:120:10, 120:ENDGAME:30, ENDGAME:1200:60, 1200 : longest + 1 : 120]
        self._table = _goals_to_come(rates, knots, goals).reshape(-1, goals**2)
        # By whole seconds left: the knot below, the way to the next, and a man-second's weight.
        left = np.arange(longest + 1)
        knot = np.minimum(np.searchsorted(knots, left, "right") - 1, len(knots) - 2)
        onward = (left - knots[knot]) / np.diff(knots)[knot]
        ends = STRONG_GOALS + STRONG_ENDS
        strong = STRONG_GOALS / ends * -np.expm1(-ends * np.maximum(left, 1))
        self._knots = (knot[:, None] + [0, 1]) * 6 * len(_LEADS) + _LEADS[-1]
        self._knot_weights = np.stack([1 - onward, onward], 1).astype(np.float32)
        self._man_second = (NET_GOALS / strong).astype(np.float32)

    def _between_equals(self, now: Situation) -> np.ndarray:
        """The joint chances of home and away goals in the rest of regulation, [N, cells]."""
        whole = now.left, now.home_goals - now.away_goals, now.pulled, now.advantage
        left, lead, pulled, advantage = np.array(whole, np.intp)
        left = np.minimum(left, self._longest)
        lead = np.minimum(np.maximum(lead, _LEADS[0]), _LEADS[-1])
        even = self._knots[left] + (pulled * len(_LEADS) + lead)[:, None]
        uneven = even + (np.sign(advantage) % 3 * (2 * len(_LEADS)))[:, None]
        times = self._knot_weights[left]
        power = np.minimum(np.abs(now.advantage) * self._man_second[left], 1)[:, None] * times
        weights = np.concatenate([times - power, power], 1)
        return (weights[:, None] @ self._table[np.concatenate([even, uneven], 1)])[:, 0]

    def gains(self, now: Situation) -> np.ndarray:
        cells = self._cell_gain.clip(GAINS[0], GAINS[-1])
        return self._between_equals(now) @ (cells[:, None] == GAINS).astype(np.float32)

    def forecast(self, now: Situation, edge: np.ndarray) -> Forecast:
        count, lead, half = len(edge), (now.home_goals - now.away_goals)[:, None], edge[:, None] / 2
        joint = self._between_equals(now)
        joint *= np.exp(half * self._cell_gain)
        joint /= joint.sum(1, keepdims=True)

        tied = joint * (-lead == self._cell_gain)
        won = tied * (now.tie_won + now.tie_open / (1 + np.exp(-edge)))[:, None]
        broken = tied * (1 - now.tie_stays)[:, None]
        joint -= broken
        joint[:, self._goals :] += won[:, : -self._goals]
        joint[:, 1:] += (broken - won)[:, :-1]

        gains, margins = joint @ self._to_gains, lead.astype(np.intp) + self._gains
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
            overtime=np.minimum(tied.sum(1) * (now.tie_stays < 1) + now.overtime, 1),
            margin=(gains * margins).sum(1),
            margin_probs=probs,
            scores=self._cell_goals[cells]
            + np.array([now.home_goals, now.away_goals], np.intp).T[:, None],
            score_probs=chances,
            draw=probs[:, MARGIN].copy(),
        )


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


def _goals_to_come(rates: Rates, knots: np.ndarray, goals: int) -> np.ndarray:
    """[knot, power play, pulled, lead, home goals, away goals], worked back from the horn."""
    now = np.zeros((3, 2, len(_LEADS), goals, goals), np.float32)
    now[..., 0, 0] = 1
    one_more = np.eye(goals, k=-1, dtype=np.float32)
    one_more[-2:, -2] = 1, 0
    up = np.minimum(np.arange(len(_LEADS)) + 1, len(_LEADS) - 1)
    down = np.maximum(np.arange(len(_LEADS)) - 1, 0)
    by_phase = [_hazards(rates, phase) for phase in range(len(PHASES))]
    table = [now]
    for after, before in pairwise(knots):
        chances = by_phase[phase_of(before)] * (before - after) / _STEPS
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
