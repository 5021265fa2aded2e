"""The time of one step in each engine that can run here: python -m benchmarks.engines"""

import sys
import time
from collections.abc import Callable
from statistics import median

import torch

from engines import RUNTIMES
from engines.bundle import Bundle
from engines.model import Model
from engines.network.network import Network
from engines.runtimes.choice import start, step_seconds
from engines.runtimes.engine import MAX_ROWS
from hockey.errors import RinkcastError
from hockey.simulator.games import simulate
from rinkcast.console import start_logs

BATCHES = (1, 16, 256, 4096)


class Eager:
    """The network as a user would first call it: no folding, pinned memory or graph."""

    name = "eager PyTorch"

    def __init__(self, bundle):
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.network = Network.of(bundle).to(self.device)

    @torch.no_grad()
    def run(self, *inputs):
        results = self.network(*(torch.from_numpy(part).to(self.device) for part in inputs))
        return tuple(part.cpu().numpy() for part in results)


def seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return median(times)


def steps(bundle):
    engines = [Eager(bundle)]
    for name in RUNTIMES:
        try:
            engines.append(start(bundle, name))
        except RinkcastError as error:
            print(error, file=sys.stderr)
    print(f"| µs a step, by games | {' | '.join(f'{games:,}' for games in BATCHES)} |")
    print("|---" * (len(BATCHES) + 1) + "|")
    for engine in engines:
        # A model gives an engine at most MAX_ROWS at once.
        times = [
            step_seconds(engine, bundle, min(games, MAX_ROWS), 200) * max(1, games / MAX_ROWS)
            for games in BATCHES
        ]
        print(f"| {engine.name} | {' | '.join(f'{each * 1e6:,.0f}' for each in times)} |")


def whole_model():
    model, game = Model.load(), simulate(1)
    state = model.initial_state()

    def rows():
        features = model.features(game.header)
        return [features.opening(), *map(features.step, game.plays)]

    once = rows()
    timings = {
        "loading, ms": seconds(Model.load, 3) * 1e3,
        "features, µs a play": seconds(rows, 50) / len(once) * 1e6,
        "one play, µs": seconds(lambda: model.predict([once[9:10]], [state]), 2000) * 1e6,
        "one game, features included, ms": seconds(lambda: model.predict([rows()], [state]), 50)
        * 1e3,
        "64 games, µs a play": seconds(lambda: model.predict([once] * 64, [state] * 64), 5)
        / (64 * len(once))
        * 1e6,
    }
    print(f"\n| With forecasts, on {model.engine_name} | |\n|---|---|")
    for name, value in timings.items():
        print(f"| {name} | {value:,.1f} |")


if __name__ == "__main__":
    start_logs()
    torch.set_num_threads(1)
    print(f"On {torch.cuda.get_device_name() if torch.cuda.is_available() else 'one CPU core'}\n")
    steps(Bundle.open())
    whole_model()
