from collections import Counter
from itertools import pairwise

import pytest
from msgspec.structs import replace

from hockey.game import PLAYOFF_RULES, Header, Rules, Team, game_order
from hockey.scoreboard import Scoreboard, skaters, strength
from hockey.simulator.games import simulate
from hockey.simulator.players import Habit
from streaming import wire
from streaming.records import Changes
from tests.engines.scoring import HEADER
from tests.hockey.test_scoreboard import HALVES, METRES


@pytest.fixture(scope="module")
def games():
    return [simulate(seed) for seed in range(150)]


def test_a_seed_gives_one_game():
    assert simulate(7) == simulate(7)
    assert simulate(7).plays != simulate(8).plays


def test_games_pass_the_wire_and_end_with_a_winner(games):
    for game in games:
        changes = Changes(1, game.id, 1, game.header, tuple(game.plays))
        assert wire.decode_input(game.id.encode(), wire.encode(changes)) == changes
        assert game.header.simulated
        assert game.plays == sorted(game.plays, key=game_order)
        assert [play.action for play in game.plays[-2:]] == ["period_end", "game_end"]
        assert Scoreboard(game.header.rules, game.plays).status == "final"


@pytest.mark.parametrize(
    ("what", "in_the_nhl"),
    {
        "goal": 6.3,
        "saved": 55,
        "missed": 26,
        "blocked_shot": 34,
        "faceoff": 58,
        "stoppage": 45,
        "hit": 43,
        "penalty": 7.5,
        "power_play": 15,
    }.items(),
)
def test_rates_are_near_the_real_ones(games, what, in_the_nhl):
    plays = [play for game in games for play in game.plays if play.period < 5]
    counts = Counter(play.outcome or play.action for play in plays)
    counts.update(strength(play) for play in plays if play.outcome)
    assert counts[what] / len(games) == pytest.approx(in_the_nhl, rel=0.2)


def test_play_restarts_with_a_faceoff(games):
    for game in games:
        for play, after in pairwise(game.plays):
            if play.period < 5 and (play.outcome == "goal" or play.action == "stoppage"):
                assert after.action in ("faceoff", "period_end")
                assert after.clock == play.clock


def test_only_a_trailing_team_pulls_its_goalie_and_only_late(games):
    pulled = 0
    for game in games:
        board = Scoreboard(game.header.rules)
        for play in game.plays:
            if play.home_net_empty:
                pulled += 1
                assert board.home_goals < board.away_goals
                assert play.place > (3, 900, 0)
            board.step(play)
    assert pulled


def test_ties_go_to_overtime_and_shootouts(games):
    endings = Counter(game.plays[-1].period for game in games)
    assert endings[3] > endings[4] > endings[5] > 0


def test_playoff_overtime_is_full_strength_sudden_death():
    header = replace(simulate(0).header, rules=PLAYOFF_RULES)
    long = [game for seed in range(40) if (game := simulate(seed, header)).plays[-1].period > 3]
    assert any(game.plays[-1].clock > 300 for game in long)
    for game in long:
        goals = [play for play in game.plays if play.period > 3 and play.outcome == "goal"]
        assert goals == [game.plays[-3]]


def test_a_header_without_players_gets_some():
    game = simulate(1, Header(Team("a", "A", "A"), Team("b", "B", "B")), "opener")
    assert game.id == "opener"
    assert {play.player for play in game.plays} - {None} <= {p.id for p in game.header.roster}


def test_a_given_habit_shows():
    header = simulate(0).header
    sniper = header.roster[0].id
    habits = {sniper: Habit({"shot": 50, "hit": 0.001}, lane=-30)}
    his = [play for play in simulate(3, header, habits=habits).plays if play.player == sniper]
    shots = [play for play in his if play.action == "shot"]
    assert len(shots) > 5
    assert sum(play.y for play in shots) / len(shots) < -12
    assert not any(play.action == "hit" for play in his)


def test_goals_are_assisted_by_teammates(games):
    counts = []
    for game in games:
        sides = {player.id: player.side for player in game.header.roster}
        for goal in (play for play in game.plays if play.outcome == "goal" and play.period < 5):
            assert len({goal.player, *goal.assists}) == 1 + len(goal.assists)
            assert {sides[player] for player in goal.assists} <= {goal.side}
            counts.append(len(goal.assists))
    assert sum(counts) / len(counts) == pytest.approx(1.7, abs=0.1)


@pytest.mark.parametrize(
    ("coverage", "listed"), [("on_goal", {"goal", "saved"}), ("goals", {"goal"})]
)
def test_a_leagues_header_is_obeyed(coverage, listed):
    header = simulate(0).header
    roster = tuple(replace(p, position="F") if p.position in "CLR" else p for p in header.roster)
    header = replace(header, roster=roster, rules=HALVES, rink=METRES, coverage=coverage)
    games = [simulate(seed, header) for seed in range(20)]
    boards = [Scoreboard(HALVES, game.plays, METRES) for game in games]
    plays = [play for game in games for play in game.plays]
    assert all(board.over and not board.doubt(board.last) for board in boards)
    assert {board.winner for board in boards} == {"home", "away", None}
    assert max(play.place[:2] for play in plays) == (2, 1500)
    assert {play.outcome for play in plays} == {None, *listed}
    assert "blocked_shot" not in {play.action for play in plays}
    assert 26 < max(abs(play.x or 0) for play in plays) <= 30


@pytest.mark.parametrize("ends", [False, True])
def test_a_short_handed_goal_ends_the_minor_if_the_rules_say_so(ends):
    header = replace(HEADER, rules=Rules(short_handed_goal_ends_minor=ends))
    faceoffs = [
        after
        for seed in range(100)
        for play, after in pairwise(simulate(seed, header).plays)
        if play.outcome == "goal" and skaters(play) == "4v5" and play.period < 4
    ]
    assert {skaters(faceoff) == "5v5" for faceoff in faceoffs} == {ends}
