"""The commands that run until they are stopped: `broker`, `worker` and `gateway`."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hockey.errors import RinkcastError
from rinkcast.commands.options import (
    cluster_options,
    engine_option,
    feed_option,
    pinned_model_option,
    run,
    stacked,
)
from rinkcast.console import command, option

if TYPE_CHECKING:
    from streaming.kafka.cluster import Cluster


folder_option = option(
    "--dir",
    default="rinkcast-kafka",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the topics are kept.",
)


@command()
@option("--port", default=9092, type=click.IntRange(1, 65535), help="On loopback.")
@folder_option
def broker(port: int, dir: Path) -> None:
    """Run a single-node Apache Kafka in the foreground."""
    from streaming.kafka.broker import run_broker
    from streaming.kafka.processes import stop_on_signals

    stop_on_signals()
    with suppress(KeyboardInterrupt), run_broker(port, dir) as kafka:
        raise RinkcastError(f"Kafka stopped with status {kafka.wait()}; see {dir / 'kafka.log'}")


@command()
@feed_option
@pinned_model_option
@engine_option
@option("--http-port", type=click.IntRange(1, 65535), help="Serve /healthz, /readyz and /metrics.")
@option("--http-host", default="127.0.0.1", help="Where --http-port listens.")
@option(
    "--patience",
    default=120.0,
    type=click.FloatRange(0),
    help="Seconds to wait for a lost broker before giving up.",
)
@cluster_options
def worker(
    cluster: Cluster,
    feed: str | None,
    model: Path | None,
    engine: str,
    http_port: int | None,
    http_host: str,
    patience: float,
) -> None:
    """Score a feed's plays. Several workers of one feed share its games."""
    from engines.bundle import Bundle
    from engines.model import Model
    from rinkcast.loading import load_published
    from streaming.worker.process import Worker

    http = (http_host, http_port) if http_port else None
    Bundle.open(model)  # a damaged one is named even if the broker is down too
    prepare = None if model else load_published
    run(Worker(cluster, feed).run(lambda: Model.load(model, engine), prepare, http, patience))


def _origins(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> set[str]:
    origins = {text.lower().rstrip("/") for text in texts}
    if not all(re.fullmatch(r"https?://[^/*\s]+", origin) for origin in origins):
        raise click.BadParameter("use a scheme, a host and any port, as in http://cg.example:3000")
    return origins


def _token(context: click.Context, parameter: click.Parameter, text: str | None) -> str | None:
    if text is not None and not text.strip():  # such as an unset variable in a script
        raise click.BadParameter("it is empty")
    return text


themes_option = option(
    "--themes",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Your theme's folder, or a folder of them.",
)
serving_options = stacked(
    option("--port", default=8080, type=click.IntRange(1, 65535), help="To serve on."),
    option("--host", default="127.0.0.1", help="0.0.0.0 serves other machines too."),
    option("--token", callback=_token, help="Ask readers for this, as ?token= or a bearer token."),
    option("--control-token", callback=_token, help="Ask for this with every control."),
    themes_option,
)


@command()
@serving_options
@option(
    "--allow-origin",
    multiple=True,
    callback=_origins,
    help="Without --token, let this site's pages read, or serve under this name.",
)
@option(
    "--stale-after",
    default=15,
    type=click.IntRange(1, 3600),
    help="Seconds without a sign of life before a game is stale.",
)
@pinned_model_option
@cluster_options
def gateway(
    cluster: Cluster,
    port: int,
    host: str,
    token: str | None,
    control_token: str | None,
    themes: Path | None,
    allow_origin: set[str],
    stale_after: int,
    model: Path | None,
) -> None:
    """Serve overlays, data for graphics systems, and the producer's page."""
    from engines.bundle import Bundle
    from streaming.gateway.http.access import Access
    from streaming.gateway.server import serve
    from streaming.gateway.style.themes import load_themes

    access = Access(token, allow_origin, control_token, host)
    bundle = Bundle(model) if model else None
    run(serve(cluster, bundle, access, port, stale_after, load_themes(themes)))
