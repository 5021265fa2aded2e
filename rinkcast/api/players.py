"""Profiles and similar players, as tables."""

import numpy as np
import pyarrow as pa

from engines.bundle import Bundle
from engines.model import Model
from engines.names import describe, find_player
from engines.players import KnownPlayer
from engines.profiles import Likeness, Profiles
from hockey.errors import RinkcastError
from hockey.feeds import read_games
from rinkcast.api import PathLike, Paths, as_path, as_paths, log_as_a_library


def profiles(paths: Paths | None = None, model: PathLike | None = None) -> pa.Table:
    """Each skater's `profile`, a vector to compare by cosine, from these games' plays alone.

    Without games, they are the ones that the model keeps from its training.
    """
    _, players, (vectors, _, _) = _profiles(paths, model)
    acted = [at for at in np.flatnonzero(vectors.any(1)) if players[at].group != "goalie"]
    flat = pa.array(vectors[acted].ravel(), pa.float32())
    table = _about([players[at] for at in acted])
    return table.append_column("profile", pa.FixedSizeListArray.from_arrays(flat, vectors.shape[1]))


def similar(
    name: str,
    count: int = 10,
    model: PathLike | None = None,
    league: str | None = None,
    paths: Paths | None = None,
) -> pa.Table:
    """The current regulars of his league who play most like this skater, nearest first.

    A surname or an id will do. With `paths`, his own profile is made from those games.
    """
    _, peers = comparables(str(name), max(0, count), model, league, paths)
    table = _about([peer.player for peer in peers])
    table = table.append_column("similarity", pa.array([p.similarity for p in peers], pa.float32()))
    return table.append_column("shares", pa.array([p.shares for p in peers], pa.list_(pa.string())))


def comparables(
    name: str, count: int, model: PathLike | None, league: str | None, paths: Paths | None
) -> tuple[KnownPlayer, list[Likeness]]:
    bundle, players, (vectors, excess, _) = _profiles(paths, model)
    if paths is not None and bundle.is_earlier:
        raise RinkcastError(f"{bundle.path}: its profiles are of an earlier kind; fine-tune it")
    player = find_player([one for one in players if league in (None, one.league)], name)
    at = players.index(player)
    if player.group == "goalie":
        raise RinkcastError(f"{describe(player)} is a goalie, and goalies have no profiles")
    if not vectors[at].any():
        raise RinkcastError(f"{describe(player)} is in no play, and so has no profile")
    if bundle.vocabulary.league(player.league) is None:
        raise RinkcastError(f"the model knows no players of {describe(player)}'s league")
    return player, bundle.like(player, vectors[at], excess[at], count)


def _profiles(
    paths: Paths | None, model: PathLike | None
) -> tuple[Bundle, list[KnownPlayer], Profiles]:
    log_as_a_library()
    if paths is None:
        bundle = Bundle.open(as_path(model))
        return bundle, bundle.players, bundle.profiles
    games, loaded = list(read_games(as_paths(paths))), Model.load(as_path(model))
    return loaded.bundle, *loaded.profiles(games)


def _about(players: list[KnownPlayer]) -> pa.Table:
    texts = {"player": "id", "name": "name", "team": "team_abbrev", "position": "position"}
    columns = {
        column: pa.array([getattr(player, name) for player in players], pa.string())
        for column, name in (texts | {"league": "league"}).items()
    }
    return pa.table(columns | {"games": pa.array([one.games for one in players], pa.int32())})
