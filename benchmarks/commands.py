"""Whole commands, as users call them: python -m benchmarks.commands"""

import os
import subprocess
import sys
import tarfile
import time
from functools import partial
from pathlib import Path

from benchmarks import stage
from tests.night import worker_events
from tests.rig import wait_for


def timed(program, arguments):
    """Seconds and peak megabytes of a command whose output is thrown away."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [Path(sys.executable).with_name(program), *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def report(title, *arguments, runs=5, program="rinkcast"):
    seconds, megabytes = sorted(timed(program, arguments) for _ in range(runs))[runs // 2]
    print(f"{title}: {seconds:.2f} s, {megabytes:.0f} MB", flush=True)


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
        table = rig.folder / "season.parquet"
        report("score --out Parquet, the season", "score", season, f"--out={table}", runs=1)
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
