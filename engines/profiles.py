"""Player profiles: where, when and how a skater takes part, in a form that compares.

The network turns each role in each play into soft counts, with every name hidden from it. A
player's counts are set against what is usual for his position, league and season, and a learned
metric keeps what is steady in him. Goalies have none: what they face is their team's doing.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from engines.players import KnownPlayer, group_of
from hockey.forecast.history import MEMORY_DAYS
from hockey.game import Header
from hockey.parts import COUNTS, Parts
from hockey.vocabulary import game_date, season_of

GROUPS = ("forward", "defence", "skater")
USUAL_GAMES = 3.0  # of his position's that a player's own are mixed with
KNOWN_USUAL = 400.0  # what the model's own idea of the usual weighs, in games of one player
RARE = 0.02  # a game; what is rarer tells little
STANDS_OUT = 0.35  # standard deviations
WORDS = {  # for more than is usual, and for less
    "goals": ("score often", "seldom score"),
    "shots": ("shoot a lot", "seldom shoot"),
    "assists": ("set up goals", None),
    "hits": ("hit a lot", "seldom hit"),
    "blocks": ("block shots", None),
    "draws": ("take faceoffs", None),
    "takeaways": ("take the puck away", None),
    "penalties": ("take penalties", "stay out of the box"),
    "power_play": ("play on the power play", None),
    "short_handed": ("kill penalties", None),
    "net_front": ("shoot from the front of the net", None),
    "long_range": ("shoot from far out", None),
}
NOT_SAID = {"defence": ("draws",), "forward": ("long_range",)}  # too rare there to mean much
NOTHING_SHARED = "have no marked habit in common"

Metric = Callable[[np.ndarray], np.ndarray]  # from players' `excess` to unit vectors
Usual = dict[tuple[str, str], np.ndarray]  # one game's counts, by league and position group


class Likeness(NamedTuple):
    player: KnownPlayer
    similarity: float
    shares: list[str]  # each completes "both ..."


class Profiles(NamedTuple):
    """For a list of players. One who has no profile has zeros."""

    vectors: np.ndarray  # [players, D], of unit length
    excess: np.ndarray  # [players, COUNTS and the soft counts], which they are made from
    games: np.ndarray  # [players] that it rests on, the older ones counting less

    @classmethod
    def of(cls, excess: np.ndarray, games: np.ndarray, metric: Metric) -> "Profiles":
        vectors = metric(excess.astype(np.float32)) * excess.any(1, keepdims=True)
        return cls(vectors, excess, games)

    @property
    def traits(self) -> np.ndarray:
        return self.excess[:, : len(COUNTS)]


def excess(total: Any, usual: Any, games: Any) -> Any:
    """How far above the usual a player's counts are. Arrays or tensors; `usual` is for one game."""
    rate = (total + USUAL_GAMES * usual) / (games + USUAL_GAMES)
    return (rate + RARE) ** 0.5 - (usual + RARE) ** 0.5


def totals(above: np.ndarray, usual: np.ndarray, games: np.ndarray) -> np.ndarray:
    """The counts that have this `excess`."""
    rate = (above + (usual + RARE) ** 0.5) ** 2 - RARE
    return rate * (games + USUAL_GAMES) - USUAL_GAMES * usual


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


class Styles:
    """Adds up games' counts by player. They come in order of date."""

    def __init__(self, soft: int) -> None:
        self._width = 1 + len(COUNTS) + soft
        # By league, season and group; then by player: games, COUNTS and the soft counts.
        self._sums: dict[tuple[str, int, str], dict[str, np.ndarray]] = defaultdict(dict)
        self._latest: dict[tuple[str, int, str], date] = {}

    def add(self, league: str, header: Header, parts: Parts, soft: np.ndarray) -> None:
        """`soft` has a row for each of `parts.roles`."""
        seats = np.arange(len(parts.skaters))[:, None] == parts.roles[:, 1]
        table = np.column_stack([np.ones(len(seats)), parts.counts, seats @ soft])
        day = game_date(header) or date.min
        for player, counts in zip(parts.skaters, table, strict=True):
            sums = self._sums[key := (league, season_of(day), group_of(player.position))]
            sums[player.id], self._latest[key] = sums.get(player.id, 0) + counts, day

    def _everyone(self, key: tuple[str, int, str], known: Usual) -> np.ndarray:
        """One game's counts. `known` is an earlier `usual`, which steadies that of a few games."""
        total = np.sum([*self._sums[key].values()], 0)
        if (key[0], key[2]) in known:
            total += KNOWN_USUAL * np.r_[1, known[key[0], key[2]]][: len(total)]
        return total / total[0]

    def usual(self, known: Usual) -> Usual:
        """In each league's latest season."""
        return known | {(key[0], key[2]): self._everyone(key, known)[1:] for key in self._sums}

    def profiles(self, players: Sequence[KnownPlayer], metric: Metric, known: Usual) -> Profiles:
        at = {(player.league, player.id): at for at, player in enumerate(players)}
        total, usual = np.zeros((2, len(players), self._width))
        for key, sums in self._sums.items():
            league, everyone = key[0], self._everyone(key, known)
            for id, counts in sums.items():
                if (index := at.get((league, id))) is not None:
                    age = ((players[index].last_date or date.min) - self._latest[key]).days
                    weight = np.exp(-max(0, age) / MEMORY_DAYS[0])
                    total[index] += weight * counts
                    usual[index] += weight * counts[0] * everyone
        games = total[:, :1]
        above = excess(total[:, 1:], usual[:, 1:] / games.clip(1e-9), games)
        above *= total[:, 1:].any(1, keepdims=True)
        return Profiles.of(above, games[:, 0], metric)


def nearest(
    vector: np.ndarray,
    excess: np.ndarray,
    peers: Sequence[KnownPlayer],
    theirs: Profiles,
    count: int,
) -> list[Likeness]:
    """Those of `peers`, who are of one group, whose profiles are nearest to this one."""
    if not peers or not vector.any():
        return []
    cosines, traits = theirs.vectors @ vector, excess[: len(COUNTS)]
    middle, spread = theirs.traits.mean(0), theirs.traits.std(0) + 1e-3
    return [
        Likeness(
            peers[at],
            min(1.0, float(cosines[at])),
            _shared((np.array([traits, theirs.traits[at]]) - middle) / spread, peers[at].group),
        )
        for at in np.argsort(-cosines, kind="stable")[:count]
        if cosines[at]
    ]


def _shared(scores: np.ndarray, group: str) -> list[str]:
    """What both stand out for, the most marked first. To do much says more than to do little."""
    if not scores.any():
        return []  # a bundle of an earlier format has no traits
    found = []
    for name, both in zip(COUNTS, scores.T, strict=True):
        more, less = WORDS.get(name, (None, None))
        if name not in NOT_SAID.get(group, ()):
            found += [(both.min(), more), (-both.max() * 0.6, less)]
    marked = sorted((-score, words) for score, words in found if words and score > STANDS_OUT)
    return [words for _, words in marked[:3]] or [NOTHING_SHARED]
