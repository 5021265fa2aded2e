import json
import os
import subprocess
from urllib.parse import parse_qsl, urlsplit

import pytest

from hockey.feeds import read_games
from hockey.feeds.hockeytech.live import snapshot
from hockey.feeds.hockeytech.reader import parse
from hockey.game import Rules
from rinkcast.console import RINKCAST
from streaming.sources.league.doubts import PollDoubts
from streaming.sources.league.polls import Age, PollHistory
from streaming.sources.league.provider import league_day
from tests.hockey.feeds.hockeytech_games import (
    faceoff,
    goal,
    read,
    saved,
    shootout,
    shot,
    simulated,
    summary,
)
from tests.rig import assert_same, score, wait_for
from tests.streaming.sources.fake_api import FakeApi
from tests.streaming.sources.test_follow import sent, standing

KEY = "0123-not-a-real-key"
ALL = simulated()
FIRST = [one for one in ALL if one["details"]["period"]["id"] == "1"]
HORN = "In Progress (0:00 remaining in 1st)"
SEASONS = [
    {"season_id": "23", "career": "1", "playoff": "0", "end_date": "2027-04-20"},
    {"season_id": "22", "career": "1", "playoff": "1", "end_date": "2026-06-01"},
    {"season_id": "21", "career": "1", "playoff": "0", "end_date": "2026-04-20"},
    {"season_id": "20", "career": "0", "playoff": "0", "end_date": "2025-10-01"},
]


class FakeHockeyTech(FakeApi):
    """Scripts go by view, and by the game or season asked for."""

    def __init__(self, code="pwhl"):
        super().__init__()
        self.code, self.scripts["denied"] = code, [b"Invalid key."]
        self.list("seasons", SEASONS)

    def script_for(self, path):
        query = dict(parse_qsl(urlsplit(path).query))
        if (query.get("key"), query.get("client_code")) != (KEY, self.code):
            return "denied"
        return query["view"], query.get("game_id") or query.get("season_id")

    def list(self, view, rows, season=None):
        kit = {"SiteKit": {"Parameters": {"key": KEY}, view.title(): rows}}
        self.scripts[view, season] = [json.dumps(kit).encode()]

    def serve(self, game, *polls, season=21):
        """A poll is its events, its status and, if they differ, the events that the summary has."""
        plays, summaries = [], []
        for events, status, *counted in polls:
            about = summary((counted or [events])[0], status, game, self.code, season)
            about["details"]["gameReportUrl"] += f"&key={KEY}"
            plays.append(f"({json.dumps(events)})".encode())
            summaries.append(f"angular.callbacks._1({json.dumps(about)});".encode())
        self.scripts["gameCenterPlayByPlay", str(game)] = plays
        self.scripts["gameSummary", str(game)] = summaries

    def polls(self, game):
        return len(self.requests["gameSummary", str(game)])


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setenv("RINKCAST_KEY", KEY)
    monkeypatch.setenv("RINKCAST_LIBRARY_LOG_LEVEL", "DEBUG")
    with FakeHockeyTech() as server:
        yield server


def options(api):
    return "--league", api.code, "--api", api.url


def follow(rig, api, *arguments, start=False):
    arguments = "follow", *options(api), "--interval", 0.02, "--linger", 0, *arguments
    return rig.start(*arguments) if start else rig.run(*arguments)


def download(api, folder, *arguments):
    command = [*RINKCAST, "download", "2025-26", folder, *options(api), "--interval", "0"]
    return subprocess.run([*command, *arguments], capture_output=True, text=True)


def test_a_game_cut_short_and_revised_ends_equal_to_its_score(rig, api, tmp_path):
    start, live = FIRST[:-4], "In Progress"
    clock = read(start).plays[-1].clock + 1
    api.serve(
        7,
        (ALL[:2], "7:00 pm EST"),
        (start[:5] + start[7:], live),
        ([*start, *goal(1, clock, player=5, assists=())], live),
        (start[:-2], live),  # from a cache
        ([*start, *goal(1, clock, player=6)], live),
        ([*start, shot(1, clock), faceoff(1, clock + 1)], live),  # overturned
        ([*FIRST, shot(1, 1199, time="soon")], HORN),
        (ALL[:-30], live, ALL),
        (ALL, "Unofficial Final"),
    )
    api.list("scorebar", [
        {"ID": "7", "GameDateISO8601": f"{league_day()}T19:00:00-05:00"},
        {"ID": "8", "GameDateISO8601": f"{league_day()}T19:00:00-05:00"},
        {"ID": "9", "GameDateISO8601": "2999-01-01T19:00:00-05:00"},
    ])  # fmt: skip
    api.serve(8, ([], "Postponed"))
    (odds := tmp_path / "odds.csv").write_text("game,home_win\npwhl-7,61%")
    (file := tmp_path / "7.json").write_text(saved(ALL, "Final", season=21))
    rig.worker()
    done = follow(rig, api, "today", "--odds", odds)
    assert done.returncode == 0, done.stderr
    assert "play left out" in done.stderr and (api.polls(8), api.polls(9)) == (1, 0)
    records = sent(rig, "pwhl-7")
    assert standing(records) == read(ALL, "Final").plays
    versions = [
        one for changes in records for one in changes.plays if one.id == f"1-{clock}-shot-home"
    ]
    assert [(one.player, one.outcome) for one in versions[:3]] == [
        ("105", "goal"), ("106", "goal"), ("101", "saved")
    ]  # fmt: skip
    wait_for(lambda: rig.games()["pwhl-7"]["status"] == "final")
    assert_same(rig.read(), score(file, "--odds", odds))
    assert not rig.read("rejected")
    assert KEY not in done.stderr + repr(rig.read_raw("plays"))


def test_a_restart_in_an_intermission_keeps_its_run_and_the_playoffs_rules(rig, api):
    api.serve(7, (FIRST, HORN), season=22)
    follower = follow(rig, api, 7, start=True)
    wait_for(lambda: api.polls(7) > 2)
    follower.kill()
    api.serve(7, (FIRST, HORN), (ALL, "Final"), season=22)
    done = follow(rig, api, "pwhl-7")
    assert (done.returncode, "set aside" in done.stderr) == (0, False)
    first, second = (changes for changes in sent(rig, "pwhl-7") if changes.plays)
    assert (first.run, second.header, first.header.rules.shootout) == (second.run, None, False)
    assert [*first.plays, *second.plays] == read(ALL, "Final").plays


def watch(*polls):
    """The history of these polls, five seconds apart, and the doubt that the last leaves."""
    history = PollHistory("pwhl-7", 1)
    doubts = PollDoubts(history)
    for turn, text in enumerate(polls):
        history.take(poll := snapshot(parse(text)), 5 * turn)
        doubt = doubts.doubt(poll, 5 * turn)
    return history, doubt


@pytest.mark.parametrize(("events", "status"), [(FIRST, HORN), (ALL, "Final")])
def test_a_new_summary_beside_old_plays_takes_nothing_back(events, status):
    late = [*events, faceoff(int(events[-1]["details"]["period"]["id"]), 1199)]
    history, _ = watch(saved(late), saved(events, status))
    assert (history.age, list(history.plays.values())) == (Age.OLD, read(late).plays)


def test_a_player_may_score_twice_in_a_shootout():
    attempts = shootout("HaHaHa")
    attempts[2]["details"]["shooter"] = attempts[0]["details"]["shooter"]
    history, doubt = watch(saved([shot(4, 9), *attempts], "Final SO", score=(1, 0)))
    assert (doubt, sum(play.outcome == "goal" for play in history.plays.values())) == (None, 3)


def test_a_score_that_the_plays_lack_is_doubt():
    assert "score is 9-0" in watch(saved([shot(1, 5)], score=(9, 0)))[1]


def test_a_league_without_shots_is_in_doubt_until_its_coverage_says_so():
    status = "In Progress (12:00 remaining in 2nd)"
    raw = json.loads(saved([goal(1, 5)[1]], status, code="ojhl"))
    raw["summary_raw"]["homeTeam"]["stats"]["shots"] = 15
    history, doubt = watch(json.dumps(raw))
    assert (history.header.coverage, "lists no shots" in doubt) == ("on_goal", True)
    history, doubt = watch(json.dumps(raw | {"league": {"code": "ojhl", "coverage": "goals"}}))
    assert (history.header.coverage, doubt, "2-start" in history.plays) == ("goals", None, True)


def test_another_league_s_files_read_back_with_its_rules_and_without_the_key(api, tmp_path):
    api.code, folder = "ahl", tmp_path / "games"
    (rules := tmp_path / "ahl.json").write_text('{"rules": {"overtime_seconds": 420}}')
    (key := tmp_path / "key").write_text(f"{os.environ.pop('RINKCAST_KEY')}\r\n", "utf-8-sig")
    over = {"final": "1", "game_status": "Final"}
    unplayed = [{"game_id": "3", "final": "0"}, {"game_id": "4", **over, "game_status": "Forfeit"}]
    api.list("schedule", [{"game_id": "1", **over}, *unplayed], "21")
    api.list("schedule", [{"game_id": "2", **over}], "22")
    api.serve(1, (ALL, "Final"))
    api.serve(2, (FIRST, "Final", ALL), (ALL, "Final"), season=22)
    first, second = (download(api, folder, "--rules", rules, "--key-file", key) for _ in range(2))
    assert "1 of 2 games failed, first ahl-2" in first.stderr
    assert (second.returncode, api.polls(1)) == (0, 1)
    assert [(one.id, one.header.league, one.header.rules) for one in read_games([folder])] == [
        ("ahl-1", "ahl", Rules(overtime_seconds=420)),
        ("ahl-2", "ahl", Rules(overtime_seconds=1200, overtime_skaters=5, shootout=False)),
    ]
    assert KEY not in first.stderr + "".join(file.read_text() for file in folder.iterdir())


def test_no_fault_shows_the_key(rig, api):
    def loop(handler):
        handler.send_response(302)
        handler.send_header("Location", handler.path)
        handler.end_headers()

    def echo(handler):
        handler.wfile.write(handler.requestline.encode() + b"\r\n\r\n")

    faults = {
        7: (loop, "TooManyRedirects"),
        8: (echo, "cannot read from the API"),
        9: (f'({{"details": "{KEY}"}})'.encode(), "not a HockeyTech game"),
        10: (500, "answered 500"),
        11: (b'({"error": "No such game"})', "no such game"),
    }
    for game, (answer, _) in faults.items():
        api.serve(game, (FIRST, HORN))
        api.scripts["gameSummary", str(game)] = [answer]
    log = follow(rig, api, *faults, start=True).log
    wait_for(lambda: all(cause in log.read_text() for _, cause in faults.values()))
    assert KEY not in log.read_text()


def test_a_wrong_key_is_named_and_not_shown(rig, api, monkeypatch):
    monkeypatch.setenv("RINKCAST_KEY", "another-league-s")
    done = follow(rig, api, 7)
    assert (done.returncode, "refuses the key" in done.stderr.splitlines()[-1]) == (1, True)
    assert "another-league-s" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "key", "cause"),
    [
        ([], "", "RINKCAST_KEY or --key-file"),
        ([], f"key={KEY}", "letters, digits"),
        (["--key-file", KEY], "", "not the path of a readable"),
        (["--league", "ahl"], KEY, "give --rules FILE"),
        (["--league", "../x"], KEY, "client code"),
        (["--rules", __file__], KEY, "not a league's rules"),
    ],
)
def test_bad_settings_are_named(api, tmp_path, monkeypatch, arguments, key, cause):
    monkeypatch.setenv("RINKCAST_KEY", key)
    done = download(api, tmp_path, *arguments)
    assert done.returncode and cause in done.stderr.splitlines()[-1]
    assert KEY not in done.stderr and not api.requests
