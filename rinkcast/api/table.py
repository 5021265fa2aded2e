"""Scored games as a table with a row for each play."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engines.model import Model
from hockey.forecast.chain import LIKELIEST, MARGIN
from hockey.game import Game
from hockey.scoreboard import skaters, strength
from hockey.vocabulary import game_date
from streaming.records import ShotFacts
from streaming.scoring.offline import DECIMALS, run_games
from streaming.scoring.stretch import Round
from streaming.wire import VERSION

TEXT, WHOLE, REAL = pa.string(), pa.int32(), pa.float32()
MARGINS = [f"margin_{n}".replace("-", "minus_") for n in range(-MARGIN, MARGIN + 1)]
PLACES = [f"score_{place + 1}" for place in range(LIKELIEST)]
OWN_FIELDS = (
    *("period", "clock", "rank", "action", "outcome", "side", "player", "opponent"),
    *("home_skaters", "away_skaters"),
)


def schema(model: Model) -> pa.Schema:
    """Some programs count columns, so each keeps its place, and new ones go last."""
    latents = range(model.bundle.manifest.sizes.latents[-1])
    vectors = [f"{part}_{n}" for part in ("mean", "std") for n in latents]
    runs = [
        (WHOLE, "version"),
        (TEXT, "model game play"),
        (WHOLE, "period clock rank"),
        (TEXT, "period_name time_left home away"),
        (WHOLE, "home_score away_score"),
        (TEXT, "action outcome side player player_name"),
        (REAL, "xg home_xg away_xg x y"),
        (TEXT, "strength skaters shot_type goalie goalie_name"),
        (REAL, "home_win overtime margin"),
        (pa.bool_(), "known"),
        *(run for s in PLACES for run in [(WHOLE, f"{s}_home {s}_away"), (REAL, f"{s}_chance")]),
        (REAL, " ".join(MARGINS + vectors)),
        (pa.date32(), "date"),
        (TEXT, "team opposing_team position opponent opponent_name"),
        (WHOLE, "home_skaters away_skaters"),
        (REAL, "home_win_added win_added draw draw_added"),
        (TEXT, "league assist_1 assist_1_name assist_2 assist_2_name"),
    ]
    return pa.schema([(name, kind) for kind, names in runs for name in names.split()])


def play_tables(games: Iterable[Game], model: Model) -> Iterator[pa.Table]:
    """A few games at a time. There is always at least one table."""
    layout, empty = schema(model), True
    for round in run_games(games, model):
        yield _Columns(round, model, layout).table()
        empty = False
    if empty:
        yield layout.empty_table()


class _Columns:
    def __init__(self, round: Round, model: Model, layout: pa.Schema) -> None:
        self._stretches, self._predictions = round
        self._model, self._layout = model, layout
        self._plays = [play for stretch in round.stretches for play in stretch.plays]
        # The engine has a row for each game's opening too.
        self._rows = np.concatenate(
            [np.arange(one.until - len(one.plays), one.until) for one in round.stretches]
        )
        lengths = [len(one.plays) for one in round.stretches]
        self._games = np.repeat(np.arange(len(lengths)), lengths)
        self._firsts = [*accumulate(lengths, initial=0)]
        self._made: dict[str, pa.Array] = {}

    def table(self) -> pa.Table:
        self._of_games()
        self._of_plays()
        self._captions()
        self._shots()
        self._forecasts()
        self._embeddings()
        return pa.table([self._made[name] for name in self._layout.names], self._layout)

    def _add(self, name: str, values: Any, missing: np.ndarray | None = None) -> pa.Array:
        self._made[name] = pa.array(values, self._layout.field(name).type, mask=missing)
        return self._made[name]

    def _add_numbers(
        self, names: list[str], numbers: np.ndarray, missing: np.ndarray | None = None
    ) -> None:
        for name, column in zip(
            names, _rounded(numbers[self._rows]).T.astype(np.float32, order="C"), strict=True
        ):
            self._add(name, column, missing)

    def _of_games(self) -> None:
        headers = [stretch.captions.header for stretch in self._stretches]
        for name, values in {
            "version": [VERSION] * len(headers),
            "model": [self._model.id] * len(headers),
            "game": [stretch.game.id for stretch in self._stretches],
            "home": [header.home.abbrev for header in headers],
            "away": [header.away.abbrev for header in headers],
            "date": [*map(game_date, headers)],
            "league": [header.league for header in headers],
        }.items():
            self._made[name] = self._add(name, values).take(self._games)

    def _of_plays(self) -> None:
        plays, made = self._plays, self._made
        for name in OWN_FIELDS:
            self._add(name, [*map(attrgetter(name), plays)])
        self._add("play", [play.id for play in plays])
        self._add("strength", [play.side and strength(play) for play in plays])
        self._add("skaters", [*map(skaters, plays)])
        at_home = pc.equal(made["side"], "home")
        made["team"] = pc.if_else(at_home, made["home"], made["away"])
        made["opposing_team"] = pc.if_else(at_home, made["away"], made["home"])

    def _captions(self) -> None:
        """What a play's header and scoreboard say of it."""
        columns: defaultdict[str, list[Any]] = defaultdict(list)
        goals = {}
        for stretch, first in zip(self._stretches, self._firsts, strict=False):
            plays, captions = stretch.plays, stretch.captions
            header, name_of = captions.header, captions.names.get
            roster: dict[str | None, Any] = {one.id: one.position for one in header.roster}
            faces = [captions.faces[play.period, play.clock] for play in plays]
            spot = attrgetter("x", "y") if header.rink.is_standard else header.spot
            spots = [*map(spot, plays)]
            for names, pairs in (
                (("period_name", "time_left"), faces),
                (("home_score", "away_score"), stretch.scores),
                (("x", "y"), spots),
            ):
                for at, name in enumerate(names):
                    columns[name] += map(itemgetter(at), pairs)
            columns["position"] += [roster.get(play.player) for play in plays]
            columns["player_name"] += [name_of(play.player) for play in plays]
            columns["opponent_name"] += [name_of(play.opponent) for play in plays]
            for row, play in enumerate(plays, first):
                if play.assists:
                    one, two, *_ = *play.assists, None
                    goals[row] = one, name_of(one), two, name_of(two)
        for name, values in columns.items():
            self._add(name, values)
        parts = "assist_1", "assist_1_name", "assist_2", "assist_2_name"
        assists = {name: [one[at] for one in goals.values()] for at, name in enumerate(parts)}
        self._add_sparse([*goals], assists)

    def _add_sparse(self, rows: Any, columns: dict[str, list[Any]]) -> None:
        """Null but in these rows."""
        places = np.full(len(self._rows), -1)
        places[rows] = np.arange(len(rows))
        index = pa.array(places, mask=places < 0)
        for name, values in columns.items():
            self._made[name] = self._add(name, values).take(index)

    def _shots(self) -> None:
        shots = {row: shot for stretch in self._stretches for row, shot in stretch.shots.items()}
        names = set(ShotFacts.__struct_fields__) - self._made.keys()
        own = {name: [*map(attrgetter(name), shots.values())] for name in names}
        self._add_sparse(self._rows.searchsorted([*shots]), own)

    def _forecasts(self) -> None:
        forecast, rows = self._predictions.forecast, self._rows
        names = ["home_win", "overtime", "margin", "draw"]
        self._add_numbers(names, np.column_stack([getattr(forecast, name) for name in names]))
        self._add_numbers(MARGINS, forecast.margin_probs)
        for at, place in enumerate(PLACES):
            chances = _rounded(forecast.score_probs[rows, at])
            home, away = forecast.scores[rows, at].T
            for name, values in {"home": home, "away": away, "chance": chances}.items():
                self._add(f"{place}_{name}", values, chances <= 0)
        win, draw = (
            np.diff(_rounded(part))[rows - 1] for part in (forecast.home_win, forecast.draw)
        )
        self._add("home_win_added", win)
        self._add("draw_added", draw)
        at_home = pc.equal(self._made["side"], "home")
        self._made["win_added"] = pc.if_else(at_home, win, -win - draw).cast(REAL)

    def _embeddings(self) -> None:
        read = self._model.actions
        known = self._add(
            "known",
            [
                play.player in players if play.player and play.action in read else None
                for stretch in self._stretches
                for players in [stretch.features.players]
                for play in stretch.plays
            ],
        )
        missing = known.is_null().to_numpy(zero_copy_only=False)
        for part in ("mean", "std"):
            numbers = getattr(self._predictions, part)
            self._add_numbers([f"{part}_{n}" for n in range(numbers.shape[1])], numbers, missing)


def _rounded(numbers: np.ndarray) -> np.ndarray:
    return numbers.astype(float).round(DECIMALS)
