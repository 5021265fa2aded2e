"""Faust as a user would first write it: an event at a time, a table of RNN state."""

import sys
import tempfile

import faust

from benchmarks.peers.one_by_one import PLAY_KINDS, OneByOne
from streaming.kafka.cluster import Cluster
from streaming.records import KINDS

cluster = Cluster(*sys.argv[1:3])
app = faust.App(
    cluster.name("faust"),
    broker=f"kafka://{cluster.brokers}",
    store="memory://",
    key_serializer="raw",
    value_serializer="raw",
    topic_partitions=cluster.partitions,
    web_enabled=False,
    datadir=tempfile.mkdtemp(dir="."),
)
outputs = {kind: app.topic(cluster.name(KINDS[kind][1])) for kind in PLAY_KINDS}
states = app.Table("states", key_type=bytes, value_type=bytes)
model = OneByOne()


@app.agent(app.topic(cluster.name("plays")))
async def score(stream):
    async for event in stream.events():
        key = event.key
        states[key], records = model.score(key, event.value, event.message.offset, states.get(key))
        for kind, value in records:
            await outputs[kind].send(key=key, value=value)


faust.Worker(app, loglevel="warning").execute_from_commandline()
