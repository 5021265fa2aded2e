"""The graphics that a channel's rules have on air.

They are worked out from the game's last seconds and never written down, so every gateway comes to
the same, also one that has just started.
"""

from collections.abc import Iterator

from streaming.gateway.catalogue import GRAPHICS
from streaming.gateway.channels.channel import Taken
from streaming.gateway.state.history import Frame, History
from streaming.gateway.state.news import is_live
from streaming.records import GameRecord
from streaming.records.control import GraphicSettings, Rule, Settings


def taken_by_rules(
    settings: Settings, history: History, frame: Frame, now: float
) -> Iterator[Taken]:
    for rule in settings.rules:
        for before, after in history.steps(
            now - settings.delay - rule.seconds, frame.entry.version
        ):
            if (about := _news(rule, before.standing, after.standing, frame)) is not None:
                own = GRAPHICS.get(rule.take, {}).get("settings", {})
                fitting = {name: value for name, value in about.items() if name in own}
                if rule.take in GRAPHICS and all(fitting.values()):
                    stamp = round(1000 * (after.time + settings.delay))
                    yield Taken(stamp, rule.take, fitting | rule.settings)
                break


def _news(
    rule: Rule, before: GameRecord, after: GameRecord, frame: Frame
) -> GraphicSettings | None:
    """What it is about, if this step is what the rule waits for and it still stands."""
    if after.run != frame.standing.run or not is_live(before, after):
        return None
    if rule.on != "goal":
        begun = before.status != after.status == frame.standing.status == rule.on
        return ({"period": after.period} if rule.on == "intermission" else {}) if begun else None
    goals = {goal.play: goal for goal in frame.breakdown.goals}
    for news in reversed(frame.breakdown.news):
        if news.play in goals and before.rev < news.rev <= after.rev:
            return {"play": news.play, "player": goals[news.play].player or ""}
    return None
