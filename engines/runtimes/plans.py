"""TensorRT plans: built from a bundle, and stamped with all that they are good for."""

import importlib
import importlib.util
import os
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec
import torch
from msgspec import Struct

from engines.bundle import Bundle
from engines.network.network import Network
from engines.runtimes.engine import GPU_ROWS, MAX_GAMES
from hockey.errors import RinkcastError
from hockey.files import draft_of

FORMAT = 2
RTX = "tensorrt_rtx"
ANY_RTX = "any RTX card"  # such a plan is compiled for the card when it is loaded
RTX_CAPABILITIES = ((8, 0), (8, 6), (8, 9), (12, 0), (12, 1))
# TensorRT sets memory aside for the most plays times the most games.
MAX_STEPS = GPU_ROWS // MAX_GAMES
TYPICAL_PLAYS, TYPICAL_GAMES = 32, 16


class Stamp(Struct, frozen=True):
    format: int
    bundle: str
    library: str
    version: str
    gpu: str


class Plan(Struct, frozen=True):
    stamp: Stamp
    sha256: str
    step: bytes  # a serialized engine for one play of each game, with no loop
    stretch: bytes  # and one for several

    @classmethod
    def of(cls, stamp: Stamp, step: bytes, stretch: bytes) -> "Plan":
        return cls(stamp, sha256(step + stretch).hexdigest(), step, stretch)


def library() -> ModuleType:
    """TensorRT, or its RTX edition, which has the same interface and builds without a GPU."""
    for name in ("tensorrt", RTX) if torch.cuda.is_available() else (RTX, "tensorrt"):
        if importlib.util.find_spec(name):
            return importlib.import_module(name)
    raise RinkcastError(
        "TensorRT is not installed: pip install 'rinkcast[gpu]', or 'rinkcast[rtx]' for an RTX card"
    )


@cache
def logger(trt: ModuleType) -> Any:
    """TensorRT keeps the first logger that it is given, for the life of the process."""
    return trt.Logger(trt.Logger.ERROR)


def stamp(bundle: Bundle, trt: ModuleType) -> Stamp:
    """What a plan must have been built for, to run here."""
    gpu = ANY_RTX
    if trt.__name__ != RTX:
        if not torch.cuda.is_available():
            raise RinkcastError("TensorRT builds on the GPU that will run it, and none is found")
        major, minor = torch.cuda.get_device_capability()
        gpu = f"{torch.cuda.get_device_name()} ({major}.{minor})"
    return Stamp(FORMAT, bundle.id, trt.__name__, trt.__version__, gpu)


def plan_path(stamp: Stamp) -> Path:
    """Outside the bundle, which may be read-only, or shared by machines with other cards."""
    cache_home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("RINKCAST_PLAN_DIR") or cache_home / "rinkcast" / "plans")
    return folder / f"{stamp.bundle}-{sha256(msgspec.json.encode(stamp)).hexdigest()[:12]}.plan"


def graph_of(bundle: Bundle, plays: int) -> bytes:
    """The ONNX graph for one play of each game, or for any number."""
    rows, state = (torch.from_numpy(bundle.sample[name]) for name in ("rows", "state"))
    return Network.of(bundle).to_onnx(rows[:plays], state)


def parse(trt: ModuleType, builder: Any, graph: bytes) -> tuple[Any, Any]:
    """TensorRT's network, and the parser, which owns its weights."""
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger(trt))
    if not parser.parse(graph):
        raise RinkcastError(f"TensorRT cannot read the model: {parser.get_error(0)}")
    return network, parser


def _compile(trt: ModuleType, bundle: Bundle, most_plays: int) -> bytes:
    builder = trt.Builder(logger(trt))
    network, _parser = parse(trt, builder, graph_of(bundle, most_plays))
    profile, columns = builder.create_optimization_profile(), bundle.manifest.sizes.columns
    shapes = (1, 1), (min(most_plays, TYPICAL_PLAYS), TYPICAL_GAMES), (most_plays, MAX_GAMES)
    profile.set_shape("rows", *((plays, games, columns) for plays, games in shapes))
    profile.set_shape("state", *((games, bundle.manifest.sizes.state) for _, games in shapes))
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    config.clear_flag(trt.BuilderFlag.TF32)  # it keeps three digits, and workers must agree to four
    if trt.__name__ == RTX:
        config.set_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION)  # or it cannot be captured
    serialized = builder.build_serialized_network(network, config)
    if serialized is None:
        raise RinkcastError(f"TensorRT could not build {bundle.path}; its own log above says why")
    return bytes(serialized)


def build(bundle: Bundle) -> Path:
    """Compiles the bundle's network, and stores the plan where the engine looks for it."""
    trt = library()
    built_for = stamp(bundle, trt)
    plan = Plan.of(built_for, _compile(trt, bundle, 1), _compile(trt, bundle, MAX_STEPS))
    with draft_of(path := plan_path(built_for)) as draft:
        draft.write_bytes(msgspec.msgpack.encode(plan))
    return path


def load(wanted: Stamp) -> Plan:
    """The plan with exactly this stamp. TensorRT never sees any other."""
    path, remedy = plan_path(wanted), "run `rinkcast-trainer build` on this machine"
    if not path.is_file():
        raise RinkcastError(
            f"no TensorRT plan in {path.parent} for model {wanted.bundle}, {wanted.library} "
            f"{wanted.version} and {wanted.gpu}; {remedy}"
        )
    try:
        plan = msgspec.msgpack.decode(path.read_bytes(), type=Plan)
    except msgspec.DecodeError as error:
        raise RinkcastError(f"{path}: damaged ({error}); {remedy}") from error
    for field in Stamp.__struct_fields__:
        if (was := getattr(plan.stamp, field)) != (now := getattr(wanted, field)):
            raise RinkcastError(f"{path}: built for {field} {was}, not {now}; {remedy}")
    if plan != Plan.of(plan.stamp, plan.step, plan.stretch):
        raise RinkcastError(f"{path}: damaged (wrong checksum); {remedy}")
    return plan
