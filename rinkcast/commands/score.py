import sys
from collections.abc import Iterator
from pathlib import Path

import click

from rinkcast.commands.options import engine_option, odds_option
from rinkcast.console import command, game_paths, model_option, option


@command()
@game_paths
@model_option
@engine_option
@odds_option
@option("--out", type=click.Path(path_type=Path), help="Write a .parquet or .csv table instead.")
def score(
    paths: tuple[Path, ...],
    model: Path | None,
    engine: str,
    odds: dict[str, float],
    out: Path | None,
) -> None:
    """Print the worker's records for game files as JSON lines, with no Kafka."""
    from hockey.feeds import game_files
    from hockey.memory import tune_memory
    from rinkcast.api.shares import scored
    from streaming.scoring.offline import json_lines

    game_files(paths)  # a missing file is named before anything else is said
    tune_memory()
    if out:
        from rinkcast.api.export import write_tables
        from rinkcast.api.table import play_tables

        write_tables(scored(play_tables, paths, model, engine, odds), out)
    else:
        sys.stdout.buffer.writelines(scored(json_lines, paths, model, engine, odds))
        sys.stdout.buffer.flush()


@command()
@click.argument("who", type=click.Choice(["skaters", "goalies", "teams"], case_sensitive=False))
@game_paths
@option("--by-strength", is_flag=True, help="A row for each strength.")
@model_option
@option("--out", type=click.Path(path_type=Path), help="Write a .parquet or .csv table instead.")
def season(
    who: str, paths: tuple[Path, ...], by_strength: bool, model: Path | None, out: Path | None
) -> None:
    """Add game files up by skater, goalie or team, and print the table as CSV."""
    import pyarrow as pa

    from rinkcast.api import seasons
    from rinkcast.api.export import write_csv, write_tables
    from rinkcast.api.shares import scored
    from rinkcast.api.table import play_tables

    def tables() -> Iterator[pa.Table]:  # not begun until the target has been checked
        parts = scored(play_tables, paths, model)
        plays = pa.concat_tables(part.select(list(seasons.READ)) for part in parts)
        yield getattr(seasons, who)(plays, by_strength)

    if out:
        write_tables(tables(), out)
    else:
        write_csv(tables(), sys.stdout.buffer)


@command()
def schema() -> None:
    """Print the JSON Schema of the input and output records."""
    import msgspec

    from streaming.records import json_schema

    click.echo(msgspec.json.format(msgspec.json.encode(json_schema()), indent=1))
