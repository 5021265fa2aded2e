"""What goes into output records beside the model's numbers."""

from functools import cache
from typing import Any

import numpy as np
from msgspec import Raw
from msgspec.structs import asdict

from engines.model import Model, Predictions
from hockey.forecast.chain import LIKELIEST
from hockey.game import Header, Play
from hockey.scoreboard import clock_face
from streaming.records import Chances, Score
from streaming.wire import encode


def kinds_of(play: Play | None, header: Header) -> list[Any]:
    """The kinds of record that a play can have."""
    if play is None:
        return []
    shot = header.has_xg(play.action, play.period)
    kinds = {"embedding": play.player is not None, "xg": shot, "forecast": True}
    return [kind for kind, has in kinds.items() if has]


@cache
def _layout(width: int) -> tuple[bytes, np.dtype]:
    """A msgpack list of so many floats, and its bytes by name."""
    zeros, cell = encode([0.0] * width), np.dtype([("tag", "u1"), ("number", ">f8")])
    head = len(zeros) - width * cell.itemsize
    return zeros, np.dtype([("head", f"V{head}"), ("cells", cell, (width,))])


def encode_rows(table: np.ndarray) -> list[Raw]:
    """What `encode` makes of each row's list, with no Python float made and freed on the way."""
    zeros, layout = _layout(table.shape[1])
    rows = np.frombuffer(bytearray(zeros) * len(table), layout)
    rows["cells"]["number"] = table
    return [*map(Raw, rows.view(f"V{len(zeros)}").tolist())]


class Numbers:
    """Predictions as Python's own numbers, converted a whole batch at a time.

    Unless they are rounded, they are for the wire alone, and each vector comes ready encoded.
    """

    def __init__(self, predictions: Predictions, decimals: int | None) -> None:
        def listed(array: np.ndarray) -> list[Any]:
            if decimals is not None:
                return array.astype(float).round(decimals).tolist()
            return encode_rows(array) if array.ndim == 2 else array.tolist()

        self.mean, self.std, self.xg = map(listed, predictions[:3])
        forecast = predictions.forecast
        self.draws = listed(forecast.draw)
        home, away = forecast.scores.reshape(-1, 2).T.tolist()
        likeliest = map(Score, home, away, listed(forecast.score_probs.ravel()))
        scores = [
            row if row[-1].chance > 0 else [score for score in row if score.chance > 0]
            for row in map(list, zip(*[likeliest] * LIKELIEST, strict=True))
        ]
        columns = [
            scores if name == "scores" else listed(getattr(forecast, name))
            for name in Chances.__struct_fields__
        ]
        self.chances: list[Any] = list(zip(*columns, strict=True))  # by row, those of `Chances`


class Captions:
    """What a header adds to records, so that a graphic needs no join."""

    def __init__(self, header: Header, model: Model) -> None:
        self.header, self.model_date = header, model.bundle.last_date(header)
        self.names: dict[str | None, str] = {player.id: player.name for player in header.roster}
        parts = {name: asdict(getattr(header, name)) for name in ("home", "away", "rules", "rink")}
        roster = [asdict(player) for player in header.roster]
        self.in_full = Raw(encode(asdict(header) | parts | {"roster": roster}))  # defaults and all

    def scoreline(self, period: int, clock: int, score: tuple[int, int]) -> tuple[Any, ...]:
        """The fields that `Scoreline` adds."""
        header = self.header
        name, left = clock_face(header.rules, period, clock)
        return period, clock, name, left, header.home.abbrev, header.away.abbrev, *score

    def about(self, play: Play, score: tuple[int, int]) -> tuple[Any, ...]:
        """Those, and the ones that `AboutPlay` adds."""
        facts = play.action, play.outcome, play.side, play.player, self.names.get(play.player)
        return *self.scoreline(play.period, play.clock, score), play.id, play.place, *facts
