"""Buffers, copies and CUDA graphs: all that the PyTorch and TensorRT engines do on a device."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import numpy as np
import structlog
import torch
from torch import Tensor

from engines.bundle import Sizes
from engines.runtimes.engine import GPU_ROWS, GRAPH_GAMES, MAX_GAMES
from hockey.errors import RinkcastError

log = structlog.get_logger()

ALIGNMENT = 64  # floats: TensorRT wants its tensors on 256-byte boundaries


class Tensors(NamedTuple):
    """The arguments and results of `Network.forward`, by their names in the ONNX graph."""

    rows: Tensor
    state: Tensor
    outputs: Tensor
    new_state: Tensor


class Buffer:
    """Pinned host memory and its twin on the device, holding one block by play and one by game."""

    def __init__(self, by_play: int, by_game: int, device: torch.device) -> None:
        self._widths = by_play, by_game
        size = GPU_ROWS * by_play + MAX_GAMES * by_game + ALIGNMENT
        self.host = torch.zeros(size, pin_memory=device.type == "cuda")
        self.array = self.host.numpy()  # the same memory, which NumPy slices faster
        self.device = torch.zeros(size, device=device)

    def spans(self, plays: int, games: int) -> tuple[slice, slice]:
        first = plays * games * self._widths[0]
        second = -(-first // ALIGNMENT) * ALIGNMENT
        return slice(first), slice(second, second + games * self._widths[1])

    def views[Memory: (Tensor, np.ndarray)](
        self, memory: Memory, plays: int, games: int
    ) -> tuple[Memory, Memory]:
        by_play, by_game = self.spans(plays, games)
        return memory[by_play].reshape(plays, games, -1), memory[by_game].reshape(games, -1)


class DeviceEngine:
    """A subclass says how to launch the network on tensors that are already on the device."""

    max_rows = max_plays = GPU_ROWS

    def __init__(self, sizes: Sizes, device: torch.device) -> None:
        self.device = torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"
        self._in = Buffer(sizes.columns, sizes.state, device)
        self._out = Buffer(sizes.outputs, sizes.state, device)
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        self._steps: dict[int, Callable[[], None]] = {}
        if self._stream is not None:
            torch.cuda.synchronize(device)  # the buffers were zeroed on another stream
        # Every graph is captured now, so that no live play waits for one, or finds that it fails.
        with self._on_stream():
            for games in GRAPH_GAMES:
                self._steps[games] = self._step_of(games)

    def launcher(self, tensors: Tensors, lasting: bool) -> Callable[[], None]:
        """What fills the last two of `tensors` from the first two, on the current stream.

        A `lasting` one is kept, and must stay right while others are made and called.
        """
        raise NotImplementedError

    def can_capture(self) -> bool:
        """Whether the newest lasting launcher, which has run once, may go into a CUDA graph."""
        return True

    @property
    def stream_handle(self) -> int:
        return 0 if self._stream is None else self._stream.cuda_stream

    def run(self, rows: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(rows) > self.max_plays:
            parts = []
            for at in range(0, len(rows), self.max_plays):
                outputs, state = self.run(rows[at : at + self.max_plays], state)
                parts.append(outputs)
            return np.concatenate(parts), state
        plays, games, _ = rows.shape
        # Games do not affect each other, so a step may be padded with more of them.
        padded = next(size for size in GRAPH_GAMES if size >= games) if plays == 1 else games
        host_rows, host_state = self._in.views(self._in.array, plays, padded)
        host_rows[:, :games], host_rows[:, games:] = rows, 0
        host_state[:games], host_state[games:] = state, 0
        with self._on_stream():
            if plays == 1:
                self._steps[padded]()
            else:
                self._round_trip(plays, games, lasting=False)()
        if self._stream is not None:
            self._stream.synchronize()
        outputs, new_state = self._out.views(self._out.array, plays, padded)
        return outputs[:, :games].copy(), new_state[:games].copy()

    def _on_stream(self) -> AbstractContextManager[object]:
        return nullcontext() if self._stream is None else torch.cuda.stream(self._stream)

    def _round_trip(self, plays: int, games: int, lasting: bool) -> Callable[[], None]:
        """One copy in, the network, and one copy out."""
        buffers = self._in, self._out
        views = [view for buffer in buffers for view in buffer.views(buffer.device, plays, games)]
        launch = self.launcher(Tensors(*views), lasting)
        sent, received = (buffer.spans(plays, games)[1].stop for buffer in buffers)

        def trip() -> None:
            self._in.device[:sent].copy_(self._in.host[:sent], non_blocking=True)
            launch()
            self._out.host[:received].copy_(self._out.device[:received], non_blocking=True)

        return trip

    def _step_of(self, games: int) -> Callable[[], None]:
        trip = self._round_trip(1, games, lasting=True)
        try:
            return self._captured(trip)
        except (RuntimeError, RinkcastError) as error:
            cause = str(error).strip().partition("\n")[0]
            log.warning("running without a CUDA graph", games=games, cause=cause)
            return self._round_trip(1, games, lasting=True)  # the failure may have spoilt the first

    def _captured(self, trip: Callable[[], None]) -> Callable[[], None]:
        if self._stream is None:
            return trip
        for _ in range(3):  # libraries allocate on their first calls, which a capture forbids
            trip()
        self._stream.synchronize()
        return capture(trip) if self.can_capture() else trip


def capture(work: Callable[[], None]) -> Callable[[], None]:
    """What replays the work, as a CUDA graph. The current stream is usable even if this fails."""
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin(capture_error_mode="thread_local")  # another model may be scoring
    try:
        work()
    finally:
        graph.capture_end()
    return graph.replay
