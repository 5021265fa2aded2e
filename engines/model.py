"""A bundle at work: rows of many games in, embeddings, xG and forecasts out."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import structlog

from engines import earlier
from engines.bundle import METRIC_GRAPH, SCORERS_GRAPH, STYLES_GRAPH, Bundle, Outputs, State
from engines.players import KnownPlayer, known_players
from engines.profiles import Profiles, Styles, unit
from engines.runtimes.choice import choose
from engines.runtimes.engine import MAX_GAMES, Engine
from engines.runtimes.onnx import session
from hockey.features import COLUMN, FeatureRow, Features, as_array
from hockey.forecast.chain import Forecast
from hockey.forecast.leagues import Forecasters
from hockey.game import Game, Header
from hockey.lineup import SEAT
from hockey.parts import Parts
from hockey.vocabulary import UNKNOWN, UNNAMED

log = structlog.get_logger()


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
        self.actions = bundle.vocabulary.action_index  # that it reads
        self._histories = bundle.histories
        self._forecast = Forecasters(bundle.rates)
        # Too small to gain from a GPU, so it runs on the CPU whatever the engine.
        self._scorers = None if bundle.is_earlier else session(bundle.files[SCORERS_GRAPH])

    @classmethod
    def load(cls, path: Path | None = None, engine: str = "auto") -> "Model":
        """The bundle at `path`, or the shipped one."""
        bundle = Bundle.open(path)
        chosen = choose(bundle, engine)
        log.info("model loaded", model=bundle.id, engine=chosen.name, device=chosen.device)
        return cls(bundle, chosen)

    def initial_state(self) -> np.ndarray:
        return np.zeros(self._sizes.state, np.float32)

    def features(self, header: Header, scorers: bool = True) -> Features:
        """Only with `scorers` can they be given to `next_scorers`."""
        league = self._vocabulary.league_of(header)
        index = league.index if league else UNKNOWN
        ratings, records = self._histories[index].before(header)
        edge, starters = ratings.pregame(header)
        if header.odds is not None:
            edge, starters = self._forecast.by_league[index].edge_for(header.odds, header.rules), {}
        return Features(header, self._vocabulary, edge, starters, records, scorers)

    def predict(
        self, rows: list[list[FeatureRow]], states: list[np.ndarray]
    ) -> tuple[Predictions, list[np.ndarray]]:
        """The next rows of each of B games, a game's first being its opening, and their states."""
        lengths = np.array([len(game) for game in rows])
        flat = as_array(chain.from_iterable(rows))
        flat[:, COLUMN["goalie"]] = UNKNOWN  # the graphs of format 1 would read him
        state = np.array(states)
        if flat[:, COLUMN["action"]].all():
            outputs = self._run(flat, lengths, state)
        else:
            outputs = self._run_passing_over(flat, lengths, state)
        mean, std, xg, edge = Outputs.of(outputs)
        if self.bundle.is_earlier:
            odds = np.where(flat[:, COLUMN["empty_net"]], 100, earlier.ON_GOAL_ODDS)
            xg = np.where(flat[:, COLUMN["on_goal"]], xg * odds / (1 + xg * (odds - 1)), xg)
        predictions = Predictions(mean, std, xg, self._forecast(flat, edge))
        # Copies, or each game that falls silent would keep a whole batch's states alive.
        return predictions, [game.copy() for game in state]

    def next_scorers(
        self, games: Sequence[tuple[Features, FeatureRow, np.ndarray]]
    ) -> list[Iterable[tuple[str, float]]]:
        """For each game, with its latest row and its state: its skaters' chances.

        There are none once no goal can come, or without both line-ups.
        """
        open_ = [at for at, (features, _, _) in enumerate(games) if features.may_score]
        found: list[Iterable[tuple[str, float]]] = [()] * len(games)
        if not (open_ and self._scorers):
            return found
        features, rows, states = zip(*(games[at] for at in open_), strict=True)
        width = max(each.lineup.table.shape[1] for each in features)
        seats = np.zeros((len(features), 2, width, len(SEAT)), np.float32)
        for table, each in zip(seats, features, strict=True):
            table[:, : each.lineup.table.shape[1]] = each.lineup.table
        inputs = {"rows": as_array(rows), "state": states, "now": [each.now for each in features]}
        given = {name: np.array(value, np.float32) for name, value in inputs.items()}
        (logs,) = self._scorers.run(None, given | {"seats": seats})
        for at, each, (home, away) in zip(open_, features, np.exp(logs).tolist(), strict=True):
            ours, theirs = each.lineup.teams
            found[at] = chain(zip(ours, home, strict=False), zip(theirs, away, strict=False))
        return found

    def profiles(self, games: Sequence[Game]) -> tuple[list[KnownPlayer], Profiles]:
        """Of these games' players, from their plays alone. The network is given no names."""
        games = sorted(games, key=lambda game: game.header.date or "")
        leagues = [self.bundle.league_of(g.header) or g.header.league or UNNAMED for g in games]
        if self.bundle.is_earlier:  # it has no head for this, so plain counts have to do
            styles, metric = Styles(0), unit
        else:
            head, last = (session(self.bundle.files[name]) for name in (STYLES_GRAPH, METRIC_GRAPH))
            styles = Styles(self._sizes.styles)

            def metric(vectors: np.ndarray) -> np.ndarray:
                return last.run(None, {"excess": vectors})[0]

        for league, game in zip(leagues, games, strict=True):
            features = self.features(game.header)
            rows = as_array([features.opening(), *map(features.step, game.plays)])
            read = rows[:, COLUMN["action"]] != UNKNOWN
            parts, rows = Parts.of(game, read[1:]), rows[read]
            rows[:, COLUMN["player"]] = UNKNOWN
            soft = np.zeros((len(parts.roles), 0))
            if not self.bundle.is_earlier:
                outputs = self._run(rows, np.array([len(rows)]), self.initial_state()[None])
                at, _, roles = parts.roles.T
                inputs = {"rows": rows[at], "z": Outputs.of(outputs).mean[at], "roles": roles}
                (soft,) = head.run(None, inputs)
            styles.add(league, game.header, parts, soft)
        players = known_players(zip(leagues, games, strict=True))
        return players, styles.profiles(players, metric, self.bundle.usual)

    def _run(self, flat: np.ndarray, lengths: np.ndarray, state: np.ndarray) -> np.ndarray:
        """Cuts games of unequal length into rectangles, and moves `state` on in place."""
        flat = np.ascontiguousarray(flat[:, : self._sizes.columns])
        most = self._engine.max_rows
        if len(lengths) == 1 and 0 < len(flat) <= most:
            outputs, state[:] = self._engine.run(flat[:, None], state)
            return outputs[:, 0]
        outputs = np.empty((len(flat), self._sizes.outputs), np.float32)
        ends, left = lengths.cumsum(), lengths.copy()
        for first in range(0, len(lengths), MAX_GAMES):
            games = np.arange(first, min(first + MAX_GAMES, len(lengths)))
            while len(games := games[left[games] > 0]):
                # A call costs as much as thirty plays, so uneven ends go in powers of two.
                plays = min(left[games].max(), most // len(games))
                if plays > left[games].min():
                    plays = 1 << int(plays).bit_length() - 1
                some = games[left[games] >= plays]
                cells = np.arange(plays)[:, None] + (ends - left)[some]
                outputs[cells], state[some] = self._engine.run(flat[cells], state[some])
                left[some] -= plays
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
