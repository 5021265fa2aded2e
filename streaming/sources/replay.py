"""Games from files into Kafka, side by side, as if they were being played."""

import asyncio
import heapq
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import msgspec
import structlog

from hockey.errors import RinkcastError
from hockey.game import SHOT, Game, Play, Rules
from streaming import wire
from streaming.kafka.cluster import Cluster
from streaming.kafka.topics import partition_of
from streaming.records import Changes
from streaming.sources.sender import Sender, open_sender
from streaming.sources.survey import REPLAYED, live_games

log = structlog.get_logger()

SIDE_BY_SIDE = 256  # far below the workers' limit of unfinished games
SHOOTOUT_SECONDS = 20  # between attempts, which have no clock
BURST = 32  # plays of one game in a row, when flat out
WINDOW = 12  # bursts that may await the workers
ECHO_SECONDS = 1.0  # with no word from a worker for this long, there is none to wait for


class Burst(NamedTuple):
    game: str
    records: list[Changes]  # the last has a heartbeat
    last: bool


@dataclass(frozen=True)
class Pace:
    speed: float | None = 1.0  # None is flat out
    period: int = 1  # where paced sending starts; earlier plays go at once
    time_left: int | None = None
    intermission: float = 0.0  # seconds, shortened by the speed like all others
    flood: bool = False  # when flat out, do not wait for the workers

    def moment(self, rules: Rules, period: int, clock: int) -> float:
        earlier = sum(rules.length(n) + self.intermission for n in range(1, period))
        return earlier + clock

    def timeline(self, game: Game) -> Iterator[tuple[float, Play]]:
        """Each play, with the game seconds from the start of the replay until it is due."""
        rules = game.header.rules
        length = rules.length(self.period)
        gone = 0 if self.time_left is None else max(0, length - self.time_left)
        start, attempts = self.moment(rules, self.period, gone), 0
        for play in game.plays:
            attempts += play.action == SHOT and rules.is_shootout(play.period)
            due = self.moment(rules, play.period, play.clock) + attempts * SHOOTOUT_SECONDS
            yield max(0.0, due - start), play


def _take_up(game: Game) -> Changes:
    """The record that opens a new run of the game."""
    log.info("replaying", game=game.id, plays=len(game.plays), simulated=game.header.simulated)
    header = msgspec.structs.replace(game.header, replay=True)
    return _beating(Changes(wire.VERSION, game.id, wire.now_ms(), header))


def _beating(changes: Changes) -> Changes:
    return msgspec.structs.replace(changes, heartbeat=wire.HEARTBEAT_SECONDS)


async def replay(
    cluster: Cluster,
    feed: str | None,
    games: Iterable[Game],
    pace: Pace,
    take_over: Collection[str] = (),
) -> None:
    # Every file is read before anything is sent. Packed, a season waits in 70 MB.
    packed = {game.id: msgspec.msgpack.encode(game) for game in games}
    waiting = (msgspec.msgpack.decode(packed.pop(id), type=Game) for id in list(packed))
    async with open_sender(cluster, feed, [REPLAYED]) as sender:
        for game, topic in (await live_games(cluster, packed.keys() - take_over)).items():
            raise RinkcastError(
                f"game {game} is live on {topic}, and a replay would replace it on air; rehearse "
                f"under a --prefix, or give --take-over {game}"
            )
        if pace.speed:
            await _paced(sender, waiting, pace, pace.speed)
        else:
            await _flat_out(sender, _bursts(waiting), pace.flood)
        await sender.finish(wait=not pace.flood)


async def _paced(sender: Sender, waiting: Iterator[Game], pace: Pace, speed: float) -> None:
    runs: dict[str, int] = {}  # of the games under way
    due: list[tuple[float, str, int, Play | None]] = []  # None ends a game
    next_beat = 0.0
    while True:
        records, now = [], time.monotonic()
        for game in islice(waiting, SIDE_BY_SIDE - len(runs)):
            records.append(_take_up(game))
            runs[game.id], at = records[-1].run, now
            for index, (seconds, play) in enumerate(pace.timeline(game)):
                at = max(at, now + seconds / speed)
                heapq.heappush(due, (at, game.id, index, play))
            heapq.heappush(due, (at, game.id, len(game.plays), None))
        if not runs:
            return
        ended = []
        while due and due[0][0] <= now:
            _, id, _, sent = heapq.heappop(due)
            if sent:
                records.append(Changes(wire.VERSION, id, runs[id], plays=(sent,)))
            else:
                ended.append(id)
        if now >= next_beat:
            next_beat = now + wire.HEARTBEAT_SECONDS
            changed = {changes.game for changes in records}
            records += [Changes(wire.VERSION, id, runs[id]) for id in runs.keys() - changed]
        for index in {changes.game: index for index, changes in enumerate(records)}.values():
            records[index] = _beating(records[index])
        await sender.send(records)
        if refused := runs.keys() & sender.refused:
            due = sorted(item for item in due if item[1] not in refused)
        for id in refused.union(ended):
            del runs[id]
            sender.end(id)
        if due and not ended:
            await asyncio.sleep(min(due[0][0], next_beat) - time.monotonic())


def _bursts(waiting: Iterator[Game]) -> Iterator[Burst]:
    """The games' records, taking turns."""

    def of(game: Game) -> Iterator[Burst]:
        opening = _take_up(game)
        records = [opening]
        records += [Changes(wire.VERSION, game.id, opening.run, plays=(p,)) for p in game.plays]
        for start in range(0, len(records), BURST):
            *burst, last = records[start : start + BURST]
            yield Burst(game.id, [*burst, _beating(last)], start + BURST >= len(records))

    turns = deque(map(of, islice(waiting, SIDE_BY_SIDE)))
    while turns:
        if burst := next(turns[0], None):
            yield burst
            turns.rotate(-1)
        else:
            turns.popleft()
            turns.extend(map(of, islice(waiting, 1)))


async def _flat_out(sender: Sender, bursts: Iterator[Burst], flood: bool) -> None:
    """Keep the workers' queue short, so that a backfill does not hold up live games.

    Workers pass heartbeats on in order, which tells how far they have come.
    """
    unscored: list[tuple[int, int]] = []  # each burst's partition, and when it was sent
    began = time.monotonic()
    while True:
        unscored = [(part, sent) for part, sent in unscored if sent > sender.scored[part]]
        room = WINDOW - len(unscored)
        if flood or time.monotonic() - (sender.heard or began) > ECHO_SECONDS:
            room, unscored = SIDE_BY_SIDE, []
        if room < WINDOW // 2:
            await sender.wait_for_news(0.05)
            continue
        some, now = list(islice(bursts, room)), wire.now_ms()
        unscored += [(partition_of(one.game, sender.producer.partitions), now) for one in some]
        await sender.send([changes for burst in some for changes in burst.records])
        for burst in some:
            if burst.last:
                sender.end(burst.game)
        if len(some) < room:
            return
