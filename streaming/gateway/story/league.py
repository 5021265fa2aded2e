"""Tonight's other games."""

import time
from typing import NamedTuple

from cachetools import TTLCache
from msgspec import Struct

from hockey.game import NHL, Header, Side
from hockey.scoreboard import Status
from streaming.gateway.intake.archive import Archive
from streaming.gateway.intake.topics import Intake
from streaming.gateway.state.words import Words
from streaming.gateway.story.edition import Edition
from streaming.gateway.style.themes import TeamLook, Theme

KEPT_SECONDS = 0.25
ORDER = {"live": 0, "intermission": 0, "final": 1, "pregame": 2}


class OtherGame(Struct, gc=False):
    game: str
    status: Status
    stage: str
    home: str
    away: str
    home_score: int
    away_score: int
    home_win: str
    away_win: str
    teams: dict[Side, TeamLook]


class Kind(NamedTuple):
    """A real score must never stand beside one of a replay or of a made-up game."""

    league: str
    simulated: bool
    replay: bool

    @classmethod
    def of(cls, header: Header) -> Kind:
        return cls((header.league or NHL).casefold(), header.simulated, header.replay)


class League:
    def __init__(self, intake: Intake, archive: Archive) -> None:
        self._intake, self._archive = intake, archive
        self._boards: TTLCache[object, list[tuple[Kind, OtherGame]]] = TTLCache(256, KEPT_SECONDS)

    def beside(self, edition: Edition, delay: float) -> list[OtherGame]:
        """Those of its league that can go on air, at the same delay."""
        ours, key = edition.frame.standing, (delay, edition.theme)
        if (board := self._boards.get(key)) is None:
            board = self._boards[key] = self._board(*key)
        kind = Kind.of(ours.read_header())
        return [one for theirs, one in board if theirs == kind and one.game != ours.game]

    def _board(self, delay: float, theme: Theme) -> list[tuple[Kind, OtherGame]]:
        store, now, board = self._intake.store, time.time(), []
        for id in store.tonight(now) if store else ():
            frame = self._archive.frame(id, delay)
            if not (store and frame) or store.health(frame, now, delay).stale:
                continue
            game, header = frame.standing, frame.standing.read_header()
            text = Words.of(game, theme.language)
            score = game.home, game.away, game.home_score, game.away_score
            chances = text.home_win, text.away_win
            other = OtherGame(id, game.status, text.stage, *score, *chances, theme.teams(header))
            board.append((Kind.of(header), other))
        return sorted(board, key=lambda pair: ORDER[pair[1].status])
