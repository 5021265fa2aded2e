"""The TensorRT engine: deserialize, bind addresses, enqueue."""

from collections.abc import Callable
from typing import Any

import torch

from engines.bundle import Bundle
from engines.runtimes import plans
from engines.runtimes.device import DeviceEngine, Tensors
from hockey.errors import RinkcastError


def gpu(rtx: bool) -> torch.device:
    if not torch.cuda.is_available():
        raise RinkcastError("the tensorrt engine needs an NVIDIA GPU, and PyTorch finds none")
    if rtx and torch.cuda.get_device_capability() not in plans.RTX_CAPABILITIES:
        raise RinkcastError(
            f"TensorRT for RTX does not run on the {torch.cuda.get_device_name()}: "
            "pip install 'rinkcast[gpu]'"
        )
    return torch.device("cuda")


class TensorRTEngine(DeviceEngine):
    name, max_plays = "tensorrt", plans.MAX_STEPS

    def __init__(self, bundle: Bundle) -> None:
        trt = plans.library()
        self._rtx = trt.__name__ == plans.RTX
        device = gpu(self._rtx)
        plan = plans.load(plans.stamp(bundle, trt))
        self._runtime = trt.Runtime(plans.logger(trt))  # it must outlive the engine
        self._step, self._stretch = map(
            self._runtime.deserialize_cuda_engine, (plan.step, plan.stretch)
        )
        _require(self._step is not None and self._stretch is not None, "load its plan")
        self._config = None
        if self._rtx:  # or a graph would keep the slow kernels that stand in until these are built
            self._config = self._step.create_runtime_config()
            eager = trt.DynamicShapesKernelSpecializationStrategy.EAGER
            self._config.dynamic_shapes_kernel_specialization_strategy = eager
        # A CUDA graph holds on to its context's shapes and memory, so each has its own.
        self._contexts: list[Any] = []
        self._shared = self._context(self._stretch)
        super().__init__(bundle.manifest.sizes, device)

    def _context(self, engine: Any, config: Any = None) -> Any:
        self._contexts.append(engine.create_execution_context(*filter(None, [config])))
        _require(self._contexts[-1] is not None, "create an execution context")
        return self._contexts[-1]

    def launcher(self, tensors: Tensors, lasting: bool) -> Callable[[], None]:
        context = self._context(self._step, self._config) if lasting else self._shared
        for name, tensor in tensors._asdict().items():
            if name in ("rows", "state"):
                _require(context.set_input_shape(name, tuple(tensor.shape)), f"shape `{name}`")
            _require(context.set_tensor_address(name, tensor.data_ptr()), f"bind `{name}`")
        return lambda: _require(context.execute_async_v3(self.stream_handle), "run the network")

    def can_capture(self) -> bool:
        return not self._rtx or self._contexts[-1].is_stream_capturable(self.stream_handle)


def _require(done: bool, what: str) -> None:
    """TensorRT logs a failure and returns, leaving the last call's numbers in the buffers."""
    if not done:
        raise RinkcastError(f"TensorRT could not {what}")
