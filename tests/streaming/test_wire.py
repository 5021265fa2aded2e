import math

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hockey.simulator.games import simulate
from streaming import wire
from tests.feeds import clean_feed

PLAY = {"id": "1", "period": 1, "clock": 5, "action": "shot", "side": "home", "outcome": "goal"}


def record(**fields):
    return msgpack.packb({"version": 1, "game": "g", "run": 1} | fields)


def without(field):
    return {key: value for key, value in PLAY.items() if key != field}


BAD = {
    "not msgpack": (b"g", b'{"game": "g"}'),
    "no value": (b"g", None),
    "Expected `object`": (b"g", msgpack.packb([1, 2])),
    "missing required field `period`": (b"g", record(plays=[without("period")])),
    "needs a `side`": (b"g", record(plays=[without("side")])),
    "got `str` - at `$.plays[0].clock`": (b"g", record(plays=[PLAY | {"clock": "0:05"}])),
    "`$.plays[0].x`": (b"g", record(plays=[PLAY | {"x": math.nan}])),
    "`$.plays[0].y`": (b"g", record(plays=[PLAY | {"y": math.inf}])),
    "unknown field `outcom`": (b"g", record(plays=[PLAY | {"outcom": "goal"}])),
    "has the action `shot`": (b"g", record(plays=[without("outcome") | {"action": "Goal"}])),
    "appears twice": (b"g", record(plays=[PLAY], retract=["1"])),
    "`$.run`": (b"g", record(run=1_800_000_000_000_000)),
    "not the record's game": (b"other", record()),
    "the key None": (None, record()),
    "format version 2": (b"g", record(version=2, shifts=[])),
    "the limit is 524,288": (b"g", record(padding=bytes(600_000))),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_record_is_rejected_with_its_cause(cause):
    with pytest.raises(wire.Rejection) as rejection:
        wire.decode_input(*BAD[cause])
    assert cause in str(rejection.value)


def test_records_survive_the_wire():
    for changes in clean_feed(simulate(3)):
        assert wire.decode_input(changes.game.encode(), wire.encode(changes)) == changes


@given(st.data())
def test_damaged_bytes_are_read_or_rejected_and_nothing_else(data):
    value = bytearray(record(plays=[PLAY]))
    start = data.draw(st.integers(0, len(value)))
    value[start : start + data.draw(st.integers(0, 4))] = data.draw(st.binary(max_size=4))
    try:
        assert wire.decode_input(b"g", bytes(value)).game == "g"
    except wire.Rejection as rejection:
        assert wire.encode(str(rejection))


def test_deep_nesting_is_rejected():
    with pytest.raises(wire.Rejection):
        wire.decode_input(b"g", b"\x81\xa1x" + b"\x91" * 100_000 + b"\x00")
