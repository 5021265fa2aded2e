"""The producer's page and a channel's output, in a real browser."""

import json
import re
import time

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from hockey.feeds import own
from hockey.simulator.games import simulate
from streaming.records import Check
from tests.rig import Rig
from tests.streaming.gateway.studio import AWKWARD, Feed, Gateway, channel_on, opening
from tests.streaming.gateway.test_pages import blank_site, on_air
from tests.streaming.sources.fake_api import FakeApi, events, poll

expect.set_options(timeout=30_000)


@pytest.fixture
def alone(brokers, tmp_path):
    """A worker and a gateway with no other test's games or channels."""
    with Rig(brokers, tmp_path) as rig:
        worker, gateway = rig.start("worker"), Gateway(rig).start()
        rig.ready(worker)
        yield rig, gateway


def click(page, name):
    page.get_by_role("button", name=name).first.click()


def test_a_show_from_a_league_s_polls_to_the_output_over_two_nights(alone, screen, tmp_path):
    (rig, gateway), first, second = alone, 2030020001, 2030020002
    plays = events()
    at = next(n for n, play in enumerate(plays) if play["typeDescKey"] == "goal")
    home = plays[at]["details"]["eventOwnerTeamId"] == 1
    minutes, seconds = map(int, plays[at]["timeInPeriod"].split(":"))
    with FakeApi() as api:
        following = "--api", api.url, "--interval", 0.05, "--linger", 0
        api.serve(first, poll(plays[:at], first))
        follower = rig.start("follow", first, *following)
        desk, output = screen(gateway.url), screen(f"{gateway.url}/channels/main/output")
        desk.get_by_label("New channel").fill("main")
        expect(desk.locator("header")).to_contain_text("0 – 0")
        click(desk, "Make")
        desk.get_by_label("Follows").select_option("team:HBR")
        desk.get_by_label("A card for each goal").check()
        click(desk, "Save")
        expect(desk.get_by_label("Channel URL")).to_have_value(output.url)
        desk.get_by_label("Position").select_option("top")
        desk.get_by_label("Caption").fill(AWKWARD)
        expect(desk.locator(".monitor .panel.on .title")).to_have_text(AWKWARD)
        expect(on_air(output)).to_have_count(0)
        click(desk, "Take the preview")
        bar = output.locator(".win-probability.on")
        expect(bar.locator(".title")).to_have_text(AWKWARD)
        expect(desk.frame_locator("iframe").locator(".panel.on")).to_contain_text("0 – 0")

        # The feed is late with a goal, and the operator adds it.
        click(desk, "Add a goal")
        form = desk.locator(".corrections form")
        form.get_by_label("Team").select_option("home" if home else "away")
        form.get_by_label("Scorer").select_option(index=3)
        form.get_by_label("Period").fill(str(plays[at]["periodDescriptor"]["number"]))
        form.get_by_label("Time left").fill(
            "{}:{:02}".format(*divmod(1200 - 60 * minutes - seconds, 60))
        )
        click(desk, "Add the goal")
        score = "0 – 1" if home else "1 – 0"
        expect(bar).to_contain_text(score)
        scorer = gateway.state(first)["goals"][0]["player_name"]
        expect(output.locator(".goal-card.on .name")).to_have_text(scorer)
        desk.screenshot(path=tmp_path / "desk.png")

        gateway.kill()
        expect(on_air(output)).to_have_count(0)
        expect(desk.get_by_role("alert")).to_contain_text("No contact with the gateway")
        api.serve(first, poll(plays[: at + 2], first))
        gateway.start()
        expect(desk.locator(".made")).to_contain_text("The feed agrees")
        expect(bar).to_contain_text(score)
        expect(desk.get_by_role("alert")).to_be_hidden()

        desk.locator("h1").first.click()
        desk.keyboard.press("h")
        expect(on_air(output)).to_have_count(0)
        click(desk, "Release")
        desk.keyboard.press("6")
        expect(output.locator(".player-card.on")).to_be_visible()
        desk.keyboard.press("Escape")
        expect(on_air(output)).to_have_count(0)
        expect(desk.locator(".showing")).to_have_text("main: nothing")
        desk.keyboard.press("1")
        expect(bar).to_be_visible()
        api.serve(first, poll(plays, first))
        expect(bar).to_contain_text("Final")
        assert follower.wait(60) == 0
        final = json.loads(poll(plays))
        expect(bar).to_contain_text(f"{final['awayTeam']['score']} – {final['homeTeam']['score']}")

        visitors = {"id": 2, "abbrev": "NEW", "score": 0}
        api.serve(second, poll([], second, awayTeam=visitors))
        rig.start("follow", second, *following)
        expect(bar).to_contain_text("NEW at HBR")
        expect(desk.locator("header")).to_contain_text("Pregame")


def test_the_desk_asks_about_an_unclear_goal_at_once_whatever_the_delay(
    studio, gateway, screen, tmp_path
):
    feed = Feed(studio)
    gateway.state(feed.id, complete=True)
    path = f"/games/{feed.id}/overrides"
    gateway.call("POST", path, {"kind": "add", "side": "home", "clock": 1000})
    desk = screen(f"{gateway.url}/?game={feed.id}&delay=600")
    expect(desk.locator(".notice")).to_contain_text("began less than 600 s ago")
    feed.score()
    alert = desk.get_by_role("alert")
    expect(alert).to_contain_text("Is it the one that was added")
    expect(alert).to_be_in_viewport()
    desk.screenshot(path=tmp_path / "question.png")
    alert.get_by_role("button", name="Yes").click()
    gateway.state(feed.id, home_score=1, stale=False)
    click(desk, "Correct the goal")
    click(desk, "Strike it")
    gateway.state(feed.id, home_score=0, stale=False)
    click(desk, "Undo")
    gateway.state(feed.id, home_score=1, overrides=[])
    feed.send(check=Check(doubt="the scorer has left"))
    expect(alert).to_have_text("Off air: the scorer has left")


def test_a_typed_delay_is_copied_stepped_or_refused(studio, gateway, screen):
    page = screen(f"{gateway.url}/?game={Feed(studio).id}&tab=graphics")
    page.context.grant_permissions(["clipboard-read"])
    delay, copy = (
        page.get_by_label("Delay, s", exact=True),
        page.get_by_role("button", name="Copy").first,
    )
    copy.wait_for()
    delay.fill("")
    delay.press_sequentially("120")
    copy.click(delay=400)
    assert page.evaluate("navigator.clipboard.readText()").endswith("&delay=120")
    for _ in range(5):
        delay.press("ArrowUp", delay=100)
    expect(delay).to_have_value("125")
    expect(delay).to_be_focused()
    expect(page.get_by_label("xG race URL")).to_have_value(re.compile("delay=125$"))
    delay.fill("1200")
    delay.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("“1200” is refused")
    expect(copy).to_be_disabled()


def test_settings_outlast_a_reload_and_back_and_colours_stay_with_their_game(
    studio, gateway, screen
):
    first, second = Feed(studio), Feed(studio)
    page = screen(f"{gateway.url}/?game={first.id}&tab=graphics")
    card, url = page.locator(".card", has_text="Shot card"), page.get_by_label("Shot card URL")
    card.get_by_label("Position").select_option("top")
    page.locator("input[type=color]").last.fill("#123456")
    page.locator(".game", has_text=second.id).click()
    expect(url).to_have_value(re.compile(f"game={second.id}&position=top$"))
    card.get_by_label("On air").select_option("8")
    page.reload()
    expect(url).to_have_value(re.compile(f"game={second.id}&position=top&hold=8$"))
    page.go_back()
    expect(url).to_have_value(re.compile(f"game={first.id}&home_color=123456&position=top&hold=8$"))


BROKEN_WORDS = """() => [...document.querySelectorAll("td, th, h1")].flatMap((cell) => {
  const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), broken = [];
  while (walker.nextNode()) for (const word of walker.currentNode.data.matchAll(/\\w+/g)) {
    const range = new Range();
    range.setStart(walker.currentNode, word.index);
    range.setEnd(walker.currentNode, word.index + word[0].length);
    if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(word[0]);
  }
  return broken;
})"""


def test_a_game_reads_at_any_width_and_is_updated_in_place(studio, gateway, screen, tmp_path):
    game = opening(150)
    feed = Feed(studio, replace(game, plays=game.plays[:120]))
    page, state = screen(f"{gateway.url}/?game={feed.id}"), gateway.state(feed.id, complete=True)
    names = {player.id: player.name for player in game.header.roster}
    block = next(
        play
        for play in game.plays[120::-1]
        if play.action == "blocked_shot" and play != game.plays[120]
    )
    row = page.locator(".plays tr", has_text="Shot blocked").first
    expect(row).to_contain_text(f"{names[block.player]}blocked by {names[block.opponent]}")
    expect(page.locator(".about")).to_contain_text(
        f"Model {state['model']}, games to {state['model_date']}"
    )

    shots = [shot for shot in state["shots"] if shot["period"] == 1]
    best = max(shots, key=lambda shot: shot["xg"])
    counts = [
        str(sum(s["side"] == side and s["outcome"] != "missed" for s in shots))
        for side in ("away", "home")
    ]
    brief = page.locator(".card", has_text="best chances").locator("tbody tr").first.locator("td")
    expect(brief).to_contain_text(
        ["1st", *counts, f"{best['player_name']}, 1st {best['time_left']}, {best['xg_text']} xG"]
    )
    rink = page.locator(".card", has=page.locator("h2", has_text="Shot map"))
    rink.get_by_label("Period").select_option("1")
    rink.get_by_label("Team").select_option("home")
    expect(rink.locator(".shot title")).to_have_count(sum(shot["side"] == "home" for shot in shots))
    expect(rink.locator(".legend")).to_contain_text("Saved")

    page.locator(".plays tr", has=page.get_by_role("button")).nth(12).get_by_role("button").focus()
    place = """[document.activeElement, document.querySelector(".plays")]
        .map((node) => node.getBoundingClientRect().top).reduce((a, b) => a - b)"""
    before = page.evaluate(place)
    feed.send(plays=tuple(game.plays[120:]))
    expect(page.locator(".plays tbody tr")).to_have_count(150)
    assert page.evaluate(place) == pytest.approx(before, abs=2)
    for width in (390, 768, 1180):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate(BROKEN_WORDS) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.screenshot(path=tmp_path / f"{width}.png", full_page=True)


def test_the_live_game_opens_among_finals_and_a_rehearsal_is_run_from_the_page(alone, screen):
    (rig, gateway), real = alone, simulate(1, game_id="5")
    for number in (*range(5), *range(6, 12)):
        Feed(rig, simulate(number, game_id=str(number)))
    (path := rig.folder / "game.json").write_bytes(
        own.encode(replace(real, header=replace(real.header, simulated=False)))
    )
    rig.start("replay", path, "--paused", "--period=2")
    gateway.state("5", status="intermission")
    page, bar = screen(gateway.url), screen(f"{gateway.url}/overlays/win-probability?game=5")
    expect(page.locator(".game").first).to_have_attribute("aria-current", "true")
    expect(page.locator(".game").first).to_contain_text("Replay")
    expect(on_air(bar)).to_contain_text("Replay")
    expect(page.locator(".position")).to_have_text("2nd 20:00, paused")
    page.locator(".rehearsal").get_by_label("Period").fill("3")
    page.locator(".rehearsal").get_by_label("Time left").fill("5:00")
    click(page, "Jump")
    expect(on_air(bar)).to_contain_text("3rd period")
    click(page, "Hold at pregame")
    expect(on_air(bar)).to_contain_text("Pregame")
    click(page, "Next goal")
    page.get_by_label("Speed").select_option("5")
    click(page, "Resume")
    expect(on_air(bar)).to_contain_text(re.compile("0 – 1|1 – 0"))


def test_tokens_and_bad_settings_are_explained_and_the_output_stays_blank(studio, channel, screen):
    feed = Feed(studio)
    gateway = Gateway(studio, "--token=air", "--control-token=desk-key").start()
    output = screen(f"{gateway.url}{channel}/output?token=old")
    page = screen(
        f"{gateway.url}/?game={feed.id}&channel={channel[10:]}&delay=12s&shot-card.hold=x"
    )
    for token, then in ("wrong", "does not take that token"), ("air", "“12s” is refused"):
        page.get_by_label("Token").fill(token)
        click(page, "Use it")
        expect(page.get_by_role("alert")).to_contain_text(then)
    click(page, "Use the default")
    page.get_by_label("Delay, s", exact=True).fill("0.1")
    click(page, "Clear all")
    expect(page.get_by_role("alert")).to_contain_text("Not done: controls need")
    page.get_by_label("control token").fill("desk-key")
    click(page, "Use it")
    expect(page.get_by_label("control token")).to_have_count(0)
    gateway.kill()
    expect(page.get_by_role("alert")).to_contain_text("No contact")
    time.sleep(2)  # in which it asks in vain, and must keep its token
    gateway.start()
    expect(page.get_by_role("alert")).not_to_contain_text("No contact")
    page.get_by_role("button", name="Hold").dblclick(delay=150)
    time.sleep(0.5)
    expect(page.locator(".tally")).to_have_text("Held")

    direct = screen(f"{gateway.url}/?token=desk-key&game={feed.id}&tab=graphics")
    expect(direct.get_by_label("xG race URL")).to_have_value(re.compile("token=air$"))
    assert "desk-key" not in direct.content() + direct.url + page.content() + page.url + gateway.log
    assert output.inner_text("body") == ""
    expect(on_air(output)).to_have_count(0)
    gateway.kill()


def test_another_site_s_page_cannot_control_a_gateway_on_loopback(
    gateway, channel, screen, tmp_path
):
    with blank_site(tmp_path) as url:
        page = screen(url)
    target = f"{gateway.url}{channel}/hold"
    page.evaluate("url => fetch(url, {method: 'POST', mode: 'no-cors'})", target)
    assert (
        page.evaluate(
            "url => fetch(url, {method: 'POST'}).then((r) => r.status, () => 403)", target
        )
        == 403
    )
    assert not gateway.json(channel)["held"]


def test_a_channel_shows_its_own_colours_theme_and_period(alone, screen, tmp_path):
    studio, gateway = alone
    feed = Feed(studio, opening(150))
    colors = {feed.game.header.home.abbrev.lower(): "#cc0000"}
    channel = channel_on(gateway, game=feed.id, theme="black", colors=colors)
    page, state = screen(f"{gateway.url}{channel}/output"), gateway.state(feed.id, complete=True)
    gateway.call("POST", f"{channel}/take/shot-map?period=1")
    expect(on_air(page).locator(".title, .span")).to_have_text(["Shot map", "· 1st"])
    expect(on_air(page).locator(".shot")).to_have_count(
        sum(s["period"] == 1 for s in state["shots"])
    )
    expect(on_air(page).locator(".home .plate")).to_have_css("background-color", "rgb(204, 0, 0)")
    expect(page.locator(".on .frame")).to_have_css("background-color", "rgb(0, 0, 0)")
    page.screenshot(path=tmp_path / "period.png", animations="disabled")
    gateway.call("POST", f"{channel}/take/xg-race")
    expect(page.locator(".xg-race.on")).to_be_attached()
    assert page.locator(".shot-map").is_hidden()  # at once, or the two would overlap
    gateway.call("DELETE", channel)
    expect(on_air(page)).to_have_count(0)
