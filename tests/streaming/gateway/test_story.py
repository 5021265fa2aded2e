"""What a show says of a game, from the scorer's real records."""

import pytest
from msgspec.structs import replace

from hockey.game import Game, Header, Play, Player, Team
from hockey.scoreboard import Scoreboard, strength
from hockey.simulator.games import simulate
from streaming.gateway.http import flat
from streaming.gateway.state.store import Freshness
from streaming.gateway.story.edition import Edition
from streaming.gateway.style.language import ENGLISH
from streaming.gateway.style.themes import load_themes
from tests.feeds import changes
from tests.streaming.gateway.scored import Shelf, batches, frame_of
from tests.streaming.gateway.studio import drawn_game

THEMES = load_themes()
ROSTER = tuple(
    Player(f"{side[0]}{n}", f"{side.title()} {n}", side, "G" if n > 5 else "C")
    for side in ("home", "away")
    for n in range(1, 8)
)
HEADER = Header(Team("25", "Stars", "DAL"), Team("6", "Bruins", "BOS"), ROSTER, league="nhl")
ALONE = {"x": 80, "y": 0, "penalty_shot": True}
CLOSE = {"x": 85, "y": 0, "detail": "tip-in"}


def play(action, side="home", **fields):
    return {"action": action, "side": side} | fields


def shot(side="home", outcome="saved", **fields):
    usual = {"player": f"{side[0]}1", "goalie": "a6" if side == "home" else "h6", "x": 40, "y": 20}
    return play("shot", side, outcome=outcome, **usual | fields)


def goal(side="home", **fields):
    return shot(side, "goal", **fields)


def game_of(*plays, every=10, header=HEADER):
    """Plays so many seconds apart, with their index as their id."""
    made = [
        Play(str(n), **{"period": 1 + every * n // 1200, "clock": every * n % 1200} | fields)
        for n, fields in enumerate(plays)
    ]
    return Game("g", header, made)


def story_of(model, game, theme="default"):
    return Edition(frame_of(model, game), THEMES[theme]).story


def said(story):
    return [point.text for point in story.talking_points]


END = play("game_end", None, period=3, clock=1200)
POWER_PLAY = [play("penalty", "away", player="a2", minutes=2), goal(away_skaters=4)]
TURNS = [shot(), shot("away")]
POINTS = {
    # A phrase's plays, its sentence, and the play whose withdrawal makes that false.
    "run": (
        [shot("away"), play("blocked_shot"), *[shot()] * 8],
        "Dallas has had the last 9 attempts",
        5,
    ),
    "run_unblocked": ([shot()] * 6, "Dallas has had the last 6 unblocked attempts", 0),
    "run_on_goal": ([shot("away")] * 7, "Boston has had the last 7 shots on goal", 0),
    "that_save": (
        [shot(), shot(), shot(**ALONE)],
        "That save was on a {best} chance, the best of the night",
        2,
    ),
    "best_save": (
        [shot(), shot(), shot(**ALONE), shot("away")],
        "Away 6 stopped the best chance of the night, worth {best} expected goals",
        2,
    ),
    "drought": (
        [shot("away"), *[play("hit")] * 48],
        "Boston has gone 8 minutes without a shot on goal",
        48,
    ),
    "unanswered": ([goal("away"), *[goal()] * 3], "Dallas has scored 3 unanswered goals", 1),
    "goals": ([goal(), goal()], "Home 1 has 2 goals tonight", 1),
    "hat_trick": ([goal()] * 3, "Home 1 has a hat trick", 0),
    "points": (
        [goal(), *[goal(player="h2", assists=("h1",))] * 2],
        "Home 1 has 3 points tonight",
        2,
    ),
    "perfect": ([shot()] * 15, "Away 6 has stopped 15 of 15 shots", 3),
    "above_expected": ([shot(**CLOSE)] * 14, "Away 6 has saved {home} goals above expected", 3),
    "unrewarded": (
        [*[shot(**CLOSE)] * 9, goal("away")],
        "Dallas trails, but leads {home} to {away} in expected goals",
        9,
    ),
    "unrewarded_final": (
        [*[shot(**CLOSE)] * 9, goal("away"), END],
        "Dallas lost, but led {home} to {away} in expected goals",
        9,
    ),
    "comeback": (
        [*[goal("away")] * 3, *[goal()] * 4],
        "Dallas leads after being down to a {low} chance of winning",
        6,
    ),
    "comeback_final": (
        [*[goal("away")] * 3, *[goal()] * 4, END],
        "Dallas won after being down to a {low} chance",
        6,
    ),
    "power_play": (POWER_PLAY * 2, "Dallas has 2 power-play goals", 2),
    "faceoffs": (
        [play("faceoff")] * 15 + [play("faceoff", "away")] * 6,
        "Dallas has won 15 of 21 faceoffs",
        0,
    ),
    "outshoots": (
        TURNS * 2 + [shot()] * 10,
        "Dallas has the edge in shots on goal, 12 to 2",
        1,
    ),
}


@pytest.mark.parametrize("phrase", POINTS)
def test_a_talking_point_is_true_and_goes_when_a_correction_makes_it_false(model, phrase):
    plays, sentence, withdrawn = POINTS[phrase]
    coverage = "on_goal" if phrase == "run_on_goal" else "attempts"
    game, shelf = game_of(*plays, header=replace(HEADER, coverage=coverage)), Shelf()
    feed = [changes(game, header=game.header, plays=tuple(game.plays))]
    whole, corrected = batches(model, [*feed, changes(game, retract=(str(withdrawn),))])
    shelf.put(*whole)
    standing, xg = whole[-1], [one["xg"] for one in whole if one["kind"] == "xg"]
    sentence = sentence.format(
        best=f"{max(xg, default=0):.2f}",
        home=f"{standing['home_xg']:.2f}",
        away=f"{standing['away_xg']:.2f}",
        low=f"{min(one['home_win'] for one in whole if one['kind'] == 'forecast'):.0%}",
    )
    english, french = (Edition(shelf.frame("g"), THEMES[one]).story for one in ("default", "glace"))
    assert sentence in said(english)
    assert [one.id for one in french.talking_points] == [one.id for one in english.talking_points]
    assert {*said(french)}.isdisjoint(said(english))
    shelf.put(*corrected)
    assert sentence not in said(Edition(shelf.frame("g"), THEMES["default"]).story)


def test_the_forecast_has_its_points_and_every_phrase_has_a_test(model):
    story = story_of(model, game_of(header=replace(HEADER, odds=0.3)))
    first = story.text.scorers[0]
    assert said(story) == [
        f"Boston starts with a {story.text.away_win} chance of winning",
        f"{first.name} is the likeliest to score the next goal, at {first.chance_text}",
    ]
    assert said(story_of(model, game_of(goal(), END))) == []
    phrases = {key.removeprefix("point.") for key in ENGLISH.phrases if key.startswith("point.")}
    assert phrases == {*POINTS, "favourite", "next_scorer"}


def test_the_best_point_comes_first_and_a_new_run_of_attempts_is_another_point(model):
    hat_trick = story_of(model, game_of(*[play("faceoff")] * 20, *[goal()] * 3))
    assert said(hat_trick)[0] == "Home 1 has a hat trick"
    runs = [[shot()] * 6, [shot()] * 7, [shot()] * 7 + [shot("away")] + [shot()] * 6]
    ids = [story_of(model, game_of(*run)).talking_points[0].id for run in runs]
    assert ids == ["run-0", "run-0", "run-8"]


@pytest.mark.parametrize("seed", range(6))
def test_the_intermission_adds_up_to_the_plays(model, seed):
    game = simulate(seed)
    story, board = story_of(model, game), Scoreboard(game.header.rules, game.plays)
    played = [one for one in game.plays if not game.header.rules.is_shootout(one.period)]
    names = {one.id: one.name for one in game.header.roster}
    kinds = {
        "goals": lambda one: one.outcome == "goal",
        "on_goal": lambda one: one.outcome in ("goal", "saved"),
        "attempts": lambda one: one.action in ("shot", "blocked_shot"),
        "faceoffs": lambda one: one.action == "faceoff",
    }
    assert [one.period for one in story.comparisons] == [*range(min(board.period, 4) + 1)]
    for span in story.comparisons:
        own = [one for one in played if span.period in (0, one.period)]
        for name, counts in kinds.items():
            sides = [one.side for one in own if counts(one)]
            assert (span.get(name).home, span.get(name).away) == (
                sides.count("home"),
                sides.count("away"),
            )
    whole, *periods = (span.get("xg").home for span in story.comparisons)
    assert whole == pytest.approx(sum(periods))
    goals = [one for one in played if one.outcome == "goal"]
    assert [(one.name, one.assists) for one in story.scoring] == [
        (names[one.player], [names[id] for id in one.assists]) for one in goals
    ]
    assert [one.strength == "PP" for one in story.scoring] == [
        strength(one) == "power_play" for one in goals
    ]
    for line in story.goalie_lines:
        faced = [one.outcome for one in played if one.goalie == line.player and one.outcome]
        assert (line.saves, line.shots) == (
            faced.count("saved"),
            len(faced) - faced.count("missed"),
        )
    swings = [one.swing for one in story.key_plays]
    assert swings == sorted(swings, reverse=True)
    assert swings[0] >= max(one.swing or 0 for one in story.scoring)


def test_what_a_feed_does_not_list_is_left_out_and_never_shown_as_nought(model):
    def stats(*plays, **header):
        story = story_of(model, game_of(*plays, header=replace(HEADER, **header)))
        return {one.label: one.home_text for one in story.comparisons[0].stats}

    assert stats(goal(), coverage="goals") == {"Goals": "1"}
    assert [*stats(shot(), play("blocked_shot"), coverage="on_goal")] == [
        "Goals",
        "Shots on goal",
        "Expected goals",
    ]
    assert stats(shot(), shot(outcome="missed"))["Unblocked attempts"] == "2"
    assert stats(*POWER_PLAY)["Power plays"] == "1/1"
    assert "Power plays" not in stats(*POWER_PLAY, play("penalty"))  # of unknown length


def test_a_goalie_is_charged_with_an_unseen_goal_and_has_no_line_if_his_shots_are_unclear(model):
    unseen = play("unseen_goal", outcome="goal")

    def lines(*plays):
        return [
            (one.name, one.saves, one.shots)
            for one in story_of(model, game_of(*plays)).goalie_lines
        ]

    assert lines(shot(), unseen) == [("Away 6", 1, 2)]
    assert lines(shot(), unseen | {"away_net_empty": True}) == [("Away 6", 1, 1)]
    assert lines(shot(), shot(goalie="a7"), unseen, shot("away")) == [("Home 6", 1, 1)]
    assert lines(shot(), goal(goalie=None)) == []
    assert not any(
        "stopped" in one for one in said(story_of(model, game_of(*[shot()] * 15, unseen)))
    )


def test_a_goal_moves_the_chance_that_was_on_air_and_a_late_equaliser_that_of_a_draw(model):
    before, after = (
        story_of(model, game_of(*plays)) for plays in ([shot()], [shot(), goal("away")])
    )
    (turn,) = after.scoring
    assert (turn.result, turn.before, turn.after) == (
        "away",
        before.text.away_win,
        after.text.away_win,
    )
    assert story_of(model, game_of(shot(), goal(), every=400)).scoring[0].before is None
    drawn = story_of(model, drawn_game())
    assert drawn.key_plays[0] == drawn.scoring[-1]
    assert drawn.key_plays[0].result == "draw"


def test_the_row_has_the_show_in_the_themes_language_and_is_blank_when_stale(model):
    game = game_of(shot(), *POWER_PLAY, goal("away", assists=("a2", "a3"), period=2))
    edition, fresh = Edition(frame_of(model, game), THEMES["glace"]), Freshness(False, None, 0, 0)
    row = flat.row_of(edition, fresh)
    assert tuple(row) == flat.KEYS
    assert row["summary_1_text"] == "1re 19:40 DAL Home 1 AN"
    assert (row["goal_assists_text"], row["goal_when_text"]) == ("Away 2, Away 3", "2e 19:30")
    assert (
        row["home_xg_text"]
        == row["stats_home_xg_text"]
        == f"{row['home_xg']:.2f}".replace(".", ",")
    )
    assert row["home_win_text"].endswith("\xa0%")
    assert (row["home_color"], row["stats_home_power_plays_text"]) == ("#006847", "1/1")
    assert f'"{row["away_goalie_gsax_text"]}"'.encode() in flat.as_csv([row])  # with no apostrophe
    chosen = flat.row_of(edition, fresh, chosen={"period": 2, "play": "0", "point": "gone"})
    assert (chosen["stats_period_text"], chosen["stats_home_goals_text"]) == ("2e", "0")
    assert (chosen["goal_name_text"], chosen["goal_after_text"], chosen["point_text"]) == (
        "Home 1",
        "",
        "",
    )
    stale = flat.row_of(edition, replace(fresh, stale=True))
    assert not any(value for key, value in stale.items() if key.endswith("_text"))
