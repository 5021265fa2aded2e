"""One flat row a game, for systems that poll a table: vMix, Ross DataLinq, a spreadsheet."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any
from xml.etree import ElementTree

import msgspec

from hockey.game import SIDES, Side
from hockey.spreadsheets import inert
from streaming.gateway.http.flat_story import Cells, story_cells
from streaming.gateway.state import words
from streaming.gateway.state.breakdown import Breakdown, Split
from streaming.gateway.state.entry import Entry
from streaming.gateway.state.history import Frame
from streaming.gateway.state.store import Freshness
from streaming.gateway.story.edition import Edition
from streaming.gateway.story.league import OtherGame
from streaming.gateway.style.language import Language
from streaming.gateway.style.themes import DEFAULT, load_themes
from streaming.records import GameRecord, Score, Shootout

FlatRow = dict[str, Any]
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
SIGNED_NUMBER = re.compile(r"[+-]\d+[.,]\d+")


def row_of(
    edition: Edition,
    health: Freshness,
    others: Sequence[OtherGame] = (),
    chosen: Mapping[str, object] = {},
) -> FlatRow:
    """A title that is bound to a table cannot take itself off air, so stale text goes blank."""
    frame, text, language = edition.frame, edition.story.text, edition.theme.language
    cells = [
        *_about(frame.standing, text, health, language),
        *_forecast(frame.standing, text, language),
        *_totals(frame.standing, frame.breakdown),
        *_people(frame.breakdown),
        # Some systems bind a column by its number, so new ones go last.
        *_by_strength(frame.breakdown, SIDES, "empty_net", "penalty_shot"),
        ("doubt", health.doubt),
        ("league", frame.standing.read_header().league),
        *_worded("draw", frame.standing.draw, text.draw),
        *_by_period(frame.standing, frame.breakdown, SIDES, "p4"),
        *_scorers(frame.standing, text),
        ("replay", (replay := frame.standing.read_header().replay)),
        ("replay_label", language.say("stage.replay").upper() if replay else None),
        *story_cells(edition, others, chosen),
    ]
    cells = [(key, language.figure(one) if type(one) is Figure else one) for key, one in cells]
    # An empty string, not null: some systems drop a column whose first value is null.
    return {
        key: "" if value is None or (health.stale and key.endswith("_text")) else value
        for key, value in cells
    }


class Figure(str):
    """A number in English, which has yet to be put as the theme's language has it."""


def _number(key: str, value: float | None, show: Callable[[float], str] = "{:.2f}".format) -> Cells:
    yield key, None if value is None else round(value, 3)
    yield f"{key}_text", None if value is None else Figure(show(value))


def _worded(key: str, value: float, text: str | None) -> Cells:
    yield key, round(value, 3)
    yield f"{key}_text", text


def _about(game: GameRecord, text: words.Words, health: Freshness, language: Language) -> Cells:
    header = game.read_header()
    for key in ("game", "run", "rev"):
        yield key, getattr(game, key)
    for key in ("stale", "stale_reason", "age", "delay"):
        yield key, getattr(health, key)
    yield "simulated", header.simulated
    yield "simulated_label", language.say("stage.simulated").upper() if header.simulated else None
    for key in ("status", "period", "period_name", "time_left"):
        yield key, getattr(game, key)
    yield "clock_text", text.clock
    for side in SIDES:
        yield side, getattr(game, side)
        yield f"{side}_name", getattr(header, side).name
        yield from _number(f"{side}_score", getattr(game, f"{side}_score"), str)


def _forecast(game: GameRecord, text: words.Words, language: Language) -> Cells:
    rules = game.read_header().rules

    def show(chance: float) -> str:
        return words.percent(chance, game.status == "final")

    yield from _worded("home_win", game.home_win, text.home_win)
    yield from _worded("away_win", game.away_win, text.away_win)
    never = not (rules.overtime_seconds or rules.shootout)
    settled = never or game.status == "final" or game.period > rules.periods
    yield from _number("overtime", game.overtime, lambda chance: words.percent(chance, settled))
    yield from _number("margin", game.margin, words.signed)
    for n in range(3):
        key, score = f"likely_{n + 1}", game.scores[n] if n < len(game.scores) else None
        yield f"{key}_home", score and score.home
        yield f"{key}_away", score and score.away
        yield f"{key}_text", score and _final(game, score, language)
        yield from _number(f"{key}_chance", score.chance if score else None, show)


def _final(game: GameRecord, score: Score, language: Language) -> str:
    fewer, more = sorted((score.home, score.away))
    winner = game.home if score.home == more else game.away
    return f"{language.say('label.draw') if fewer == more else winner} {more}-{fewer}"


def _scorers(game: GameRecord, text: words.Words) -> Cells:
    for n in range(3):
        key, scorer = f"scorer_{n + 1}", text.scorers[n] if n < len(text.scorers) else None
        yield f"{key}_text", scorer and scorer.name
        yield f"{key}_team_text", scorer and getattr(game, scorer.side)
        yield f"{key}_chance", scorer and scorer.chance
        yield f"{key}_chance_text", scorer and scorer.chance_text


def _totals(game: GameRecord, plays: Breakdown) -> Cells:
    for side in SIDES:
        yield from _number(f"{side}_xg", getattr(game, f"{side}_xg"))
        yield from _by_period(game, plays, [side], "p1", "p2", "p3", "ot")
        yield from _by_strength(plays, [side], "even", "power_play", "short_handed")


def _by_period(game: GameRecord, plays: Breakdown, sides: Iterable[Side], *names: str) -> Cells:
    periods, splits = game.read_header().rules.periods, defaultdict(list)
    for split in plays.xg_by_period if game.home_xg is not None else ():
        splits[f"p{split.period}" if split.period <= periods else "ot"].append(split)
    for side, name in product(sides, names):
        yield from _xg(side, name, splits[name])


def _by_strength(plays: Breakdown, sides: Iterable[Side], *names: str) -> Cells:
    for side, name in product(sides, names):
        yield from _xg(side, name, [one for one in plays.xg_by_strength if one.strength == name])


def _xg(side: Side, name: str, splits: Sequence[Split]) -> Cells:
    xg = sum(getattr(split, f"{side}_xg") for split in splits) if splits else None
    yield from _number(f"{side}_xg_{name}", xg)


def _people(plays: Breakdown) -> Cells:
    for side in SIDES:
        best = next((each for each in plays.xg_by_player if each.side == side), None)
        yield f"{side}_top_shooter_text", best and best.name
        yield from _number(f"{side}_top_shooter_xg", best.xg if best else None)
        goalie = next((each for each in plays.goalies[::-1] if each.side == side), None)
        yield f"{side}_goalie_text", goalie and goalie.name
        yield from _number(
            f"{side}_goalie_gsax", goalie.saved_above_expected if goalie else None, words.signed
        )
    shot = plays.shots[-1] if plays.shots else None
    yield "last_shot_side", shot and shot.side
    yield "last_shot_outcome", shot and shot.outcome
    yield "last_shot_player_text", shot and shot.player_name
    yield from _number("last_shot_xg", shot.xg if shot else None, words.shot_xg)


def _blank_row() -> FlatRow:
    team = {"id": "-", "name": "", "abbrev": ""}
    header = msgspec.Raw(msgspec.msgpack.encode({"home": team, "away": team}))
    fields: FlatRow = dict.fromkeys(GameRecord.__struct_fields__, 0)
    fields |= {
        "header": header,
        "scores": [],
        "scorers": [],
        "status": "pregame",
        "period_name": "",
        "home": "",
        "away": "",
        "shootout": Shootout((), ()),
    }
    frame = Frame(Entry((0, 0), 0, 0, GameRecord(**fields)), Breakdown())
    return row_of(Edition(frame, load_themes()[DEFAULT]), Freshness(True, None, 0, 0))


KEYS = tuple(_blank_row())
BLANK_ROW: FlatRow = dict.fromkeys(KEYS, "") | {"stale": True}
NO_NUMBERS: tuple[str, ...] = ("game", "league", "home", "home_name", "away", "away_name")
NO_NUMBERS += ("simulated", "simulated_label", "replay", "replay_label", "home_color", "away_color")


def with_channel(row: FlatRow, channel: FlatRow) -> FlatRow:
    """A channel's own columns keep their numbers too."""
    return dict.fromkeys(KEYS[: KEYS.index("replay_label") + 1]) | channel | row


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_xml(rows: list[FlatRow]) -> bytes:
    games = ElementTree.Element("games")
    for row in rows:
        element = ElementTree.SubElement(games, "row")
        for key, value in row.items():
            ElementTree.SubElement(element, key).text = NOT_IN_XML.sub("", _text(value))
    return bytes(ElementTree.tostring(games, "utf-8", xml_declaration=True))


def as_csv(rows: list[FlatRow]) -> bytes:
    def cell(value: object) -> str:
        # An apostrophe before +1.20 would go on air, and a number is no formula.
        text = isinstance(value, str) and not SIGNED_NUMBER.fullmatch(value)
        return inert(_text(value)) if text else _text(value)

    file = io.StringIO()
    csv.writer(file).writerows(
        [rows[0] if rows else KEYS, *(map(cell, row.values()) for row in rows)]
    )
    return file.getvalue().encode()


FORMATS: dict[str, tuple[str, Callable[[list[FlatRow]], bytes]]] = {
    "json": ("application/json", msgspec.json.encode),
    "xml": ("application/xml", as_xml),
    "csv": ("text/csv", as_csv),
}
