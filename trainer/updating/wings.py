"""Left and right, swapped. No shot shows it, but defencemen and wingers keep to their sides.

It is also what is left of a mirrored NHL file once its reader has put the ends right.
"""

from collections.abc import Sequence

import torch
from msgspec.structs import replace

from engines.bundle import Bundle
from engines.network.network import Network
from hockey.game import Game
from trainer.dataset import collate, to_example
from trainer.objective import TRAITS, Objective

SURE = 0.05  # nats a play. A sound NHL game loses about 0.2 by the swap


@torch.no_grad()
def swapped(bundle: Bundle, games: Sequence[Game]) -> list[Game]:
    """Those in which the model names who acts much better with left and right changed over."""
    if bundle.is_earlier or not games:
        return []
    traits = torch.zeros(bundle.vocabulary.player_count, len(TRAITS))
    naming = Objective(Network.of(bundle), traits).eval()

    def loss(game: Game) -> float:
        torch.manual_seed(0)
        return float(naming(collate([to_example(game, bundle.vocabulary)]), 1.0).get("guessed", 0))

    def changed_over(game: Game) -> Game:
        return replace(game, plays=[replace(play, y=play.y and -play.y) for play in game.plays])

    return [game for game in games if loss(game) - loss(changed_over(game)) > SURE]
