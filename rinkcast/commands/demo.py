import random
import sys
from contextlib import suppress
from pathlib import Path

import click

from rinkcast.commands.replay import speed_option
from rinkcast.console import command, model_option, option


@command()
@click.argument("path", required=False, type=click.Path(path_type=Path))
@speed_option("60")
@option("--seed", type=int, help="Of the simulated game.  [default: random]")
@option("--port", type=click.IntRange(1, 65535), help="Of the page.  [default: 8080 if free]")
@option(
    "--stay/--no-stay",
    default=None,
    help="Keep the page up after the game.  [default: on a terminal]",
)
@model_option
def demo(
    path: Path | None,
    speed: float | None,
    seed: int | None,
    port: int | None,
    stay: bool | None,
    model: Path | None,
) -> None:
    """Play a simulated game, or the games at PATH, through a broker, a worker and the gateway."""
    from engines.bundle import Bundle
    from hockey.feeds import read_games
    from rinkcast import demo as demonstration
    from streaming.kafka.processes import stop_on_signals

    stop_on_signals()
    bundle = Bundle.open(model)
    if path:
        games = list(read_games([path]))
    else:
        seed = random.randrange(10**6) if seed is None else seed
        games = [demonstration.simulated_game(bundle, seed)]
    with suppress(KeyboardInterrupt):
        demonstration.demo(games, model, port, speed, sys.stdout.isatty() if stay is None else stay)
