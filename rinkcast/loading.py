"""Getting a published bundle ready to run, beside a worker that goes on scoring."""

import subprocess
import tempfile
from pathlib import Path

from engines.bundle import Bundle
from engines.model import Model
from engines.runtimes.by_size import combined
from engines.runtimes.choice import start
from engines.runtimes.engine import Engine
from hockey.errors import RinkcastError
from hockey.simulator.games import simulate
from rinkcast.console import TRAINER
from streaming import wire
from streaming.records import Changes
from streaming.scoring.game_state import GameState
from streaming.scoring.scorer import Scorer

BUILD_SECONDS = 600


def load_published(bundle: Bundle, engine: str) -> Model:
    """`engine` is a running model's `engine_name`."""
    return checked(
        Model(bundle, combined([_started(bundle, name) for name in engine.split("+")], bundle))
    )


def _started(bundle: Bundle, name: str) -> Engine:
    try:
        return start(bundle, name)
    except RinkcastError:
        if name != "tensorrt":
            raise
    _build_plan(bundle)
    return start(bundle, name)


def checked(model: Model) -> Model:
    """An engine's own check covers the network alone. This plays a game through all of it."""
    game, scorer = simulate(0), Scorer(model)
    changes = Changes(wire.VERSION, game.id, 0, game.header, tuple(game.plays[:40]))
    scorer.apply(GameState(game.id, 0), changes, 0)
    try:
        for packed in scorer.flush():
            packed.records()
    except (FloatingPointError, *wire.UNREADABLE) as error:
        raise RinkcastError(f"{model.bundle.path} gives impossible numbers: {error}") from error
    return model


def _build_plan(bundle: Bundle) -> None:
    """In a process of its own, whose gigabytes and crashes are not the worker's."""
    with tempfile.TemporaryDirectory() as folder:
        bundle.save(path := Path(folder, "bundle"))
        command = [*TRAINER, "build", f"--model={path}"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=BUILD_SECONDS)
    if done.returncode:
        cause = done.stderr.strip()[-300:] or f"the builder ended with status {done.returncode}"
        raise RinkcastError(f"its TensorRT plan cannot be built: {cause}")
