"""(game states, input records) → (new states, output records), with no I/O.

`apply` takes one record at a time and queues the rows that it needs scored; `flush` runs all games'
rows through the engine together. Each play's records carry the `rev` of the input that caused
them, and a correction never swallows the records before it, so batching cannot show in them.

The exception is a game that has used up its credit. Its corrections are merged, and `advance`
scores them a slice at a time, so that it holds up no other game.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, starmap
from typing import Any, NamedTuple

import numpy as np

from engines.model import Model
from hockey.changes import MAX_OVERRIDES, Override
from hockey.features import FeatureRow, Features
from hockey.game import MAX_PLAYS, Header, Play
from hockey.scoreboard import skaters, strength
from streaming.records import (
    AnyOutput,
    Changes,
    EmbeddingRecord,
    ForecastRecord,
    GameRecord,
    GoalFacts,
    NextScorer,
    Retraction,
    Ruling,
    Shootout,
    XgRecord,
)
from streaming.scoring.captions import Captions, Numbers, kinds_of
from streaming.scoring.game_log import Edit
from streaming.scoring.sheet import Sheet
from streaming.wire import EPOCH, VERSION

FULL_ROWS = 2048  # flushing at this many rows bounds memory, and the wait for the first of them
REVISION = 2  # rises when the same bundle and plays come to other numbers
SLICE_ROWS = 256
MOST_CREDIT = 5_000  # plays that a game may have scored again at once
CREDIT_A_SECOND = 5_000


class Memory(NamedTuple):
    """What the engine's work on a game's plays so far comes to."""

    recurrent: np.ndarray
    home_xg: float = 0.0
    away_xg: float = 0.0


class GameState:
    """One run of one game."""

    def __init__(
        self, id: str, run: int, source: str | None = None, inherited: tuple[Override, ...] = ()
    ) -> None:
        self.id = id
        self.run = run
        self.source = source
        self.doubt: str | None = None  # about its input; the scoreboard may have its own
        self.scored = -1  # the rev that its queued and published records reach
        self.credit, self.credited = float(MOST_CREDIT), -math.inf
        self.sheet = Sheet(inherited)
        self.log = self.sheet.log
        # All three are None until there is a header, and are worked out afresh if missing.
        self.features: Features | None = None
        self.captions: Captions | None = None
        self.memory: Memory | None = None

    @property
    def final(self) -> bool:
        return self.features is not None and self.features.board.over

    def credit_at(self, now: float) -> float:
        earned = max(0, now - self.credited) * CREDIT_A_SECOND
        self.credit, self.credited = min(MOST_CREDIT, self.credit + earned), now
        return self.credit


class Version(NamedTuple):
    """A game as one input record left it."""

    rev: int
    plays: int
    newest: Play | None
    doubt: str | None
    rulings: tuple[Ruling, ...]

    @classmethod
    def of(cls, game: GameState, rev: int) -> "Version":
        log, sheet = game.log, game.sheet
        return cls(rev, len(log.plays), log.newest, game.doubt or sheet.doubt, sheet.rulings)


@dataclass(slots=True)
class Arrears:
    """The scoring that a game is owed: merged edits, and the pass that is under way."""

    edit: Edit | None = None
    rev: int = -1
    slices: Iterator[None] = field(default_factory=lambda: iter(()))


@dataclass(slots=True)
class Stretch:
    """Consecutive rows of one game, which the engine runs from one starting state."""

    game: GameState
    features: Features
    captions: Captions
    start: Memory
    version: Version | None = None  # that its last row brings the game to, if any
    retractions: list[Retraction] = field(default_factory=list)
    rows: list[FeatureRow] = field(default_factory=list)
    # For each row: its play, the score after it, the rev to publish it at, and whether it is news.
    steps: list[tuple[Play | None, tuple[int, int], int | None, bool]] = field(default_factory=list)


@dataclass
class Tally:
    """Running counts for monitoring. A rescored play is not counted again."""

    plays: int = 0
    corrections: int = 0
    players: int = 0
    unknown_players: int = 0
    goals: int = 0
    xg: float = 0.0


class Scorer:
    def __init__(
        self, model: Model, decimals: int | None = None, tally: Tally | None = None
    ) -> None:
        self.model = model
        self.tally = tally or Tally()
        self.rows = 0  # waiting for `flush`
        self.behind: dict[GameState, Arrears] = {}  # waiting for `advance`, in turn
        self._decimals = decimals
        self._stretches: list[Stretch] = []
        self._latest: dict[GameState, Stretch] = {}

    def apply(self, game: GameState, changes: Changes, rev: int) -> None:
        """Edit the game and queue its new records."""
        if edit := game.sheet.edit(changes)[1]:
            self.score(game, edit, rev)

    def score(self, game: GameState, edit: Edit, rev: int, now: float | None = None) -> None:
        """Queue the records that an edit of the log changes. With `now`, they take credit."""
        header, plays = game.log.header, game.log.plays
        if header is None:
            game.scored = rev
            return
        news = edit.appended or edit.old_header is None
        self.tally.corrections += not news and bool(edit.added or edit.displaced)
        if game not in self.behind:
            # A game's record is made from a row, so with no new play one has to be scored again.
            extends = edit.appended and (edit.added or game in self._latest)
            if extends and (stretch := self._open_stretch(game)):
                self._extend(stretch, plays[edit.first :], rev, news)
                return self._close(stretch, Version.of(game, rev))
            charged = now is not None and edit.old_header is not None
            if not charged or game.credit_at(now or 0) >= len(plays):
                game.credit -= charged * len(plays)
                return next(self._rewind(game, header, edit, rev, news, MAX_PLAYS + MAX_OVERRIDES))
        arrears = self.behind.setdefault(game, Arrears())
        arrears.edit, arrears.rev = arrears.edit.then(edit) if arrears.edit else edit, rev
        return None

    def advance(self, now: float) -> None:
        """Queue a slice of the next game that is behind, and has credit. Call it after a flush."""
        for game, arrears in list(self.behind.items()):
            self.behind[game] = self.behind.pop(game)
            next(arrears.slices, None)
            edit, header = arrears.edit, game.log.header
            if not self.rows and edit and header and game.credit_at(now) >= 0:
                game.credit -= len(game.log.plays)
                arrears.edit = None
                arrears.slices = self._rewind(game, header, edit, arrears.rev, False, SLICE_ROWS)
                next(arrears.slices)
            if game.scored == arrears.rev:
                del self.behind[game]
            if self.rows:
                return

    def rescore(self, game: GameState, rev: int) -> None:
        """Queue all the game's records again, as a new model must."""
        self.score(game, game.log.no_edit().from_the_start(), rev)

    def resume(self, game: GameState, memory: Memory) -> None:
        """Take up a stored game where the engine left it."""
        if game.log.header:
            game.features = self.model.features(game.log.header)
            game.features.opening()
            for play in game.log.plays:
                game.features.step(play)
            game.captions, game.memory = Captions(game.log.header, self.model), memory

    def flush(self) -> list[AnyOutput]:
        """The records of all that was applied: those of plays first, then one for each game."""
        stretches, latest = self._stretches, self._latest
        if not stretches:
            return []
        self._stretches, self._latest, self.rows = [], {}, 0
        predictions, states = self.model.predict(
            [stretch.rows for stretch in stretches],
            [stretch.start.recurrent for stretch in stretches],
        )
        if not np.isfinite(
            predictions.xg.sum() + predictions.forecast.margin.sum() + predictions.mean.sum()
        ):
            raise FloatingPointError(f"the {self.model.engine_name} engine gave NaN or infinity")
        numbers = Numbers(predictions, self._decimals)
        records: list[AnyOutput] = []
        closed: dict[str, tuple[Stretch, Version, int]] = {}
        now: dict[str, tuple[Features, FeatureRow, np.ndarray]] = {}
        row = 0
        for stretch, state in zip(stretches, states, strict=True):
            totals = self._write_plays(stretch, numbers, row, records)
            row += len(stretch.rows)
            game = stretch.game
            if latest[game] is not stretch:
                continue
            game.memory = Memory(state, *totals)
            if version := stretch.version:
                closed[game.id] = stretch, version, row - 1
                now[game.id] = stretch.features, stretch.rows[-1], state
        scorers = self.model.next_scorers([*now.values()])
        for (stretch, version, row), likeliest in zip(closed.values(), scorers, strict=True):
            chances = numbers.chances[row], numbers.draws[row]
            records.append(self._standing(stretch, version, *chances, likeliest))
        return records

    def _open_stretch(self, game: GameState) -> Stretch | None:
        """Where the game's next play goes, if the engine's work up to it is at hand."""
        if game in self._latest:
            return self._latest[game]
        if game.memory and game.features and game.captions:
            return self._begin(Stretch(game, game.features, game.captions, game.memory))
        return None

    def _begin(self, stretch: Stretch) -> Stretch:
        self._stretches.append(stretch)
        self._latest[stretch.game] = stretch
        return stretch

    def _close(self, stretch: Stretch, version: Version) -> None:
        stretch.version, stretch.game.scored = version, version.rev

    def _rewind(
        self, game: GameState, header: Header, edit: Edit, rev: int, news: bool, at_once: int
    ) -> Iterator[None]:
        """Score the game from its start, and publish from the first play that the edit changed.

        Each step queues `at_once` plays, of the game as it stood at the first step.
        """
        plays, version = game.log.plays.copy(), Version.of(game, rev)
        game.features, game.captions = self.model.features(header), Captions(header, self.model)
        start = Memory(self.model.initial_state())
        stretch = self._begin(Stretch(game, game.features, game.captions, start))
        stretch.retractions = self._retractions(game, header, edit, rev)
        stretch.rows.append(game.features.opening())
        stretch.steps.append((None, (0, 0), None, False))
        self.rows += 1
        for at in count(0, at_once):
            some, unchanged = plays[at : at + at_once], max(0, edit.first - at)
            self._extend(stretch, some[:unchanged], None, news=False)
            self._extend(stretch, some[unchanged:], rev, news)
            if at + at_once >= len(plays):
                break
            yield
            following = self._open_stretch(game)
            assert following
            stretch = following
        self._close(stretch, version)
        yield

    def _extend(self, stretch: Stretch, plays: list[Play], rev: int | None, news: bool) -> None:
        features = stretch.features
        for play in plays:
            stretch.rows.append(features.step(play))
            stretch.steps.append((play, features.board.score, rev, news))
        self.rows += len(plays)

    def _retractions(
        self, game: GameState, header: Header, edit: Edit, rev: int
    ) -> list[Retraction]:
        if edit.old_header is None:
            return []  # nothing has been published
        retractions = {}  # merged edits can displace several versions of a play
        for old in edit.displaced:
            new = game.log.by_id.get(old.id)
            kept = kinds_of(new, header)
            lost = [kind for kind in kinds_of(old, edit.old_header) if kind not in kept]
            if new and old.player and new.player and rev < EPOCH:
                lost += ["embedding"] * (self.model.reads(old) and not self.model.reads(new))
            for kind in lost:
                retractions[kind, old.id] = self._retraction(kind, game, old, rev)
        return list(retractions.values())

    def _retraction(self, kind: Any, game: GameState, play: Play, rev: int) -> Retraction:
        return Retraction(VERSION, kind, game.id, game.run, self.model.id, rev, play.id, True)

    def _standing(
        self,
        stretch: Stretch,
        version: Version,
        chances: Any,
        draw: float,
        scorers: Iterable[tuple[str, float]],
    ) -> GameRecord:
        game, board, captions = stretch.game, stretch.features.board, stretch.captions
        assert game.memory
        stamp = VERSION, "game", game.id, game.run, self.model.id, version.rev
        fields: Any = (
            *stamp,
            *captions.scoreline(board.period, board.clock, board.score),
            *chances,
        )
        rated = captions.header.coverage != "goals"
        return GameRecord(  # type: ignore[misc]  # it cannot count the fields that are unpacked
            *fields,
            header=captions.in_full,
            status=board.status,
            plays=version.plays,
            play=board.last.id if board.last else None,
            shootout=Shootout(tuple(board.shootout["home"]), tuple(board.shootout["away"])),
            home_xg=game.memory.home_xg if rated else None,
            away_xg=game.memory.away_xg if rated else None,
            source=game.source,
            doubt=version.doubt or board.doubt(version.newest),
            draw=draw,
            scorers=[*starmap(NextScorer, scorers)],
            model_date=captions.model_date,
            overrides=version.rulings,
        )

    def _write_plays(
        self, stretch: Stretch, numbers: Numbers, first_row: int, records: list[AnyOutput]
    ) -> tuple[float, float]:
        """Add the stretch's records to `records`, and give the xG totals at its end."""
        game, captions, model, tally = stretch.game, stretch.captions, self.model, self.tally
        _, home_xg, away_xg = stretch.start
        records += stretch.retractions
        for row, (play, score, rev, news) in enumerate(stretch.steps, first_row):
            if play is None:
                continue
            shot = captions.header.has_xg(play.action, play.period)
            if shot:
                xg = numbers.xg[row]
                if play.side == "home":
                    home_xg += xg
                else:
                    away_xg += xg
            if rev is None:
                continue
            about: Any = (game.id, game.run, model.id, rev, *captions.about(play, score))
            if play.player is not None and model.reads(play):
                known = stretch.features.knows(play.player)
                posterior: Any = known, numbers.mean[row], numbers.std[row]
                records.append(EmbeddingRecord(VERSION, "embedding", *about, *posterior))
                tally.players += news
                tally.unknown_players += news and not known
            elif play.player is not None and rev >= EPOCH:
                # This model passes over the action, but an earlier one may have published it.
                records.append(self._retraction("embedding", game, play, rev))
            if shot:
                facts: Any = xg, home_xg, away_xg, *captions.header.spot(play), strength(play)
                facts += skaters(play), play.detail, play.goalie, captions.names.get(play.goalie)
                records.append(XgRecord(VERSION, "xg", *about, *facts))
                tally.xg += news * xg
                tally.goals += news and play.outcome == "goal"
            forecast: Any = (
                *numbers.chances[row],
                numbers.draws[row],
                captions.names.get(play.opponent),
                play.minutes,
                GoalFacts(play.assists, strength(play), play.goalie)
                if play.outcome == "goal"
                else None,
            )
            records.append(ForecastRecord(VERSION, "forecast", *about, *forecast))
            tally.plays += news
        return home_xg, away_xg
