"""A gateway as a graphics system meets it, and a feed that a test plays by hand."""

import json
import urllib.error
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from engines.players import regulars
from hockey.game import NHL, Game, Play
from hockey.scoreboard import Scoreboard
from hockey.simulator.games import simulate
from streaming import wire
from streaming.kafka.broker import free_port
from tests.feeds import changes
from tests.hockey.test_scoreboard import HALVES, METRES
from tests.rig import wait_for

AWKWARD = '<b>=1+1&"'
_open = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


class Answer(NamedTuple):
    status: int
    headers: dict
    body: bytes


class Gateway:
    def __init__(self, rig, *options):
        self._rig, self._options, self.port = rig, options, free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        self.process = self._rig.start("gateway", f"--port={self.port}", *self._options)
        wait_for(lambda: "gateway ready" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self.process.log.read_text()

    def open(self, path, method="GET", body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        request = urllib.request.Request(self.url + path, body, headers, method=method)
        try:
            return _open(request, timeout=30)
        except urllib.error.HTTPError as error:
            return error

    def get(self, path, **headers):
        with self.open(path, **headers) as response:
            return Answer(response.status, response.headers, response.read())

    def call(self, method, path, body=None, status=200, **headers):
        """A control, which must be answered with this status."""
        answer = self.get(
            path, method=method, body=(body and json.dumps(body).encode()) or None, **headers
        )
        assert answer.status == status, answer
        return json.loads(answer.body)

    def json(self, path):
        return json.loads(self.get(path).body)

    def state(self, game, query="", **wanted):
        """The game's state, once it has these values."""

        def arrived():
            state = self.json(f"/games/{game}{query}")
            return "rev" in state and wanted.items() <= state.items() and state

        return wait_for(arrived, what=f"state with {wanted}")


def channel_on(gateway, **settings):
    """A new channel's path."""
    gateway.call("PUT", path := f"/channels/{uuid.uuid4().hex[:8]}", settings)
    return path


def events(response):
    """A server-sent stream as (event, id, data)."""
    fields = {}
    for line in response:
        if line.strip():
            name, _, value = line.decode().rstrip("\n").partition(": ")
            fields[name] = value
        elif "data" in fields:
            yield fields["event"], fields.get("id"), json.loads(fields["data"])
            fields = {}


def applied(state, change):
    lists = change["lists"].items()
    return state | change["set"] | {k: state[k][: to["keep"]] + to["append"] for k, to in lists}


def opening(plays=12, header=None):
    """The goalless start of a game of its own."""
    game = simulate(3, header)
    start = [play for play in game.plays if play.outcome != "goal"][:plays]
    return Game(uuid.uuid4().hex[:8], game.header, start)


def goal_in(game, id="goal", **fields):
    """A home goal after all the game's plays, by the first on the roster."""
    goalie = next(p for p in game.header.roster if (p.side, p.position) == ("away", "G"))
    usual = {"side": "home", "player": game.header.roster[0].id, "goalie": goalie.id}
    usual |= {"period": 1, "clock": 1100, "x": 80, "y": 4, "detail": "wrist", "outcome": "goal"}
    return Play(id, action="shot", **usual | fields)


def drawn_game():
    """Two halves of 25 minutes on a wide rink in metres, with shots on goal only. It ends level."""
    header = replace(simulate(3).header, rules=HALVES, rink=METRES, coverage="on_goal", league="x")
    games = (simulate(seed, header, uuid.uuid4().hex[:8]) for seed in count())
    return next(game for game in games if Scoreboard(HALVES, game.plays).score == (2, 2))


def write_theme(folder, name, text, **files):
    """A file's name has `_` for its dot."""
    (folder / name).mkdir(parents=True)
    (folder / name / "theme.toml").write_text(text, encoding="utf-8")
    for file, body in files.items():
        (folder / name / file.replace("_", ".")).write_bytes(body)
    return folder / name


def profiled(bundle):
    """An NHL centre of whom the model has a profile."""
    return next(player for player in regulars(bundle.players, NHL) if player.position == "C")


def renamed(name):
    """A header in which every player, and the home team, has this name."""
    header = simulate(3).header
    roster = tuple(replace(player, name=name) for player in header.roster)
    return replace(header, roster=roster, home=replace(header.home, name=name))


class Feed:
    """Sends a game, with a heartbeat that holds for the length of a test."""

    def __init__(self, rig, game=None, heartbeat=600):
        self._rig, self.game, self.run = rig, game or opening(), wire.now_ms()
        self.id = self.game.id
        self.send(header=self.game.header, plays=tuple(self.game.plays), heartbeat=heartbeat)

    def send(self, **fields):
        with ThreadPoolExecutor() as elsewhere:  # Playwright has this thread's event loop
            elsewhere.submit(self._rig.send, changes(self.game, self.run, **fields)).result()

    def score(self, **fields):
        self.send(plays=(goal_in(self.game, **fields),))
