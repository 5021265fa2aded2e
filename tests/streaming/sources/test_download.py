import json
import subprocess

import pytest

from hockey.feeds import read_games
from rinkcast.console import RINKCAST
from tests.streaming.sources.fake_api import events, poll

FIRST, SECOND, PLAYOFF = 2020020001, 2020020002, 2020030111


def download(api, folder, season="2020-21"):
    command = [*RINKCAST, "download", season, folder, "--api", api.url, "--interval", "0"]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def season(api):
    weeks = {
        "2020-09-01": {2019030411: "OFF", 2020010001: "FINAL"},  # last season's, and preseason
        "2021-01-12": {FIRST: "OFF", SECOND: "OFF", 2020020003: "FUT"},
        "2021-05-11": {PLAYOFF: "OFF"},
    }
    for day, states in weeks.items():
        games = [{"id": game, "gameState": state} for game, state in states.items()]
        week = json.dumps({"gameWeek": [{"date": day, "games": games}]}).encode()
        api.scripts[f"/v1/schedule/{day}"] = [week]
    for game in (FIRST, SECOND, PLAYOFF):
        api.serve(game, poll(events(), game))
    return api


def test_a_second_download_fetches_only_what_the_first_could_not(season, tmp_path):
    season.serve(FIRST, 503, (429, {"Retry-After": 0}), poll(events(), FIRST))
    season.serve(SECOND, poll(events()[:50], SECOND), poll(events(), SECOND))
    first = download(season, tmp_path / "games")
    assert first.returncode == 1
    assert f"1 of 3 games failed, first {SECOND}" in first.stderr
    assert not (tmp_path / "games" / f"{SECOND}.json").exists()

    assert download(season, tmp_path / "games", "20202021").returncode == 0
    assert [int(game.id) for game in read_games([tmp_path])] == [FIRST, SECOND, PLAYOFF]
    assert [season.polls(game) for game in (FIRST, SECOND, PLAYOFF)] == [3, 2, 1]
    assert (tmp_path / "games" / f"{FIRST}.json").read_bytes() == poll(events(), FIRST)


def test_a_damaged_file_is_named_and_left_alone(season, tmp_path):
    (tmp_path / f"{FIRST}.json").write_text("{")
    done = download(season, tmp_path, "2020")
    assert done.returncode == 1
    assert "remove the file" in done.stderr.splitlines()[-1]
    assert (tmp_path / f"{FIRST}.json").read_text() == "{"
    assert (tmp_path / f"{PLAYOFF}.json").exists()


@pytest.mark.parametrize(
    ("name", "cause"),
    [("2020-22", "name a season as"), ("2018-19", "no finished games of 2018-19")],
)
def test_a_wrong_season_is_named(season, tmp_path, name, cause):
    done = download(season, tmp_path, name)
    assert done.returncode
    assert cause in done.stderr.splitlines()[-1]
