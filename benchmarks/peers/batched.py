"""A plain confluent-kafka loop that hands each fetch to rinkcast's scorer, and stores nothing.

Its mode: `latency` or `throughput`.
"""

import sys

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from engines.model import Model
from hockey.memory import tune_memory
from streaming import wire
from streaming.kafka.cluster import Cluster
from streaming.kafka.topics import partition_of
from streaming.records import KINDS
from streaming.scoring.game_state import GameState
from streaming.scoring.scorer import FULL_ROWS, Scorer

brokers, prefix, goal = sys.argv[1:]
cluster = Cluster(brokers, prefix)
shared = {"bootstrap.servers": brokers, "socket.nagle.disable": True}
# By default a full local queue stops fetching for a second.
consumer = Consumer(shared | {"group.id": cluster.name("batched"), "fetch.queue.backoff.ms": 10})
producer = Producer(
    shared | {"linger.ms": 0 if goal == "latency" else 20, "queue.buffering.max.messages": 10**6}
)
plays = cluster.name("plays")
count = len(consumer.list_topics(plays).topics[plays].partitions)
consumer.assign([TopicPartition(plays, number, OFFSET_BEGINNING) for number in range(count)])
scorer, games = Scorer(Model.load()), {}
tune_memory()  # as in the worker

while True:
    if not (first := consumer.poll(1)):
        continue
    for message in [first, *consumer.consume(FULL_ROWS, 0)]:
        changes = wire.decode_input(message.key(), message.value())
        if changes.game not in games:
            games[changes.game] = GameState(changes.game, changes.run)
        scorer.apply(games[changes.game], changes, message.offset())
    for kind, game, values in scorer.flush():
        topic, key, partition = (
            cluster.name(KINDS[kind][1]),
            game.encode(),
            partition_of(game, count),
        )
        for value in values:
            producer.produce(topic, value, key, partition)
    producer.poll(0)
