"""Fetching a season's finished games into a folder."""

from datetime import date, timedelta
from pathlib import Path

import structlog

from hockey.errors import RinkcastError
from hockey.feeds import read_file
from hockey.feeds.nhl import reader as nhl
from hockey.feeds.nhl.reader import FINISHED
from hockey.files import draft_of
from hockey.scoreboard import Scoreboard
from streaming.sources.nhl.api import ATTEMPTS, Api, NotFound, league_day, open_api

log = structlog.get_logger()

GAME_TYPES = ("02", "03")  # in an id, after the year: the regular season and the playoffs
SEASON_WEEKS = 57  # from 1 September; the playoffs of 2020 ended on 28 September
MOST_FAILURES_IN_A_ROW = 10


async def download(url: str, year: int, folder: Path, interval: float) -> int:
    """Fetch the games of the season that starts in `year` that `folder` lacks. Gives its total."""
    folder.mkdir(parents=True, exist_ok=True)  # noqa: ASYNC240
    failures: dict[str, str] = {}
    in_a_row = 0
    async with open_api(url, interval) as api:
        games = await _finished_games(api, year)
        for done, game in enumerate(games, 1):
            path = folder / f"{game}.json"
            try:
                if _is_there(path):
                    continue
                with draft_of(path) as draft:
                    draft.write_bytes(await _fetch(api, game))
                in_a_row = 0
                log.info("downloaded", game=game, progress=f"{done}/{len(games)}")
            except RinkcastError as error:
                failures[game] = str(error)
                log.warning("download failed", game=game, cause=str(error))
                if (in_a_row := in_a_row + 1) == MOST_FAILURES_IN_A_ROW:
                    raise RinkcastError(f"stopped after {in_a_row} failures: {error}") from error
    if failures:
        game, cause = next(iter(failures.items()))
        raise RinkcastError(
            f"{len(failures)} of {len(games)} games failed, first {game}: {cause}; "
            "the same command tries them again"
        )
    log.info("season downloaded", games=len(games), folder=str(folder))
    return len(games)


async def _finished_games(api: Api, year: int) -> list[str]:
    log.info("reading the schedule")
    games = set()
    for week in range(SEASON_WEEKS):
        first = date(year, 9, 1) + timedelta(weeks=week)
        if first > league_day():
            break
        try:
            days = await api.week(first)
        except NotFound:
            continue
        games |= {str(game.id) for day in days for game in day.games if game.game_state in FINISHED}
    if found := sorted(game for game in games if game[:4] == str(year) and game[4:6] in GAME_TYPES):
        return found
    raise RinkcastError(f"the API lists no finished games of {year}-{(year + 1) % 100:02}")


def _is_there(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        (game,) = read_file(path)
        if not Scoreboard(game.header.rules, game.plays).winner:
            raise RinkcastError(f"{path}: the game is unfinished")
    except RinkcastError as error:
        raise RinkcastError(f"{error}; remove the file to have it fetched") from error
    return True


async def _fetch(api: Api, game_id: str) -> bytes:
    poll, answer = await api.game(game_id, ATTEMPTS)
    game = nhl.to_game(poll)
    if poll.game_state not in FINISHED or not Scoreboard(game.header.rules, game.plays).winner:
        raise RinkcastError("the API's plays do not reach the game's end")
    return answer.body
