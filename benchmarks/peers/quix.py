"""Quix Streams with its own state store and our fastest engine.

Its modes: `at-least-once` or `exactly-once`, then `latency` or `throughput`.
"""

import sys
import tempfile

from quixstreams import Application, message_context

from benchmarks.peers.one_by_one import PLAY_KINDS, OneByOne
from streaming.kafka.cluster import Cluster
from streaming.records import KINDS

brokers, prefix, guarantee, goal = sys.argv[1:]
cluster, quick = Cluster(brokers, prefix), goal == "latency"
app = Application(
    brokers,
    consumer_group=cluster.name("quix"),
    auto_offset_reset="earliest",
    processing_guarantee=guarantee,
    # Exactly-once output shows only when it is committed. Shorter intervals only queue up.
    commit_interval=0.012 if quick and guarantee == "exactly-once" else 5.0,
    consumer_poll_timeout=0.005 if quick and guarantee == "exactly-once" else 1.0,
    producer_extra_config={"linger.ms": 0 if quick else 50, "socket.nagle.disable": True},
    # By default a full local queue stops fetching for a second.
    consumer_extra_config={"socket.nagle.disable": True, "fetch.queue.backoff.ms": 10},
    state_dir=tempfile.mkdtemp(dir="."),
    loglevel="WARNING",
)
outputs = {
    kind: app.topic(cluster.name(KINDS[kind][1]), value_serializer="bytes") for kind in PLAY_KINDS
}
model = OneByOne()


def score(value, key, timestamp, headers, state):
    stored, records = model.score(key, value, message_context().offset, state.get_bytes("rnn"))
    state.set_bytes("rnn", stored)
    return records


plays = app.dataframe(app.topic(cluster.name("plays"), value_deserializer="bytes"))
scored = plays.apply(score, stateful=True, expand=True, metadata=True)
# One path with a topic chosen for each record: branching would copy every value.
target = None


def unwrap(pair):
    global target
    target = outputs[pair[0]]
    return pair[1]


scored.apply(unwrap).to_topic(lambda *record: target)
app.run()
