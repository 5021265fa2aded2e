"""The graphics that a channel's rules have on air.

They are worked out from the game's last seconds and never written down, so every gateway comes to
the same, also one that has just started.
"""

from collections.abc import Iterator

from streaming.gateway.catalogue import GRAPHICS
from streaming.gateway.channels.channel import Taken
from streaming.gateway.state.history import Frame, History
from streaming.records import GameRecord, Retraction
from streaming.records.control import GraphicSettings, Rule, Settings

MOST_PLAYS = 30  # that come with news; more are a game that is being caught up with


def taken_by_rules(
    settings: Settings, history: History, frame: Frame, now: float
) -> Iterator[Taken]:
    for rule in settings.rules:
        for before, after in history.steps(
            now - settings.delay - rule.seconds, frame.entry.version
        ):
            if (about := _news(rule, before.standing, after.standing, history, frame)) is not None:
                own = GRAPHICS.get(rule.take, {}).get("settings", {})
                fitting = {name: value for name, value in about.items() if name in own}
                if rule.take in GRAPHICS and all(fitting.values()):
                    stamp = round(1000 * (after.time + settings.delay))
                    yield Taken(stamp, rule.take, fitting | rule.settings)
                break


def _news(
    rule: Rule, before: GameRecord, after: GameRecord, history: History, frame: Frame
) -> GraphicSettings | None:
    """What it is about, if this step is what the rule waits for and it still stands."""
    if not before.run == after.run == frame.standing.run or after.plays - before.plays > MOST_PLAYS:
        return None
    if rule.on != "goal":
        begun = before.status != after.status == frame.standing.status == rule.on
        return ({"period": after.period} if rule.on == "intermission" else {}) if begun else None
    versions = history.runs[after.run].forecasts.by_play
    for goal in reversed(frame.breakdown.goals):
        score = f"{goal.side}_score"
        if getattr(after, score) > getattr(before, score):
            told = (one for one in versions.get(goal.play, ()) if not isinstance(one, Retraction))
            if not any(one.outcome == "goal" and one.rev <= before.rev for one in told):
                return {"play": goal.play, "player": goal.player or ""}
    return None
