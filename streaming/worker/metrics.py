"""The worker's Prometheus metrics."""

import math
import time
from collections.abc import Iterator
from datetime import date

from prometheus_client import REGISTRY, Counter, Gauge, Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from engines.model import Model
from streaming.scoring.scorer import Tally
from streaming.worker.partition import PACED_SECONDS, PartitionGames

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)

INFO = Gauge("rinkcast_worker_info", "Always 1.", ["feed", "model", "engine", "device"])
MODEL_AGE = Gauge("rinkcast_model_age_seconds", "Since the day of the model's latest game.")
MODEL_REFUSED = Gauge(
    "rinkcast_model_refused", "1 while the newest published model cannot run here."
)
READY = Gauge("rinkcast_ready", "1 while the worker has recovered its games and is scoring.")
RESTARTS = Gauge("rinkcast_restarts", "Times this worker dropped everything and recovered.")
LAG = Gauge("rinkcast_lag_records", "Input records not yet scored.", ["partition"])
GAMES = Gauge("rinkcast_unfinished_games", "Unfinished games in the table.", ["partition"])
LATENCY = Histogram(
    "rinkcast_latency_seconds",
    "From the timestamp of a fetch's oldest record until its outputs are queued.",
    buckets=_SECONDS,
)
BATCH = Histogram(
    "rinkcast_batch_rows", "Plays in one engine call.", buckets=(1, 2, 4, 16, 64, 256, 1024, 4096)
)
ENGINE = Histogram(
    "rinkcast_engine_seconds", "One engine call, and building its records.", buckets=_SECONDS
)
REJECTED = Counter("rinkcast_rejected", "Input records sent to the rejected topic.")

_TALLIES = {
    "plays": "New plays scored.",
    "corrections": "Input records that rewound a game.",
    "players": "New plays with an acting player.",
    "unknown_players": "New plays whose player the model has never seen.",
    "goals": "Goals among new plays.",
    "xg": "Expected goals of new plays.",
}


def show_model(feed: str | None, model: Model) -> None:
    """One series for each worker, since the alerts join on it."""
    INFO.clear()
    INFO.labels(feed or "", model.id, model.engine_name, model.device).set(1)
    last = model.bundle.last_date()
    MODEL_AGE.set((date.today() - last).total_seconds() if last else math.nan)


class TallyCollector(Collector):
    """Reads the scorer's counts when scraped, which keeps them off the hot path."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        REGISTRY.register(self)

    def collect(self) -> Iterator[CounterMetricFamily]:
        for name, meaning in _TALLIES.items():
            yield CounterMetricFamily(f"rinkcast_{name}", meaning, getattr(self._tally, name))


class GameHealth(Collector):
    """A series for each game that may be on air: heard of in the last hour, and no backfill."""

    def __init__(self) -> None:
        self.partitions: list[PartitionGames] = []
        REGISTRY.register(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        doubted = GaugeMetricFamily("rinkcast_game_in_doubt", "1 while it is.", labels=["game"])
        overdue = GaugeMetricFamily(
            "rinkcast_game_overdue_seconds",
            "How far a live game's producer is behind the heartbeat that it promised.",
            labels=["game"],
        )
        now, doubts, silences = time.time(), set(), {}
        entries = [(one, games) for games in self.partitions for one in games.entries.values()]
        for entry, games in entries:
            if now - entry.touched > 3600:
                continue
            state = entry.state
            board = state and state.features and state.features.board
            if entry.doubt or (
                state and board and (state.sheet.doubt or board.doubt(state.log.newest))
            ):
                doubts.add(entry.game)
            live = entry.headed and entry.game in games.unfinished and (not board or board.plays)
            if live and now - entry.met > PACED_SECONDS:
                silences[entry.game] = max(0, now - entry.touched - entry.every)
        for game in doubts:
            doubted.add_metric([game], 1)
        for game, seconds in silences.items():
            overdue.add_metric([game], seconds)
        yield from (doubted, overdue)


GAME_HEALTH = GameHealth()
