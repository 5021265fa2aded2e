import random
import time
from itertools import chain, count

import pytest
from msgspec.structs import replace

from hockey.game import UNSEEN_GOAL, Game, Play
from hockey.simulator.games import simulate
from streaming.gateway.state import store
from streaming.gateway.state.history import MAX_DELAY, PATIENCE
from tests.feeds import changes, clean_feed, fickle_feed
from tests.rig import close
from tests.streaming.gateway.scored import Shelf, batches, frame_of
from tests.streaming.gateway.studio import goal_in, opening


@pytest.fixture(scope="module")
def overturned(model):
    """A game's id, and the batches of its start, of a goal, and of that goal's withdrawal."""
    game = opening()
    feed = [
        changes(game, header=game.header, plays=tuple(game.plays)),
        changes(game, plays=(goal_in(game),)),
        changes(game, retract=("goal",)),
    ]
    return game.id, *batches(model, feed, first_rev=10**12)


def heartbeat(game, sent_ago, every=5, run=1):
    sent = int((time.time() - sent_ago) * 1000)
    return {
        "version": 1,
        "kind": "heartbeat",
        "game": game,
        "run": run,
        "model": "m",
        "rev": 0,
        "sent": sent,
        "every": every,
    }


def drawn(frame):
    return {key: frame.fields[key] for key in ("home_score", "away_score")} | {
        "goals": [goal.play for goal in frame.breakdown.goals],
        "shots": [
            [shot.play, shot.player, shot.outcome, shot.xg] for shot in frame.breakdown.shots
        ],
        "timeline": [[play.play, play.home_win] for play in frame.breakdown.timeline],
    }


@pytest.mark.parametrize("seed", range(4))
def test_however_the_topics_interleave_only_states_that_existed_are_shown(model, seed):
    dice, game = random.Random(seed), opening(40)
    published = batches(model, fickle_feed(game, dice, mistakes=12))
    in_order, truths = Shelf(), {}
    for batch in published:
        in_order.put(*batch)
        assert in_order.frame(game.id).breakdown.complete
        truths[batch[-1]["rev"]] = drawn(in_order.frame(game.id))

    topics = {}
    for record in chain.from_iterable(published):
        topics.setdefault(record["kind"], []).append(record)
    shelf, revs = Shelf(), []
    while topics:
        kind = dice.choices(list(topics), [len(queue) for queue in topics.values()])[0]
        shelf.put(topics[kind].pop(0))
        topics = {kind: queue for kind, queue in topics.items() if queue}
        if game.id in shelf.listings and (frame := shelf.frame(game.id)).breakdown.complete:
            assert close(drawn(frame), truths[frame.standing.rev])
            revs.append(frame.standing.rev)
    assert revs == sorted(revs)
    assert close(drawn(shelf.frame(game.id)), drawn(frame_of(model, game)))


def test_a_goal_waits_for_its_shot_but_not_for_good(overturned):
    game, start, goal, _ = overturned
    shelf = Shelf()
    shelf.put(*start, goal[-1])
    waiting = shelf.frame(game)
    assert (waiting.standing.home_score, waiting.breakdown.complete) == (0, True)
    alone = shelf.frame(game, later=PATIENCE)
    assert (alone.standing.home_score, alone.breakdown.complete) == (1, False)
    assert alone.breakdown.shots == []
    shelf.put(*goal[:-1])
    assert shelf.frame(game).breakdown.shots[-1].outcome == "goal"


def test_a_delay_shows_a_goal_for_as_long_as_it_stood(overturned):
    game, start, goal, withdrawal = overturned
    shelf = Shelf()
    shelf.put(*start, ago=90)
    shelf.put(*goal, ago=60)
    shelf.put(*withdrawal, ago=30)
    assert shelf.frame(game, delay=100) is None
    frames = [shelf.frame(game, delay) for delay in (75, 45, 15)]
    assert [frame.standing.home_score for frame in frames] == [0, 1, 0]
    assert [len(frame.breakdown.goals) for frame in frames] == [0, 1, 0]
    changed = [[each.change for each in frame.breakdown.corrections] for frame in frames]
    assert changed == [[], [], ["withdrawn"]]


def test_a_higher_run_starts_afresh_and_a_lower_one_is_ignored(overturned):
    game, start, goal, withdrawal = overturned
    shelf = Shelf()
    shelf.put(*start, *goal, ago=60)
    shelf.put(*(record | {"run": 2, "rev": 0} for record in start), ago=30)
    shelf.put(*withdrawal)
    assert (shelf.frame(game).standing.run, shelf.frame(game).breakdown.corrections) == (2, [])
    assert len(shelf.frame(game, delay=45).breakdown.goals) == 1


def test_corrections_stay_marked_after_their_versions_are_dropped(model):
    game = opening()
    first, second, *rest = (play for play in game.plays if play.player)
    feed = [record for record in clean_feed(game) if record.plays != (second,)]
    feed += [changes(game, plays=(second,)), changes(game, plays=(replace(rest[0], player="x"),))]
    feed += [changes(game, plays=(replace(first, x=n),)) for n in range(30)]
    shelf = Shelf()
    for batch in batches(model, feed):
        shelf.put(*batch, ago=MAX_DELAY + 1)
    marks = shelf.frame(game.id).breakdown.corrections
    assert [(mark.play, mark.change) for mark in marks] == [
        (second.id, "inserted"),
        (rest[0].id, "changed"),
    ]
    assert marks[1].was.player == rest[0].player
    history = shelf.history(game.id)
    assert len(history.entries) == 1
    assert max(map(len, history.runs[1].forecasts.by_play.values())) <= 4


def test_the_breakdown_adds_up_and_leaves_the_shootout_out(model):
    game = next(game for game in map(simulate, count()) if game.plays[-1].period == 5)
    frame = frame_of(model, game)
    standing, plays = frame.standing, frame.breakdown
    assert [split.name for split in plays.xg_by_period] == ["1st", "2nd", "3rd", "OT"]
    for splits in (plays.xg_by_period, plays.xg_by_strength):
        assert sum(split.home_xg for split in splits) == pytest.approx(standing.home_xg)
        assert sum(split.away_xg for split in splits) == pytest.approx(standing.away_xg)
    total = standing.home_xg + standing.away_xg
    assert sum(shooter.xg for shooter in plays.xg_by_player) == pytest.approx(total)
    assert len(plays.goals) == standing.home_score + standing.away_score - 1


def test_a_goalie_answers_for_neither_an_empty_net_nor_a_goal_without_a_shot(model):
    game = opening(0)
    plays = [
        goal_in(game, "1", clock=1, outcome="saved"),
        goal_in(game, "2", clock=2, outcome="missed"),
        goal_in(game, "3", clock=3),
        goal_in(game, "4", clock=4, away_net_empty=True),
        Play("5", 1, 5, UNSEEN_GOAL, side="home", outcome="goal", player=game.header.roster[0].id),
    ]
    breakdown = frame_of(model, Game(game.id, game.header, plays)).breakdown
    (goalie,), (shooter,) = breakdown.goalies, breakdown.xg_by_player
    faced = sum(shot.xg for shot in breakdown.shots[:3])
    assert (goalie.side, goalie.saves, goalie.goals_against) == ("away", 1, 1)
    assert goalie.saved_above_expected == pytest.approx(faced - 1)
    assert (shooter.shots, shooter.goals, breakdown.xg_by_period[0].home_goals) == (4, 3, 3)


@pytest.mark.parametrize(
    ("output_ago", "beats", "stale"),
    [
        (1000, [{"sent_ago": 14}], False),  # an intermission, or a worker being replaced
        (1000, [{"sent_ago": 16}], True),
        (1000, [{"sent_ago": 40, "every": 30}], False),
        (0, [{"sent_ago": 60}], True),  # a worker that is busy, and a minute behind
        (1000, [{"sent_ago": 0, "run": 0}], True),
        (14, [], False),  # a feed without heartbeats
        (16, [], True),
    ],
)
def test_staleness(overturned, output_ago, beats, stale):
    game, start, *_ = overturned
    shelf = Shelf()
    shelf.put(*start, ago=output_ago)
    shelf.put(*(heartbeat(game, **beat) for beat in beats))
    assert shelf.status(game).stale_reason == ("feed" if stale else None)


def test_a_feed_that_stops_is_stale_only_when_the_delay_reaches_that_time(overturned):
    game, start, *_ = overturned
    shelf = Shelf()
    shelf.put(*start, heartbeat(game, 100), ago=100)
    shelf.put(heartbeat(game, 40), ago=40)
    assert [shelf.status(game, delay).stale for delay in (95, 60, 35, 0)] == [False, True] * 2
    assert shelf.status(game, 95).age == pytest.approx(5, abs=4)


def test_a_final_game_needs_the_broker_and_no_feed(overturned):
    game, start, *_ = overturned
    shelf = Shelf()
    shelf.put(start[-1] | {"status": "final"}, ago=1000)
    assert not shelf.status(game).stale
    shelf.current_at = time.time() - 6
    assert shelf.status(game).stale_reason == "broker"


def test_a_backfill_is_bounded_and_displaces_no_live_game(overturned, monkeypatch):
    monkeypatch.setattr(store, "MAX_GAMES", 300)
    game, start, goal, _ = overturned
    shelf = Shelf()
    shelf.put(*start, ago=600)
    shelf.history(game)
    for number in range(1000):
        old = {"game": f"old{number}", "run": 2, "status": "final"}
        shelf.put(*(record | old for record in start[-3:]), heartbeat(game, 0))
    shelf.put(*goal)
    assert 270 <= len(shelf.listings) <= 300
    assert len(shelf._new) == store.MAX_NEW
    tonight = shelf.tonight(time.time())
    assert (len(tonight), game in tonight) == (store.MAX_LISTED, True)
    assert shelf.frame(game).breakdown.goals
