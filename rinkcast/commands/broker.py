from contextlib import suppress
from pathlib import Path

import click

from hockey.errors import RinkcastError
from rinkcast.console import command, option, start_logs


@command()
@option("--port", default=9092, type=click.IntRange(1, 65535), help="On loopback.")
@option(
    "--dir",
    default="rinkcast-kafka",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the topics are kept.",
)
def broker(port: int, dir: Path) -> None:
    """Run a single-node Apache Kafka in the foreground."""
    from streaming.kafka.broker import run_broker
    from streaming.kafka.processes import stop_on_signals

    start_logs()
    stop_on_signals()
    with suppress(KeyboardInterrupt), run_broker(port, dir) as kafka:
        raise RinkcastError(f"Kafka stopped with status {kafka.wait()}; see {dir / 'kafka.log'}")
