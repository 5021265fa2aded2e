"""A step and whole games in each engine that can run here: python -m benchmarks.engines"""

import sys
import time
from collections.abc import Callable
from statistics import median

import numpy as np
import torch

from engines import RUNTIMES
from engines.bundle import Bundle
from engines.model import Model
from engines.network.network import Network
from engines.runtimes.by_size import call_seconds
from engines.runtimes.choice import choose, start
from engines.runtimes.engine import MAX_GAMES
from hockey.errors import RinkcastError
from hockey.features import COLUMNS, as_array
from hockey.simulator.games import simulate
from rinkcast.console import start_logs

BATCHES = (1, 16, 256, 4096)
WHOLE_GAMES, PLAYS = (1, 16, 200), 320


class Eager:
    """The network as a user would first call it: no folding, pinned memory or graph."""

    name = "eager PyTorch"
    max_rows = sys.maxsize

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
    engines.append(choose(bundle, "auto"))
    names = [engine.name for engine in engines[:-1]] + [f"auto ({engines[-1].name})"]
    titles = [f"step of {games:,}, µs" for games in BATCHES]
    titles += [f"{games} whole, ms (speed against onnx)" for games in WHOLE_GAMES]
    print(f"| Games | {' | '.join(titles)} |\n" + "|---" * (len(titles) + 1) + "|")
    whole = [[whole_games(engine, bundle, games) for games in WHOLE_GAMES] for engine in engines]
    for name, engine, times in zip(names, engines, whole, strict=True):
        cells = [
            f"{call_seconds(engine, bundle, 1, min(games, MAX_GAMES), 200) * calls * 1e6:,.0f}"
            for games in BATCHES
            for calls in [max(1, games / MAX_GAMES)]
        ]
        for ours, core in zip(times, whole[names.index("onnx")], strict=True):
            cells.append(f"{ours * 1e3:,.1f} ({core / ours:.1f}×)")
        print(f"| {name} | {' | '.join(cells)} |")


def whole_games(engine, bundle, games):
    """Seconds in the engine, in calls of the size that a model would make."""
    game = simulate(1)
    features = Model(bundle, engine).features(game.header)
    rows = np.resize(as_array(map(features.step, game.plays)), (PLAYS, len(COLUMNS)))
    rows, at_once = np.repeat(rows[:, None], games, 1), min(PLAYS, engine.max_rows // games)

    def run():
        state = np.zeros((games, bundle.manifest.sizes.state), np.float32)
        for at in range(0, PLAYS, at_once):
            state = engine.run(rows[at : at + at_once], state)[1]

    return seconds(run, 7)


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
