"""What the trained VaRLAE makes of each game, for its heads to learn from."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from engines.network.layers import column
from engines.network.network import Network
from hockey.progress import progress_bar
from hockey.vocabulary import UNKNOWN
from trainer.dataset import Example, GameBatches


class Shots(NamedTuple):
    """What the xG head is given."""

    rows: Tensor
    z: Tensor  # with the outcome masked
    memory: Tensor  # before the shot


class Reading(NamedTuple):
    shots: Shots
    memory: Tensor  # after each of the game's `moments`
    z: Tensor  # of each row; only where names are hidden, so that it is the prior's


@torch.no_grad()
def read(network: Network, examples: Sequence[Example], named: bool) -> list[Reading]:
    network = network.for_serving()
    encoder, ladder, readings = network.encoder, network.ladder, {}
    for batch in progress_bar(GameBatches(examples, 16, shuffle=False), "reading"):
        # One row more, whose history is the memory after the last play.
        rows = torch.cat([batch.rows, batch.rows[-1:]])
        if not named:
            column(rows, "player").fill_(UNKNOWN)
        context, _ = encoder(rows)
        shape = rows.shape[:2]
        memory = context.state[:, -network.sizes.memory :].unflatten(0, shape)
        shots = column(rows, "rated").flatten().nonzero()[:, 0]
        masked = ladder(encoder.masked(context.take(shots))).z
        masked = masked.new_zeros(shape.numel(), masked.shape[1]).index_put((shots,), masked)
        masked = masked.unflatten(0, shape)
        z = masked[:0] if named else ladder.expected(context).unflatten(0, shape)
        for game, example in enumerate(batch.examples):
            at = torch.from_numpy(example.column("rated").nonzero()[0])
            readings[id(example)] = Reading(
                Shots(rows[at, game], masked[at, game], memory[at, game]),
                memory[[moment.row + 1 for moment in example.moments], game],
                z[: len(example.rows), game].clone(),
            )
    return [readings[id(example)] for example in examples]
