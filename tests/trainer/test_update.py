import json
import tarfile
from datetime import date, datetime, timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from engines.bundle import Bundle
from engines.model import Model
from hockey.feeds import own, read_games, read_text
from hockey.game import NHL, Game, Play
from hockey.simulator.games import simulate
from rinkcast.commands.models import next_time
from streaming import wire
from tests.feeds import changes
from tests.nhl_files import as_nhl
from tests.rig import wait_for
from tests.streaming.sources.fake_api import FakeApi
from tests.trainer.test_train import run
from trainer.dataset import fixture
from trainer.train import Recipe, train
from trainer.updating import update as updating
from trainer.updating.screening import screen
from trainer.updating.trial import losses
from trainer.updating.update import update
from trainer.updating.wings import swapped

SHIPPED = Bundle.open()
HEADER = simulate(0).header


def played(number, **fields):
    """A game that passes for a real one, so many days after the shipped model's last."""
    day = str(SHIPPED.last_date() + timedelta(number))
    game = simulate(number, HEADER, f"night-{number}")
    fields = {"date": day, "simulated": False, "league": NHL} | fields
    return replace(game, header=replace(game.header, **fields))


def mirrored(game, where=lambda play: True):
    plays = [replace(p, x=-p.x) if p.x is not None and where(p) else p for p in game.plays]
    return replace(game, plays=plays)


def save(folder, games):
    folder.mkdir(exist_ok=True)
    for game in games:
        (folder / f"{game.id}.json").write_bytes(own.encode(game))
    return folder


def verdict_of(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_what_is_never_learned_from():
    good = played(1)
    late_goal = Play("late", 1, 1500, "unseen_goal", side="home", outcome="goal")
    unfit = {
        "simulated": played(2, simulated=True),
        "rehearsal": played(3, replay=True),
        "in doubt": replace(game := played(4), plays=[late_goal, *game.plays]),
        "not finished": replace(game := played(5), plays=game.plays[:100]),
        "no date": played(6, date=None),
        "future": played(7, date=str(date.today() + timedelta(3))),
        "preseason": replace(played(13), id="2026010004"),
        "only goals": played(8, coverage="goals"),
        "look mirrored": mirrored(played(9)),
        "of the away team": mirrored(played(10), lambda play: play.side == "away"),
        "in period 2": mirrored(played(11), lambda play: play.period == 2),
    }
    again, old = Game("another-id", good.header, good.plays), played(12, date="2024-01-01")
    harvest = screen(SHIPPED, [good, again, old, *unfit.values()], None)
    assert harvest.new == [good]
    assert len(harvest.left_out) == len(unfit)
    for cause, game in unfit.items():
        assert cause in harvest.left_out[game.id]
    assert screen(SHIPPED, [old], date(2023, 12, 1)).new == [old]


def test_no_game_is_learned_twice_and_none_that_it_is_judged_on(tmp_path):
    games = [played(number) for number in range(1, 19)]
    first, bundle = update(SHIPPED, games[:10], tmp_path / "a")
    assert (first.decision, len(first.learned), len(first.judged)) == ("passed", 5, 5)
    assert bundle.manifest.training.games == 5
    assert bundle.last_date() == date.fromisoformat(games[9].header.date)
    assert update(bundle, games[:10], tmp_path / "b")[0].decision == "nothing new"
    second, _ = update(bundle, games, tmp_path / "b")
    assert {*first.judged} < {*second.judged}
    assert sorted(first.learned + second.learned + second.judged) == sorted(g.id for g in games)


def test_how_a_game_that_is_kept_back_ended_does_not_reach_its_own_numbers(tmp_path):
    games = [played(number) for number in range(1, 6)]
    last, recipe = games[-1], Recipe(epochs=1, unseen=(fixture(games[-1]),))
    saved = [
        replace(p, outcome="saved", assists=()) if p.outcome == "goal" and p.side == "away" else p
        for p in last.plays
    ]
    assert saved != last.plays
    found = []
    for name, kept_back in ("a", last), ("b", replace(last, plays=saved)):
        train([*games[:-1], kept_back], tmp_path / name, recipe, SHIPPED)
        found.append(losses(Model.load(tmp_path / name, "onnx"), [last]).sums)
    assert found[0] == pytest.approx(found[1], rel=1e-3)


def test_a_worse_candidate_is_refused(tmp_path, monkeypatch):
    def badly(games, out, recipe, parent):
        upside_down = [
            replace(g, plays=[replace(p, x=p.x and 110 - max(p.x, 20)) for p in g.plays])
            for g in games
        ]
        return train(upside_down, out, Recipe(step=5, unseen=recipe.unseen), parent)

    monkeypatch.setattr(updating, "train", badly)
    verdict, passed = update(SHIPPED, [played(number) for number in range(1, 13)], tmp_path)
    assert (verdict.decision, passed) == ("refused", None)
    assert "log loss rose from" in verdict.why


def test_a_week_whose_outcomes_make_no_sense_is_left_out(tmp_path):
    def all_in(game):
        plays = [
            replace(p, outcome="goal") if p.outcome and p.side == "home" else p for p in game.plays
        ]
        return replace(game, plays=[play for play in plays if play.period <= 3])

    verdict, passed = update(SHIPPED, [all_in(played(number)) for number in range(1, 8)], tmp_path)
    assert passed is None
    assert len(verdict.left_out) == 7
    assert "goals on" in verdict.why


def test_a_week_of_the_league_s_own_files_with_mirrored_coordinates_is_left_out(data, tmp_path):
    sound, flipped = [], []
    for number, path in enumerate(sorted((data / "nhl" / "sample").glob("202[23]02*.json"))):
        file = json.loads(path.read_bytes()) | {"gameDate": played(1 + number).header.date}
        sound += read_text(json.dumps(file), path.name)
        for play in file["plays"]:
            if "xCoord" in play.get("details", {}):
                play["details"]["xCoord"] *= -1
        flipped += read_text(json.dumps(file), path.name)
    assert len(sound) >= 4
    assert swapped(SHIPPED, sound) == []
    verdict, passed = update(SHIPPED, flipped, tmp_path)
    assert (passed, len(verdict.left_out)) == (None, len(flipped))
    assert "coordinates look mirrored" in verdict.why


def test_nights_of_a_few_real_games_leave_the_seasons_before_as_they_were(data, tmp_path, model):
    with tarfile.open(data / "nhl" / "train-2023.tar.xz") as archive:
        archive.extractall(tmp_path / "games", archive.getmembers()[:90], filter="data")
    games = [*read_games([tmp_path / "games"])]
    earlier, later, bundle = games[:50], games[50:80], SHIPPED
    for night in range(6):  # the last games under a new date: what they teach is in no way news
        day = str(SHIPPED.last_date() + timedelta(1 + night))
        some = [replace(g, header=replace(g.header, date=day)) for g in later[night::6]]
        recipe = Recipe(validation=0, step=updating.STEP, leeway=updating.LEEWAY)
        bundle = train(some, tmp_path / str(night), recipe, bundle)
    before, after = (losses(each, earlier) for each in (model, Model.load(bundle.path, "onnx")))
    assert np.all((after.sums - before.sums).sum(0) / before.counts.sum(0) < [0.001, 0.002, 0.02])
    veterans = np.flatnonzero(SHIPPED.profiles.games > 100)
    alike = (SHIPPED.profiles.vectors[veterans] * bundle.profiles.vectors[veterans]).sum(1)
    assert alike.min() > 0.95


def test_an_update_resumes_after_a_kill_and_reaches_the_air_but_a_mirrored_week_does_not(rig):
    games, work = rig.folder / "games", rig.folder / "work"
    arguments = "update", save(games, map(played, range(1, 11))), "--dir", work
    (games / "torn.json").write_text('{"version": 1, "hea')
    rig.worker()
    killed = rig.start(*arguments)
    wait_for(lambda: "VaRLAE 2/4" in killed.log.read_text())
    killed.kill()
    killed.wait()
    done = rig.run(*arguments)
    verdict = verdict_of(done)
    assert "resuming" in done.stderr
    assert (verdict["decision"], verdict["engines"][0]) == ("published", "onnx")
    assert "not valid JSON" in verdict["left_out"][str(games / "torn.json")]
    assert Bundle(work / "current").id == verdict["candidate"]
    wait_for(lambda: verdict["candidate"] in rig.run("status").stdout)

    save(games, [mirrored(played(number)) for number in range(11, 18)])
    assert verdict_of(rig.run(*arguments))["decision"] == "nothing new"
    assert "coordinates look mirrored" in max((work / "reports").iterdir()).read_text()
    assert len(rig.run("publish", "--list").stdout.splitlines()) == 1

    rig.run("publish", "--back")
    assert "has been withdrawn" in verdict_of(rig.run(*arguments))["why"]


def test_games_come_from_the_feeds_and_a_rehearsal_is_none_of_them(rig):
    real, rehearsed = [played(number) for number in range(1, 11)], played(11)
    for feed, games in (None, real[:5]), ("east", real[5:]):
        run = wire.now_ms()
        rig.send(
            *(changes(g, run, header=g.header, plays=tuple(g.plays)) for g in games), feed=feed
        )
    again = save(rig.folder / "games", [real[0], rehearsed])
    assert rig.run("replay", again, "--speed=max").returncode == 0
    verdict = verdict_of(rig.run("update", "--dir", rig.folder / "work"))
    assert sorted(verdict["learned"] + verdict["judged"]) == sorted(game.id for game in real)
    assert verdict["left_out"] == {rehearsed.id: "it is a rehearsal"}


def test_games_are_downloaded_from_the_model_s_last_week_on(tmp_path):
    day = SHIPPED.last_date() + timedelta(1)
    year = day.year - (day.month < 9)
    ids = [year * 10**6 + 30_000 + number for number in range(1, 6)]
    week = day - timedelta((day - date(year, 9, 1)).days % 7)
    with FakeApi() as api:
        listed = [{"date": str(day), "games": [{"id": id, "gameState": "OFF"} for id in ids]}]
        api.scripts[f"/v1/schedule/{week}"] = [json.dumps({"gameWeek": listed}).encode()]
        for number, id in enumerate(ids[:4]):
            file = as_nhl(simulate(number, HEADER), id)
            file |= {"gameDate": str(day + timedelta(number)), "gameState": "OFF"}
            api.serve(id, json.dumps(file).encode())
        options = "--download", "--api", api.url, "--interval=0", "--no-publish"
        done = run("update", *options, "--dir", tmp_path)
    assert done.exit_code == 0, done.output
    verdict = json.loads(done.stdout)
    assert sorted(verdict["learned"] + verdict["judged"]) == [*map(str, ids[:4])]
    assert "games are missing" in done.stderr
    asked = sorted(path for path in api.requests if "schedule" in path)
    assert asked[0] >= f"/v1/schedule/{day - timedelta(15)}"


def test_it_keeps_out_of_a_folder_that_is_not_its_own(tmp_path):
    games = save(tmp_path / "games", [played(1)])
    assert "a folder of its own" in run("update", games, "--no-publish", "--dir", games).stderr


def test_a_schedule_goes_on_after_a_failure(rig):
    assert next_time(datetime(1900, 1, 1, 6), datetime(2027, 1, 1, 6)) == datetime(2027, 1, 2, 6)
    assert next_time(datetime(1900, 1, 1, 6), datetime(2027, 1, 1, 5)) == datetime(2027, 1, 1, 6)
    service = rig.start("update", rig.folder / "missing", "--at=06:00", "--dir", rig.folder / "w")
    wait_for(lambda: "next update" in service.log.read_text())
    assert "no such file" in service.log.read_text()
    assert service.poll() is None
