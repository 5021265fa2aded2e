"""(game states, input records) → (new states, output records), with no I/O.

`apply` takes one record at a time and queues the rows that it needs scored; `flush` runs all games'
rows through the engine together. Each play's records carry the `rev` of the input that caused
them, and a correction never swallows the records before it, so batching cannot show in them.

The exception is a game that has used up its credit. Its corrections are merged, and `advance`
scores them a slice at a time, so that it holds up no other game.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from engines.model import Model
from hockey.changes import MAX_OVERRIDES
from hockey.game import MAX_PLAYS, Header, Play
from streaming.records import Changes, Retraction
from streaming.scoring.captions import Captions, kinds_of
from streaming.scoring.game_log import Edit
from streaming.scoring.game_state import GameState, Memory, Version, Waymark
from streaming.scoring.packing import Packed, Packer
from streaming.scoring.stretch import Round, Stretch
from streaming.wire import EPOCH, VERSION

FULL_ROWS = 2048  # flushing at this many rows bounds memory, and the wait for the first of them
REVISION = 2  # rises when the same bundle and plays come to other numbers
SLICE_ROWS = 256
# A game of play-by-play has fewer plays than this, and is soon scored from its start.
FIRST_WAYMARK, WAYMARK_PLAYS = 512, 128
NO_MORE = MAX_PLAYS + MAX_OVERRIDES


@dataclass(slots=True)
class Arrears:
    """The scoring that a game is owed: merged edits, and the pass that is under way."""

    edit: Edit | None = None
    rev: int = -1
    slices: Iterator[None] = field(default_factory=lambda: iter(()))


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
        self,
        model: Model,
        decimals: int | None = None,
        tally: Tally | None = None,
        live: bool = True,
    ) -> None:
        """Games that are not `live` are never corrected, and have no `game` record."""
        self.model, self.packer = model, Packer(model, decimals)
        self.tally = tally or Tally()
        self.rows = 0  # waiting for `flush`
        self.behind: dict[GameState, Arrears] = {}  # waiting for `advance`, in turn
        self._first_waymark = FIRST_WAYMARK if live else NO_MORE
        self._live = live
        self._rounds: list[list[Stretch]] = []
        self._latest: dict[GameState, Stretch] = {}
        self._last_of: dict[str, Stretch] = {}  # of any run of the game

    def apply(self, game: GameState, changes: Changes, rev: int) -> None:
        """Edit the game and queue its new records."""
        if edit := game.sheet.edit(changes)[1]:
            self.score(game, edit, rev)

    def append(self, game: GameState, plays: list[Play], revs: list[int]) -> bool:
        """As `apply` of each in turn, if they are all new and follow on. Otherwise nothing."""
        at_hand = (game.memory or game in self._latest) and game not in self.behind
        if not (at_hand and game.sheet.append(plays) and (stretch := self._open_stretch(game))):
            return False
        self._close(self._extend(stretch, plays, revs, news=True), Version.of(game, revs[-1]))
        return True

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
                added = plays[edit.first :]
                stretch = self._extend(stretch, added, [rev] * len(added), news)
                return self._close(stretch, Version.of(game, rev))
            cost = game.go_back(edit.first) * (now is not None and edit.old_header is not None)
            if not cost or game.credit_at(now or 0) >= cost:
                game.credit -= cost
                return next(self._rewind(game, header, edit, rev, news, NO_MORE))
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
                game.credit -= game.go_back(edit.first)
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
            for play in game.log.plays:
                game.features.step(play)
            game.captions, game.memory = Captions(game.log.header, self.model), memory

    def flush(self) -> list[Packed]:
        """The records of all that was applied: those of plays first, then one for each game."""
        latest, closed = self._last_of, []
        packed: list[Packed] = []
        for round in self.run():
            packed += self.packer.plays(round)
            closed += [
                (stretch, round.predictions.forecast)
                for stretch in round.stretches
                if stretch.version and latest[stretch.game.id] is stretch
            ]
        now = [(one.features, one.rows[-1], one.end.recurrent) for one, _ in closed if one.end]
        for (stretch, forecast), scorers in zip(closed, self.model.next_scorers(now), strict=True):
            packed.append(self.packer.standing(stretch, forecast, scorers))
        return packed

    def run(self) -> list[Round]:
        """Put all that was applied through the engine, for a caller that wants no records."""
        waiting, rounds = self._rounds, []
        self._rounds, self._latest, self._last_of, self.rows = [], {}, {}, 0
        for stretches in waiting:
            starts = [stretch.memory for stretch in stretches]
            predictions, states = self.model.predict(
                [stretch.rows for stretch in stretches], [start.recurrent for start in starts]
            )
            if not np.isfinite(
                predictions.xg.sum() + predictions.forecast.margin.sum() + predictions.mean.sum()
            ):
                raise FloatingPointError(
                    f"the {self.model.engine_name} engine gave NaN or infinity"
                )
            xg, until = self.packer.rounded(predictions.xg).tolist(), 0
            for stretch, start, state in zip(stretches, starts, states, strict=True):
                stretch.until = until = until + len(stretch.rows)
                if stretch.waymark:
                    stretch.waymark.memory = start
                stretch.end = stretch.game.memory = Memory(state, *self._add_up(stretch, start, xg))
            rounds.append(Round(stretches, predictions))
        return rounds

    def _add_up(self, stretch: Stretch, start: Memory, xg: list[float]) -> tuple[float, float]:
        """Note the stretch's shots, and give the xG totals at its end."""
        plays, until, captions, tally = stretch.plays, stretch.until, stretch.captions, self.tally
        _, home_xg, away_xg = start
        published, news = until - len(stretch.revs), until - stretch.news
        for row, play in enumerate(plays, until - len(plays)):
            if play.outcome and captions.header.has_xg(play.action, play.period):
                if play.side == "home":
                    home_xg += xg[row]
                else:
                    away_xg += xg[row]
                if row >= published:
                    stretch.shots[row] = captions.shot(play, xg[row], home_xg, away_xg)
                if row >= news:
                    tally.xg += xg[row]
                    tally.goals += play.outcome == "goal"
        if not self._live:
            return home_xg, away_xg
        read, known = self.model.actions, stretch.features.players
        fresh = plays[len(plays) - stretch.news :]
        acted = [one.player in known for one in fresh if one.player and one.action in read]
        tally.plays += stretch.news
        tally.players += len(acted)
        tally.unknown_players += acted.count(False)
        return home_xg, away_xg

    def _open_stretch(self, game: GameState) -> Stretch | None:
        """Where the game's next play goes, if the engine's work up to it is at hand."""
        if game in self._latest:
            return self._latest[game]
        return self._begin(game, game.memory) if game.memory else None

    def _begin(self, game: GameState, start: Memory | Stretch) -> Stretch:
        assert game.features and game.captions
        last = self._last_of.get(game.id)
        round = last.round + isinstance(start, Stretch) if last else 0
        stretch = Stretch(game, game.features, game.captions, start, round)
        if round == len(self._rounds):
            self._rounds.append([])
        self._rounds[round].append(stretch)
        self._latest[game] = self._last_of[game.id] = stretch
        return stretch

    def _close(self, stretch: Stretch, version: Version) -> None:
        stretch.version, stretch.game.scored = version, version.rev

    def _rewind(
        self, game: GameState, header: Header, edit: Edit, rev: int, news: bool, at_once: int
    ) -> Iterator[None]:
        """Score the game from its last waymark, and publish from the first play that was changed.

        Each step queues `at_once` plays, of the game as it stood at the first step.
        """
        mark = game.waymarks[-1] if game.waymarks else None
        done = mark.plays if mark else 0
        plays, version = game.log.plays[done:], Version.of(game, rev)
        if mark and mark.memory:
            game.features = mark.features.copy()
            stretch = self._begin(game, mark.memory)
        else:
            game.features = self.model.features(header, self._live)
            game.captions = Captions(header, self.model)
            stretch = self._begin(game, Memory(self.model.initial_state()))
            stretch.rows.append(game.features.opening())
            self.rows += 1
        stretch.retractions = self._retractions(game, header, edit, rev)
        for at in count(0, at_once):
            some, unchanged = plays[at : at + at_once], max(0, edit.first - done - at)
            stretch = self._extend(stretch, some[:unchanged], [], news=False)
            stretch = self._extend(stretch, some[unchanged:], [rev] * (len(some) - unchanged), news)
            if at + at_once >= len(plays):
                break
            yield
            following = self._open_stretch(game)
            assert following
            stretch = following
        self._close(stretch, version)
        yield

    def _extend(self, stretch: Stretch, plays: list[Play], revs: list[int], news: bool) -> Stretch:
        """With no `revs` they are not published. Gives the stretch that has the last of them."""
        game, features, at = stretch.game, stretch.features, 0
        step, board = features.step, features.board
        while at < len(plays):
            due = game.waymarks[-1].plays + WAYMARK_PLAYS if game.waymarks else self._first_waymark
            if features.steps >= due:
                stretch = self._begin(game, stretch) if stretch.rows else stretch
                stretch.waymark = Waymark(features.steps, features.copy())
                game.waymarks.append(stretch.waymark)
                continue
            some = plays[at : at + due - features.steps]
            for play in some:
                stretch.rows.append(step(play))
                stretch.scores.append(board.score)
            stretch.plays += some
            stretch.revs += revs[at : at + len(some)]
            stretch.news += news * len(some)
            at += len(some)
        self.rows += len(plays)
        return stretch

    def _retractions(
        self, game: GameState, header: Header, edit: Edit, rev: int
    ) -> list[Retraction]:
        if edit.old_header is None:
            return []  # nothing has been published
        retractions, read = {}, self.model.actions  # merged edits can displace a play many times
        for old in edit.displaced:
            new = game.log.by_id.get(old.id)
            kept = kinds_of(new, header)
            lost = [kind for kind in kinds_of(old, edit.old_header) if kind not in kept]
            if new and old.player and new.player and rev < EPOCH:
                lost += ["embedding"] * (old.action in read and new.action not in read)
            for kind in lost:
                stamp = game.id, game.run, self.model.id, rev
                retractions[kind, old.id] = Retraction(VERSION, kind, *stamp, old.id, True)
        return list(retractions.values())
