import random
import sys
from contextlib import suppress
from pathlib import Path

import click

from rinkcast.commands.replay import speed_option
from rinkcast.commands.services import themes_option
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
@option("--theme", default="default", help="Of the show: a shipped one, or one in --themes.")
@themes_option
@model_option
def demo(
    path: Path | None,
    speed: float | None,
    seed: int | None,
    port: int | None,
    stay: bool | None,
    theme: str,
    themes: Path | None,
    model: Path | None,
) -> None:
    """Play a simulated game, or the games at PATH, as a whole show on one channel."""
    from engines.bundle import Bundle
    from hockey.feeds import read_games
    from rinkcast import demo as demonstration
    from streaming.gateway.style.themes import load_themes
    from streaming.kafka.processes import stop_on_signals

    if theme.lower() not in (known := load_themes(themes)):
        raise click.BadParameter(f"the themes are {', '.join(sorted(known))}", param_hint="--theme")
    stop_on_signals()
    bundle = Bundle.open(model)
    if path:
        games, others = list(read_games([path])), []
    else:
        seed = random.randrange(10**6) if seed is None else seed
        first, *others = demonstration.simulated_night(bundle, seed)
        games = [first]
    show = demonstration.Show(games, others, speed, theme)
    with suppress(KeyboardInterrupt):
        stay = sys.stdout.isatty() if stay is None else stay
        demonstration.demo(show, model, themes, port, stay)
