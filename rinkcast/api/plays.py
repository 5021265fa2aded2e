"""Scored games as a table with a row for each play. Its columns are read off the records."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import inspect
from threadpoolctl import threadpool_limits

from engines.model import Model
from hockey.feeds import read_games
from hockey.forecast.chain import LIKELIEST, MARGIN
from hockey.forecast.odds import all_with_odds, read_odds
from hockey.game import Game, other
from hockey.scoreboard import skaters, strength
from hockey.vocabulary import game_date
from rinkcast.api import PathLike, Paths, as_path, as_paths, log_as_a_library
from streaming.records import (
    AboutPlay,
    Chances,
    ForecastRecord,
    PlayRecord,
    Score,
    ShotFacts,
)
from streaming.scoring.offline import score_games

TEXT, WHOLE, REAL = pa.string(), pa.int32(), pa.float32()
ARROW: dict[Any, pa.DataType] = {
    inspect.StrType: TEXT,
    inspect.IntType: WHOLE,
    inspect.FloatType: REAL,
}
MARGINS = [f"margin_{n}".replace("-", "minus_") for n in range(-MARGIN, MARGIN + 1)]
# What the plays themselves tell, which no record has for every one of them.
OF_PLAYS = {
    "x": REAL,
    "y": REAL,
    "strength": TEXT,
    "skaters": TEXT,
    "date": pa.date32(),
    **dict.fromkeys(("team", "opposing_team", "position", "opponent", "opponent_name"), TEXT),
    **dict.fromkeys(("home_skaters", "away_skaters"), WHOLE),
    **dict.fromkeys(("home_win_added", "win_added", "draw", "draw_added"), REAL),
    **dict.fromkeys(("league", "assist_1", "assist_1_name", "assist_2", "assist_2_name"), TEXT),
}


def score(paths: Paths, model: PathLike | None = None, odds: PathLike | None = None) -> pa.Table:
    """A row for each play of the games in these files or folders, in game order.

    `model` is a bundle's folder, and `odds` a table of pregame odds.
    """
    log_as_a_library()
    table = as_path(odds)
    games = all_with_odds(read_games(as_paths(paths)), read_odds(table) if table else {})
    with threadpool_limits(1, "blas"):  # as in the command: the forecast's matrices are small
        return pa.concat_tables(play_tables(games, Model.load(as_path(model)))).combine_chunks()


def play_tables(games: Iterable[Game], model: Model) -> Iterator[pa.Table]:
    """The same a few games at a time. There is always at least one table."""
    for batch, records in score_games(games, model):
        by_kind: dict[str, dict[tuple[str, str], Any]] = {"forecast": {}, "xg": {}, "embedding": {}}
        for record in records:
            by_kind[record.kind][record.game, record.play] = record
        forecasts: list[ForecastRecord] = list(by_kind["forecast"].values())
        shots, embeddings = (
            list(map(by_kind[kind].get, by_kind["forecast"])) for kind in ("xg", "embedding")
        )
        columns = _columns(AboutPlay, forecasts, without=("kind", "run", "rev"))
        columns["rank"] = pa.array([record.order[2] for record in forecasts], WHOLE)
        columns |= _columns(ShotFacts, shots) | _columns(Chances, forecasts)
        for place in range(LIKELIEST):
            scores = [one.scores[place] if place < len(one.scores) else None for one in forecasts]
            columns |= {f"score_{place + 1}_{k}": v for k, v in _columns(Score, scores).items()}
        columns |= _spread(forecasts, "margin_probs", MARGINS)
        columns["known"] = pa.array([record and record.known for record in embeddings], pa.bool_())
        for field in ("mean", "std"):
            names = [f"{field}_{n}" for n in range(model.bundle.manifest.sizes.latents[-1])]
            columns |= _spread(embeddings, field, names)
        chances = map(attrgetter("home_win", "draw"), forecasts)
        rows = list(chain.from_iterable(_of_plays(game, chances, model) for game in batch))
        for index, (name, kind) in enumerate(OF_PLAYS.items()):
            columns[name] = pa.array([row[index] for row in rows], kind)
        yield pa.table(_in_order(columns))


def _in_order(columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """Some programs count columns, so each keeps its place, and new ones go last."""
    names = list(columns)
    start = ["version", "model", "game", "play", "period", "clock", "rank"]
    names.insert(names.index("score_1_home"), names.pop(names.index("known")))
    return {name: columns[name] for name in start + names}


def _columns(
    kind: type, records: Sequence[Any], without: Sequence[str] = ()
) -> dict[str, pa.Array]:
    """One for each plain field of a struct. A record that is None gives nulls."""
    columns = {}
    info: Any = inspect.type_info(kind)
    for field in info.fields:
        part = field.type.types[0] if isinstance(field.type, inspect.UnionType) else field.type
        arrow = ARROW.get(type(part))
        if isinstance(part, inspect.LiteralType):
            arrow = TEXT if isinstance(part.values[0], str) else WHOLE
        if arrow and field.name not in without:
            get = attrgetter(field.name)
            columns[field.name] = pa.array([record and get(record) for record in records], arrow)
    return columns


def _spread(
    records: Sequence[PlayRecord | None], field: str, names: list[str]
) -> dict[str, pa.Array]:
    """A list of numbers, as a column for each."""
    missing = np.array([record is None for record in records], bool)
    numbers = np.zeros((len(names), len(records)), np.float32)
    flat = chain.from_iterable(getattr(record, field) for record in records if record)
    numbers.T[~missing] = np.fromiter(flat, np.float32).reshape(-1, len(names))
    return {name: pa.array(row, mask=missing) for name, row in zip(names, numbers, strict=True)}


def _of_plays(game: Game, chances: Iterator[Any], model: Model) -> Iterator[tuple[Any, ...]]:
    header, day = game.header, game_date(game.header)
    roster: dict[str | None, Any] = {player.id: player for player in header.roster}
    names = {id: player.name for id, player in roster.items()}
    opening = model.predict_game(header).forecast
    before = float(opening.home_win[0]), float(opening.draw[0])
    for play, (win, draw) in zip(game.plays, chances, strict=False):
        side, added, draw_added, before = play.side, win - before[0], draw - before[1], (win, draw)
        first, second, *_ = *play.assists, None, None
        player = roster.get(play.player)
        yield (
            *(*header.spot(play), side and strength(play), skaters(play), day),
            side and getattr(header, side).abbrev,
            side and getattr(header, other(side)).abbrev,
            *(player and player.position, play.opponent, names.get(play.opponent)),
            *(play.home_skaters, play.away_skaters, added),
            side and (added if side == "home" else -added - draw_added),
            *(draw, draw_added, header.league, first, names.get(first), second, names.get(second)),
        )
