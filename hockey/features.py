"""The one feature function: a play, and what came before it, as a row of raw numbers.

Nothing here looks ahead. How a shot ended shows only in its `reward` and the `Situation`.
"""

from collections.abc import Mapping
from math import atan2, degrees, hypot
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from hockey.forecast.penalties import PenaltyBox
from hockey.forecast.situation import REGULATION, Situation, opening_situation, situation
from hockey.game import BLOCKED_SHOT, FACEOFF, PENALTY, PERIOD_SECONDS, SHOT, Header, Play, Side
from hockey.lineup import DEFENCEMAN, Lineup
from hockey.rink import BLUE_LINE, GOAL_LINE
from hockey.scoreboard import Scoreboard
from hockey.vocabulary import OPENING, UNKNOWN, Era, Vocabulary

FeatureRow = tuple[float, ...]  # of COLUMNS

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
_NO_SHOT = astuple(ShotColumns())


def situation_in(rows: np.ndarray) -> Situation:
    """The columns that the forecast reads, of [N, COLUMNS]."""
    return Situation(*rows.T[COLUMN["left"] : COLUMN["league"]])


class Touch(NamedTuple):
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
    out to be the one who starts. `records` are the roster's, from `History`.
    """

    def __init__(
        self,
        header: Header,
        vocabulary: Vocabulary,
        edge: float = 0.0,
        starters: Mapping[str, float] | None = None,
        records: np.ndarray | None = None,
    ) -> None:
        self.board = Scoreboard(header.rules, rink=header.rink)
        self._box = PenaltyBox(header.rules)
        league = vocabulary.league_of(header)
        self._era = league.era(header) if league else Era()
        index, on_goal = league.index if league else UNKNOWN, header.coverage == "on_goal"
        self._game = astuple(GameColumns(index, self._era.season, on_goal))
        self._situation = astuple(opening_situation(header.rules)) + self._game
        self._standard, self._regulation = header.rink.standard, header.rules.regulation
        self._has_xg = header.has_xg
        self._edge = self._pregame_edge = edge
        self._starters = starters or {}
        self._actions = vocabulary.action_index
        self._shot_types = vocabulary.shot_type_index
        self._players = league.players if league else {}
        self.lineup = Lineup(header, self._players, records)
        self._positions = {player.id: player.position for player in header.roster}
        self._goalies: dict[Side | None, str] = {}  # by the team that shoots at him
        self._second = self._period = 0
        self._men = self._men_before = self._men_since = 0
        self._restart()

    def _restart(self) -> None:
        self._last = self._earlier = self._faceoff = _NO_TOUCH
        self._attempt = {1: _NO_TOUCH, -1: _NO_TOUCH}
        self._attempts = {1: 0, -1: 0}
        self._end, self._end_since = 0, 0  # which end the puck has stayed in, and since when

    def knows(self, player: str) -> bool:
        return player in self._players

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
        return astuple(play) + _NO_SHOT + astuple(opening_situation(self.board.rules)) + self._game

    def step(self, play: Play) -> FeatureRow:
        board, rules = self.board, self.board.rules
        now, lead = rules.second(play.period, play.clock), board.home_goals - board.away_goals
        shootout = rules.is_shootout(play.period)
        action = self._actions.get(play.action, UNKNOWN)
        if board.step(play):
            self._box.step(play, now)
            self._situation = astuple(situation(board, self._box, play, now)) + self._game
        if action == UNKNOWN:
            return astuple(PlayColumns()) + _NO_SHOT + self._situation

        if play.period != self._period:
            self._period = play.period
            self._restart()
        if play.side == "away":
            sign, lead = -1, -lead
            ice = play.away_skaters, play.home_skaters, play.home_net_empty, play.away_net_empty
        else:
            sign = 1 if play.side else 0
            ice = play.home_skaters, play.away_skaters, play.away_net_empty, play.home_net_empty
        shot = play.action == SHOT
        rated = shot and self._has_xg(SHOT, play.period)
        if shot and play.goalie:
            if play.side not in self._goalies:
                self._edge += self._starters.get(play.goalie, 0.0)
            self._goalies[play.side] = play.goalie
        if play.x is None or play.y is None:
            x, y = TYPICAL_SHOT if shot else (0.0, 0.0)
        else:
            x, y = self._standard(play.x, play.y)
        men = play.home_skaters - play.away_skaters
        if men != self._men and sign:
            self._men_before, self._men, self._men_since = self._men, men, now
        full = self._regulation
        columns = PlayColumns(
            action=action,
            shot_type=self._shot_types.get(play.detail, 1) if shot else 0,
            reward=REWARDS[play.outcome],
            player=self._players.get(play.player or "", UNKNOWN),
            side=sign,
            x=x,
            y=y,
            second=now * REGULATION / full if now < full else now + REGULATION - full,
            gap=min(now - self._second, LONG_AGO),
            lead=lead,
            shootout=shootout,
            edge=self._edge,
        )
        columns.skaters, columns.opponents, columns.empty_net, columns.extra_attacker = ice
        chance = astuple(self._chance(play, now, sign, x, y)) if rated else _NO_SHOT
        self._second = now
        if sign:
            self.lineup.step(play, now, ice[0] + ice[2] - ice[1] - ice[3], x, y)
        if sign and play.action != PENALTY and (shot or play.x is not None):
            # A miss borrows the opening's index, which no earlier play has.
            kind = OPENING if play.outcome == "missed" else action
            self._remember(play, Touch(now, kind, sign, sign * x, sign * y, play.player))
        return astuple(columns) + chance + self._situation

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

    def _chance(self, play: Play, now: int, sign: int, x: float, y: float) -> ShotColumns:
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
        return ShotColumns(
            rated=1,
            goalie=self._players.get(self._goalies.get(play.side, ""), UNKNOWN),
            last_kind=2 * last.kind + (last.sign == sign),
            earlier_kind=2 * earlier.kind + (earlier.sign == sign),
            seasons_ago=self._era.seasons_ago,
            years_stale=self._era.years_stale,
            defenceman=DEFENCEMAN.get(self._positions.get(play.player or ""), 0.0),
            penalty_shot=play.penalty_shot,
            distance=hypot(GOAL_LINE - x, y),
            angle=angle,
            width=width,
            period_clock=play.clock * PERIOD_SECONDS / self.board.rules.period_seconds,
            last_gap=last_gap,
            last_x=sign * last.x,
            last_y=mirror * last.y,
            last_travel=travel,
            last_speed=travel / (last_gap + 1),
            same_player=play.player is not None and play.player == last.player,
            earlier_gap=min(now - earlier.second, LONG_AGO),
            earlier_x=sign * earlier.x,
            since_attempt=since_attempt,
            attempt_distance=attempt_distance,
            turn=turn,
            turn_speed=turn / (since_attempt + 1),
            attempts=self._attempts[sign],
            since_faceoff=min(now - faceoff.second, LONG_AGO),
            faceoff_x=sign * faceoff.x,
            faceoff_won=faceoff.sign == sign,
            since_strength=min(now - self._men_since, LONG_AGO),
            men_before=sign * self._men_before,
            pressure=now - self._end_since if self._end == sign else -1,
        )
