"""The one feature function: a play, and what came before it, as a row of raw numbers.

Nothing here looks ahead. How a shot ended shows only in its `reward` and its OUTLOOK columns.
"""

from collections.abc import Mapping
from datetime import date
from functools import cached_property
from math import atan2, degrees, hypot
from typing import NamedTuple

from msgspec import Struct

from hockey.game import BLOCKED_SHOT, FACEOFF, PENALTY, SHOT, Header, Play, Side, game_second
from hockey.outlook import OUTLOOK, opening_outlook, outlook
from hockey.penalties import PenaltyBox
from hockey.scoreboard import Scoreboard

Row = tuple[float, ...]

# Sides, leads, skaters and places are the acting team's, or the home team's if no team acts.
PLAY = (
    "action",
    "shot_type",
    "reward",
    "player",
    "side",  # 1 at home, -1 away, 0 for no team
    "x",
    "y",
    "second",
    "gap",
    "lead",  # before the play
    "skaters",
    "opponents",
    "empty_net",
    "extra_attacker",
    "shootout",
    "edge",  # the home team's, from before the game and the starting goalies
)
CHANCE = (  # zeros, but for a shot that gets an xG
    "rated",
    "goalie",  # for the goalies' ratings; xG never reads it
    "last_kind",
    "earlier_kind",
    "seasons_ago",
    "years_stale",
    "defenceman",
    "penalty_shot",
    "distance",
    "angle",
    "width",
    "period_clock",
    "last_gap",
    "last_x",
    "last_y",
    "last_travel",
    "last_speed",
    "same_player",
    "earlier_gap",
    "earlier_x",
    "since_attempt",
    "attempt_distance",
    "turn",
    "turn_speed",
    "attempts",
    "since_faceoff",
    "faceoff_x",
    "faceoff_won",
    "since_strength",
    "men_before",
    "pressure",
)
COLUMNS = PLAY + CHANCE + OUTLOOK
COLUMN = {name: index for index, name in enumerate(COLUMNS)}

UNKNOWN = 0  # a player or action that the vocabulary lacks
OPENING = 1  # the action of the row before the first play
REWARDS = {None: 0, "goal": 1, "saved": 2, "missed": 3}
GOAL_LINE = 89
LONG_AGO = 300  # seconds
# A shot without a place is nearly always a goal, so the gap is filled in and never flagged.
TYPICAL_SHOT = 62.0, 14.0
DEFENCEMAN = {"D": 1.0, "G": 1.0, None: 0.3}
_NO_CHANCE = (0,) * len(CHANCE)


class Vocabulary(Struct, frozen=True, dict=True):
    """What a model saw in training. A list's order gives the indices in a row."""

    actions: list[str]
    shot_types: list[str]  # the commonest first: it stands in for a missing or new one
    players: list[str]
    last_date: date | None = None

    @cached_property
    def action_index(self) -> dict[str, int]:
        return {action: index for index, action in enumerate(self.actions, OPENING + 1)}

    @cached_property
    def shot_type_index(self) -> dict[str | None, int]:
        return {shot_type: index for index, shot_type in enumerate(self.shot_types, 1)}

    @cached_property
    def player_index(self) -> dict[str | None, int]:
        return {player: index for index, player in enumerate(self.players, UNKNOWN + 1)}

    @property
    def action_count(self) -> int:
        return OPENING + 1 + len(self.actions)

    @property
    def shot_type_count(self) -> int:
        """With none, for other plays, and one to spare for a feed that names no types."""
        return len(self.shot_types) + 2

    @property
    def kind_count(self) -> int:
        """Of earlier plays: each action, and a missed shot, by us and by them."""
        return 2 * self.action_count


def game_date(header: Header) -> date | None:
    try:
        return date.fromisoformat(header.date or "")
    except ValueError:
        return None


def years_between(header: Header, last_date: date | None) -> float:
    """From the end of training to the game; 0 if either has no date."""
    day = game_date(header)
    return (day - last_date).days / 365.25 if day and last_date else 0.0


def _season(day: date) -> int:
    return day.year - (day.month < 9)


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
    out to be the one who starts. Without `known_ids`, the game's ids are another league's.
    """

    def __init__(
        self,
        header: Header,
        vocabulary: Vocabulary,
        edge: float = 0.0,
        starters: Mapping[str, float] | None = None,
        known_ids: bool = True,
    ) -> None:
        self.board = Scoreboard(header.rules)
        self._box = PenaltyBox()
        self._outlook = opening_outlook(header.rules)
        self._has_xg = header.has_xg
        self._edge = self._pregame_edge = edge
        self._starters = starters or {}
        self._actions = vocabulary.action_index
        self._shot_types = vocabulary.shot_type_index
        self._players = vocabulary.player_index if known_ids else {}
        self._positions = {player.id: player.position for player in header.roster}
        day, last = game_date(header), vocabulary.last_date
        self._seasons_ago = max(0, _season(last) - _season(day)) if day and last else 0
        self._years_stale = max(0.0, years_between(header, last))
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

    def opening(self) -> Row:
        """The row before the first play."""
        play = (OPENING, 0, 0, UNKNOWN, 0, 0, 0, 0, 0, 0, 5, 5, 0, 0, 0, self._pregame_edge)
        return play + _NO_CHANCE + opening_outlook(self.board.rules)

    def step(self, play: Play) -> Row:
        board, now = self.board, game_second(play.period, play.clock)
        lead = board.home_goals - board.away_goals
        shootout = board.rules.is_shootout(play.period)
        action = self._actions.get(play.action, UNKNOWN)
        if board.step(play):
            self._box.step(play, now)
            self._outlook = outlook(board, self._box, play)
        after = self._outlook
        if action == UNKNOWN:
            return (UNKNOWN,) * len(PLAY) + _NO_CHANCE + after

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
        x, y = play.x, play.y
        if x is None or y is None:
            x, y = TYPICAL_SHOT if shot else (0.0, 0.0)
        men = play.home_skaters - play.away_skaters
        if men != self._men and sign:
            self._men_before, self._men, self._men_since = self._men, men, now
        row = (
            action,
            self._shot_types.get(play.detail, 1) if shot else 0,
            REWARDS[play.outcome],
            self._players.get(play.player, UNKNOWN),
            sign,
            x,
            y,
            now,
            min(now - self._second, LONG_AGO),
            lead,
            *ice,
            shootout,
            self._edge,
            *(self._chance(play, now, sign, x, y) if rated else _NO_CHANCE),
            *after,
        )
        self._second = now
        if sign and play.action != PENALTY and (shot or play.x is not None):
            # A miss borrows the opening's index, which no earlier play has.
            kind = OPENING if play.outcome == "missed" else action
            self._remember(play, Touch(now, kind, sign, sign * x, sign * y, play.player))
        return row

    def _remember(self, play: Play, touch: Touch) -> None:
        if play.action == FACEOFF:
            self._restart()
            self._faceoff = touch
        elif play.action in (SHOT, BLOCKED_SHOT):
            self._attempt[touch.sign] = touch
            self._attempts[touch.sign] += 1
        end = (touch.x > 25) - (touch.x < -25)
        if end != self._end:
            self._end, self._end_since = end, touch.second
        self._earlier, self._last = self._last, touch

    def _chance(self, play: Play, now: int, sign: int, x: float, y: float) -> Row:
        """The CHANCE columns. The rink is mirrored so that every shot comes from positive y."""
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
        return (
            1,
            self._players.get(self._goalies.get(play.side), UNKNOWN),
            2 * last.kind + (last.sign == sign),
            2 * earlier.kind + (earlier.sign == sign),
            self._seasons_ago,
            self._years_stale,
            DEFENCEMAN.get(self._positions.get(play.player or ""), 0.0),
            play.penalty_shot,
            hypot(GOAL_LINE - x, y),
            angle,
            width,
            play.clock,
            last_gap,
            sign * last.x,
            mirror * last.y,
            travel,
            travel / (last_gap + 1),
            play.player is not None and play.player == last.player,
            min(now - earlier.second, LONG_AGO),
            sign * earlier.x,
            since_attempt,
            attempt_distance,
            turn,
            turn / (since_attempt + 1),
            self._attempts[sign],
            min(now - faceoff.second, LONG_AGO),
            sign * faceoff.x,
            faceoff.sign == sign,
            min(now - self._men_since, LONG_AGO),
            sign * self._men_before,
            now - self._end_since if self._end == sign else -1,
        )
