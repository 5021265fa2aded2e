import asyncio
import time

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from streaming.kafka.time_ranges import seek_to_latest


def test_the_latest_records_are_found_however_soon_after_a_flood_they_came(rig):
    async def scenario():
        part, now = TopicPartition(rig.cluster.prefix + ".times", 0), time.time()
        async with rig.cluster.connect(AIOKafkaAdminClient) as admin:
            await admin.create_topics([NewTopic(part.topic, 1, 1)])
        async with rig.cluster.connect(AIOKafkaProducer) as producer:
            for ago in [100] * 20 + [99, 98]:
                stamp = round(1000 * (now - ago))
                await producer.send_and_wait(part.topic, b"", partition=0, timestamp_ms=stamp)
        async with rig.cluster.connect(AIOKafkaConsumer) as consumer:
            consumer.assign([part])
            found = []
            for most in (22, 10, 1):
                since = await seek_to_latest(consumer, [part], most)
                found.append((since > 0, await consumer.position(part)))
            return found

    assert asyncio.run(scenario()) == [(False, 0), (True, 20), (True, 21)]
