import json
import random
import tarfile

import pytest
from msgspec.structs import replace

from hockey.errors import RinkcastError
from hockey.feeds import read_text
from hockey.game import Rules, game_order
from hockey.scoreboard import Scoreboard, skaters, strength
from tests.hockey.feeds.hockeytech_games import (
    event,
    faceoff,
    goal,
    goalie,
    penalty,
    read,
    saved,
    shootout,
    shot,
    simulated,
    summary,
)


def shots(events, *arguments, **fields):
    return [play for play in read(events, *arguments, **fields).plays if play.outcome]


def board(events, *arguments, **fields):
    game = read(events, *arguments, **fields)
    return Scoreboard(game.header.rules, game.plays)


def test_a_game_has_its_league_roster_and_closing_plays():
    game = read([faceoff(1, 0, "away"), shot(1, 5), *goal(3, 70, shotType="Tip")], "Final")
    header = game.header
    assert (game.id, header.league, header.date) == ("pwhl-7", "pwhl", "2026-01-10")
    assert header.rules == Rules(shootout_rounds=5, short_handed_goal_ends_minor=True)
    assert header.coverage == "on_goal"
    assert "".join(one.position for one in header.roster if one.side == "home") == "CLRDDFG"
    assert [play.action for play in game.plays] == [
        *("period_start", "faceoff", "shot", "period_end", "period_start", "period_end"),
        *("period_start", "shot", "period_end", "game_end"),
    ]
    draw, scored = game.plays[1], game.plays[7]
    assert (draw.side, draw.player, draw.opponent) == ("away", "201", "101")
    assert (scored.player, scored.assists, scored.goalie) == ("101", ("102", "103"), "230")
    assert (scored.detail, shots([shot(1, 5, shotType="Default")])[0].detail) == ("tip-in", None)


def test_places_are_the_acting_team_s_in_feet():
    events = [shot(1, 1, "home", 33, 210), shot(1, 2, "away", 567, 90), faceoff(1, 3, x=143, y=251)]
    assert [(one.x, one.y) for one in read(events).plays[1:]] == [(89, 17), (89, 17), (69, 22)]
    assert shots([shot(1, 1, xLocation="", yLocation=None)])[0].x is None


def test_a_period_entered_the_wrong_way_round_is_turned_and_a_long_shot_is_not():
    wrong = [shot(1, 1, "home", 510), shot(1, 2, "away", 90), shot(1, 3, "home", 420)]
    right = [shot(2, 1, "home", 90), shot(2, 2, "home", 510), shot(2, 3, "away", 510)]
    assert [play.x for play in shots(wrong + right)] == [70, 70, 40, 70, -70, 70]


@pytest.mark.parametrize(
    ("before", "probes"),
    [
        ([penalty(1, 100)], {100: "5v5", 101: "5v4", 220: "5v4", 221: "5v5"}),
        ([penalty(1, 100), *goal(1, 130)], {131: "5v5"}),
        ([penalty(1, 100), *goal(1, 130, "away")], {131: "5v5"}),
        ([penalty(1, 100), *goal(1, 100)], {131: "5v4"}),
        ([penalty(1, 100, minutes=5), *goal(1, 130)], {399: "5v4", 401: "5v5"}),
        ([penalty(1, 100, minutes=4), *goal(1, 130)], {250: "5v4", 251: "5v5"}),
        ([penalty(1, 100, minutes=10)], {101: "5v5"}),
        ([penalty(1, 100), penalty(1, 100, "home"), *goal(1, 130)], {131: "4v4", 221: "5v5"}),
        ([penalty(1, 100, minutes=5), penalty(1, 100, "home", 5)], {101: "5v5"}),
        ([penalty(1, 90, player=2), penalty(1, 100), penalty(1, 100, "home")], {101: "5v4"}),
        (
            [penalty(1, 100 + 10 * turn, player=turn) for turn in (1, 2, 3)],
            {131: "5v3", 235: "5v3", 245: "5v4", 351: "5v5"},
        ),
        ([shot(1, 100, kind="penaltyshot"), penalty(1, 100)], {101: "5v5"}),
        ([penalty(1, 98), shot(1, 100, kind="penaltyshot")], {101: "5v5"}),
        ([goalie(1, 100, "home", going=130)], {100: "5v5", 101: "6v5"}),
        ([goalie(1, 100, "away", 231), goalie(1, 100, "away", going=230)], {101: "5v5"}),
    ],
)
def test_skaters_follow_from_penalties_and_goalie_changes(before, probes):
    plays = shots([*before, *(shot(1, clock, player=6) for clock in probes)])
    assert {play.clock: skaters(play) for play in plays if play.player == "106"} == probes


def test_a_short_handed_goal_ends_no_minor_in_another_league():
    events = [penalty(1, 100), *goal(1, 130, "away"), shot(1, 131)]
    assert skaters(shots(events, code="ahl")[-1]) == "5v4"


def test_a_penalty_in_overtime_adds_a_skater_until_the_next_whistle():
    events = [penalty(3, 1140), shot(4, 30), shot("OT1", 70), faceoff(4, 80), shot(4, 90)]
    assert [skaters(play) for play in shots(events)] == ["4v3", "4v4", "3v3"]
    assert [skaters(play) for play in shots(events, season=6)] == ["5v4", "5v5", "5v5"]


def test_a_net_is_empty_by_the_changes_and_not_by_whom_a_goal_names():
    pull, back = goalie(3, 1100, "away", going=230), goalie(3, 1129, "away", 230)
    unnamed, named = shots([shot(1, 5), *goal(2, 9, goalie={"id": 0}), pull, back, *goal(3, 1130)])[
        1:
    ]
    assert (strength(unnamed), unnamed.goalie) == ("even", "230")
    assert (strength(named), named.goalie) == ("empty_net", None)


def test_each_goal_counts_once():
    attempt, credit = goal(1, 50)
    penalty_shot = shot(1, 50, kind="penaltyshot", isGoal=True)
    moved = goal(1, 53, player=4)[1]
    for events, action in [
        ([credit], "unseen_goal"),
        ([attempt], "shot"),
        ([attempt, credit, credit], "shot"),
        ([attempt, moved], "shot"),
        ([shot(1, 50), credit], "shot"),
        ([penalty_shot, credit], "shot"),
        ([penalty_shot, attempt, credit], "shot"),
        ([*goal(1, 49), penalty_shot], "shot"),
    ]:
        (play,) = shots(events)
        assert (play.action, play.outcome) == (action, "goal")
        assert play.penalty_shot == (penalty_shot in events)
    assert shots([attempt, moved])[0].player == "104"


def test_ids_outlast_revisions():
    def ids(*events):
        return [play.id for play in read(list(events)).plays if play.clock >= 50]

    first = ids(shot(1, 50), faceoff(1, 50))
    assert ids(shot(1, 9), *goal(1, 50, player=2, x=40), faceoff(1, 50, "away")) == first
    assert ids(goal(1, 50)[1], faceoff(1, 50)) == first


@pytest.mark.parametrize(
    ("order", "score"), [("HaHaHa", (1, 0)), ("aHahAhaHah", (1, 0)), ("ha" * 6 + "hA", (0, 1))]
)
def test_a_shootout_has_five_rounds_whoever_is_listed_first(order, score):
    ended = board([shot(4, 9), *shootout(order)], "Final SO", score=score)
    assert (ended.score, ended.doubt(ended.last)) == (score, None)
    assert not board([shot(4, 9), *shootout("HaHa")]).over


def test_playoffs_are_known_by_their_season_or_else_by_an_overtime_that_runs_on():
    assert not read([shot(1, 5)], season=6).header.rules.shootout
    assert read([shot(4, 300)], season=99).header.rules.shootout
    assert board([shot(1, 5), *goal("OT2", 700)], "Final OT2", season=99).winner == "home"


@pytest.mark.parametrize(
    ("last", "status", "state"),
    [
        ((1, 1190), "In Progress (0:04 remaining in 1st)", "live"),
        ((1, 1190), "In Progress (0:00 remaining in 1st)", "intermission"),
        ((1, 1190), "In Progress (0:00 remaining in 1st OT)", "live"),
        ((2, 1190), "In Progress (0:00 remaining in 3rd)", "live"),
        ((3, 100), "In Progress (0:00 remaining in 3rd)", "live"),
        ((3, 1190), "In Progress (0:00 remaining in 3rd)", "final"),
        ((3, 100), "Unofficial Final", "final"),
    ],
)
def test_the_arena_s_clock_ends_a_period_that_the_plays_have_reached(last, status, state):
    assert board([*goal(1, 5), shot(*last)], status).status == state


def test_starting_goalies_start_no_game():
    assert read([goalie(1, 0, "home", 130)], "7:00 pm EST").plays == []


def test_a_finished_game_without_shots_has_no_xg():
    game = read([goal(2, 50)[1]], "Final", code="ojhl")
    assert (game.id, game.header.coverage, game.header.rules) == ("ojhl-7", "goals", Rules())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (saved(goal(1, 5), "Final", score=(2, 0)), "ended 2-0, but .* come to 1-0"),
        (saved([], "Final", score=(1, 0)), "fetch it again"),
        (saved([shot(1, 5, time="5")]), r"event 1 \(shot\): its time is '5'"),
        (saved([shot(1, 1260)]), "after the end of a period"),
        (saved([shot(5, 5)]), "rules have no period 5"),
        (saved([shot("x", 5)]), "its period is 'x'"),
        (saved([shot(1, 5, x=900)]), "off a rink"),
        (saved([shot(1, 5, shooterTeamId="9")]), "not playing"),
        (saved([shot(1, 5, isGoal=None)]), "no `isGoal`"),
        (saved(shootout("Ha"), season=6), "no shootout"),
        (saved([], code=""), "does not name its league"),
        (json.dumps(summary([])), "missing required field `pbp_raw`"),
        (saved([event("hit", 1, 5)] * 10_001), "limit of 10,000 plays"),
        (saved([penalty(1, clock) for clock in range(501)]), "limit of 500"),
    ],
    ids=lambda value: value[:30],
)
def test_faults_are_named(text, cause):
    with pytest.raises(RinkcastError, match=cause):
        read_text(text, "7.json")


def assert_no_outcome_leaks(raw, dice):
    """At one shot, the game is cut short, and then the shot ends the other way."""

    def plays(events):
        live = raw["summary_raw"] | {"details": raw["summary_raw"]["details"] | {"final": "0"}}
        return read_text(json.dumps({"pbp_raw": events, "summary_raw": live}), "")[0].plays

    events, wanted = raw["pbp_raw"], dice.random() < 0.5
    attempts = [at for at, one in enumerate(events) if one["event"] == "shot"]
    at = dice.choice([at for at in attempts if events[at]["details"]["isGoal"] == wanted])
    whole, cut = plays(events), plays(events[: at + 1])
    last = max(place for place, play in enumerate(cut) if play.outcome)
    assert cut[: last + 1] == [*whole[:last], replace(whole[last], assists=())]
    changed = {"event": "shot", "details": events[at]["details"] | {"isGoal": not wanted}}
    other = plays([*events[:at], changed, *events[at + 1 + wanted :]])
    assert other[last].outcome != cut[last].outcome
    assert [*other[:last], replace(other[last], outcome=cut[last].outcome)] == cut[: last + 1]


def test_no_outcome_leaks_in_a_simulated_game():
    raw, dice = json.loads(saved(simulated())), random.Random(0)
    for _ in range(20):
        assert_no_outcome_leaks(raw, dice)


def test_a_goal_listed_after_a_hit_has_the_rank_of_a_save_listed_before():
    hit = event("hit", 1, 50, teamId="2", player={"id": 201})
    assert shots([hit, *goal(1, 50)])[0].rank == shots([shot(1, 50), hit])[0].rank


@pytest.fixture(scope="module")
def real(data):
    with tarfile.open(data / "pwhl" / "games.tar.xz") as archive:
        texts = [archive.extractfile(one).read().decode() for one in archive if one.isfile()]
    assert len(texts) == 250
    return [(json.loads(text), read_text(text, "")[0]) for text in texts]


def test_real_games_end_with_their_summary_s_score(real):
    for raw, game in real:
        ended = Scoreboard(game.header.rules, game.plays)
        teams = (raw["summary_raw"][team] for team in ("homeTeam", "visitingTeam"))
        assert ended.score == tuple(team["stats"]["goals"] for team in teams)
        assert (ended.status, ended.doubt(ended.last)) == ("final", None)
        assert game.header.date == raw["summary_raw"]["details"]["GameDateISO8601"][:10]
        assert game.plays == sorted(game.plays, key=game_order)
        assert len({play.id for play in game.plays}) == len(game.plays)


def test_real_strength_agrees_with_the_goals_properties(real):
    agreed = []
    for raw, game in real:
        truths = [one["details"]["properties"] for one in raw["pbp_raw"] if one["event"] == "goal"]
        is_shootout = game.header.rules.is_shootout
        goals = [one for one in game.plays if one.outcome == "goal" and not is_shootout(one.period)]
        for play, truth in zip(goals, truths, strict=True):
            men = play.home_skaters - play.home_net_empty - play.away_skaters + play.away_net_empty
            edge = men if play.side == "home" else -men
            flags = (truth[flag] == "1" for flag in ("isPowerPlay", "isShortHanded", "isEmptyNet"))
            agreed.append((edge > 0, edge < 0, strength(play) == "empty_net") == tuple(flags))
    assert sum(agreed) >= 0.99 * len(agreed)


def test_real_wingers_shoot_from_their_own_side(real):
    sides = {"L": [], "R": []}
    for _, game in real:
        positions = {player.id: player.position for player in game.header.roster}
        for play in game.plays:
            if play.outcome and play.y:
                sides.get(positions.get(play.player), []).append(play.y)
    assert sum(sides["L"]) / len(sides["L"]) > 1 and sum(sides["R"]) / len(sides["R"]) < -1


def test_no_outcome_leaks_in_real_games(real):
    dice = random.Random(0)
    for raw, _ in real[::5]:
        if any(one["event"] == "goal" for one in raw["pbp_raw"]):
            assert_no_outcome_leaks(raw, dice)
