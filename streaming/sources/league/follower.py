"""Polling games, each at its own pace, and sending what changed."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import structlog
from msgspec import structs

from hockey.errors import RinkcastError
from hockey.feeds.snapshot import Snapshot, UnknownRules
from hockey.forecast.odds import report_unmatched, with_odds
from streaming import wire
from streaming.kafka.cluster import Cluster, Unreachable
from streaming.kafka.producer import Headers
from streaming.records import Changes, Check
from streaming.sources.league.client import ATTEMPTS, LASTING, Client, backoff, open_client
from streaming.sources.league.doubts import PollDoubts
from streaming.sources.league.polls import Age, PollHistory
from streaming.sources.league.provider import Provider, league_day
from streaming.sources.league.resume import resume
from streaming.sources.sender import Sender, open_sender
from streaming.sources.survey import FOLLOWED, LEFT

log = structlog.get_logger()

LINGER_POLLS, LINGER_SECONDS = 60, 300  # without a change, after a game's end; whichever is first
LONG_OVER_SECONDS = 15  # the same for a game that was over when we came
WARM_UP_SECONDS = 600  # until this long before its start, a game is polled slowly
SLOW_SECONDS = 60
SPACING_SECONDS = 1.0  # between any two requests
GRACE_POLLS, GRACE_SECONDS = 5, 25  # that heartbeats go on after a poll was due; whichever is less
TICK_SECONDS = 0.25
LEAVE_SECONDS = 2


class GivenUp(RinkcastError):
    """Some games could not be followed, and all the others are over."""


@dataclass(frozen=True)
class Plan:
    provider: Provider
    interval: float
    linger: float | None
    odds: Mapping[str, float]
    new_run: bool


async def follow(cluster: Cluster, feed: str | None, wanted: Sequence[str], plan: Plan) -> None:
    """Follow game ids, and `today`, until they are all over."""
    spacing = min(SPACING_SECONDS, plan.interval / 5)
    async with (
        open_sender(cluster, feed, [FOLLOWED]) as sender,
        open_client(plan.provider.url, plan.provider.key, spacing) as client,
    ):
        games = [game for game in wanted if game != "today"]
        if "today" in wanted:
            games += await _todays_games(plan.provider, client)
        report_unmatched(games, plan.odds)
        histories = await resume(cluster, sender, dict.fromkeys(games), plan.new_run)
        followers = [
            Follower(client, sender, history, plan, len(histories)) for history in histories
        ]
        tasks = [asyncio.create_task(follower.follow()) for follower in followers]
        try:
            failures = [failure for failure in await asyncio.gather(*tasks) if failure]
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        await sender.finish()
    if failures:
        raise GivenUp("; ".join(failures))


async def _todays_games(provider: Provider, client: Client) -> list[str]:
    today = league_day()
    games = await provider.games_on(client, today)
    log.info("today's schedule", date=str(today), games=games)
    return games


class Follower:
    """One game, from its first poll to its last."""

    def __init__(
        self, client: Client, sender: Sender, history: PollHistory, plan: Plan, games: int
    ) -> None:
        self._client, self._sender, self._polls, self._plan = client, sender, history, plan
        self._requests = games * plan.provider.requests_a_poll  # in a round of all games
        self._doubts = PollDoubts(history)
        self._log = log.bind(game=history.game)
        self._seen_live = False
        self._over = False
        self._quiet_polls = 0
        self._quiet_since = time.monotonic()
        self._doubt: str | None = None
        self._every = wire.HEARTBEAT_SECONDS
        self._heartbeat_due = 0.0
        self._vouched_until = 0.0
        self._faults: set[str] = set()

    async def follow(self) -> str | None:
        """Gives the cause if the game had to be given up. Only Kafka's failure stops the others."""
        game = self._polls.game
        self._log.info("following", run=self._polls.run, resumed_plays=len(self._polls.plays))
        polling = asyncio.create_task(self._poll_to_the_end())
        try:
            # Heartbeats keep their own time, since a poll may wait long for its turn.
            while not (await asyncio.wait([polling], timeout=TICK_SECONDS))[0]:
                if game in self._sender.refused:
                    return None  # the sender names it
                if self._heartbeat_due <= time.monotonic() < self._vouched_until:
                    await self._send(None)
            polling.result()
        except Unreachable:
            raise
        except RinkcastError as error:
            self._log.error("game given up", cause=str(error))
            return f"game {game}: {error}"
        finally:
            polling.cancel()
            if time.monotonic() < self._vouched_until:
                with suppress(TimeoutError, Unreachable):
                    await asyncio.wait_for(self._send(None, [LEFT]), LEAVE_SECONDS)
            self._sender.end(game)
        return None

    async def _poll_to_the_end(self) -> None:
        failures = refusals = 0
        reading = None
        while True:
            self._quiet_polls += 1
            try:
                reading = await self._plan.provider.poll(self._client, self._polls.game, 1, reading)
            except UnknownRules:
                raise
            except RinkcastError as error:
                failures += 1
                refusals += isinstance(error, LASTING)
                if refusals >= ATTEMPTS and self._polls.header is None:
                    raise
                self._log.warning("poll failed", cause=str(error), in_a_row=failures)
                # One failure is common, and should not cost a second interval.
                wait = backoff(self._plan.interval, failures - 1)
            else:
                poll = reading.snapshot
                if poll.called_off and not self._polls.plays:
                    self._log.warning("game postponed or cancelled")
                    return
                failures = 0
                early = poll.start and poll.start - time.time() > WARM_UP_SECONDS
                pause = max(
                    self._plan.interval, SLOW_SECONDS if early and not poll.game.plays else 0
                )
                self._every, wait = max(wire.HEARTBEAT_SECONDS, pause), max(pause, reading.fresh)
                await self._take(replace(poll, game=with_odds(poll.game, self._plan.odds)), wait)
            if self._done():
                break
            await asyncio.sleep(wait)
        if self._doubt:
            raise RinkcastError(self._doubt)
        self._log.info("game over", plays=len(self._polls.plays))

    async def _take(self, poll: Snapshot, wait: float) -> None:
        history, now, doubted = self._polls, time.monotonic(), self._polls.age
        changes = history.take(poll, now)
        for fault in set(poll.faults) - self._faults:
            self._log.warning("play left out", cause=fault)
        self._faults = set(poll.faults)
        if history.age is Age.CURRENT:
            self._over = poll.over
            self._seen_live |= not poll.over
        elif history.age is not doubted:
            self._log.info("poll set aside", looks=history.age.name.lower())
        if changes:
            self._log.info("sending", plays=len(changes.plays), retracted=list(changes.retract))
        if changes or not self._over:
            self._quiet_polls, self._quiet_since = 0, now
        before, self._doubt = self._doubt, self._doubts.doubt(poll, now)
        if self._doubt != before:
            self._log.warning(
                "game in doubt" if self._doubt else "doubt cleared", cause=self._doubt
            )
        # The next poll may wait for its turn, and one that fails should not take the game off air.
        cycle = max(wait, self._requests * self._client.spacing)
        grace = min(GRACE_SECONDS, GRACE_POLLS * cycle)
        self._vouched_until = now + cycle + grace if history.in_touch(now) else 0
        if changes or self._doubt != before or self._heartbeat_due <= now < self._vouched_until:
            await self._send(changes)

    async def _send(self, changes: Changes | None, headers: Headers = ()) -> None:
        changes = changes or Changes(wire.VERSION, self._polls.game, self._polls.run)
        check = Check(doubt=self._doubt)
        self._heartbeat_due = time.monotonic() + self._every - TICK_SECONDS
        await self._sender.send(
            [structs.replace(changes, heartbeat=self._every, check=check)], headers
        )

    def _done(self) -> bool:
        if not self._over or self._polls.waiting:
            return False
        quiet = time.monotonic() - self._quiet_since
        if self._plan.linger is not None and not self._doubt:
            return quiet >= self._plan.linger
        long_over = not self._seen_live and not self._doubt and quiet >= LONG_OVER_SECONDS
        return long_over or quiet >= LINGER_SECONDS or self._quiet_polls >= LINGER_POLLS
