"""The commands that read the NHL's API."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rinkcast.commands.options import cluster_options, feed_option, odds_option, run
from rinkcast.console import command, option

if TYPE_CHECKING:
    from streaming.kafka.cluster import Cluster

LEAGUE_API = "https://api-web.nhle.com"
LEAGUE_INTERVAL = 5.0


class Seconds(click.FloatRange):
    name = "seconds"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        seconds = super().convert(value, param, ctx)
        if math.isnan(seconds):  # it is outside no range
            self.fail("give a number of seconds", param, ctx)
        return seconds


def _url(context: click.Context, parameter: click.Parameter, text: str) -> str:
    if not re.fullmatch(r"https?://(\[[0-9a-fA-F:]+\]|[\w.-]+)(:\d{1,5})?(/[^\s?#]*)?", text):
        raise click.BadParameter(f"use an address such as {LEAGUE_API}")
    return text.rstrip("/").removesuffix("/v1")


def _games(context: click.Context, parameter: click.Parameter, words: tuple[str, ...]) -> list[str]:
    games = " ".join(words).lower().replace(",", " ").split()
    for game in games or [""]:
        if not re.fullmatch(r"today|[1-9][0-9]{0,11}", game):
            raise click.BadParameter(f"{game!r} is neither `today` nor an id such as 2023020377")
    return games


def _year(context: click.Context, parameter: click.Parameter, text: str) -> int:
    match = re.fullmatch(r"((?:19|20)\d\d)[-–/]?(\d\d|\d{4})?", text)
    if not match or not str(int(match[1]) + 1).endswith(match[2] or ""):
        raise click.BadParameter("name a season as 2023-24, 20232024 or 2023")
    return int(match[1])


api_option = option("--api", default=LEAGUE_API, callback=_url, help="The NHL's API, or a mirror.")


@command()
@click.argument("games", nargs=-1, required=True, callback=_games)
@api_option
@option(
    "--interval",
    default=LEAGUE_INTERVAL,
    type=Seconds(0.001, 600),
    help="Between a game's polls, at least.",
)
@option(
    "--linger",
    type=Seconds(0),
    help="Leave a finished game after this long without a correction.  [default: 300]",
)
@option("--new-run", is_flag=True, help="Start the games afresh, whatever was sent before.")
@odds_option
@feed_option
@cluster_options
def follow(cluster: "Cluster", feed: str | None, games: list[str], **plan: Any) -> None:
    """Send the NHL's live feed into Kafka. GAMES are ids, or `today` for the day's schedule."""
    from streaming.sources.nhl import follower

    if plan["api"] == LEAGUE_API and plan["interval"] < LEAGUE_INTERVAL:
        raise click.UsageError(
            f"--interval must be at least {LEAGUE_INTERVAL:g} for the league's API, "
            "whose answers are cached for longer than that"
        )
    run(follower.follow(cluster, feed, games, follower.Plan(**plan)))


@command()
@click.argument("season", callback=_year)
@click.argument("dir", type=click.Path(file_okay=False, path_type=Path))
@api_option
@option("--interval", default=1.0, type=Seconds(0, 600), help="Between requests.")
def download(season: int, dir: Path, api: str, interval: float) -> None:
    """Fetch a SEASON's finished games, such as 2023-24's, into DIR. Games there are kept."""
    from streaming.sources.nhl.download import download as fetch_season

    if run(fetch_season(api, season, dir, interval)) is None:
        raise click.Abort
