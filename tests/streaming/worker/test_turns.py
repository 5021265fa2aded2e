"""Who is read when, from a real broker."""

import asyncio

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from streaming.kafka.producer import send_batches
from streaming.kafka.topics import ensure_topics
from streaming.worker.turns import Turns

FLOOD, VALUE = 60_000, bytes(150)


def test_a_live_play_overtakes_a_flood_and_nothing_is_lost(rig):
    async def scenario():
        cluster, topic = rig.cluster, rig.cluster.name("plays")
        await ensure_topics(cluster, ["plays"])
        loud, quiet = (TopicPartition(topic, number) for number in range(2))
        connect = cluster.connect
        async with connect(AIOKafkaProducer) as producer, connect(AIOKafkaConsumer) as consumer:
            await asyncio.gather(*await send_batches(producer, *loud, [(b"", VALUE)] * FLOOD))
            turns, read, waits = Turns(consumer), {loud: [], quiet: []}, []
            turns.seek({loud: 0, quiet: 0})

            async def turn():
                for part, records in (await turns.next()).records.items():
                    read[part] += [record.offset for record in records]
                await asyncio.sleep(0.03)  # as scoring them takes

            for sent in range(1, 4):
                await turn()
                await producer.send_and_wait(topic, b"live", partition=quiet.partition)
                before = len(read[loud])
                while len(read[quiet]) < sent:
                    await turn()
                waits.append(len(read[loud]) - before)
            while len(read[loud]) < FLOOD:
                await turn()
        return read[loud], read[quiet], waits

    loud, quiet, waits = asyncio.run(scenario())
    assert (loud, quiet) == ([*range(FLOOD)], [0, 1, 2])
    assert max(waits) < FLOOD / 10
