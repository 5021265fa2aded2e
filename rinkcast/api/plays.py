"""`rinkcast.score`."""

import pyarrow as pa

from hockey.forecast.odds import read_odds
from rinkcast.api import PathLike, Paths, as_path, as_paths, log_as_a_library
from rinkcast.api.shares import scored
from rinkcast.api.table import play_tables


def score(paths: Paths, model: PathLike | None = None, odds: PathLike | None = None) -> pa.Table:
    """A row for each play of the games in these files or folders, in game order.

    `model` is a bundle's folder, and `odds` a table of pregame odds.
    """
    log_as_a_library()
    table = as_path(odds)
    chances = read_odds(table) if table else {}
    return pa.concat_tables(scored(play_tables, as_paths(paths), as_path(model), odds=chances))
