"""The `rinkcast` command."""

import os

import click

from rinkcast.commands.broker import broker
from rinkcast.commands.demo import demo
from rinkcast.commands.gateway import gateway
from rinkcast.commands.league import download, follow
from rinkcast.commands.replay import replay
from rinkcast.commands.score import schema, score, season
from rinkcast.commands.status import status
from rinkcast.commands.tail import tail
from rinkcast.commands.worker import worker
from rinkcast.console import Program


@click.group(cls=Program)
@click.version_option(package_name="rinkcast")
def main() -> None:
    """Live hockey analytics: player embeddings, expected goals and score forecasts."""
    # The forecast's matrices are small. On a busy host, threads made them ten times slower.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


for one in (broker, demo, download, follow, gateway, replay, schema, score, season, status, tail):
    main.add_command(one)
main.add_command(worker)

if __name__ == "__main__":
    main(prog_name="rinkcast")
