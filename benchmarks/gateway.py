"""The gateway's push stream: python -m benchmarks.gateway

With --backfill N, its start and its memory after N plays instead.
"""

import argparse
import asyncio
import re
import socket
import time
from collections import defaultdict
from itertools import chain
from pathlib import Path

import numpy as np
import uvloop
from aiokafka import AIOKafkaProducer
from msgspec.structs import replace

from benchmarks import stage
from engines.model import Model
from hockey.simulator.games import simulate
from streaming import wire
from streaming.kafka.producer import BATCH_BYTES, send_batches
from streaming.records import KINDS
from tests.feeds import changes, clean_feed
from tests.rig import wait_for
from tests.streaming.gateway.scored import batches
from tests.streaming.gateway.studio import Gateway, channel_on

SUBSCRIBERS = 500
CHANGES = 200
RATE = 15  # changes a second; a game has one every 20 s
CORRECTIONS = 20  # each redraws the whole game, and together they fill a stalled connection
REV = re.compile(rb"\nid: \d+-(\d+)-")


def megabytes(gateway, field="VmRSS"):
    status = Path(f"/proc/{gateway.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024


def cpu_seconds(gateway):
    return int(Path(f"/proc/{gateway.process.pid}/schedstat").read_text().split()[0]) / 1e9


async def publish(rig, producer, messages, partition=0):
    """(kind, key, value) triples, a Kafka batch for each topic, as a worker sends them."""
    topics = defaultdict(list)
    for kind, key, value in messages:
        topics[rig.cluster.name(KINDS[kind][1])].append((key, value))
    for topic, pairs in topics.items():
        await send_batches(producer, topic, partition, pairs)


def encoded(records, **changed):
    return [
        (record["kind"], record["game"].encode(), wire.encode(record))
        for record in (record | changed for record in records)
    ]


def request(path):
    return f"GET {path}/stream HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n".encode()


class Subscriber(asyncio.Protocol):
    """Notes when each message has come in whole. It parses no JSON: all 500 share one core."""

    def __init__(self):
        self.rest, self.revs, self.times = b"", [], []

    def data_received(self, data):
        whole, _, self.rest = (self.rest + data).rpartition(b"\n\n")
        if revs := REV.findall(whole):
            self.revs.append(int(revs[-1]))
            self.times.append(time.perf_counter())


def was_dropped(stalled):
    stalled.settimeout(1)
    try:
        while stalled.recv(1 << 20):
            pass
    except OSError as error:
        return not isinstance(error, TimeoutError)
    return True


async def fan_out(rig, gateway, name, published, stall):
    """Milliseconds from each change's publication to each subscriber, and what else happened."""
    published = [(batch[-1]["rev"], encoded(batch, game=name)) for batch in published]
    loop = asyncio.get_running_loop()

    async def subscribe():
        transport, subscriber = await loop.create_connection(Subscriber, "127.0.0.1", gateway.port)
        transport.write(request(f"/games/{name}"))
        return transport, subscriber

    async def play(some):
        sent, start = {}, time.perf_counter()
        for index, (rev, messages) in enumerate(some):
            await asyncio.sleep(start + index / RATE - time.perf_counter())
            sent[rev] = time.perf_counter()
            await publish(rig, producer, messages)
        return sent

    async def until(rev):
        async with asyncio.timeout(30):
            while not all(each.revs and each.revs[-1] >= rev for _, each in connections):  # noqa: ASYNC110
                await asyncio.sleep(0.05)

    async with rig.cluster.connect(AIOKafkaProducer, max_batch_size=BATCH_BYTES) as producer:
        with socket.socket() as stalled:
            await play(published[:1])
            if stall:
                stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
                stalled.connect(("127.0.0.1", gateway.port))
                stalled.sendall(request(f"/games/{name}"))
            await play(published[1:-CHANGES])
            connections = [await subscribe() for _ in range(SUBSCRIBERS)]
            await until(published[-CHANGES - 1][0])
            before = megabytes(gateway), cpu_seconds(gateway)
            sent = await play(published[-CHANGES:])
            await until(max(sent))
            grown, cpu = megabytes(gateway) - before[0], cpu_seconds(gateway) - before[1]
            dropped = stall and was_dropped(stalled)
    waits = []
    for transport, each in connections:
        transport.close()
        # A change that came folded into a later one counts as having come with it.
        came = np.array(each.times)[np.searchsorted(each.revs, list(sent))]
        waits.append(1000 * (came - list(sent.values())))
    return np.concatenate(waits), grown, cpu, dropped


def streaming(rig, model):
    game = stage.lengthened(simulate(1), 2)
    start, rest = game.plays[:300], game.plays[300:][:CHANGES]
    first = next(play for play in start if play.player)
    feed = [changes(game, header=game.header, plays=tuple(start))]
    feed += [changes(game, plays=(replace(first, x=4 * n),)) for n in range(CORRECTIONS)]
    published = batches(model, feed + [changes(game, plays=(play,)) for play in rest])
    gateway = Gateway(rig, "--stale-after=600").start()
    for name, stall in (("all reading", False), ("one more that has stopped reading", True)):
        waits, grown, cpu, dropped = uvloop.run(fan_out(rig, gateway, str(stall), published, stall))
        p50, p99 = stage.percentiles(waits)
        fate = f"; that one was {'dropped' if dropped else 'kept'}" if stall else ""
        print(
            f"{SUBSCRIBERS} subscribers, {name}: p50 {p50:.1f} ms, p99 {p99:.1f} ms; "
            f"{1000 * cpu / CHANGES:.1f} ms of CPU a change; "
            f"memory {grown:+.1f} MB over {CHANGES} changes{fate}",
            flush=True,
        )


def scaling(new_rig, model):
    """A new gateway's CPU time and growth over the same changes, by the size of its audience."""
    game = simulate(1)
    published = [encoded(batch) for batch in batches(model, clean_feed(game))]

    async def cost(rig, channels, viewers):
        gateway, loop = Gateway(rig, "--stale-after=600").start(), asyncio.get_running_loop()
        async with rig.cluster.connect(AIOKafkaProducer, max_batch_size=BATCH_BYTES) as producer:
            await publish(rig, producer, chain(*published[:-60]))
            await producer.flush()
            gateway.state(game.id, complete=True)
            before = megabytes(gateway)
            paths = [channel_on(gateway, game=game.id) for _ in range(channels)]
            connections = []
            for path in paths + [f"/games/{game.id}"] * viewers:
                connections.append(
                    await loop.create_connection(asyncio.Protocol, "127.0.0.1", gateway.port)
                )
                connections[-1][0].write(request(path))
            await asyncio.sleep(1)
            began = cpu_seconds(gateway)
            for messages in published[-60:]:
                await publish(rig, producer, messages)
                await asyncio.sleep(2 / RATE)
            found = cpu_seconds(gateway) - began, megabytes(gateway) - before
        for transport, _ in connections:
            transport.close()
        return found

    for size in ((6, 0), (60, 0), (0, 50), (0, 500)):
        with new_rig() as rig:
            seconds, grown = uvloop.run(cost(rig, *size))
        print(
            "{} channels, {} viewers: ".format(*size)
            + f"{1000 * seconds / 60:.1f} ms of CPU a change, {grown:+.1f} MB",
            flush=True,
        )


def backfill(rig, model, plays):
    """The worst case: a `game` record for every play, and none of them compacted yet."""
    game = simulate(1, game_id="0000000")
    published = batches(model, clean_feed(game, wire.now_ms()))
    messages, live = encoded(chain.from_iterable(published)), len(published) // 2
    count = plays // len(game.plays)

    async def fill():
        async with rig.cluster.connect(AIOKafkaProducer, max_batch_size=BATCH_BYTES) as producer:
            await publish(rig, producer, encoded(chain(*published[:live]), game="live"))
            for number in range(1, count + 1):
                key = b"%07d" % number
                copy = [(kind, key, value.replace(old, key)) for kind, old, value in messages]
                await publish(rig, producer, copy, number % stage.PARTITIONS)
            await publish(rig, producer, encoded(published[live], game="live"))
            await producer.flush()

    running = Gateway(rig).start()
    uvloop.run(fill())
    wait_for(lambda: running.json("/games/live").get("plays") == live, 600)  # it is far behind
    running.state("live", plays=live, complete=True)
    print(
        f"a gateway running through {count:,} games: {megabytes(running, 'VmHWM'):.0f} MB at most"
    )
    running.kill()
    gateway, cpu = Gateway(rig), 0
    for title, step in (
        ("start", gateway.start),
        ("then a live game that began before them", lambda: gateway.state("live", complete=True)),
        ("then every older game", lambda: wait_for(lambda: gateway.get("/games/0")[0] == 404, 600)),
        ("then the plays of one", lambda: gateway.state(f"{count // 2:07}", complete=True)),
    ):
        start = time.perf_counter()
        step()
        seconds, before, cpu = time.perf_counter() - start, cpu, cpu_seconds(gateway)
        peak = megabytes(gateway, "VmHWM")
        print(f"{title}: {seconds:.1f} s ({cpu - before:.1f} s of CPU), {peak:.0f} MB at most")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backfill", type=int, metavar="PLAYS")
    plays, model = parser.parse_args().backfill, Model.load(engine="onnx")
    with stage.stage() as new_rig, new_rig() as rig:
        if plays:
            backfill(rig, model, plays)
        else:
            streaming(rig, model)
            scaling(new_rig, model)


if __name__ == "__main__":
    main()
