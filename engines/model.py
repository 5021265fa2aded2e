"""A bundle at work: rows of many games in, embeddings, xG and forecasts out."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import structlog

from engines.bundle import Bundle, Outputs, State
from engines.runtimes.choice import choose
from engines.runtimes.engine import MAX_ROWS, Engine
from hockey.features import COLUMN, COLUMNS, UNKNOWN, FeatureRow, Features, situation_in
from hockey.forecast.chain import Forecast, Forecaster
from hockey.forecast.ratings import Ratings
from hockey.game import NHL, Header, Play

log = structlog.get_logger()

FORECAST_ROWS = 256  # at once, so that their tables stay in the processor's cache


class Predictions(NamedTuple):
    """For all N rows, game after game.

    A row whose action the model does not read has a forecast, and zeros for `mean` and `std`.
    """

    mean: np.ndarray  # [N, Z]
    std: np.ndarray  # [N, Z]
    xg: np.ndarray  # [N]; 0 but for unblocked attempts outside a shootout
    forecast: Forecast


class Model:
    def __init__(self, bundle: Bundle, engine: Engine) -> None:
        self.bundle = bundle
        self.id = bundle.id
        self.engine_name = engine.name
        self.device = engine.device
        self._engine = engine
        self._sizes = bundle.manifest.sizes
        self._vocabulary = bundle.vocabulary
        self._ratings = bundle.ratings
        self._forecaster = Forecaster(bundle.rates)
        self._teams: dict[str, set[str]] = defaultdict(set)  # by id, what each has been called
        for player in bundle.players:
            self._teams[player.team_id] |= {player.team_abbrev.lower(), player.team_name.lower()}

    @classmethod
    def load(cls, path: Path | None = None, engine: str = "auto") -> "Model":
        """The bundle at `path`, or the shipped one."""
        bundle = Bundle.open(path)
        chosen = choose(bundle, engine)
        log.info("model loaded", model=bundle.id, engine=chosen.name, device=chosen.device)
        return cls(bundle, chosen)

    def knows_ids_of(self, header: Header) -> bool:
        """Without a league, they are not the model's if a team has another team's id."""
        if header.league:
            return header.league == NHL
        return all(
            any(name == team.abbrev.lower() or name in team.name.lower() for name in names if name)
            for team in (header.home, header.away)
            if (names := self._teams.get(team.id))
        )

    def reads(self, play: Play) -> bool:
        return play.action in self._vocabulary.action_index

    def initial_state(self) -> np.ndarray:
        return np.zeros(self._sizes.state, np.float32)

    def features(self, header: Header) -> Features:
        known = self.knows_ids_of(header)
        edge, starters = (self._ratings if known else Ratings()).pregame(header)
        if header.odds is not None:
            edge, starters = self._forecaster.edge_for(header.odds, header.rules), {}
        return Features(header, self._vocabulary, edge, starters, known)

    def predict(
        self, rows: list[list[FeatureRow]], states: list[np.ndarray]
    ) -> tuple[Predictions, list[np.ndarray]]:
        """The next rows of each of B games, a game's first being its opening, and their states."""
        lengths = np.array([len(game) for game in rows])
        count = sum(map(len, rows))
        values = chain.from_iterable(chain.from_iterable(rows))
        flat = np.fromiter(values, np.float32, count * len(COLUMNS)).reshape(count, -1)
        flat[:, COLUMN["goalie"]] = UNKNOWN  # the graphs of format 1 would read him
        state = np.array(states)
        if flat[:, COLUMN["action"]].all():
            outputs = self._run(flat, lengths, state)
        else:
            outputs = self._run_passing_over(flat, lengths, state)
        mean, std, xg, edge = Outputs.of(outputs)
        predictions = Predictions(mean, std, xg, self._forecast(flat, edge))
        # Copies, or each game that falls silent would keep a whole batch's states alive.
        return predictions, [game.copy() for game in state]

    def predict_game(self, header: Header, plays: Sequence[Play] = ()) -> Predictions:
        """For the opening, and then for each play."""
        features = self.features(header)
        rows = [features.opening(), *map(features.step, plays)]
        return self.predict([rows], [self.initial_state()])[0]

    def _run(self, flat: np.ndarray, lengths: np.ndarray, state: np.ndarray) -> np.ndarray:
        """Cuts games of unequal length into rectangles, and moves `state` on in place."""
        flat = np.ascontiguousarray(flat[:, : self._sizes.columns])
        if len(lengths) == 1 and 0 < len(flat) <= MAX_ROWS:
            outputs, state[:] = self._engine.run(flat[:, None], state)
            return outputs[:, 0]
        outputs = np.empty((len(flat), self._sizes.outputs), np.float32)
        starts = lengths.cumsum() - lengths
        for first in range(0, len(lengths), MAX_ROWS):
            games, done = np.arange(first, min(first + MAX_ROWS, len(lengths))), 0
            while len(games := games[lengths[games] > done]):
                until = min(lengths[games].min(), done + MAX_ROWS // len(games))
                cells = np.arange(done, until)[:, None] + starts[games]
                outputs[cells], state[games] = self._engine.run(flat[cells], state[games])
                done = until
        return outputs

    def _run_passing_over(
        self, flat: np.ndarray, lengths: np.ndarray, state: np.ndarray
    ) -> np.ndarray:
        """Rows of unknown actions never reach the engine, and keep the edge from before them."""
        read = flat[:, COLUMN["action"]] != UNKNOWN
        starts = lengths.cumsum() - lengths
        outputs = np.zeros((len(flat), self._sizes.outputs), np.float32)
        edge = Outputs.of(outputs).edge
        edge[starts] = State.of(state).edge
        outputs[read] = self._run(flat[read], np.add.reduceat(read, starts, dtype=np.intp), state)
        read[starts] = True
        edge[:] = edge[np.maximum.accumulate(np.arange(len(flat)) * read)]
        return outputs

    def _forecast(self, flat: np.ndarray, edge: np.ndarray) -> Forecast:
        if len(edge) <= FORECAST_ROWS:
            return self._forecaster(situation_in(flat), edge)
        parts = (slice(at, at + FORECAST_ROWS) for at in range(0, len(edge), FORECAST_ROWS))
        forecasts = [self._forecaster(situation_in(flat[part]), edge[part]) for part in parts]
        return Forecast(*map(np.concatenate, zip(*forecasts, strict=True)))
