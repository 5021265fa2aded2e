"""A trained network, written out as a model bundle."""

import io
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from safetensors.torch import save

from engines import bundle as layout
from engines.bundle import Bundle, Manifest, Training
from engines.network.network import Network
from engines.players import KnownPlayer
from engines.profiles import Profiles, Usual
from engines.runtimes.choice import start
from hockey.errors import RinkcastError
from hockey.features import COLUMN, COLUMNS
from hockey.forecast.chain import Rates
from hockey.forecast.history import History
from hockey.lineup import SEAT
from hockey.parts import COUNTS
from hockey.simulator.games import simulate
from hockey.vocabulary import Vocabulary
from trainer.dataset import to_example

SAMPLE_GAMES = 3
SAMPLE_PLAYS = 24


class Contents(NamedTuple):
    network: Network
    vocabulary: Vocabulary
    rates: list[Rates]
    histories: list[History]
    players: list[KnownPlayer]
    profiles: Profiles
    usual: Usual
    training: Training


def check_free(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise RinkcastError(f"{out}: already exists; give a new or empty folder for the bundle")


def write_bundle(out: Path, contents: Contents) -> Bundle:
    """`out` appears whole or not at all, and only once its graph has reproduced the network."""
    network, vocabulary, rates, histories, players, profiles, usual, training = contents
    sample = _sample(network.eval(), vocabulary)
    rows, state = (torch.from_numpy(sample[name]) for name in ("rows", "state"))
    styles = {name: part.astype(np.float16) for name, part in profiles._asdict().items()}
    index = {league.name: league.index for league in vocabulary.leagues}
    styles |= {f"{index[league]}.{group}": counts for (league, group), counts in usual.items()}
    packed = [history.pack(str(index)) for index, history in enumerate(histories)]
    files = {
        layout.WEIGHTS: save(network.state_dict()),
        layout.GRAPH: network.to_onnx(rows, state, sparing=True),
        **_side_graphs(network),
        layout.VOCABULARY: msgspec.json.encode(vocabulary),
        layout.PLAYERS: msgspec.json.encode(players),
        layout.RATES: msgspec.json.encode(rates),
        layout.RATINGS: msgspec.json.encode([history.base for history in histories]),
        layout.HISTORY: _archive({name: each[name] for each in packed for name in each}),
        layout.PROFILES: _archive(styles),
        layout.SAMPLE: _archive(sample),
    }
    checksums = {name: sha256(content).hexdigest() for name, content in files.items()}
    manifest = Manifest(layout.FORMAT, network.sizes, training, checksums)
    files[layout.MANIFEST] = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"

    check_free(out)
    start(bundle := Bundle(out.resolve(), files), "onnx")
    bundle.save(bundle.path)
    return bundle


def _archive(arrays: dict[str, np.ndarray]) -> bytes:
    np.savez_compressed(file := io.BytesIO(), allow_pickle=False, **arrays)
    return file.getvalue()


def _side_graphs(network: Network) -> dict[str, bytes]:
    rows, sizes = torch.zeros(3, len(COLUMNS)), network.sizes
    games = {"rows": rows, "state": torch.zeros(3, sizes.state), "now": torch.zeros(3)}
    seats = {"seats": torch.zeros(3, 2, 5, len(SEAT))}
    axes = {name: {0: "games"} for name in games}
    axes |= {name: {0: "games", 2: "seats"} for name in ("seats", "logs")}
    plays = {"rows": rows, "z": torch.zeros(3, sizes.latents[-1]), "roles": torch.zeros(3).int()}
    free = {name: {0: "plays"} for name in (*plays, "counts")}
    excess = {"excess": torch.zeros(3, len(COUNTS) + sizes.styles)}
    players = {name: {0: "players"} for name in ("excess", "profile")}
    return {
        layout.SCORERS_GRAPH: network.export(Network.next_scorer, games | seats, ["logs"], axes),
        layout.STYLES_GRAPH: network.export(Network.soft_counts, plays, ["counts"], free),
        layout.METRIC_GRAPH: network.export(Network.profile, excess, ["profile"], players),
    }


@torch.no_grad()
def _sample(network: Network, vocabulary: Vocabulary) -> dict[str, np.ndarray]:
    """Simulated plays, so that a bundle carries none of the data that it was trained on."""
    games = [to_example(simulate(seed), vocabulary).rows for seed in range(SAMPLE_GAMES)]
    rows = np.stack([game[:SAMPLE_PLAYS] for game in games], 1)
    players = np.random.default_rng(0).integers(vocabulary.player_count, size=rows.shape[:2])
    rows[:, 1:, COLUMN["player"]] = players[:, 1:]  # the first game's stay unknown
    rows[:, 2, COLUMN["on_goal"]] = rows[:, 1:, COLUMN["league"]] = 1
    state = np.zeros((SAMPLE_GAMES, network.sizes.state), np.float32)
    outputs, after = network(torch.from_numpy(rows), torch.from_numpy(state))
    return {"rows": rows, "state": state, "outputs": outputs.numpy(), "new_state": after.numpy()}
