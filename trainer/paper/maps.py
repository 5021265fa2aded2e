"""Figure 2: t-SNE maps of embeddings, by position, for five defencemen and by zone."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.metrics import pairwise_distances

from engines.model import Model
from hockey.errors import RinkcastError
from hockey.game import Game, Player
from hockey.vocabulary import UNKNOWN, Vocabulary
from trainer.dataset import Example, to_example
from trainer.paper.identification import acted, indices, zones

MAPPED_GAMES = 5
MIN_POINTS, MAX_POINTS = 30, 2000
POSITIONS = {"C": "Centre", "L": "Left wing", "R": "Right wing", "D": "Defence", "G": "Goalie"}
ZONES = ("Defensive", "Neutral", "Offensive")
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#000000")  # apart for the colour-blind


def draw_maps(
    embeddings: Mapping[str, np.ndarray], examples: Sequence[Example], vocabulary: Vocabulary
) -> Figure:
    """A row of maps for each model, from its embedding of each play that has a known player."""
    rows = np.concatenate([acted(example) for example in examples])
    shown = np.random.default_rng(0).permutation(len(rows))[:MAX_POINTS]
    ids = indices(rows[shown], "player")
    listed = {}
    for header in (example.header for example in examples):
        roster = {player.id: player for player in header.roster}
        for id, index in vocabulary.players_in(header).items():
            if id in roster or index not in listed:
                listed[index] = roster.get(id) or Player(id, id, "home")
    players = [listed[index] for index in ids]
    defence = [player for player in players if player.position == "D"]
    five = [player for player, _ in Counter(defence or players).most_common(5)]
    panels = {
        "Position": (POSITIONS.values(), [POSITIONS.get(p.position or "", "") for p in players]),
        "Five defencemen" if defence else "Five players": (
            [player.name for player in five],
            [player.name if player in five else "" for player in players],
        ),
        "Zone": (ZONES, [ZONES[zone] for zone in zones(rows[shown])]),
    }

    figure = Figure(figsize=(12, 4.3 * len(embeddings)), layout="constrained")
    grid = figure.subplots(len(embeddings), len(panels), squeeze=False)
    for (model, z), plots in zip(embeddings.items(), grid, strict=True):
        perplexity = min(30, len(shown) / 4)
        places = TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(z[shown])
        distances = pairwise_distances(z[shown])
        for (title, (names, labels)), axes in zip(panels.items(), plots, strict=True):
            # Plays of one player share his position, so only other players count as neighbours.
            apart = (
                np.eye(len(ids), dtype=bool) if title.startswith("Five") else ids == ids[:, None]
            )
            axes.set_title(f"{model}: {title.lower()}")
            axes.set_xlabel(_agreement(np.array(labels), distances, apart))
            _scatter(axes, places, list(names), np.array(labels))
    return figure


def _agreement(labels: np.ndarray, distances: np.ndarray, apart: np.ndarray) -> str:
    """How well the labels cluster before t-SNE, which can show clusters that are not there."""
    if (labels == "").all():
        return "these games do not say"
    some = np.ix_(labels != "", labels != "")
    same, allowed = (labels == labels[:, None])[some], ~apart[some]
    if not allowed.any() or same.all():
        return ""
    nearest = np.where(allowed, distances[some], np.inf).argmin(1)
    agree = same[np.arange(len(same)), nearest].mean()
    return f"nearest neighbour agrees: {agree:.0%} (chance {same[allowed].mean():.0%})"


def _scatter(axes: Axes, places: np.ndarray, names: Sequence[str], labels: np.ndarray) -> None:
    x, y = places.T
    axes.scatter(x[labels == ""], y[labels == ""], s=5, color="#dddddd", linewidths=0)
    size = 9 if (labels != "").mean() > 0.5 else 24
    for name, colour in zip(names, COLOURS, strict=False):
        if (own := labels == name).any():
            label = name.replace("$", r"\$")  # or matplotlib would read it as mathematics
            axes.scatter(x[own], y[own], s=size, color=colour, linewidths=0, label=label)
    if labels.astype(bool).any():
        axes.legend(fontsize=8, framealpha=0.7, handletextpad=0)
    axes.set(xticks=[], yticks=[])


def draw_bundle(model: Model, games: Iterable[Game]) -> Figure:
    """The maps of the first games in which the model knows a player."""
    vocabulary = model.bundle.vocabulary
    every = (to_example(game, vocabulary) for game in games)
    examples = list(islice((each for each in every if len(acted(each))), MAPPED_GAMES))
    known = [example.column("player") != UNKNOWN for example in examples]
    if sum(map(np.count_nonzero, known)) < MIN_POINTS:
        raise RinkcastError(
            f"a map needs {MIN_POINTS} plays by players whom the model knows; "
            "give games like those that it was trained on"
        )
    rows = [[*map(bytes, example.rows)] for example in examples]
    predictions, _ = model.predict(rows, [model.initial_state() for _ in rows])
    means = predictions.mean[np.concatenate(known)]
    return draw_maps({f"Model {model.id}": means}, examples, vocabulary)
