"""Runs, limits and recovery, against a table that is a plain dict."""

import random
from pathlib import Path

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from hockey.errors import RinkcastError
from hockey.game import Play
from hockey.simulator.games import simulate
from streaming import wire
from streaming.records import Changes
from streaming.scoring.scorer import FULL_ROWS, Scorer
from streaming.worker import partition as limits
from streaming.worker.partition import PartitionGames
from tests.feeds import (
    as_maps,
    changes,
    clean_feed,
    clean_records,
    fetched,
    fickle_feed,
    side_by_side,
)
from tests.rig import assert_same, close

GAME, OTHER = simulate(1), simulate(2)
HOUR = 3600


class Partition:
    """An input partition, its changelog, and a worker that can be replaced."""

    def __init__(self, model, pace=0):
        self.model, self.input, self.changelog, self.now = model, [], [], 0
        self.pace = pace  # seconds between records
        self.restart()

    def restart(self):
        self.table = {key: value for key, value in dict(self.changelog).items() if value}
        self.scorer = Scorer(self.model)
        self.games = PartitionGames("plays", 0, self.table, self.scorer, self.now)

    def send(self, *records):
        self.input += [(record.game.encode(), wire.encode(record)) for record in records]
        return self.work(len(self.input))

    def work(self, until):
        if self.pace:
            for offset in range(self.games.position, until):
                self.now += self.pace
                self.receive([offset])
        else:
            self.receive(range(self.games.position, until))
        return as_maps(self.scorer.flush() + self.games.take_notices())

    def receive(self, offsets, sent=0):
        if records := [fetched(offset, *self.input[offset], sent) for offset in offsets]:
            list(self.games.receive(records, self.now))

    def save(self, caught_up=True):
        self.games.retire_old(self.now, caught_up)
        self.changelog += self.games.save({}, self.now)


@pytest.fixture
def partition(model):
    return Partition(model)


def cause(records):
    (record,) = (record for record in records if record["kind"] == "rejected")
    return record["cause"]


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_any_prefix_of_a_checkpoint_recovers_to_the_same_records(model, seed):
    chance = random.Random(seed)
    rehearsal = clean_feed(GAME)[:60] + fickle_feed(GAME, chance, 6, run=2)
    feed = side_by_side([rehearsal, fickle_feed(OTHER, chance, 6)])
    steady, crashing = Partition(model, pace=1), Partition(model, pace=1)
    expected = [
        record for record in steady.send(*feed) if record["kind"] not in ("game", "heartbeat")
    ]
    crashing.input, records = steady.input, []
    while crashing.games.position < len(feed):
        records += crashing.work(min(len(feed), crashing.games.position + chance.randrange(90)))
        before = len(crashing.changelog)
        crashing.save()
        if chance.random() < 0.5:
            del crashing.changelog[chance.randint(before, len(crashing.changelog)) :]
            crashing.restart()

    def by_identity(records):
        return {(r["kind"], r["game"], r["run"], r["play"], r["rev"]): r for r in records}

    found = by_identity(record for record in records if record["kind"] not in ("game", "heartbeat"))
    assert found.keys() == by_identity(expected).keys()
    assert all(close(found[key], record) for key, record in by_identity(expected).items())


def test_a_new_owner_goes_on_from_the_stored_recurrent_state(partition, model):
    *first, last = clean_feed(GAME)[:100]
    records = partition.send(*first)
    partition.save()
    partition.restart()
    partition.input.append((GAME.id.encode(), wire.encode(last)))
    partition.receive([99])
    assert partition.scorer.rows == 1
    records += as_maps(partition.scorer.flush())
    assert close(records[-1], Partition(model).send(*first, last)[-1])


def test_a_deposed_workers_late_rows_do_no_harm(partition, model):
    feed = clean_feed(GAME)
    records = partition.send(*feed[:50])
    partition.save()
    late = partition.changelog.copy()
    records += partition.send(*feed[50:100])
    partition.save()
    partition.changelog += late
    partition.restart()
    assert partition.work(100) == []
    records += partition.send(*feed[100:])
    assert_same([r for r in records if r["kind"] != "game"], clean_records([GAME], model))


def test_a_higher_run_starts_afresh_and_a_lower_is_rejected(partition):
    partition.send(*clean_feed(GAME, run=5))
    partition.save()
    (game,) = partition.send(changes(GAME, 6, header=GAME.header))
    assert (game["run"], game["status"], game["home_xg"]) == (6, "pregame", 0)
    partition.save()
    assert not any(b"/5/" in key for key in partition.table)
    partition.restart()
    assert "older than the game's run 6" in cause(partition.send(clean_feed(GAME, run=5)[1]))


def test_a_heartbeat_is_passed_on_and_changes_nothing(partition):
    partition.send(*clean_feed(GAME)[:3])
    (beat,) = partition.send(changes(GAME, heartbeat=5))
    assert (beat["kind"], beat["game"], beat["every"], beat["rev"]) == ("heartbeat", GAME.id, 5, 3)


@pytest.mark.parametrize(("count", "hours"), [(None, 24), (30, 48)])
def test_a_retired_game_leaves_only_a_marker(partition, count, hours):
    partition.send(*clean_feed(GAME)[:count])
    partition.now = hours * HOUR - 1
    partition.save()
    assert len(partition.table) == 3
    partition.now += 2
    partition.save(caught_up=False)
    assert len(partition.table) == 3
    partition.save()
    assert set(partition.table) == {b"0/checkpoint", f"0/marker/{GAME.id}".encode()}
    partition.restart()
    assert f"{hours} hours" in cause(partition.send(changes(GAME, retract=("1",))))
    assert partition.send(*clean_feed(GAME, run=2))[-1]["status"] == "final"


def test_heartbeats_keep_a_game_that_has_not_started(partition):
    partition.send(changes(GAME, header=GAME.header))
    partition.save()
    partition.now = 100 * HOUR
    partition.restart()
    partition.save()
    partition.send(changes(GAME, heartbeat=5))
    partition.now += HOUR
    partition.save()
    assert partition.games.unfinished == {GAME.id}


def test_the_oldest_finished_games_make_room(partition, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FINISHED", 1)
    partition.send(*clean_feed(GAME), *clean_feed(OTHER))
    partition.now += 10
    partition.save()
    assert "have finished since" in cause(partition.send(changes(GAME, retract=("1",))))
    last = OTHER.plays[-1].id
    assert partition.send(changes(OTHER, retract=(last,)))[0]["retracted"]


def test_a_game_past_the_limit_stays_refused(partition, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNFINISHED", 1)
    partition.send(changes(GAME, header=GAME.header))
    assert "limit of 1 unfinished" in cause(partition.send(clean_feed(OTHER)[1]))
    partition.send(*clean_feed(GAME))
    assert "start a new run" in cause(partition.send(changes(OTHER, header=OTHER.header)))
    assert partition.send(changes(OTHER, 2, header=OTHER.header))[0]["kind"] == "game"


def test_endless_corrections_meet_a_limit(partition, monkeypatch):
    monkeypatch.setattr(limits, "MAX_GAME_BYTES", 1000)
    revisions = [changes(GAME, plays=(Play("1", 1, clock, "hit"),)) for clock in range(30)]
    assert "limit" in [r for r in partition.send(*revisions) if "cause" in r][-1]["cause"]


def test_a_large_game_fits_kafkas_records(partition):
    noise = random.Random(0)
    plays = [Play(f"{n}", 1, 0, "pass", n, detail=noise.randbytes(100).hex()) for n in range(8000)]
    partition.send(*(changes(GAME, plays=tuple(plays[n : n + 500])) for n in range(0, 8000, 500)))
    partition.save()
    assert max(len(value) for _, value in partition.changelog) < 500_000
    partition.restart()
    assert partition.send(changes(GAME, header=GAME.header))[-1]["plays"] == 8000


def test_the_changelog_grows_with_the_plays_and_not_their_square(partition):
    written = []
    for record in clean_feed(GAME)[:301]:
        partition.send(record)
        partition.save()
        written.append(sum(len(value) for _, value in partition.changelog))
    assert written[300] - written[200] < 1.1 * (written[100] - written[0])


def test_a_table_from_a_later_release_is_refused(partition):
    partition.changelog.append((b"0/checkpoint", msgpack.packb({"version": 2, "row": "other"})))
    with pytest.raises(RinkcastError, match="format version 2"):
        partition.restart()


def test_a_changelog_of_format_1_opens_whole(partition):
    """Users' topics hold such rows, so the file never changes."""
    stored = msgpack.unpackb((Path(__file__).parent / "changelog-1.msgpack").read_bytes())
    partition.input, partition.changelog = stored["input"], stored["changelog"]
    partition.restart()
    assert partition.games.position == len(partition.input)
    hit = Play("next", 3, 0, "hit")
    game = partition.send(Changes(1, "live", 1, plays=(hit,)))[-1]
    assert (game["plays"], game["home_score"], game["header"]["home"]["abbrev"]) == (3, 1, "HBR")
    assert "is closed" in cause(partition.send(Changes(1, "retired", 1, plays=(hit,))))


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_a_fetch_of_many_records_gives_what_they_give_one_by_one(model, seed):
    chance = random.Random(seed)
    feed = side_by_side([fickle_feed(game, chance, 5) for game in (GAME, OTHER)])
    singly, together = Partition(model, pace=1e-6).send(*feed), Partition(model).send(*feed)
    for game in (GAME, OTHER):
        for kind in ("embedding", "xg", "forecast", "game"):
            ours, theirs = (
                [one for one in records if (one["game"], one["kind"]) == (game.id, kind)]
                for records in (together, singly)
            )
            assert [one["rev"] for one in ours] == [one["rev"] for one in theirs] != []
            assert close(ours, theirs)


def test_small_records_that_cause_much_work_are_flushed_as_they_go(partition):
    games = [replace(GAME, id=str(n)) for n in range(30)]
    partition.send(*(changes(one, header=one.header, plays=tuple(one.plays)) for one in games))
    fixes = [wire.encode(changes(one, retract=(one.plays[0].id,))) for one in games]
    fetch = [fetched(99 + n, games[n].id.encode(), fix) for n, fix in enumerate(fixes)]
    queued = []
    for _ in partition.games.receive(fetch, 0):
        queued.append(partition.scorer.rows)
        partition.scorer.flush()
    assert len(queued) > 1 and max(queued) <= FULL_ROWS + len(GAME.plays)
