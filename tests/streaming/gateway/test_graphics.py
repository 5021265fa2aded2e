"""Every graphic, in every look and at every moment of a night, against the gateway's numbers."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from streaming.gateway.catalogue import GRAPHICS, box_of
from streaming.gateway.style.language import Language
from streaming.kafka.processes import child
from tests.rig import Rig, wait_for
from tests.streaming.gateway.scenes import SCENES, expected, photograph, scenes
from tests.streaming.gateway.studio import Feed, Gateway, channel_on, write_theme

expect.set_options(timeout=30_000)

LOOKS = {"default": "en", "default-fr": "fr", "glace": "fr", "glace-en": "en"}
LOGO = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} 60">{1}</svg>'
STILL = "* { animation: none !important; transition: none !important; }"
# Of the panel that is on: its text, each part's place, and the parts that cannot be read whole.
LOOK = """() => {
  const panel = document.querySelector(".panel.on");
  if (!panel) return null;
  const sides = ["left", "top", "right", "bottom"];
  const box = (node) => sides.map((side) => node.getBoundingClientRect()[side]);
  const parts = [...panel.querySelectorAll("*")].filter((node) => !node.matches("svg *"));
  const whole = box(panel);
  const outside = (node) => box(node).some((at, n) => (n < 2 ? whole[n] - at : at - whole[n]) > 1);
  const clipped = (node) => node.matches(".fit") && node.scrollWidth > node.clientWidth + 1;
  const styles = parts.map((node) => getComputedStyle(node));
  return {
    name: panel.classList[1],
    text: panel.textContent,
    box: whole,
    cut: parts.filter((node) => outside(node) || clipped(node)).map((node) => node.outerHTML),
    parts: parts.map((node) => [node.getAttribute("class"), ...box(node)]),
    paints: styles.map((style) => style.backgroundColor + style.color),
  };
}"""


@pytest.fixture(scope="module")
def night(brokers, tmp_path_factory):
    """A gateway that has the scenes and nothing else."""
    themes, games = tmp_path_factory.mktemp("themes"), scenes()
    write_theme(themes, "default-fr", 'language = "fr"')
    write_theme(themes, "glace-en", 'base = "glace"\nlanguage = "en"\nunits = "feet"')
    teams = {
        team.abbrev for game in games.values() for team in (game.header.home, game.header.away)
    }
    write_theme(
        themes,
        "station",
        'corners = "cut"\n[logos]\nstation = "a.svg"\nsponsor = "b.svg"\n[teams.nhl]\n'
        + "".join(f'{team}.logo = "c.svg"\n' for team in teams),
        a_svg=LOGO.format(60, '<circle cx="30" cy="30" r="30" fill="#e33"/>').encode(),
        b_svg=LOGO.format(240, '<rect width="240" height="60" rx="30" fill="#3c8"/>').encode(),
        c_svg=LOGO.format(60, '<path d="M0 0H60V30L30 60L0 30Z" fill="#124"/>').encode(),
    )
    with Rig(brokers, tmp_path_factory.mktemp("night")) as rig:
        rig.worker()
        gateway = Gateway(rig, f"--themes={themes}").start()
        for game in games.values():
            Feed(rig, game, heartbeat=600)
            gateway.state(game.id, plays=len(game.plays), complete=True, stale=False)
        yield gateway


def each_on_air(gateway, channel, scene, theme):
    """Takes each graphic in turn, and gives its name and what it must say."""
    gateway.call("PUT", channel, {"game": scene, "theme": theme})
    state = gateway.json(f"/games/{scene}?theme={theme}")
    (row,) = gateway.json(f"{channel}/row.json")
    for graphic in GRAPHICS:
        gateway.call("POST", f"{channel}/clear")
        texts = expected(graphic, state, row)
        refused = graphic == "talking-point" and texts is None
        gateway.call("POST", f"{channel}/take/{graphic}", status=409 if refused else 200)
        yield graphic, texts


def seen(page, graphic):
    expect(page.locator(f".panel.on.{graphic}")).to_be_visible()
    return page.evaluate(LOOK)


@pytest.mark.parametrize("theme", [*LOOKS, "station"])
@pytest.mark.parametrize("scene", SCENES)
def test_every_graphic_says_what_the_gateway_does(night, screen, scene, theme):
    channel = channel_on(night)
    page = screen(f"{night.url}{channel}/output")
    page.add_style_tag(content=STILL)
    ours = Language(LOOKS.get(theme, "en")).phrases
    theirs = Language("en" if LOOKS.get(theme) == "fr" else "fr").phrases
    foreign = {text for key, text in theirs.items() if len(text) > 7 and text != ours.get(key)}
    for graphic, texts in each_on_air(night, channel, scene, theme):
        if texts is None:
            # The page has had this take once it shows a later one.
            corner = "/take/win-probability?position=top-left&scale=0.5"
            night.call("POST", channel + corner)
            seen(page, "win-probability")
            assert page.locator(".panel.on").count() == 1, graphic
            continue
        look, room = seen(page, graphic), box_of(graphic, {})
        photograph(page, f"{scene} {theme} {graphic}")
        assert texts
        assert [text for text in texts if text not in look["text"]] == [], (graphic, look["text"])
        assert [text for text in foreign if text in look["text"]] == [], graphic
        assert not re.search(r"undefined|null|NaN|false|[{}|]", look["text"]), look["text"]
        assert ours["stage.simulated"] in look["text"]
        assert look["cut"] == [], graphic
        left, top, right, bottom = look["box"]
        assert room.left - 1 <= left < right <= room.right + 1, graphic
        assert room.top - 1 <= top < bottom <= room.bottom + 1, graphic
        if theme == "station":
            assert page.locator(".on img.station, .on img.sponsor").count() == 2
    night.call("DELETE", channel)


def test_each_graphic_is_on_air_in_some_scene_and_off_only_where_it_has_nothing_to_say(night):
    off = {
        scene: {
            graphic
            for graphic in GRAPHICS
            if not expected(
                graphic, night.json(f"/games/{scene}"), *night.json(f"/games/{scene}/row.json")
            )
        }
        for scene in SCENES
    }
    assert off["intermission"] == off["overtime"] == set()
    assert off["shootout"] - {"talking-point"} == {"shot-card", "goal-card", "next-scorer"}
    assert off["on-goal"] == {"matchup", "next-scorer"}
    assert off["draw"] - {"talking-point"} == {"matchup", "next-scorer", "around-the-league"}
    assert {"matchup", "next-scorer", "talking-point", "around-the-league"}.isdisjoint(
        off["pregame"]
    )


@contextmanager
def old_chromium():
    if not (python := shutil.which("python-with-chromium-69")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run .ci/tools for Chromium 69")
    flags = "--disable-gpu --disable-background-networking --no-proxy-server"
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "QT_QUICK_BACKEND": "software"}
    environment |= {"QTWEBENGINE_CHROMIUM_FLAGS": flags + " --no-sandbox" * (os.geteuid() == 0)}
    command = [python, str(Path(__file__).with_name("old_chromium.py"))]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with child(command, env=environment, **pipes) as process:

        def tell(**order):
            process.stdin.write(json.dumps(order).encode() + b"\n")
            process.stdin.flush()
            answer = json.loads(process.stdout.readline())
            assert answer["errors"] == []
            return answer["value"]

        yield tell


@pytest.mark.parametrize("theme", ["station", "glace"])
def test_a_chromium_older_than_casparcgs_draws_every_graphic_as_todays_does(night, screen, theme):
    channel = channel_on(night)
    page = screen(url := f"{night.url}{channel}/output")
    page.add_style_tag(content=STILL)
    with old_chromium() as tell:
        assert tell(url=url)
        assert "Chrome/69." in tell(script="navigator.userAgent")
        tell(script=f"document.head.insertAdjacentHTML('beforeend', '<style>{STILL}</style>')")

        def drawn(graphic, text):
            look = tell(script=f"({LOOK})()")
            return look and (look["name"], look["text"]) == (graphic, text) and look

        for scene in SCENES:
            for graphic, texts in each_on_air(night, channel, scene, theme):
                if texts is None:
                    continue
                new = seen(page, graphic)
                old = wait_for(lambda: drawn(graphic, new["text"]), 20, graphic)  # noqa: B023
                assert (old["cut"], old["paints"]) == ([], new["paints"]), graphic
                for ours, theirs in zip(old["parts"], new["parts"], strict=True):
                    assert ours == pytest.approx(theirs, abs=8), (scene, graphic)

        assert tell(url=f"{night.url}/overlays/goal-card?autoplay=0&theme={theme}")
        field = '<componentData id="game"><data id="text" value="overtime"/></componentData>'
        tell(script=f"update('<templateData>{field}</templateData>'); play()")
        assert wait_for(lambda: tell(script=f"({LOOK})()"))["name"] == "goal-card"
        tell(script="stop()")
        wait_for(lambda: not tell(script=f"({LOOK})()"))
    night.call("DELETE", channel)
