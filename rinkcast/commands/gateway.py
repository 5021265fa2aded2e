import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rinkcast.commands.options import cluster_options, run
from rinkcast.console import command, model_option, option

if TYPE_CHECKING:
    from streaming.kafka.cluster import Cluster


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


@command()
@option("--port", default=8080, type=click.IntRange(1, 65535), help="To serve on.")
@option("--host", default="127.0.0.1", help="0.0.0.0 serves other machines too.")
@option("--token", callback=_token, help="Ask for this as ?token= or as a bearer token.")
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
@model_option
@cluster_options
def gateway(
    cluster: "Cluster",
    port: int,
    host: str,
    token: str | None,
    allow_origin: set[str],
    stale_after: int,
    model: Path | None,
) -> None:
    """Serve overlays, data for graphics systems, and the producer's page."""
    from engines.bundle import Bundle
    from streaming.gateway.http.access import Access
    from streaming.gateway.server import serve

    run(serve(cluster, Bundle.open(model), Access(token, allow_origin), host, port, stale_after))
