"""A season learned week by week, against models retrained from nothing.

    RINKCAST_DATA=... python -m benchmarks.updating WORK

Each week is scored before it is learned. WORK keeps the bundles, so that a second run is quick.
"""

import argparse
import os
import tarfile
import time
from collections import Counter, defaultdict
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from engines.bundle import Bundle
from engines.model import Model
from hockey.feeds import read_games
from hockey.vocabulary import game_date
from rinkcast.api import log_as_a_library
from trainer.evaluation.intervals import ratio
from trainer.train import Recipe, train
from trainer.updating.trial import MEASURES, losses
from trainer.updating.update import update

EARLIER, SEASON = ("2018", "2019", "2020"), "2022"
LAST_REGULAR_DAY = date(2023, 4, 14)
TWO_MONTHS = 9  # weeks
RETRAIN_WEEKS = 4


def season(work, year):
    if not (folder := work / "games" / year).exists():
        with tarfile.open(Path(os.environ["RINKCAST_DATA"], "nhl", f"train-{year}.tar.xz")) as tar:
            tar.extractall(folder, filter="data")
    return list(read_games([folder]))


def from_nothing(work, name, games):
    if not (work / name).exists():
        train(games(), work / name, Recipe(validation=0))
    return Model.load(work / name, "onnx")


def unknown_share(model, games):
    known = [
        play.player in players
        for game in games
        for players in [model.bundle.vocabulary.players_in(game.header)]
        for play in game.plays
        if play.player
    ]
    return len(known) - sum(known), len(known)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("work", type=Path)
    parser.add_argument("--days", type=int, default=7, help="between updates")
    work, days = (options := parser.parse_args()).work, options.days
    log_as_a_library()
    torch.set_num_threads(1)
    threadpool_limits(1)

    def earlier():
        return [game for year in EARLIER for game in season(work, year)]

    games, start = season(work, SEASON), from_nothing(work, "start", earlier)
    first = min(game_date(game.header) for game in games)
    spells = defaultdict(list)
    for game in games:
        spells[(game_date(game.header) - first).days // days].append(game)

    serving, so_far, seconds, decisions = start, [], [], Counter()
    scored, unknown = {}, {}
    for number, spell in sorted(spells.items()):
        for game in spell:
            scored[game.id], unknown[game.id] = (
                losses(serving, [game]),
                unknown_share(serving, [game]),
            )
        so_far += spell
        began = time.perf_counter()
        verdict, candidate = update(serving.bundle, so_far, work / f"workshop-{days}")
        seconds.append(time.perf_counter() - began)
        decisions[verdict.decision] += 1
        print(f"{number:3} {len(spell):3} games {seconds[-1]:5.1f} s  {verdict.why}", flush=True)
        if candidate:
            serving = Model.load(candidate.path, "onnx")
    print(
        f"{dict(decisions)}; an update took {np.median(seconds):.1f} s, at most {max(seconds):.1f}"
    )

    def retrained(game):
        """On all games up to the latest of the days on which that is done."""
        weeks = (game_date(game.header) - opening).days // 7
        day = opening + timedelta(weeks=weeks - weeks % RETRAIN_WEEKS)
        if day not in models:
            before = [one for one in games if game_date(one.header) < day]
            models[day] = from_nothing(work, f"retrained-{day}", lambda: earlier() + before)
        return losses(models[day], [game])

    last, models = max(game_date(game.header) for game in games), {}
    opening = LAST_REGULAR_DAY - timedelta(weeks=TWO_MONTHS, days=-1)
    for name, end in ("of the regular season", LAST_REGULAR_DAY), ("of all", last):
        window = [g for g in games if 0 <= (end - game_date(g.header)).days < 7 * TWO_MONTHS]
        lacking, plays = np.sum([unknown[game.id] for game in window], 0)
        print(f"The last two months {name}: {len(window)} games, {lacking / plays:.2%} unknown")
        ours, counts = np.concatenate([scored[game.id] for game in window], 1)
        theirs = np.concatenate([retrained(game).sums for game in window])
        stale = losses(start, window).sums
        for at, measure in enumerate(MEASURES):
            updated, fresh, old = (
                each[:, at].sum() / counts[:, at].sum() for each in (ours, theirs, stale)
            )
            gap = ratio(ours[:, at] - theirs[:, at], counts[:, at])
            print(
                f"  {measure:16} updated {updated:.4f}  retrained {fresh:.4f}  never updated "
                f"{old:.4f}  gap {gap.value:+.4f} ({gap.low:+.4f} to {gap.high:+.4f})"
            )
    print(f"The bundle grew from {size(start.bundle):.1f} to {size(serving.bundle):.1f} MB")


def size(bundle: Bundle):
    return sum(map(len, bundle.files.values())) / 1e6


if __name__ == "__main__":
    main()
