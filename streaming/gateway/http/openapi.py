"""The OpenAPI description, made from the routes and the types that they answer with."""

import re
from importlib.metadata import version
from typing import Any, get_args

from aiohttp import web

from streaming import records
from streaming.gateway.catalogue import GRAPHICS
from streaming.gateway.channels.programme import View
from streaming.gateway.desk.amendments import Amendment
from streaming.gateway.http import flat
from streaming.gateway.http.api import Profile
from streaming.gateway.http.embedding_map import Point
from streaming.gateway.state.breakdown import Breakdown
from streaming.gateway.state.store import Freshness
from streaming.gateway.state.words import Words
from streaming.gateway.story.edition import Story
from streaming.gateway.style.themes import Look
from streaming.records import GameRecord, Ruling
from streaming.records.control import MAX_DELAY, Settings
from streaming.records.rehearsals import Command, Position

Schema = dict[str, Any]
TEXT: Schema = {"type": "string"}
IN_PATH = {"game": TEXT, "player": TEXT, "format": TEXT | {"enum": list(flat.FORMATS)}}
IN_PATH |= {"theme": TEXT, "file": TEXT}
IN_PATH |= {"channel": TEXT, "override": TEXT, "answer": TEXT | {"enum": ["yes", "no"]}}
IN_PATH |= {"graphic": TEXT | {"enum": [*GRAPHICS]}, "cue": TEXT | {"enum": get_args(Command)}}
IN_QUERY: dict[str, Schema] = {
    "league": {"description": "Whose id it is. Without it, the NHL's or else any.", "schema": TEXT},
    "game": {"description": "Take the league from this game.", "schema": TEXT},
    "delay": {
        "description": "Answer as things stood this many seconds ago.",
        "schema": {"type": "number", "minimum": 0, "maximum": MAX_DELAY, "default": 0},
    },
    "theme": {"description": "Whose language, units and colours to use.", "schema": TEXT},
    "others": {"description": "1 adds tonight's other games, as `others`.", "schema": TEXT},
    "play": {"description": "The goal or shot of the `goal_` columns.", "schema": TEXT},
    "period": {"description": "That of the `stats_` columns.", "schema": {"type": "integer"}},
    "point": {"description": "The talking point of `point_text`.", "schema": TEXT},
    "after": {
        "description": "The id of the last message seen, to resume from. Or send Last-Event-ID.",
        "schema": TEXT,
    },
}


def _json(schema: Schema) -> Schema:
    return {"application/json": {"schema": schema}}


def _array(*parts: Schema) -> Schema:
    return {"type": "array", "items": {"allOf": list(parts)}}


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def describe(routes: list[web.RouteDef]) -> Schema:
    of_games = GameRecord, Breakdown, Freshness, Point, Profile, Words, Story, Look
    of_shows = View, Settings, Amendment, Ruling, Position
    references, schemas = records.schemas(
        *of_games, *of_shows, template="#/components/schemas/{name}"
    )
    standing, breakdown, health, point, profile, words, story, look = references[: len(of_games)]
    view, settings, amendment, ruling, position = references[len(of_games) :]
    standing = {"allOf": [standing, _object(text=words)]}
    schemas["Row"] = _object(
        **{key: {"type": ["string", "number", "boolean"]} for key in flat.KEYS}
    )
    table = _json(_array({"$ref": "#/components/schemas/Row"}))
    table |= {"application/xml": {"schema": TEXT}, "text/csv": {"schema": TEXT}}
    points = _object(run={"type": "integer"}, rev={"type": "integer"}, points=_array(point))
    answers = {
        "games": (_json(_array(standing, health)), "delay theme"),
        "game": (_json({"allOf": [standing, breakdown, story, health]}), "delay theme"),
        "stream": ({"text/event-stream": {"schema": TEXT}}, "delay theme others after"),
        "embeddings": (_json({"allOf": [points, health]}), "delay"),
        "row": (table, "delay theme play period point"),
        "rows": (table, "delay theme play period point"),
        "player": (_json(profile), "league game theme"),
        "themes": (_json(_array(TEXT)), ""),
        "theme": (_json(look), ""),
        "theme_file": ({"font/*": {}, "image/*": {}}, ""),
        "healthz": (_json(_object(status=TEXT)), ""),
        "describe": (_json({"type": "object"}), ""),
        "channels": (_json(_array(view)), ""),
        "delete_channel": (_json(_object()), ""),
        "channel_row": (table, ""),
        "channel_stream": ({"text/event-stream": {"schema": TEXT}}, ""),
        "rehearsals": (_json(_array(position)), ""),
        "cue": (_json(position), ""),
    }
    controls = "channel", "set_channel", "take", "out", "clear", "hold", "release"
    answers |= dict.fromkeys(controls, (_json(view), ""))
    answers |= dict.fromkeys(("correct", "answer", "undo"), (_json(_array(ruling)), ""))
    bodies = {"set_channel": settings, "correct": amendment, "take": _object(), "cue": _object()}
    paths: dict[str, Schema] = {}
    for route in routes:
        content, query = answers[route.handler.__name__]
        parameters = [
            {"name": name, "in": "path", "required": True, "schema": IN_PATH[name]}
            for name in re.findall(r"{(\w+)}", route.path)
        ]
        parameters += [{"name": name, "in": "query"} | IN_QUERY[name] for name in query.split()]
        operation: Schema = {
            "operationId": route.handler.__name__,
            "summary": route.handler.__doc__,
            "parameters": parameters,
            "responses": {
                "200": {"description": "The answer.", "content": content},
                "default": {"description": "Why not.", "content": _json(_object(error=TEXT))},
            },
        }
        if body := bodies.get(route.handler.__name__):
            operation["requestBody"] = {"content": _json(body)}
        paths.setdefault(route.path, {})[route.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "rinkcast gateway", "version": version("rinkcast")},
        "paths": paths,
        "security": [{}, {"bearer": []}, {"query": []}],
        "components": {
            "schemas": schemas,
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "query": {"type": "apiKey", "in": "query", "name": "token"},
            },
        },
    }
