"""Simulated games in the NHL's JSON, and a server on loopback that answers from a script."""

import copy
import json
import threading
import time
from collections import defaultdict
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hockey.feeds.nhl import reader as nhl
from hockey.feeds.nhl.poll import OUTCOMES
from hockey.simulator.games import simulate

TEAMS = {"home": 1, "away": 2}
TYPES = {outcome: kind for kind, outcome in OUTCOMES.items()}


@cache
def _whole(seed):
    game = simulate(seed)
    ids = {player.id: number for number, player in enumerate(game.header.roster, 100)}
    roster = [
        {"teamId": TEAMS[player.side], "playerId": ids[player.id], "lastName": player.name}
        for player in game.header.roster
    ]
    events = []
    for play in game.plays:
        kind = TYPES.get(play.outcome, play.action.replace("_", "-"))
        details = {"eventOwnerTeamId": TEAMS.get(play.side), "playerId": ids.get(play.player)}
        events.append(event(int(play.id), play.period, play.clock, kind, **details))
    return roster, events


def event(number, period, clock, kind, **details):
    return {
        "eventId": number,
        "sortOrder": number,
        "periodDescriptor": {"number": period, "periodType": "SO" if period == 5 else "REG"},
        "timeInPeriod": f"{clock // 60:02}:{clock % 60:02}",
        "typeDescKey": kind,
        "details": details,
    }


def events(seed=0):
    return copy.deepcopy(_whole(seed)[1])


def clock_of(play):
    minutes, seconds = play["timeInPeriod"].split(":")
    return 60 * int(minutes) + int(seconds)


def poll(plays, game=2030020001, seed=0, later=0, score_of=None, **fields):
    """The feed with these plays, `later` seconds after the last, with the score of `score_of`."""
    counted = plays if score_of is None else score_of
    goals = [
        play["details"]["eventOwnerTeamId"]
        for play in counted
        if play["typeDescKey"] == "goal" and play["periodDescriptor"]["number"] < 5
    ]
    answer = {
        "id": game,
        "gameState": "FUT",
        "homeTeam": {"id": 1, "abbrev": "HBR", "score": goals.count(1)},
        "awayTeam": {"id": 2, "abbrev": "MIL", "score": goals.count(2)},
        "rosterSpots": _whole(seed)[0],
        "plays": plays,
    }
    if plays:
        last = plays[-1]
        length = 1200 if last["periodDescriptor"]["number"] < 4 else 300
        answer |= {
            "gameState": "FINAL" if last["typeDescKey"] == "game-end" else "LIVE",
            "periodDescriptor": last["periodDescriptor"],
            "clock": {"secondsRemaining": length - clock_of(last) - later},
        }
    return json.dumps(answer | fields).encode()


def game_of(answer):
    return nhl.to_game(nhl.parse(answer))


def path_of(game):
    return f"/v1/gamecenter/{game}/play-by-play"


class FakeApi(ThreadingHTTPServer):
    """Each path's answers are given in turn, and its last for ever.

    An answer is a body, a status, a status with headers, or a function of the request's handler.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts = {}
        self.requests = defaultdict(list)  # their times, by path
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def serve(self, game, *answers):
        self.scripts[path_of(game)] = list(answers)

    def script_for(self, path):
        return path

    def polls(self, game):
        return len(self.requests[path_of(game)])

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.server.script_for(self.path)
        self.server.requests[name].append(time.monotonic())
        script = self.server.scripts.get(name, [404])
        answer = script.pop(0) if len(script) > 1 else script[0]
        if callable(answer):
            return answer(self)
        body = answer if isinstance(answer, bytes) else b""
        status, headers = answer if isinstance(answer, tuple) else (200 if body else answer, {})
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
