"""What OBS, CasparCG and OGraf renderers do to a page, and what must then be on it."""

import io
import json
import zipfile
from itertools import combinations

import pytest
from msgspec.structs import replace
from PIL import Image
from playwright.sync_api import expect

from streaming.gateway.catalogue import CATALOGUE, GRAPHICS
from streaming.records import Check
from streaming.records.control import MAX_DELAY
from tests.rig import wait_for
from tests.streaming.gateway.scenes import photograph
from tests.streaming.gateway.studio import Feed, Gateway, channel_on, opening, renamed, write_theme
from tests.streaming.gateway.test_pages import blank_site, off_air, on_air

LISTEN = "window.said = []; console.error = (text) => said.push(text)"
OBS_CSS = """(css) => {
  const style = document.createElement("style");
  style.appendChild(document.createTextNode(css));
  document.querySelector("head").appendChild(style);
}"""
IMPORT = """async (url) => {
  const manifest = await (await fetch(url)).json();
  const name = manifest.id.replace(".", "-");
  customElements.define(name, (await import(new URL(manifest.main, url))).default);
  window.graphic = document.body.appendChild(document.createElement(name));
}"""


def is_blank(page):
    picture = Image.open(io.BytesIO(page.screenshot(omit_background=True, animations="disabled")))
    return picture.mode == "RGBA" and picture.getbbox() is None


def says(page, cause):
    page.wait_for_function("cause => said.some((text) => text.includes(cause))", arg=cause)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("delay=12s", 'delay cannot be "12s"'),
        ("delay=901", 'delay cannot be "901"'),
        ("delay=", "delay cannot be"),
        ("delay=30&delay=0", "delay cannot be"),
        ("dealy=30", 'no setting "dealy"'),
        ("Delay=30", 'no setting "Delay"'),
        ("constructor=1", 'no setting "constructor"'),
        ("theme=theirs", "the themes are"),
        ("scale=Infinity", "scale cannot be"),
        ("home_color=red", "home_color cannot be"),
        ("autoplay=false", "autoplay is 0 or 1"),
    ],
)
def test_a_wrong_url_is_off_air_with_its_cause(studio, gateway, screen, query, cause):
    feed = Feed(studio)
    gateway.state(feed.id)
    page = screen(f"{gateway.url}/overlays/win-probability?game={feed.id}&{query}", LISTEN)
    says(page, cause)
    page.evaluate("""update('{"position": "top"}')""")
    assert is_blank(page)


def test_no_url_puts_anything_else_on_an_output_page(studio, screen):
    feed, gateway = Feed(studio), Gateway(studio, "--token=new", "--control-token=c").start()
    gateway.call("PUT", "/channels/own?token=c", {"game": feed.id})
    gateway.call("POST", "/channels/own/take/win-probability?token=c")
    old = screen(f"{gateway.url}/overlays/xg-race?game={feed.id}&token=old", LISTEN)
    says(old, "the gateway's --token")
    assert is_blank(old)
    delayed = screen(f"{gateway.url}/channels/own/output?token=new&delay=12", LISTEN)
    says(delayed, "set it on the channel")
    expect(on_air(page := screen(f"{gateway.url}/channels/own/output?token=new"))).to_be_visible()
    assert is_blank(delayed)
    assert not is_blank(page)
    for path in (
        *("/overlays/xg-rice", "/overlays/", "/overlays/xg-race/", "/overlay/xg-race", "/xg-race"),
        *("/channels/own/output/", "/channels/none/output", "/channels/%FF/output", "/Overlays/a"),
        *("/channels//output", "/channels/own/outptu", "/overlays/<h1>a"),
    ):
        for token in ("new", "old"):
            page.goto(f"{gateway.url}{path}?game={feed.id}&token={token}")
            assert is_blank(page), path
    page.goto(f"{gateway.url}/overlays/xg-race?token=new&caption={'a' * 20_000}")
    assert is_blank(page)
    gateway.call("DELETE", "/channels/own?token=c")
    gateway.kill()


def test_after_a_bad_update_a_good_one_brings_the_graphic_back(studio, gateway, screen):
    first, second = Feed(studio), Feed(studio)
    second.score()
    page = screen(f"{gateway.url}/overlays/win-probability?game={first.id}&delay=soon&_=1", LISTEN)
    page.evaluate("""update('{"delay": 0}')""")
    for bad in ('{"delay": 1200}', '{"dealy": 3}', '{"scale": {}}', "{", "7", "null", "[]", "<a"):
        expect(on_air(page)).to_contain_text("0 – 0")
        page.evaluate("text => update(text)", bad)
        off_air(page)
        page.evaluate("""update('{"position": "top"}')""")
    assert len(page.evaluate("said")) == 9
    page.evaluate("text => update(text)", json.dumps({"game": second.id, "scale": 9}))
    off_air(page)
    page.evaluate("update('{}')")
    expect(on_air(page)).to_contain_text("0 – 1")


@pytest.mark.parametrize("imported", [True, False], ids=["package", "gateway"])
def test_every_ograf_graphic_loads_with_only_a_game(studio, gateway, screen, tmp_path, imported):
    feed = Feed(studio)
    Feed(studio)  # for around the league
    feed.score(clock=60)
    gateway.state(feed.id, home_score=1, complete=True)
    zipfile.ZipFile(io.BytesIO(gateway.get("/ograf.zip").body)).extractall(tmp_path)
    assert CATALOGUE["settings"]["delay"]["maximum"] == MAX_DELAY

    def call(action, **data):
        return page.evaluate("([action, data]) => graphic[action]({ data })", [action, data])

    with blank_site(tmp_path) as site:
        page = screen(site)
        for name in GRAPHICS:
            page.evaluate(
                IMPORT, f"{site if imported else gateway.url + '/static/'}{name}.ograf.json"
            )
            assert call("load", game=feed.id) == {"statusCode": 200}
            page.evaluate("graphic.playAction({skipAnimation: true})")
            expect(page.locator(f".on.{name}")).to_be_visible()
            for data in ({"delay": 1200}, {"theme": "none"}, {"gateway": "ftp://127.0.0.1"}):
                answer = call("updateAction", **data)
                assert answer["statusCode"] in (400, 404)
                assert next(iter(data)) in answer["statusMessage"]
                off_air(page)
            assert call("updateAction", theme="glace", gateway="") == {"statusCode": 200}
            expect(page.locator(".on .simulated")).to_have_text("Simulation")
            page.evaluate("graphic.dispose({}).then(() => graphic.remove())")


def test_obs_custom_css_restyles_both_kinds_of_page(studio, gateway, screen, channel):
    feed = Feed(studio)
    gateway.call("PUT", channel, {"game": feed.id})
    gateway.call("POST", f"{channel}/take/win-probability")
    for path in (f"{channel}/output", f"/overlays/win-probability?game={feed.id}"):
        page = screen(gateway.url + path)
        page.evaluate(OBS_CSS, ".stage { --panel: #123; } .chance { font-size: 40px; }")
        expect(page.locator(".on .frame")).to_have_css("background-color", "rgb(17, 34, 51)")
        expect(page.locator(".on .chance").first).to_have_css("font-size", "40px")


@pytest.mark.parametrize("theme", ["default", "glace"])
def test_a_cyrillic_name_stays_in_the_typeface(studio, gateway, screen, theme):
    feed = Feed(studio, opening(header=renamed("Евгений Кузнецов Pastrňák")))
    feed.score()
    page = screen(f"{gateway.url}/overlays/goal-card?game={feed.id}&theme={theme}")
    expect(on_air(page)).to_be_visible()
    photograph(page, f"cyrillic {theme}")
    tools = page.context.new_cdp_session(page)
    for part in ("DOM", "CSS"):
        tools.send(f"{part}.enable")
    root = tools.send("DOM.getDocument")["root"]["nodeId"]
    name = tools.send("DOM.querySelector", {"nodeId": root, "selector": ".name"})
    (font,) = tools.send("CSS.getPlatformFontsForNode", name)["fonts"]
    assert font["familyName"].startswith("Rubik" if theme == "glace" else "Fira Sans")


@pytest.mark.parametrize("theme", ["default", "glace"])
@pytest.mark.parametrize("colors", ["00205b 002868", "c8102e ce1126", "000000 a2aaad", "fff fff"])
def test_two_teams_and_two_goals_can_be_told_apart(studio, gateway, screen, theme, colors):
    feed = Feed(studio)
    for n, side in enumerate(["home", "away", "home", "home"]):
        feed.score(id=f"goal{n}", clock=1100 + 6 * n, side=side, x=30, y=30)
    home, away = colors.split()
    for graphic in ("xg-race", "win-chart"):
        query = f"game={feed.id}&theme={theme}&home_color={home}&away_color={away}"
        page = screen(f"{gateway.url}/overlays/{graphic}?{query}")
        expect(page.locator(".on .goal-mark")).to_have_count(4)
        photograph(page, f"colors {colors} {theme} {graphic}")
        teams = feed.game.header.home.abbrev, feed.game.header.away.abbrev
        assert {*page.locator(".end").all_text_contents()} == {*teams}
        fills = page.locator(".goal-mark > :first-child").evaluate_all(
            "marks => marks.map((mark) => getComputedStyle(mark).fill.match(/\\d+/g).map(Number))"
        )
        assert sum((a - b) ** 2 for a, b in zip(*fills[:2], strict=True)) ** 0.5 > 90
        boxes = page.locator(".goal-mark > :first-child").evaluate_all(
            "marks => marks.map((mark) => mark.getBoundingClientRect().toJSON())"
        )
        for one, other in combinations(boxes, 2):
            assert max(abs(one[axis] - other[axis]) for axis in "xy") >= 30
        page.close()


def test_a_talking_point_is_taken_from_the_desk_and_goes_when_it_is_false(
    studio, gateway, screen, channel
):
    feed = Feed(studio)
    feed.score(id="first", clock=1000)
    feed.score()
    gateway.call("PUT", channel, {"game": feed.id, "theme": "glace"})
    page, desk = (
        screen(gateway.url + path) for path in (f"{channel}/output", f"/?channel={channel[10:]}")
    )
    sentence = f"{feed.game.header.roster[0].name} a marqué 2 buts ce soir"
    desk.locator(".points li", has_text=sentence).get_by_role("button", name="Take").click()
    expect(page.locator(".on .sentence")).to_have_text(sentence)
    assert gateway.json(f"{channel}/row.json")[0]["point_text"] == sentence
    photograph(desk, "desk")
    feed.send(retract=("first",))
    expect(on_air(page)).to_have_count(0)
    expect(desk.locator(".points")).not_to_contain_text(sentence)
    assert gateway.json(f"{channel}/row.json")[0]["point_text"] == ""
    desk.keyboard.press("q")
    expect(page.locator(".on.team-stats")).to_contain_text("Tirs au but")


def test_other_games_keep_to_the_delay_their_league_and_what_can_be_trusted(studio, gateway):
    def feed(**header):
        game = opening()
        return Feed(
            studio, replace(game, header=replace(game.header, **{"league": "around"} | header))
        )

    def others(query=""):
        (row,) = gateway.json(f"/games/{ours.id}/row.json{query}")
        return [row[f"other_{n}_text"] for n in (1, 2) if row[f"other_{n}_text"]]

    ours, theirs = feed(), feed()
    for stranger in feed(league="another"), feed(replay=True), feed(simulated=False), ours, theirs:
        gateway.state(stranger.id, "?delay=4")
    theirs.score()
    wait_for(lambda: others() == ["RIV 0 - 1 MIL"])
    late = others("?delay=4")
    assert late == ["RIV 0 - 0 MIL"] or gateway.state(theirs.id)["age"] >= 4
    theirs.send(check=Check(doubt="who knows"))
    wait_for(lambda: others() == [])


def test_a_channel_whose_theme_is_missing_shows_nothing_and_says_why(studio, gateway, tmp_path):
    feed = Feed(studio)
    own = Gateway(studio, f"--themes={write_theme(tmp_path, 'own', '')}").start()
    channel = channel_on(own, game=feed.id, theme="Own")
    wait_for(lambda: "lacks the theme own" in str(gateway.json(channel).get("trouble")))
    assert gateway.json(f"{channel}/row.json")[0]["stale"]
    wait_for(lambda: not own.json(f"{channel}/row.json")[0]["stale"])
    own.call("DELETE", channel)
    own.kill()
