"""What the benchmarks share: real games, a broker, and the two stopwatches."""

import asyncio
import io
import itertools
import logging
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import msgpack
import numpy as np
import structlog
import uvloop
from aiokafka import AIOKafkaProducer
from msgspec.structs import replace

from hockey.feeds.nhl import reader as nhl
from hockey.game import Game
from streaming import wire
from streaming.kafka.producer import BATCH_BYTES, send_batches
from streaming.kafka.reader import topic_reader
from streaming.kafka.topics import SETTINGS, ensure_topics, partition_of
from tests.feeds import clean_feed
from tests.night import OwnBroker
from tests.rig import Rig

PARTITIONS = 8
RELEASE, RELEASE_COMMIT = "0.1.0", "589567c"
_names = itertools.count(1_000_000)

structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))


def season_archive():
    if not os.environ.get("RINKCAST_DATA"):
        sys.exit("Set RINKCAST_DATA to the folder of real games.")
    return tarfile.open(Path(os.environ["RINKCAST_DATA"], "nhl", "train-2022.tar.xz"), "r|xz")


def real_games(count):
    with season_archive() as archive:
        files = (archive.extractfile(one) for one in archive if one.name.endswith(".json"))
        return [nhl.to_game(nhl.parse(file.read())) for file in itertools.islice(files, count)]


def unpack_season(folder):
    with season_archive() as archive:
        archive.extractall(folder, filter="data")
    return folder


def release(folder):
    """The source of the last release, from this clone's history. Its programs run from there."""
    if not (source := folder / RELEASE).exists():
        command = ["git", "archive", RELEASE_COMMIT]
        packed = subprocess.check_output(command, cwd=Path(__file__).parents[1])
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(source, filter="data")
    return source


def renamed(games):
    """The games under ids that nothing has seen yet."""
    return [Game(str(next(_names)), game.header, game.plays) for game in games]


def lengthened(game, times):
    """Each play several times over, as in dense tracking. Only the last copy can be a goal."""
    plays = [
        replace(
            play,
            id=f"{play.id}.{copy}",
            rank=play.rank * times + copy,
            outcome="saved" if play.outcome and copy < times - 1 else play.outcome,
            assists=play.assists if copy == times - 1 else (),
        )
        for play in game.plays
        for copy in range(times)
    ]
    return Game(game.id, game.header, plays)


def by_the_clock(games):
    """The records of games that are played at the same time, one play to a record."""
    records = [record for game in games for record in clean_feed(game)]
    return sorted(records, key=lambda record: record.plays[0].place if record.plays else ())


@contextmanager
def stage(kind=OwnBroker):
    """Gives a function that makes a Rig with fresh topics, all on one broker or cluster."""
    with tempfile.TemporaryDirectory() as folder, kind(Path(folder, "kafka")) as broker:

        def rig():
            made = Rig(broker.address, Path(folder), PARTITIONS)
            asyncio.run(ensure_topics(made.cluster, SETTINGS))
            return made

        rig.broker = broker
        yield rig


def _forecasts(rig):
    topic = {rig.cluster.name("forecasts"): PARTITIONS}
    return topic_reader(rig.cluster, topic, isolation_level="read_committed", fetch_max_wait_ms=100)


async def _from_now_on(consumer):
    for part, end in (await consumer.end_offsets(list(consumer.assignment()))).items():
        consumer.seek(part, end)


def throughput(rig, process, games, seconds=60):
    """Plays a second through a backlog, from when a ready worker is let go at it.

    A contender that has not finished after `seconds` is judged by what it has done.
    """
    total, messages = sum(len(game.plays) for game in games), defaultdict(list)
    for record in by_the_clock(games):
        pair = record.game.encode(), wire.encode(record)
        messages[partition_of(record.game, PARTITIONS)].append(pair)

    async def measure():
        connect = rig.cluster.connect(AIOKafkaProducer, max_batch_size=BATCH_BYTES)
        async with connect as producer, _forecasts(rig) as consumer:
            await _from_now_on(consumer)
            process.send_signal(signal.SIGSTOP)
            try:
                for partition, pairs in messages.items():
                    await send_batches(producer, rig.cluster.name("plays"), partition, pairs)
                await producer.flush()
            finally:
                process.send_signal(signal.SIGCONT)
            start, count, last = time.perf_counter(), 0, None
            while count < total and (last is None or last - start < seconds):
                assert process.poll() is None, process.log.read_text()
                if fetch := await consumer.getmany(timeout_ms=1000):
                    count, last = count + sum(map(len, fetch.values())), time.perf_counter()
            return count / (last - start)

    return uvloop.run(measure())


def delays(rig, records, rate, feed=None, during=None, last_only=False):
    """For each play sent at a steady rate, the milliseconds until its forecast came back.

    `during` is called once, a fifth of the way through. With `last_only`, just the last play of
    each record is timed.
    """
    sent, waited = {}, []
    keys = {record.game.encode() for record in records}
    timed = slice(-1 if last_only else 0, None)
    total = sum(len(record.plays[timed]) for record in records)

    async def receive(consumer):
        while len(waited) < total:
            fetch = await consumer.getmany(timeout_ms=1000)
            now = time.perf_counter()
            for message in itertools.chain.from_iterable(fetch.values()):
                if message.key in keys:
                    key = message.key, msgpack.unpackb(message.value)["play"]
                    if key in sent:
                        waited.append(1000 * (now - sent.pop(key)))

    async def measure():
        async with rig.cluster.connect(AIOKafkaProducer) as producer, _forecasts(rig) as consumer:
            used = {partition_of(record.game, PARTITIONS) for record in records}
            consumer.assign([part for part in consumer.assignment() if part.partition in used])
            await _from_now_on(consumer)
            receiving = asyncio.create_task(receive(consumer))
            start, topic = time.perf_counter(), rig.cluster.name("plays", feed)
            for index, record in enumerate(records):
                if (early := start + index / rate - time.perf_counter()) > 0:
                    await asyncio.sleep(early)
                if during and index == len(records) // 5:
                    during()
                key, value = record.game.encode(), wire.encode(record)
                sent.update({(key, play.id): time.perf_counter() for play in record.plays[timed]})
                await producer.send(topic, value, key, partition_of(record.game, PARTITIONS))
            await asyncio.wait_for(receiving, 180)

    uvloop.run(measure())
    return np.array(waited)


def night(games, count):
    """The first `count` records of the games side by side, under new ids."""
    return by_the_clock(renamed(games))[:count]


def warm_up(rig, games, feed=None):
    """Returns once the contender is running and has scored a few hundred plays."""
    delays(rig, night(games[:8], 100), 1000, feed)
    delays(rig, night(games[:8], 400), 400, feed)


def percentiles(waits):
    return tuple(np.percentile(waits, [50, 99]))


def spread(figures, digits=1):
    """The median, and the least and the most."""
    low, middle, high = (f"{one:,.{digits}f}" for one in np.percentile(figures, [0, 50, 100]))
    return f"{middle} ({low}–{high})"


def yardstick():
    """The CPU time of some fixed work. On a shared host it drifts, and all else with it."""
    began = time.process_time()
    sum(n * n for n in range(5_000_000))
    return time.process_time() - began
