import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from hockey.errors import RinkcastError
from rinkcast.commands.league import (
    following_options,
    game_ids,
    league_choices,
    plan_of,
    provider_of,
)
from rinkcast.commands.options import engine_option, pinned_model_option, run
from rinkcast.commands.services import folder_option, serving_options
from rinkcast.console import command, option

PARTITIONS = 8
UPDATE_AT = "06:00"


@command()
@click.argument("games", nargs=-1)
@league_choices
@following_options
@serving_options
@folder_option
@option("--broker-port", default=9092, type=click.IntRange(1, 65535), help="On loopback.")
@option("--update", is_flag=True, help="Bring the model up to date, now and every morning.")
@pinned_model_option
@engine_option
def live(
    games: tuple[str, ...],
    dir: Path,
    broker_port: int,
    update: bool,
    model: Path | None,
    engine: str,
    **rest: Any,
) -> None:
    """Run a real night: a broker, a worker, the gateway, and `follow` of GAMES or today's."""
    from rinkcast.live import night
    from rinkcast.stack import run_stack
    from streaming.gateway.style.themes import load_themes
    from streaming.kafka.broker import port_is_free
    from streaming.kafka.processes import stop_on_signals

    league = {name: rest.pop(name) for name in ("league", "api", "rules", "key_file")}
    serving = {
        name: rest.pop(name) for name in ("port", "host", "token", "control_token", "themes")
    }
    load_themes(serving["themes"])  # a fault is named before anything starts
    wanted = game_ids(games or ("today",), league["league"])
    plan = plan_of(provider=provider_of(**league), **rest)
    commands = {"worker": {"model": model, "engine": engine}, "gateway": {"model": model} | serving}
    if update:
        if model or not find_spec("torch"):
            raise RinkcastError(
                "--update takes no --model, and needs: pip install 'rinkcast[train]'"
            )
        daily = {"download": True, "at": UPDATE_AT, "dir": dir / "model"}
        commands["update"] = league | daily | {"key": os.environ.get("RINKCAST_KEY")}
    if not port_is_free(broker_port):
        raise RinkcastError(f"port {broker_port} is in use; choose another with --broker-port")
    stop_on_signals()
    with suppress(KeyboardInterrupt), run_stack(dir, broker_port, PARTITIONS, commands) as stack:
        click.echo(
            f"The producer's page is at http://127.0.0.1:{serving['port']}/; Ctrl-C ends the night."
        )
        run(night(stack, wanted, plan))
