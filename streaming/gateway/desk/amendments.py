"""What an operator asks for, checked against the game and made into overrides. No I/O."""

import uuid
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hockey.changes import MAX_OVERRIDES, REPLACED, Override
from hockey.game import Clock, Id, Outcome, Period, Side, Text
from streaming.gateway.refusal import Refusal
from streaming.records import ForecastRecord, GameRecord, Ruling
from streaming.rehearsals import seconds_of
from streaming.scoring.overrides import NEAR, added_id

Plays = dict[str, ForecastRecord]
Plan = tuple[list[Override], list[str]]  # what to send, and the ids to release


class Amendment(Struct, forbid_unknown_fields=True):
    """`add` takes a `side`, and is at the game's clock unless told. The others take a `play`."""

    kind: Literal["add", "change", "strike"]
    play: Id | None = None
    side: Side | None = None
    period: Period | None = None
    clock: Clock | None = None  # seconds gone
    time_left: str | None = None  # or as the arena shows it
    player: Id | None = None
    outcome: Outcome | None = None
    x: float | None = None
    y: float | None = None
    detail: Text | None = None
    another: bool = False  # it is not the team's goal that is listed close by
    seen: list[Id] | None = None  # the goals that the operator had before them; by default all


def amend(game: GameRecord, plays: Plays, wanted: Amendment) -> Plan:
    fields: dict[str, Any] = {name: getattr(wanted, name) for name in REPLACED}
    standing = [ruling.override for ruling in game.overrides]
    if wanted.kind == "add":
        fields |= _place_of_goal(game, wanted) | {"outcome": None}
    else:
        play = plays.get(wanted.play or "")
        if not (play and play.outcome):
            raise Refusal(404, f"the game has no shot or goal with the id {wanted.play}")
        if (wanted.side, wanted.period, wanted.clock, wanted.time_left) != (None,) * 4:
            raise Refusal(400, "a play's team and time stay: strike it, and add the goal")
        fields |= {
            name: None for name in ("player", "outcome") if fields[name] == getattr(play, name)
        }
        if wanted.kind == "change" and all(value is None for value in fields.values()):
            raise Refusal(400, "that changes nothing")
        fields |= {"play": play.play, "side": play.side, "period": play.period, "clock": play.clock}
        fields["goal"] = play.outcome == "goal"
    override = _checked(game, fields | {"id": uuid.uuid4().hex[:12], "kind": wanted.kind})

    for own in standing:  # the feed has no such play, so the goal that was added is itself amended
        if wanted.play == added_id(own):
            if override.denies:
                return [], [own.id]
            return [replace(own, **override.replacements)], []
    if len(standing) >= MAX_OVERRIDES:
        raise Refusal(409, f"a game takes {MAX_OVERRIDES} corrections; release some")
    # Two that say opposite things of one play would leave it to their order.
    opposed = [
        one.id
        for one in standing
        if override.play
        and one.play == override.play
        and (one.asserts or one.denies)
        and (override.asserts or override.denies)
    ]
    return [_among_goals(override, game, plays, wanted)], opposed


def _place_of_goal(game: GameRecord, wanted: Amendment) -> dict[str, Any]:
    rules, period, clock = game.read_header().rules, wanted.period or game.period, wanted.clock
    if wanted.side is None or wanted.play or wanted.outcome not in (None, "goal"):
        raise Refusal(400, "a goal that is added takes a `side`, and no `play` or other `outcome`")
    if rules.is_shootout(period) or period > game.period + 1:
        raise Refusal(400, f"a goal cannot be added in period {period}")
    if wanted.time_left is not None:
        clock = rules.length(period) - seconds_of(wanted.time_left)
    elif clock is None and period == game.period:
        clock = game.clock
    if clock is None or not 0 <= clock <= rules.length(period):
        raise Refusal(400, f"give a `time_left` or `clock` within period {period}")
    return {"side": wanted.side, "period": period, "clock": clock}


def _checked(game: GameRecord, fields: dict[str, Any]) -> Override:
    try:
        override = msgspec.convert(fields, Override)
    except msgspec.ValidationError as error:
        raise Refusal(400, str(error)) from None
    header = game.read_header()
    team = {player.id for player in header.roster if player.side == override.side}
    if team and override.player not in (None, *team):
        abbrev = getattr(header, override.side).abbrev
        raise Refusal(400, f"{abbrev} has no player with the id {override.player}")
    rink, x, y = header.rink, override.x or 0, override.y or 0
    if abs(x) > rink.length / 2 or abs(y) > rink.width / 2:
        raise Refusal(
            400,
            f"that is outside the rink, which is {rink.length:g} by {rink.width:g} {rink.units}",
        )
    return override


def _among_goals(override: Override, game: GameRecord, plays: Plays, wanted: Amendment) -> Override:
    """With the goals that it is known not to be."""
    rules = game.read_header().rules
    at = rules.second(override.period, override.clock)
    goals = [
        one
        for one in plays.values()
        if one.outcome == "goal" and one.play != override.play and not rules.is_shootout(one.period)
    ]
    seen = [one for one in goals if wanted.seen is None or one.play in wanted.seen]
    near = [
        one
        for one in seen
        if one.side == override.side and abs(rules.second(one.period, one.clock) - at) <= NEAR
    ]
    if near and override.asserts and not wanted.another:
        goal = near[0]
        raise Refusal(
            409,
            f"{getattr(game, override.side)} has a goal at {goal.period_name} {goal.time_left} "
            "already; say `another` if this is a second one",
        )
    ids = {one.play for one in seen}
    theirs = [one.override for one in game.overrides if one.override.asserts]
    others = [one.play for one in seen if one.play not in map(added_id, theirs)]
    others += [one.id for one in theirs if ids & {one.play, added_id(one)}]
    twins = [one.play for one in near if override.denies and one.play in others]
    return replace(override, others=tuple(others), twin=twins[0] if twins else None)


def ruling_of(game: GameRecord, id: str) -> Ruling:
    for ruling in game.overrides:
        if ruling.override.id == id:
            return ruling
    raise Refusal(404, f"game {game.game} has no correction {id}")


def answer(game: GameRecord, id: str, yes: bool) -> Plan:
    if not (ruling := ruling_of(game, id)).question:
        raise Refusal(409, f"correction {id} has no open question")
    override = ruling.yes if yes else ruling.no
    return ([override], []) if override else ([], [id])
