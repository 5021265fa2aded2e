"""Sending an operator's corrections into a game's input topic, and seeing them applied."""

import asyncio
import time
from collections.abc import Callable

from aiokafka import AIOKafkaProducer

from hockey.errors import RinkcastError
from streaming import wire
from streaming.gateway.desk.amendments import Plan, Plays
from streaming.gateway.intake.archive import Archive
from streaming.gateway.intake.topics import Intake
from streaming.gateway.refusal import Refusal
from streaming.kafka.cluster import Unreachable
from streaming.kafka.topics import feeds_among
from streaming.records import Changes, GameRecord

SEND_SECONDS = CONFIRM_SECONDS = 3.0


class Corrections:
    def __init__(self, intake: Intake, archive: Archive) -> None:
        self._intake, self._archive = intake, archive
        self._one_at_a_time = asyncio.Lock()

    async def send(
        self, id: str, plan: Callable[[GameRecord, Plays], Plan]
    ) -> tuple[GameRecord, bool]:
        """The game, and whether a worker has been seen to apply the correction."""
        async with self._one_at_a_time:
            frames, store = await self._archive.frames([id], 0), self._intake.store
            if not (frames and store and (history := store.history(id))):
                raise Refusal(404, f"nothing is known of game {id}")
            if not (store.in_contact(time.time()) and frames[0].breakdown.complete):
                raise Refusal(503, "Kafka is out of reach, or the game's plays are not at hand")
            game = frames[0].standing
            overrides, release = plan(game, history.runs[game.run].forecasts.at(game.rev))
            await self._produce(
                game,
                Changes(wire.VERSION, id, game.run, overrides=(*overrides,), release=(*release,)),
            )
            deadline, old = (
                time.monotonic() + CONFIRM_SECONDS,
                {one.override for one in game.overrides},
            )
            while time.monotonic() < deadline:
                await asyncio.sleep(0.005)
                now = (self._archive.frame(id, 0) or frames[0]).standing
                ids = {one.override.id for one in now.overrides}
                fresh = {one.override.id for one in now.overrides if one.override not in old}
                if fresh.issuperset(one.id for one in overrides) and ids.isdisjoint(release):
                    return now, True
                if now.run != game.run:
                    raise Refusal(409, "the feed has just sent the game anew; look, and try again")
            return game, False

    async def _produce(self, game: GameRecord, changes: Changes) -> None:
        """To the partition that the run is on, whichever partitioner its producer has."""
        cluster, (topic, partition, *_) = self._intake.cluster, f"{game.source}/".split("/")
        if not (feeds_among(cluster, [topic]) and partition.isdigit()):
            raise Refusal(409, "the game's worker does not say where its input is; upgrade it")
        try:
            async with asyncio.timeout(SEND_SECONDS), cluster.connect(AIOKafkaProducer) as producer:
                await producer.send_and_wait(
                    topic, wire.encode(changes), game.game.encode(), int(partition)
                )
        except (Unreachable, TimeoutError) as error:
            cause = str(error) if isinstance(error, RinkcastError) else "Kafka is silent"
            raise Refusal(
                503, f"{cause}; look at the game's corrections before trying again"
            ) from None
