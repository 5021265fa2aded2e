import json
import random
from pathlib import Path

import pytest
from msgspec.structs import replace

from hockey.changes import digest
from hockey.errors import RinkcastError
from hockey.feeds import own, read_file
from hockey.game import MAX_PLAYS, Game, Play
from hockey.rink import Rink
from hockey.scoreboard import Scoreboard
from hockey.simulator.games import simulate
from streaming import wire

GAME = simulate(3)
TEXT = own.encode(GAME).decode()
FIELDS = json.loads(TEXT)
PLAYS = FIELDS["plays"]
HOME_GOALS = Scoreboard(GAME.header.rules, GAME.plays).home_goals


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "game.json"
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return read_file(path)

    return read


def without(name):
    return {key: value for key, value in FIELDS.items() if key != name}


def test_a_file_is_an_input_record_that_needs_no_run(read):
    assert "run" not in FIELDS
    assert read(TEXT) == [GAME]
    record = FIELDS | {"run": 7, "heartbeat": 5, "retract": [], "check": None}
    assert read(record) == [GAME]
    assert wire.decode_input(GAME.id.encode(), wire.encode(record)).header == GAME.header


def test_the_order_of_keys_and_plays_is_free(read):
    shuffled = FIELDS | {"plays": random.Random(0).sample(PLAYS, len(PLAYS))}
    assert read(dict(reversed(shuffled.items()))) == [GAME]
    assert read("\ufeff\r\n" + json.dumps(shuffled, indent=2, sort_keys=True)) == [GAME]


@pytest.mark.parametrize("word", ["homeTeam", "pbp_raw", "summary_raw", ',{"id":'])
def test_its_text_never_makes_it_a_providers_file(read, word):
    game = Game(word, replace(GAME.header, venue=word), GAME.plays)
    assert read(own.encode(game).decode()) == [game]


def test_a_providers_file_is_not_taken_for_one():
    nhl = json.loads((Path(__file__).parent / "cases/goals-only.json").read_text())
    assert not own.recognises(json.dumps({"extra": FIELDS} | nhl))


def test_a_check_that_holds_and_a_game_under_way_are_read(read):
    check = {
        "plays": len(PLAYS),
        "home_goals": HOME_GOALS,
        "digest": digest(GAME.header, GAME.plays),
    }
    assert read(FIELDS | {"check": check, "plays": PLAYS[::-1]}) == [GAME]
    assert read(FIELDS | {"plays": PLAYS[:50]})[0].plays == GAME.plays[:50]
    assert read(without("plays"))[0].plays == []


LATE_GOALS = [
    {"id": f"ot{n}", "period": 4, "clock": n, "action": "shot", "side": "home", "outcome": "goal"}
    for n in (298, 299)
]
METRIC = json.loads(
    own.encode(replace(GAME, header=replace(GAME.header, rink=Rink(60, 30, "metres"))))
)
FAULTS = {
    "no `header`": without("header"),
    "missing required field `version`": without("version"),
    "format version 2": FIELDS | {"version": 2, "shifts": []},
    "Expected `int`, got `str` - at `$.version`": FIELDS | {"version": "1"},
    "unknown field `play`": without("plays") | {"play": PLAYS},
    "unknown field `outcom` - at `$.plays[0]`": FIELDS | {"plays": [PLAYS[0] | {"outcom": "goal"}]},
    f"twice among `plays` and `retract`: {PLAYS[9]['id']}": FIELDS | {"plays": [*PLAYS, PLAYS[9]]},
    "`plays` appears twice": TEXT.rstrip()[:-1] + ', "plays": []}',
    "only the plays that stand": FIELDS | {"retract": ["gone"]},
    f"99 home goals, and the file {HOME_GOALS}": FIELDS | {"check": {"home_goals": 99}},
    "differ from the file's": FIELDS | {"check": {"digest": 1}},
    "in doubt: the scorer left": FIELDS | {"check": {"doubt": "the scorer left"}},
    "play ot299 is a second goal in sudden death": FIELDS | {"plays": LATE_GOALS},
    "metres": METRIC,
    "not valid JSON": TEXT[:-100],
    "holds one record": TEXT + TEXT,
    "JSON has no NaN": TEXT.replace('"clock":0', '"clock":NaN', 1),
    f"length <= {MAX_PLAYS}": FIELDS | {"plays": [PLAYS[0]] * (MAX_PLAYS + 1)},
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_faulty_file_is_refused_with_the_cause(read, cause):
    with pytest.raises(RinkcastError, match=r"game\.json") as error:
        read(FAULTS[cause])
    assert cause in str(error.value)


def test_a_game_too_large_for_one_record_replays(rig):
    passes = [Play(f"pass{n}", 1, n // 5, "pass", detail="x" * 100) for n in range(4000)]
    (path := rig.folder / "dense.json").write_bytes(
        own.encode(replace(GAME, plays=GAME.plays + passes))
    )
    assert path.stat().st_size > wire.MAX_RECORD_BYTES
    done = rig.run("replay", path, "--speed=max", "--flood")
    assert done.returncode == 0, done.stderr
    assert sum(len(one.get("plays", ())) for one in rig.read("plays")) == len(PLAYS) + len(passes)
