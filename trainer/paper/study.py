"""Every system on every seed's split of the games, with each finished run kept on disk."""

import dataclasses
import random
import time
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import structlog
import torch

from engines.bundle import Sizes
from hockey.errors import RinkcastError
from hockey.game import Game
from trainer.dataset import Example, GameBatches, learn_vocabulary, to_example
from trainer.loop import Schedule, fit
from trainer.paper.evaluation import Run, baseline, evaluate
from trainer.paper.identification import Census
from trainer.paper.systems import SYSTEMS, System
from trainer.paper.tasks import Tasks

log = structlog.get_logger()

FORMAT = 2  # of a kept run; raise it when a change to a system or a measure outdates them
BASELINE = "Baseline"
MIN_GAMES = 3
# A batch of a few whole games would hold a few teams, and normalization would subtract them.
PIECE_PLAYS = 48
BATCH_PIECES = 6, 48  # the fewest and the most: a few games still need many steps
LEARNING_RATE, WEIGHT_DECAY = 2e-2, 0.1


class Split(NamedTuple):
    training: list[Example]
    validation: list[Example]
    test: list[Example]


def pieces(examples: Sequence[Example]) -> GameBatches:
    cut = [
        dataclasses.replace(example, rows=rows)
        for example in examples
        for rows in np.array_split(example.rows, -(-len(example.rows) // PIECE_PLAYS))
    ]
    return GameBatches(cut, int(np.clip(len(cut) // 45, *BATCH_PIECES)))


class Study:
    def __init__(
        self,
        games: Sequence[Game],
        epochs: int,
        width: int,
        folder: Path,
        free_nats: float | None = None,
    ) -> None:
        """`free_nats` replaces each variational system's own."""
        games = [game for game in games if any(play.player for play in game.plays)]
        if len(games) < MIN_GAMES:
            raise RinkcastError(
                f"{len(games)} games name their players; training, validation and test need "
                f"{MIN_GAMES} or more"
            )
        games.sort(key=lambda game: game.id)
        self.vocabulary = learn_vocabulary(games)
        self.examples = [to_example(game, self.vocabulary) for game in games]
        self.schedule = Schedule(epochs, LEARNING_RATE, WEIGHT_DECAY)
        self.sizes = Sizes(memory=width, hidden=width)
        self.free_nats = free_nats
        digest = sha256(msgspec.json.encode([self.schedule, self.sizes, free_nats]))
        for example in self.examples:
            digest.update(example.rows.tobytes() + msgspec.json.encode(example.header))
        self.folder = folder / f"v{FORMAT}-{digest.hexdigest()[:12]}"

    def split(self, seed: int) -> Split:
        """80/10/10 by game."""
        games = random.Random(seed).sample(self.examples, len(self.examples))
        tenth = max(1, round(len(games) / 10))
        return Split(games[2 * tenth :], games[tenth : 2 * tenth], games[:tenth])

    def train(self, kind: type[System], split: Split, seed: int) -> Tasks:
        """Keeps the epoch that names players best on validation, if the system names any."""
        torch.manual_seed(seed)
        tasks = Tasks(kind(self.vocabulary, self.sizes))
        if self.free_nats is not None:
            tasks.system.free_nats = self.free_nats
        watched = "guessed" if kind.identifies else "loss"
        schedule = dataclasses.replace(self.schedule, stop_on=watched)
        batches, validation = pieces(split.training), pieces(split.validation)
        validation.size, validation.shuffle = BATCH_PIECES[1], False
        fit(tasks, batches, schedule, validation, label=f"{kind.__name__}, seed {seed}")
        return tasks

    def run(self, name: str, seed: int) -> Run:
        """A system's or the baseline's results."""

        def measure() -> Run:
            began, split = time.process_time(), self.split(seed)
            census = Census(split.training, self.vocabulary)
            if name == BASELINE:
                run = baseline(split.test, census)
            else:
                run = evaluate(self.train(SYSTEMS[name], split, seed), split.test, census)
            run.figures["CPU seconds"] = time.process_time() - began
            return run

        return self.kept(f"{name.replace('/', '')}-{seed}", Run, measure)

    def kept[Result](self, name: str, kind: type[Result], measure: Callable[[], Result]) -> Result:
        """What `measure` gives, from the disk if it has finished before."""
        path = self.folder / f"{name}.json"
        try:
            return msgspec.json.decode(path.read_bytes(), type=kind)
        except (FileNotFoundError, msgspec.DecodeError):  # never begun, or cut off while written
            result = measure()
        self.folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(msgspec.json.encode(result))
        log.info("run finished", run=name)
        return result
