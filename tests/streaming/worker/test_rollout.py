"""Published models reach running workers, through a real broker."""

import asyncio
import json
import time
from collections import defaultdict
from itertools import groupby

import msgspec
import pytest

from engines import bundle as layout
from engines.bundle import Bundle
from engines.model import Model
from hockey.errors import RinkcastError
from hockey.simulator.games import simulate
from rinkcast import loading, publishing
from streaming import wire
from streaming.models import topic as models
from streaming.models.topic import KEPT, ModelsTopic
from tests.bundles import altered, passing_over
from tests.feeds import changes, clean_feed, clean_records, side_by_side
from tests.night import Crew, traffic, worker_events
from tests.rig import assert_same, close, fold, repeats, wait_for
from tests.streaming.gateway.studio import Gateway, profiled
from tests.streaming.worker.test_partition import Partition

SHIPPED = Bundle.open().id


def publish(rig, *arguments):
    done = rig.run("publish", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def send_unchecked(rig, bundle, now=True):
    async def send():
        topic = await ModelsTopic.open(rig.cluster)
        return await topic.publish(bundle, await topic.releases(), now)

    return asyncio.run(send())


def feed_models(rig):
    (feed,) = json.loads(rig.run("status", "--json").stdout)["feeds"]
    return [(one["model"], one["remark"]) for one in feed["models"]]


def models_in_turn(rig):
    by_game = defaultdict(list)
    for record in rig.read("games"):
        by_game[record["game"]].append(record["model"])
    return {game: [model for model, _ in groupby(each)] for game, each in by_game.items()}


def test_a_bundle_is_published_and_withdrawn_while_one_of_two_workers_is_killed(
    rig, model, other_bundle
):
    games, other = (
        [simulate(seed, game_id=str(seed)) for seed in range(6)],
        Model.load(other_bundle),
    )
    crew = Crew(rig)

    def all_on(id):
        return len(newest := rig.games()) == len(games) and {
            g["model"] for g in newest.values()
        } == {id}

    with traffic(rig, side_by_side(map(clean_feed, games)), rate=15):
        wait_for(lambda: all_on(model.id))
        publish(rig, other_bundle, "--now")
        wait_for(lambda: worker_events(crew.workers[0], "model changed"))
        crew.kill()  # in the middle of the change
        wait_for(lambda: all_on(other.id))
        crew.join()
        publish(rig, "--back", "--now")
        wait_for(lambda: all_on(model.id))
    wait_for(lambda: all(game["status"] == "final" for game in rig.games().values()))
    expected = {each.id: fold(clean_records(games, each)) for each in (model, other)}
    wait_for(lambda: fold(rig.read()).keys() == expected[model.id].keys())

    records = rig.read()
    assert repeats(records) == 0
    assert_same(records, expected[model.id].values())
    for record in records:
        right = expected[record["model"]].get((record["kind"], record["game"], record["play"]))
        assert right is None if record.get("retracted") else close(record, right)
    assert models_in_turn(rig) == {game.id: [model.id, other.id, model.id] for game in games}
    assert f"current, withdrew {other.id}" in publish(rig, "--list").splitlines()[0]


def test_a_feed_changes_when_its_games_are_over_whoever_scores_them(rig, other_bundle):
    live, later = simulate(1, game_id="0"), simulate(2, game_id="1")  # on different partitions
    other, crew, gateway = Bundle(other_bundle).id, Crew(rig), Gateway(rig).start()
    rig.send(*clean_feed(live)[:100], changes(later, header=later.header))
    publish(rig, other_bundle)
    waiting = [(SHIPPED, f"{other} waits for a game to end")]
    wait_for(lambda: feed_models(rig) == waiting)
    player = f"/players/{profiled(Bundle.open()).id}"
    wait_for(lambda: gateway.json(player)["model"] == other)

    crew.join()  # it starts with the new model at hand, and must keep to the old
    crew.terminate()
    crew.terminate()
    rig.send(*clean_feed(live)[100:200])
    wait_for(lambda: rig.games()[live.id]["plays"] == 199)
    assert feed_models(rig) == waiting
    assert models_in_turn(rig) == {live.id: [SHIPPED], later.id: [SHIPPED]}

    rig.send(*clean_feed(live)[200:])
    wait_for(lambda: feed_models(rig) == [(other, "")])
    wait_for(lambda: models_in_turn(rig) == {live.id: [SHIPPED], later.id: [SHIPPED, other]})


def test_a_worker_given_a_model_keeps_to_it(rig, other_bundle):
    send_unchecked(rig, passing_over("giveaway"))
    rig.worker(f"--model={other_bundle}")
    rig.send(*clean_feed(simulate(1))[:9])
    pinned = Bundle(other_bundle).id
    wait_for(lambda: feed_models(rig) == [(pinned, "kept by --model")])
    assert wait_for(lambda: models_in_turn(rig)) == {"sim-1": [pinned]}


def test_bad_bundles_are_refused_and_scoring_goes_on(rig, model):
    game, worker = simulate(1), rig.worker()
    feed, good = clean_feed(game), send_unchecked(rig, Bundle.open())
    too_new, torn = passing_over("hit", "a"), passing_over("hit", "b")
    too_new.files[layout.MANIFEST] = too_new.files[layout.MANIFEST].replace(b": 3", b": 99", 1)
    torn.files[layout.GRAPH] = torn.files[layout.GRAPH][:1000]

    def announce(**fields):
        release = msgspec.to_builtins(good) | {"model": "0" * 12} | fields
        rig.send_raw((b"release/x", wire.encode(release)), base="models", partition=0)

    faults = {
        "format 99": lambda: send_unchecked(rig, too_new),
        "checksum": lambda: send_unchecked(rig, torn),
        "cannot run": lambda: send_unchecked(rig, altered(layout.GRAPH, lambda _: b"junk")),
        "damaged": lambda: send_unchecked(rig, altered(layout.RATES, lambda _: b"[1]")),
        "the limit is": lambda: announce(size=10**9, parts=10**9),
        "lacks parts": lambda: announce(sha256="other"),
        "another model": lambda: announce(),
        "format version 2": lambda: announce(version=2),
    }
    for count, (cause, commit) in enumerate(faults.items(), 1):
        rig.send(*feed[10 * count - 10 : 10 * count])
        commit()
        wait_for(lambda n=count: len(worker_events(worker, "model refused")) == n)
        assert cause in worker_events(worker, "model refused")[-1]["cause"]
    wait_for(lambda: feed_models(rig) == [(SHIPPED, f"a worker refuses {'0' * 12}")])
    rig.send(*feed[10 * len(faults) :])
    expected = clean_records([game], model)
    assert_same(wait_for(lambda: len(found := rig.read()) >= len(expected) and found), expected)
    assert not worker_events(worker, "worker restarting")

    rig.worker("--feed=new")  # a feed with no past takes the newest that will run
    rig.send(*clean_feed(simulate(2))[:5], feed="new")
    assert wait_for(lambda: rig.games().get("sim-2"))["model"] == SHIPPED


def test_a_bundle_whose_plan_cannot_be_built_is_refused(tmp_path, monkeypatch):
    (tmp_path / "plans").touch()  # a file, where the builder needs a folder
    monkeypatch.setenv("RINKCAST_PLAN_DIR", str(tmp_path / "plans"))
    with pytest.raises(RinkcastError, match="its TensorRT plan cannot be built: "):
        loading.load_published(passing_over("hit"), "tensorrt")


def test_going_back_walks_down_the_releases_and_old_bundles_leave_the_topic(rig, monkeypatch):
    assert "none to go back to" in rig.run("publish", "--back").stderr
    assert "not a model bundle" in rig.run("publish", rig.folder).stderr
    ids = [send_unchecked(rig, passing_over("hit", f"v{n}")).model for n in range(KEPT + 1)]

    def again(model):
        return asyncio.run(publishing.publish_again(rig.cluster, model, False)).model

    assert sum(record.value is None for record in rig.read_raw("models")) > 0
    assert publish(rig, "--list").splitlines()[-1].endswith("no longer kept")
    with pytest.raises(RinkcastError, match="publish its folder"):
        again(ids[0])
    assert [again(None), again(None), again(ids[3]), again(None)] == [
        ids[n] for n in (-2, -3, 3, -3)
    ]
    monkeypatch.setattr(models, "MAX_BUNDLE_BYTES", 10**6)
    with pytest.raises(RinkcastError, match="the limit is"):
        send_unchecked(rig, Bundle.open())


def test_an_abandoned_game_holds_no_model_back(model):
    partition, game = Partition(model), simulate(1)
    partition.now = now = time.time()
    partition.send(*clean_feed(game)[:1])
    assert not partition.games.has_game_in_progress(now)
    partition.send(*clean_feed(game)[1:9])
    partition.save()
    partition.restart()
    assert partition.games.has_game_in_progress(now + 1800)
    assert not partition.games.has_game_in_progress(now + 3601)
