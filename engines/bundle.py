"""A model bundle: the folder that the trainer writes and every engine reads. It holds no pickle."""

import io
from datetime import date
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from hockey.errors import RinkcastError
from hockey.features import COLUMNS, Vocabulary
from hockey.forecast.chain import Rates
from hockey.forecast.ratings import Ratings
from hockey.game import Position

FORMAT = 2  # in format 1, the xG head also had a term for each goalie
SHIPPED = Path(__file__).parent / "shipped"

MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"
GRAPH = "network.onnx"
VOCABULARY = "vocabulary.json"
PLAYERS = "players.json"
RATES = "rates.json"
RATINGS = "ratings.json"
PROFILES = "profiles.npy"
SAMPLE = "sample.npz"
FILES = (WEIGHTS, GRAPH, VOCABULARY, PLAYERS, RATES, RATINGS, PROFILES, SAMPLE)

MIN_PROFILE_GAMES = 10  # with fewer, a likeness is mostly luck

Part = TypeVar("Part")


class Sizes(Struct, frozen=True):
    memory: int = 64  # the LSTM
    hidden: int = 64
    latents: tuple[int, int, int] = (16, 16, 16)  # z_s, z_a, z_r
    player: int = 16
    action: int = 16
    reward: int = 4
    shot_hidden: int = 64
    columns: int = len(COLUMNS)  # of a row, that the graph takes
    as_printed: bool = False  # the ladder of the paper's equations, which formats 1 and 2 have

    @property
    def state(self) -> int:
        return 2 * self.memory + 2

    @property
    def outputs(self) -> int:
        return 2 * self.latents[-1] + 2


class Outputs(NamedTuple):
    """The network's outputs for each play, in the order in which its graph packs them."""

    mean: Any  # [..., Z], of the posterior over z_r
    std: Any
    xg: Any  # [...]
    edge: Any

    @classmethod
    def of(cls, packed: Any) -> "Outputs":
        """Views of an array or a tensor."""
        z = packed.shape[-1] // 2 - 1
        return cls(packed[..., :z], packed[..., z:-2], packed[..., -2], packed[..., -1])


class State(NamedTuple):
    """A game's recurrent state, in the same way."""

    h: Any  # [..., memory], the LSTM's
    c: Any
    form: Any  # [...], shown so far
    edge: Any  # the latest

    @classmethod
    def of(cls, packed: Any) -> "State":
        return cls(*Outputs.of(packed))


class Training(Struct, frozen=True):
    """What a bundle was trained on."""

    games: int
    plays: int
    first_date: date | None
    last_date: date | None
    simulated: bool
    epochs: int
    seed: int
    parent: str | None = None  # the id of the bundle that it was fine-tuned from


class Versioned(Struct, frozen=True):
    format: int


class Manifest(Versioned, frozen=True):
    sizes: Sizes
    training: Training
    sha256: dict[str, str]


class KnownPlayer(Struct, frozen=True):
    """A player as of his latest game in training."""

    id: str
    name: str
    position: Position | None
    team_id: str
    team_abbrev: str
    team_name: str
    games: int
    last_date: date | None = None
    number: int | None = None

    @property
    def group(self) -> str:
        return {"D": "defence", "G": "goalie", None: "skater"}.get(self.position, "forward")


class Bundle:
    """The files are read and checked at once, so replacing the folder cannot mix two models."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not (path / MANIFEST).is_file():
            raise RinkcastError(f"{path}: not a model bundle, which is a folder with {MANIFEST}")
        self.files = {MANIFEST: self._read(MANIFEST)}
        version = self._decode(MANIFEST, Versioned).format
        if not 1 <= version <= FORMAT:
            raise RinkcastError(
                f"{path}: a bundle of format {version}, and this rinkcast reads formats 1 "
                f"to {FORMAT}; use the version that trained it, or train it again"
            )
        self.manifest = self._decode(MANIFEST, Manifest)
        for name in FILES:
            self.files[name] = self._read(name)
            if sha256(self.files[name]).hexdigest() != self.manifest.sha256.get(name):
                raise self._damaged(name, "it does not match the manifest's checksum")
        stated = self._decode(MANIFEST, dict)
        content = msgspec.json.encode([stated["sizes"], stated["sha256"]], order="sorted")
        self.id = sha256(content).hexdigest()[:12]
        if version < 3:
            sizes = replace(self.manifest.sizes, as_printed=True, columns=55)
            self.manifest = replace(self.manifest, sizes=sizes)

    @classmethod
    def open(cls, path: Path | None = None) -> "Bundle":
        """The bundle at `path`, or the shipped one."""
        return cls(path or SHIPPED)

    def _damaged(self, name: str, cause: object) -> RinkcastError:
        return RinkcastError(f"{self.path / name}: {cause}; the bundle is damaged, copy it again")

    def _read(self, name: str) -> bytes:
        try:
            return (self.path / name).read_bytes()
        except OSError as error:
            raise self._damaged(name, error.strerror) from error

    def _decode(self, name: str, kind: type[Part]) -> Part:
        try:
            return msgspec.json.decode(self.files[name], type=kind)
        except msgspec.DecodeError as error:
            raise self._damaged(name, error) from error

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self._decode(VOCABULARY, Vocabulary)

    @cached_property
    def rates(self) -> Rates:
        return self._decode(RATES, Rates)

    @cached_property
    def ratings(self) -> Ratings:
        return self._decode(RATINGS, Ratings)

    @cached_property
    def players(self) -> list[KnownPlayer]:
        return self._decode(PLAYERS, list[KnownPlayer])

    @cached_property
    def profiles(self) -> np.ndarray:
        """A unit vector for each of `players`, or zeros for one who never acted."""
        return np.load(io.BytesIO(self.files[PROFILES])).astype(np.float32)

    @cached_property
    def sample(self) -> dict[str, np.ndarray]:
        """`rows` and `state`, and the `outputs` and `new_state` that PyTorch gave for them."""
        return dict(np.load(io.BytesIO(self.files[SAMPLE])))

    def similar(self, player_id: str, count: int) -> list[tuple[KnownPlayer, float]]:
        """The players of his position group whose profiles are nearest, with their cosines."""
        index = next((i for i, player in enumerate(self.players) if player.id == player_id), None)
        if index is None or not self.profiles[index].any():
            raise RinkcastError(f"the model has no profile of player {player_id}")
        player, cosines = self.players[index], self.profiles @ self.profiles[index]
        enough = min(MIN_PROFILE_GAMES, player.games)
        peers = [
            (peer, min(1.0, float(cosine)))
            for peer, cosine in zip(self.players, cosines, strict=True)
            if peer is not player and peer.group == player.group and peer.games >= enough and cosine
        ]
        return sorted(peers, key=lambda pair: -pair[1])[:count]
