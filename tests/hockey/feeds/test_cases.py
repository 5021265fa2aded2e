"""Small invented games in the NHL's format, each odd in its own way."""

import bz2
import gzip
import json
import lzma
from pathlib import Path
from types import SimpleNamespace

import pytest

from hockey.errors import RinkcastError
from hockey.feeds import READERS, read_file, read_games
from hockey.feeds.nhl import reader as nhl
from hockey.scoreboard import Scoreboard, strength
from tests.feeds import clean_records

CASES = Path(__file__).parent / "cases"


def case(name, edit=None, **fields):
    poll = json.loads((CASES / f"{name}.json").read_text()) | fields
    if edit:
        edit(poll["plays"])
    return nhl.read(json.dumps(poll))[0]


@pytest.fixture
def scored(model):
    return lambda game: {(r["kind"], r["play"]): r for r in clean_records([game], model)}


def test_a_power_play_ends_with_its_penalty(scored):
    records = scored(case("stuck-power-play"))
    shots = [(records["xg", id]["strength"], records["xg", id]["skaters"]) for id in "4568"]
    assert shots == [("power_play", "5v4"), *[("even", "5v5")] * 3]


def test_a_power_play_ends_with_its_goal():
    def edit(plays):
        plays[3]["typeDescKey"], plays[4]["timeInPeriod"] = "goal", "06:30"

    assert [strength(play) for play in case("stuck-power-play", edit).plays[3:5]] == [
        "power_play",
        "even",
    ]


def test_a_net_without_a_goalie_is_empty_however_the_shot_ends(scored):
    goal = scored(case("empty-net-code-says-goalie-in"))["xg", "3"]
    missed = case("empty-net-code-says-goalie-in", lambda p: p[2].update(typeDescKey="missed-shot"))
    assert goal["strength"] == "empty_net"
    assert goal["xg"] == scored(missed)["xg", "3"]["xg"] > 0.4


def test_a_ten_minute_overtime(scored):
    records = scored(case("ten-minute-overtime"))
    assert [records["forecast", id]["time_left"] for id in ("10", "14")] == ["10:00", "3:54"]
    assert records["forecast", "13"]["home_win"] > 0.6
    assert records["xg", "14"]["skaters"] == "4v3"


def test_an_olympic_overtime_is_as_long_as_the_feed_shows():
    def edit(plays):
        del plays[10:]

    assert case("ten-minute-overtime", gameType=9).header.rules.overtime_seconds == 600
    for left, length in ((300, 300), (590, 600), (1200, 1200)):
        clock = {"periodDescriptor": {"number": 4}, "clock": {"secondsRemaining": left}}
        game = case("ten-minute-overtime", edit, gameType=9, gameState="LIVE", **clock)
        assert game.header.rules.overtime_seconds == length


def test_a_five_round_shootout(scored):
    records = scored(case("five-round-shootout"))
    assert 0.5 < records["forecast", "17"]["home_win"] < 0.95
    last = records["forecast", "23"]
    assert (last["home_score"], last["away_score"], last["home_win"]) == (0, 1, 0)


def test_a_feed_of_goals_alone_ends_and_has_no_xg(scored):
    game = case("goals-only")
    records, board = scored(game), Scoreboard(game.header.rules, game.plays)
    assert (board.status, board.score) == ("final", (2, 1))
    assert records["forecast", "end"]["home_win"] == 1
    assert "xg" not in {kind for kind, _ in records}


def test_a_finished_game_that_lacks_a_goal_is_not_given_an_end():
    game = case("goals-only", lambda plays: plays.pop(0))
    assert Scoreboard(game.header.rules, game.plays).status == "live"


@pytest.mark.parametrize(
    ("name", "fields", "cause"),
    [
        ("finished-without-plays", {}, "has no plays: not play-by-play"),
        ("stuck-power-play", {"gameType": 4}, "an All-Star game"),
        ("stuck-power-play", {"gameType": 12}, "gameType 12"),
        ("stuck-power-play", {"regPeriods": 2}, "has 2 periods"),
        ("ten-minute-overtime", {"awayTeam": {"id": 902, "score": 4}}, "ended 1-4, but its plays"),
    ],
)
def test_what_cannot_be_scored_rightly_is_refused_by_name(name, fields, cause):
    with pytest.raises(RinkcastError, match=cause):
        case(name, **fields)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma)])
def test_a_compressed_game_in_a_folder_is_read(tmp_path, suffix, module):
    packed = module.compress((CASES / "goals-only.json").read_bytes())
    (file := tmp_path / f"game.json.{suffix}").write_bytes(packed)
    assert list(read_games([tmp_path])) == read_file(CASES / "goals-only.json")
    for damaged in (packed[:-30], b"{}"):
        file.write_bytes(damaged)
        with pytest.raises(RinkcastError, match=rf"{file.name}: (?!None)"):
            list(read_games([tmp_path]))


def test_a_compressed_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "game.json.gz").write_bytes(gzip.compress(b" " * 2**20) * 1000)
    with pytest.raises(RinkcastError, match="limit of 64 MiB"):
        list(read_games([tmp_path]))


def test_a_reader_is_chosen_by_content(tmp_path, monkeypatch):
    other = SimpleNamespace(recognises=lambda text: "pbp" in text, read=lambda text, name: [name])
    monkeypatch.setitem(READERS, "another provider", other)
    (tmp_path / "theirs.json").write_text('{"pbp": []}')
    (tmp_path / "ours.txt").write_bytes((CASES / "goals-only.json").read_bytes())
    assert read_file(tmp_path / "theirs.json") == ["theirs.json"]
    assert read_file(tmp_path / "ours.txt") == read_file(CASES / "goals-only.json")
