from typing import TYPE_CHECKING

import click

from rinkcast.commands.options import cluster_options, run
from rinkcast.console import command, option

if TYPE_CHECKING:
    from streaming.kafka.cluster import Cluster


@command()
@option("--json", is_flag=True, help="One JSON object, with every live game.")
@cluster_options
def status(cluster: "Cluster", json: bool) -> None:
    """Show feeds, workers, lag and live games."""
    import msgspec

    from rinkcast.status import print_status, read_status

    if (found := run(read_status(cluster))) is None:
        raise click.Abort
    if json:
        click.echo(msgspec.json.encode(found))
    else:
        print_status(found)
