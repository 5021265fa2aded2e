"""The channels' endpoints. Each handler's docstring is its description in the OpenAPI document."""

import asyncio
import time
from collections.abc import Iterable
from typing import Any

import msgspec
from aiohttp import web

from streaming.gateway import catalogue
from streaming.gateway.channels.channel import Channel
from streaming.gateway.channels.controls import Controls, Writes, writes_of
from streaming.gateway.channels.programme import MAX_CHANNELS, Programme, View
from streaming.gateway.http import flat
from streaming.gateway.http.exchange import as_type, fields_of, json_response, push, table
from streaming.gateway.http.flat_story import CHOICES
from streaming.gateway.http.streams import Audience, Send
from streaming.gateway.http.themes import Themes
from streaming.gateway.refusal import Refusal
from streaming.gateway.state.store import CLOCK_SECONDS
from streaming.gateway.story.league import League
from streaming.records.control import Control, Name, Seconds, Settings

READ_ONLY = {*View.__struct_fields__} - {*Settings.__struct_fields__}  # so that a GET can be PUT


class Channels:
    def __init__(
        self, controls: Controls, programme: Programme, league: League, themes: Themes
    ) -> None:
        self._controls, self._programme = controls, programme
        self._league, self._themes = league, themes
        self._audiences: dict[tuple[str, bool], Audience] = {}  # by channel, and whether a preview
        controls.changed = lambda name: self._refresh(
            key for key in self._audiences if key[0] == name
        )

    def routes(self) -> list[web.RouteDef]:
        one = "/channels/{channel}"
        return [
            web.get("/channels", self.channels),
            web.get(one, self.channel),
            web.put(one, self.set_channel),
            web.delete(one, self.delete_channel),
            web.post(one + "/take/{graphic}", self.take),
            web.post(one + "/out/{graphic}", self.out),
            *(web.post(f"{one}/{do.__name__}", do) for do in (self.clear, self.hold, self.release)),
            web.get(one + "/row.{format}", self.channel_row),
            web.get(one + "/stream", self.channel_stream, allow_head=False),
        ]

    async def channels(self, request: web.Request) -> web.Response:
        """Every channel."""
        self._check_read()
        return json_response([self._view(name) for name in self._controls.names()])

    async def channel(self, request: web.Request) -> web.Response:
        """A channel's settings, and what is on air."""
        return json_response(self._view(request.match_info["channel"]))

    async def set_channel(self, request: web.Request) -> web.Response:
        """Make a channel, or replace its settings. What is on air stays."""
        name = request.match_info["channel"]
        as_type(name, Name, "a channel's name is up to 64 letters, digits, hyphens and underscores")
        fields = {
            key: one for key, one in (await fields_of(request)).items() if key not in READ_ONLY
        }
        settings = as_type(fields, Settings)
        theme, rules = self._themes.named(settings.theme).look.name, []
        for rule in settings.rules:
            if rule.take not in catalogue.GRAPHICS:
                raise Refusal(400, f"a rule takes one of {', '.join(catalogue.GRAPHICS)}")
            rules.append(
                msgspec.structs.replace(rule, settings=catalogue.checked(rule.take, rule.settings))
            )
        settings = msgspec.structs.replace(settings, theme=theme, rules=tuple(rules))

        def plan() -> Writes:
            channel = self._controls.channel(name)
            if not channel and len(self._controls.names()) >= MAX_CHANNELS:
                raise Refusal(409, f"there can be {MAX_CHANNELS} channels; delete one")
            if channel:
                return writes_of([channel.control("settings", settings=settings)])
            new = Channel(name, {})  # nothing of an earlier one of that name may show
            return writes_of([*new.clear(), new.control("settings", settings=settings)])

        await self._controls.put_on(plan)
        return json_response(self._view(name))

    async def delete_channel(self, request: web.Request) -> web.Response:
        """Remove a channel. Its page goes blank."""
        name = request.match_info["channel"]
        await self._controls.put_on(lambda: {(name, slot): None for slot in self._one(name).slots})
        return json_response({})

    async def take(self, request: web.Request) -> web.Response:
        """Put a graphic on air, for `seconds` or until further notice, with any of its settings."""
        name, graphic = request.match_info["channel"], request.match_info["graphic"]
        catalogue.check_graphic(graphic)
        fields = await fields_of(request)
        seconds = as_type(
            fields.pop("seconds", None) or None, Seconds | None, "`seconds` is up to 3600"
        )
        settings = catalogue.checked(graphic, fields)

        def plan() -> Writes:
            view, edition, _ = self._programme.of(channel := self._one(name))
            if graphic == CHOICES["point"] and "point" not in settings:
                # Or the sentence would change on air, to one that the operator has not seen.
                if not (points := edition and edition.story.talking_points):
                    raise Refusal(409, "there is no talking point to take")
                settings["point"] = points[0].id
            return writes_of(channel.take(graphic, settings, seconds, view.showing))

        await self._controls.put_on(plan)
        return json_response(self._view(name))

    async def out(self, request: web.Request) -> web.Response:
        """Take a graphic off."""
        catalogue.check_graphic(graphic := request.match_info["graphic"])
        return await self._take_off(
            [self._one(request.match_info["channel"]).control("out", graphic=graphic)]
        )

    async def clear(self, request: web.Request) -> web.Response:
        """Take every graphic off."""
        return await self._take_off(self._one(request.match_info["channel"]).clear())

    async def hold(self, request: web.Request) -> web.Response:
        """Blank every number, in the page and the row, until it is released."""
        return await self._take_off([self._one(request.match_info["channel"]).control("hold")])

    async def release(self, request: web.Request) -> web.Response:
        """End a hold."""
        name = request.match_info["channel"]
        await self._controls.put_on(lambda: writes_of([self._one(name).control("release")]))
        return json_response(self._view(name))

    async def channel_row(self, request: web.Request) -> web.Response:
        """A table of one flat row, whatever the channel's game. It is blank while there is none."""
        await self._programme.search(self._one(name := request.match_info["channel"]))
        view, edition, health = self._programme.of(self._one(name))  # it may have been held since
        row = flat.BLANK_ROW
        if edition and health:
            taken = {key: view.taken_with.get(graphic, {}) for key, graphic in CHOICES.items()}
            chosen = {key: settings[key] for key, settings in taken.items() if key in settings}
            row = flat.row_of(edition, health, self._league.beside(edition, view.delay), chosen)
        if view.held:
            row = flat.BLANK_ROW | {key: row[key] for key in flat.NO_NUMBERS}
        own = {"channel": view.name, "held": view.held, "on_air": " ".join(view.on_air)}
        return table(request, [flat.with_channel(row, own)])

    async def channel_stream(self, request: web.Request) -> web.StreamResponse:
        """As a game's stream, with `channel` in every message. A hold leaves the game out."""
        key = request.match_info["channel"], request.query.get("preview") == "1"

        async def serve(send: Send) -> None:
            audience = self._audiences.setdefault(key, Audience())
            audience.subscribers += 1
            try:
                self._refresh([key])
                await audience.send_to(send, None)
            finally:
                audience.subscribers -= 1
                if not audience.subscribers:
                    del self._audiences[key]

        return await push(request, serve)

    def changed(self, games: Iterable[str]) -> None:
        """Delayed channels are left to the clock, so that their timing tells nothing."""
        self._refresh(
            key
            for key, audience in self._audiences.items()
            if (edition := audience.edition)
            and edition.frame.standing.game in games
            and audience.health
            and not audience.health.delay
        )

    async def run(self) -> None:
        while True:
            await asyncio.sleep(CLOCK_SECONDS)
            self._refresh(self._audiences)

    def _refresh(self, keys: Iterable[tuple[str, bool]]) -> None:
        for name, preview in keys:
            more: dict[str, Any] = {"channel": None}
            edition = health = None
            if channel := self._controls.channel(name):
                view, edition, health = self._programme.of(channel)
                if not preview:  # what is wrong now would give away what is yet to come
                    view.trouble, edition = None, None if view.held else edition
                more["channel"] = view
                if edition:
                    wanted = preview or catalogue.OF_THE_LEAGUE in view.on_air
                    more["others"] = self._league.beside(edition, view.delay) if wanted else []
            self._audiences[name, preview].show(edition, health, time.monotonic(), more)

    async def _take_off(self, controls: list[Control]) -> web.Response:
        """202 if it holds on this gateway alone, until Kafka is back."""
        kept = await self._controls.take_off(controls)
        return json_response(self._view(controls[0].channel), 200 if kept else 202)

    def _check_read(self) -> None:
        if not self._controls.read:
            raise Refusal(503, "the gateway has not been able to read the channels; see its log")

    def _one(self, name: str) -> Channel:
        self._check_read()
        if not (channel := self._controls.channel(name)):
            raise Refusal(404, f"there is no channel {name}; a PUT of its settings makes one")
        return channel

    def _view(self, name: str) -> View:
        return self._programme.of(self._one(name)).view
