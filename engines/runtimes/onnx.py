"""The CPU engine. It needs no torch."""

import numpy as np
import onnxruntime

from engines.bundle import GRAPH, Bundle
from engines.runtimes.engine import CPU_ROWS

# A memory plan saves a fifth of a small call. One is kept for each shape, and large ones vary.
PLANNED_PLAYS = 32


def session(graph: bytes, planned: bool = False) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Workers scale by process, and a thread pool spins while it waits.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = planned
    options.log_severity_level = 4  # failures are raised
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class OnnxEngine:
    name, device, max_rows = "onnx", "cpu", CPU_ROWS

    def __init__(self, bundle: Bundle) -> None:
        self._small = session(bundle.files[GRAPH], planned=True)
        self._large = session(bundle.files[GRAPH])

    def run(self, rows: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fitting = self._small if len(rows) * len(state) <= PLANNED_PLAYS else self._large
        outputs, state = fitting.run(["outputs", "new_state"], {"rows": rows, "state": state})
        return outputs, state
