import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from hockey.game import MAX_PLAYS, Game, Play
from hockey.simulator.games import simulate
from streaming.scoring.game_state import GameState
from streaming.scoring.scorer import FIRST_WAYMARK, WAYMARK_PLAYS, Scorer
from streaming.wire import Rejection
from tests.feeds import as_maps, changes, clean_feed, clean_records, fickle_feed, side_by_side
from tests.rig import assert_same, close, fold, repeats

GAME = simulate(1)
GOAL = next(play for play in GAME.plays if play.outcome == "goal")


class Stream:
    """The scorer as a worker drives it."""

    def __init__(self, model):
        self.scorer, self.states, self.rev = Scorer(model), {}, 0

    def batch(self, *records):
        for record in records:
            state = self.states.setdefault(record.game, GameState(record.game, record.run))
            self.rev += 1
            self.scorer.apply(state, record, self.rev)
        return as_maps(self.scorer.flush())

    def batches(self, records, sizes):
        records, output = list(records), []
        while records:
            size = sizes()
            output += self.batch(*records[:size])
            del records[:size]
        return output


def of_plays(records):
    return [record for record in records if record["kind"] != "game"]


@pytest.fixture
def finished(model):
    stream = Stream(model)
    stream.records = stream.batch(*clean_feed(GAME))
    return stream


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_random_corrections_fold_to_a_clean_run(model, seed):
    chance = random.Random(seed)
    games = [simulate(seed), simulate(seed + 1)]
    feed = side_by_side([fickle_feed(game, chance, mistakes=12) for game in games])
    records = Stream(model).batches(feed, lambda: chance.choice([1, 3, 40, 300]))
    assert_same(of_plays(records), clean_records(games, model))
    assert repeats(records) == 0
    newest = {record["game"]: record for record in records if record["kind"] == "game"}
    for game in games:
        assert close(newest[game.id], Stream(model).batch(*clean_feed(game))[-1])


def test_batching_does_not_show(model):
    feed = fickle_feed(GAME, random.Random(0), mistakes=10)
    one_by_one, together = (  # each kind has a topic, and so an order, of its own
        sorted(of_plays(Stream(model).batches(feed, lambda n=n: n)), key=lambda one: one["kind"])
        for n in (1, 999)
    )
    assert [record["rev"] for record in one_by_one] == [record["rev"] for record in together]
    assert close(one_by_one, together)


def test_each_play_has_its_kinds(finished):
    def plays(kind):
        return [record["play"] for record in finished.records if record["kind"] == kind]

    assert plays("forecast") == [play.id for play in GAME.plays]
    assert plays("embedding") == [play.id for play in GAME.plays if play.player]
    assert plays("xg") == [play.id for play in GAME.plays if play.outcome and play.period < 5]
    shots = [record for record in finished.records if record["kind"] == "xg"]
    home = sum(record["xg"] for record in shots if record["side"] == "home")
    assert shots[-1]["home_xg"] == finished.records[-1]["home_xg"] == pytest.approx(home)


def test_a_game_stands_before_its_first_play(model):
    (record,) = Stream(model).batch(changes(GAME, header=GAME.header))
    assert (record["status"], record["play"], record["home_score"]) == ("pregame", None, 0)
    assert 0.3 < record["home_win"] < 0.7
    assert record["header"]["home"]["name"] == GAME.header.home.name


def test_plays_wait_for_their_header(model):
    stream = Stream(model)
    header, *plays = clean_feed(GAME)
    assert stream.batch(*plays) == []
    assert_same(of_plays(stream.batch(header)), clean_records([GAME], model))


def test_a_repeat_publishes_nothing(finished):
    assert finished.batch(*clean_feed(GAME), changes(GAME, retract=("never sent",))) == []


def test_an_overturned_goal_comes_off_at_once(finished, model):
    before = finished.records[-1]
    *records, after = finished.batch(changes(GAME, retract=(GOAL.id,)))
    withdrawn = [record for record in records if record.get("retracted")]
    assert {record["kind"] for record in withdrawn} == {"embedding", "xg", "forecast"}
    assert min(record["order"] for record in records if "order" in record) > list(GOAL.place)
    assert after[f"{GOAL.side}_xg"] < before[f"{GOAL.side}_xg"]
    assert after["plays"] == before["plays"] - 1
    assert (before["period"], before["doubt"]) == (4, None)
    assert "is in overtime, but regulation is not tied" in after["doubt"]
    rest = Game(GAME.id, GAME.header, [play for play in GAME.plays if play != GOAL])
    assert_same(of_plays(finished.records) + records, clean_records([rest], model))


def test_nothing_looks_ahead(model):
    whole = fold(clean_records([GAME], model))
    for count in (1, 50, GAME.plays.index(GOAL) + 1):
        early = fold(clean_records([Game(GAME.id, GAME.header, GAME.plays[:count])], model))
        assert all(close(record, whole[key]) for key, record in early.items())


def test_xg_does_not_depend_on_the_outcome(model):
    before = GAME.plays[: GAME.plays.index(GOAL)]
    games = [
        Game(outcome, GAME.header, [*before, replace(GOAL, outcome=outcome, assists=())])
        for outcome in ("goal", "saved", "missed")
    ]
    records = fold(clean_records(games, model))
    chances = [records["xg", game.id, GOAL.id]["xg"] for game in games]
    assert chances == pytest.approx([chances[0]] * 3, abs=1e-6)


def test_too_many_plays_change_nothing(finished):
    flood = tuple(Play(f"extra{n}", 1, 0, "hit") for n in range(MAX_PLAYS))
    with pytest.raises(Rejection, match="10,000 plays"):
        finished.batch(changes(GAME, plays=flood, retract=(GOAL.id,)))
    assert finished.states[GAME.id].log.plays == GAME.plays


def test_rescored_plays_are_counted_once(finished):
    finished.batch(changes(GAME, retract=(GAME.plays[0].id,)))
    tally = finished.scorer.tally
    assert (tally.plays, tally.corrections) == (len(GAME.plays), 1)


def lengthened(game, times):
    """With hits before each play, so that all that is remembered of a real game is in use."""
    plays = []
    for play in game.plays:
        fill = replace(play, action="hit", outcome=None, assists=(), minutes=None)
        first = play.rank * times
        plays += [replace(fill, id=f"{play.id}.{n}", rank=first + n) for n in range(times - 1)]
        plays.append(replace(play, rank=first + times - 1))
    return Game(game.id, game.header, plays)


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_corrections_from_waymarks_fold_to_a_clean_run(model, seed):
    chance, game = random.Random(seed), lengthened(simulate(seed), 4)
    feed = fickle_feed(game, chance, mistakes=25)
    records = Stream(model).batches(feed, lambda: chance.choice([3, 40, 300]))
    assert_same(of_plays(records), clean_records([game], model))
    assert repeats(records) == 0
    assert close(records[-1], Stream(model).batch(*clean_feed(game))[-1])


@pytest.mark.parametrize("back", [1, 2, 100, WAYMARK_PLAYS, WAYMARK_PLAYS + 1])
def test_a_late_correction_to_a_long_game_scores_little_of_it_again(model, back):
    stream, game = Stream(model), lengthened(GAME, 20)
    del game.plays[FIRST_WAYMARK + 30 * WAYMARK_PLAYS + 1 :]  # the last begins a waymark
    records = stream.batch(*clean_feed(game))
    gone = game.plays.pop(-back)
    stream.scorer.apply(stream.states[game.id], changes(game, retract=(gone.id,)), 10**6)
    assert 0 < stream.scorer.rows <= back + WAYMARK_PLAYS
    assert_same(of_plays(records + stream.batch()), clean_records([game], model))
