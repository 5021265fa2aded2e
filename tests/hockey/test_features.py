import pytest
from msgspec.structs import replace

from hockey.features import COLUMNS, Features, PlayColumns, ShotColumns, as_array
from hockey.game import Player, Rules
from hockey.simulator.games import simulate
from hockey.vocabulary import League, Vocabulary
from tests.engines.scoring import HEADER, play, shot

VOCABULARY = Vocabulary(
    ["shot", "faceoff", "hit"], ["wrist", "slap"], [League("nhl", 1, {"ann": 1, "gil": 2}, {}, [])]
)


def last_row(plays, header=HEADER, **options):
    features = Features(header, VOCABULARY, **options)
    return dict(zip(COLUMNS, as_array(map(features.step, plays))[-1].tolist(), strict=True))


def test_a_rebound_is_measured_from_the_shot_before_it():
    first, second = shot(2, 30, "away", x=79.0, y=10.0), shot(2, 32, "away", x=84.0, y=-5.0)
    row = last_row([play(2, 20, "faceoff", "home", x=-69.0, y=22.0), first, second])
    assert (row["distance"], row["angle"]) == pytest.approx((50**0.5, 45))
    assert (row["since_attempt"], row["turn"], row["turn_speed"]) == pytest.approx((2, 90, 30))
    assert (row["since_faceoff"], row["faceoff_x"], row["faceoff_won"]) == (12, 69, False)


def test_how_a_shot_ended_shows_in_none_of_what_rates_it():
    game = simulate(3)
    shots = [at for at, each in enumerate(game.plays) if each.outcome][::9]
    for at in shots:
        rows = [
            last_row(
                [*game.plays[:at], replace(game.plays[at], outcome=outcome, assists=())],
                game.header,
            )
            for outcome in ("goal", "saved", "missed")
        ]
        differing = {
            name
            for name in PlayColumns.__struct_fields__ + ShotColumns.__struct_fields__
            if len({row[name] for row in rows}) > 1
        }
        assert differing == {"reward"}


def test_what_a_shot_lacks_is_filled_in_and_not_flagged():
    before = shot(1, 5, goalie="gil")
    bare = last_row([before, shot(1, 50, x=None, y=None, detail=None)])
    assert bare == last_row([before, shot(1, 50, x=62.0, y=14.0, detail="wrist", goalie="gil")])


def test_an_unknown_action_is_not_the_play_before_a_shot():
    hit, passed = play(1, 5, x=30.0, y=0.0), play(1, 8, "pass", x=80.0, y=30.0)
    assert last_row([hit, passed, shot(1, 9)]) == last_row([hit, shot(1, 9)])
    assert last_row([hit, passed])["left"] == 3592


def test_only_the_first_goalie_of_a_side_moves_the_edge():
    header = replace(HEADER, roster=(Player("gil", "Gil", "away", "G"),))
    plays = [shot(1, 5, goalie="gil"), shot(1, 6, goalie="gil"), shot(1, 7, goalie="sub")]
    row = last_row(plays, header, edge=0.1, starters={"gil": -0.04, "sub": 0.5})
    assert row["edge"] == pytest.approx(0.06)


def test_the_model_sees_any_periods_as_a_standard_games():
    halves = replace(HEADER, rules=Rules(periods=2, period_seconds=1500))
    row = last_row([shot(2, 1490), shot(2, 1500)], halves)
    assert [row[name] for name in ("second", "period_clock", "last_gap")] == [3600, 1200, 10]
