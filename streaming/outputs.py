"""The fields of output records."""

from typing import Any

import numpy as np
from msgspec.structs import asdict

from engines.model import Predictions
from hockey.game import Header, Play
from hockey.scoreboard import Scoreboard, clock_face, strength
from streaming.wire import VERSION, Output


def kinds_of(play: Play | None, header: Header) -> list[str]:
    """The kinds of record that a play can have."""
    if play is None:
        return []
    shot = header.has_xg(play.action, play.period)
    kinds = {"embedding": play.player is not None, "xg": shot, "forecast": True}
    return [kind for kind, has in kinds.items() if has]


def stamp(kind: str, game: str, run: int, model: str, rev: int) -> Output:
    """The fields that every record has."""
    return {"version": VERSION, "kind": kind, "game": game, "run": run, "model": model, "rev": rev}


class Numbers:
    """Predictions as Python's own numbers, converted a whole batch at a time."""

    def __init__(self, predictions: Predictions, decimals: int | None) -> None:
        def listed(array: np.ndarray) -> list[Any]:
            return (array if decimals is None else array.astype(float).round(decimals)).tolist()

        self.mean = listed(predictions.mean)
        self.std = listed(predictions.std)
        self.xg = listed(predictions.xg)
        self._home_win = listed(predictions.home_win)
        self._overtime = listed(predictions.overtime)
        self._margin = listed(predictions.margin)
        self._margin_probs = listed(predictions.margin_probs)
        self._scores = predictions.scores.tolist()
        self._score_probs = listed(predictions.score_probs)

    def add_forecast(self, record: Output, row: int) -> None:
        record["home_win"] = self._home_win[row]
        record["overtime"] = self._overtime[row]
        record["margin"] = self._margin[row]
        record["margin_probs"] = self._margin_probs[row]
        record["scores"] = [
            {"home": home, "away": away, "chance": chance}
            for (home, away), chance in zip(self._scores[row], self._score_probs[row], strict=True)
            if chance > 0
        ]


class Captions:
    """What a header adds to records, so that a graphic needs no join."""

    def __init__(self, header: Header) -> None:
        self.header = header
        self._home, self._away = header.home.abbrev, header.away.abbrev
        self._names: dict[str | None, str] = {player.id: player.name for player in header.roster}
        self._header = asdict(header) | {
            "home": asdict(header.home),
            "away": asdict(header.away),
            "roster": [asdict(player) for player in header.roster],
            "rules": asdict(header.rules),
        }

    def add_scoreline(
        self, record: Output, period: int, clock: int, score: tuple[int, int]
    ) -> None:
        record["period"] = period
        record["clock"] = clock
        record["period_name"], record["time_left"] = clock_face(self.header.rules, period, clock)
        record["home"] = self._home
        record["away"] = self._away
        record["home_score"], record["away_score"] = score

    def add_play(self, record: Output, play: Play, score: tuple[int, int]) -> None:
        record["play"] = play.id
        record["order"] = [play.period, play.clock, play.rank]
        self.add_scoreline(record, play.period, play.clock, score)
        record["action"] = play.action
        record["outcome"] = play.outcome
        record["side"] = play.side
        record["player"] = play.player
        record["player_name"] = self._names.get(play.player)

    def add_shot(self, record: Output, play: Play) -> None:
        skaters = (1, 0) if play.penalty_shot else (play.home_skaters, play.away_skaters)
        swap = play.side == "away" and not play.penalty_shot
        record["strength"] = strength(play)
        record["skaters"] = f"{skaters[swap]}v{skaters[not swap]}"
        record["x"] = play.x
        record["y"] = play.y
        record["shot_type"] = play.detail
        record["goalie"] = play.goalie
        record["goalie_name"] = self._names.get(play.goalie)

    def add_standing(self, record: Output, board: Scoreboard, plays: int) -> None:
        record["header"] = self._header
        record["status"] = board.status
        record["plays"] = plays
        record["play"] = board.last and board.last.id
        self.add_scoreline(record, board.period, board.clock, board.score)
        record["shootout"] = {side: list(tries) for side, tries in board.shootout.items()}
