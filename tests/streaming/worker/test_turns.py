"""Who is read when, from a real broker."""

import asyncio

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition

from streaming.kafka.producer import send_batches
from streaming.kafka.topics import ensure_topics
from streaming.worker.dealer import LONGER, MOST_BYTES, TURN_SECONDS, Dealer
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
                    await asyncio.sleep(len(records) / 40_000)  # as scoring them takes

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


def turns_of(seconds_a_record, partitions, busy=True):
    """The sizes of a flood's turns, and the pauses after them."""
    dealer, now = Dealer(set(range(partitions))), 0
    record = ConsumerRecord("plays", 0, 0, 0, 0, b"", VALUE, None, 0, len(VALUE), ())
    dealer.waiting = {0: [record] * FLOOD} | {part: [record] for part in range(1, partitions)}
    while dealer.waiting:
        dealt = dealer.deal(now)
        now += seconds_a_record * sum(map(len, dealt.values()))
        pause = dealer.done(now)
        if 0 in dealt:
            yield len(dealt[0]), pause
            dealer.waiting |= {part: [record] for part in range(1, partitions) if busy}


@pytest.mark.parametrize("seconds_a_record", [3e-5, 3e-4])
@pytest.mark.parametrize(("busy", "length"), [(True, 1), (False, LONGER)])
def test_a_turn_is_as_short_whatever_its_records_cost(seconds_a_record, busy, length):
    size, pause = [*turns_of(seconds_a_record, 2, busy)][30]
    assert size * seconds_a_record == pytest.approx(length * TURN_SECONDS, rel=0.1)
    assert pause > 0


def test_with_no_other_partition_to_hold_up_turns_are_long():
    size, pause = next(turns_of(1e-3, partitions=1))
    assert size * len(VALUE) > MOST_BYTES / 2 and pause == 0
