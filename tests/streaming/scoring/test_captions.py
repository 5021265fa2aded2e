import numpy as np
import pytest

from streaming.scoring.captions import encode_rows
from streaming.wire import encode


@pytest.mark.parametrize("width", [1, 15, 16, 21, 300])
def test_rows_are_encoded_byte_for_byte_as_their_lists_are(width):
    table = np.random.default_rng(width).normal(size=(4, 2 * width)).astype(np.float32)[:, :width]
    table[0] = 0
    assert [*map(bytes, encode_rows(table))] == [*map(encode, table.tolist())]
