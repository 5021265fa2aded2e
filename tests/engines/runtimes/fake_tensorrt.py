"""TensorRT's runtime, for machines that cannot run it: ONNX Runtime behind the same calls.

It reads and writes through the addresses that it is given, as TensorRT does, and every call must
fit a signature of the real module.
"""

import ast
import ctypes
import re
from math import prod
from types import SimpleNamespace

import numpy as np

from engines.runtimes.engine import MAX_GAMES
from engines.runtimes.onnx import OnnxEngine
from engines.runtimes.plans import MAX_STEPS

KINDS = {"str": str, "tuple": tuple, "list": list, "SupportsInt": int, "Buffer": bytes}
KINDS["IRuntimeConfig"] = SimpleNamespace


def held_to(real):
    """pybind11 keeps a method's signatures in its docstring."""

    def signatures(name):
        for line in re.findall(rf"{name}\(self: .*\) -> ", getattr(real, name).__doc__):
            text = re.sub(r"<[^>]*>", "None", line.removesuffix(" -> "))
            arguments = ast.parse(f"def {text}: pass").body[0].args
            kinds = [ast.unparse(argument.annotation) for argument in arguments.args[1:]]
            yield [kind.split(".")[-1] for kind in kinds], len(kinds) - len(arguments.defaults)

    def checked(name, method):
        def call(self, *values):
            assert any(
                required <= len(values) <= len(kinds)
                and all(
                    isinstance(v, KINDS.get(k, ())) for v, k in zip(values, kinds, strict=False)
                )
                for kinds, required in signatures(name)
            ), f"{real.__name__}.{name} takes no {values}"
            return method(self, *values)

        return call

    def hold(double):
        for name, method in list(vars(double).items()):
            if not name.startswith("_"):
                setattr(double, name, checked(name, method))
        return double

    return hold


def runtime(trt, bundle, journal):
    """A stand-in for `trt.Runtime`. `journal` gets each plan, and set to fail, calls fail."""
    network, sizes = OnnxEngine(bundle), bundle.manifest.sizes

    @held_to(trt.IExecutionContext)
    class Context:
        def __init__(self, most_plays):
            self._shapes, self._addresses, self._most_plays = {}, {}, most_plays

        def set_input_shape(self, name, shape):
            self._shapes[name] = shape
            most = {"rows": (self._most_plays, MAX_GAMES), "state": (MAX_GAMES,)}[name]
            return all(1 <= size <= limit for size, limit in zip(shape[:-1], most, strict=True))

        def set_tensor_address(self, name, memory):
            self._addresses[name] = memory
            return True

        def execute_async_v3(self, stream_handle):
            if journal.failing:
                return False
            plays, games, _ = self._shapes["rows"]
            shapes = self._shapes | {
                "outputs": (plays, games, sizes.outputs),
                "new_state": self._shapes["state"],
            }
            at = self._addresses
            assert (at["state"] - at["rows"]) % 256 == (at["new_state"] - at["outputs"]) % 256 == 0
            rows, state, outputs, new_state = (
                np.ctypeslib.as_array(
                    (ctypes.c_float * prod(shape)).from_address(at[name])
                ).reshape(shape)
                for name, shape in shapes.items()
            )
            outputs[:], new_state[:] = network.run(rows, state)
            return True

        def is_stream_capturable(self, stream):
            return True

    @held_to(trt.ICudaEngine)
    class Engine:
        def __init__(self, most_plays):
            self._most_plays = most_plays

        def create_runtime_config(self):
            return SimpleNamespace()

        def create_execution_context(self, config=None):
            assert config is None or all(hasattr(trt.IRuntimeConfig, key) for key in vars(config))
            return Context(self._most_plays)

    @held_to(trt.Runtime)
    class Runtime:
        def __init__(self, logger):
            assert isinstance(logger, trt.ILogger)

        def deserialize_cuda_engine(self, serialized_engine):
            journal.plans.append(serialized_engine)
            return Engine(1 if len(journal.plans) % 2 else MAX_STEPS)

    return Runtime
