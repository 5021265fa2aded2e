"""Which engine runs a bundle. None is used before it has reproduced the bundle's sample."""

import ctypes

import numpy as np
import structlog

from engines import ENGINE_NAMES, RUNTIMES
from engines.bundle import Bundle
from engines.runtimes.by_size import combined
from engines.runtimes.engine import GRAPH_GAMES, Engine
from hockey.errors import RinkcastError

log = structlog.get_logger()

TOLERANCE = 5e-5  # half of what two workers may differ by
NO_GPU = "PyTorch finds no GPU; it needs one, with NVIDIA's driver 580 or later"


def has_driver() -> bool:
    """Whether NVIDIA's is installed, working or not. Importing torch to ask takes seconds."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def choose(bundle: Bundle, name: str) -> Engine:
    """The engine named; for `auto` the fastest for each call; for `gpu` too, given a GPU."""
    if name not in ENGINE_NAMES:
        raise RinkcastError(f"no engine is named {name!r}; there are {', '.join(ENGINE_NAMES)}")
    if name in RUNTIMES:
        engine = start(bundle, name)
        if name != "onnx" and engine.device == "cpu":
            log.warning("running on the CPU", why=NO_GPU, remedy="--engine gpu refuses to")
        return engine
    engines, causes = _on_gpu(bundle) if name == "gpu" or has_driver() else ([], [])
    if name == "gpu" and not engines:
        raise RinkcastError(f"no engine runs on a GPU here: {'; '.join(causes)}")
    for cause in causes:
        log.warning("engine passed over" if engines else "running on the CPU", why=cause)
    return combined([start(bundle, "onnx"), *engines], bundle)


def _on_gpu(bundle: Bundle) -> tuple[list[Engine], list[str]]:
    """The engines that run on a GPU, and why the others do not."""
    engines, causes = [], []
    for name in ("tensorrt", "torch"):
        try:
            if (engine := start(bundle, name)).device == "cpu":
                raise RinkcastError(NO_GPU)
            engines.append(engine)
        except RinkcastError as error:
            causes.append(str(error))
    return engines, causes


def start(bundle: Bundle, name: str) -> Engine:
    try:
        engine = _construct(bundle, name)
        _check(engine, bundle)
    except ImportError as error:
        raise RinkcastError(
            f"the {name} engine needs {error.name}: pip install 'rinkcast[gpu]'"
        ) from error
    except RinkcastError:
        raise
    except Exception as error:  # the runtimes' errors have no narrower base in common
        cause = str(error).strip().partition("\n")[0]
        raise RinkcastError(f"the {name} engine cannot run {bundle.path}: {cause}") from error
    return engine


def _construct(bundle: Bundle, name: str) -> Engine:
    if name == "onnx":
        from engines.runtimes.onnx import OnnxEngine

        return OnnxEngine(bundle)
    if name == "torch":
        from engines.runtimes.torch import TorchEngine

        return TorchEngine(bundle)
    from engines.runtimes.tensorrt import TensorRTEngine

    return TensorRTEngine(bundle)


def _check(engine: Engine, bundle: Bundle) -> None:
    """One play of each game and then the rest, since a GPU takes another path for each."""
    sample = bundle.sample
    for games in (len(sample["state"]),) if engine.device == "cpu" else GRAPH_GAMES:
        pick = np.arange(games) % len(sample["state"])
        first, state = engine.run(sample["rows"][:1, pick], sample["state"][pick])
        pairs = [(first, sample["outputs"][:1, pick])]
        if games * len(sample["rows"]) <= engine.max_rows:
            rest, state = engine.run(sample["rows"][1:, pick], state)
            pairs += [(rest, sample["outputs"][1:, pick]), (state, sample["new_state"][pick])]
        for ours, expected in pairs:
            if not np.allclose(ours, expected, rtol=TOLERANCE, atol=TOLERANCE):
                raise RinkcastError(
                    f"the {engine.name} engine does not reproduce the sample in {bundle.path}: "
                    f"it is off by {np.abs(ours - expected).max():.2g}"
                )
