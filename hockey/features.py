"""The one feature function: a play, and what came before it, as a row of raw numbers.

Nothing here looks ahead. How a shot ended shows only in its `reward` and the `Situation`.
"""

import struct
from collections.abc import Iterable, Mapping
from copy import copy
from math import atan2, degrees, hypot

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from hockey.forecast.penalties import PenaltyBox
from hockey.forecast.situation import REGULATION, Situation, opening_situation, situation
from hockey.game import BLOCKED_SHOT, FACEOFF, PENALTY, PERIOD_SECONDS, SHOT, Header, Play, Side
from hockey.lineup import DEFENCEMAN, NOBODY, Lineup
from hockey.rink import BLUE_LINE, GOAL_LINE
from hockey.scoreboard import Scoreboard
from hockey.vocabulary import OPENING, UNKNOWN, Era, Vocabulary

FeatureRow = bytes  # COLUMNS as float32, so that rows become an array by being joined

REWARDS = {None: 0, "goal": 1, "saved": 2, "missed": 3}
LONG_AGO = 300  # seconds
# A shot without a place is nearly always a goal, so the gap is filled in and never flagged.
TYPICAL_SHOT = 62.0, 14.0


class PlayColumns(Struct, gc=False):
    """Sides, leads, skaters and places are the acting team's, or the home team's if none acts."""

    action: int = UNKNOWN
    shot_type: int = 0
    reward: int = 0
    player: int = UNKNOWN
    side: int = 0  # 1 at home, -1 away, 0 for no team
    x: float = 0
    y: float = 0
    second: float = 0  # as if regulation were of the standard length
    gap: float = 0
    lead: float = 0  # before the play
    skaters: float = 0
    opponents: float = 0
    empty_net: float = 0
    extra_attacker: float = 0
    shootout: float = 0
    edge: float = 0  # the home team's, from before the game and the starting goalies


class ShotColumns(Struct, gc=False):
    """Zeros, but for a shot that gets an xG."""

    rated: float = 0
    goalie: float = 0  # for the goalies' ratings; xG never reads it
    last_kind: float = 0
    earlier_kind: float = 0
    seasons_ago: float = 0
    years_stale: float = 0
    defenceman: float = 0
    penalty_shot: float = 0
    distance: float = 0
    angle: float = 0
    width: float = 0
    period_clock: float = 0
    last_gap: float = 0
    last_x: float = 0
    last_y: float = 0
    last_travel: float = 0
    last_speed: float = 0
    same_player: float = 0
    earlier_gap: float = 0
    earlier_x: float = 0
    since_attempt: float = 0
    attempt_distance: float = 0
    turn: float = 0
    turn_speed: float = 0
    attempts: float = 0
    since_faceoff: float = 0
    faceoff_x: float = 0
    faceoff_won: float = 0
    since_strength: float = 0
    men_before: float = 0
    pressure: float = 0


class GameColumns(Struct, gc=False):
    """The same in every row."""

    league: int = UNKNOWN
    season: int = UNKNOWN
    on_goal: int = 0  # the scorers list no misses


# A stored graph reads its columns by position, so a new one goes at the end.
_PARTS = PlayColumns, ShotColumns, Situation, GameColumns
COLUMNS = sum((part.__struct_fields__ for part in _PARTS), ())
COLUMN = {name: index for index, name in enumerate(COLUMNS)}
_pack_play, _pack_shot, _pack_situation, _pack_game = (
    struct.Struct(f"{len(part.__struct_fields__)}f").pack for part in _PARTS
)
_UNREAD, _NO_SHOT = _pack_play(*astuple(PlayColumns())), _pack_shot(*astuple(ShotColumns()))


def as_array(rows: Iterable[FeatureRow]) -> np.ndarray:
    """[N, COLUMNS]."""
    return np.frombuffer(bytearray().join(rows), np.float32).reshape(-1, len(COLUMNS))


def situation_in(rows: np.ndarray) -> Situation:
    """The columns that the forecast reads, of [N, COLUMNS]."""
    return Situation(*rows.T[COLUMN["left"] : COLUMN["league"]])


class Touch(Struct, gc=False):
    """An earlier play of the puck, with its place as the home team sees it."""

    second: int = -LONG_AGO
    kind: int = UNKNOWN
    sign: int = 0
    x: float = 0.0
    y: float = 0.0
    player: str | None = None


_NO_TOUCH = Touch()


class Features:
    """Follows one game. `step` takes its plays in game order.

    `edge` is the home team's before the game. `starters` is what each goalie adds to it on turning
    out to be the one who starts. `records` are the roster's, from `History`. Without `scorers`,
    nothing is kept for judging who scores next.
    """

    def __init__(
        self,
        header: Header,
        vocabulary: Vocabulary,
        edge: float = 0.0,
        starters: Mapping[str, float] | None = None,
        records: np.ndarray | None = None,
        scorers: bool = True,
    ) -> None:
        self.board = Scoreboard(header.rules, rink=header.rink)
        self._box = PenaltyBox(header.rules)
        league = vocabulary.league_of(header)
        self._era = league.era(header) if league else Era()
        index, on_goal = league.index if league else UNKNOWN, header.coverage == "on_goal"
        self._game = _pack_game(*astuple(GameColumns(index, self._era.season, on_goal)))
        self._opening = self._situation = _pack_situation(*astuple(opening_situation(header.rules)))
        self._odd_rink = None if header.rink.is_standard else header.rink
        self._regulation = header.rules.regulation
        self._has_xg = header.has_xg
        self._edge = self._pregame_edge = edge
        self._starters = starters or {}
        self._actions = vocabulary.action_index
        self._shot_types = vocabulary.shot_type_index
        self.players = league.players if league else {}  # whom the model knows
        self._scorers = scorers
        self.lineup = Lineup(header, self.players, records) if scorers else NOBODY
        self._positions = {player.id: player.position for player in header.roster}
        self._goalies: dict[Side | None, str] = {}  # by the team that shoots at him
        self.steps = self._second = self._period = 0
        self._men = self._men_before = self._men_since = 0
        self._restart()

    def _restart(self) -> None:
        self._last = self._earlier = self._faceoff = _NO_TOUCH
        self._attempt = {1: _NO_TOUCH, -1: _NO_TOUCH}
        self._attempts = {1: 0, -1: 0}
        self._end, self._end_since = 0, 0  # which end the puck has stayed in, and since when

    def copy(self) -> "Features":
        """One that goes on by itself from here."""
        other = copy(self)
        for name in ("board", "_box", "lineup", "_goalies", "_attempt", "_attempts"):
            setattr(other, name, getattr(self, name).copy())
        return other

    @property
    def may_score(self) -> bool:
        """Whether a goal can still come, from skaters who are all listed."""
        board = self.board
        timed = board.period < board.rules.last_timed_period or (
            board.period == board.rules.last_timed_period and board.status != "intermission"
        )
        return self.lineup.whole and timed and not board.over

    @property
    def now(self) -> int:
        """The game second of the latest play that the model reads."""
        return self._second

    def opening(self) -> FeatureRow:
        """The row before the first play."""
        play = PlayColumns(OPENING, skaters=5, opponents=5, edge=self._pregame_edge)
        return _pack_play(*astuple(play)) + _NO_SHOT + self._opening + self._game

    def step(self, play: Play) -> FeatureRow:
        board, period, side, kind = self.board, play.period, play.side, play.action
        rules, lead = board.rules, board.home_goals - board.away_goals
        self.steps += 1
        if board.step(play):
            self._box.step(play, now := board.second)
            self._situation = _pack_situation(*astuple(situation(board, self._box, play, now)))
        else:
            now = rules.second(period, play.clock)
        if (action := self._actions.get(kind, UNKNOWN)) == UNKNOWN:
            return _UNREAD + _NO_SHOT + self._situation + self._game

        if period != self._period:
            self._period = period
            self._restart()
        skaters, opponents = play.home_skaters, play.away_skaters
        empty_net, extra_attacker = play.away_net_empty, play.home_net_empty
        if side and skaters - opponents != self._men:
            self._men_before, self._men, self._men_since = self._men, skaters - opponents, now
        if side == "away":
            sign, lead, skaters, opponents = -1, -lead, opponents, skaters
            empty_net, extra_attacker = extra_attacker, empty_net
        else:
            sign = 1 if side else 0
        shot, shot_type, chance = kind == SHOT, 0, _NO_SHOT
        if play.x is None or play.y is None:
            x, y = TYPICAL_SHOT if shot else (0.0, 0.0)
        else:
            x, y = self._odd_rink.standard(play.x, play.y) if self._odd_rink else (play.x, play.y)
        if shot:
            shot_type = self._shot_types.get(play.detail, 1)
            if play.goalie:
                if side not in self._goalies:
                    self._edge += self._starters.get(play.goalie, 0.0)
                self._goalies[side] = play.goalie
            if self._has_xg(SHOT, period):
                chance = self._chance(play, now, sign, x, y)
        full, gap, self._second = self._regulation, now - self._second, now
        columns = _pack_play(  # as PlayColumns has them
            action, shot_type, REWARDS[play.outcome], self.players.get(play.player or "", UNKNOWN),
            sign, x, y, now * REGULATION / full if now < full else now + REGULATION - full,
            gap if gap < LONG_AGO else LONG_AGO, lead, skaters, opponents, empty_net,
            extra_attacker, period > rules.periods and rules.is_shootout(period), self._edge,
        )  # fmt: skip
        if sign:
            if self._scorers:
                self.lineup.step(play, now, skaters + empty_net - opponents - extra_attacker, x, y)
            if kind != PENALTY and (shot or play.x is not None):
                # A miss borrows the opening's index, which no earlier play has.
                touched = OPENING if play.outcome == "missed" else action
                self._remember(play, Touch(now, touched, sign, sign * x, sign * y, play.player))
        return b"".join((columns, chance, self._situation, self._game))

    def _remember(self, play: Play, touch: Touch) -> None:
        if play.action == FACEOFF:
            self._restart()
            self._faceoff = touch
        elif play.action in (SHOT, BLOCKED_SHOT):
            self._attempt[touch.sign] = touch
            self._attempts[touch.sign] += 1
        end = (touch.x > BLUE_LINE) - (touch.x < -BLUE_LINE)
        if end != self._end:
            self._end, self._end_since = end, touch.second
        self._earlier, self._last = self._last, touch

    def _chance(self, play: Play, now: int, sign: int, x: float, y: float) -> bytes:
        """The rink is mirrored so that every shot comes from positive y."""
        last, earlier, faceoff = self._last, self._earlier, self._faceoff
        attempt = self._attempt[sign]
        mirror = sign if y >= 0 else -sign
        width = abs(y)
        angle = degrees(atan2(width, GOAL_LINE - x))
        last_gap = min(now - last.second, LONG_AGO)
        travel = hypot(x - sign * last.x, width - mirror * last.y)
        since_attempt, attempt_distance, turn = LONG_AGO, 0.0, 0.0
        if attempt.sign:
            since_attempt = min(now - attempt.second, LONG_AGO)
            depth = GOAL_LINE - sign * attempt.x
            attempt_distance = hypot(depth, attempt.y)
            turn = abs(angle - degrees(atan2(mirror * attempt.y, depth)))
        earlier_gap, since_faceoff = now - earlier.second, now - faceoff.second
        since_strength = now - self._men_since
        return _pack_shot(  # as ShotColumns has them
            1,
            self.players.get(self._goalies.get(play.side, ""), UNKNOWN),  # goalie
            2 * last.kind + (last.sign == sign),
            2 * earlier.kind + (earlier.sign == sign),
            self._era.seasons_ago,
            self._era.years_stale,
            DEFENCEMAN.get(self._positions.get(play.player or ""), 0.0),
            play.penalty_shot,
            hypot(GOAL_LINE - x, y),  # distance
            angle,
            width,
            play.clock * PERIOD_SECONDS / self.board.rules.period_seconds,  # period_clock
            last_gap,
            sign * last.x,
            mirror * last.y,
            travel,
            travel / (last_gap + 1),  # last_speed
            play.player is not None and play.player == last.player,
            earlier_gap if earlier_gap < LONG_AGO else LONG_AGO,
            sign * earlier.x,
            since_attempt,
            attempt_distance,
            turn,
            turn / (since_attempt + 1),  # turn_speed
            self._attempts[sign],
            since_faceoff if since_faceoff < LONG_AGO else LONG_AGO,
            sign * faceoff.x,
            faceoff.sign == sign,  # faceoff_won
            since_strength if since_strength < LONG_AGO else LONG_AGO,
            sign * self._men_before,
            now - self._end_since if self._end == sign else -1,  # pressure
        )
