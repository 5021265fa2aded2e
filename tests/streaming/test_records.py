import json
import subprocess
from pathlib import Path

import msgspec
import pytest
from jsonschema import Draft202012Validator

from rinkcast.console import RINKCAST
from streaming import wire
from streaming.records import KINDS, Check
from tests.feeds import changes
from tests.streaming.gateway.studio import goal_in, opening
from tests.streaming.worker.test_partition import Partition

DOCS = Path(__file__).parents[2] / "docs"
SCHEMA = json.loads((DOCS / "records.schema.json").read_bytes())


@pytest.fixture(scope="module")
def traffic(model):
    """Input records, and outputs of every kind."""
    game, partition = opening(), Partition(model)
    inputs = [
        changes(game, plays=(goal_in(game),)),
        changes(game, header=game.header, plays=tuple(game.plays), heartbeat=5, check=Check(1)),
        changes(game, retract=("goal",)),
        changes(game, 0),
    ]
    return inputs, [record for one in inputs for record in partition.send(one)]


def test_the_published_schema_is_the_one_that_the_command_prints():
    assert json.loads(subprocess.check_output([*RINKCAST, "schema"])) == SCHEMA


def test_every_record_fits_the_schema_and_a_wrong_one_does_not(traffic):
    inputs, outputs = traffic
    validator = Draft202012Validator(SCHEMA)
    assert {record["kind"] for record in outputs} == set(KINDS)
    for record in (*inputs, *outputs):
        plain = json.loads(msgspec.json.encode(record))
        validator.validate(plain)
        assert not validator.is_valid(plain | {"game": 7})


def test_every_output_decodes_to_its_struct_and_back(traffic):
    for record in traffic[1]:
        typed = wire.decode_output(KINDS[record["kind"]][1], wire.encode(record))
        assert wire.decode_map(wire.encode(typed)) == record


def test_the_manual_names_every_field():
    page = (DOCS / "wire.md").read_text()
    fields = {name for part in SCHEMA["$defs"].values() for name in part["properties"]}
    assert [name for name in sorted(fields) if f"`{name}`" not in page] == []
