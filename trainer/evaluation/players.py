"""What the earlier half of some games says of each skater, judged by the later half."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from engines.model import Model
from engines.profiles import unit
from hockey.game import Game
from hockey.parts import COUNTS, Parts
from trainer.evaluation.intervals import Figure, ratio

HALF_GAMES = 10  # that a skater needs in each half
NEAREST = 5
RATES = ("goals", "shots", "hits", "blocks")


class Embeddings:
    """The sum of each player's published embeddings, by game."""

    def __init__(self) -> None:
        self.sums: dict[str, dict[str | None, np.ndarray]] = {}

    def add(self, game: Game, means: np.ndarray) -> None:
        sums = self.sums[game.id] = {}
        for play, mean in zip(game.plays, means, strict=True):
            sums[play.player] = sums.get(play.player, 0) + np.r_[mean.any(), mean]


def profile_figures(
    model: Model, games: Sequence[Game], embeddings: Embeddings
) -> dict[str, Figure]:
    """Of the league with the most games. Each skater is compared with those of his position."""
    leagues = [game.header.league for game in games]
    league = max(dict.fromkeys(leagues), key=leagues.count)
    games = sorted(
        (g for g in games if g.header.league == league), key=lambda g: g.header.date or ""
    )
    halves = games[: len(games) // 2], games[len(games) // 2 :]
    first, second = map(_counts, halves)
    ids = [id for id in first if min(first[id][0], second.get(id, [0])[0]) >= HALF_GAMES]
    if not ids:
        return {}
    vectors = []
    for half in halves:
        players, profiles = model.profiles(half)
        at = {player.id: index for index, player in enumerate(players)}
        vectors.append(profiles.vectors[[at[id] for id in ids]])
    groups = np.array([players[at[id]].group for id in ids])
    peers, cosines = groups[:, None] == groups, vectors[0] @ vectors[1].T
    rank, ones = (peers & (cosines >= cosines.diagonal()[:, None])).sum(1), np.ones(len(ids))
    figures = {
        "profile_found_first": ratio(rank == 1, ones),
        "profile_found_in_ten": ratio(rank <= 10, ones),
        "profile_found_first_by_chance": ratio(1 / peers.sum(1), ones),
    }
    if peers.sum(1).min() <= NEAREST:
        return figures

    def mean(totals: list[Any]) -> np.ndarray:
        return np.array([total[1:] / max(1, total[0]) for total in totals])

    earlier, later = (mean([counts[id] for id in ids]) for counts in (first, second))
    usual = peers @ earlier / peers.sum(1, keepdims=True)
    width = np.zeros(1 + model.bundle.manifest.sizes.latents[-1])
    published = [sum((embeddings.sums[g.id].get(id, 0) for g in halves[0]), width) for id in ids]
    spaces = {
        "profile": vectors[0],
        "embedding": mean(published),
        "counts": (earlier - usual) / ((earlier - usual).std(0) + 1e-6),
    }
    plain = (later - usual) ** 2
    for name, space in spaces.items():
        cosines = np.where(peers & ~np.eye(len(ids), dtype=bool), unit(space) @ unit(space).T, -2)
        errors = (later - earlier[np.argsort(-cosines)[:, :NEAREST]].mean(1)) ** 2
        for rate in RATES:
            if plain[:, (column := COUNTS.index(rate))].any():
                figures[f"nearest_by_{name}_{rate}"] = ratio(errors[:, column], plain[:, column])
    return figures


def _counts(games: Sequence[Game]) -> dict[str, np.ndarray]:
    """By skater: his games, and his COUNTS in all."""
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(1 + len(COUNTS)))
    for game in games:
        skaters, _, counts = Parts.of(game, np.zeros(len(game.plays), bool))
        for player, row in zip(skaters, counts, strict=True):
            totals[player.id] += np.r_[1, row]
    return dict(totals)
