"""A real night on this machine: following a league, while the services are kept running."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

import structlog

from hockey.errors import RinkcastError
from rinkcast.stack import Stack
from streaming.sources.league.follower import GivenUp, Plan, follow

log = structlog.get_logger()

RETRY_SECONDS = 15


async def night(stack: Stack, games: Sequence[str], plan: Plan) -> None:
    """Until it is cancelled, since the show goes on after the last game."""
    following = asyncio.create_task(_follow(stack, games, plan))
    try:
        while True:
            stack.check(restart=True)
            if following.done():
                following.result()
            await asyncio.sleep(0.5)
    finally:
        following.cancel()
        await asyncio.wait([following])


async def _follow(stack: Stack, games: Sequence[str], plan: Plan) -> None:
    while True:
        try:
            await follow(stack.cluster, None, games, plan)
        except GivenUp as error:
            log.error("games were given up; the desk stays up until Ctrl-C", cause=str(error))
            return
        except RinkcastError as error:
            log.error("following failed, and is tried again", cause=str(error))
            plan = replace(plan, new_run=False)
            await asyncio.sleep(RETRY_SECONDS)
        else:
            log.info("all games are over; the desk stays up until Ctrl-C")
            return
