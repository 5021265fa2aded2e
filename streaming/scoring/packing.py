"""The engine's work as encoded records.

A play's records are put together from pieces of msgpack: what they all say of the play is encoded
once, and the numbers a column at a time. Every piece's fields are read off the records' structs.
"""

from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import Any, NamedTuple

import msgpack
import numpy as np

from engines.model import Model
from hockey.forecast.chain import LIKELIEST, MARGIN, Forecast
from streaming import wire
from streaming.records import (
    KINDS,
    AnyOutput,
    GameRecord,
    NextScorer,
    Retraction,
    Score,
    Shootout,
)
from streaming.scoring.captions import FORECAST, Remarks
from streaming.scoring.columns import Template
from streaming.scoring.stretch import Round, Stretch
from streaming.wire import EPOCH, VERSION, encode


class Packed(NamedTuple):
    """Encoded records of one kind and game, in order."""

    kind: str
    game: str | None
    values: list[bytes]

    @classmethod
    def of(cls, record: AnyOutput) -> Packed:
        return cls(record.kind, record.game, [encode(record)])

    def records(self) -> list[AnyOutput]:
        return [wire.decode_output(KINDS[self.kind][1], value) for value in self.values]


def _fields(part: Any) -> bytes:
    """Without the header of a map of fewer than 16."""
    return encode(part)[1:]


def _opening(kind: str) -> bytes:
    header: bytes = msgpack.Packer().pack_map_header(len(KINDS[kind][0].__struct_fields__))
    return header + _fields({"version": VERSION, "kind": kind})


EMBEDDING, XG, FORECAST_OPENING = map(_opening, ("embedding", "xg", "forecast"))
KNOWN = [_fields({"known": known}) for known in (False, True)]
NO_REMARKS = _fields(Remarks(None, None, None))
ABOUT_HEADER = 3  # bytes, as it has over 15 fields


class Packer:
    def __init__(self, model: Model, decimals: int | None) -> None:
        """Numbers go out in the engine's single precision, or else rounded to `decimals`."""
        self._model, self._decimals = model, decimals
        vector = [float] * model.bundle.manifest.sizes.latents[-1]
        shapes: dict[str, Any] = dict.fromkeys(FORECAST, float)
        shapes["margin_probs"] = [float] * (2 * MARGIN + 1)
        shapes["scores"] = [{"home": int, "away": int, "chance": float}] * LIKELIEST
        self._forecast = Template(shapes, decimals is not None)
        self._posterior = Template({"mean": vector, "std": vector}, decimals is not None)

    def rounded(self, numbers: np.ndarray) -> np.ndarray:
        if self._decimals is None:
            return numbers.astype(np.float32, copy=False)
        return numbers.astype(float).round(self._decimals)

    def plays(self, round: Round) -> Iterator[Packed]:
        mean, std, _, forecast = round.predictions
        columns = (
            forecast.score_probs if n == "scores" else getattr(forecast, n) for n in FORECAST
        )
        numbers = self.rounded(np.column_stack([*columns]))
        chances = self._forecast.fill(numbers, forecast.scores.reshape(len(numbers), -1))
        for row in np.flatnonzero(numbers[:, -2] <= 0).tolist():  # fewer scores are possible
            chances[row] = _fields(self._chances(forecast, row))
        posteriors = self._posterior.fill(self.rounded(np.concatenate([mean, std], 1)))
        for stretch in round.stretches:
            yield from map(Packed.of, stretch.retractions)
            if stretch.revs:
                yield from self._of_stretch(stretch, chances, posteriors)

    def _of_stretch(
        self, stretch: Stretch, chances: list[bytes], posteriors: list[bytes]
    ) -> Iterator[Packed]:
        game, model, rows, join = stretch.game, self._model, stretch.published, b"".join
        read, known, remarks = model.actions, stretch.features.players, stretch.captions.remarks
        plays, abouts = stretch.captioned(model.id)
        embeddings, xg, forecasts = [], [], []
        for row, play, whole in zip(rows, plays, map(encode, abouts), strict=True):
            about = whole[ABOUT_HEADER:]
            if play.player is None:
                pass
            elif play.action in read:
                embeddings.append(
                    join((EMBEDDING, about, KNOWN[play.player in known], posteriors[row]))
                )
            elif (rev := stretch.revs[row - rows.start]) >= EPOCH:
                # This model passes over the action, but an earlier one may have published it.
                stamp = game.id, game.run, model.id, rev
                embeddings.append(encode(Retraction(VERSION, "embedding", *stamp, play.id, True)))
            if row in stretch.shots:
                xg.append(join((XG, about, _fields(stretch.shots[row]))))
            plain = play.opponent is None and play.minutes is None and play.outcome != "goal"
            last = NO_REMARKS if plain else _fields(remarks(play))
            forecasts.append(join((FORECAST_OPENING, about, chances[row], last)))
        for kind, values in (("embedding", embeddings), ("xg", xg), ("forecast", forecasts)):
            if values:
                yield Packed(kind, game.id, values)

    def _chances(self, forecast: Forecast, row: int) -> dict[str, Any]:
        parts = [forecast.score_probs if n == "scores" else getattr(forecast, n) for n in FORECAST]
        chances = {
            n: self.rounded(part[row]).tolist() for n, part in zip(FORECAST, parts, strict=True)
        }
        scores = zip(forecast.scores[row].tolist(), chances["scores"], strict=True)
        return chances | {"scores": [Score(home, away, p) for (home, away), p in scores if p > 0]}

    def standing(
        self, stretch: Stretch, forecast: Forecast, scorers: Iterable[tuple[str, float]]
    ) -> Packed:
        game, board, captions = stretch.game, stretch.features.board, stretch.captions
        version, end, rated = stretch.version, stretch.end, captions.header.coverage != "goals"
        assert version and end
        record = GameRecord(  # type: ignore[misc]  # it cannot count the fields that are unpacked
            *(VERSION, "game", game.id, game.run, self._model.id, version.rev),
            *captions.scoreline(board.period, board.clock, board.score),
            **self._chances(forecast, stretch.until - 1),
            header=captions.in_full,
            status=board.status,
            plays=version.plays,
            play=board.last.id if board.last else None,
            shootout=Shootout(tuple(board.shootout["home"]), tuple(board.shootout["away"])),
            home_xg=end.home_xg if rated else None,
            away_xg=end.away_xg if rated else None,
            source=game.source,
            doubt=version.doubt or board.doubt(version.newest),
            scorers=[*starmap(NextScorer, scorers)],
            model_date=captions.model_date,
            overrides=version.rulings,
        )
        return Packed.of(record)
