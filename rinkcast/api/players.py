"""Profiles and similar players, as tables."""

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from engines.bundle import Bundle, KnownPlayer
from engines.model import Model
from engines.names import find_player
from engines.profiles import Styles, known_players
from hockey.feeds import read_games
from hockey.game import Game
from rinkcast.api import PathLike, Paths, as_path, as_paths, log_as_a_library


def profiles(paths: Paths | None = None, model: PathLike | None = None) -> pa.Table:
    """Each player's `profile`, a vector to compare by cosine, from these games' plays alone.

    Without games, they are the ones that the model keeps from its training.
    """
    log_as_a_library()
    if paths is None:
        bundle = Bundle.open(as_path(model))
        players, vectors = bundle.players, bundle.profiles
    else:
        players, vectors = _from_games(
            list(read_games(as_paths(paths))), Model.load(as_path(model))
        )
    acted = np.flatnonzero(vectors.any(1))
    flat = pa.array(vectors[acted].ravel(), pa.float32())
    table = _about([players[at] for at in acted])
    return table.append_column("profile", pa.FixedSizeListArray.from_arrays(flat, vectors.shape[1]))


def similar(name: str, count: int = 10, model: PathLike | None = None) -> pa.Table:
    """The players who play most like this one, nearest first. A surname or an id will do."""
    bundle = Bundle.open(as_path(model))
    peers = bundle.similar(find_player(bundle.players, str(name)).id, max(0, count))
    cosines = pa.array([cosine for _, cosine in peers], pa.float32())
    return _about([peer for peer, _ in peers]).append_column("similarity", cosines)


def _about(players: list[KnownPlayer]) -> pa.Table:
    texts = {"player": "id", "name": "name", "team": "team_abbrev", "position": "position"}
    columns = {
        column: pa.array([getattr(player, name) for player in players], pa.string())
        for column, name in texts.items()
    }
    return pa.table(columns | {"games": pa.array([one.games for one in players], pa.int32())})


def _from_games(games: list[Game], model: Model) -> tuple[list[KnownPlayer], np.ndarray]:
    """With every name hidden, the network's embedding of a play is its prior."""
    games.sort(key=lambda game: game.header.date or "")
    players = known_players(game.header for game in games)
    index: dict[str | None, int] = {player.id: at for at, player in enumerate(players)}
    styles = Styles(len(players), model.bundle.manifest.sizes.latents[-1])
    for game in games:
        means = model.predict_game(game.header, [replace(p, player=None) for p in game.plays]).mean
        acted = [at for at, p in enumerate(game.plays) if p.player in index and model.reads(p)]
        styles.add(np.array([index[game.plays[at].player] for at in acted], int), means[1:][acted])
    return players, styles.profiles(list(index.values()), [player.group for player in players])
