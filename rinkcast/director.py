"""The demo's operator: it runs a whole show on one channel, by the calls that a desk makes."""

import asyncio
import time
from collections.abc import Iterator
from itertools import cycle
from typing import Any
from urllib.parse import quote

import aiohttp

from hockey.errors import RinkcastError

CHANNEL = "/channels/demo"
GRAPHIC_SECONDS = 5.0
INTERMISSION_SECONDS = 4 * GRAPHIC_SECONDS
LOOK_SECONDS, TRIES = 0.1, 300
GOAL_RULE = {"on": "goal", "take": "goal-card", "seconds": GRAPHIC_SECONDS}

# In the order in which they are taken. Each part goes on from where it stopped the last time.
RUNDOWN = {
    "pregame": ["matchup", "next-scorer"],
    "live": [
        *("win-probability", "shot-card", "talking-point"),
        *("win-probability", "next-scorer", "talking-point", "player-card"),
    ],
    "intermission": [
        *("team-stats?period={period}", "shot-map?period={period}", "goalies"),
        *("around-the-league", "scoring-summary", "xg-race", "team-stats", "around-the-league"),
    ],
    "final": ["key-plays", "win-chart", "team-stats", "scoring-summary"],
}


async def direct(
    gateway: str, game: str, theme: str, paused: list[str], playing: asyncio.Future[None]
) -> None:
    """Until the wrap-up is over. With no `paused` games to start, there is no time for a show."""
    async with aiohttp.ClientSession(gateway) as session:
        director = _Director(session, game)
        settings = {"game": game, "theme": theme, "rules": [GOAL_RULE]}
        await director.insist("PUT", CHANNEL, settings)
        if paused:
            await director.show("pregame")
            for id in paused:
                await director.insist("POST", f"/rehearsals/{quote(id, safe='')}/resume")
            await director.follow_the_play(playing)
            await director.show("final")
        else:
            await director.take(RUNDOWN["final"][-1])
        await playing


class _Director:
    def __init__(self, session: aiohttp.ClientSession, game: str) -> None:
        self._session, self._game = session, quote(game, safe="")
        self._turns: dict[str, Iterator[str]] = {part: cycle(its) for part, its in RUNDOWN.items()}
        self._ours: set[str] = set()
        self._relieved = False

    async def call(self, method: str, path: str, body: object = None) -> Any:
        """The answer, or None if it is refused."""
        async with self._session.request(method, path, json=body) as response:
            return await response.json() if response.ok else None

    async def insist(self, method: str, path: str, body: object = None) -> None:
        for _ in range(TRIES):
            if await self.call(method, path, body):
                return
            await asyncio.sleep(LOOK_SECONDS)
        raise RinkcastError(f"the gateway keeps refusing {method} {path}")

    async def show(self, part: str) -> None:
        for graphic in RUNDOWN[part]:
            await self.take(graphic)
            await asyncio.sleep(GRAPHIC_SECONDS)

    async def follow_the_play(self, playing: asyncio.Future[None]) -> None:
        part, until = None, 0.0
        while not playing.done():
            rows = await self.call("GET", f"/games/{self._game}/row.json") or [{}]
            status, now = rows[0].get("status"), time.monotonic()
            if status == "final":
                return
            if status in ("live", "intermission") and (status != part or now >= until):
                graphic = next(self._turns[status]).format(period=rows[0]["period"])
                if await self.take(graphic):
                    part, until = status, now + GRAPHIC_SECONDS
            await asyncio.sleep(LOOK_SECONDS)

    async def take(self, graphic: str) -> bool:
        """In place of the last, and not over a goal. Whoever else touches the channel has it."""
        patience = time.monotonic() + GRAPHIC_SECONDS
        while True:
            channel = await self.call("GET", CHANNEL) or {"held": True, "on_air": []}
            if GOAL_RULE["take"] not in channel["on_air"] or time.monotonic() > patience:
                break
            await asyncio.sleep(LOOK_SECONDS)
        self._relieved |= channel["held"] or bool(
            {*channel["on_air"]} - {*self._ours, GOAL_RULE["take"]}
        )
        if self._relieved:
            return True
        name = graphic.partition("?")[0]
        if not await self.call("POST", f"{CHANNEL}/take/{graphic}"):
            return False
        for old in self._ours - {name}:
            await self.call("POST", f"{CHANNEL}/out/{old}")
        self._ours = {name}
        return True
