"""Whole commands, as users call them: python -m benchmarks.commands"""

import os
import subprocess
import sys
import tarfile
import time
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import psutil

from benchmarks import stage
from tests.night import worker_events
from tests.rig import wait_for

API = "import rinkcast, sys; rinkcast.score(sys.argv[1])"


def timed(command, cwd=None):
    """Seconds, and the peak megabytes of all its processes. Its output is thrown away."""
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=cwd
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            peak = max(peak, sum(one.memory_info().rss for one in [parent, *parent.children()]))
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.2)
    assert process.returncode == 0, command
    return time.perf_counter() - start, peak / 1e6


def report(title, *arguments, runs=5, program="rinkcast"):
    command = [Path(sys.executable).with_name(program), *arguments]
    seconds, megabytes = zip(*(timed(command) for _ in range(runs)), strict=True)
    print(f"{title}: {stage.spread(seconds, 2)} s, {max(megabytes):.0f} MB", flush=True)


def against_the_release(season, folder, rounds=5):
    """A season as a table, by turns."""
    table = folder / "season.parquet"
    ours, theirs = (
        [sys.executable, "-m", one, "score", season, f"--out={table}"]
        for one in ("rinkcast.cli", "streaming.cli")
    )
    ways = {
        "score --out": (ours, None),
        f"score --out, in {stage.RELEASE}": (theirs, stage.release(folder)),
        "rinkcast.score": ([sys.executable, "-c", API, season], None),
    }
    found = {title: [] for title in ways}
    for _, (title, way) in product(range(rounds), ways.items()):
        found[title].append(timed(*way))
        table.unlink(missing_ok=True)
    before = [seconds for seconds, _ in found[f"score --out, in {stage.RELEASE}"]]
    for title, runs in found.items():
        seconds, megabytes = zip(*runs, strict=True)
        ratio = stage.spread(np.divide(before, seconds))
        print(
            f"{title}: {stage.spread(seconds)} s, {ratio} times as fast, {max(megabytes):.0f} MB",
            flush=True,
        )


def main():
    with stage.stage() as new_rig, new_rig() as rig:
        season = stage.unpack_season(rig.folder / "season")
        files = sorted(season.rglob("*.json"))
        report("--help", "--help")
        report("score, one game", "score", files[0])
        report("score, 140 games", "score", *files[:140], runs=3)
        report(f"score, {len(files):,} games", "score", season, runs=1)
        report(
            "score, Stathletes", "score", Path(os.environ["RINKCAST_DATA"], "stathletes"), runs=3
        )
        against_the_release(season, rig.folder)
        for title, some in (("a fifth of the season", files[::5]), ("the season", files)):
            report(f"CSV, {title}", "score", *some, f"--out={rig.folder / title}.csv", runs=1)
        report("season skaters", "season", "skaters", season, runs=1)
        with tarfile.open(Path(os.environ["RINKCAST_DATA"], "pwhl", "games.tar.xz")) as archive:
            archive.extractall(pwhl := rig.folder / "pwhl", filter="data")
        report("score, the PWHL's games", "score", pwhl, runs=3)
        trainer = partial(report, program="rinkcast-trainer")
        trainer("similar", "similar", "mcdavid")
        trainer("similar, from the season", "similar", "mcdavid", "--games", season, runs=1)
        trainer("evaluate", "evaluate", season, "--out", rig.folder / "report.html", runs=1)
        report("replay, one game", "replay", *rig.options, "--speed=max", "--feed=a", files[0])
        report(
            "replay --flood, the season",
            "replay",
            *rig.options,
            "--speed=max",
            "--flood",
            season,
            runs=1,
        )
        worker = rig.worker()
        wait_for(lambda: len(worker_events(worker, "game final")) == len(files), 120)
        time.sleep(1)
        report("tail, the season's records", "tail", *rig.options, "--no-follow", runs=1)


if __name__ == "__main__":
    main()
