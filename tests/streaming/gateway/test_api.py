import asyncio
import csv
import io
import json
import re
import time
import zipfile
from xml.etree import ElementTree

import msgpack
import pytest
from msgspec.structs import replace

from engines.bundle import Bundle
from streaming.gateway.catalogue import GRAPHICS
from streaming.gateway.http import streams
from streaming.gateway.http.flat import KEYS
from streaming.gateway.intake.topics import MOST_AT_START
from streaming.gateway.state.words import both
from streaming.records import KINDS
from tests.feeds import clean_feed
from tests.rig import wait_for
from tests.streaming.gateway.scored import batches
from tests.streaming.gateway.studio import (
    AWKWARD,
    Feed,
    Gateway,
    applied,
    events,
    opening,
    profiled,
    renamed,
)

TEAM = {"id": "1", "name": "A", "abbrev": "A"}
PASSING = {"age": None}


def until(stream, state, **wanted):
    """Follow a stream to the state with these values. Gives it and its id."""
    for event, id, data in stream:
        state = (
            {"state": data, "waiting": None}[event] if event != "change" else applied(state, data)
        )
        if state and wanted.items() <= state.items():
            return state, id
    raise AssertionError("the stream ended")


def test_the_state_has_the_game_record_at_its_top_level_as_described(studio, gateway):
    feed = Feed(studio)
    feed.score()
    state = gateway.state(feed.id, home_score=1, complete=True)
    assert studio.games()[feed.id].items() <= state.items()
    assert (state["stale"], state["goals"][0]["play"]) == (False, "goal")
    listed = {game["game"]: game for game in gateway.json("/games")}
    assert (listed[feed.id] | PASSING).items() <= (state | PASSING).items()

    description = gateway.json("/openapi.json")
    schemas = description["components"]["schemas"]
    described = [
        schemas[name]["properties"] for name in ("GameRecord", "Breakdown", "Freshness", "Story")
    ]
    assert set(state) == set().union(*described)
    assert set(re.findall(r"schemas/(\w+)", json.dumps(description))) <= set(schemas)
    player = profiled(Bundle.open()).id
    gateway.call("PUT", "/channels/described", {})
    names = {"game": feed.id, "format": "csv", "player": player, "channel": "described"}
    names |= {"theme": "glace", "file": gateway.json("/themes/glace")["fonts"]["bold"]}
    for path in (path for path, methods in description["paths"].items() if "get" in methods):
        with gateway.open(path.format(**names)) as response:
            assert response.status == 200, path
    gateway.call("DELETE", "/channels/described")


def test_a_player_is_looked_up_in_his_own_league(studio, gateway):
    bundle, game = Bundle.open(), opening()
    path = f"/players/{profiled(bundle).id}"
    nhl, other = (
        Feed(studio, opening(header=replace(game.header, league=name))) for name in ("nhl", "x")
    )
    for feed in (nhl, other):
        gateway.state(feed.id)
    profile = gateway.json(path)
    assert [one["player"]["league"] for one in profile["similar"]] == ["nhl"] * 3
    assert gateway.json(f"{path}?league=nhl") == gateway.json(f"{path}?game={nhl.id}") == profile
    queries = "league=x", f"game={other.id}", "game=none", f"league=nhl&game={nhl.id}"
    assert [gateway.get(f"{path}?{query}").status for query in queries] == [404, 404, 404, 400]
    goalie = next(player for player in bundle.players if player.position == "G")
    assert gateway.json(f"/players/{goalie.id}")["similar"] == []


@pytest.mark.parametrize(
    ("shares", "text"),
    [([], ""), (["hit"], "Both hit"), (["hit", "shoot", "pass"], "Both hit, shoot and pass")],
)
def test_what_two_players_share_is_a_sentence(shares, text):
    assert both(shares) == text


def test_an_awkward_name_stays_text_in_every_format(studio, gateway):
    feed = Feed(studio, opening(header=renamed(AWKWARD)))
    feed.score()
    gateway.state(feed.id, home_score=1, complete=True)
    for path in (f"/games/{feed.id}/row", "/rows"):
        tables = [
            gateway.json(f"{path}.json"),
            csv.DictReader(io.StringIO(gateway.get(f"{path}.csv").body.decode())),
            [
                {cell.tag: cell.text for cell in row}
                for row in ElementTree.fromstring(gateway.get(f"{path}.xml").body)
            ],
        ]
        for table in tables:
            (row,) = (row for row in table if row["game"] == feed.id)
            assert tuple(row) == KEYS
            assert row["last_shot_player_text"] == row["home_name"] == AWKWARD


def test_a_stream_waits_for_its_game_sends_changes_and_resumes(studio, gateway):
    game = opening()
    path = f"/games/{game.id}/stream"
    with gateway.open(path) as response:
        stream = events(response)
        assert next(stream)[0] == "waiting"
        feed = Feed(studio, game)
        state, _ = until(stream, None, complete=True)
        feed.score()
        state, id = until(stream, state, home_score=1, complete=True)
    assert state | PASSING == gateway.state(game.id) | PASSING

    feed.send(retract=("goal",))
    now = gateway.state(game.id, home_score=0, complete=True)
    with gateway.open(path, Last_Event_ID=id) as response:
        event, _, change = next(events(response))
    assert (event, change["lists"]["goals"]) == ("change", {"keep": 0, "append": []})
    assert applied(state, change) | PASSING == now | PASSING
    with gateway.open(path, Last_Event_ID=f"{id}0") as response:
        assert next(events(response))[0] == "state"


def test_a_subscriber_that_stops_reading_is_dropped_and_holds_up_nobody():
    async def main():
        channel, heard = streams.Audience(), []

        async def reader(message):
            heard.append(message)

        stuck = asyncio.create_task(channel.send_to(lambda _: asyncio.Future(), None))
        reading = asyncio.create_task(channel.send_to(reader, None))
        for tick in range(100):
            channel.show(None, None, tick * streams.TICK_SECONDS)
            await asyncio.sleep(0)
        assert len(heard) == 100
        assert stuck.cancelled()
        assert not reading.done()

    asyncio.run(main())


def test_a_restarted_gateway_rebuilds_itself_and_its_delays(studio, gateway):
    began, feed = time.time(), Feed(studio)
    moments = []
    for score, act in enumerate((lambda: None, feed.score, lambda: feed.send(retract=("goal",)))):
        act()
        state = gateway.state(feed.id, home_score=score % 2, complete=True)
        moments.append((time.time() + 0.1, state))
        time.sleep(1)
    fresh = Gateway(studio).start()
    for moment, state in reversed(moments):
        query = f"?delay={time.time() - moment}"
        for asked in (fresh, gateway):
            answer = asked.json(f"/games/{feed.id}{query}")
            assert answer | {"age": 0, "delay": 0} == state | {"age": 0, "delay": 0}
            query = f"?delay={time.time() - moment}"
        (listed,) = (game for game in fresh.json(f"/games{query}") if game["game"] == feed.id)
        assert listed["rev"] == state["rev"]
    query = f"?delay={time.time() - began + 30}"
    assert fresh.get(f"/games/{feed.id}{query}").status == 404
    assert feed.id.encode() not in fresh.get(f"/rows.csv{query}").body
    assert len(fresh.json(f"/games/{feed.id}/embeddings")["points"]) > 3
    fresh.kill()


def test_a_gateway_finds_the_games_that_a_backfill_has_buried(rig, model):
    quiet, busy = opening(), opening()
    published = batches(model, clean_feed(quiet)) + batches(model, clean_feed(busy))

    def send(records):
        for kind, (_, base) in KINDS.items():
            pairs = [(r["game"].encode(), msgpack.packb(r)) for r in records if r["kind"] == kind]
            if pairs:
                rig.send_raw(*pairs, base=base)

    send([record for batch in published[:-1] for record in batch])
    old = published[0][0] | {"game": "old", "header": {"home": TEAM, "away": TEAM}}
    send([old | {"rev": rev} for rev in range(MOST_AT_START + 1)])
    time.sleep(2.5)  # longer than the first search's margin
    send(published[-1])
    gateway = Gateway(rig).start()
    for game in (busy, quiet):
        assert gateway.state(game.id, complete=True)["plays"] == len(game.plays)
    assert gateway.state("old")["rev"] == MOST_AT_START
    assert "older games read" in gateway.log
    assert gateway.get("/games/none").status == 404


def test_a_game_whose_plays_have_expired_keeps_its_score(studio, gateway):
    feed = Feed(studio)
    feed.score()
    gateway.state(feed.id, home_score=1)
    old = studio.games()[feed.id] | {"game": "expired", "status": "final"}
    studio.send_raw((b"expired", msgpack.packb(old)), base="games")
    state = gateway.state("expired")
    assert (state["home_score"], state["complete"], state["shots"]) == (1, False, [])


def test_a_bad_record_costs_only_itself(studio, gateway):
    feed = Feed(studio)
    gateway.state(feed.id)
    newer = studio.games()[feed.id] | {"rev": 10**15}
    wrong = [{"version": 2}, {"home_win": float("nan")}, {"header": {}}, {"home_score": "9"}]
    values = [None, b"", b"\xc1", b"\x91" * 100_000, *(msgpack.packb(newer | w) for w in wrong)]
    for base in ("games", "xg", "forecasts", "embeddings", "heartbeats"):
        studio.send_raw(*((feed.id.encode(), value) for value in values), base=base)
    feed.score()
    assert gateway.state(feed.id, home_score=1, complete=True)["rev"] < 10**15
    wait_for(lambda: "record skipped" in gateway.log)


@pytest.mark.parametrize("delay", ["-1", "901", "nan", "3O", "", "0&delay=30"])
def test_a_delay_is_never_guessed(gateway, delay):
    for path in ("/games", "/games/1", "/games/1/stream", "/rows.xml"):
        answer = gateway.get(f"{path}?delay={delay}")
        assert (answer.status, b"from 0 to 900" in answer.body) == (400, True)


def test_without_a_token_only_this_machines_pages_may_read(gateway):
    local = gateway.get("/games", Origin="http://localhost:3000")
    assert local.headers["Access-Control-Allow-Origin"] == "http://localhost:3000"
    assert gateway.get("/games", Host="gateway:8080").status == 200
    for headers in ({"Origin": "https://a.example"}, {"Origin": "null"}, {"Host": "a.example"}):
        for path in ("/games", "/games/1/stream"):
            answer = gateway.get(path, **headers)
            assert (answer.status, answer.headers["Access-Control-Allow-Origin"]) == (403, None)


def test_an_allowed_origin_may_read_and_lend_its_name(studio):
    gateway = Gateway(studio, "--allow-origin=http://cg.example:3000/").start()
    answer = gateway.get("/games", Origin="http://cg.example:3000", Host="cg.example:8080")
    assert answer.headers["Access-Control-Allow-Origin"] == "http://cg.example:3000"
    assert answer.status == 200
    gateway.kill()


def test_the_ograf_package_is_whole(gateway):
    package = zipfile.ZipFile(io.BytesIO(gateway.get("/ograf.zip").body))
    names = package.namelist()
    manifests = [name for name in names if name.endswith(".ograf.json")]
    assert len(manifests) == len(GRAPHICS)
    for name in manifests:
        manifest = json.loads(package.read(name))
        assert manifest == gateway.json(f"/static/{name}")
        assert manifest["main"] in names
        assert manifest["schema"]["properties"]["gateway"]["default"] == gateway.url
    for name in (name for name in names if name.endswith(".js")):
        for imported in re.findall(r'from "\.+/(.*?)"', package.read(name).decode()):
            assert any(other.endswith(imported) for other in names)


def test_a_busy_port_is_one_line(studio, gateway):
    done = studio.run("gateway", f"--port={gateway.port}")
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: cannot listen on 127.0.0.1:{gateway.port}")
