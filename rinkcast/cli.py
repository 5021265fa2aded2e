"""The `rinkcast` command."""

import os

import click

from rinkcast.commands import demo, league, live, record, rehearse, replay, score, services, watch
from rinkcast.console import Program

COMMANDS = [demo.demo, replay.replay, league.download, league.follow, watch.status, watch.tail]
COMMANDS += [record.record, score.schema, score.score, score.season]
COMMANDS += [services.broker, services.gateway, services.worker, live.live, rehearse.rehearse]


@click.group(cls=Program, commands=COMMANDS)
@click.version_option(package_name="rinkcast")
def main() -> None:
    """Live hockey analytics: player embeddings, expected goals and score forecasts."""
    # The forecast's matrices are small. On a busy host, threads made them ten times slower.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


if __name__ == "__main__":
    main(prog_name="rinkcast")
