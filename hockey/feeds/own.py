"""Our own game file: one input record as JSON, with the whole game in it."""

import json
import re
from collections import Counter
from typing import Any

import msgspec

from hockey.changes import VERSION, Changes, Run, unknown_version
from hockey.errors import RinkcastError
from hockey.game import Game, game_order
from hockey.scoreboard import Scoreboard

OUR_KEYS = ("version", "game", "header")  # no provider has any of them at the top
_top_keys = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class GameFile(Changes, frozen=True):
    run: Run = 0


def recognises(text: str) -> bool:
    if not text.lstrip().startswith("{"):
        return False
    try:
        return not _top_keys(text).keys().isdisjoint(OUR_KEYS)
    except (msgspec.DecodeError, RecursionError):  # a damaged file is named by its traces
        return bool(re.search(r"""["'](version|header|action)["']\s*:""", text[:8192]))


def read(text: str, file_name: str = "") -> list[Game]:
    record = _parse(text)
    if record.header is None:
        raise RinkcastError("it has no `header`; a game file holds the whole game")
    for name in ("retract", "overrides", "release"):
        if getattr(record, name):
            raise RinkcastError(f"it has a `{name}`; a game file holds only the plays that stand")
    game = Game(record.game, record.header, sorted(record.plays, key=game_order))
    check = record.check
    cause = check and (check.failure(game.header, game.plays, "the file") or check.doubt)
    board = Scoreboard(game.header.rules, game.plays, game.header.rink)
    if cause := cause or board.doubt(game.plays[-1] if game.plays else None):
        raise RinkcastError(f"game {game.id} is in doubt: {cause}")
    return [game]


def encode(game: Game, run: int = 0) -> bytes:
    """The file, with a line for each player and play."""
    record = GameFile(VERSION, game.id, run, game.header, tuple(game.plays))
    return re.sub(rb'(?<=[\[,])(?=\{"id":)', b"\n", msgspec.json.encode(record)) + b"\n"


def _parse(text: str) -> GameFile:
    try:
        # msgspec would take the last of a repeated key, and places a fault by its byte.
        fields = json.loads(text, object_pairs_hook=_without_repeats, parse_constant=_refuse)
        version = fields.get("version", VERSION)
        if version != VERSION and isinstance(version, int):  # its new fields would fail first
            raise RinkcastError(unknown_version(version))
        return msgspec.json.decode(text, type=GameFile)
    except json.JSONDecodeError as error:
        advice = "; a game file holds one record" * (error.msg == "Extra data")
        raise RinkcastError(f"not valid JSON: {error}{advice}") from error
    except (ValueError, RecursionError) as error:
        raise RinkcastError(f"not a valid game file: {error}"[:500]) from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"`{key}` appears twice in {fields.get('id', 'one map')}")
    return fields


def _refuse(constant: str) -> None:
    raise ValueError(f"JSON has no {constant}; write null for a number that is not known")
