"""Real processes around a real broker, for tests and benchmarks."""

import asyncio
import json
import subprocess
import time
import uuid
from contextlib import ExitStack

from aiokafka import AIOKafkaProducer

from rinkcast.console import RINKCAST, TRAINER
from streaming import wire
from streaming.kafka.cluster import Cluster
from streaming.kafka.processes import child
from streaming.kafka.producer import feed_producer
from streaming.kafka.reader import read_to_end, topic_reader
from streaming.kafka.topics import PER_FEED, ensure_topics

PLAY_TOPICS = ("embeddings", "xg", "forecasts")


def wait_for(condition, seconds=60, what=None):
    """Poll until `condition` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"no {what or condition} within {seconds} s"
        time.sleep(0.05)
    return result


def fold(records):
    """What stands: in each game's highest run, the highest rev of each (kind, play)."""
    runs, standing = {}, {}
    for record in records:
        runs[record["game"]] = max(runs.get(record["game"], 0), record["run"])
    for record in sorted(records, key=lambda record: record["rev"]):
        if record["run"] == runs[record["game"]]:
            standing[record["kind"], record["game"], record.get("play")] = record
    return {key: record for key, record in standing.items() if not record.get("retracted")}


def close(ours, theirs):
    """Equal but for run and rev, with numbers to 1e-4."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        keys = (ours.keys() | theirs.keys()) - {"run", "rev"}
        return all(key in ours and key in theirs and close(ours[key], theirs[key]) for key in keys)
    if isinstance(ours, list | tuple) and isinstance(theirs, list | tuple):
        return len(ours) == len(theirs) and all(map(close, ours, theirs))
    if isinstance(ours, float) and isinstance(theirs, int | float):
        return abs(ours - theirs) <= 1e-4
    return ours == theirs


def assert_same(records, expected):
    """Both fold to the same records."""
    ours, theirs = fold(records), fold(expected)
    assert theirs
    assert ours.keys() == theirs.keys()
    for key, record in ours.items():
        assert close(record, theirs[key]), (record, theirs[key])


def repeats(records):
    keys = [(r["kind"], r["game"], r["run"], r.get("play"), r["rev"]) for r in records]
    return len(keys) - len(set(keys))


def score(*arguments):
    """The records that `rinkcast score` prints."""
    done = subprocess.run([*RINKCAST, "score", *map(str, arguments)], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return [json.loads(line) for line in done.stdout.splitlines()]


class Rig(ExitStack):
    """Topics of its own on a shared broker, and the commands that use them."""

    def __init__(self, brokers, folder, partitions=2):
        super().__init__()
        self.cluster = Cluster(brokers, f"t{uuid.uuid4().hex[:8]}", partitions)
        self.folder = folder
        self.options = [
            f"--brokers={brokers}",
            f"--prefix={self.cluster.prefix}",
            f"--partitions={partitions}",
        ]

    def command(self, name, *arguments):
        program = TRAINER if name in ("update", "publish") else RINKCAST
        return [*program, name, *self.options, *map(str, arguments)]

    def run(self, *arguments, **options):
        """Run `rinkcast ...` to its end."""
        return subprocess.run(self.command(*arguments), capture_output=True, text=True, **options)

    def start(self, *arguments, **options):
        """Start `rinkcast ...`. The process's `log` is the path of its standard error."""
        return self.spawn(self.command(*arguments), **options)

    def spawn(self, command, **options):
        log = self.folder / f"{uuid.uuid4().hex[:8]}.log"
        with log.open("wb") as file:
            process = self.enter_context(child(command, stderr=file, **options))
        process.log = log
        return process

    def worker(self, *arguments, **options):
        """Start a worker, and wait until it has recovered its partitions."""
        return self.ready(self.start("worker", *arguments, **options))

    def ready(self, process):
        wait_for(lambda: "worker ready" in process.log.read_text() or process.poll() is not None)
        assert process.poll() is None, process.log.read_text()
        return process

    def send(self, *records, feed=None):
        """Send `Changes`."""

        async def send():
            async with feed_producer(self.cluster, feed) as producer:
                await producer.send(records)

        asyncio.run(send())

    def send_raw(self, *messages, base="plays", partition=None):
        """Send (key, value) pairs as another vendor would, with Kafka's default partitioner."""

        async def send():
            await ensure_topics(self.cluster, [base])
            async with self.cluster.connect(AIOKafkaProducer) as producer:
                for key, value in messages:
                    await producer.send(self.cluster.name(base), value, key, partition)

        asyncio.run(send())

    def read_raw(self, *bases, feed=None):
        """Every Kafka record now in these topics, such as "xg" or "plays"."""

        async def read():
            counts = await ensure_topics(self.cluster, bases, feed)
            names = {
                self.cluster.name(base, feed if base in PER_FEED else None): count
                for base, count in counts.items()
            }
            async with topic_reader(self.cluster, names, fetch_max_wait_ms=10) as consumer:
                return [record async for record in read_to_end(consumer)]

        return asyncio.run(read())

    def read(self, *bases, feed=None):
        """Their values, decoded. With no topic named, the three play topics."""
        records = self.read_raw(*bases or PLAY_TOPICS, feed=feed)
        return [wire.decode_map(record.value) for record in records]

    def games(self):
        """Each game's newest record."""
        return {record["game"]: record for record in self.read("games")}
