"""Whole games through the scorer, with no Kafka."""

from collections.abc import Iterable, Iterator

from engines.model import Model
from hockey.game import Game
from streaming import wire
from streaming.records import Changes, PlayRecord
from streaming.scoring.scorer import FULL_ROWS, GameState, Scorer

DECIMALS = 6


def score_games(
    games: Iterable[Game], model: Model
) -> Iterator[tuple[list[Game], list[PlayRecord]]]:
    """Batches of whole games, each with the records of their plays. `run` and `rev` are 0."""
    scorer, batch = Scorer(model, DECIMALS), []

    def flush() -> list[PlayRecord]:
        return [record for record in scorer.flush() if isinstance(record, PlayRecord)]

    for game in games:
        batch.append(game)
        changes = Changes(wire.VERSION, game.id, 0, game.header, tuple(game.plays))
        scorer.apply(GameState(game.id, 0), changes, rev=0)
        if scorer.rows >= FULL_ROWS:
            yield batch, flush()
            batch = []
    yield batch, flush()
