"""Cueing a running replay, from the terminal or the gateway."""

import asyncio
import re
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from hockey.errors import RinkcastError
from streaming import wire
from streaming.kafka.cluster import Cluster
from streaming.kafka.reader import topic_reader
from streaming.kafka.topics import ensure_topics
from streaming.records.rehearsals import Cue, Position

ANSWER_SECONDS = 3.0
OTHERS_SECONDS = 0.2  # for other replays, after the first


class NoReplay(RinkcastError):
    """None has answered."""


def seconds_of(time_left: str) -> int:
    if not (match := re.fullmatch(r"(\d\d?):([0-5]\d)", time_left.strip())):
        raise RinkcastError("give the time left in the period as M:SS, such as 4:07")
    return int(match[1]) * 60 + int(match[2])


def cue_of(command: str, game: str | None, time_left: str | None, more: dict[str, Any]) -> Cue:
    fields = {"version": wire.VERSION, "id": uuid.uuid4().hex, "command": command, "game": game}
    left = None if time_left is None else seconds_of(time_left)
    if unknown := more.keys() - {"speed", "period"}:
        raise RinkcastError(
            f"a cue has no `{min(unknown)}`, only `speed`, `period` and `time_left`"
        )
    try:
        return msgspec.convert(fields | more | {"time_left": left}, Cue, strict=False)
    except msgspec.ValidationError as error:
        raise RinkcastError(f"not a valid cue: {error}") from None


class Intercom:
    """The rehearsals topic, from now on."""

    def __init__(self, topic: str, consumer: AIOKafkaConsumer, producer: AIOKafkaProducer) -> None:
        self._topic, self._consumer, self._producer = topic, consumer, producer

    async def say(self, *messages: Cue | Position) -> None:
        sent = [
            await self._producer.send(self._topic, wire.encode(one), partition=0)
            for one in messages
        ]
        await asyncio.gather(*sent)

    async def hear(self, seconds: float) -> list[Cue | Position]:
        heard = []
        for records in (await self._consumer.getmany(timeout_ms=1000 * seconds)).values():
            for record in records:
                with suppress(*wire.UNREADABLE):
                    heard.append(wire.decode_as(Cue | Position, record.value))
        return heard


@asynccontextmanager
async def intercom(cluster: Cluster) -> AsyncIterator[Intercom]:
    await ensure_topics(cluster, ["rehearsals"])
    async with (
        topic_reader(cluster, {(topic := cluster.name("rehearsals")): 1}) as consumer,
        cluster.connect(AIOKafkaProducer) as producer,
    ):
        await consumer.seek_to_end()
        yield Intercom(topic, consumer, producer)


async def give(cluster: Cluster, cue: Cue) -> list[Position]:
    """Where each game stands once it has taken the cue. Raises if none could."""
    answers: list[Position] = []
    async with intercom(cluster) as line:
        with suppress(TimeoutError):
            async with asyncio.timeout(ANSWER_SECONDS) as patience:
                await line.say(cue)
                while not (answers and cue.game):
                    heard = [one for one in await line.hear(1) if isinstance(one, Position)]
                    if ours := [one for one in heard if one.answers == cue.id]:
                        answers += ours
                        patience.reschedule(asyncio.get_running_loop().time() + OTHERS_SECONDS)
    if not answers:
        which = f" of game {cue.game}" if cue.game else ""
        raise NoReplay(f"no replay{which} has answered; one at --speed max takes no cues")
    if all(one.refusal for one in answers):
        raise RinkcastError(f"game {answers[0].game}: {answers[0].refusal}")
    return answers
