"""Right or off air: partitions and a gateway's store, with nothing between them but a list."""

import random
import time

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from hockey.game import Game, Play
from hockey.simulator.games import simulate
from streaming import wire
from streaming.gateway.http import flat
from streaming.gateway.state import versions
from streaming.records import Changes, Check
from streaming.scoring.game_log import GameLog
from streaming.scoring.game_state import MOST_CREDIT
from streaming.scoring.scorer import SLICE_ROWS
from streaming.worker import partition as limits
from streaming.worker.partition import PartitionGames
from tests.feeds import as_maps, changes, clean_feed, clean_records
from tests.hockey.test_scoreboard import METRES
from tests.rig import assert_same
from tests.streaming.gateway.scored import Shelf, frame_of, row_in_english
from tests.streaming.gateway.studio import goal_in, opening
from tests.streaming.worker.test_partition import Partition

GAME = opening(20)
GOAL = goal_in(GAME, clock=GAME.plays[-1].clock + 5)


def hit(n, period=1, **fields):
    return Play(f"hit{n}", period, GOAL.clock + n, "hit", side="home", **fields)


class Lane(Partition):
    """A partition whose outputs go to a gateway."""

    def __init__(self, model, shelf, topic="plays"):
        self.shelf, self.topic = shelf, topic
        super().__init__(model)

    def restart(self):
        super().restart()
        self.games = PartitionGames(self.topic, 0, self.table, self.scorer, self.now)

    def send_raw(self, value, key=GAME.id):
        self.input.append((key.encode(), value))
        return self.work(len(self.input))

    def spoil(self, record, **fields):
        """Send a record with these fields in its plays."""
        plain = msgpack.unpackb(wire.encode(record))
        plain["plays"] = [play | fields for play in plain["plays"]]
        return self.send_raw(msgpack.packb(plain), record.game)

    def work(self, until):
        self.receive(range(self.games.position, until), wire.now_ms())
        records = as_maps(self.scorer.flush() + self.games.take_notices())
        self.shelf.put(*(record for record in records if record["kind"] != "rejected"))
        return records

    def reboot(self):
        self.save()
        self.restart()


@pytest.fixture
def shelf():
    return Shelf()


@pytest.fixture
def lane(model, shelf):
    """With the game's start on air."""
    lane = Lane(model, shelf)
    lane.send(changes(GAME, header=GAME.header, plays=tuple(GAME.plays), heartbeat=5))
    return lane


def on_air(shelf, game=GAME):
    """The score, or why there is none."""
    health, standing = shelf.status(game.id), shelf.frame(game.id).standing
    assert health.stale_reason == (health.doubt and "input")
    return health.doubt or (standing.home_score, standing.away_score)


@pytest.mark.parametrize("fault", [{"x": 100.5}, {"action": "Goal"}, {"outcom": "goal"}])
@pytest.mark.parametrize("mend", ["sent", "retracted", "whole"])
def test_a_rejected_goal_is_doubt_until_it_is_mended(lane, shelf, fault, mend):
    lane.spoil(changes(GAME, plays=(GOAL,)), **fault)
    lane.reboot()
    *_, game, _ = lane.send(changes(GAME, plays=(hit(1),), heartbeat=5))
    assert "a record was rejected" in game["doubt"] == on_air(shelf)
    assert row_in_english(shelf.frame(GAME.id), shelf.status(GAME.id))["home_score_text"] == ""
    whole = (*GAME.plays, replace(GOAL, id="anew"), hit(1))
    mends = {"sent": {"plays": (GOAL,)}, "retracted": {"retract": (GOAL.id,)}}
    lane.send(changes(GAME, **mends.get(mend, {"plays": whole})))
    assert on_air(shelf) == (mend != "retracted", 0)


def test_doubt_is_not_cheap(model, lane, shelf):
    lane.spoil(changes(GAME, plays=(hit(1),)), x=100.5)
    lane.send(changes(GAME, 0, plays=(GOAL,)))
    lane.spoil(changes(GAME, 0, plays=(GOAL,)), x=100.5)
    lane.send(changes(GAME, 10**13 - 1, header=GAME.header))
    lane.spoil(changes(GAME, 2, plays=(GOAL,)), x=100.5)
    Lane(model, shelf, "east").send(changes(GAME, 0, plays=(GOAL,)))
    Lane(model, shelf, "west").send(changes(GAME, plays=(hit(2),), heartbeat=5))
    assert on_air(shelf) == (0, 0)
    lane.send(changes(GAME, 2, header=GAME.header))
    assert "rejected" in on_air(shelf)  # that run did lose a goal


def test_a_rejected_overturn_is_doubt(lane, shelf):
    lane.send(changes(GAME, plays=(GOAL,)))
    lane.spoil(changes(GAME, plays=(replace(hit(0), id=GOAL.id),)), x=101)
    assert "rejected" in on_air(shelf)


def test_a_rejected_penalty_is_doubt_until_play_goes_on(lane, shelf):
    lane.spoil(changes(GAME, plays=(replace(hit(1), action="penalty"),)), minutes="two")
    assert "rejected" in on_air(shelf)
    lane.send(changes(GAME, plays=(hit(2),)))
    assert on_air(shelf) == (0, 0)


@pytest.mark.parametrize("junk", [b"\xc1", None, b'{"plays": []}', msgpack.packb({"version": 9})])
def test_after_junk_only_the_whole_game_will_do(lane, shelf, junk):
    lane.send_raw(junk)
    lane.send(changes(GAME, header=GAME.header, plays=(GOAL,), heartbeat=5))
    assert "rejected" in on_air(shelf)
    lane.send(changes(GAME, plays=(*GAME.plays, GOAL)))
    assert on_air(shelf) == (1, 0)


def test_a_check_is_held_against_the_game(lane, shelf):
    for check, cause in (
        (Check(home_goals=1, away_goals=0), "1 home goals, and the worker 0"),
        (Check(plays=3), "different numbers of plays"),
        (Check(digest=1), "differ"),
        (Check(doubt="the scorer has left"), "the scorer has left"),
    ):
        game, beat = lane.send(changes(GAME, heartbeat=5, check=check))
        assert cause in on_air(shelf) == beat["doubt"]
        assert (beat["resend"], beat["stands"]) == (check.doubt is None, game["rev"])
    lane.send(changes(GAME, plays=(GOAL,), check=Check(21, 1, 0)))
    assert on_air(shelf) == (1, 0)


def test_a_game_sent_whole_with_each_play_is_charged_only_for_what_is_new(lane, monkeypatch):
    monkeypatch.setattr(limits, "MAX_GAME_BYTES", 100_000)
    game = simulate(1)
    for count in range(len(game.plays) + 1):
        *_, last = lane.send(changes(game, header=game.header, plays=tuple(game.plays[:count])))
    assert (last["status"], last["doubt"]) == ("final", None)
    lane.reboot()
    assert lane.send(changes(game, header=game.header, plays=tuple(game.plays))) == []


def test_a_goal_that_goes_astray_is_doubt_until_it_comes_home(model, lane, shelf):
    other = Lane(model, shelf, "east")
    other.send(changes(GAME, plays=(GOAL,)))
    assert "east/0, which has no header" in on_air(shelf)

    later = Shelf()  # a gateway that starts when those heartbeats have expired
    later.put(*Lane(model, later).send(*clean_feed(GAME)))
    other.reboot()
    other.games.remind(0)
    later.put(*as_maps(other.games.take_notices()))
    assert "no header" in on_air(later)

    lane.send(changes(GAME, plays=(GOAL,)))
    assert on_air(shelf) == (1, 0)
    lane.send(changes(GAME, retract=(GOAL.id,)))
    assert on_air(shelf) == (0, 0)


def test_a_stray_goal_in_metres_is_known_again_at_home(model, shelf):
    lane, goal = Lane(model, shelf), replace(GOAL, x=22.0, y=-3.0)
    lane.send(changes(GAME, header=replace(GAME.header, rink=METRES), heartbeat=5))
    Lane(model, shelf, "east").send(changes(GAME, plays=(goal,)))
    assert "no header" in on_air(shelf)
    lane.send(changes(GAME, plays=(goal,)))
    assert on_air(shelf) == (1, 0)


def test_plays_may_come_before_their_header(model, shelf):
    game, lane = simulate(2), Lane(model, shelf)
    header, *plays = clean_feed(game)
    lane.send(*plays, header)
    assert isinstance(on_air(shelf, game), tuple)


def test_a_game_that_moves_needs_a_new_run(model, lane, shelf):
    lane.send(changes(GAME, plays=(hit(1),)))
    other, whole = Lane(model, shelf, "east"), (*GAME.plays, GOAL)
    other.send(changes(GAME, header=GAME.header, plays=whole, heartbeat=5))
    assert "started twice, on east/0 and plays/0" in on_air(shelf)
    other.send(changes(GAME, 2, header=GAME.header, plays=whole, heartbeat=5))
    assert on_air(shelf) == (1, 0)


@pytest.mark.parametrize("sign", [{"heartbeat": 5}, {"plays": (hit(1),)}])
def test_one_id_on_two_feeds_is_doubt_while_both_are_alive(model, lane, shelf, monkeypatch, sign):
    other, now = Lane(model, shelf, "east"), time.time()
    other.send(changes(GAME, 2, header=GAME.header, heartbeat=600))
    assert on_air(shelf) == (0, 0)
    monkeypatch.setattr(time, "time", lambda: now + 5)
    monkeypatch.setattr(wire, "now_ms", lambda: int(1000 * time.time()))
    lane.send(changes(GAME, **sign))
    assert "another feed" in on_air(shelf)
    monkeypatch.setattr(time, "time", lambda: now + 21)
    assert on_air(shelf) == (0, 0)


def test_a_game_record_that_never_comes_is_missed(lane, shelf, monkeypatch):
    lane.shelf, now = Shelf(), time.time()
    shelf.put(lane.send(changes(GAME, plays=(GOAL,), heartbeat=5))[-1])
    assert not shelf.status(GAME.id).stale
    monkeypatch.setattr(time, "time", lambda: now + 3)
    assert shelf.status(GAME.id).stale_reason == "feed"


@pytest.mark.parametrize("paced", [True, False])
def test_an_overturn_after_a_backfill_is_right_or_off_air(model, shelf, monkeypatch, paced):
    monkeypatch.setattr(limits, "MAX_FINISHED", 2)
    lane, winner = Lane(model, shelf), goal_in(GAME, period=4, clock=30)
    lane.send(changes(GAME, header=GAME.header))
    lane.now += 3600 * paced
    lane.send(changes(GAME, plays=(winner,)))
    for n in range(3):
        lane.send(Changes(1, f"old{n}", 1, GAME.header, (winner,)))
    lane.save()
    lane.send(changes(GAME, heartbeat=5), changes(GAME, plays=(winner,)))
    assert on_air(shelf) == (1, 0)
    lane.send(changes(GAME, retract=(winner.id,)))
    lane.send(changes(GAME, plays=(replace(winner, id="other", side="away", clock=60),)))
    assert on_air(shelf) == (0, 1) if paced else "is closed" in on_air(shelf)


def test_a_hit_labelled_overtime_ends_no_game(lane, shelf):
    lane.send(changes(GAME, plays=(GOAL,)), changes(GAME, plays=(hit(1, period=4),)))
    assert "hit1 is in overtime" in on_air(shelf)
    lane.send(changes(GAME, plays=(hit(2),)))
    frame = shelf.frame(GAME.id)
    assert on_air(shelf) == (1, 0)
    assert (frame.standing.status, frame.standing.period_name) == ("live", "1st")
    assert frame.breakdown.timeline[-1].play == frame.standing.play == "hit2"
    assert 0.5 < frame.standing.home_win < 0.9


@pytest.mark.parametrize("period", [2, 3, 4])
def test_a_play_far_ahead_of_the_rest_is_doubt(lane, shelf, period):
    for record in (hit(1, period), hit(2)):
        lane.send(changes(GAME, plays=(record,)))
        assert "minutes ahead of all others" in on_air(shelf)
    lane.send(changes(GAME, plays=(hit(1),)))
    assert on_air(shelf) == (0, 0)


def test_two_overtime_winners_are_doubt(lane, shelf):
    winner = goal_in(GAME, period=4, clock=30)
    lane.send(changes(GAME, plays=(winner, replace(winner, id="2", side="away", clock=60))))
    assert "second goal in sudden death" in on_air(shelf)


def test_a_run_that_was_stored_far_ahead_gives_way(lane):
    far = wire.now_ms() * 3
    lane.now = far / 1000
    lane.send(changes(GAME, retract=("1",)))
    lane.input.append((GAME.id.encode(), wire.encode(changes(GAME, far, header=GAME.header))))
    with pytest.raises(ValueError, match="over a day ahead"):  # and the gateway skips its records
        lane.work(len(lane.input))
    lane.save()
    lane.now = time.time()
    lane.restart()
    assert lane.send(changes(GAME, wire.now_ms(), header=GAME.header))[0]["kind"] == "game"


def test_a_feed_of_goals_alone_has_no_xg_on_air(model):
    frame = frame_of(model, Game(GAME.id, replace(GAME.header, coverage="goals"), [GOAL]))
    row = row_in_english(frame, flat.Freshness(False, None, 0, 0))
    assert (frame.breakdown.complete, row["home_score"], frame.standing.home_xg) == (True, 1, None)
    assert {value for key, value in row.items() if "xg" in key or "gsax" in key} == {""}


def facts(frame):
    shots = [(one.play, one.outcome, one.side, one.x) for one in frame.breakdown.shots]
    return frame.standing.home_score, frame.standing.away_score, shots


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.booleans())
def test_whatever_befalls_the_input_the_game_is_the_sources_or_stale(model, seed, checks):
    """Without checks, nothing can tell of a record that never reached Kafka, or of a lost hit."""
    dice, shelf, source = random.Random(seed), Shelf(), GameLog()
    lane, wrong = Lane(model, shelf), Lane(model, shelf, "east")
    game = Game(GAME.id, GAME.header, simulate(seed % 7, GAME.header).plays[:40])
    source.edit(opening := changes(game, header=game.header))
    lane.send(opening)
    for play in game.plays:
        record = changes(game, plays=(play,))
        if (shots := [one for one in source.plays if one.outcome]) and dice.random() < 0.3:
            old = dice.choice(shots)
            record = dice.choice(
                [
                    changes(game, plays=(play,), retract=(old.id,)),
                    changes(game, plays=(replace(old, outcome="goal", x=dice.random()), play)),
                    changes(
                        game, plays=(replace(old, action="hit", outcome=None, assists=()), play)
                    ),
                ]
            )
        source.edit(record)
        fates = ["spoilt", "junk", "repeated", "astray", "miskeyed", *["dropped"] * checks]
        match dice.choice(fates) if dice.random() < 0.15 else "sound":
            case "spoilt":
                lane.spoil(record, y=51)
            case "junk":
                lane.send_raw(wire.encode(record)[:-3])
            case "astray":
                wrong.send(record)
            case "miskeyed":
                dice.choice((lane, wrong)).send_raw(wire.encode(record), "nobody")
            case "sound" | "repeated" as fate:
                lane.send(*[record] * (1 + (fate == "repeated")))
        if dice.random() < 0.1:
            dice.choice((lane, wrong)).reboot()
        if dice.random() < 0.15:
            lane.send(changes(game, header=game.header, plays=tuple(source.plays)))
        check = Check(digest=source.digest()) if checks else None
        lane.send(changes(game, heartbeat=5, check=check))
        if not shelf.status(game.id).stale:
            frame, truth = shelf.frame(game.id), frame_of(model, replace(game, plays=source.plays))
            assert facts(frame) == facts(truth)
            assert not checks or frame.standing.plays == len(source.plays)
    lane.send(changes(game, 2, header=game.header, plays=tuple(source.plays)))
    assert not shelf.status(game.id).stale


def long_game(plays):
    passes = [Play(str(n), 1 + n // 4000, n % 4000 // 4, "hit", n % 4) for n in range(1, plays)]
    return Game("long", GAME.header, [replace(GOAL, clock=0), *passes])


def catch_up(lane, slices=10**6):
    records = []
    while lane.scorer.behind and (slices := slices - 1) >= 0:
        lane.now += 0.1
        lane.scorer.advance(lane.now)
        assert lane.scorer.rows <= SLICE_ROWS + 1
        records += lane.work(0)
    return records


@pytest.mark.parametrize("seed", range(4))
def test_a_flood_of_corrections_is_merged_and_survives_crashes(model, shelf, seed):
    dice, game, lane = random.Random(seed), long_game(MOST_CREDIT // 3), Lane(model, shelf)
    records = lane.send(changes(game, header=game.header, plays=tuple(game.plays)))
    lane.save()
    for n in range(60):
        game.plays[0] = replace(game.plays[0], x=float(n))
        gone = game.plays.pop(dice.randrange(1, len(game.plays)))
        records += lane.send(changes(game, plays=(game.plays[0],), retract=(gone.id,)))
        records += catch_up(lane, dice.randrange(3))
        if dice.random() < 0.1:
            lane.save()
        if n == 40:
            lane.restart()
    records += lane.work(len(lane.input)) + catch_up(lane)
    assert len(records) < 25 * len(game.plays)
    assert_same([r for r in records if r["kind"] != "game"], clean_records([game], model))
    assert shelf.frame(game.id, later=9).standing.plays == len(game.plays)
    lane.reboot()
    assert lane.games.position == len(lane.input)


def test_the_gateway_keeps_a_bounded_number_of_versions(lane, shelf, monkeypatch):
    monkeypatch.setattr(versions, "MAX_SUPERSEDED", 100)
    for n in range(100):
        lane.send(changes(GAME, plays=(replace(GAME.plays[0], detail=str(n)),)))
    history = shelf.history(GAME.id)
    assert sum(map(len, history.runs[1].forecasts.by_play.values())) < 400
    assert shelf.frame(GAME.id).breakdown.complete
    assert not history._frame(history.entries[1]).breakdown.complete
