"""What a worker knows that it lacks of a game. While there is a gap, the game is in doubt.

Gaps open when a record is rejected or lost, or when a check fails. They close when what was lacking
arrives, or when a record shows that the worker has the whole game.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgpack
import msgspec
from msgspec.structs import replace

from hockey.game import GAME_END, PENALTY, PERIOD_END, Header, Id, Play
from streaming import wire
from streaming.records import Changes, Gap, Gaps
from streaming.scoring.game_log import Edit, GameLog

MAX_GAPS = 32  # beyond these, only the whole game will do
PASSING = (PENALTY, PERIOD_END, GAME_END)  # the next play tells all that they would have
_SHOT = re.compile(r"^(?!.*block).*(shot|goal(?!ie|k|t))", re.IGNORECASE)


class Glimpse(NamedTuple):
    """All that can be made out of a record that was rejected."""

    game: str | None = None
    run: int | None = None
    fields: dict[str, Any] | None = None  # None unless all that it holds is among them


def _sound(value: object, kind: Any) -> Any:
    try:
        return msgspec.convert(value, kind)
    except wire.UNREADABLE:
        return None


def glimpse(value: bytes | None) -> Glimpse:
    try:
        fields = msgpack.unpackb(value or b"", unicode_errors="replace")
    except ValueError, TypeError:
        return Glimpse()
    if not isinstance(fields, dict):
        return Glimpse()
    known = (
        fields.get("version") == wire.VERSION
        and fields.keys() <= {*Changes.__struct_fields__}
        and all(isinstance(fields.get(name) or [], list) for name in ("plays", "retract"))
    )
    run = _sound(fields.get("run"), int)
    return Glimpse(_sound(fields.get("game"), Id), run, fields if known else None)


def left_by(seen: Glimpse, run: int, cause: str, log: GameLog) -> Iterator[Gap]:
    """The gaps that a record leaves by not being applied. A hit leaves none: no number needs it.

    A log with no header is not the game's own, so it cannot tell what a play would replace.
    """
    if seen.fields is None:
        yield Gap(run, "all", cause)
        return

    def may_be_a_shot(id: str) -> bool:
        return log.header is None or (id in log.by_id and log.by_id[id].outcome is not None)

    if (header := seen.fields.get("header")) and log.header not in (None, _sound(header, Header)):
        yield Gap(run, "header", cause)
    for id in (str(one)[:128] for one in seen.fields.get("retract") or ()):
        if may_be_a_shot(id):
            yield Gap(run, "retraction", cause, id)
    for fields in seen.fields.get("plays") or ():
        if not isinstance(fields, dict):
            yield Gap(run, "all", cause)
            continue
        id, action, play = str(fields.get("id"))[:128], fields.get("action"), _sound(fields, Play)
        if play and log.header and play == log.by_id.get(id):
            continue
        shot = not isinstance(action, str) or _SHOT.search(action) or "goal" in fields.values()
        if shot or fields.get("outcome") or (may_be_a_shot(id) and (play or log.header)):
            yield Gap(run, "play", cause, id, play) if "id" in fields else Gap(run, "all", cause)
        elif action in PASSING and log.header:
            yield Gap(run, "next", cause)


def held(value: bytes, run: int, place: str) -> list[Gap]:
    """The gaps of a record that is applied to a run with no header, and so is in no output."""
    cause = f"plays of the run came to {place}, which has no header for it"
    return [replace(gap, held=True) for gap in left_by(glimpse(value), run, cause, GameLog())]


def widened(gaps: Gaps, more: Iterable[Gap]) -> Gaps:
    """One gap for each run and play, or other need."""
    by_key = {(gap.run, gap.play or (gap.need, gap.held)): gap for gap in (*gaps, *more)}
    merged = list(by_key.values())
    if len(merged) > MAX_GAPS:
        merged = [gap for gap in merged if not gap.wanted or gap.wanted.outcome]
    if len(merged) > MAX_GAPS:
        runs = {
            (one.run, one.held): Gap(one.run, "all", one.cause, held=one.held) for one in merged
        }
        merged = [runs[run] for run in sorted(runs)[:MAX_GAPS]]
    return tuple(merged)


def after(gaps: Gaps, changes: Changes, edit: Edit | None, log: GameLog) -> Gaps:
    """The gaps once a record has been applied to the log, which has a header."""
    run, check = changes.run, changes.check
    sent = {play.id for play in changes.plays}.union(changes.retract) if gaps else set()
    failed = check and check.failure(log.header, log.plays)
    # With one play and no header, a record that has all the game is just a correction.
    whole = len(changes.plays) == len(log.plays) > (changes.header is None)
    whole |= bool(check and check.digest is not None and not failed)

    def closes(gap: Gap) -> bool:
        if gap.need in ("check", "source"):
            return check is not None
        return (
            whole
            or gap.held
            or gap.play in sent
            or (gap.need == "header" and changes.header is not None)
            or (gap.need == "next" and bool(edit and edit.added))
            or (gap.need == "retraction" and gap.play not in log.by_id)
        )

    left = [gap for gap in gaps if gap.run != run or not closes(gap)]
    if failed:
        left.append(Gap(run, "check", failed))
    if check and check.doubt:
        left.append(Gap(run, "source", check.doubt))
    return tuple(left)
