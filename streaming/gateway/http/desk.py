"""The endpoints for corrections and rehearsals. The docstrings go into the OpenAPI document."""

from collections.abc import Callable
from typing import Literal

from aiohttp import web

from streaming import rehearsals
from streaming.gateway.desk import amendments
from streaming.gateway.desk.amendments import Amendment, Plan, Plays
from streaming.gateway.desk.corrections import Corrections
from streaming.gateway.desk.rehearsals import Rehearsals
from streaming.gateway.http.exchange import as_type, fields_of, json_response
from streaming.gateway.refusal import Refusal
from streaming.records import GameRecord


class Desk:
    def __init__(self, corrections: Corrections, rehearsals: Rehearsals) -> None:
        self._corrections, self._rehearsals = corrections, rehearsals

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/games/{game}/overrides", self.correct),
            web.post("/games/{game}/overrides/{override}/{answer}", self.answer),
            web.delete("/games/{game}/overrides/{override}", self.undo),
            web.get("/rehearsals", self.rehearsals),
            web.post("/rehearsals/{game}/{cue}", self.cue),
        ]

    async def correct(self, request: web.Request) -> web.Response:
        """Add a goal, or change or strike a play. It stands against the feed until released."""
        wanted = as_type(await fields_of(request), Amendment)
        return await self._send(request, lambda game, plays: amendments.amend(game, plays, wanted))

    async def answer(self, request: web.Request) -> web.Response:
        """Answer a correction's question."""
        said = as_type(request.match_info["answer"], Literal["yes", "no"], "answer yes or no")
        id = request.match_info["override"]
        return await self._send(request, lambda game, _: amendments.answer(game, id, said == "yes"))

    async def undo(self, request: web.Request) -> web.Response:
        """Release a correction, so that the feed's word stands again."""
        id = request.match_info["override"]
        return await self._send(
            request, lambda game, _: ([], [amendments.ruling_of(game, id).override.id])
        )

    async def rehearsals(self, request: web.Request) -> web.Response:
        """Where each game that is being replayed stands."""
        return json_response([*self._rehearsals.positions.values()])

    async def cue(self, request: web.Request) -> web.Response:
        """Pause, resume, change the speed of, or move about in a replay."""
        fields, game = await fields_of(request), request.match_info["game"]
        left = as_type(fields.pop("time_left", None) or None, str | None)
        cue = rehearsals.cue_of(request.match_info["cue"], game, left, fields)
        try:
            (position, *_) = await rehearsals.give(self._rehearsals.cluster, cue)
        except rehearsals.NoReplay as error:
            raise Refusal(404, str(error)) from None
        return json_response(position)

    async def _send(
        self, request: web.Request, plan: Callable[[GameRecord, Plays], Plan]
    ) -> web.Response:
        """202 if it is in Kafka, and no worker has applied it yet."""
        game, applied = await self._corrections.send(request.match_info["game"], plan)
        return json_response(game.overrides, 200 if applied else 202)
