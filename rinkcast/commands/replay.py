import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hockey.errors import RinkcastError
from rinkcast.commands.options import cluster_options, feed_option, odds_option, run
from rinkcast.console import command, game_paths, option

if TYPE_CHECKING:
    from streaming.kafka.cluster import Cluster


def _speed(context: click.Context, parameter: click.Parameter, text: str) -> float | None:
    if text.lower() == "max":
        return None
    try:
        speed = float(text.lower().removesuffix("x"))
    except ValueError:
        speed = math.nan
    if not 0 < speed < math.inf:
        raise click.BadParameter("use a number above 0, or max")
    return speed


def _time_left(context: click.Context, parameter: click.Parameter, text: str | None) -> int | None:
    from hockey.game import LONGEST_PERIOD
    from streaming.rehearsals import seconds_of

    if text is None:
        return None
    with suppress(RinkcastError):
        if (seconds := seconds_of(text)) <= LONGEST_PERIOD:
            return seconds
    raise click.BadParameter(f"use the time left in the period, {LONGEST_PERIOD // 60}:00 to 0:00")


def speed_option(default: str) -> Callable[[Any], Any]:
    return option("--speed", default=default, callback=_speed, help="Times the game clock, or max.")


@command()
@game_paths
@speed_option("1")
@option(
    "--period", default=1, type=click.IntRange(1, 20), help="Start here; send the rest at once."
)
@option("--clock", callback=_time_left, help="Start with this time left in --period, as M:SS.")
@option("--intermission", default=0, type=click.IntRange(0), help="Seconds between periods.")
@option("--paused", is_flag=True, help="Hold at the start, until `rinkcast rehearse resume`.")
@option("--flood", is_flag=True, help="At --speed max, do not wait for the workers to keep up.")
@option(
    "--take-over",
    multiple=True,
    metavar="GAME",
    help="Replace this game on air even if it is live.",
)
@feed_option
@odds_option
@cluster_options
def replay(
    cluster: Cluster,
    paths: tuple[Path, ...],
    speed: float | None,
    period: int,
    clock: int | None,
    intermission: int,
    paused: bool,
    flood: bool,
    take_over: tuple[str, ...],
    feed: str | None,
    odds: dict[str, float],
) -> None:
    """Send game files or folders into Kafka. Each replay of a game plays it afresh."""
    from hockey.feeds import read_games
    from hockey.forecast.odds import all_with_odds
    from streaming.sources import replay as replaying

    if paused and speed is None:
        raise click.UsageError("--speed max cannot be paused")
    games = all_with_odds(read_games(paths), odds)
    pace = replaying.Pace(speed, period, clock, intermission, flood, paused)
    run(replaying.replay(cluster, feed, games, pace, take_over))
