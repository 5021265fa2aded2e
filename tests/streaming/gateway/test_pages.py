import re
import signal
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from urllib.parse import quote

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from engines.bundle import Bundle
from hockey.game import Player
from hockey.rink import Rink
from streaming.gateway.catalogue import CATALOGUE, box_of
from streaming.gateway.state.words import both
from streaming.records import Check
from tests.streaming.gateway.studio import (
    AWKWARD,
    Feed,
    Gateway,
    drawn_game,
    goal_in,
    opening,
    profiled,
    renamed,
)

expect.set_options(timeout=30_000)


def on_air(page):
    return page.locator(".panel.on")


def off_air(page):
    expect(page.locator(".panel")).to_have_count(1)
    expect(page.locator(".panel")).to_be_hidden()


def caught_up(page, gateway, feed, **wanted):
    """Returns once the page has drawn the gateway's state."""
    state = gateway.state(feed.id, complete=True, run=feed.run, **wanted)
    drawn = """([run, rev]) => {
      const { state } = document.querySelector(".graphic") || {};
      return state && state.complete && state.run === run && state.rev >= rev;
    }"""
    page.wait_for_function(drawn, arg=[state["run"], state["rev"]])


def test_a_goal_appears_and_disappears_when_it_is_overturned(studio, gateway, screen):
    feed = Feed(studio)
    bar, card, race = (
        screen(f"{gateway.url}/overlays/{name}?game={feed.id}")
        for name in ("win-probability", "shot-card", "xg-race")
    )
    producer = screen(f"{gateway.url}/?game={feed.id}")
    expect(on_air(bar)).to_contain_text("0 – 0")
    expect(on_air(race)).to_be_visible()

    feed.score()
    expect(on_air(bar)).to_contain_text("0 – 1")
    row = gateway.json(f"/games/{feed.id}/row.json")[0]
    expect(bar.locator(".chance")).to_have_text([row["away_win_text"], row["home_win_text"]])
    expect(card.locator(".on .outcome")).to_have_text("Goal")
    expect(card.locator(".name")).to_have_text(feed.game.header.roster[0].name)
    expect(race.locator(".goal-mark")).to_have_count(1)
    expect(producer.locator("tr.scored")).to_have_count(1)
    expect(producer.locator(".embeddings .player").first).to_be_attached()

    feed.send(retract=("goal",))
    expect(on_air(bar)).to_contain_text("0 – 0")
    expect(card.locator(".on .outcome.goal")).to_have_count(0)
    expect(race.locator(".goal-mark")).to_have_count(0)
    expect(producer.locator("tr.withdrawn")).to_contain_text("Goal")


def test_a_held_card_leaves_with_its_goal_and_brings_no_older_shot_back(studio, gateway, screen):
    feed = Feed(studio)
    card = screen(f"{gateway.url}/overlays/shot-card?game={feed.id}&hold=600&min_xg=1")
    caught_up(card, gateway, feed)
    feed.score(id="earlier", clock=1000)
    expect(on_air(card)).to_contain_text("1st 3:20")
    feed.score()
    expect(on_air(card)).to_contain_text("1st 1:40")
    feed.send(retract=("goal",))
    off_air(card)
    card.evaluate("update('{\"hold\": 1}')")
    feed.score(id="later", clock=1140)
    expect(card.locator(".panel")).to_contain_text("1st 1:00")
    off_air(card)


def test_the_delay_holds_a_goal_back(studio, gateway, screen):
    feed = Feed(studio)
    delayed = screen(f"{gateway.url}/overlays/win-probability?game={feed.id}&delay=3")
    expect(on_air(delayed)).to_contain_text("0 – 0")
    scored = time.time()
    feed.score()
    expect(on_air(delayed)).to_contain_text("0 – 1")
    assert time.time() - scored >= 3  # a floor, which no slow machine can break


def test_a_page_leaves_the_air_with_its_gateway_and_comes_back_with_it(studio, screen):
    token = "s3cret/+&"
    feed, gateway = Feed(studio), Gateway(studio, f"--token={token}").start()
    key = f"token={quote(token, safe='')}"
    for path in ("/", "/games", "/rows.csv?token=s3cret", f"/games/{feed.id}/stream"):
        assert gateway.get(path).status == 401
    bearer = gateway.get("/games", Authorization=f"Bearer {token}", Origin="https://a.example")
    assert (bearer.status, bearer.headers["Access-Control-Allow-Origin"]) == (200, "*")
    assert gateway.get("/games", method="OPTIONS").status == 204
    assert gateway.get("/healthz").status == 200
    assert gateway.get("/static/../server.py").status in (401, 403, 404)

    page = screen(f"{gateway.url}/overlays/win-chart?game={feed.id}&{key}")
    expect(on_air(page)).to_contain_text("0 – 0")
    gateway.kill()
    assert "s3cret" not in gateway.log
    off_air(page)
    feed.score()
    gateway.start()
    expect(on_air(page)).to_contain_text("0 – 1")
    expect(page.locator(".goal-mark")).to_have_count(1)

    gateway.process.send_signal(signal.SIGSTOP)  # as a cut cable does, this closes nothing
    off_air(page)
    gateway.process.send_signal(signal.SIGCONT)
    expect(on_air(page)).to_be_visible()
    gateway.kill()


def test_a_stale_graphic_takes_itself_off_air(studio, gateway, screen):
    feed = Feed(studio)
    page = screen(f"{gateway.url}/overlays/win-probability?game={feed.id}")
    producer = screen(f"{gateway.url}/?game={feed.id}")
    expect(on_air(page)).to_be_visible()
    feed.send(heartbeat=0.5)
    off_air(page)
    expect(producer.locator("header .health")).to_have_text("No feed or worker")
    feed.send(heartbeat=600)
    expect(on_air(page)).to_be_visible()


@pytest.mark.parametrize("name", [AWKWARD, "W" * 200], ids=["markup", "long"])
def test_names_stay_text_and_panels_stay_title_safe(studio, gateway, screen, name):
    feed = Feed(studio, opening(header=renamed(name)))
    feed.score()
    Feed(studio, opening(header=renamed(name)))  # for around the league
    feed.score(id="before", clock=1090, outcome="saved")
    for overlay, position in zip(CATALOGUE["overlays"], cycle(["top-left", "bottom-right"])):
        page = screen(
            f"{gateway.url}/overlays/{overlay}?game={feed.id}&position={position}&scale=1.25"
            "&home_color=C00"
        )
        expect(on_air(page)).to_contain_text("Simulated")
        if overlay not in ("win-probability", "talking-point", "around-the-league"):
            expect(page.locator(".name").last).to_have_text(name)
        if overlay == "xg-race":
            expect(page.locator(".home .plate")).to_have_css("background-color", "rgb(204, 0, 0)")
        assert page.locator(".name *").count() == 0
        box = on_air(page).bounding_box()
        room = box_of(overlay, {"position": position, "scale": 1.25})
        assert room.left - 1 <= box["x"] < box["x"] + box["width"] <= room.right + 1
        assert room.top - 1 <= box["y"] < box["y"] + box["height"] <= room.bottom + 1
        assert 96 <= box["x"] < box["x"] + box["width"] <= 1920 - 96
        assert 54 <= box["y"] < box["y"] + box["height"] <= 1080 - 54
        expect(page.locator("body")).to_have_css("background-color", "rgba(0, 0, 0, 0)")
        page.close()
    producer = screen(f"{gateway.url}/?game={feed.id}")
    expect(producer.locator("tr.scored .named")).to_have_text(name)
    expect(producer.locator("header")).to_contain_text("Simulated")


def test_a_shot_that_nothing_is_known_of_still_draws(studio, gateway, screen):
    feed = Feed(studio, opening(0))
    card = screen(f"{gateway.url}/overlays/shot-card?game={feed.id}")
    rink = screen(f"{gateway.url}/overlays/shot-map?game={feed.id}")
    expect(on_air(rink)).to_contain_text("Pregame")
    off_air(card)
    feed.score(player=None, goalie=None, x=None, y=None, detail=None, away_net_empty=True)
    expect(card.locator(".on .name")).to_have_text(feed.game.header.home.name)
    expect(card.locator(".facts")).to_have_text("Empty net")
    expect(on_air(rink)).to_contain_text("1 unblocked attempt")
    assert card.locator(".rink").count() == rink.locator(".shot").count() == 0


def test_the_producer_copies_the_url_of_a_card_for_a_known_player(studio, gateway, screen):
    bundle, game = Bundle.open(), opening()
    known = profiled(bundle)
    roster = (*game.header.roster, Player(known.id, known.name, "home", "C"))
    feed = Feed(studio, replace(game, header=replace(game.header, roster=roster, league="nhl")))
    producer = screen(f"{gateway.url}/?game={feed.id}&delay=0.5")
    producer.get_by_role("button", name="Graphics and data").click()
    card = producer.locator(".card", has_text="Player card")
    card.locator("select").last.select_option(known.id)
    url = f"{gateway.url}/overlays/player-card?game={feed.id}&player={known.id}&delay=0.5"
    expect(card.locator(".url input")).to_have_value(url)
    similar, overlay = bundle.similar(known.id, 3), card.frame_locator("iframe")
    expect(overlay.locator(".on .like b")).to_have_text([one.player.name for one in similar])
    expect(overlay.locator(".like").first).to_contain_text(both(similar[0].shares))
    assert (
        overlay.locator(".panel").evaluate("panel => panel.offsetHeight")
        <= CATALOGUE["overlays"]["player-card"]["size"][1]
    )
    producer.context.grant_permissions(["clipboard-read"])
    card.get_by_role("button", name="Copy").click()
    assert producer.evaluate("navigator.clipboard.readText()") == url

    feed.send(header=replace(feed.game.header, league="elsewhere"))  # the id is someone else's
    expect(overlay.locator(".like")).to_have_count(0)
    expect(overlay.locator(".on .name")).to_have_text(known.name)


def test_casparcg_drives_a_page(studio, gateway, screen):
    first, second = Feed(studio), Feed(studio)
    second.score()
    page = screen(f"{gateway.url}/overlays/win-probability", before="window.caspar = {}")
    page.evaluate("update('')")
    page.evaluate("text => update(text)", f'{{"game": "{first.id}"}}')
    gateway.state(first.id)
    off_air(page)
    page.evaluate("play()")
    expect(on_air(page)).to_contain_text("0 – 0")
    field = f'<componentData id="game"><data id="text" value="{second.id}"/></componentData>'
    page.evaluate("text => update(text)", f"<templateData>{field}</templateData>")
    expect(on_air(page)).to_contain_text("0 – 1")
    for leave in ("stop()", "next()"):
        page.evaluate(leave)
        off_air(page)
        page.evaluate("play()")
        expect(on_air(page)).to_be_visible()
    page.evaluate("text => update(text)", '{"delay": "thirty"}')
    off_air(page)


RENDERER = """async ([url, game]) => {
  const manifest = await (await fetch(url)).json();
  customElements.define("ograf-graphic", (await import(new URL(manifest.main, url))).default);
  window.graphic = document.body.appendChild(document.createElement("ograf-graphic"));
  const data = {};
  for (const [key, field] of Object.entries(manifest.schema.properties)) data[key] = field.default;
  data.game = game;
  return graphic.load({ data, renderType: "realtime", renderCharacteristics: {} });
}"""


def test_an_ograf_renderer_on_another_origin_drives_a_graphic(studio, gateway, screen, tmp_path):
    feed = Feed(studio)
    with blank_site(tmp_path) as url:
        page = screen(url)
    manifest = f"{gateway.url}/static/xg-race.ograf.json"
    assert page.evaluate(RENDERER, [manifest, feed.id]) == {"statusCode": 200}
    off_air(page)
    assert page.evaluate("graphic.playAction({})") == {"statusCode": 200, "currentStep": 0}
    expect(on_air(page)).to_be_visible()
    assert page.evaluate("graphic.updateAction({data: {position: 'top'}})")["statusCode"] == 200
    assert on_air(page).bounding_box()["y"] == 60
    assert page.evaluate("graphic.playAction({skipAnimation: true})")["currentStep"] is None
    assert page.locator(".panel").is_hidden()
    assert page.evaluate("graphic.customAction({id: 'none'})")["statusCode"] == 400
    assert page.evaluate("graphic.dispose({})")["statusCode"] == 200
    assert page.locator(".panel").count() == 0


@contextmanager
def blank_site(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def test_a_game_in_doubt_goes_off_air_and_the_producer_is_told_why(
    studio, gateway, screen, tmp_path
):
    feed = Feed(studio)
    bar = screen(f"{gateway.url}/overlays/win-probability?game={feed.id}")
    producer = screen(f"{gateway.url}/?game={feed.id}")
    expect(on_air(bar)).to_contain_text("0 – 0")
    expect(producer.get_by_role("alert")).to_be_hidden()
    feed.send(check=Check(doubt=f"the scorer {AWKWARD} has left"))
    off_air(bar)
    expect(producer.get_by_role("alert")).to_have_text(f"Off air: the scorer {AWKWARD} has left")
    producer.screenshot(path=tmp_path / "doubt.png")
    feed.send(check=Check())
    expect(on_air(bar)).to_contain_text("0 – 0")


def test_a_feed_of_goals_alone_shows_no_xg(studio, gateway, screen, tmp_path):
    game = opening(0)
    feed = Feed(studio, replace(game, header=replace(game.header, coverage="goals")))
    feed.score()
    pages = {
        name: screen(
            f"{gateway.url}/overlays/{name}?game={feed.id}&player={game.header.roster[0].id}"
        )
        for name in CATALOGUE["overlays"]
    }
    producer = screen(f"{gateway.url}/?game={feed.id}")
    expect(producer.locator("tr.scored")).to_have_count(1)
    expect(producer.locator("#game header")).not_to_contain_text("xG")
    expect(on_air(pages["win-chart"])).to_be_visible()
    expect(on_air(pages["player-card"])).not_to_contain_text("xG")
    expect(on_air(pages["goal-card"])).to_contain_text(game.header.roster[0].name)
    expect(on_air(pages["team-stats"]).locator(".stat")).to_have_text(["Goals"])
    for page in pages.values():
        expect(page.locator(".panel")).not_to_contain_text(re.compile("xG|Expected"))
    for name in ("xg-race", "shot-map", "goalies"):
        off_air(pages[name])
    producer.screenshot(path=tmp_path / "goals.png")


def test_a_drawn_game_of_two_halves_on_a_wide_rink(studio, gateway, screen, tmp_path):
    game = drawn_game()
    first = [play for play in game.plays if play.place < (2, 1100, 0)]
    wide = goal_in(game, "wide", period=2, x=20.0, y=14.9, outcome="saved")
    feed = Feed(studio, replace(game, plays=[*first, wide]))
    urls = {name: f"/overlays/{name}" for name in CATALOGUE["overlays"]} | {"producer": "/"}
    pages = {name: screen(f"{gateway.url}{url}?game={feed.id}") for name, url in urls.items()}
    bar, chart, rink = (pages[name] for name in ("win-probability", "win-chart", "shot-map"))
    state = gateway.state(feed.id, play="wide", complete=True)

    expect(bar.locator(".on .shares")).to_have_text(f"Draw {state['text']['draw']}")
    expect(chart.locator(".period")).to_have_text(["1st", "2nd"])
    expect(chart.locator(".line")).to_have_count(3)
    expect(pages["shot-card"].locator(".on .facts")).to_contain_text("16 m")
    expect(on_air(pages["player-card"])).to_contain_text("on goal")
    expect(on_air(rink)).to_contain_text("shots on goal")
    expect(on_air(rink)).not_to_contain_text("Missed")
    expect(rink.locator(".shot")).to_have_count(len(state["shots"]))
    assert rink.locator(".ice").evaluate(ALL_ON_THE_ICE)
    scorers = pages["producer"].locator(".card", has_text="Next scorer").locator(".named")
    expect(scorers).to_have_text([one["name"] for one in state["text"]["scorers"]])
    chart.screenshot(path=tmp_path / "draws.png", animations="disabled")

    feed.send(plays=tuple(game.plays[len(first) :]))
    expect(bar.locator(".on .shares")).to_have_text("Draw 100%")
    expect(bar.locator(".chance")).to_have_text(["0%", "0%"])
    expect(pages["producer"].locator("header .health")).to_have_text("Final")
    expect(scorers).to_have_count(0)


ALL_ON_THE_ICE = """ice => [...ice.ownerSVGElement.querySelectorAll(".shot")].every((shot) =>
  ice.isPointInFill(new DOMPoint(shot.cx.baseVal.value, shot.cy.baseVal.value)))"""


def test_metres_taken_for_feet_are_off_air_until_the_header_says_so(studio, gateway, screen):
    game = drawn_game()
    feed = Feed(studio, replace(game, header=replace(game.header, rink=Rink())))
    bar = screen(f"{gateway.url}/overlays/win-probability?game={feed.id}")
    assert "cannot be in feet" in gateway.state(feed.id, stale_reason="input")["doubt"]
    off_air(bar)
    feed.send(header=game.header)
    expect(on_air(bar)).to_contain_text("2 – 2")
