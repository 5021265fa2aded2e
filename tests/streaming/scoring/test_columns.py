import msgpack
import numpy as np
import pytest

from streaming.scoring.columns import Template


@pytest.mark.parametrize("width", [1, 15, 16, 300])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_any_msgpack_reader_finds_the_numbers_in_their_fields(width, kind):
    shape = {"one": float, "many": [float] * width, "pairs": [{"n": int, "p": float}] * 2}
    floats = np.random.default_rng(width).normal(size=(4, width + 3)).astype(kind)
    ints = np.array([[0, 1], [127, 128], [255, 256], [10_000, 7]])
    filled = Template(shape, double=kind is np.float64).fill(floats, ints)
    for fields, (one, *many, p, q), (m, n) in zip(filled, floats.tolist(), ints, strict=True):
        pairs = [{"n": m, "p": p}, {"n": n, "p": q}]
        assert msgpack.unpackb(b"\x83" + fields) == {"one": one, "many": many, "pairs": pairs}
