"""The trainer's commands that keep the workers' model current: `update` and `publish`."""

import re
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hockey.errors import RinkcastError
from rinkcast.commands.league import Seconds, league_choices, provider_of
from rinkcast.commands.options import DAY, cluster_options, run, topic_part
from rinkcast.console import command, option

if TYPE_CHECKING:
    from streaming.kafka.cluster import Cluster

RETRY = timedelta(hours=1)


def _feeds(context: click.Context, parameter: click.Parameter, names: tuple[str, ...]) -> Any:
    return [topic_part(context, parameter, name) for name in names]


def next_time(at: datetime, now: datetime) -> datetime:
    today = datetime.combine(now.date(), at.time())
    return today + timedelta(today <= now)


def _daily(work: Callable[[], object], at: datetime) -> None:
    import structlog

    while True:
        due = next_time(at, datetime.now())
        try:
            work()
        except (RinkcastError, OSError) as error:
            structlog.get_logger().error("update failed", cause=str(error))
            due = min(due, datetime.now() + RETRY)
        structlog.get_logger().info("next update", at=f"{due:%Y-%m-%d %H:%M}")
        while (left := (due - datetime.now()).total_seconds()) > 0:
            time.sleep(min(left, 60))  # the machine may be suspended, or its clock set


@command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@option("--download", is_flag=True, help="Fetch the games of --league.")
@option("--feed", multiple=True, callback=_feeds, help="Take this feed's games; '' is the unnamed.")
@option(
    "--dir",
    default="rinkcast-model",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where its games, reports and bundles are kept.",
)
@option("--at", type=click.DateTime(["%H:%M"]), help="Run now, and then daily at this local time.")
@option(
    "--publish/--no-publish", default=True, help="Without it, DIR/current is the serving bundle."
)
@option(
    "--model",
    type=click.Path(path_type=Path),
    help="The bundle that serves until one is published.  [default: the shipped one]",
)
@option("--since", type=DAY, help="Take games from this day on.  [default: the model's last week]")
@league_choices
@option("--interval", default=1.0, type=Seconds(0, 600), help="Between requests.")
@cluster_options
def update(
    cluster: Cluster,
    paths: tuple[Path, ...],
    download: bool,
    feed: list[str],
    dir: Path,
    at: datetime | None,
    publish: bool,
    model: Path | None,
    since: datetime | None,
    interval: float,
    **league: Any,
) -> None:
    """Learn from the games that have finished since, and publish the model if it is no worse.

    They come from PATHS, --download or --feed, and with none of those from every feed's topic.
    """
    import msgspec
    import torch
    from threadpoolctl import threadpool_limits

    from rinkcast.updating import Updater
    from streaming.kafka.processes import stop_on_signals

    stop_on_signals()
    torch.set_num_threads(1)
    threadpool_limits(1)
    source = (league["league"], provider_of(**league), interval) if download else None
    feeds = feed if feed or not (paths or download) else None
    updater = Updater(dir, cluster, publish, model, since and since.date(), paths, feeds, source)

    def once() -> None:
        click.echo(msgspec.json.encode(updater.run()))

    _daily(once, at) if at else once()


@command()
@click.argument("bundle", metavar="[DIR]", required=False)
@option("--now", is_flag=True, help="Change over at once, also in the middle of games.")
@option("--back", is_flag=True, help="Withdraw the newest, for the one that it replaced.")
@option("--list", "listing", is_flag=True, help="Print what has been published.")
@cluster_options
def publish(cluster: Cluster, bundle: str | None, now: bool, back: bool, listing: bool) -> None:
    """Hand a bundle to every worker and gateway. DIR may also be `shipped`, or a listed id."""
    from engines.bundle import Bundle
    from rinkcast import publishing
    from streaming.models.topic import ModelsTopic

    if [bundle is not None, back, listing].count(True) != 1:
        raise click.UsageError("give one of DIR, --back and --list")

    async def work() -> str:
        if listing:
            return "\n".join(
                publishing.describe(await (await ModelsTopic.open(cluster)).releases())
            )
        if opened:
            release = await publishing.publish(cluster, opened, now)
        else:
            release = await publishing.publish_again(cluster, bundle, now)
        when = "at once" if now else "when it has no game in progress"
        return f"Published model {release.model}. Each feed changes over {when}."

    opened = None
    if bundle is not None and (Path(bundle).exists() or not re.fullmatch("[0-9a-f]{12}", bundle)):
        opened = Bundle.open(None if bundle == "shipped" else Path(bundle))
    if (said := run(work())) is None:
        raise click.Abort
    click.echo(said)
