"""A trained network, written out as a model bundle."""

import io
from hashlib import sha256
from pathlib import Path

import msgspec
import numpy as np
import torch
from safetensors.torch import save

from engines import bundle as layout
from engines.bundle import Bundle, KnownPlayer, Manifest, Training
from engines.network.network import Network
from engines.runtimes.choice import start
from hockey.errors import RinkcastError
from hockey.features import COLUMN, Vocabulary
from hockey.files import draft_of
from hockey.forecast.chain import Rates
from hockey.forecast.ratings import Ratings
from hockey.simulator.games import simulate
from trainer.dataset import to_example

SAMPLE_GAMES = 3
SAMPLE_PLAYS = 24


def check_free(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise RinkcastError(f"{out}: already exists; give a new or empty folder for the bundle")


def write_bundle(
    out: Path,
    network: Network,
    vocabulary: Vocabulary,
    rates: Rates,
    ratings: Ratings,
    players: list[KnownPlayer],
    profiles: np.ndarray,
    training: Training,
) -> Bundle:
    """`out` appears whole or not at all, and only once its graph has reproduced the network."""
    sample = _sample(network.eval(), vocabulary)
    sample_file, profiles_file = io.BytesIO(), io.BytesIO()
    np.savez_compressed(sample_file, allow_pickle=False, **sample)
    np.save(profiles_file, profiles.astype(np.float16))
    files = {
        layout.WEIGHTS: save(network.state_dict()),
        layout.GRAPH: network.to_onnx(*(torch.from_numpy(sample[n]) for n in ("rows", "state"))),
        layout.VOCABULARY: msgspec.json.encode(vocabulary),
        layout.PLAYERS: msgspec.json.encode(players),
        layout.RATES: msgspec.json.encode(rates),
        layout.RATINGS: msgspec.json.encode(ratings),
        layout.PROFILES: profiles_file.getvalue(),
        layout.SAMPLE: sample_file.getvalue(),
    }
    checksums = {name: sha256(content).hexdigest() for name, content in files.items()}
    manifest = Manifest(layout.FORMAT, network.sizes, training, checksums)
    files[layout.MANIFEST] = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"

    check_free(out)
    with draft_of(out := out.resolve()) as draft:
        draft.mkdir()
        for name, content in files.items():
            (draft / name).write_bytes(content)
        start(Bundle(draft), "onnx")
    return Bundle(out)


@torch.no_grad()
def _sample(network: Network, vocabulary: Vocabulary) -> dict[str, np.ndarray]:
    """Simulated plays, so that a bundle carries none of the data that it was trained on."""
    games = [to_example(simulate(seed), vocabulary).rows for seed in range(SAMPLE_GAMES)]
    rows = np.stack([game[:SAMPLE_PLAYS] for game in games], 1)
    players = np.random.default_rng(0).integers(len(vocabulary.players) + 1, size=rows.shape[:2])
    rows[:, 1:, COLUMN["player"]] = players[:, 1:]  # the first game's stay unknown
    state = np.zeros((SAMPLE_GAMES, network.sizes.state), np.float32)
    outputs, after = network(torch.from_numpy(rows), torch.from_numpy(state))
    return {"rows": rows, "state": state, "outputs": outputs.numpy(), "new_state": after.numpy()}
