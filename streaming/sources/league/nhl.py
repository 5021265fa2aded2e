"""The NHL's API."""

from datetime import date, timedelta

import msgspec

from hockey.errors import RinkcastError
from hockey.feeds.nhl.live import snapshot
from hockey.feeds.nhl.poll import Feed
from hockey.feeds.nhl.reader import FINISHED, parse
from streaming.sources.league.client import ATTEMPTS, Client, NotFound
from streaming.sources.league.provider import Provider, Reading, league_day

GAME_TYPES = ("02", "03")  # in an id, after the year: the regular season and the playoffs
SEASON_WEEKS = 57  # from 1 September; the playoffs of 2020 ended on 28 September


class Fixture(Feed):
    id: int
    game_state: str = ""


class Day(Feed):
    date: str
    games: list[Fixture]


class Schedule(Feed):
    game_week: list[Day]


class Nhl(Provider):
    def __init__(self, url: str) -> None:
        self.url = url.removesuffix("/v1")

    async def poll(self, client: Client, game: str, attempts: int, last: Reading | None) -> Reading:
        known = last.answers[0] if last else None
        answer = await client.get(f"/v1/gamecenter/{game}/play-by-play", attempts, known)
        poll = parse(answer.body)
        if str(poll.id) != game:
            raise RinkcastError(f"the API answered with game {poll.id}")
        return Reading(snapshot(poll), answer.body, (answer,))

    async def games_on(self, client: Client, day: date) -> list[str]:
        days = [one for one in await _week(client, day) if one.date == str(day)]
        return [str(game.id) for one in days for game in one.games]

    async def finished_games(self, client: Client, year: int, since: date) -> list[str]:
        games = set()
        for week in range(SEASON_WEEKS):
            first = date(year, 9, 1) + timedelta(weeks=week)
            if first > league_day():
                break
            if first + timedelta(weeks=1) <= since:
                continue
            try:
                listed = [game for day in await _week(client, first) for game in day.games]
            except NotFound:
                continue
            games |= {str(game.id) for game in listed if game.game_state in FINISHED}
        return sorted(game for game in games if game[:4] == str(year) and game[4:6] in GAME_TYPES)


async def _week(client: Client, first: date) -> list[Day]:
    answer = await client.get(f"/v1/schedule/{first}", ATTEMPTS)
    try:
        return msgspec.json.decode(answer.body, type=Schedule).game_week
    except (ValueError, RecursionError) as error:
        raise RinkcastError(f"the API's answer for {first} is no schedule: {error}") from error
