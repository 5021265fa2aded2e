"""What the folder holds after a list of records, with restarts and losses among them."""

import random
import sqlite3

import msgspec
import pytest
from aiokafka import ConsumerRecord
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from structlog.testing import capture_logs

from hockey.changes import Check, digest
from hockey.errors import RinkcastError
from hockey.feeds import read_games
from hockey.game import GAME_END, Game, Play, Rules
from hockey.rink import Rink
from hockey.simulator.games import simulate
from streaming import wire
from streaming.recorder import recorder as recording
from streaming.recorder.folder import STATE, Folder, file_name, open_folder
from streaming.recorder.recorder import Recorder
from tests.feeds import changes, clean_feed, fickle_feed, side_by_side

RESTART, LOSS, OTHER_PARTITION = "restart", "loss", "other partition"
SENT = 100  # every record's time, and so later than the runs unless a test says otherwise
GAME, OTHER = simulate(1), simulate(2)
FEED = clean_feed(GAME)
GOAL = Play("goal", 1, 300, "shot", side="home", outcome="goal")
ONE_NIL = Game("one-nil", GAME.header, [GOAL, Play("end", 3, 1200, GAME_END)])
REVISED = replace(ONE_NIL, plays=[replace(GOAL, player="another"), ONE_NIL.plays[1]])


def record(path, *items):
    """The games that the folder then holds. A pair is a raw key and value."""
    items, partition = iter(items), 0
    while True:
        with open_folder(path, "plays") as folder:
            recorder, item = Recorder(folder, 2), None
            for item in items:
                mark = recorder.bookmarks[partition]
                if item is RESTART:
                    break
                if item is LOSS:
                    recorder.lose(mark, "Kafka deleted records")
                elif item is OTHER_PARTITION:
                    partition = 1 - partition
                else:
                    pair = item if type(item) is tuple else (item.game.encode(), wire.encode(item))
                    place = "plays", partition, mark.position
                    recorder.receive([ConsumerRecord(*place, SENT, 0, *pair, None, 0, 0, ())])
            recorder.save()
        if item is not RESTART:
            return list(read_games(sorted(path.glob("*.json"))))


def whole(game, run=1):
    return changes(game, run, header=game.header, plays=tuple(game.plays))


def misspelt(game, play, run=1):
    fields = msgspec.to_builtins(changes(game, run, plays=(play,)))
    fields["plays"][0]["palyer"] = "9"
    return game.id.encode(), wire.encode(fields)


def doubts(logs):
    return [line["cause"] for line in logs if line["event"] == "game in doubt"]


@settings(max_examples=10)
@given(seed=st.integers(0, 10**6))
def test_games_are_saved_as_they_finally_stand(tmp_path_factory, seed):
    dice = random.Random(seed)
    items = side_by_side(fickle_feed(game, dice, 12) for game in (GAME, OTHER))
    for _ in range(5):
        items.insert(dice.choice([dice.randrange(len(items)), -dice.randrange(1, 9)]), RESTART)
    assert record(tmp_path_factory.mktemp("games"), *items) == [GAME, OTHER]
    assert GAME.header.simulated


def test_a_late_correction_rewrites_the_file_and_a_struck_goal_withdraws_it(tmp_path):
    assert record(tmp_path, *clean_feed(ONE_NIL)[:-1]) == []
    assert record(tmp_path, *clean_feed(ONE_NIL)[-1:]) == [ONE_NIL]
    assert record(tmp_path, changes(ONE_NIL, plays=(REVISED.plays[0],))) == [REVISED]
    assert record(tmp_path, changes(ONE_NIL, retract=(GOAL.id,))) == []
    assert [path.name for path in tmp_path.rglob("one-nil*")] == ["one-nil.json.withdrawn"]
    assert record(tmp_path, changes(ONE_NIL, plays=(GOAL,))) == [ONE_NIL]
    assert [path.name for path in tmp_path.rglob("one-nil*")] == ["one-nil.json"]
    assert list(read_games([tmp_path])) == [ONE_NIL]


def test_a_draw_is_finished(tmp_path):
    rules = Rules(overtime_seconds=0, shootout=False, draws=True)
    draw = Game("draw", replace(GAME.header, rules=rules), ONE_NIL.plays[1:])
    assert record(tmp_path, whole(draw)) == [draw]


@pytest.mark.parametrize("between", [(), (RESTART,)])
def test_a_newer_run_replaces_a_game_only_once_it_is_whole(tmp_path, between):
    again = replace(OTHER, id=GAME.id)
    second = clean_feed(again, run=2)
    assert record(tmp_path, *FEED, *between, *second[:100]) == [GAME]
    assert record(tmp_path, *second[100:], *between, whole(GAME), whole(GAME, 10**13 - 1)) == [
        again
    ]
    with capture_logs() as logs:
        third = clean_feed(GAME, run=3)
        assert record(tmp_path, third[0], *between, *third[100:]) == [again]
    assert doubts(logs) == ["its run lacks the start of the game, which an earlier run had"]


METRIC = replace(GAME.header, rink=Rink(60, 30, "metres"))
SCORED = next(play for play in GAME.plays if play.outcome == "goal")
FAULTS = {  # each with what mends it
    "unknown field `palyer`": (misspelt(GAME, SCORED), changes(GAME, plays=(SCORED,))),
    "not msgpack": ((GAME.id.encode(), b"\xc1"), whole(GAME)),
    "99 home goals": (changes(GAME, check=Check(home_goals=99)), changes(GAME, check=Check())),
    "the scorer left": (changes(GAME, check=Check(doubt="the scorer left")), whole(GAME, 2)),
    "metres": (changes(GAME, header=METRIC), FEED[0]),
}


@pytest.mark.parametrize("between", [(), (RESTART,)])
@pytest.mark.parametrize("cause", FAULTS)
def test_a_game_in_doubt_has_no_file_until_it_is_mended(tmp_path, cause, between):
    fault, mend = FAULTS[cause]
    with capture_logs() as logs:
        assert record(tmp_path, *FEED, *between, fault, whole(OTHER)) == [OTHER]
    assert cause in doubts(logs)[0]
    assert record(tmp_path, mend) == [GAME, OTHER]


def test_a_rejected_record_counts_against_its_own_run_and_a_hit_against_none(tmp_path):
    hit = next(play for play in GAME.plays if play.action == "hit")
    assert record(tmp_path, *FEED, misspelt(GAME, hit), (None, b""), (b"stray", b"?")) == [GAME]
    rest = [one for one in clean_feed(GAME, 2) if one.plays != (SCORED,)]
    assert record(tmp_path, misspelt(GAME, SCORED, 2), RESTART, *rest) == [GAME]


COUNTED = changes(GAME, check=Check(digest=digest(GAME.header, GAME.plays)))
LOSSES = {
    "the middle": ([*FEED[:50], LOSS, RESTART, *FEED[60:]], []),
    "the header": ([LOSS, *FEED[50:]], []),
    "the start, with the header sent again": (
        [LOSS, FEED[0], changes(GAME, plays=tuple(GAME.plays[150:]))],
        [],
    ),
    "the middle, by a check": ([*FEED[:50], LOSS, *FEED[60:], COUNTED], []),
    "nothing, by a check": ([*FEED[:50], LOSS, *FEED[50:], COUNTED], [GAME]),
    "nothing, by its opening": ([LOSS, *FEED], [GAME]),
    "nothing, by its run": ([LOSS, *clean_feed(ONE_NIL, SENT + 1)], [ONE_NIL]),
    "nothing that is known": ([*FEED, LOSS, changes(GAME, heartbeat=5)], [GAME]),
    "the middle, sent again": ([*FEED[:50], LOSS, *FEED[60:], whole(GAME)], [GAME]),
    "the order": ([*FEED[:50], OTHER_PARTITION, *FEED[50:]], []),
}


@pytest.mark.parametrize("lost", LOSSES)
def test_a_game_that_may_have_lost_records_is_not_saved(tmp_path, lost):
    items, saved = LOSSES[lost]
    with capture_logs() as logs:
        assert record(tmp_path, *items) == saved
    assert saved or doubts(logs)


def test_any_id_has_a_safe_name_of_its_own(tmp_path):
    ids = [
        "a",
        "A",
        "a/b",
        "a_b",
        "a\\b",
        "../a",
        "..",
        ".a",
        "-a",
        "a.json",
        "a\0",
        "a\n",
        "é" * 128,
    ]
    ids += ["/etc/a", "e\u0301", "é", STATE, file_name("A").removesuffix(".json")]
    folder = tmp_path / "games"
    saved = record(folder, *(whole(replace(ONE_NIL, id=id)) for id in ids))
    assert sorted(game.id for game in saved) == sorted(ids)
    assert len({file_name(id).lower() for id in ids}) == len(list(read_games([folder]))) == len(ids)
    assert list(tmp_path.iterdir()) == [folder]


def test_a_file_that_it_did_not_write_is_left_as_it_is(tmp_path):
    record(tmp_path, whole(ONE_NIL))
    path = tmp_path / "one-nil.json"
    path.write_text(edited := path.read_text().replace('"clock":300', '"clock":301'))
    for change in (changes(ONE_NIL, retract=(GOAL.id,)), whole(REVISED)):
        with capture_logs() as logs:
            record(tmp_path, change)
        assert path.read_text() == edited
        assert "file left as it is" in [line["event"] for line in logs]
    path.unlink()
    assert record(tmp_path) == [REVISED]


@pytest.mark.parametrize("written", [False, True])
def test_a_crash_around_writing_a_file_costs_nothing(tmp_path, monkeypatch, written):
    def crash(*arguments, write=Folder._replace):
        if written:
            write(*arguments)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Folder, "_replace", crash)
        record(tmp_path, whole(ONE_NIL))
    assert record(tmp_path) == [ONE_NIL]
    assert record(tmp_path, whole(REVISED)) == [REVISED]


def test_games_beyond_those_in_memory_are_on_disk(tmp_path, monkeypatch):
    def counted(folder, recordings, files, save=Folder.save):
        held.append(list(recordings))
        save(folder, held[-1], files)

    held, games = [], [replace(ONE_NIL, id=str(n)) for n in range(8)]
    monkeypatch.setattr(recording, "MOST_OPEN", 3)
    monkeypatch.setattr(Folder, "save", counted)
    assert record(tmp_path, *side_by_side(map(clean_feed, games))) == games
    assert max(map(len, held)) == 3


def test_a_folder_has_one_recorder_one_feed_and_a_version(tmp_path):
    with open_folder(tmp_path, "palys"), pytest.raises(RinkcastError, match="another `rinkcast"):
        record(tmp_path)
    assert record(tmp_path, whole(ONE_NIL)) == [ONE_NIL]
    with pytest.raises(RinkcastError, match="a folder of its own"), open_folder(tmp_path, "other"):
        pass
    database = sqlite3.connect(state := tmp_path / STATE / "state.sqlite")
    database.execute("PRAGMA user_version = 2")
    database.close()
    with pytest.raises(RinkcastError, match="format version 2"):
        record(tmp_path)
    state.write_text("damaged" * 100)
    with pytest.raises(RinkcastError, match="not a database"):
        record(tmp_path)
