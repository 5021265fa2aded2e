"""The moments of a night at which every graphic is looked at, and what each must then say."""

import os
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from engines.bundle import Bundle
from hockey.game import PERIOD_END, Game
from hockey.scoreboard import Scoreboard
from hockey.simulator.games import simulate
from rinkcast.demo import simulated_night
from tests.streaming.gateway.studio import drawn_game

SCENES = ("pregame", "intermission", "overtime", "shootout", "draw", "on-goal")
SIDES = ("away", "home")
ICE = "body { margin: 0; height: 100vh; background: linear-gradient(#fff, #dfeaf3) !important; }"


def scenes():
    """Games between teams that the model knows, by the name of how each stands."""
    headers = [game.header for game in simulated_night(Bundle.open(), 5)]

    def until(header, enough):
        for seed in count():
            game, board = simulate(seed, header), Scoreboard(header.rules)
            for n, play in enumerate(game.plays, 1):
                if board.step(play) and enough(board, play):
                    return game.header, game.plays[:n]

    def goals(board):
        return board.home_goals + board.away_goals

    found = {
        "pregame": (simulate(0, headers[0]).header, []),
        "intermission": until(
            headers[1], lambda b, p: (p.period, p.action) == (2, PERIOD_END) and goals(b) > 4
        ),
        "overtime": until(
            headers[2],
            lambda b, p: b.period == 4 and 90 < p.clock < 200 and not b.over and goals(b) > 8,
        ),
        "shootout": until(headers[3], lambda b, p: len(b.shootout["home"]) == 2 and goals(b) > 2),
        "draw": ((game := drawn_game()).header, game.plays),
        "on-goal": until(
            replace(headers[4], coverage="on_goal"), lambda b, p: b.over and goals(b) > 4
        ),
    }
    return {name: Game(name, *found[name]) for name in SCENES}


def photograph(page, name):
    """Over a picture as bright as ice, if RINKCAST_SCREENSHOTS names a folder."""
    if folder := os.environ.get("RINKCAST_SCREENSHOTS"):
        if "/?" not in page.url:
            page.add_style_tag(content=ICE)
        page.screenshot(path=Path(folder, f"{name}.png"), animations="disabled")


def expected(graphic, state, row):
    """Texts that it must have, from the gateway's state and flat row. None if it is off air."""

    def cells(*keys):
        return [row[f"{key}_text"] for key in keys if row[f"{key}_text"]]

    def figure(text):
        return text.replace(".", state["theme"]["words"]["figure.decimal"])

    def both(key):
        return cells(*(key.format(side) for side in SIDES))

    begun, shootout = state["status"] != "pregame", state["period_name"] == "SO"
    final = state["status"] == "final"
    forecast = both("{}_win") + cells("draw")
    likeliest = cells(*(f"likely_{n}_chance" for n in (1, 2, 3)))
    match graphic:
        case "win-probability":
            return forecast + likeliest * (not final)
        case "win-chart":
            return forecast
        case "xg-race" | "shot-map":
            return both("{}_xg")
        case "shot-card" if begun and not shootout:
            return cells("last_shot_player", "last_shot_xg")
        case "goal-card" if begun and not shootout:
            return cells(
                *(f"goal_{key}" for key in ("name", "assists", "when", "xg", "before", "after"))
            )
        case "player-card" if begun:
            leader = state["xg_by_player"][0]
            return [leader["name"], figure(f"{leader['xg']:.2f}")]
        case "next-scorer" if state["scorers"]:
            return cells(*(f"scorer_{n}{part}" for n in (1, 2, 3) for part in ("", "_chance")))
        case "talking-point" if state["talking_points"]:
            return cells("point")
        case "matchup" if not final:
            goalies = both("{}_goalie") or " / ".join(both("{}_goalies")).split(" / ")
            return forecast + likeliest + goalies + [row["home_name"], row["away_name"]]
        case "team-stats" if begun:
            return [text for key, text in row.items() if key.startswith("stats_") and text]
        case "scoring-summary" if begun:
            keys = "when", "name", "score"
            return [
                text
                for goal in state["scoring"]
                for text in (*map(goal.get, keys), *(name.split()[-1] for name in goal["assists"]))
            ]
        case "goalies" if begun:
            parts = "", "_saves", "_shots", "_save_share", "_xg_against", "_gsax"
            return [text for part in parts for text in both("{}_goalie" + part)]
        case "key-plays" if begun:
            return cells(
                *(f"key_play_{n}_{end}" for n in range(1, 6) for end in ("before", "after"))
            )
        case "around-the-league" if row["other_1_text"]:
            others = cells(*(f"other_{n}" for n in range(1, 17)))
            stages = cells(*(f"other_{n}_stage" for n in range(1, 17)))
            return stages + [word for line in others for word in line.split() if word != "-"]
    return None
