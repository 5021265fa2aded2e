"""rinkcast against its peers, interleaved: python -m benchmarks.race [--rounds N] [NAME...]"""

import argparse
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from benchmarks import stage

CONTENDERS = {
    "rinkcast": None,
    "floor": ["floor"],
    "batched": ["batched"],
    "faust": ["plain_faust"],
    "quix": ["quix", "at-least-once"],
    "quix-exactly-once": ["quix", "exactly-once"],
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
            environment = os.environ | {
                "PYTHONPATH": str(Path(__file__).parents[1]),
                "OPENBLAS_NUM_THREADS": "1",
            }
            process = rig.spawn(command, cwd=rig.folder, env=environment, stdout=subprocess.DEVNULL)
        else:
            process = rig.worker()
        stage.warm_up(rig, games)
        yield rig, process
        process.kill()


def heat(new_rig, name, games):
    """One contender's figure in every row."""
    figures = {}
    with contender(new_rig, name, "latency", games) as (rig, _):
        for rate, seconds in RATES.items():
            waits = stage.delays(rig, stage.night(games[:16], int(rate * seconds)), rate)
            figures[f"{rate}/s, p50 ms"], figures[f"{rate}/s, p99 ms"] = stage.percentiles(waits)
    with contender(new_rig, name, "throughput", games) as (rig, process):
        long_game = stage.renamed([stage.lengthened(games[0], 5000 // len(games[0].plays))])
        figures[LONG_GAME] = stage.throughput(rig, process, long_game)
        figures[BACKLOG] = stage.throughput(rig, process, stage.renamed(games), seconds=7)
    return figures


def chart(medians, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 2.6), layout="constrained")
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
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", help="write a PNG here")
    options = parser.parse_args()
    games, results = stage.real_games(256), defaultdict(lambda: defaultdict(list))
    with stage.stage() as new_rig:
        for name in {"rinkcast", "quix-exactly-once"} & set(options.names):  # warms Kafka's JVM
            with contender(new_rig, name, "latency", games) as (rig, _):
                stage.delays(rig, stage.night(games[:64], 8000), 800)
        for _ in range(options.rounds):
            for name in options.names:
                figures = heat(new_rig, name, games)
                print(
                    name, {row: round(float(n), 1) for row, n in figures.items()}, file=sys.stderr
                )
                for row, figure in figures.items():
                    results[row][name].append(figure)
    medians = {
        row: {name: statistics.median(figures) for name, figures in by_name.items()}
        for row, by_name in results.items()
    }
    print("| Median (rinkcast ÷ it) |", " | ".join(options.names), "|")
    print("|---" * (len(options.names) + 1) + "|")
    for row, by_name in medians.items():
        cells = [
            f"{figure:,.{1 if 'ms' in row else 0}f}"
            + (f" ({by_name['rinkcast'] / figure:.2f}×)" if name != "rinkcast" in by_name else "")
            for name, figure in by_name.items()
        ]
        print(f"| {row} |", " | ".join(cells), "|")
    if options.chart:
        chart(medians, options.chart)


if __name__ == "__main__":
    main()
