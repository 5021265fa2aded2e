"""What a fine-tuned bundle takes over from the one that it starts from."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from msgspec.structs import replace

from engines.bundle import Bundle
from engines.network.network import Network, stored_weights
from engines.players import KnownPlayer
from engines.profiles import Metric, Profiles, Usual, excess, totals
from hockey.features import COLUMNS
from hockey.forecast.history import MEMORY_DAYS
from hockey.vocabulary import UNKNOWN, Vocabulary

RENEWED = ("ladder.", "xg.embedding.", "xg.talent.tables.goalie.")


@torch.no_grad()
def grown(parent: Bundle, vocabulary: Vocabulary) -> Network:
    """The parent's network with room for what is new, which starts out as the unknown does.

    The ladder of an earlier format is not this one, so it starts afresh.
    """
    sizes = replace(parent.manifest.sizes, as_printed=False, columns=len(COLUMNS))
    network = Network(vocabulary, sizes)
    weights = network.state_dict()
    for name, old in stored_weights(parent).items():
        if parent.is_earlier and name.startswith(RENEWED):
            continue
        if old.shape != weights[name].shape:
            new = old[UNKNOWN].expand(len(weights[name]) - len(old), *old.shape[1:])
            old = torch.cat([old, new])
        weights[name].copy_(old)
    seasons = weights["xg.local.tables.season.weight"]
    for league in vocabulary.leagues:
        for before, season in pairwise(league.seasons):
            if season.index >= parent.vocabulary.season_count:
                seasons[season.index] = seasons[before.index]
    return network.eval()


def with_parents(
    new: Profiles,
    players: Sequence[KnownPlayer],
    parent: Bundle | None,
    metric: Metric,
    usual: Usual,
) -> Profiles:
    """Each player's counts added to the parent's, so that many short updates come to the same as
    one long one. The parent's players are the first of `players`."""
    if parent is None or parent.is_earlier:
        return new
    old, more, width = parent.profiles, len(players) - len(parent.players), new.excess.shape[1]
    days = [
        (now.last_date - then.last_date).days if now.last_date and then.last_date else 0
        for now, then in zip(players, parent.players, strict=False)
    ]
    kept = np.pad(np.exp(-np.array(days) / MEMORY_DAYS[0]), (0, more))[:, None]
    theirs = np.pad(old.excess[:, :width], ((0, more), (0, 0)))
    earlier, lately = np.pad(old.games, (0, more))[:, None], new.games[:, None]
    norm = np.array(
        [usual.get((one.league, one.group), np.zeros(width))[:width] for one in players]
    )
    total = kept * totals(theirs, norm, earlier) + totals(new.excess, norm, lately)
    games = kept * earlier + lately
    above = np.where(lately > 0, excess(total.clip(0), norm, games), theirs)
    above *= theirs.any(1, keepdims=True) | new.excess.any(1, keepdims=True)
    return Profiles.of(above, games[:, 0], metric)
