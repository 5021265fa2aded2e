"""The commands that only read Kafka: `status` and `tail`."""

import sys
from typing import TYPE_CHECKING

import click

from rinkcast.commands.options import cluster_options, run
from rinkcast.console import command, option

if TYPE_CHECKING:
    from streaming.kafka.cluster import Cluster


@command()
@option("--json", is_flag=True, help="One JSON object, with every live game.")
@cluster_options
def status(cluster: Cluster, json: bool) -> None:
    """Show feeds, workers, lag and live games."""
    import msgspec

    from rinkcast.status import print_status, read_status

    if (found := run(read_status(cluster))) is None:
        raise click.Abort
    if json:
        click.echo(msgspec.json.encode(found))
    else:
        print_status(found)


@command()
@click.argument("topics", nargs=-1)
@option("--history/--no-history", default=True, help="Start with what the topics hold already.")
@option("--follow/--no-follow", default=True, help="Go on printing records as they come.")
@option("--json", is_flag=True, help="JSON lines, even on a terminal.")
@cluster_options
def tail(
    cluster: Cluster, topics: tuple[str, ...], history: bool, follow: bool, json: bool
) -> None:
    """Print topics as JSON lines, or as a table on a terminal.

    A topic is named in full, or as embeddings, xg, forecasts (these three are the default), games,
    rejected, heartbeats, plays or plays.FEED.
    """
    from rinkcast import tail as tailing

    async def show() -> None:
        table = sys.stdout.isatty() and not json
        if table:
            print(tailing.HEADING)
        names = topics or ("embeddings", "xg", "forecasts")
        async for batch in tailing.records(cluster, names, history, follow):
            (tailing.write_table if table else tailing.write_json)(batch)

    run(show())
