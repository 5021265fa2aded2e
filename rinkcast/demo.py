"""A broker, a worker, a gateway and a replay on this machine, for a first look."""

import asyncio
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import aclosing
from datetime import date
from pathlib import Path

from engines.bundle import Bundle
from engines.players import KnownPlayer
from hockey.game import Game, Header, Player, Side, Team
from hockey.simulator.games import simulate
from rinkcast import tail
from rinkcast.stack import Settings, run_stack
from streaming.kafka.broker import free_port, port_is_free
from streaming.kafka.cluster import Cluster
from streaming.sources.replay import Pace, replay

LINE_UP = {"forward": 12, "defence": 6, "goalie": 2}
RECENT_DAYS = 30  # before the end of training
PAGE_PORT = 8080

Check = Callable[[], None]


def simulated_game(bundle: Bundle, seed: int) -> Game:
    """A made-up game between two teams that the model knows, with their latest line-ups."""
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
        return simulate(seed)
    home, away = random.Random(seed).sample(active, 2)
    header = Header(
        home=Team(home[0].team_id, home[0].team_name, home[0].team_abbrev),
        away=Team(away[0].team_id, away[0].team_name, away[0].team_abbrev),
        roster=(*_line_up(home, "home"), *_line_up(away, "away")),
        date=last_date.isoformat() if last_date else None,
        league=league.name or None,
    )
    return simulate(seed, header, "simulated")


def _days_before(day: date | None, known: KnownPlayer) -> int:
    return (day - known.last_date).days if day and known.last_date else 0


def _line_up(squad: list[KnownPlayer], side: Side) -> Iterator[Player]:
    regulars = sorted(squad, key=lambda one: (-one.presence, -one.games))
    for group, count in LINE_UP.items():
        for one in [one for one in regulars if one.group == group][:count]:
            yield Player(one.id, one.name, side, one.position, one.number)


def demo(
    games: list[Game], model: Path | None, port: int | None, speed: float | None, stay: bool
) -> None:
    if port is None:
        port = PAGE_PORT if port_is_free(PAGE_PORT) else free_port()
    settings: Settings = {"model": model}
    with (
        tempfile.TemporaryDirectory(prefix="rinkcast-demo-") as folder,
        run_stack(
            Path(folder), free_port(), 1, {"worker": settings, "gateway": settings | {"port": port}}
        ) as stack,
    ):
        cluster, check = stack.cluster, stack.check
        address = f"The producer's page is at http://127.0.0.1:{port}/"
        for game in games:
            label = "A SIMULATED game" if game.header.simulated else "Replaying"
            print(f"{label}: {game.header.away.name} at {game.header.home.name}")
        print(f"{address}\n\n{tail.HEADING}", flush=True)
        asyncio.run(_play(cluster, games, speed, check))
        print(f"\n{address}; Ctrl-C ends the demo." if stay else "\nThe demo is over.", flush=True)
        while stay:
            check()
            time.sleep(1)


async def _play(cluster: Cluster, games: list[Game], speed: float | None, check: Check) -> None:
    """Replay the games and print their records, until each has been scored to its last play."""
    unfinished = {game.id: len(game.plays) for game in games}
    standings: dict[str, tail.Shown] = {}
    replaying = asyncio.create_task(replay(cluster, None, games, Pace(speed)))
    async with aclosing(tail.records(cluster, ["embeddings", "xg", "forecasts", "games"])) as feed:
        async for batch in feed:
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
