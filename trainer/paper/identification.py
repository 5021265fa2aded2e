"""Table 1: which of the acting team's dressed players acts, in the paper's three settings."""

from collections.abc import Sequence

import numpy as np

from hockey.features import COLUMN
from hockey.rink import BLUE_LINE
from hockey.vocabulary import UNKNOWN, Vocabulary
from trainer.dataset import Example

SETTINGS = ("standard", "constrained", "sparse")
TRACE = 10  # the earlier plays whose players are the constrained setting's candidates
SPARSE = 100  # a player with fewer plays in training is sparse


def acted(example: Example) -> np.ndarray:
    return example.rows[example.column("player") != UNKNOWN]


def indices(rows: np.ndarray, name: str) -> np.ndarray:
    return rows[:, COLUMN[name]].astype(np.int64)


def zones(rows: np.ndarray) -> np.ndarray:
    """0, 1 or 2: the acting team's defensive, neutral or offensive zone."""
    x = rows[:, COLUMN["x"]]
    return (x >= -BLUE_LINE).astype(np.int64) + (x > BLUE_LINE)


def candidates_in(example: Example) -> np.ndarray:
    """[N, R], for each play with a player."""
    return example.lineups[(indices(acted(example), "side") > 0).astype(int)]


class Census:
    """How often each player acts in the training games."""

    def __init__(self, matches: Sequence[Example], vocabulary: Vocabulary) -> None:
        players = vocabulary.player_count
        self.counts = np.zeros((vocabulary.action_count, 3, players))
        self.games = np.zeros(players)
        for match in matches:
            rows = acted(match)
            cells = indices(rows, "action"), zones(rows), indices(rows, "player")
            np.add.at(self.counts, cells, 1)
            self.games[match.roster] += 1
        self.plays = self.counts.sum((0, 1))

    def rates(self, match: Example) -> np.ndarray:
        """[N, R]. The plain baseline: how often a game each candidate does this in this zone."""
        rows = acted(match)
        usual = self.counts.sum(2, keepdims=True) / max(1, self.games.sum())
        rates = (self.counts + usual) / (self.games + 1)  # as if he had one more, average, game
        return rates[indices(rows, "action")[:, None], zones(rows)[:, None], candidates_in(match)]

    def judge(self, match: Example, weights: np.ndarray) -> dict[str, np.ndarray]:
        """For each setting, [plays, 2]: whether the heaviest candidate acted, and the log chance of
        the one who did. A player with no play in training cannot be named, and is left out."""
        players, candidates = indices(acted(match), "player"), candidates_in(match)
        right = candidates == players[:, None]
        recent = right.copy()
        for back in range(1, TRACE + 1):
            recent[back:] |= candidates[back:] == players[:-back, None]
        weights = np.maximum(weights, 1e-12) * (self.plays[candidates] > 0)

        def results(weights: np.ndarray, plays: np.ndarray) -> np.ndarray:
            weights, own = weights[plays], right[plays].argmax(1)
            chance = weights[right[plays]] / weights.sum(1)
            return np.stack([weights.argmax(1) == own, np.log(chance)], 1)

        seen = self.plays[players] > 0
        return {
            "standard": results(weights, seen),
            "constrained": results(weights * recent, seen),
            "sparse": results(weights, seen & (self.plays[players] < SPARSE)),
        }


def figures(games: Sequence[dict[str, np.ndarray]]) -> dict[str, float]:
    """The means over all judged plays. A setting that has none is left out."""
    found = {}
    for setting in SETTINGS:
        results = np.concatenate([game[setting] for game in games])
        if len(results):
            found[f"{setting} accuracy"], found[f"{setting} LL"] = results.mean(0).tolist()
    return found
