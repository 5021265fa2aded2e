"""Channels through their HTTP calls, on a real broker."""

import csv
import io
import signal
import time
import uuid
from xml.etree import ElementTree

import pytest
from aiohttp.test_utils import make_mocked_request
from msgspec.structs import replace

from hockey.game import Play
from streaming.gateway.catalogue import GRAPHICS
from streaming.gateway.http.access import Access
from tests.night import OwnBroker
from tests.rig import Rig, wait_for
from tests.streaming.gateway.studio import AWKWARD, Feed, Gateway, channel_on, events, opening


def on_air(gateway, channel):
    return gateway.json(channel)["on_air"]


def row_of(gateway, channel):
    return gateway.json(f"{channel}/row.json")[0]


def test_settings_go_in_and_come_out(gateway, channel):
    wanted = {"team": "DAL", "delay": 12, "theme": "black"}
    found = gateway.call("PUT", channel, wanted)
    assert (wanted | {"game": None, "on_air": [], "held": False}).items() <= found.items()
    assert found["trouble"] == "DAL has no game tonight"
    assert gateway.call("PUT", channel, found) == found == gateway.json(channel)
    assert found in gateway.json("/channels")
    assert gateway.call("PUT", channel, {"game": 2023020377})["game"] == "2023020377"
    assert row_of(gateway, channel)["stale"] is True
    for settings, cause in [
        ({"game": "1", "team": "DAL"}, "not both"),
        ({"delay": 1200}, "$.delay"),
        ({"dealy": 30}, "dealy"),
        ({"theme": "none"}, "the themes are"),
        ({"rules": [{"on": "goal", "take": "none"}]}, "a rule takes"),
        ({"rules": [{"on": "goal", "take": "xg-race", "settings": {"scale": 9}}]}, "`scale`"),
        ([1], "a JSON object"),
    ]:
        assert cause in gateway.call("PUT", channel, settings, 400)["error"]
    assert "up to 64 letters" in gateway.call("PUT", "/channels/a%2Fb", {}, 400)["error"]
    gateway.call("PUT", channel, {"team": "x" * 100_000}, 413)
    gateway.call("POST", "/channels/none/clear", status=404)
    gateway.call("POST", f"{channel}/take/none", status=404)
    for query in ("position=nowhere", "delay=0", "seconds=-1", "scale=nan", "scale=1&scale=1"):
        gateway.call("POST", f"{channel}/take/xg-race?{query}", status=400)
    assert gateway.get(f"{channel}/clear").status == 405


def test_graphics_never_collide(gateway, channel):
    def take(what):
        return gateway.call("POST", f"{channel}/take/{what}")["on_air"]

    take("win-probability?position=top&scale=0.75")
    assert take("shot-card") == ["win-probability", "shot-card"]
    assert take("player-card") == ["win-probability", "shot-card", "player-card"]
    assert take("xg-race?seconds=1") == ["win-probability", "xg-race"]
    wait_for(lambda: on_air(gateway, channel) == ["win-probability", "shot-card", "player-card"])
    assert take("win-chart") == ["win-probability", "win-chart"]
    assert gateway.call("POST", f"{channel}/out/win-chart")["on_air"] == ["win-probability"]
    assert gateway.call("POST", f"{channel}/clear")["on_air"] == []
    assert all(name in take(name) for name in GRAPHICS.keys() - {"talking-point"})
    gateway.call("POST", f"{channel}/take/talking-point", status=409)  # it has no game


def test_a_hold_blanks_every_number_in_the_row_and_the_stream(studio, gateway, channel):
    feed = Feed(studio)
    feed.score()
    gateway.state(feed.id, home_score=1, complete=True)
    gateway.call("PUT", channel, {"game": feed.id})
    before = row_of(gateway, channel)
    assert before["home_score_text"] == "1"
    with gateway.open(f"{channel}/stream") as response:
        stream = events(response)
        assert next(stream)[2]["home_score"] == 1
        assert gateway.call("POST", f"{channel}/hold")["held"]
        assert [*next(data for event, _, data in stream if event == "waiting")] == ["channel"]
    held = row_of(gateway, channel)
    assert [*held] == [*before]
    assert not [value for value in held.values() if type(value) in (int, float)]
    assert not [value for key, value in held.items() if key.endswith("_text") and value]
    (line,) = csv.DictReader(io.StringIO(gateway.get(f"{channel}/row.csv").body.decode()))
    assert (line["held"], line["home_win"]) == ("true", "")
    assert (
        ElementTree.fromstring(gateway.get(f"{channel}/row.xml").body).findtext("row/home_score")
        == ""
    )
    gateway.call("POST", f"{channel}/release")
    assert row_of(gateway, channel) | {"age": 0} == before | {"age": 0}


def team_game(team, plays=12, **fields):
    header = opening().header
    game = opening(plays)
    return replace(
        game,
        header=replace(
            header, home=replace(header.home, abbrev=team), **{"simulated": False} | fields
        ),
    )


def test_a_team_s_channel_finds_tonight_s_real_game(studio, gateway, channel):
    team = uuid.uuid4().hex[:6].upper()

    def shows(feed):
        gateway.state(feed.id)
        time.sleep(0.3)
        return gateway.json(channel)["showing"] == feed.id

    gateway.call("PUT", channel, {"team": team.lower()})
    assert shows(Feed(studio, team_game(team, replay=True)))
    first = Feed(studio, team_game(team))
    assert shows(first)
    gateway.call("POST", f"{channel}/take/win-probability?position=top")
    gateway.call("POST", f"{channel}/take/shot-card", {"play": 5})
    assert not shows(Feed(studio, team_game(team, replay=True)))
    second = Feed(studio, team_game(team, 0))
    assert not shows(second)
    first.score()
    first.send(plays=(Play("end", 1, 1150, "game_end"),))
    gateway.state(first.id, status="final")
    assert shows(second)
    assert on_air(gateway, channel) == ["win-probability"]  # that id is another play in this game

    other = Feed(studio, team_game(team, league="pwhl"))
    assert not shows(other)
    assert "set the channel's league" in gateway.json(channel)["trouble"]
    gateway.call("PUT", channel, {"team": team, "league": "PWHL"})
    assert shows(other)


def test_a_rule_takes_a_card_once_for_each_goal_with_the_pictures(studio, gateway, channel):
    feed = Feed(studio)
    feed.score(id="old", clock=900)
    gateway.state(feed.id, home_score=1)
    time.sleep(3)
    rules = [{"on": "goal", "take": "shot-card", "seconds": 2}]
    gateway.call("PUT", channel, {"game": feed.id, "delay": 1, "rules": rules})
    assert gateway.call("POST", f"{channel}/take/win-probability")["on_air"] == ["win-probability"]
    scored = time.time()
    feed.score()
    wait_for(lambda: gateway.json(channel)["taken_with"] == {"shot-card": {"play": "goal"}})
    assert time.time() - scored >= 1
    wait_for(lambda: on_air(gateway, channel) == ["win-probability"])

    feed.send(retract=("goal",))
    gateway.state(feed.id, home_score=1)
    feed.score()  # an old poll, and then the truth again
    gateway.state(feed.id, "?delay=1", home_score=1)
    gateway.state(feed.id, "?delay=1", home_score=2)
    assert on_air(gateway, channel) == ["win-probability"]
    feed.score(id="third", clock=1190)
    wait_for(lambda: on_air(gateway, channel) == ["shot-card"])
    assert gateway.call("POST", f"{channel}/clear")["on_air"] == []


def test_a_correction_goes_through_the_input_topic_and_its_name_reaches_a_delayed_channel(
    studio, gateway, channel
):
    feed = Feed(studio)
    right, path = feed.game.header.roster[1], f"/games/{feed.id}/overrides"
    gateway.call("PUT", channel, {"game": feed.id, "delay": 3})
    wait_for(lambda: row_of(gateway, channel)["home_score"] == 0)
    feed.score()
    gateway.state(feed.id, home_score=1, complete=True)
    time.sleep(1)
    (ruling,) = gateway.call("POST", path, {"kind": "change", "play": "goal", "player": right.id})
    assert any(record.get("overrides") == [ruling["override"]] for record in studio.read("plays"))
    first = wait_for(lambda: (row := row_of(gateway, channel))["home_score"] == 1 and row)
    assert first["last_shot_player_text"] == first["home_top_shooter_text"] == right.name
    assert AWKWARD in gateway.call("POST", path, {"kind": "strike", "play": AWKWARD}, 404)["error"]
    assert gateway.call("DELETE", f"{path}/{ruling['override']['id']}") == []


def test_two_gateways_agree_and_a_restart_loses_nothing(studio, gateway, channel):
    gateway.call("POST", f"{channel}/take/shot-map", {"period": 2, "caption": AWKWARD})
    other = Gateway(studio).start()
    assert other.json(channel)["taken_with"] == {"shot-map": {"period": 2, "caption": AWKWARD}}
    other.call("POST", f"{channel}/hold")
    other.call("POST", f"{channel}/take/xg-race")
    wait_for(lambda: on_air(gateway, channel) == ["xg-race"])
    other.kill()
    assert other.start().json(channel) == gateway.json(channel)
    assert other.json(channel)["held"]
    other.kill()


@pytest.mark.parametrize("frozen", [True, False], ids=["frozen", "killed"])
def test_clear_and_hold_work_without_kafka_and_reach_it_later(tmp_path, screen, frozen):
    with OwnBroker(tmp_path / "kafka") as kafka, Rig(kafka.address, tmp_path) as rig:
        rig.worker()
        gateway, feed = Gateway(rig).start(), Feed(rig)
        held, cleared = (channel_on(gateway, game=feed.id) for _ in range(2))
        pages = [screen(f"{gateway.url}{one}/output") for one in (held, cleared)]
        for one, page in zip((held, cleared), pages, strict=True):
            gateway.call("POST", f"{one}/take/win-probability")
            page.locator(".panel.on").wait_for()
        kafka.process.send_signal(signal.SIGSTOP) if frozen else kafka.kill()
        assert gateway.call("POST", f"{held}/hold", status=202)["held"]
        assert gateway.call("POST", f"{cleared}/clear", status=202)["on_air"] == []
        assert [page.locator(".panel.on").count() for page in pages] == [0, 0]
        assert row_of(gateway, held)["home_score"] == ""
        gateway.call("POST", f"{held}/release", status=503)
        gateway.call("POST", f"{cleared}/take/xg-race", status=503)
        kafka.process.send_signal(signal.SIGCONT) if frozen else kafka.start()
        wait_for(lambda: gateway.get(f"{held}/out/win-chart", method="POST").status == 200)
        for one in gateway, Gateway(rig).start():
            assert (one.json(held)["held"], on_air(one, cleared)) == (True, [])


FOREIGN = [
    {"Origin": "https://evil.example"},
    {"Origin": "http://localhost:3000"},
    {"Origin": "null"},
    {"Sec_Fetch_Site": "same-site"},
]


def test_without_tokens_only_this_machine_s_programs_and_the_desk_may_control(gateway, channel):
    proxied = [{"Host": "rebound.example"}, {"Host": "studio"}, {"X_Forwarded_For": "10.0.0.7"}]
    for headers in FOREIGN + proxied:
        for method, path in (
            ("POST", f"{channel}/hold"),
            ("PUT", channel),
            ("POST", "/games/1/overrides"),
        ):
            gateway.call(method, path, status=403, **headers)
    assert gateway.call("POST", f"{channel}/hold", Origin=gateway.url)["held"]
    assert "frame-ancestors 'self'" in gateway.get("/").headers["Content-Security-Policy"]


@pytest.mark.parametrize("control", [[], ["--control-token=desk-key"]])
def test_the_overlays_token_never_controls(studio, channel, control):
    gateway = Gateway(studio, "--token=air", *control).start()
    assert gateway.get(f"{channel}?token=air").status == 200
    for query in ("", "?token=air", "?token="):
        gateway.call("POST", f"{channel}/hold{query}", status=401 if control else 403)
    assert "desk-key" not in gateway.get("/access?token=air").body.decode()
    if control:
        for headers in FOREIGN:
            gateway.call("POST", f"{channel}/hold?token=desk-key", status=403, **headers)
        assert gateway.call("POST", f"{channel}/hold", Authorization="Bearer desk-key")["held"]
    gateway.kill()
    assert "must differ" in studio.run("gateway", "--token=a", "--control-token=a").stderr


def test_a_gateway_that_listens_beyond_loopback_takes_no_control_without_a_token():
    request = make_mocked_request("POST", "/channels/main/clear", {"Host": "127.0.0.1:8080"})
    assert Access().refusal(request) is None
    assert Access(host="0.0.0.0").refusal(request)[0] == 403
