"""One state of a game, as the parts of its story need it."""

from copy import copy
from functools import cached_property
from typing import Literal

from hockey.game import BLOCKED_SHOT, SIDES, UNSEEN_GOAL, Side
from streaming.gateway.state import words
from streaming.gateway.state.breakdown import Breakdown, Goalie, Moment
from streaming.gateway.style.themes import Theme
from streaming.records import GameRecord

Result = Literal["home", "away", "draw"]


def win_chance(moment: Moment | GameRecord, side: Side) -> float:
    return moment.home_win if side == "home" else max(0, 1 - moment.home_win - moment.draw)


class Telling:
    def __init__(self, game: GameRecord, plays: Breakdown, theme: Theme) -> None:
        self.game, self.plays, self.language = game, plays, theme.language
        self.header = game.read_header()
        self.teams = theme.teams(self.header)
        self.names = {player.id: player.name for player in self.header.roster}
        self.final, self.text = game.status == "final", words.Words.of(game, theme.language)

    @cached_property
    def played(self) -> list[Moment]:
        """Every play but the shootout's."""
        return [play for play in self.plays.timeline if play.period_name != "SO"]

    @cached_property
    def attempts(self) -> list[Moment]:
        """What the feed lists of them: see `attempts_are`."""
        blocked = BLOCKED_SHOT if self.header.coverage == "attempts" else None
        return [one for one in self.played if one.side and (one.outcome or one.action == blocked)]

    @cached_property
    def attempts_are(self) -> str:
        if self.header.coverage != "attempts":
            return self.header.coverage
        return "unblocked" if all(one.outcome for one in self.attempts) else "attempts"

    @cached_property
    def on_goal(self) -> list[Moment]:
        return [one for one in self.attempts if one.outcome in ("goal", "saved")]

    @cached_property
    def goalies(self) -> list[Goalie]:
        """Of each team whose every shot against can be put down to one.

        `goals_against` has unseen goals too. They have no xG, so the other figures leave them out.
        """
        unguarded = {shot.play for shot in self.plays.shots if shot.strength == "empty_net"}
        unguarded |= {
            one.play for one in self.plays.goals if one.goal and one.goal.strength == "empty_net"
        }
        goalies = []
        for side in SIDES[::-1]:
            own = [copy(one) for one in self.plays.goalies if one.side == side]
            against = [
                one for one in self.on_goal if one.side != side and one.play not in unguarded
            ]
            for goal in against:
                if goal.action == UNSEEN_GOAL and goal.goal:
                    beaten = [one for one in own if goal.goal.goalie in (None, one.player)]
                    if len(beaten) == 1:
                        beaten[0].goals_against += 1
            faced = sum(one.saves + one.goals_against for one in own)
            goalies += own if faced == len(against) and all(one.name for one in own) else []
        return goalies

    def chance(self, moment: Moment, result: Result) -> str:
        """As the win probability's graphic had it."""
        settled = self.final and not moment.home_win % 1 and not moment.draw % 1
        chances = words.results(moment.home_win, moment.draw, self.header.rules, settled)
        return self.language.figure(chances[result])

    def decimal(self, value: float) -> str:
        return self.language.figure(f"{value:.2f}")
