"""The OpenAPI description, made from the routes and the types that they answer with."""

import re
from importlib.metadata import version
from typing import Any

from aiohttp import web

from streaming import records
from streaming.gateway.http import flat
from streaming.gateway.http.api import Profile
from streaming.gateway.http.embedding_map import Point
from streaming.gateway.state.breakdown import Breakdown
from streaming.gateway.state.history import MAX_DELAY
from streaming.gateway.state.store import Freshness
from streaming.gateway.state.words import Words
from streaming.records import GameRecord

Schema = dict[str, Any]
TEXT: Schema = {"type": "string"}
IN_PATH = {"game": TEXT, "player": TEXT, "format": TEXT | {"enum": list(flat.FORMATS)}}
IN_QUERY: dict[str, Schema] = {
    "league": {"description": "Whose id it is. Without it, the NHL's or else any.", "schema": TEXT},
    "game": {"description": "Take the league from this game.", "schema": TEXT},
    "delay": {
        "description": "Answer as things stood this many seconds ago.",
        "schema": {"type": "number", "minimum": 0, "maximum": MAX_DELAY, "default": 0},
    },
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
    (standing, breakdown, health, point, profile, words), schemas = records.schemas(
        GameRecord,
        Breakdown,
        Freshness,
        Point,
        Profile,
        Words,
        template="#/components/schemas/{name}",
    )
    standing = {"allOf": [standing, _object(text=words)]}
    schemas["Row"] = _object(
        **{key: {"type": ["string", "number", "boolean"]} for key in flat.KEYS}
    )
    table = _json(_array({"$ref": "#/components/schemas/Row"}))
    table |= {"application/xml": {"schema": TEXT}, "text/csv": {"schema": TEXT}}
    points = _object(run={"type": "integer"}, rev={"type": "integer"}, points=_array(point))
    answers = {
        "games": (_json(_array(standing, health)), "delay"),
        "game": (_json({"allOf": [standing, breakdown, health]}), "delay"),
        "stream": ({"text/event-stream": {"schema": TEXT}}, "delay after"),
        "embeddings": (_json({"allOf": [points, health]}), "delay"),
        "row": (table, "delay"),
        "rows": (table, "delay"),
        "player": (_json(profile), "league game"),
        "healthz": (_json(_object(status=TEXT)), ""),
    }
    paths = {}
    for route in routes:
        content, query = answers[route.handler.__name__]
        parameters = [
            {"name": name, "in": "path", "required": True, "schema": IN_PATH[name]}
            for name in re.findall(r"{(\w+)}", route.path)
        ]
        parameters += [{"name": name, "in": "query"} | IN_QUERY[name] for name in query.split()]
        operation = {
            "operationId": route.handler.__name__,
            "summary": route.handler.__doc__,
            "parameters": parameters,
            "responses": {
                "200": {"description": "The answer.", "content": content},
                "default": {"description": "Why not.", "content": _json(_object(error=TEXT))},
            },
        }
        paths[route.path] = {"get": operation}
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
