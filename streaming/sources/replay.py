"""Games from files into Kafka, side by side, as if they were being played."""

import asyncio
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import msgspec
import structlog

from hockey.errors import RinkcastError
from hockey.game import Game
from streaming import wire
from streaming.kafka.cluster import Cluster
from streaming.kafka.sidelines import keep_trying
from streaming.kafka.topics import partition_of
from streaming.records import Changes
from streaming.records.rehearsals import Cue
from streaming.rehearsals import intercom
from streaming.sources.rehearsal import Pace, Rehearsal
from streaming.sources.sender import PLAYS_A_RECORD, Sender, open_sender
from streaming.sources.survey import REPLAYED, live_games

log = structlog.get_logger()

SIDE_BY_SIDE = 256  # far below the workers' limit of unfinished games
POSITION_SECONDS = 1.0
BURST = 32  # plays of one game in a row, when flat out
WINDOW = 12  # bursts that may await the workers
ECHO_SECONDS = 1.0  # with no word from a worker for this long, there is none to wait for


class Burst(NamedTuple):
    game: str
    records: list[Changes]  # the last has a heartbeat
    last: bool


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
            paced = _Paced(sender)
            cues = asyncio.create_task(
                keep_trying("cues are out of reach", lambda: paced.listen(cluster))
            )
            try:
                await paced.play(waiting, pace, pace.speed)
            finally:
                cues.cancel()
                await asyncio.wait([cues])
        else:
            await _flat_out(sender, _bursts(waiting), pace.flood)
        await sender.finish(wait=not pace.flood)


class _Paced:
    """Heartbeats go on while a game is paused, so that it stays on air."""

    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        self._games: dict[str, Rehearsal] = {}
        self._runs: dict[str, int] = {}
        self._cued = asyncio.Event()

    async def play(self, waiting: Iterator[Game], pace: Pace, speed: float) -> None:
        sender, games, next_beat = self._sender, self._games, 0.0
        while True:
            self._cued.clear()
            records, now = [], time.monotonic()
            for game in islice(waiting, SIDE_BY_SIDE - len(games)):
                records.append(_take_up(game))
                games[game.id], self._runs[game.id] = (
                    Rehearsal(game, pace, speed, now),
                    records[-1].run,
                )
            if not games:
                return
            beat, rewound = now >= next_beat, {}
            next_beat = now + wire.HEARTBEAT_SECONDS if beat else next_beat
            for id, rehearsal in games.items():
                if rehearsal.rewound:
                    rewound[id] = rehearsal.due(now)
                else:
                    records += self._due(rehearsal, now, beat)
            ended = [id for id, one in games.items() if one.over or id in sender.refused]
            for id in ended:  # before anything is awaited, in which a cue could come
                del games[id], self._runs[id]
            wake = min([next_beat, *(one.next_due() for one in games.values())])
            await sender.send(records)
            for id, plays in rewound.items():
                await sender.start_again(id, plays)
            for id in ended:
                sender.end(id)
            if not ended:
                with suppress(TimeoutError):
                    async with asyncio.timeout(wake - time.monotonic()):
                        await self._cued.wait()

    def _due(self, rehearsal: Rehearsal, now: float, beat: bool) -> list[Changes]:
        size, id = PLAYS_A_RECORD if rehearsal.jumped else 1, rehearsal.game.id
        plays = rehearsal.due(now)
        parts = [tuple(plays[at : at + size]) for at in range(0, len(plays) or beat, size)]
        records = [Changes(wire.VERSION, id, self._runs[id], plays=part) for part in parts]
        return [*records[:-1], *map(_beating, records[-1:])]

    async def listen(self, cluster: Cluster) -> None:
        """Take cues, and say now and then where each game stands."""
        async with intercom(cluster) as line:
            log.info("taking cues")
            next_word = 0.0
            while True:
                cues = [one for one in await line.hear(0.25) if isinstance(one, Cue)]
                now, games = time.monotonic(), self._games.items()
                said = [
                    one.take(cue, now)
                    for cue in cues
                    for id, one in games
                    if cue.game in (None, id)
                ]
                if said:
                    self._cued.set()
                elif now >= next_word:
                    next_word = now + POSITION_SECONDS
                    said = [one.position(now) for _, one in games]
                await line.say(*said)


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
