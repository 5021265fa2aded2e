"""The profiles that a bundle keeps."""

from collections.abc import Sequence

import numpy as np
import torch

from engines.network.layers import column
from engines.network.network import Network
from engines.profiles import Styles
from hockey.features import UNKNOWN
from trainer.dataset import Example, GameBatches


@torch.no_grad()
def profiles(
    network: Network, examples: Sequence[Example], indices: Sequence[int], groups: Sequence[str]
) -> np.ndarray:
    """For each player index, from the priors of all three layers."""
    styles = Styles(slots := max(indices, default=0) + 1, sum(network.sizes.latents))
    for batch in GameBatches(examples, 16, shuffle=False):
        actors = column(batch.rows, "player").flatten().long()
        acted = ((actors != UNKNOWN) & (actors < slots)).nonzero()[:, 0]
        column(batch.rows, "player").fill_(UNKNOWN)
        context, _ = network.encoder(batch.rows)
        priors = network.ladder(context.take(acted)).priors
        styles.add(actors[acted].numpy(), torch.cat([prior.mean for prior in priors], 1).numpy())
    return styles.profiles(indices, groups)
