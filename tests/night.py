"""A night of games through real workers, with faults. The tests and the soak share it."""

import asyncio
import json
import signal
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress

from aiokafka.admin import AIOKafkaAdminClient

from streaming import wire
from streaming.kafka.broker import free_port, run_broker
from streaming.kafka.cluster import Unreachable
from streaming.kafka.producer import feed_producer
from streaming.kafka.topics import layouts
from streaming.scoring.scorer import Scorer
from streaming.worker.partition import PartitionGames
from tests.feeds import as_maps
from tests.rig import PLAY_TOPICS, close, wait_for


class OwnBroker(ExitStack):
    """A broker that may be killed."""

    def __init__(self, folder, settings=lambda address: {}):
        super().__init__()
        self.port, self.folder = free_port(), folder
        self.address = f"127.0.0.1:{self.port}"
        self.settings = settings(self.address)
        self.start()

    def start(self):
        self.process = self.enter_context(run_broker(self.port, self.folder, self.settings))
        self.callback(self.process.kill)

    def kill(self):
        self.process.kill()
        self.process.wait()


class OwnCluster(ExitStack):
    """Three brokers, each of which leads some partitions, and their controller."""

    def __init__(self, folder):
        super().__init__()
        voter = f"127.0.0.1:{free_port()}"
        shared = {"controller.quorum.voters": f"9@{voter}", "offsets.topic.replication.factor": 3}

        def node(id, role, listener):
            own = {"node.id": id, "process.roles": role}
            return self.enter_context(
                OwnBroker(folder / str(id), lambda at: shared | own | {"listeners": listener(at)})
            )

        node(9, "controller", lambda _: f"CONTROLLER://{voter}")
        self.brokers = [node(id, "broker", "CLIENTS://{}".format) for id in (1, 2, 3)]
        self.address = ",".join(broker.address for broker in self.brokers)

    def kill_a_leader(self, cluster):
        """The broker that leads most of the input. It returns once every replica has caught up."""

        async def partitions():
            async with cluster.connect(AIOKafkaAdminClient) as admin:
                return await layouts(admin)

        def in_sync():
            with suppress(Unreachable):
                found = asyncio.run(partitions()).values()
                return all(len(part["isr"]) == 3 for parts in found for part in parts)

        leaders = Counter(
            part["leader"] for part in asyncio.run(partitions())[cluster.name("plays")]
        )
        broker = self.brokers[leaders.most_common(1)[0][0] - 1]
        broker.kill()
        time.sleep(6)  # until the controller has chosen other leaders
        broker.start()
        wait_for(in_sync, 120, "replicas in sync")


class Crew:
    """The workers of one feed. Each fault returns once they have all settled again."""

    def __init__(self, rig, count=2, broker=None, options=()):
        self.rig, self.broker, self.options = rig, broker, options
        self.workers = [rig.start("worker", *options) for _ in range(count)]
        self.settle()

    def settle(self, since=None):
        """Wait until the workers' latest shares add up to all the partitions."""

        def shared_out():
            for worker in self.workers:
                assert worker.poll() is None, worker.log.read_text()
            shares = [worker_events(worker, "worker ready") for worker in self.workers]
            if since and any(
                len(s) <= since.get(w, 0) for s, w in zip(shares, self.workers, strict=True)
            ):
                return False
            return (
                all(shares)
                and sum(s[-1]["partitions"] for s in shares) == self.rig.cluster.partitions
            )

        wait_for(shared_out, 90, "settled group")

    @contextmanager
    def _rebalance(self):
        since = {worker: len(worker_events(worker, "worker ready")) for worker in self.workers}
        yield
        self.settle(since)

    def join(self):
        with self._rebalance():
            self.workers.append(self.rig.start("worker", *self.options))

    def kill(self):
        with self._rebalance():
            self.workers.pop(0).kill()

    def terminate(self):
        with self._rebalance():
            worker = self.workers.pop(0)
            worker.terminate()
            assert worker.wait(30) == 0, worker.log.read_text()

    def freeze(self):
        """Past its session, until the others have taken its games; then it wakes."""
        with self._rebalance():
            frozen = self.workers.pop(0)
            frozen.send_signal(signal.SIGSTOP)
        self.workers.append(frozen)
        with self._rebalance():
            frozen.send_signal(signal.SIGCONT)

    def kill_leader(self):
        self.broker.kill_a_leader(self.rig.cluster)
        self.settle()

    def restart_broker(self, meanwhile=lambda: time.sleep(3)):
        with self._rebalance():
            self.broker.kill()
            meanwhile()
            self.broker.start()


def worker_events(worker, event):
    lines = worker.log.read_text().splitlines()
    return [json.loads(line) for line in lines if f'"event": "{event}"' in line and line[-1] == "}"]


@contextmanager
def traffic(rig, records, rate, feed=None, last_batches=2000):
    """Send records at a steady rate during the block, and the rest of them after it."""
    hurry = threading.Event()

    async def send():
        sent, start = 0, time.monotonic()
        while sent < len(records):
            try:
                async with feed_producer(rig.cluster, feed) as producer:
                    while sent < len(records):
                        paced = int((time.monotonic() - start) * rate)
                        due = sent + last_batches if hurry.is_set() else paced
                        await producer.send(records[sent:due])
                        sent = max(sent, due)
                        await asyncio.sleep(0.005)
            except Unreachable:
                await asyncio.sleep(0.5)

    thread = threading.Thread(target=lambda: asyncio.run(send()), daemon=True)
    thread.start()
    try:
        yield
        assert thread.is_alive(), "the games ended before the faults did"
    finally:
        hurry.set()
        thread.join(120)


def undisturbed(rig, model, feed=None):
    """What one worker that never failed would have published for the input topic."""
    scorer, partitions, start = Scorer(model), {}, time.time()
    for message in rig.read_raw("plays", feed=feed):
        if message.partition not in partitions:
            partitions[message.partition] = PartitionGames(
                message.topic, message.partition, {}, scorer, 0
            )
        # A second apart, so that no corrections are merged.
        list(partitions[message.partition].receive([message], start + message.offset))
        if scorer.rows > 2000:
            yield from as_maps(scorer.flush())
    yield from as_maps(scorer.flush())


def audit(rig, model, feed=None):
    """Wait for the workers to finish, then count the records lost, wrong and repeated."""

    def identity(record):
        return record["kind"], record["game"], record["run"], record["play"], record["rev"]

    expected, standings = {}, {}
    for record in undisturbed(rig, model, feed):
        if record["kind"] == "game":
            standings[record["game"]] = record
        else:
            expected[identity(record)] = wire.encode(record)

    def caught_up():
        newest = rig.games()
        return all(newest.get(id, {}).get("rev") == one["rev"] for id, one in standings.items())

    wait_for(caught_up, 120, "end of the games")
    time.sleep(0.3)  # a game's record can overtake its plays', which go to other topics
    found, wrong = Counter(), 0
    for base in PLAY_TOPICS:
        for record in rig.read(base):
            if record["game"] in standings:
                key = identity(record)
                found[key] += 1
                wrong += key not in expected or not close(record, wire.decode_map(expected[key]))
    newest = {}
    for record in rig.read("games"):
        before = newest.get(record["game"], {"run": 0, "rev": -1})
        wrong += (record["run"], record["rev"]) <= (before["run"], before["rev"])
        newest[record["game"]] = record
    wrong += sum(not close(newest[id], record) for id, record in standings.items())
    return {
        "lost": len(expected.keys() - found.keys()),
        "wrong": wrong,
        "repeated": found.total() - len(found),
    }
