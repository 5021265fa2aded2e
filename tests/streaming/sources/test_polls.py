import random

import pytest

from hockey.errors import RinkcastError
from hockey.feeds.nhl import reader as nhl
from hockey.feeds.nhl.live import snapshot
from hockey.game import game_order
from hockey.scoreboard import Scoreboard
from hockey.simulator.games import simulate
from streaming.sources.league.doubts import PollDoubts
from streaming.sources.league.polls import PollHistory
from tests.streaming.sources.fake_api import clock_of, event, events, game_of, poll

ALL = events()
AT = next(
    place
    for place, play in enumerate(ALL)
    if play["typeDescKey"] == "goal" and place > 20 and 60 < clock_of(play) < 1000
)
BEFORE, GOAL, AFTER = ALL[:AT], ALL[AT], ALL[AT + 1 : AT + 6]
SCORED = [*BEFORE, GOAL]
GOAL_ID = str(GOAL["eventId"])
PERIOD = GOAL["periodDescriptor"]["number"]
# An offside review sets the clock back.
REVIEW = event(900, PERIOD, clock_of(GOAL) - 1, "stoppage", reason="chlg-vis-off-side")


def edited(play, details=(), **fields):
    return play | fields | {"details": play["details"] | dict(details)}


def credited(player):
    return edited(GOAL, {"playerId": player})


class Screen:
    """A judge that is polled every five seconds, and the fold of what it sends."""

    def __init__(self, *answers):
        self.judge, self.now = PollHistory("2030020001", 1), 0
        self.records, self.plays, self.voucher = [], {}, PollDoubts(self.judge)
        self.show(*answers)

    def show(self, *answers):
        """The records that these polls cause."""
        count = len(self.records)
        for answer in answers:
            self.now += 5
            changes = self.judge.take(seen := snapshot(nhl.parse(answer)), self.now)
            self.doubt = self.voucher.doubt(seen, self.now)
            if changes:
                self.records.append(changes)
                self.plays |= {play.id: play for play in changes.plays}
                for play in changes.retract:
                    del self.plays[play]
        return self.records[count:]

    def restart(self):
        self.judge = PollHistory("2030020001", 1)
        self.voucher = PollDoubts(self.judge)
        for changes in self.records:
            self.judge.recall(changes)
        return self

    def equals(self, answer):
        return sorted(self.plays.values(), key=game_order) == game_of(answer).plays

    @property
    def goals(self):
        return sum(play.outcome == "goal" for play in self.plays.values())


def test_a_poll_gives_one_record_and_a_repeat_none():
    screen = Screen()
    (first,) = screen.show(poll([]))
    assert first.header and not first.plays
    (second,) = screen.show(poll(SCORED), poll(SCORED), poll(SCORED, later=9))
    assert second.header is None
    assert screen.equals(poll(SCORED))


def test_renumbering_is_no_change():
    renumbered = [edited(play, sortOrder=play["sortOrder"] * 3) for play in SCORED]
    assert not Screen(poll(SCORED)).show(poll(renumbered))


@pytest.mark.parametrize("later", [0, 5])
def test_deleting_inserting_moving_and_retyping_come_as_one_record(later):
    shot = next(play for play in BEFORE if play["typeDescKey"] == "shot-on-goal")
    hit, moved = [play for play in BEFORE if play["typeDescKey"] == "hit"][:2]
    plays = [
        event(901, 1, 7, "hit"),
        edited(shot, typeDescKey="missed-shot"),
        edited(moved, timeInPeriod="00:09"),
        *(play for play in SCORED if play not in (shot, hit, moved)),
    ]
    screen = Screen(poll(SCORED))
    (record,) = screen.show(poll(plays, later=later))
    assert record.retract == (str(hit["eventId"]),)
    assert screen.equals(poll(plays))


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("seen", [False, True])
@pytest.mark.parametrize(
    "stale",
    [
        poll(BEFORE),
        poll(BEFORE, later=clock_of(GOAL) - clock_of(BEFORE[-1])),
        poll(BEFORE[:-15]),
        poll([]),
        poll([*BEFORE, edited(GOAL, typeDescKey="shot-on-goal")]),
        poll([*BEFORE, edited(GOAL, typeDescKey="shot-on-goal", eventId=902)]),
        poll([*BEFORE, credited(None)]),
    ],
    ids=["behind", "same clock", "far", "pregame", "as a shot", "as another shot", "no scorer"],
)
def test_stale_polls_in_a_row_change_nothing(stale, seen, restart):
    screen = Screen(*[stale] * seen, poll(SCORED))
    assert screen.equals(poll(SCORED))
    if restart:
        screen.restart()
    assert not screen.show(*[stale] * 6, poll(SCORED), *[stale] * 6)
    screen.show(poll(SCORED + AFTER))
    assert screen.equals(poll(SCORED + AFTER))


def test_fast_polling_does_not_shorten_the_wait_for_a_poll_that_is_behind():
    judge = Screen(poll(SCORED)).judge
    stale = snapshot(nhl.parse(poll(BEFORE)))
    assert not any(judge.take(stale, 10 + tenth / 10) for tenth in range(250))


def test_an_outage_between_two_stale_polls_proves_nothing():
    screen = Screen(poll(SCORED), poll(BEFORE))
    screen.now += 600
    assert not screen.show(poll(BEFORE))


@pytest.mark.parametrize("stale", [poll(BEFORE[:-15]), poll([], gameState="FINAL")])
def test_a_poll_that_lacks_much_is_never_believed_and_ends_the_heartbeats(stale):
    screen = Screen(poll(SCORED))
    assert not screen.show(*[stale] * 50)
    assert not screen.judge.in_touch(screen.now)


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(
    "overturn",
    [
        poll([*BEFORE, REVIEW]),
        poll([*BEFORE, *AFTER]),
        poll([*BEFORE, edited(GOAL, typeDescKey="shot-on-goal"), *AFTER]),
        poll([*BEFORE, edited(GOAL, typeDescKey="stoppage"), AFTER[0]]),
    ],
    ids=["clock set back", "play went on", "now a shot", "now a stoppage"],
)
def test_an_overturn_comes_off_at_once_and_a_cache_cannot_bring_it_back(overturn, restart):
    screen = Screen(poll(BEFORE), poll(SCORED))
    goals = screen.goals
    (screen.restart() if restart else screen).show(overturn)
    assert screen.equals(overturn)
    assert screen.goals == goals - 1
    if restart:
        screen.restart()
    assert not screen.show(*[poll(SCORED), poll(SCORED, later=1)] * 3)


@pytest.mark.parametrize(
    "overturn", [poll(BEFORE), poll([*BEFORE, edited(GOAL, typeDescKey="missed-shot")])]
)
def test_an_overturn_that_looks_stale_is_believed_once_it_outlasts_the_cache(overturn):
    screen = Screen(poll(BEFORE), poll(SCORED))
    assert len(screen.show(*[overturn] * 7)) == 1
    assert screen.equals(overturn)


def test_an_overturn_waits_for_the_score_to_drop():
    screen = Screen(poll(SCORED), poll([*BEFORE, REVIEW], score_of=SCORED))
    assert GOAL_ID in screen.plays
    assert not screen.show(poll(SCORED))
    (record,) = screen.show(poll([*BEFORE, REVIEW]))
    assert record.retract == (GOAL_ID,)


def test_a_goal_that_the_score_still_counts_stays_with_its_place():
    screen = Screen(poll(SCORED + AFTER[:2]))
    screen.show(*[poll(BEFORE + AFTER, score_of=SCORED + AFTER)] * 20)
    assert screen.equals(poll(SCORED + AFTER))
    assert not screen.judge.waiting
    assert not screen.show(poll(SCORED + AFTER))


def test_a_goal_stays_while_its_team_scores_the_next():
    second = edited(GOAL, eventId=903, timeInPeriod=AFTER[-1]["timeInPeriod"], sortOrder=903)
    plays = [*AFTER, second]
    screen = Screen(poll(SCORED), poll(BEFORE + plays, score_of=SCORED + plays))
    assert screen.equals(poll(SCORED + plays))


AGAIN = edited(GOAL, eventId=904)


@pytest.mark.parametrize(
    "between",
    [
        [],
        [poll(BEFORE + AFTER[:2], score_of=SCORED)],
        [poll([*SCORED, AGAIN, *AFTER[:2]], score_of=SCORED)] * 2,
        [poll([*BEFORE, AGAIN, *AFTER[:2]], score_of=[*SCORED, GOAL])],
        [poll([*BEFORE, AGAIN]), poll(SCORED)],
    ],
    ids=["swapped", "missing first", "both listed", "score ahead", "old id from a cache"],
)
def test_a_goal_under_a_new_id_counts_once_throughout(between):
    screen = Screen(poll(SCORED))
    goals = screen.goals
    for answer in [*between, poll([*BEFORE, AGAIN, *AFTER])]:
        screen.show(answer)
        assert screen.goals == goals
    assert screen.equals(answer)


def test_two_quick_goals_both_count():
    answer = poll([*SCORED, AFTER[0], edited(AGAIN, sortOrder=904)])
    assert Screen(poll(SCORED), answer).equals(answer)


@pytest.mark.parametrize("restart", [False, True])
def test_a_scorer_is_credited_twice_and_a_cache_cannot_undo_it(restart):
    screen = Screen()
    for player in (None, 101, 102):
        screen.show(poll([*BEFORE, credited(player)]))
        assert screen.plays[GOAL_ID].player == (player and str(player))
    first = poll([*BEFORE, credited(101)])
    assert not (screen.restart() if restart else screen).show(*[first] * 6)
    screen.show(first)  # no cache holds it this long, so the credit did go back
    assert screen.equals(first)


def test_a_cache_cannot_undo_a_late_insertion_or_a_roster_fix():
    before = poll(ALL)
    assert not Screen(before, poll([event(905, 1, 7, "hit"), *ALL])).show(before)
    assert not Screen(before, poll(ALL, seed=1)).show(before)


def test_a_shootout_goal_is_held_for_a_while_and_counts_once():
    seed = next(seed for seed in range(100) if simulate(seed).plays[-1].period == 5)
    plays = events(seed)
    goal = [play for play in plays if play["typeDescKey"] == "goal"][-1]
    screen = Screen(poll(plays[:-1]))
    goals = screen.goals
    without = poll([play for play in plays if play is not goal])
    for answer in (poll([*plays[:-1], edited(goal, eventId=906)]), without):
        screen.show(answer)
        assert screen.goals == goals
    screen.show(*[without] * 7)
    assert screen.equals(without)


def test_a_bad_play_is_left_out_but_a_bad_goal_fails_the_poll():
    seen = snapshot(nhl.parse(poll([event(907, 1, 1500, "hit"), *SCORED])))
    assert seen.game == game_of(poll(SCORED))
    assert "eventId 907" in seen.faults[0]
    with pytest.raises(RinkcastError, match="timeInPeriod"):
        snapshot(nhl.parse(poll([edited(GOAL, timeInPeriod="soon"), *AFTER])))


def test_a_tied_game_is_in_doubt_when_the_feed_says_final():
    assert "no winner" in Screen(poll(ALL[:2], gameState="FINAL")).doubt
    assert Screen(poll(ALL)).doubt is None


def test_a_score_without_its_goal_is_doubt_until_the_goal_comes():
    screen = Screen(poll(BEFORE), poll(BEFORE + AFTER, score_of=SCORED))
    assert "the league's score is" in screen.doubt
    screen.show(poll(SCORED + AFTER))
    assert screen.doubt is None


def test_an_overturn_that_looks_stale_is_doubt_and_one_stale_poll_is_not():
    same_clock = poll(BEFORE, later=clock_of(GOAL) - clock_of(BEFORE[-1]))
    assert "disagree" in Screen(poll(SCORED), same_clock).doubt
    earlier = poll(BEFORE[:-3])
    assert Screen(poll(SCORED), earlier).doubt is None
    assert "disagree" in Screen(poll(SCORED), earlier, earlier).doubt


@pytest.mark.parametrize("running", [False, True])
def test_an_answer_that_stands_still_is_frozen_only_if_its_clock_runs(running):
    answer = poll(SCORED, clock={"secondsRemaining": 100, "running": running})
    screen = Screen(*[answer] * 7)
    assert screen.doubt is None
    screen.show(answer)
    assert (screen.doubt is not None) == running
    screen.show(poll(SCORED, clock={"secondsRemaining": 90, "running": running}))
    assert screen.doubt is None


def test_a_hit_in_a_period_that_has_not_begun_is_left_out():
    clock = {"periodDescriptor": {"number": PERIOD}, "clock": {"secondsRemaining": 100}}
    assert Screen(poll([*SCORED, event(908, 4, 7, "hit")], **clock)).equals(poll(SCORED))


@pytest.mark.parametrize("seed", range(6))
def test_behind_a_cache_the_score_only_moves_as_the_league_s_did(seed):
    """Each poll is up to three versions old. Goals are overturned, plays deleted and credited."""
    dice, plays, versions = random.Random(seed), [], []
    for number, play in enumerate(events(seed)):
        period, clock = play["periodDescriptor"]["number"], clock_of(play)
        plays = [*plays, play]
        if play["typeDescKey"] == "goal":
            versions.append(poll([*plays[:-1], edited(play, {"playerId": None})]))
        elif play["typeDescKey"] == "shot-on-goal" and period < 4 and dice.random() < 0.1:
            versions.append(poll([*plays[:-1], edited(play, typeDescKey="goal")]))
            plays = [*plays[:-1], event(2000 + number, period, max(0, clock - 1), "stoppage")]
            versions.append(poll(plays))
        elif play["typeDescKey"] == "hit" and dice.random() < 0.2:
            versions.append(poll(plays))
            plays = plays[:-1]
        if dice.random() < 0.3:
            versions.append(poll(plays))
    versions.append(poll(plays))
    rules = game_of(versions[0]).header.rules
    scores = [Scoreboard(rules, game_of(answer).plays).score for answer in versions]
    screen, shown = Screen(), 0
    for newest in range(len(versions)):
        screen.show(versions[max(0, newest - dice.choice((0, 0, 1, 2, 3)))])
        score = Scoreboard(rules, sorted(screen.plays.values(), key=game_order)).score
        shown = scores.index(score, shown, newest + 1)  # never an earlier version's
        if dice.random() < 0.05:
            screen.restart()
    screen.show(*[versions[-1]] * 7)
    assert screen.equals(versions[-1])


def test_real_polls(data):
    for folder in sorted((data / "nhl" / "live").iterdir()):
        screen = Screen()
        for path in sorted(folder.iterdir()):
            records = screen.show(path.read_bytes())
            if (folder.name, path.stem) == ("2023020377", "2"):
                assert not records
            else:
                assert screen.equals(path.read_bytes())
            assert screen.doubt is None


def test_real_finished_games_pass_unchanged(data):
    for path in (data / "nhl" / "sample").glob("*.json"):
        screen = Screen(path.read_bytes())
        assert screen.equals(path.read_bytes()) and screen.doubt is None
