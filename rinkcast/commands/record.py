from pathlib import Path
from typing import TYPE_CHECKING

import click

from rinkcast.commands.options import cluster_options, feed_option, run
from rinkcast.console import command, option

if TYPE_CHECKING:
    from streaming.kafka.cluster import Cluster


@command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@option("--follow/--no-follow", default=True, help="Go on once it has caught up with the feed.")
@feed_option
@cluster_options
def record(cluster: Cluster, folder: Path, follow: bool, feed: str | None) -> None:
    """Save each finished game of a feed as a game file. Run again, it resumes."""
    from streaming.recorder import feed as recording

    run(recording.record(cluster, feed, folder, follow))
