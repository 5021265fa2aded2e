import csv
import io
from typing import get_args
from xml.etree import ElementTree

import msgspec
import pytest
from msgspec.structs import replace

from hockey.game import Game, Rules
from hockey.scoreboard import Strength
from hockey.simulator.games import simulate
from streaming.gateway.http import flat
from streaming.gateway.state.breakdown import Breakdown
from streaming.gateway.state.history import Frame
from streaming.gateway.state.store import Freshness
from tests.feeds import changes
from tests.streaming.gateway.scored import Shelf, batches, frame_of, row_in_english
from tests.streaming.gateway.studio import drawn_game, goal_in, opening, renamed

FRESH = Freshness(False, None, 1, 0)


def test_every_row_has_the_same_keys_in_the_same_order(model):
    whole = frame_of(model, simulate(1))
    for frame in (frame_of(model, opening(0)), whole, Frame(whole.entry, Breakdown())):
        row = row_in_english(frame, FRESH)
        assert tuple(row) == flat.KEYS
        assert all(isinstance(value, str | int | float) for value in row.values())
    assert flat.as_csv([]).decode().strip().split(",") == list(flat.KEYS)


@pytest.mark.parametrize(
    ("home_win", "status", "shown"),
    [
        (0.6341, "live", (0.634, "63%", "37%")),
        (0.625, "live", (0.625, "63%", "37%")),
        (0.9996, "live", (1, ">99%", "<1%")),
        (0.0, "final", (0, "0%", "100%")),
    ],
)
def test_chances_add_up_and_are_certain_only_at_the_end(model, home_win, status, shown):
    frame = frame_of(model, opening())
    frame.standing = replace(frame.standing, home_win=home_win, status=status)
    row = row_in_english(frame, FRESH)
    assert (row["home_win"], row["home_win_text"], row["away_win_text"]) == shown


def test_a_stale_row_has_nothing_to_put_on_air(model):
    frame = frame_of(model, opening())
    row = row_in_english(frame, Freshness(True, "feed", 20, 0))
    assert {value for key, value in row.items() if key.endswith("_text")} == {""}
    assert row["home_win"] == round(frame.standing.home_win, 3)


@pytest.mark.parametrize(
    ("name", "in_csv", "in_xml"),
    [
        ("=1+1", "'=1+1", "=1+1"),
        ("a\x07,\nŠ", "a\x07,\nŠ", "a,\nŠ"),
        ("]]><x>", "]]><x>", "]]><x>"),
    ],
)
def test_names_stay_text_and_numbers_stay_numbers(model, name, in_csv, in_xml):
    game = opening(0, renamed(name))
    rows = [row_in_english(frame_of(model, Game(game.id, game.header, [goal_in(game)])), FRESH)]
    (row,) = csv.DictReader(io.StringIO(flat.as_csv(rows).decode()))
    assert row["last_shot_player_text"] == row["home_name"] == in_csv
    assert -1 <= float(row["away_goalie_gsax_text"]) < 0
    assert ElementTree.fromstring(flat.as_xml(rows)).findtext("row/home_name") == in_xml


def test_xg_by_strength_adds_up_to_the_total(model):
    game = opening(0)
    kinds = [{}, {"away_skaters": 4}, {"home_skaters": 4}, {"penalty_shot": True}]
    kinds.append({"away_net_empty": True, "away_skaters": 6})
    plays = [goal_in(game, str(n), clock=n, **kind) for n, kind in enumerate(kinds)]
    row = row_in_english(frame_of(model, Game(game.id, game.header, plays)), FRESH)
    parts = [row[f"home_xg_{strength}"] for strength in get_args(Strength)]
    assert min(parts) > 0 and sum(parts) == pytest.approx(row["home_xg"], abs=0.003)


def test_a_game_that_may_be_drawn_has_three_shares_and_may_end_level(model):
    game = drawn_game()
    for count in range(0, len(game.plays), 25):
        row = row_in_english(frame_of(model, replace(game, plays=game.plays[:count])), FRESH)
        shares = [row[name] for name in ("home_win", "draw", "away_win")]
        shown = [row[f"{name}_text"] for name in ("home_win", "draw", "away_win")]
        assert row["draw"] > 0 and sum(shares) == pytest.approx(1, abs=0.002)
        whole = [{"<1%": "0%", ">99%": "100%"}.get(text, text) for text in shown]
        assert sum(int(text[:-1]) for text in whole) == 100
    row = row_in_english(frame_of(model, game), FRESH)
    texts = [row[f"{key}_text"] for key in ("clock", "draw", "away_win", "overtime", "likely_1")]
    assert texts == ["Final", "100%", "0%", "0%", "Draw 2-2"]
    assert row["home_xg_p1"] + row["home_xg_p2"] == pytest.approx(row["home_xg"], abs=0.002)
    assert (row["home_xg_p3"], row["home_xg_ot"], row["league"]) == ("", "", "x")


def test_a_fourth_period_is_no_overtime(model):
    game = opening(0, replace(opening().header, rules=Rules(periods=4)))
    row = row_in_english(frame_of(model, replace(game, plays=[goal_in(game, period=4)])), FRESH)
    assert (row["home_xg_p4"], row["home_xg_ot"]) == (row["home_xg"], "")
    assert (row["clock_text"], row["draw"], row["draw_text"]) == ("4th 1:40", 0, "")


def test_the_likeliest_scorers_are_named(model):
    game, shelf = opening(0), Shelf()
    ((record,),) = batches(model, [changes(game, header=game.header)])
    home, away = game.header.roster[0], game.header.roster[-3]
    scorers = [{"player": home.id, "chance": 0.25}, {"player": away.id, "chance": 0.75}]
    shelf.put(record | {"scorers": scorers})
    frame = shelf.frame(game.id)
    row = row_in_english(frame, FRESH)
    assert [row[f"scorer_1_{key}"] for key in ("text", "team_text", "chance", "chance_text")] == [
        away.name,
        game.header.away.abbrev,
        0.75,
        "75%",
    ]
    assert (row["scorer_2_text"], row["scorer_3_text"]) == (home.name, "")
    assert msgspec.to_builtins(frame.fields["scorers"]) == scorers


def test_a_hit_after_the_end_of_its_period_is_in_no_list(model):
    game = opening()
    late = replace(game.plays[1], id="late", clock=1500)
    frame = frame_of(model, replace(game, plays=[late, *game.plays]))
    assert frame.standing.doubt is None
    assert [one.play for one in frame.breakdown.timeline] == [play.id for play in game.plays]
