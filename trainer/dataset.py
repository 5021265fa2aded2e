"""Games as arrays of feature rows, with the labels that only hindsight gives."""

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hockey.features import COLUMN, COLUMNS, Features, as_array
from hockey.game import FACEOFF, NHL, SHOT, Game, Header
from hockey.lineup import TONIGHT
from hockey.parts import Parts
from hockey.vocabulary import UNKNOWN, UNNAMED, League, Season, Vocabulary, game_date, season_of

RARE_ACTION = 1e-5  # of all plays: too few to learn anything from
# Of the plays, and more of the faceoffs: those after which the next scorer is learned.
EVERY_PLAY, EVERY_FACEOFF = 12, 2


class Moment(NamedTuple):
    row: int
    now: int
    tonight: np.ndarray  # [2, seats, TONIGHT]


@dataclass
class Example:
    """One game. Its first row is the opening, and actions outside the vocabulary have none."""

    id: str
    header: Header
    rows: np.ndarray  # float32 [T, COLUMNS]
    lineups: np.ndarray  # [2, R]: all who are listed or act, away then home, padded with UNKNOWN
    score: tuple[int, int] | None  # final, home and away; None if the game is not over
    parts: Parts
    moments: list[Moment]

    def column(self, name: str) -> np.ndarray:
        return self.rows[:, COLUMN[name]]

    @property
    def league(self) -> int:
        return int(self.rows[0, COLUMN["league"]])

    @property
    def roster(self) -> np.ndarray:
        return np.setdiff1d(self.lineups, [UNKNOWN])

    @property
    def regulation_lead(self) -> int:
        """The home team's, before any overtime."""
        last = self.rows[-1]
        lead = last[COLUMN["home_goals"]] - last[COLUMN["away_goals"]]
        return 0 if last[COLUMN["overtime"]] else int(lead)


class Batch(NamedTuple):
    """Whole games, time first. Padding follows a game's end, where no state is kept."""

    rows: Tensor  # [T, B, COLUMNS]
    real: Tensor  # [T, B], False on padding
    lineups: Tensor  # [B, 2, R]
    examples: Sequence[Example]

    def candidates(self, plays: Tensor) -> Tensor:
        """[N, R]: the acting team's players, for indices into the flattened rows."""
        home = self.rows.flatten(0, 1)[plays, COLUMN["side"]] > 0
        return self.lineups[plays % len(self.lineups), home.long()]


def fixture(game: Game) -> str:
    """The same for one game from any source, whatever id that gives it."""
    header = game.header
    return f"{header.date} {header.league or NHL} {header.away.id} {header.home.id}"


def learn_vocabulary(games: Sequence[Game], known: Vocabulary | None = None) -> Vocabulary:
    """What these games hold. Anything in `known` keeps its index."""
    known = known or Vocabulary([], [], [])
    actions: Counter[str] = Counter()
    shot_types: Counter[str] = Counter()
    for game in games:
        actions.update(play.action for play in game.plays)
        shot_types.update(p.detail for p in game.plays if p.action == SHOT and p.detail)
    rare = RARE_ACTION * actions.total()

    def extended(old: list[str], new: list[str]) -> list[str]:
        return list(dict.fromkeys(old + new))

    vocabulary = Vocabulary(
        actions=extended(known.actions, [SHOT, *sorted(a for a in actions if actions[a] > rare)]),
        shot_types=extended(known.shot_types, [name for name, _ in shot_types.most_common()]),
        leagues=deepcopy(known.leagues),
    )
    # Named leagues first, so that a game which names none can be told to be one of theirs.
    for game in sorted(games, key=lambda game: not game.header.league):
        _enrol(vocabulary, game)
    return vocabulary


def _enrol(vocabulary: Vocabulary, game: Game) -> None:
    header = game.header
    league = vocabulary.league_of(header)
    if not (league and (header.league or league.matches(header))):
        league = vocabulary.league(name := header.league or UNNAMED)
        if league is None:
            league = League(name, len(vocabulary.leagues) + 1, {}, {}, [])
            vocabulary.leagues.append(league)
    for team in header.home, header.away:
        names = {*league.teams.get(team.id, ()), team.abbrev.lower(), team.name.lower()}
        league.teams[team.id] = sorted(names)
    named = {id for play in game.plays for id in (play.player, play.goalie) if id}
    for id in sorted(named.union(player.id for player in header.roster) - league.players.keys()):
        league.players[id] = vocabulary.player_count
    if day := game_date(header):
        season = next((s for s in league.seasons if season_of(s.last) == season_of(day)), None)
        if season is None:
            season = Season(vocabulary.season_count, day, day, 0)
            league.seasons = sorted([*league.seasons, season], key=lambda one: one.first)
        season.first, season.last = min(season.first, day), max(season.last, day)
        season.games += 1


def to_example(game: Game, vocabulary: Vocabulary) -> Example:
    features = Features(game.header, vocabulary)
    steps, moments, read = [features.opening()], [], []
    for play in game.plays:
        row = features.step(play)
        read.append(play.action in vocabulary.action_index)
        if read[-1]:
            every = EVERY_FACEOFF if play.action == FACEOFF else EVERY_PLAY
            if len(steps) % every == 1 and features.may_score:
                tonight = features.lineup.table[..., : len(TONIGHT)].copy()
                moments.append(Moment(len(steps), features.now, tonight))
            steps.append(row)
    rows, index = as_array(steps), vocabulary.players_in(game.header)
    teams = [
        np.union1d(
            rows[(rows[:, COLUMN["side"]] > 0) == (side == "home"), COLUMN["player"]],
            [index.get(player.id, UNKNOWN) for player in game.header.roster if player.side == side],
        )
        for side in ("away", "home")
    ]
    lineups = _padded([team[team != UNKNOWN] for team in teams])
    board, parts = features.board, Parts.of(game, np.array(read, bool))
    score = board.score if board.over else None
    return Example(game.id, game.header, rows, lineups, score, parts, moments)


def _padded(lists: Sequence[np.ndarray]) -> np.ndarray:
    table = np.zeros((len(lists), max(1, *map(len, lists))), np.int64)
    for row, indices in zip(table, lists, strict=True):
        row[: len(indices)] = indices
    return table


def collate(examples: Sequence[Example]) -> Batch:
    length = max(len(example.rows) for example in examples)
    rows = np.zeros((length, len(examples), len(COLUMNS)), np.float32)
    for index, example in enumerate(examples):
        rows[: len(example.rows), index] = example.rows
    lineups = _padded([team for example in examples for team in example.lineups])
    arrays = rows, rows[..., COLUMN["action"]] != UNKNOWN, lineups.reshape(len(examples), 2, -1)
    return Batch._make([*map(torch.from_numpy, arrays), examples])


class GameBatches:
    """Batches of games of like length. Each pass draws a new order from torch's generator."""

    def __init__(self, examples: Sequence[Example], size: int, shuffle: bool = True) -> None:
        self.examples, self.size, self.shuffle = examples, size, shuffle

    def __len__(self) -> int:
        return -(-len(self.examples) // self.size)

    def __iter__(self) -> Iterator[Batch]:
        lengths = torch.tensor([float(len(example.rows)) for example in self.examples])
        if self.shuffle:
            lengths *= 1 + 0.1 * torch.rand(len(lengths))
        groups = lengths.argsort(stable=True).tensor_split(len(self))
        for index in torch.randperm(len(self)) if self.shuffle else range(len(self)):
            yield collate([self.examples[game] for game in groups[index].tolist()])


class Shuffled:
    """Batches of the rows of a NamedTuple of tensors, in a new order at each pass."""

    def __init__(self, columns: Any, size: int) -> None:
        self.columns, self.size = columns, size

    def __len__(self) -> int:
        return -(-len(self.columns[0]) // self.size)

    def __iter__(self) -> Iterator[Any]:
        for batch in torch.randperm(len(self.columns[0])).tensor_split(len(self)):
            yield self.columns._make(column[batch] for column in self.columns)
