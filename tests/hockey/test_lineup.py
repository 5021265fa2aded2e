import numpy as np
import pytest
from msgspec.structs import replace

from hockey.game import Game, Player
from hockey.lineup import SEAT, Lineup
from hockey.parts import COUNTS, Parts
from tests.engines.scoring import HEADER, play, shot

ROSTER = [Player(id, id, "home", "C") for id in "abc"] + [Player("z", "z", "away", "D")]
DRESSED = replace(HEADER, roster=(*ROSTER, Player("g", "g", "away", "G")))


def test_every_role_in_a_play_counts_for_its_skater():
    plays = [
        play(1, 1, "blocked_shot", player="a", opponent="z", away_skaters=4),
        play(1, 2, "pass", player="b"),
        shot(1, 3, outcome="goal", player="a", goalie="g", assists=("b", "c"), x=80.0, y=0.0),
        shot(5, 0, outcome="goal", player="c"),
    ]
    skaters, roles, counts = Parts.of(Game("1", DRESSED, plays), np.array([1, 0, 1, 1], bool))
    assert skaters == ROSTER
    assert roles.tolist() == [[1, 0, 0], [1, 3, 1], [2, 0, 0], [2, 1, 2], [2, 2, 3]]
    assert [{name for name, n in zip(COUNTS, row, strict=True) if n} for row in counts] == [
        {"goals", "shots", "power_play", "net_front"},
        {"assists"},
        {"assists"},
        {"blocks", "short_handed"},
    ]


def test_a_line_up_follows_who_is_seen_dangerous_and_in_the_box():
    lineup = Lineup(DRESSED, {"a": 7})
    lineup.step(shot(1, 10, player="a"), 10, 1, 89, 0)
    for minutes in (2, 10):
        lineup.step(play(1, 30, "penalty", "away", player="z", minutes=minutes), 30, 0, 0, 0)
    a, z = (dict(zip(SEAT, seat, strict=True)) for seat in lineup.table[:, 0])
    assert lineup.ids == ["a", "b", "c", "z", None, None] and not lineup.whole
    assert [a[name] for name in ("player", "attempts", "power_play", "seen")] == [7, 1, 1, 10]
    assert a["danger"] == pytest.approx(1) and z["boxed"] == 750
