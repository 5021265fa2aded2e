"""From a control's call to the output page's first frame with it: python -m benchmarks.desk"""

import shutil
import signal
import time
from itertools import cycle, islice

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks import stage
from streaming.gateway.catalogue import GRAPHICS
from tests.conftest import QUIET
from tests.streaming.gateway.studio import Feed, Gateway, channel_on

ROUNDS = 28
IDLE = {"around-the-league"}  # it has nothing to show of a night with one game
WATCH = """() => {
  const panels = [...document.querySelectorAll(".panel")];
  const shown = () => panels.map((one) => one.matches(".on") && one.textContent).join();
  const before = shown();
  window.changed = new Promise((done) => {
    const look = () => (shown() === before ? requestAnimationFrame(look) : done(Date.now()));
    look();
  });
}"""


def report(label, waits):
    print(f"  {label:28} median {np.median(waits):5.0f} ms, worst {max(waits):5.0f} ms", flush=True)


def measure(rig, broker, gateway, browser, game):
    feed = Feed(rig, game)
    gateway.state(feed.id, complete=True)
    channel, page = channel_on(gateway, game=feed.id), browser.new_page()
    page.goto(f"{gateway.url}{channel}/output")
    time.sleep(2)

    def timed(path, body=None, method="POST", status=200):
        time.sleep(0.25)
        page.evaluate(WATCH)
        began = time.time()
        gateway.call(method, path, body, status)
        return page.evaluate("changed") - 1000 * began

    waits = {name: [] for name in ("take", "hold", "release", "clear")}
    for graphic in islice(cycle(name for name in GRAPHICS if name not in IDLE), ROUNDS):
        for name, times in waits.items():
            times.append(timed(f"{channel}/{name}" + f"/{graphic}" * (name == "take")))
    timed(f"{channel}/take/win-probability")
    corrections, path = (
        waits.setdefault("add a goal, or undo that", []),
        f"/games/{feed.id}/overrides",
    )
    for _ in range(4):
        corrections.append(timed(path, {"kind": "add", "side": "home", "another": True}))
        (ruling,) = gateway.state(feed.id)["overrides"]
        corrections.append(timed(f"{path}/{ruling['override']['id']}", method="DELETE"))
    for name in ("hold", "clear") * 2:
        broker.process.send_signal(signal.SIGSTOP)
        waits.setdefault("hold or clear, Kafka frozen", []).append(
            timed(f"{channel}/{name}", status=202)
        )
        broker.process.send_signal(signal.SIGCONT)
        time.sleep(2)
        for again in ("release", "take/win-probability"):
            gateway.call("POST", f"{channel}/{again}")
    page.close()
    return waits


def main(rig, broker):
    (game,) = stage.real_games(1)
    game.plays[:] = [play for play in game.plays if play.place < (3, 900)]
    rig.worker()
    gateway = Gateway(rig).start()
    with sync_playwright() as playwright:
        options = {"executable_path": shutil.which("chromium"), "args": [*QUIET, "--disable-gpu"]}
        browser = playwright.chromium.launch(**options)
        for one in stage.renamed([game, stage.lengthened(game, 13)]):
            print(f"A game of {len(one.plays):,} plays")
            for label, waits in measure(rig, broker, gateway, browser, one).items():
                report(label, waits)


if __name__ == "__main__":
    with stage.stage() as new_rig, new_rig() as made:
        main(made, new_rig.broker)
