from pathlib import Path
from typing import TYPE_CHECKING

import click

from rinkcast.commands.options import cluster_options, engine_option, feed_option, run
from rinkcast.console import command, model_option, option

if TYPE_CHECKING:
    from streaming.kafka.cluster import Cluster


@command()
@feed_option
@model_option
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
    cluster: "Cluster",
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
    from streaming.worker.process import Worker

    http = (http_host, http_port) if http_port else None
    Bundle.open(model)  # a damaged one is named even if the broker is down too
    run(Worker(cluster, feed).run(lambda: Model.load(model, engine), http, patience))
