"""Figures with intervals, by resampling."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

RESAMPLES = 300


class Figure(NamedTuple):
    """With the middle 95% of what it is when games, or for profiles players, are resampled."""

    value: float
    low: float
    high: float


def bootstrap(count: int, statistic: Callable[[np.ndarray], float]) -> Figure:
    """`statistic` is given a weight for each of `count` units."""
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    with np.errstate(invalid="ignore", divide="ignore"):  # a draw can be without goals
        low, high = np.nanpercentile([statistic(draw) for draw in draws], [2.5, 97.5])
    return Figure(float(statistic(np.ones(count))), float(low), float(high))


def ratio(above: np.ndarray, below: np.ndarray) -> Figure:
    return bootstrap(len(above), lambda weights: weights @ above / (weights @ below))
