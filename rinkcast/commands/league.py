"""The commands that read a league's API."""

import functools
import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hockey.errors import RinkcastError
from rinkcast.commands.options import cluster_options, feed_option, odds_option, run, stacked
from rinkcast.console import command, option

if TYPE_CHECKING:
    from streaming.kafka.cluster import Cluster
    from streaming.sources.league.follower import Plan
    from streaming.sources.league.provider import Provider

NHL = "nhl"
NHL_API, HOCKEYTECH_API = "https://api-web.nhle.com", "https://lscluster.hockeytech.com"
LEAGUE_INTERVAL = 5.0


class Seconds(click.FloatRange):
    name = "seconds"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        seconds = super().convert(value, param, ctx)
        if math.isnan(seconds):  # it is outside no range
            self.fail("give a number of seconds", param, ctx)
        return seconds


def _url(context: click.Context, parameter: click.Parameter, text: str | None) -> str | None:
    address = r"https?://(\[[0-9a-fA-F:]+\]|[\w.-]+)(:\d{1,5})?(/[^\s?#]*)?"
    if text is not None and not re.fullmatch(address, text):
        raise click.BadParameter(f"use an address such as {NHL_API}")
    return text and text.rstrip("/")


def game_ids(words: tuple[str, ...], league: str) -> list[str]:
    """A HockeyTech game may be named with its league or without."""
    prefix, example = ("", "2023020377") if league == NHL else (f"{league}-", f"{league}-222")
    games = []
    for word in " ".join(words).lower().replace(",", " ").split() or [""]:
        if not re.fullmatch(r"today|[1-9][0-9]{0,11}", number := word.removeprefix(prefix)):
            raise click.BadParameter(
                f"{word!r} is neither `today` nor an id such as {example} of --league {league}",
                param_hint="GAMES",
            )
        games.append(number if number == "today" else prefix + number)
    return games


def _year(context: click.Context, parameter: click.Parameter, text: str) -> int:
    match = re.fullmatch(r"((?:19|20)\d\d)[-–/]?(\d\d|\d{4})?", text)
    if not match or not str(int(match[1]) + 1).endswith(match[2] or ""):
        raise click.BadParameter("name a season as 2023-24, 20232024 or 2023")
    return int(match[1])


def _key(file: Path | None) -> str:
    """Never an option, since command lines are public. No error shows it, or the file's name."""
    try:
        key = file.read_text(encoding="utf-8-sig") if file else os.environ.get("RINKCAST_KEY", "")
    except OSError, UnicodeDecodeError:
        raise RinkcastError("--key-file is not the path of a readable UTF-8 file") from None
    if not key.strip():
        raise RinkcastError("HockeyTech needs your key for the league: RINKCAST_KEY or --key-file")
    if not re.fullmatch(r"[A-Za-z0-9._~-]{1,128}", key.strip()):
        raise RinkcastError("a key is up to 128 letters, digits and hyphens, with nothing else")
    return key.strip()


def provider_of(
    league: str, api: str | None, rules: Path | None, key_file: Path | None
) -> Provider:
    from hockey.feeds.hockeytech.league import CLIENT_CODE, KNOWN, read_league
    from streaming.sources.league.hockeytech import HockeyTech
    from streaming.sources.league.nhl import Nhl

    if league == NHL:
        if rules:
            raise click.UsageError("--rules is for a HockeyTech league; name it with --league")
        return Nhl(api or NHL_API)
    if not re.fullmatch(CLIENT_CODE, league):
        raise click.UsageError("--league is nhl, or a HockeyTech client code such as pwhl or ahl")
    if not (rules or league in KNOWN):
        raise click.UsageError(
            "rinkcast knows the rules of the nhl and the pwhl; give --rules FILE"
        )
    settings = read_league(league, rules) if rules else KNOWN[league]
    return HockeyTech(api or HOCKEYTECH_API, settings, _key(key_file))


_PATH = click.Path(path_type=Path, readable=False)
league_choices = stacked(  # the arguments of `provider_of`
    option("--league", default=NHL, type=str.lower, metavar="CODE", help="Or pwhl, ahl and so on."),
    option("--rules", type=_PATH, metavar="FILE", help="A HockeyTech league's rules, in JSON."),
    option("--key-file", type=_PATH, metavar="FILE", help="For HockeyTech; or set RINKCAST_KEY."),
    option("--api", callback=_url, metavar="URL", help="A mirror of the league's API."),
)


def league_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options that reach a league, and hand them to the command as `provider`."""

    @league_choices
    @functools.wraps(function)
    def with_provider(
        api: str | None, rules: Path | None, key_file: Path | None, **rest: Any
    ) -> None:
        function(provider=provider_of(rest["league"], api, rules, key_file), **rest)

    return with_provider


following_options = stacked(
    option(
        "--interval",
        default=LEAGUE_INTERVAL,
        type=Seconds(0.001, 600),
        help="Between a game's polls, at least.",
    ),
    option(
        "--linger",
        type=Seconds(0),
        help="Leave a finished game after this long without a correction.  [default: 300]",
    ),
    option("--new-run", is_flag=True, help="Start the games afresh, whatever was sent before."),
    odds_option,
)


def plan_of(**options: Any) -> Plan:
    from streaming.sources.league.follower import Plan

    plan = Plan(**options)
    if plan.provider.url in (NHL_API, HOCKEYTECH_API) and plan.interval < LEAGUE_INTERVAL:
        raise click.UsageError(
            f"--interval must be at least {LEAGUE_INTERVAL:g} for the league's API"
        )
    return plan


@command()
@click.argument("games", nargs=-1, required=True)
@league_options
@following_options
@feed_option
@cluster_options
def follow(
    cluster: Cluster, feed: str | None, games: tuple[str, ...], league: str, **options: Any
) -> None:
    """Send a league's live feed into Kafka. GAMES are ids, or `today` for the day's schedule."""
    from streaming.sources.league import follower

    run(follower.follow(cluster, feed, game_ids(games, league), plan_of(**options)))


@command()
@click.argument("season", callback=_year)
@click.argument("dir", type=click.Path(file_okay=False, path_type=Path))
@league_options
@option("--interval", default=1.0, type=Seconds(0, 600), help="Between requests.")
def download(season: int, dir: Path, provider: Provider, league: str, interval: float) -> None:
    """Fetch a SEASON's finished games, such as 2023-24's, into DIR. Games there are kept."""
    from streaming.sources.league.download import download as fetch_season

    if run(fetch_season(provider, season, dir, interval)) is None:
        raise click.Abort
