"""`import rinkcast`, as an analyst and a graphics engineer use it."""

import csv
import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet
import pytest

import rinkcast
from hockey.feeds import read_games
from hockey.scoreboard import Scoreboard
from rinkcast.console import RINKCAST
from streaming.records import Check
from tests.nhl_files import write_games
from tests.streaming.gateway.studio import Feed

PAGE = Path(__file__).parents[2] / "docs" / "python.md"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_games(tmp_path_factory.mktemp("analyst") / "games", 6)


@pytest.fixture(scope="module")
def plays(folder):
    return rinkcast.score(str(folder))


def test_score_is_the_table_that_the_command_writes(folder, plays, tmp_path):
    subprocess.run([*RINKCAST, "score", folder, "--out", tmp_path / "t.parquet"], check=True)
    assert plays.equals(pyarrow.parquet.read_table(tmp_path / "t.parquet"))
    assert pl.from_arrow(plays).shape == plays.to_pandas().shape == plays.shape


def test_a_games_plays_take_the_win_chance_from_its_odds_to_its_result(folder, tmp_path):
    (tmp_path / "odds.csv").write_text("game,home_win\n1,70%")
    rows = rinkcast.score([folder / "1.json"], odds=tmp_path / "odds.csv").to_pandas()
    assert rows.home_win_added.sum() == pytest.approx(rows.home_win.iloc[-1] - 0.7, abs=0.01)
    goals = rows[rows.outcome == "goal"]
    assert (goals.win_added >= 0).all() and set(goals.side) == {"home", "away"}


def test_rows_tell_who_where_and_when(data):
    (game,) = read_games([path := data / "nhl" / "sample" / "2023020592.json"])
    roster = {player.id: player for player in game.header.roster}
    at, hit = next(
        (n, p) for n, p in enumerate(game.plays) if (p.action, p.side) == ("hit", "away")
    )
    row = rinkcast.score(path).to_pylist()[at]
    assert (str(row["date"]), row["x"], row["y"]) == (game.header.date, hit.x, hit.y)
    assert (row["team"], row["opposing_team"]) == (row["away"], row["home"])
    assert (row["position"], row["opponent"]) == (roster[hit.player].position, hit.opponent)
    assert row["opponent_name"] == roster[hit.opponent].name
    assert row["skaters"] == f"{hit.away_skaters}v{hit.home_skaters}"


def test_season_tables_add_up_to_the_games(folder, plays):
    games = list(read_games([folder]))
    boards = [Scoreboard(game.header.rules, game.plays) for game in games]
    skaters, goalies, teams = (
        add_up(plays).to_pandas() for add_up in (rinkcast.skaters, rinkcast.goalies, rinkcast.teams)
    )
    for team in teams.itertuples():
        scores = [
            (board.home_goals, board.away_goals)[:: 1 if side == "home" else -1]
            for game, board in zip(games, boards, strict=True)
            for side in ("home", "away")
            if getattr(game.header, side).abbrev == team.team
        ]
        assert [team.games, team.goals_for, team.goals_against] == [len(scores), *np.sum(scores, 0)]
    rows = plays.to_pandas().dropna(subset="xg")
    faced = rows[rows.strength != "empty_net"]
    assert skaters.xg.sum() == pytest.approx(rows.xg.sum()) == teams.xg_against.sum()
    assert skaters.attempts.sum() > skaters.shots.sum() == len(rows)
    assert goalies.saves.sum() == (faced.outcome == "saved").sum()
    saved = faced.xg.sum() - (faced.outcome == "goal").sum()
    assert goalies.saved_above_expected.sum() == pytest.approx(saved, abs=1e-4)
    assert teams.win_added.sum() == pytest.approx(0, abs=1e-6)
    assert "G" not in set(skaters.position)


def test_a_power_play_for_one_team_is_short_handed_for_the_other(plays):
    sums = rinkcast.teams(plays, by_strength=True).to_pandas().groupby("strength").sum()
    assert sums.xg_for["power_play"] == pytest.approx(sums.xg_against["short_handed"])
    assert sums.xg_for["power_play"] > sums.xg_against["power_play"]
    assert sums.xg_for.sum() == pytest.approx(sum(rinkcast.teams(plays)["xg_for"].to_pylist()))


@pytest.mark.parametrize("who", ["skaters", "goalies", "teams"])
def test_any_frame_and_the_command_give_the_same_table(folder, plays, who):
    add_up = getattr(rinkcast, who)
    table = add_up(plays)
    assert all(
        add_up(one).equals(table) for one in (plays.to_pandas(), pl.from_arrow(plays), folder)
    )
    assert add_up(plays.slice(0, 0)).column_names == table.column_names
    printed = subprocess.check_output([*RINKCAST, "season", who, folder], text=True)
    added = [float(row["win_added"]) for row in csv.DictReader(io.StringIO(printed))]
    assert added == pytest.approx(table["win_added"].to_pylist())


def test_a_profile_finds_its_position_among_players_that_the_model_never_saw(data):
    table = rinkcast.profiles(data / "nhl" / "sample").to_pandas()
    forwards = table[table.position.isin([*"CLR"])]
    vectors, centres = np.stack(forwards.profile), (forwards.position == "C").to_numpy()
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    nearest = (vectors @ vectors.T - 2 * np.eye(len(vectors))).argmax(1)
    assert (centres[nearest] == centres).mean() > 0.6


def test_similar_players_are_those_with_the_nearest_profiles():
    profiles = rinkcast.profiles().to_pandas().set_index("player").profile
    peers = rinkcast.similar("mcdavid", 3).to_pylist()
    cosines = [profiles["8478402"] @ profiles[peer["player"]] for peer in peers]
    assert [peer["similarity"] for peer in peers] == pytest.approx(sorted(cosines)[::-1])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: rinkcast.score("missing.json"), "no such file"),
        (lambda: rinkcast.score([]), "no game files"),
        (lambda: rinkcast.teams(pl.DataFrame({"game": ["1"]})), "lacks period_name"),
        (lambda: rinkcast.subscribe(delay=-1), "from 0 to 900"),
        (lambda: next(rinkcast.subscribe(brokers="127.0.0.1:1")), "cannot connect to Kafka"),
    ],
)
def test_a_mistake_is_named(call, cause):
    with pytest.raises(rinkcast.RinkcastError, match=cause):
        call()


def test_a_subscription_folds_corrections_and_holds_back_a_game_in_doubt(rig):
    rig.worker()
    feed = Feed(rig)
    updates = rinkcast.subscribe(brokers=rig.cluster.brokers, prefix=rig.cluster.prefix)

    def until(score):
        return next(
            u for u in updates if u.game and u.game.home_score == score and u.plays.complete
        )

    assert until(0).game.plays == len(feed.game.plays)
    feed.score()
    assert [goal.play for goal in until(1).plays.goals] == ["goal"]
    feed.send(retract=("goal",))
    assert until(0).plays.goals == []
    feed.send(check=Check(doubt="who knows"))
    assert next(updates) == rinkcast.Update(feed.id, None, None, "who knows")
    updates.close()


def test_the_manuals_examples_run_without_torch(rig, folder):
    rig.worker()
    feed = Feed(rig)
    feed.score()
    *examples, live = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    place = f"{feed.id!r}, brokers={rig.cluster.brokers!r}, prefix={rig.cluster.prefix!r}"
    live = re.sub(r"subscribe\(.*\)", f"subscribe({place})", live) + "    break\n"
    code = "\n".join(["import sys; sys.modules['torch'] = None", *examples, live])
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder.parent, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert re.fullmatch(r"\w+ \d+%", done.stdout.splitlines()[-1])


def test_importing_loads_nothing_heavy():
    code = (
        "import sys, rinkcast; print(*{'numpy', 'pyarrow', 'aiokafka', 'torch'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
