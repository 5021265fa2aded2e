"""The forecast for rows of any leagues, each with its own scoring rates."""

from collections.abc import Callable, Sequence

import numpy as np

from hockey.features import COLUMN, situation_in
from hockey.forecast.chain import Forecast, Forecaster, Rates

AT_ONCE = 256  # rows, so that their tables stay in the processor's cache


class Forecasters:
    def __init__(self, rates: Sequence[Rates]) -> None:
        """By league index. All are built now, so that a league's first play does not wait."""
        first = [rates.index(each) for each in rates]
        built = {index: Forecaster(rates[index]) for index in set(first)}
        self.by_league = [built[index] for index in first]

    def __call__(self, rows: np.ndarray, edge: np.ndarray) -> Forecast:
        """`rows` is [N, COLUMNS]."""
        return Forecast(*self._each(rows, lambda one, at: one(situation_in(rows[at]), edge[at])))

    def gains(self, rows: np.ndarray) -> np.ndarray:
        return self._each(rows, lambda one, at: [one.gains(situation_in(rows[at]))])[0]

    def _each(
        self,
        rows: np.ndarray,
        work: Callable[[Forecaster, np.ndarray | slice], Sequence[np.ndarray]],
    ) -> Sequence[np.ndarray]:
        leagues = rows[:, COLUMN["league"]].astype(np.intp)
        if len(rows) == 1 or (len(rows) <= AT_ONCE and (leagues == leagues[0]).all()):
            return work(self.by_league[leagues[0]], slice(None))
        parts = [
            (self.by_league[league], own[at : at + AT_ONCE])
            for league in np.unique(leagues)
            for own in [np.flatnonzero(leagues == league)]
            for at in range(0, len(own), AT_ONCE)
        ]
        back = np.concatenate([at for _, at in parts]).argsort()
        results = zip(*(work(*part) for part in parts), strict=True)
        return [np.concatenate(pieces)[back] for pieces in results]
