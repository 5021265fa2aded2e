"""An operator's corrections against a feed, from the desk's checks through the worker and back."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from hockey.changes import MAX_OVERRIDES, Check, Override, digest
from hockey.game import Game, Play, game_order
from hockey.simulator.games import simulate
from streaming.gateway.channels.names import LatestNames
from streaming.gateway.desk import amendments
from streaming.gateway.desk.amendments import Amendment
from streaming.gateway.refusal import Refusal
from streaming.recorder.recording import Bookmark, Recording
from streaming.scoring.overrides import added_id
from tests.feeds import changes, clean_records
from tests.rig import assert_same
from tests.streaming.gateway.scored import Shelf
from tests.streaming.test_doubt import Lane

HEADER = simulate(3).header
SKATERS = {side: [p.id for p in HEADER.roster if p.side == side][:6] for side in ("home", "away")}
ANN, BO, CY = SKATERS["home"][:3]
DRAWS = [Play(f"d{at}", 1 + at // 1200, at % 1200, "faceoff") for at in range(0, 3600, 300)]
GAME = Game("night", HEADER, DRAWS)


def goal(id, second, player=ANN, side="home", outcome="goal"):
    period, clock = divmod(second, 1200)
    return Play(
        id, period + 1, clock, "shot", side=side, player=player, outcome=outcome, x=80.0, y=0.0
    )


class Night:
    """A feed that sends checks, and an operator."""

    def __init__(self, model, header=HEADER):
        self.shelf, self.header, self.run = Shelf(), header, 0
        self.lane, self.fed, self.records = Lane(model, self.shelf), {p.id: p for p in DRAWS}, []
        self.resend()

    def send(self, **fields):
        self.lane.now += 1
        self.records += self.lane.send(changes(GAME, self.run, **fields))

    def feed(self, *plays, retract=(), header=None):
        self.fed |= {play.id: play for play in plays}
        self.fed = {id: play for id, play in self.fed.items() if id not in retract}
        check = Check(digest=digest(self.header, sorted(self.fed.values(), key=game_order)))
        self.send(header=header, plays=plays, retract=tuple(retract), check=check)

    def resend(self):
        self.run += 1
        self.feed(*self.fed.values(), header=self.header)

    @property
    def frame(self):
        return self.shelf.frame(GAME.id)

    @property
    def game(self):
        return self.frame.standing

    @property
    def goals(self):
        assert self.game.doubt is None
        return [(one.play, one.player) for one in self.frame.breakdown.goals]

    def apply(self, plan):
        self.send(overrides=tuple(plan[0]), release=tuple(plan[1]))
        return plan[0][0] if plan[0] else None

    def amend(self, kind, **fields):
        plays = self.shelf.history(GAME.id).runs[self.run].forecasts.at(self.game.rev)
        return self.apply(amendments.amend(self.game, plays, Amendment(kind, **fields)))

    def add(self, second, player=ANN, side="home", **fields):
        period, clock = divmod(second, 1200)
        return self.amend("add", side=side, period=period + 1, clock=clock, player=player, **fields)

    def answer(self, yes):
        (ruling, *_) = (one for one in self.game.overrides if one.question)
        assert self.game.doubt == ruling.question
        self.apply(amendments.answer(self.game, ruling.override.id, yes))


@pytest.fixture
def night(model):
    return Night(model)


def test_an_added_goal_becomes_the_feed_s_and_keeps_its_scorer_until_released(night, model):
    added = night.add(600, BO)
    assert night.goals == [(added_id(added), BO)]
    night.feed(feeds := goal("g", 603))
    assert night.goals == [("g", BO)]
    assert [one.state for one in night.game.overrides] == ["merged"]
    night.apply(([], [added.id]))
    assert night.goals == [("g", ANN)]
    plays = [one for one in night.records if one["kind"] in ("xg", "forecast", "embedding")]
    as_fed = replace(GAME, plays=sorted([*DRAWS, feeds], key=game_order))
    assert_same(plays, clean_records([as_fed], model))


@pytest.mark.parametrize("feeds", [goal("g", 700), goal("g", 1800), goal("g", 601, None, "away")])
@pytest.mark.parametrize("same", [True, False])
def test_a_goal_that_may_be_the_added_one_is_asked_about(night, feeds, same):
    night.add(600)
    night.feed(feeds)
    assert "Is it the one that was added" in night.game.doubt
    assert night.shelf.status(GAME.id).stale_reason == "input"
    night.answer(same)
    assert len(night.goals) == 2 - same


def test_a_later_goal_by_another_is_no_cause_for_doubt(night):
    night.add(100)
    night.feed(goal("g", 2900, BO))
    assert len(night.goals) == 2


def test_the_desk_refuses_a_goal_that_is_listed_unless_it_is_another(night):
    night.feed(goal("g", 600))
    with pytest.raises(Refusal, match="has a goal at 1st 10:00 already"):
        night.add(610)
    night.add(610, another=True)
    assert len(night.goals) == 2


@pytest.mark.parametrize("stands", [True, False])
def test_a_merged_goal_that_is_overturned_is_asked_about(night, stands):
    night.add(600)
    night.feed(goal("g", 600))
    night.feed(retract=["g"])
    night.answer(stands)
    assert len(night.goals) == stands


def test_corrections_stand_against_polls_new_ids_new_runs_and_restarts(night):
    night.feed(goal("a", 600), goal("b", 900), goal("s", 1000, outcome="saved"))
    night.amend("change", play="a", player=BO)
    night.amend("strike", play="b")
    night.amend("change", play="s", x=60.0, y=10.0, detail="slap")
    for disturb in (
        lambda: night.feed(goal("a", 600, CY), goal("b", 901)),
        lambda: night.feed(goal("a2", 600), goal("b2", 900), retract=["a", "b"]),
        night.resend,
        night.lane.reboot,
        night.resend,
    ):
        disturb()
        night.feed()
        assert [player for _, player in night.goals] == [BO]
        assert (night.frame.breakdown.shots[-1].x, night.frame.breakdown.shots[-1].shot_type) == (
            60,
            "slap",
        )


def test_a_shot_made_a_goal_counts_once_when_the_feed_lists_the_goal_beside_it(night):
    night.feed(goal("s", 600, outcome="saved"))
    night.amend("change", play="s", outcome="goal")
    assert night.goals == [("s", ANN)]
    night.feed(goal("g", 601))
    assert night.goals == [("g", ANN)]


def test_a_goal_listed_twice_is_not_lost_when_the_feed_drops_the_other_listing(night):
    night.feed(goal("a", 600), goal("b", 600))
    night.amend("strike", play="b")
    assert night.goals == [("a", ANN)]
    night.feed(retract=["a"])
    night.answer(False)
    assert night.goals == [("b", ANN)]


def test_two_operators_who_add_one_goal_are_asked(night):
    night.add(600)
    night.add(620, seen=[])
    assert "added twice" in night.game.doubt
    night.answer(True)
    assert len(night.goals) == 1


def test_a_rehearsal_starts_each_run_clean(model):
    night = Night(model, replace(HEADER, replay=True))
    night.add(600)
    night.resend()
    assert night.goals == []


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"kind": "add"}, "takes a `side`"),
        ({"kind": "add", "side": "away", "player": ANN}, "has no player"),
        ({"kind": "add", "side": "home", "time_left": "25:00"}, "within period 3"),
        ({"kind": "add", "side": "home", "period": 5}, "cannot be added in period 5"),
        ({"kind": "add", "side": "home", "x": 50.0, "y": 49.0}, "outside the rink"),
        ({"kind": "strike", "play": "d0"}, "no shot or goal"),
        ({"kind": "change", "play": "g", "player": ANN}, "changes nothing"),
        ({"kind": "change", "play": "g", "x": 4.0}, "both `x` and `y`"),
    ],
)
def test_a_correction_that_cannot_be_is_refused_with_its_cause(night, fields, cause):
    night.feed(goal("g", 600))
    with pytest.raises(Refusal, match=cause):
        night.amend(**fields)


def test_too_many_are_rejected_and_cost_nothing(night):
    many = [Override(str(n), "strike", "home", 1, 0, "none") for n in range(MAX_OVERRIDES + 1)]
    night.apply((many[:-1], []))
    night.apply((many[-1:], []))
    assert "limit of 64 overrides" in night.records[-1]["cause"]
    assert night.goals == []


def test_the_recorder_saves_the_game_as_corrected():
    game, mark = simulate(1), Bookmark(0)
    first = next(play for play in game.plays if play.outcome == "goal")
    fix = Override("1", "change", first.side, first.period, first.clock, first.id, True, "other")
    recording = Recording(game.id)
    for run in 1, 2:
        recording.start(run, mark)
        recording.apply(changes(game, run, header=game.header, plays=tuple(game.plays)), mark)
        recording.apply(changes(game, run, overrides=(fix,) * (run == 1)), mark)
        recording = Recording.unpack(recording.pack())
    assert [p.player for p in recording.judge()[0].plays if p.id == first.id] == ["other"]


def test_a_delayed_game_keeps_its_score_and_takes_the_names_that_are_known_now(night):
    added = night.add(300, CY)
    night.feed(goal("a", 2000), goal("b", 2600), goal("c", 3200))
    delayed, names = night.frame, LatestNames(GAME.id)
    night.amend("change", play="a", player=BO)
    night.apply(([], [added.id]))
    again = goal("m", 301, BO), goal("b2", 2600, BO), goal("c2", 3230, BO), goal("later", 3500)
    night.feed(*again, retract=["b", "c"])
    shown = names.amend(delayed, night.frame)
    assert shown.standing.home_score == 4
    assert [one.player for one in shown.breakdown.goals] == [BO, BO, BO, None]
    assert {one.player for one in shown.breakdown.shots} == {BO, None}
    assert [(one.player, one.goals) for one in shown.breakdown.xg_by_player] == [(BO, 3)]


@settings(max_examples=120)
@given(st.integers(0, 10**9))
def test_no_goal_is_counted_twice_or_lost_while_the_game_is_fresh(model, seed):
    """Some goals are real, and others the feed's mistakes. The operator knows which, but is late,
    works from an old view, and misreads the clock."""
    dice, night = random.Random(seed), Night(model)
    seconds = dice.sample(range(100, dice.choice([600, 3400]), 50), 5)
    sides = [dice.choice(["home", "home", "away"]) for _ in seconds]
    real = [dice.random() < 0.75 for _ in seconds]
    which, listed, added, struck, view = {}, {}, {}, {}, []  # by the goal's number, but `which`

    def feed_it(number):
        same_id = number in listed and dice.random() < 0.5
        id = listed[number] if same_id else f"f{len(which)}"
        gone = [] if same_id or number not in listed else [listed[number]]
        which[id], listed[number] = number, id
        second, scorer = (
            seconds[number] + dice.randint(-6, 6),
            dice.choice(SKATERS[sides[number]][:2]),
        )
        night.feed(goal(id, second, scorer, sides[number]), retract=gone)

    def add_it(number):
        second = seconds[number] + dice.choice([0, 3, -15, 25, -75, 75])
        second = (
            second
            if all(abs(second - s) > 26 for s in seconds if s != seconds[number])
            else seconds[number]
        )
        if real[number] and number not in added and all(which[id] != number for id in view):
            scorer = dice.choice([None, *SKATERS[sides[number]][:2]])
            added[number] = one = night.add(second, scorer, sides[number], seen=view, another=True)
            which[added_id(one)] = which[one.id] = number

    def answer():
        ruling = next(one for one in night.game.overrides if one.question)
        ours = which[ruling.override.id]
        if "added twice" in ruling.question:
            return night.answer(False)
        settled = "withdrawn" in ruling.question or "still no goal" in ruling.question
        night.answer(settled or which[ruling.yes.play] == ours)

    for _ in range(30):
        number, shown = dice.randrange(len(seconds)), {g.play for g in night.frame.breakdown.goals}
        match dice.choice(
            ["feed"] * 3 + ["add"] * 3 + ["drop", "fix", "fix", "undo", "look", "resend", "crash"]
        ):
            case "feed":
                feed_it(number)
            case "drop" if number in listed:
                night.feed(retract=[listed.pop(number)])
            case "add":
                add_it(number)
            case "fix" if listed.get(number) in shown and not real[number] and number not in struck:
                struck[number] = night.amend("strike", play=listed[number])
                which[struck[number].id] = number
            case "fix" if listed.get(number) in shown:
                scorer = SKATERS[sides[number]][dice.randrange(2, 6)]
                if all(g.player != scorer for g in night.frame.breakdown.goals):
                    which[night.amend("change", play=listed[number], player=scorer).id] = number
            case "undo" if made := added.pop(number, None) or struck.pop(number, None):
                night.apply(([], [made.id]))
            case "look":
                view = [*shown]
            case "resend":
                night.resend()
            case "crash":
                night.lane.reboot()
        while night.game.doubt and dice.random() < 0.7:
            answer()
        if not night.game.doubt:
            told = sorted((listed.keys() | added.keys()) - struck.keys())
            assert sorted(which[id] for id, _ in night.goals) == told
            assert night.game.home_score == [sides[number] for number in told].count("home")
