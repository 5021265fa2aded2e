"""How well the next scorer is foretold, from the faceoff before each goal."""

from collections.abc import Iterator, Sequence
from math import log

import numpy as np

from engines.model import Model
from hockey.game import FACEOFF, Game
from hockey.lineup import SEAT
from trainer.evaluation.intervals import Figure, ratio

NAMES = ("scorer_log_loss", "scorer_log_loss_by_records", "scorer_log_loss_by_chance")


def scorer_figures(model: Model, games: Sequence[Game]) -> dict[str, Figure]:
    losses = [np.reshape([*scorer_losses(model, game)], (-1, len(NAMES))) for game in games]
    goals, sums = np.array([*map(len, losses)]), np.array([each.sum(0) for each in losses])
    if not goals.any():
        return {}
    return {name: ratio(total, goals) for name, total in zip(NAMES, sums.T, strict=True)}


def scorer_losses(model: Model, game: Game) -> Iterator[tuple[float, float, float]]:
    """Goals by goalies, or by nobody who is listed, are left out."""
    scorers, faceoff = {}, None
    for at, play in enumerate(game.plays):
        if play.action == FACEOFF:
            faceoff = at
        elif play.outcome == "goal":
            scorers[faceoff], faceoff = play.player, None
    features, state = model.features(game.header), model.initial_state()
    rows, lineup = [features.opening()], features.lineup
    rates = (
        np.exp(lineup.table[..., SEAT.index("worth_long")])
        * lineup.table[..., SEAT.index("dressed")]
    )
    for at, play in enumerate(game.plays):
        rows.append(features.step(play))
        if scorer := scorers.get(at):
            (state,) = model.predict([rows], [state])[1]
            chances, rows = dict(model.next_scorers([(features, rows[-1], state)])[0]), []
            if scorer in chances:
                record = rates.flat[lineup.ids.index(scorer)] / rates.sum()
                yield -log(max(chances[scorer], 1e-6)), -log(record), log(len(chances))
