"""A model bundle: the folder that the trainer writes and every engine reads. It holds no pickle."""

import io
from collections.abc import Mapping
from datetime import date
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from engines import earlier
from engines.players import KnownPlayer, regulars
from engines.profiles import GROUPS, Likeness, Profiles, Usual, nearest
from hockey.errors import RinkcastError
from hockey.features import COLUMNS
from hockey.files import write_folder
from hockey.forecast.chain import Rates
from hockey.forecast.history import History
from hockey.forecast.ratings import Ratings
from hockey.game import NHL, Header
from hockey.vocabulary import Vocabulary

FORMAT = 3
SHIPPED = Path(__file__).parent / "shipped"

MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"
GRAPH = "network.onnx"
SCORERS_GRAPH = "scorers.onnx"
STYLES_GRAPH = "styles.onnx"
METRIC_GRAPH = "metric.onnx"
VOCABULARY = "vocabulary.json"
PLAYERS = "players.json"
RATES = "rates.json"
RATINGS = "ratings.json"
HISTORY = "history.npz"
PROFILES = "profiles.npz"
SAMPLE = "sample.npz"
EARLIER_PROFILES = "profiles.npy"
IN_ALL_FORMATS = (WEIGHTS, GRAPH, VOCABULARY, PLAYERS, RATES, RATINGS, SAMPLE)
FILES = (*IN_ALL_FORMATS, SCORERS_GRAPH, STYLES_GRAPH, METRIC_GRAPH, HISTORY, PROFILES)


class Sizes(Struct, frozen=True):
    memory: int = 64  # the LSTM
    hidden: int = 64
    latents: tuple[int, int, int] = (16, 16, 16)  # z_s, z_a, z_r
    player: int = 16
    action: int = 16
    reward: int = 4
    shot_hidden: int = 64
    styles: int = 64  # the soft counts of a play
    profile: int = 48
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
    unseen: tuple[str, ...] = ()  # games that only its ratings and profiles have, to be judged on


class Versioned(Struct, frozen=True):
    format: int


class Manifest(Versioned, frozen=True):
    sizes: Sizes
    training: Training
    sha256: dict[str, str]


class Bundle:
    """The files are read and checked at once, so replacing the folder cannot mix two models."""

    def __init__(self, path: Path, files: Mapping[str, bytes] | None = None) -> None:
        """With `files`, the path is only what errors call it."""
        self.path, self._given = path, files
        if files is None and not (path / MANIFEST).is_file():
            raise RinkcastError(f"{path}: not a model bundle, which is a folder with {MANIFEST}")
        self.files = {MANIFEST: self._read(MANIFEST)}
        version = self._decode(MANIFEST, Versioned).format
        if not 1 <= version <= FORMAT:
            raise RinkcastError(
                f"{path}: a bundle of format {version}, and this rinkcast reads formats 1 "
                f"to {FORMAT}; use the version that trained it, or train it again"
            )
        self.manifest = self._decode(MANIFEST, Manifest)
        self.is_earlier = version < 3
        for name in (*IN_ALL_FORMATS, EARLIER_PROFILES) if self.is_earlier else FILES:
            self.files[name] = self._read(name)
            if sha256(self.files[name]).hexdigest() != self.manifest.sha256.get(name):
                raise self._damaged(name, "it does not match the manifest's checksum")
        stated = self._decode(MANIFEST, dict)
        content = msgspec.json.encode([stated["sizes"], stated["sha256"]], order="sorted")
        self.id = sha256(content).hexdigest()[:12]
        if self.is_earlier:
            sizes = replace(self.manifest.sizes, as_printed=True, columns=earlier.COLUMNS)
            self.manifest = replace(self.manifest, sizes=sizes)

    @classmethod
    def open(cls, path: Path | None = None) -> "Bundle":
        """The bundle at `path`, or the shipped one."""
        return cls(path or SHIPPED)

    def save(self, path: Path) -> None:
        write_folder(path, self.files)

    def _damaged(self, name: str, cause: object) -> RinkcastError:
        return RinkcastError(f"{self.path / name}: {cause}; the bundle is damaged, copy it again")

    def _read(self, name: str) -> bytes:
        try:
            return (self.path / name).read_bytes() if self._given is None else self._given[name]
        except KeyError:
            raise self._damaged(name, "it is missing") from None
        except OSError as error:
            raise self._damaged(name, error.strerror) from error

    def _decode[Part](self, name: str, kind: type[Part]) -> Part:
        try:
            return msgspec.json.decode(self.files[name], type=kind)
        except msgspec.DecodeError as error:
            raise self._damaged(name, error) from error

    def _arrays(self, name: str) -> dict[str, np.ndarray]:
        return dict(np.load(io.BytesIO(self.files[name])))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        if self.is_earlier:
            games = self.manifest.training.games
            return earlier.vocabulary(self.files[VOCABULARY], self.players, games)
        return self._decode(VOCABULARY, Vocabulary)

    @cached_property
    def rates(self) -> list[Rates]:
        """By a league's index. The first are for one that the model has never seen."""
        if self.is_earlier:
            return [self._decode(RATES, Rates)] * 2
        return self._decode(RATES, list[Rates])

    @cached_property
    def histories(self) -> list[History]:
        """In the same way."""
        if self.is_earlier:
            return [History(), History(earlier.ratings(self.files[RATINGS]))]
        histories = [*map(History, self._decode(RATINGS, list[Ratings]))]
        arrays = self._arrays(HISTORY)
        for index, history in enumerate(histories):
            history.unpack(arrays, str(index))
        return histories

    @cached_property
    def players(self) -> list[KnownPlayer]:
        if self.is_earlier:
            return earlier.players(self.files[PLAYERS])
        return self._decode(PLAYERS, list[KnownPlayer])

    @cached_property
    def _styles(self) -> dict[str, np.ndarray]:
        if self.is_earlier:
            return earlier.profiles(self.files[EARLIER_PROFILES])
        return self._arrays(PROFILES)

    @cached_property
    def profiles(self) -> Profiles:
        """Of `players`."""
        return Profiles(*(self._styles[name].astype(np.float32) for name in Profiles._fields))

    @property
    def usual(self) -> Usual:
        return {
            (league.name, group): self._styles[name]
            for league in self.vocabulary.leagues
            for group in GROUPS
            if (name := f"{league.index}.{group}") in self._styles
        }

    @cached_property
    def sample(self) -> dict[str, np.ndarray]:
        """`rows` and `state`, and the `outputs` and `new_state` that PyTorch gave for them."""
        return self._arrays(SAMPLE)

    def last_date(self, header: Header | None = None) -> date | None:
        """Of the latest game that it knows: in this game's league, or else in any."""
        leagues = [self.vocabulary.league_of(header)] if header else self.vocabulary.leagues
        return max((one.seasons[-1].last for one in leagues if one and one.seasons), default=None)

    def league_of(self, header: Header) -> str | None:
        """The name under which the model knows this game's ids; "" if its games named none."""
        league = self.vocabulary.league_of(header)
        return league.name if league else None

    def player(self, id: str, league: str | None = None) -> KnownPlayer:
        """Without a league, the NHL's player of that id, or else any."""
        found = [one for one in self.players if one.id == id and league in (None, one.league)]
        if not found:
            raise RinkcastError(f"the model has no profile of player {id}")
        return max(found, key=lambda one: one.league == NHL)

    def similar(self, id: str, count: int, league: str | None = None) -> list[Likeness]:
        at = self.players.index(player := self.player(id, league))
        return self.like(player, self.profiles.vectors[at], self.profiles.excess[at], count)

    def like(
        self, player: KnownPlayer, vector: np.ndarray, excess: np.ndarray, count: int
    ) -> list[Likeness]:
        """The current regulars of his league and position whose profiles are nearest to this."""
        if player.group == "goalie":
            return []
        current = {one.id for one in regulars(self.players, player.league)} - {player.id}
        peers = [
            at
            for at, one in enumerate(self.players)
            if one.id in current and (one.league, one.group) == (player.league, player.group)
        ]
        theirs = Profiles(*(part[peers] for part in self.profiles))
        return nearest(vector, excess, [self.players[at] for at in peers], theirs, count)
