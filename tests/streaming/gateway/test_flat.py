import csv
import io
from typing import get_args
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from hockey.game import Game
from hockey.scoreboard import Strength
from hockey.simulator.games import simulate
from streaming.gateway.http import flat
from streaming.gateway.state.breakdown import Breakdown
from streaming.gateway.state.history import Frame
from streaming.gateway.state.store import Freshness
from tests.streaming.gateway.scored import frame_of
from tests.streaming.gateway.studio import goal_in, opening, renamed

FRESH = Freshness(False, None, 1, 0)


def test_every_row_has_the_same_keys_in_the_same_order(model):
    whole = frame_of(model, simulate(1))
    for frame in (frame_of(model, opening(0)), whole, Frame(whole.entry, Breakdown())):
        row = flat.row_of(frame, FRESH)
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
    row = flat.row_of(frame, FRESH)
    assert (row["home_win"], row["home_win_text"], row["away_win_text"]) == shown


def test_a_stale_row_has_nothing_to_put_on_air(model):
    frame = frame_of(model, opening())
    row = flat.row_of(frame, Freshness(True, "feed", 20, 0))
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
    rows = [flat.row_of(frame_of(model, Game(game.id, game.header, [goal_in(game)])), FRESH)]
    (row,) = csv.DictReader(io.StringIO(flat.as_csv(rows).decode()))
    assert row["last_shot_player_text"] == row["home_name"] == in_csv
    assert -1 <= float(row["away_goalie_gsax_text"]) < 0
    assert ElementTree.fromstring(flat.as_xml(rows)).findtext("row/home_name") == in_xml


def test_xg_by_strength_adds_up_to_the_total(model):
    game = opening(0)
    kinds = [{}, {"away_skaters": 4}, {"home_skaters": 4}, {"penalty_shot": True}]
    kinds.append({"away_net_empty": True, "away_skaters": 6})
    plays = [goal_in(game, str(n), clock=n, **kind) for n, kind in enumerate(kinds)]
    row = flat.row_of(frame_of(model, Game(game.id, game.header, plays)), FRESH)
    parts = [row[f"home_xg_{strength}"] for strength in get_args(Strength)]
    assert min(parts) > 0 and sum(parts) == pytest.approx(row["home_xg"], abs=0.003)
