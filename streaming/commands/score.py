import sys
from itertools import chain
from pathlib import Path

import click

from engines.console import command, game_paths, model_option, option, start_logs
from streaming.commands.odds import odds_option
from streaming.commands.options import engine_option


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
    import gc

    import msgspec

    from engines.model import Model
    from hockey.feeds import game_files, read_games
    from hockey.odds import all_with_odds
    from streaming.offline import score_games

    start_logs()
    game_files(paths)  # a missing file is named before anything else is said
    games = all_with_odds(read_games(paths), odds)
    batches = score_games(games, Model.load(model, engine))
    gc.set_threshold(100_000)  # records die young, and by their reference counts
    if out:
        from streaming.tables import write_tables

        write_tables(chain.from_iterable(batches), out)
    else:
        encoder = msgspec.json.Encoder()
        for records in batches:
            sys.stdout.buffer.write(encoder.encode_lines(records))
        sys.stdout.buffer.flush()
