"""Whole games through the scorer, with no Kafka. `run` and `rev` are 0."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import attrgetter

import msgspec

from engines.model import Model
from hockey.game import Game
from streaming import wire
from streaming.records import AnyOutput, Changes
from streaming.scoring.game_state import GameState
from streaming.scoring.packing import Packed, Packer
from streaming.scoring.scorer import Scorer
from streaming.scoring.stretch import Round

DECIMALS = 6
ROWS_AT_ONCE = 8192


def run_games(games: Iterable[Game], model: Model) -> Iterator[Round]:
    """A few games at a time. Each is one stretch."""
    scorer = Scorer(model, DECIMALS, live=False)
    for game in games:
        changes = Changes(wire.VERSION, game.id, 0, game.header, tuple(game.plays))
        scorer.apply(GameState(game.id, 0), changes, rev=0)
        if scorer.rows >= ROWS_AT_ONCE:
            yield from scorer.run()
    yield from scorer.run()


def score_games(games: Iterable[Game], model: Model) -> Iterator[list[AnyOutput]]:
    """The records of each game's plays, in game order."""
    packer = Packer(model, DECIMALS)
    for round in run_games(games, model):
        for _, kinds in groupby(packer.plays(round), attrgetter("game")):
            records = chain.from_iterable(map(Packed.records, kinds))
            yield sorted(records, key=attrgetter("order", "play"))


def json_lines(games: Iterable[Game], model: Model) -> Iterator[bytes]:
    return map(msgspec.json.Encoder().encode_lines, score_games(games, model))
