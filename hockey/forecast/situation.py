"""What the rules, the clock and the penalty box say about the rest of a game."""

from functools import lru_cache
from math import exp, inf
from typing import Any

from msgspec import Struct

from hockey.forecast.penalties import PenaltyBox
from hockey.game import PERIOD_SECONDS, PERIODS, Play, Rules
from hockey.scoreboard import Scoreboard

REGULATION = PERIODS * PERIOD_SECONDS  # of a standard game
ENDGAME = 420  # seconds left; before that, an empty net is for a delayed penalty

# NHL rates of 2018 to 2023. Four a side, which it does not play, is put between the others.
OVERTIME_GOALS = {3: 1 / 290, 4: 1 / 450, 5: 1 / 800}  # a second, by skaters a side
OVERTIME_POWER_PLAY_GOALS = {3: 1 / 280, 4: 1 / 400, 5: 1 / 650}  # more, a man-second
SHOOTOUT_GOALS = 0.32  # an attempt
MAX_ATTEMPTS_LEFT = 10  # no rules have more rounds; a feed that lists one team's shots alone could


class Situation(Struct, gc=False):
    """All that the forecast reads of a game: numbers for one play, or arrays of them for many."""

    left: Any  # seconds of regulation; 0 only once it is over
    home_goals: Any
    away_goals: Any
    pulled: Any = 0  # the trailing team plays without its goalie
    advantage: Any = 0  # the home team's extra man-seconds within regulation
    tie_won: Any = 0.5  # the home team wins from a tie with this chance,
    tie_open: Any = 0  # plus this times its share of the goals
    overtime: Any = 0  # regulation ended in a tie, and the game went on
    tie_stays: Any = 0  # the chance that a tie is a draw; 1 if nothing is played to break it


def situation(board: Scoreboard, box: PenaltyBox, play: Play, now: int) -> Situation:
    """After `play`, at the game second `now`, which `board` and `box` have seen."""
    rules, home, away = board.rules, board.home_goals, board.away_goals
    beyond = play.period > rules.periods
    if board.over:
        return Situation(0, *board.score, tie_won=0, overtime=beyond, tie_stays=1)
    if beyond and rules.is_shootout(play.period):
        ours, theirs = board.shootout["home"], board.shootout["away"]
        rounds = max(rules.shootout_rounds, len(ours), len(theirs))
        to_come = (min(rounds - len(taken), MAX_ATTEMPTS_LEFT) for taken in (ours, theirs))
        chance = shootout(sum(ours) - sum(theirs), *to_come)
        return Situation(0, home, away, tie_won=chance, overtime=1)

    horn = play.period >= rules.periods and board.status == "intermission"
    left, seconds = rules.regulation - now, _sudden_death(rules)
    if beyond and seconds < inf:  # no draw is certain before the horn
        seconds = 0 if horn else max(rules.draws, seconds - play.clock)
    carried = advantage = 0
    if box.in_use:
        start = now + max(0, left)
        carried = box.advantage(start, start + int(min(seconds, PERIOD_SECONDS)))
        advantage = box.advantage(now, now + (left or 1))
    won, undecided, stays = overtime(rules.overtime_skaters, seconds, carried, rules.draws)
    if beyond or horn:
        return Situation(0, home, away, 0, 0, won, undecided, 1, stays)

    left = left or 1  # a goal can still be listed at 20:00
    pulled = (
        left <= ENDGAME
        and play.period == rules.periods
        and home != away
        and (play.home_net_empty if home < away else play.away_net_empty)
        and play.outcome != "goal"
    )
    return Situation(left, home, away, pulled, advantage, won, undecided, 0, stays)


def opening_situation(rules: Rules) -> Situation:
    won, undecided, stays = overtime(rules.overtime_skaters, _sudden_death(rules), 0, rules.draws)
    return Situation(rules.regulation, 0, 0, tie_won=won, tie_open=undecided, tie_stays=stays)


def _sudden_death(rules: Rules) -> float:
    return rules.overtime_seconds if rules.shootout or rules.draws else inf


@lru_cache(maxsize=4096)
def overtime(
    skaters: int, seconds: float, advantage: int, draws: bool
) -> tuple[float, float, float]:
    """`tie_won`, `tie_open` and `tie_stays`, with `seconds` left before a draw or a shootout."""
    killed = exp(-OVERTIME_POWER_PLAY_GOALS[skaters] * abs(advantage))
    goalless = exp(-OVERTIME_GOALS[skaters] * seconds)
    drawn, shot_out = (killed * goalless, 0.0) if draws else (0.0, killed * goalless)
    return (1 - killed) * (advantage > 0) + shot_out / 2, killed * (1 - goalless), drawn


@lru_cache(maxsize=4096)
def shootout(lead: int, home_left: int, away_left: int) -> float:
    """The home team's chance, with these attempts left. Level after them, it is a half."""
    if home_left:
        scored, missed = (shootout(lead + goal, home_left - 1, away_left) for goal in (1, 0))
        return SHOOTOUT_GOALS * scored + (1 - SHOOTOUT_GOALS) * missed
    if away_left:
        return 1 - shootout(-lead, away_left, 0)
    return (lead > 0) + (lead == 0) / 2
