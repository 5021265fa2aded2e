"""Fetching a season's finished games into a folder."""

from datetime import date
from pathlib import Path

import structlog

from hockey.errors import RinkcastError
from hockey.feeds import read_file, read_text
from hockey.files import draft_of
from hockey.scoreboard import Scoreboard
from streaming.sources.league.client import ATTEMPTS, Client, open_client
from streaming.sources.league.provider import Provider

log = structlog.get_logger()

MOST_FAILURES_IN_A_ROW = 10


class SomeFailed(RinkcastError):
    """The API answers, and all other games are there."""


async def download(
    provider: Provider, year: int, folder: Path, interval: float, since: date = date.min
) -> int:
    """Fetch the games of the season that starts in `year` that `folder` lacks. Gives its total."""
    folder.mkdir(parents=True, exist_ok=True)  # noqa: ASYNC240
    failures: dict[str, str] = {}
    in_a_row = 0
    async with open_client(provider.url, provider.key, interval) as client:
        log.info("reading the schedule")
        if not (games := await provider.finished_games(client, year, since)) and since == date.min:
            raise RinkcastError(f"the API lists no finished games of {year}-{(year + 1) % 100:02}")
        for done, game in enumerate(games, 1):
            path = folder / f"{game}.json"
            try:
                if _is_there(path):
                    continue
                with draft_of(path) as draft:
                    draft.write_bytes(await _fetch(provider, client, game))
                in_a_row = 0
                log.info("downloaded", game=game, progress=f"{done}/{len(games)}")
            except RinkcastError as error:
                failures[game] = str(error)
                log.warning("download failed", game=game, cause=str(error))
                if (in_a_row := in_a_row + 1) == MOST_FAILURES_IN_A_ROW:
                    raise RinkcastError(f"stopped after {in_a_row} failures: {error}") from error
    if failures:
        game, cause = next(iter(failures.items()))
        raise SomeFailed(
            f"{len(failures)} of {len(games)} games failed, first {game}: {cause}; "
            "the same command tries them again"
        )
    log.info("season downloaded", games=len(games), folder=str(folder))
    return len(games)


def _is_there(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        (game,) = read_file(path)
        if not Scoreboard(game.header.rules, game.plays).over:
            raise RinkcastError(f"{path}: the game is unfinished")
    except RinkcastError as error:
        raise RinkcastError(f"{error}; remove the file to have it fetched") from error
    return True


async def _fetch(provider: Provider, client: Client, game_id: str) -> bytes:
    reading = await provider.poll(client, game_id, ATTEMPTS, None)
    (game,) = read_text(reading.file.decode(errors="replace"), game_id)
    if not (reading.snapshot.over and Scoreboard(game.header.rules, game.plays).over):
        raise RinkcastError("the API's plays do not reach the game's end")
    return reading.file
