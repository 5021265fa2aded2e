"""A broker, a worker, a gateway and a replay on this machine, for a first look."""

import asyncio
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import NamedTuple

from engines.bundle import Bundle
from engines.players import KnownPlayer
from hockey.errors import RinkcastError
from hockey.game import Game, Header, Player, Side, Team
from hockey.simulator.games import simulate
from rinkcast import tail
from rinkcast.director import CHANNEL, INTERMISSION_SECONDS, direct
from rinkcast.stack import Settings, Stack, run_stack
from streaming.kafka.broker import free_port, port_is_free
from streaming.sources.replay import Pace, replay

LINE_UP = {"forward": 12, "defence": 6, "goalie": 2}
RECENT_DAYS = 30  # before the end of training
PAGE_PORT = 8080
HEAD_STARTS = (1, 1, 2, 2, 3)  # the period that each other game is in when the show begins


class Show(NamedTuple):
    games: list[Game]  # the channel has the first
    others: list[Game]  # around the league, and under way already
    speed: float | None
    theme: str


def simulated_night(bundle: Bundle, seed: int) -> list[Game]:
    """Made-up games between teams that the model knows, with their latest line-ups."""
    teams: dict[str, list[KnownPlayer]] = defaultdict(list)
    league = max(bundle.vocabulary.leagues, key=lambda league: len(league.players))
    for known in bundle.players:
        if known.league == league.name:
            teams[known.team_id].append(known)
    last_date = league.seasons[-1].last if league.seasons else None
    active = [
        squad
        for _, squad in sorted(teams.items())
        if any(_days_before(last_date, known) < RECENT_DAYS for known in squad)
    ]
    if len(active) < 2:
        return [simulate(seed)]
    squads = random.Random(seed).sample(active, min(len(active), 2 * (1 + len(HEAD_STARTS))))
    games = []
    for n, (home, away) in enumerate(zip(squads[::2], squads[1::2], strict=False)):
        header = Header(
            home=Team(home[0].team_id, home[0].team_name, home[0].team_abbrev),
            away=Team(away[0].team_id, away[0].team_name, away[0].team_abbrev),
            roster=(*_line_up(home, "home"), *_line_up(away, "away")),
            date=last_date.isoformat() if last_date else None,
            league=league.name or None,
        )
        games.append(simulate(seed + n, header, f"simulated-{n + 1}" if n else "simulated"))
    return games


def _days_before(day: date | None, known: KnownPlayer) -> int:
    return (day - known.last_date).days if day and known.last_date else 0


def _line_up(squad: list[KnownPlayer], side: Side) -> Iterator[Player]:
    regulars = sorted(squad, key=lambda one: (-one.presence, -one.games))
    for group, count in LINE_UP.items():
        for one in [one for one in regulars if one.group == group][:count]:
            yield Player(one.id, one.name, side, one.position, one.number)


def demo(show: Show, model: Path | None, themes: Path | None, port: int | None, stay: bool) -> None:
    if port is None:
        port = PAGE_PORT if port_is_free(PAGE_PORT) else free_port()
    commands: dict[str, Settings] = {
        "worker": {"model": model},
        "gateway": {"model": model, "port": port, "themes": themes},
    }
    with (
        tempfile.TemporaryDirectory(prefix="rinkcast-demo-") as folder,
        run_stack(Path(folder), free_port(), 1, commands) as stack,
    ):
        gateway = f"http://127.0.0.1:{port}"
        address = f"The producer's page is at {gateway}/"
        for game in show.games:
            label = "A SIMULATED game" if game.header.simulated else "Replaying"
            print(f"{label}: {game.header.away.name} at {game.header.home.name}")
        print(f"The show is on {gateway}{CHANNEL}/output\n{address}\n\n{tail.HEADING}", flush=True)
        asyncio.run(_air(stack, gateway, show))
        print(f"\n{address}; Ctrl-C ends the demo." if stay else "\nThe demo is over.", flush=True)
        while stay:
            stack.check()
            time.sleep(1)


async def _air(stack: Stack, gateway: str, show: Show) -> None:
    speed, first = show.speed, show.games[0]
    pace = Pace(speed, intermission=(speed or 0) * INTERMISSION_SECONDS, paused=bool(speed))
    try:
        async with asyncio.TaskGroup() as tasks:
            elsewhere = [
                tasks.create_task(
                    replay(stack.cluster, None, [game], replace(pace, period=period, paused=False))
                )
                for game, period in zip(show.others, HEAD_STARTS if speed else (), strict=False)
            ]
            playing = tasks.create_task(_play(stack, show.games, pace))
            paused = [game.id for game in show.games if pace.paused]
            await direct(gateway, first.id, show.theme, paused, playing)
            for task in elsewhere:
                task.cancel()
    except* RinkcastError as errors:
        raise errors.exceptions[0] from None


async def _play(stack: Stack, games: list[Game], pace: Pace) -> None:
    """Replay the games and print their records, until each has been scored to its last play."""
    cluster, check = stack.cluster, stack.check
    unfinished = {game.id: len(game.plays) for game in games}
    standings: dict[str, tail.Shown] = {}
    replaying = asyncio.create_task(replay(cluster, None, games, pace))
    async with aclosing(tail.records(cluster, ["embeddings", "xg", "forecasts", "games"])) as feed:
        async for records in feed:
            batch = [record for record in records if record["game"] in unfinished]
            check()
            if replaying.done():
                replaying.result()
            for record in batch:
                if record["kind"] == "game":
                    standings[record["game"]] = record
                elif record["kind"] == "forecast":
                    unfinished[record["game"]] -= 1
            of_plays = [record for record in batch if record["kind"] != "game"]
            tail.write_table(sorted(of_plays, key=lambda record: record["order"]))
            stood = [standings.get(game.id, {}).get("plays") == len(game.plays) for game in games]
            if all(stood) and not any(unfinished.values()):
                break
    await replaying
    tail.write_table(list(standings.values()))
