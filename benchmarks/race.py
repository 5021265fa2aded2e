"""rinkcast against its peers, interleaved: python -m benchmarks.race [--rounds N] [NAME...]"""

import argparse
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks import stage
from benchmarks.stage import RELEASE

ROOT = Path(__file__).parents[1]
CONTENDERS = {
    "floor": ["floor"],
    "rinkcast": None,
    "batched": ["batched"],
    RELEASE: None,
    "quix": ["quix", "at-least-once"],
    "quix-exactly-once": ["quix", "exactly-once"],
    "faust": ["plain_faust"],
}
BACKLOG, LONG_GAME = "256 games, plays/s", "one long game, plays/s"
RATES = {200: 10, 2000: 2}  # plays a second, and for how many seconds


@contextmanager
def contender(new_rig, name, goal, games):
    with new_rig() as rig:
        if CONTENDERS[name]:
            module, *modes = CONTENDERS[name]
            place = rig.cluster.brokers, rig.cluster.prefix
            command = [sys.executable, "-m", f"benchmarks.peers.{module}", *place, *modes, goal]
            environment = os.environ | {"PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1"}
            process = rig.spawn(command, cwd=rig.folder, env=environment, stdout=subprocess.DEVNULL)
        elif name == RELEASE:
            command = [sys.executable, "-m", "streaming.cli", "worker", *rig.options]
            process = rig.ready(rig.spawn(command, cwd=stage.release(rig.folder)))
        else:
            process = rig.worker()
        stage.warm_up(rig, games)
        yield rig, process
        process.kill()


def latency(new_rig, name, games):
    figures = {}
    with contender(new_rig, name, "latency", games) as (rig, _):
        for rate, seconds in RATES.items():
            waits = stage.delays(rig, stage.night(games[:16], int(rate * seconds)), rate)
            figures[f"{rate}/s, p50 ms"], figures[f"{rate}/s, p99 ms"] = stage.percentiles(waits)
    return figures


def backlog(new_rig, name, games):
    with contender(new_rig, name, "throughput", games) as (rig, process):
        long_game = stage.renamed([stage.lengthened(games[0], 5000 // len(games[0].plays))])
        return {
            LONG_GAME: stage.throughput(rig, process, long_game, seconds=7),
            BACKLOG: stage.throughput(rig, process, stage.renamed(games), seconds=7),
        }


def as_of_the_release(game):
    """Without the fields that it would refuse. The league is still known by its teams."""
    plays = [replace(play, assists=()) for play in game.plays]
    return replace(game, header=replace(game.header, league=None), plays=plays)


def chart(medians, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3), layout="constrained")
    panels = {BACKLOG: "{:,.0f}", "200/s, p50 ms": "{:.1f}", "200/s, p99 ms": "{:.1f}"}
    for axes, (row, style) in zip(figure.subplots(1, 3, sharey=True), panels.items(), strict=True):
        names = list(medians[row])[::-1]
        colours = ["#c8102e" if name == "rinkcast" else "#9aa5b1" for name in names]
        bars = axes.barh(names, [medians[row][name] for name in names], color=colours)
        axes.bar_label(bars, fmt=style.format, padding=3)
        axes.set(title=row, xticks=[], xmargin=0.25)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CONTENDERS))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--chart", help="write a PNG here")
    options = parser.parse_args()
    games = [*map(as_of_the_release, stage.real_games(256))]
    results = defaultdict(lambda: defaultdict(list))
    with stage.stage() as new_rig:
        for name in {"rinkcast", "quix-exactly-once"} & set(options.names):  # warms Kafka's JVM
            with contender(new_rig, name, "latency", games) as (rig, _):
                stage.delays(rig, stage.night(games[:64], 8000), 800)
        for _, heat, name in product(range(options.rounds), (backlog, latency), options.names):
            figures = heat(new_rig, name, games)
            print(name, {row: round(float(n), 1) for row, n in figures.items()}, file=sys.stderr)
            for row, figure in figures.items():
                results[row][name].append(figure)
    medians = {
        row: {name: statistics.median(figures) for name, figures in by_name.items()}
        for row, by_name in results.items()
    }
    print("| Median (least–most) |", " | ".join(results), "|\n" + "|---" * (len(results) + 1) + "|")
    for name in options.names:
        cells = [stage.spread(by_name[name], int("ms" in row)) for row, by_name in results.items()]
        print(f"| {name} |", " | ".join(cells), "|")
    for name in options.names:
        if name != "rinkcast" in options.names:
            ratios = [np.divide(by_name["rinkcast"], by_name[name]) for by_name in results.values()]
            print(f"| rinkcast ÷ {name} |", " | ".join(stage.spread(one, 2) for one in ratios), "|")
    if options.chart:
        chart(medians, options.chart)


if __name__ == "__main__":
    main()
