import csv

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from msgspec.structs import replace

import rinkcast
from hockey.errors import RinkcastError
from hockey.scoreboard import Scoreboard
from hockey.simulator.games import simulate
from rinkcast.api.export import write_tables
from rinkcast.api.table import play_tables
from tests.feeds import clean_records
from tests.rig import fold
from tests.streaming.gateway.studio import drawn_game

GAMES = [simulate(seed) for seed in range(8)]  # more than one batch


def load(path):
    if path.suffix == ".csv":
        nulls = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
        return pyarrow.csv.read_csv(path, convert_options=nulls).to_pylist()
    return pyarrow.parquet.read_table(path).to_pylist()


@pytest.mark.parametrize("name", ["plays.csv", "plays.parquet"])
def test_a_plays_three_kinds_share_a_row(tmp_path, model, name):
    write_tables(play_tables(GAMES, model), tmp_path / name)
    rows, records = load(tmp_path / name), fold(clean_records(GAMES, model))
    plays = [(game.id, play) for game in GAMES for play in game.plays]
    for row, (game, play) in zip(rows, plays, strict=True):
        assert (row["game"], str(row["play"]), row["rank"]) == (game, play.id, play.rank)
        forecast, shot, embedding = (
            records.get((kind, game, play.id), {}) for kind in ("forecast", "xg", "embedding")
        )
        expected = {
            "home_win": forecast["home_win"],
            "margin_minus_10": forecast["margin_probs"][0],
            "margin_1": forecast["margin_probs"][11],
            "score_1_home": forecast["scores"][0]["home"],
            "score_2_chance": [*forecast["scores"], {}][1].get("chance"),
            "xg": shot.get("xg"),
            "std_1": embedding.get("std", [None] * 2)[1],
            "known": embedding.get("known"),
            "player_name": forecast["player_name"],
            "x": play.x,
        }
        assert {key: row[key] for key in expected} == pytest.approx(expected, abs=1e-5)
    assert [file.name for file in tmp_path.iterdir()] == [name]


def test_columns_keep_their_places(model):
    (table,) = play_tables([], model)
    assert " ".join(table.column_names[:34]) == (
        "version model game play period clock rank period_name time_left home away home_score "
        "away_score action outcome side player player_name xg home_xg away_xg x y strength skaters "
        "shot_type goalie goalie_name home_win overtime margin known score_1_home score_1_away"
    )
    assert table.column_names[41::21][:3] == ["margin_minus_10", "mean_0", "std_5"]


def test_a_formula_stays_text_in_csv_and_is_untouched_in_parquet(tmp_path, model):
    name, header = '=SUM(1,"2")\nx', GAMES[0].header
    header = replace(header, roster=tuple(replace(one, name=name) for one in header.roster))
    play = replace(next(play for play in GAMES[0].plays if play.player), x=-30.0)
    for file in ("t.csv", "t.parquet"):
        game = replace(GAMES[0], header=header, plays=[play])
        write_tables(play_tables([game], model), tmp_path / file)
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["player_name"], row["x"]) == ("'" + name, "-30")
    assert load(tmp_path / "t.parquet")[0]["player_name"] == name


@pytest.mark.parametrize("name", ["none.csv", "none.parquet"])
def test_no_plays_give_a_table_with_no_rows(tmp_path, model, name):
    write_tables(play_tables([], model), tmp_path / name)
    assert load(tmp_path / name) == []


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("t.xlsx", "ends in .parquet or .csv"),
        ("mine.csv", "exists"),
        ("no/t.csv", "no such folder"),
    ],
)
def test_a_bad_target_is_refused_before_any_work(tmp_path, name, cause):
    (tmp_path / "mine.csv").write_text("mine")
    tables = iter([pa.table({"a": [1]})])
    with pytest.raises(RinkcastError, match=cause):
        write_tables(tables, tmp_path / name)
    assert len(list(tables)) == 1
    assert (tmp_path / "mine.csv").read_text() == "mine"


def test_rows_are_written_as_they_come_and_a_failure_leaves_nothing(tmp_path, model):
    def tables():
        yield from play_tables(GAMES[:1], model)
        written = sum(file.stat().st_size for file in tmp_path.rglob("*") if file.is_file())
        raise RinkcastError(f"failed after {written} bytes")

    with pytest.raises(RinkcastError, match=r"after \d{5,} bytes"):
        write_tables(tables(), tmp_path / "t.csv")
    assert not list(tmp_path.iterdir())


def test_a_drawn_game_takes_from_both_teams_chances(model):
    game = drawn_game()
    (table,) = play_tables([game], model)
    rows = table.to_pylist()
    assert (rows[-1]["draw"], rows[-1]["league"]) == (1, "x")
    names = {player.id: player.name for player in game.header.roster}
    for before, row, play in zip(rows, rows[1:], game.plays[1:], strict=False):
        if play.side == "away":
            lost = sum(row[name] - before[name] for name in ("home_win", "draw"))
            assert row["win_added"] == pytest.approx(-lost, abs=1e-5)
        assists = [(row[f"assist_{n}"], row[f"assist_{n}_name"]) for n in (1, 2)]
        assert [one for one in assists if one[0]] == [(id, names[id]) for id in play.assists]
        assert (row["x"], row["y"]) == pytest.approx(game.header.spot(play))
    teams = rinkcast.teams(table).to_pandas().set_index("team")
    made = [row for row in rows if row["side"]]
    assert teams.win_added.sum() == pytest.approx(-sum(row["draw_added"] for row in made), abs=1e-4)
    assert teams[["wins", "losses", "draws"]].values.tolist() == [[0, 0, 1]] * 2


def test_leagues_that_share_ids_are_never_added_together(model):
    game = GAMES[0]
    goalie = next(play.goalie for play in game.plays if play.goalie)
    shot = next(play for play in game.plays if play.outcome)
    abroad = replace(
        game,
        id="abroad",
        header=replace(game.header, league="x", roster=()),
        plays=[replace(shot, player=goalie, goalie="g")],  # there, the goalie's id is a skater's
    )
    # Scored apart, since a batch can move the last decimal.
    alone, other = (pa.concat_tables(play_tables([one], model)) for one in (game, abroad))
    both = pa.concat_tables([alone, other])
    for add_up in (rinkcast.skaters, rinkcast.goalies, rinkcast.teams):
        ours = [row for row in add_up(both).to_pylist() if not row["league"]]
        assert ours == add_up(alone).to_pylist()
    assert [row["player"] for row in rinkcast.skaters(both).to_pylist() if row["league"]] == [
        goalie
    ]
    winner = getattr(game.header, Scoreboard(game.header.rules, game.plays).winner).abbrev
    assert [row["team"] for row in rinkcast.teams(both).to_pylist() if row["wins"]] == [winner]
    older = alone.drop_columns(["league", "draw_added"])
    assert rinkcast.teams(older).equals(rinkcast.teams(alone))
    assert rinkcast.teams(alone.drop_columns("home_score"))["wins"].to_pylist() == [None] * 2
