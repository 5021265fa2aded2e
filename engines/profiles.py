"""Player profiles: where, when and how a player acts, in a form that compares across players."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from engines.bundle import KnownPlayer
from hockey.features import game_date
from hockey.game import Header


def known_players(
    headers: Iterable[Header], earlier: Sequence[KnownPlayer] = ()
) -> list[KnownPlayer]:
    """Everyone on a roster of these games, which are in order of date, or in `earlier`."""
    players = {player.id: player for player in earlier}
    games = Counter({player.id: player.games for player in earlier})
    for header in headers:
        day = game_date(header)
        for player in header.roster:
            team = header.home if player.side == "home" else header.away
            games[player.id] += 1
            players[player.id] = KnownPlayer(
                player.id,
                player.name,
                player.position,
                team.id,
                team.abbrev,
                team.name,
                games[player.id],
                day,
                player.number,
            )
    return list(players.values())


class Styles:
    """Adds up the network's priors over each player's plays, with every name hidden from it.

    A posterior would only recognise him.
    """

    def __init__(self, players: int, width: int) -> None:
        self.sums, self.counts = np.zeros((players, width)), np.zeros(players)
        self._moments = np.zeros((width, width))

    def add(self, actors: np.ndarray, means: np.ndarray) -> None:
        np.add.at(self.sums, actors, means := means.astype(float))
        np.add.at(self.counts, actors, 1)
        self._moments += means.T @ means

    def profiles(self, indices: Sequence[int], groups: Sequence[str]) -> np.ndarray:
        """A unit vector for each of these players, or zeros for one who has not acted.

        His mean is taken from that of his position group, and whitened by the spread of single
        plays, so that what counts is what is steady in a player.
        """
        centres = self.sums / self.counts.clip(1)[:, None]
        spread = (self._moments - centres.T @ self.sums) / max(1, self.counts.sum())
        values, axes = np.linalg.eigh(spread)
        # Turned back to the latents' axes, so that a fine-tuned bundle's compare with its parent's.
        whitening = axes / np.sqrt(values.clip(0) + 1e-3 * values.mean() + 1e-12) @ axes.T
        whitened, plays = (centres @ whitening)[indices], self.counts[indices]
        for group in set(groups):
            members = (np.array(groups) == group) & (plays > 0)
            if members.any():
                whitened[members] -= np.average(whitened[members], 0, plays[members])
        return whitened / np.maximum(np.linalg.norm(whitened, axis=1, keepdims=True), 1e-9)
