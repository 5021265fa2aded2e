"""Options that several commands share."""

import functools
import os
import re
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

import click

from engines import ENGINE_NAMES
from hockey.errors import RinkcastError
from rinkcast.console import option

DAY = click.DateTime(["%Y-%m-%d"])
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def stacked(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Several options as one decorator."""
    return lambda function: functools.reduce(lambda inner, add: add(inner), options[::-1], function)


def topic_part(context: click.Context, parameter: click.Parameter, text: str | None) -> str | None:
    if text and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}", text):
        raise click.BadParameter("use up to 63 letters, digits, dots, hyphens and underscores")
    return text or None


def _addresses(context: click.Context, parameter: click.Parameter, text: str) -> str:
    addresses = [address.strip() for address in text.split(",")]
    for address in addresses:
        match = re.fullmatch(r"(\[[0-9a-fA-F:]+\]|[\w.-]+):(\d{1,5})", address)
        if not match or not 0 < int(match[2]) < 65536:
            raise click.BadParameter("use HOST:PORT, or several with commas between them")
    return ",".join(addresses)


def _odds(context: click.Context, parameter: click.Parameter, path: Path | None) -> Any:
    if path is None:
        return {}
    from hockey.forecast.odds import read_odds

    return read_odds(path)


odds_option = option(
    "--odds",
    type=click.Path(path_type=Path),
    metavar="FILE",
    callback=_odds,
    help="Pregame odds to start forecasts from: a CSV file with the columns game and home_win.",
)
feed_option = option("--feed", callback=topic_part, help="A rink's feed, with workers of its own.")
pinned_model_option = option(
    "--model",
    type=click.Path(path_type=Path),
    help="Keep to this bundle.  [default: the published one, or else the shipped one]",
)
engine_option = option(
    "--engine",
    default="auto",
    type=click.Choice(ENGINE_NAMES, case_sensitive=False),
    help="What runs the model; auto takes the fastest here, and gpu the fastest on a GPU.",
)

_CLUSTER_OPTIONS = (
    option("--brokers", default="127.0.0.1:9092", callback=_addresses, help="HOST:PORT of Kafka."),
    option("--prefix", callback=topic_part, help="Put before every topic, as for a rehearsal."),
    option("--partitions", default=8, type=click.IntRange(1, 1024), help="Of new topics."),
    option("--replication", type=click.IntRange(1), help="Of new topics.  [default: up to 3]"),
    option("--tls", is_flag=True, help="Connect with TLS."),
    option("--tls-ca", type=FILE, help="Trust these certificates (PEM). Implies --tls."),
    option("--tls-cert", type=FILE, help="A client certificate and key (PEM). Implies --tls."),
    option(
        "--sasl",
        type=click.Choice(
            ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"], case_sensitive=False
        ),
        help="Log in with this mechanism.",
    ),
    option("--username", help="For --sasl."),
    option("--password-file", type=FILE, help="For --sasl; or set RINKCAST_PASSWORD."),
    option("--oauth-command", help="For --sasl OAUTHBEARER: a command that prints a token."),
)


def cluster_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options that reach Kafka, and hand them to the command as `cluster`."""

    @functools.wraps(function)
    def with_cluster(password_file: Path | None, **options: Any) -> None:
        from streaming.kafka.cluster import Cluster

        # A password is never an option: command lines are public on their host.
        password = os.environ.get("RINKCAST_PASSWORD")
        if password_file:
            password = password_file.read_text(encoding="utf-8-sig").rstrip("\r\n")
        names = Cluster.__dataclass_fields__.keys() - {"password"}
        settings = {name: options.pop(name) for name in names}
        settings["tls"] = bool(settings["tls"] or settings["tls_ca"] or settings["tls_cert"])
        if (settings["sasl"] == "OAUTHBEARER") != bool(settings["oauth_command"]):
            raise RinkcastError("--sasl OAUTHBEARER and --oauth-command need each other")
        if settings["sasl"] not in (None, "OAUTHBEARER") and not (
            settings["username"] and password
        ):
            raise RinkcastError("--sasl needs --username, and RINKCAST_PASSWORD or --password-file")
        function(cluster=Cluster(password=password, **settings), **options)

    return stacked(*_CLUSTER_OPTIONS)(with_cluster)


def run[T](main: Coroutine[Any, Any, T]) -> T | None:
    """Run a command's coroutine. Ctrl-C and SIGTERM cancel it, so that it can clean up."""
    import asyncio
    import signal

    import uvloop

    async def until_stopped() -> T | None:
        task = asyncio.ensure_future(main)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    return uvloop.run(until_stopped())
