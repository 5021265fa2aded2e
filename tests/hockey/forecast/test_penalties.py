import pytest

from hockey.forecast.penalties import PenaltyBox
from hockey.game import Rules
from tests.engines.scoring import play, shot


def call(clock, side, minutes=2, **fields):
    return play(1, clock, "penalty", side, minutes=minutes, **fields)


@pytest.mark.parametrize(
    ("plays", "man_seconds"),
    [
        ([call(10, "away")], 120),
        ([call(10, "home", 5)], -300),
        ([call(10, "away", 10)], 0),
        ([call(10, "away", 5, detail="fighting")], 0),
        ([call(10, "away"), call(10, "home")], 0),
        ([call(10, "away"), play(1, 10, "hit")], 120),
        ([call(10, "away", detail="roughing")], 0),
        ([call(10, "away", detail="roughing"), play(1, 10, "faceoff", away_skaters=4)], 120),
        ([call(10, "away"), call(10, "home"), call(10, "home")], 0),
        ([call(10, "away"), call(10, "away"), play(1, 10, "faceoff", away_skaters=3)], 240),
        ([call(10, "away"), play(1, 10, "faceoff")], 0),
        ([call(10, "away"), play(1, 40, away_skaters=4)], 90),
        ([call(10, "away"), call(40, "away", away_skaters=4)], 210),
        ([call(10, "away"), play(1, 130)], 0),
        ([call(10, "away"), shot(1, 40, "home", "goal", away_skaters=4)], 0),
        ([call(10, "away"), shot(1, 40, "away", "goal", away_skaters=4)], 90),
        ([call(10, "away", 4), shot(1, 40, "home", "goal", away_skaters=4)], 120),
        ([call(10, "away", 5), shot(1, 40, "home", "goal", away_skaters=4)], 270),
        ([play(1, 10, home_skaters=4)], -60),
        ([play(1, 10, home_skaters=6, home_net_empty=True)], 0),
        ([shot(1, 40, "home", "goal", away_skaters=4), play(1, 40, away_skaters=4)], 0),
    ],
)
def test_the_home_teams_advantage(plays, man_seconds):
    box = PenaltyBox()
    for each in plays:
        box.step(each, Rules().second(each.period, each.clock))
    assert box.advantage(plays[-1].clock, 3600) == man_seconds


def test_a_short_handed_goal_may_end_the_minor():
    box = PenaltyBox(Rules(short_handed_goal_ends_minor=True))
    box.step(call(10, "away"), 10)
    box.step(shot(1, 40, "away", "goal", away_skaters=4), 40)
    assert box.advantage(40, 3600) == 0
