"""The `--odds` option, which hands its command a mapping for `hockey.odds.with_odds`."""

from pathlib import Path

import click

from rinkcast.console import option


def _read(
    context: click.Context, parameter: click.Parameter, path: Path | None
) -> dict[str, float]:
    if path is None:
        return {}
    from hockey.forecast.odds import read_odds

    return read_odds(path)


odds_option = option(
    "--odds",
    type=click.Path(path_type=Path),
    metavar="FILE",
    callback=_read,
    help="Pregame odds to start forecasts from: a CSV file with the columns game and home_win.",
)
