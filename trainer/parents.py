"""What a fine-tuned bundle takes over from the one that it starts from."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from msgspec.structs import replace

from engines.bundle import Bundle
from engines.network.network import Network, stored_weights
from engines.players import KnownPlayer
from engines.profiles import Metric, Profiles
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
    new: Profiles, players: Sequence[KnownPlayer], parent: Bundle | None, metric: Metric
) -> Profiles:
    """Each player's counts mixed with the parent's, by the games that they rest on. The parent's
    players are the first of `players`."""
    if parent is None or parent.is_earlier:
        return new
    old, more = parent.profiles, len(players) - len(parent.players)
    days = [
        (now.last_date - then.last_date).days if now.last_date and then.last_date else 0
        for now, then in zip(players, parent.players, strict=False)
    ]
    earlier = np.pad(old.games * np.exp(-np.array(days) / MEMORY_DAYS[0]), (0, more))
    games = earlier + new.games
    share = (earlier / games.clip(1e-9))[:, None]
    theirs = np.pad(old.excess[:, : new.excess.shape[1]], ((0, more), (0, 0)))
    return Profiles.of((1 - share) * new.excess + share * theirs, games, metric)
