"""msgpack for whole columns of numbers, with no Python number made and freed on the way."""

from collections.abc import Iterator
from typing import Any

import msgpack
import numpy as np

Shape = Any  # `float`, `int`, or a list or dict of shapes

_TAGS = {">f4": b"\xca", ">f8": b"\xcb", ">u2": b"\xcd"}
_packer = msgpack.Packer()


class Template:
    """Some fields of a map, without its header. Each number takes a fixed width."""

    def __init__(self, fields: dict[str, Shape], double: bool) -> None:
        self._types = {float: ">f8" if double else ">f4", int: ">u2"}
        places: dict[type, list[int]] = {float: [], int: []}
        blank = bytearray()
        for piece in [*self._pieces(fields)][1:]:
            if isinstance(piece, type):
                width = np.dtype(self._types[piece]).itemsize
                places[piece] += range(len(blank), len(blank) + width)
                piece = bytes(width)
            blank += piece
        self._blank = np.frombuffer(blank, np.uint8)
        self._places = {kind: np.array(at, np.intp) for kind, at in places.items()}

    def _pieces(self, shape: Shape) -> Iterator[bytes | type]:
        if isinstance(shape, dict):
            yield _packer.pack_map_header(len(shape))
            for key, part in shape.items():
                yield _packer.pack(key)
                yield from self._pieces(part)
        elif isinstance(shape, list):
            yield _packer.pack_array_header(len(shape))
            for part in shape:
                yield from self._pieces(part)
        else:
            yield _TAGS[self._types[shape]]
            yield shape

    def fill(self, floats: np.ndarray, ints: np.ndarray | None = None) -> list[bytes]:
        """For each row. Both are [N, their numbers in the order of the fields]."""
        rows = np.empty((len(floats), len(self._blank)), np.uint8)
        rows[:] = self._blank
        for kind, numbers in ((float, floats), (int, ints)):
            if numbers is not None:
                packed = np.ascontiguousarray(numbers, self._types[kind])
                rows[:, self._places[kind]] = packed.view(np.uint8)
        filled: list[bytes] = rows.view(f"V{len(self._blank)}").ravel().tolist()
        return filled
