"""HockeyTech's API, for one league."""

import asyncio
import re
import time
from datetime import date
from urllib.parse import urlencode

import msgspec
import structlog
from msgspec import Raw, Struct, field

from hockey.errors import RinkcastError
from hockey.feeds.hockeytech.league import League
from hockey.feeds.hockeytech.live import snapshot
from hockey.feeds.hockeytech.reader import parse
from streaming.sources.league.client import ATTEMPTS, Answer, Client, Denied, NotFound
from streaming.sources.league.provider import Provider, Reading

log = structlog.get_logger()

PATH = "/feed/index.php"
VIEWS = "gameCenterPlayByPlay", "gameSummary"
ASK_AGAIN_SECONDS = 60  # for a season that the list lacked
TURN_OF_SEASON = "09-01"


class Season(Struct):
    season_id: int
    playoff: bool
    career: bool = True  # false for exhibitions
    end_date: str = ""


class Fixture(Struct):
    game_id: int
    final: bool
    game_status: str = ""
    date_played: str = "9999"


class Score(Struct):
    id: int = field(name="ID")
    start: str = field(name="GameDateISO8601")  # in the rink's own time


class Kit(Struct):
    views: dict[str, Raw] = field(name="SiteKit")


class HockeyTech(Provider):
    requests_a_poll = len(VIEWS)

    def __init__(self, url: str, league: League, key: str) -> None:
        self.url, self.key, self._league = url.removesuffix(PATH).removesuffix("/feed"), key, league
        self._playoffs: dict[int | None, bool] = {}  # by season
        self._asking, self._ask_at = asyncio.Lock(), 0.0

    async def poll(self, client: Client, game: str, attempts: int, last: Reading | None) -> Reading:
        number = game.rpartition("-")[2]
        paths = [self._path("statviewfeed", view, game_id=number) for view in VIEWS]
        known: tuple[Answer | None, ...] = last.answers if last else (None, None)
        # Queued together, so that as little as possible happens between the two.
        answers = await asyncio.gather(
            *(client.get(path, attempts, one) for path, one in zip(paths, known, strict=True))
        )
        plays, summary = (Raw(_json_of(answer)) for answer in answers)
        saved = {"league": self._league, "pbp_raw": plays, "summary_raw": summary}
        poll = parse(msgspec.json.encode(saved))
        if str((about := poll.summary_raw.details).id) != number:
            raise RinkcastError(f"the API answered with game {about.id}")
        poll.playoffs = await self._in_playoffs(client, about.season_id, attempts)
        file = msgspec.json.encode({"playoffs": poll.playoffs} | saved)
        return Reading(snapshot(poll), file, tuple(answers))

    async def games_on(self, client: Client, day: date) -> list[str]:
        days = {"numberofdaysback": 1, "numberofdaysahead": 1, "limit": 1000}
        scores = await self._list(client, "scorebar", list[Score], ATTEMPTS, **days)
        return [self._league.game_id(one.id) for one in scores if one.start[:10] == str(day)]

    async def finished_games(self, client: Client, year: int, since: date) -> list[str]:
        first, last = f"{year}-{TURN_OF_SEASON}", f"{year + 1}-{TURN_OF_SEASON}"
        games = set()
        for season in await self._seasons(client, ATTEMPTS):
            if (season.career or season.playoff) and first <= season.end_date < last:
                listed = await self._list(
                    client, "schedule", list[Fixture], ATTEMPTS, season_id=season.season_id
                )
                played = [one for one in listed if "forfeit" not in one.game_status.lower()]
                games |= {
                    one.game_id for one in played if one.final and one.date_played >= str(since)
                }
        return [self._league.game_id(game) for game in sorted(games)]

    async def _in_playoffs(self, client: Client, season: int | None, attempts: int) -> bool | None:
        """A game does not say so itself. Until the list does, the reader goes by its plays."""
        async with self._asking:
            if season not in self._playoffs and time.monotonic() >= self._ask_at:
                self._ask_at = time.monotonic() + ASK_AGAIN_SECONDS
                try:
                    await self._seasons(client, attempts)
                except RinkcastError as error:
                    log.warning("cannot tell which games are playoffs", cause=str(error))
        return self._playoffs.get(season)

    async def _seasons(self, client: Client, attempts: int) -> list[Season]:
        seasons = await self._list(client, "seasons", list[Season], attempts)
        self._playoffs |= {season.season_id: season.playoff for season in seasons}
        return seasons

    async def _list[T](
        self, client: Client, view: str, kind: type[T], attempts: int, **query: object
    ) -> T:
        answer = await client.get(self._path("modulekit", view, fmt="json", **query), attempts)
        try:
            views = msgspec.json.decode(_json_of(answer), type=Kit).views
            return msgspec.json.decode(views[view.title()], type=kind, strict=False)
        except (KeyError, ValueError, RecursionError) as error:
            raise RinkcastError(f"the API's answer is no list of {view}: {error}") from error

    def _path(self, feed: str, view: str, **query: object) -> str:
        shared = {"feed": feed, "view": view, "client_code": self._league.code, "lang": "en"}
        return f"{PATH}?{urlencode(shared | query)}"


def _json_of(answer: Answer) -> bytes:
    """Without the parentheses of JSONP. The API reports most faults with the status 200."""
    body = answer.body.strip()
    if wrapped := re.fullmatch(rb"[\w.$]{0,99}\((.*)\);?", body, re.DOTALL):
        body = wrapped[1].strip()
    if len(body) < 200 and re.search(rb"invalid key|access denied", body, re.IGNORECASE):
        raise Denied
    if re.match(rb'\{\s*"error"\s*:', body):
        raise NotFound("the API has no such game or list")
    return body
