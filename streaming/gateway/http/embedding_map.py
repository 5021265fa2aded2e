"""A game's embeddings on a plane, for the producer's page."""

import numpy as np
from msgspec import Struct

from hockey.game import Side
from streaming.gateway.state.versions import game_order
from streaming.records import EmbeddingRecord


class Point(Struct):
    play: str
    player: str
    player_name: str | None
    side: Side | None
    action: str
    known: bool
    x: float
    y: float


def project(embeddings: list[EmbeddingRecord]) -> list[Point]:
    """Onto their first two principal components, in game order."""
    if not embeddings:
        return []
    # Old and new sizes can meet while a change of model is being published.
    size = len(max(embeddings, key=lambda record: record.rev).mean)
    records = sorted((each for each in embeddings if len(each.mean) == size), key=game_order)
    means = np.array([record.mean for record in records])
    means -= means.mean(axis=0)
    axes = np.linalg.eigh(means.T @ means).eigenvectors[:, :-3:-1]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), (0, 1)])  # or the map would flip at random
    return [
        Point(each.play, each.player, each.player_name, each.side, each.action, each.known, x, y)
        for each, (x, y) in zip(records, (means @ axes).round(4).tolist(), strict=True)
    ]
