"""The quirks of archived NHL games."""

import json
import tarfile

import pytest

from hockey.errors import RinkcastError
from hockey.feeds import read_file
from hockey.feeds.nhl import reader as nhl
from hockey.scoreboard import Scoreboard, strength

HOME, AWAY = 1, 2


def event(id, kind, time="01:00", period=1, order=None, code="1551", **details):
    return {
        "eventId": id,
        "sortOrder": id if order is None else order,
        "typeDescKey": kind,
        "timeInPeriod": time,
        "periodDescriptor": {"number": period, "periodType": "SO" if period == 5 else "REG"},
        "situationCode": code,
        "details": details,
    }


def shot(id, team, x, zone, kind="shot-on-goal", **more):
    place = {"xCoord": x, "yCoord": 10, "zoneCode": zone}
    return event(id, kind, **{"eventOwnerTeamId": team, "goalieInNetId": 30} | place | more)


def read(*plays, **header):
    poll = {
        "id": 1,
        "homeTeam": {"id": HOME, "abbrev": "HOM", "name": "Hosts"},
        "awayTeam": {"id": AWAY, "abbrev": "AWY", "commonName": {"default": "Guests"}},
        "rosterSpots": [
            {"teamId": HOME, "playerId": 11, "firstName": "Al", "lastName": {"default": "Berg"}}
        ],
        "plays": plays,
    }
    return nhl.to_game(nhl.parse(json.dumps(poll | header)))


@pytest.fixture
def sample(data):
    return lambda id: read_file(data / "nhl" / "sample" / f"{id}.json")[0]


def test_names_are_read_in_both_spellings():
    header = read().header
    assert (header.home.name, header.away.name, header.roster[0].name) == (
        "Hosts",
        "Guests",
        "Al Berg",
    )


def test_order_is_by_clock_and_a_renumbering_is_no_change():
    def plays(step):
        return read(
            event(1, "hit", "02:00", order=1 * step),
            event(2, "stoppage", "01:00", order=9 * step),
            event(3, "faceoff", "01:00", order=10 * step),
        ).plays

    assert [(play.id, play.place) for play in plays(1)] == [
        ("2", (1, 60, 0)),
        ("3", (1, 60, 1)),
        ("1", (1, 120, 0)),
    ]
    assert plays(1000) == plays(1)


def test_a_missing_or_one_on_one_situation_carries_the_last_forward():
    *_, missing, penalty_shot = plays = read(
        event(1, "faceoff", code="1451"),
        event(2, "hit", code=None),
        shot(3, HOME, 80, "O", code="1010"),
    ).plays
    assert {(play.home_skaters, play.away_skaters) for play in plays} == {(5, 4)}
    assert not missing.penalty_shot
    assert strength(penalty_shot) == "penalty_shot"


def test_a_net_is_empty_only_if_the_code_says_so_and_no_goalie_is_named():
    plays = read(
        shot(1, HOME, 80, "O", code="0651"),
        shot(2, HOME, 80, "O", code="0651", goalieInNetId=None),
        shot(3, HOME, 80, "O", goalieInNetId=None),
    ).plays
    assert [play.away_net_empty for play in plays] == [False, True, False]


@pytest.mark.parametrize("owner", [HOME, AWAY])
def test_a_blocked_shot_is_the_shooters_whoever_the_feed_gives_it_to(owner):
    blocked = shot(2, owner, -60, "D", "blocked-shot", shootingPlayerId=11)
    play = read(shot(1, HOME, -80, "O"), blocked).plays[1]
    assert (play.action, play.side, play.x, play.outcome) == ("blocked_shot", "home", 60, None)


def test_a_long_shot_stays_long():
    plays = read(shot(1, HOME, 80, "O"), shot(2, HOME, -85, "D"), shot(3, AWAY, -70, "O")).plays
    assert [(play.x, play.y) for play in plays] == [(80, 10), (-85, 10), (70, -10)]


def test_a_swap_of_ends_in_mid_period_is_followed():
    plays = read(*(shot(n, HOME, 60 if n < 9 else -60, "O") for n in range(1, 12))).plays
    assert {play.x for play in plays} == {60}


def test_a_period_with_its_zones_backwards_is_put_right():
    plays = read(shot(1, HOME, 60, "O"), *(shot(n, HOME, -60, "D", period=2) for n in (2, 3))).plays
    assert {play.x for play in plays} == {60}


def test_missing_is_a_value_and_an_unknown_type_is_kept():
    bare = event(2, "coach-challenge", "03:00") | {"details": None}
    goal, unknown = read(event(1, "goal", eventOwnerTeamId=AWAY), bare).plays
    assert (goal.outcome, goal.side, goal.player, goal.x, goal.detail) == (
        "goal",
        "away",
        None,
        None,
        None,
    )
    assert (unknown.action, unknown.clock) == ("coach_challenge", 180)


def test_a_tied_game_is_never_final():
    game = read(event(1, "game-end", "00:30", 4), shot(2, AWAY, 80, "O", "goal", period=4))
    assert Scoreboard(game.header.rules, game.plays[:1]).status == "live"
    assert Scoreboard(game.header.rules, game.plays).winner == "away"


@pytest.mark.parametrize(
    ("play", "cause"),
    [(event(1, "hit", "soon"), "not MM:SS"), (event(1, "hit", "31:00"), "clock"), ({}, "eventId")],
)
def test_a_bad_play_is_named(play, cause):
    with pytest.raises(RinkcastError, match=cause):
        read(play)


def test_the_overtime_winner_comes_after_the_third_period(sample):
    goals = [play for play in sample(2018020367).plays if play.outcome == "goal"]
    assert goals[-1].period == 4


def test_period_five_of_a_playoff_game_is_overtime(sample):
    game = sample(2019030121)
    assert not game.header.rules.shootout
    assert game.plays[-1].period == 8


def test_a_goalies_goal_is_from_his_own_end(sample):
    game = sample(2023020345)
    goalies = {player.id for player in game.header.roster if player.position == "G"}
    (goal,) = [play for play in game.plays if play.outcome == "goal" and play.player in goalies]
    assert goal.x < -75
    assert strength(goal) == "empty_net"


def test_zones_outweigh_the_defending_side(sample):
    shots = [play.x for play in sample(2019020019).plays if play.action == "shot"]
    assert sum(x > 0 for x in shots) > 0.95 * len(shots)


def test_a_real_penalty_shot(sample):
    assert sum(play.penalty_shot for play in sample(2023020614).plays) == 1


def test_no_play_depends_on_later_ones(data):
    poll = nhl.parse((data / "nhl" / "sample" / "2019020019.json").read_bytes())
    whole, events = nhl.to_game(poll).plays, poll.plays
    poll.game_state = "LIVE"
    for count in range(1, len(whole), 7):
        kept = {play.id for play in whole[:count]}
        poll.plays = [event for event in events if str(event.event_id) in kept]
        assert nhl.to_game(poll).plays == whole[:count]


def test_every_archived_game_ends_with_its_files_score(data):
    games = 0
    for archive in sorted((data / "nhl").glob("*.tar.xz")):
        with tarfile.open(archive, "r|xz") as members:
            for member in members:
                if member.name.endswith(".json"):
                    poll = nhl.parse(members.extractfile(member).read())
                    game = nhl.to_game(poll)
                    board = Scoreboard(game.header.rules, game.plays)
                    assert board.status == "final", game.id
                    assert board.score == (poll.home_team.score, poll.away_team.score), game.id
                    games += 1
    assert games == 5830
