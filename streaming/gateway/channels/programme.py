"""What a channel shows at this moment."""

import time
from collections.abc import Mapping
from typing import Annotated, NamedTuple

from cachetools import LRUCache, TTLCache
from msgspec import Meta, Struct
from msgspec.structs import asdict

from streaming.gateway.channels.channel import Channel
from streaming.gateway.channels.names import LatestNames
from streaming.gateway.channels.rules import taken_by_rules
from streaming.gateway.channels.teams import game_of_team
from streaming.gateway.intake.archive import Archive
from streaming.gateway.intake.topics import Intake
from streaming.gateway.refusal import Refusal
from streaming.gateway.state.store import Freshness, Store
from streaming.gateway.story.edition import Edition
from streaming.gateway.style.themes import Theme, recolored
from streaming.records.control import GraphicSettings, Rule

MAX_CHANNELS = 64
TEAM_SECONDS = 0.25  # for which a team's game is remembered


class View(Struct):
    """A channel's settings, and how it stands."""

    name: str
    game: str | None
    team: str | None
    league: str | None
    delay: float
    theme: str
    colors: dict[str, str]
    rules: tuple[Rule, ...]
    held: bool
    on_air: list[str]
    taken_with: Annotated[dict[str, GraphicSettings], Meta(description="Of each graphic on air.")]
    showing: Annotated[str | None, Meta(description="The game that it follows now.")]
    trouble: Annotated[str | None, Meta(description="What is wrong now, whatever the delay.")]


class Showing(NamedTuple):
    view: View
    edition: Edition | None
    health: Freshness | None


class Programme:
    def __init__(self, intake: Intake, archive: Archive, themes: Mapping[str, Theme]) -> None:
        self._intake, self._archive, self._themes = intake, archive, themes
        self._teams: TTLCache[object, str | Refusal] = TTLCache(MAX_CHANNELS, TEAM_SECONDS)
        self._names: LRUCache[str, LatestNames] = LRUCache(MAX_CHANNELS)

    def of(self, channel: Channel) -> Showing:
        """The game is there even if the channel is held."""
        settings, store, now = channel.settings, self._intake.store, time.time()
        game, trouble = self._game(channel, store, now)
        frame = health = None
        by_rules = []
        if store and game and (newest := self._archive.frame(game, 0)):
            live = store.health(newest, now, 0)
            trouble = live.trouble
            frame = self._archive.frame(game, settings.delay)
            if frame and settings.delay:
                if channel.name not in self._names or self._names[channel.name].game != game:
                    self._names[channel.name] = LatestNames(game)
                health = store.health(frame, now, settings.delay)
                frame = self._names[channel.name].amend(frame, newest)
            if frame and (history := store.history(game)):
                health, by_rules = health or live, [*taken_by_rules(settings, history, frame, now)]
        elif game:
            trouble = f"nothing is known of game {game}"
        edition = None
        if not (theme := self._themes.get(settings.theme)):
            trouble = f"this gateway lacks the theme {settings.theme}; see its --themes"
        elif frame:
            edition = Edition(frame, recolored(theme, *settings.colors.items()))
        taken = {one.graphic: one.settings for one in channel.on_air(game, now, by_rules)}
        view = View(
            channel.name,
            **asdict(settings),
            held=channel.held,
            on_air=[*taken],
            taken_with=taken,
            showing=game,
            trouble=trouble,
        )
        return Showing(view, edition, health)

    async def search(self, channel: Channel) -> None:
        """A short wait for any plays that are not at hand."""
        game, _ = self._game(channel, self._intake.store, time.time())
        if game:
            for delay in {0, channel.settings.delay}:
                await self._archive.frames([game], delay)

    def _game(
        self, channel: Channel, store: Store | None, now: float
    ) -> tuple[str | None, str | None]:
        settings = channel.settings
        if not (store and settings.team):
            return settings.game, None if settings.game else "it follows no game or team"
        key = settings.team, settings.league, settings.delay
        if (found := self._teams.get(key)) is None:
            try:
                found = game_of_team(store, settings, now)
            except Refusal as refusal:
                found = refusal
            self._teams[key] = found
        return (None, found.cause) if isinstance(found, Refusal) else (found, None)
