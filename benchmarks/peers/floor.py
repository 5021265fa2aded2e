"""The floor: a bare aiokafka loop that reads a record and writes three, with no model."""

import sys

import msgpack
import uvloop
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from streaming.kafka.cluster import Cluster


async def main(cluster):
    topics = [cluster.name(base) for base in ("embeddings", "xg", "forecasts")]
    plays = AIOKafkaConsumer(
        cluster.name("plays"), bootstrap_servers=cluster.brokers, auto_offset_reset="earliest"
    )
    async with plays, cluster.connect(AIOKafkaProducer, max_batch_size=256 * 1024) as producer:
        while True:
            for messages in (await plays.getmany(timeout_ms=1000)).values():
                for message in messages:
                    for play in msgpack.unpackb(message.value).get("plays", ()):
                        value = msgpack.packb({"play": play["id"], "numbers": bytes(500)})
                        for topic in topics:
                            await producer.send(topic, value, message.key, message.partition)


uvloop.run(main(Cluster(*sys.argv[1:3])))
