"""Topics as JSON lines, or as a table for people."""

import sys
from collections.abc import AsyncGenerator, Iterable
from typing import Any

import msgspec
import structlog
from aiokafka import ConsumerRecord

from hockey.errors import RinkcastError
from streaming import wire
from streaming.kafka.cluster import Cluster
from streaming.kafka.reader import batches_to_end, place_of, topic_reader
from streaming.kafka.topics import SETTINGS, ensure_topics

log = structlog.get_logger()

Shown = dict[str, Any]  # a record of any topic, with any fields that a later release gave it
TOPICS = [base for base in SETTINGS if base not in ("table", "models")]
HEADING = f"{'GAME':<12} {'CLOCK':<9}  {'SCORE':<13}  {'KIND':<9} WHAT"


async def records(
    cluster: Cluster, topics: Iterable[str], history: bool = True, follow: bool = True
) -> AsyncGenerator[list[Shown]]:
    """Batches of records from topics named in full, or as `xg` or `plays.rink2`."""
    counts = {}
    for topic in topics:
        short = topic.removeprefix(f"{cluster.prefix}.").removeprefix("rinkcast.")
        base, _, feed = short.partition(".")
        if base not in TOPICS or (feed and base != "plays"):
            raise RinkcastError(
                f"no topic {topic!r}; choose from {', '.join(TOPICS)} and plays.FEED"
            )
        counts[cluster.name(base, feed)] = (await ensure_topics(cluster, [base], feed))[base]
    async with topic_reader(cluster, counts) as consumer:
        if history:
            async for messages in batches_to_end(consumer):
                yield _decoded(messages)
        else:
            await consumer.seek_to_end()
        while follow:
            fetch = await consumer.getmany(timeout_ms=1000)
            yield _decoded(message for messages in fetch.values() for message in messages)


def _decoded(messages: Iterable[ConsumerRecord]) -> list[Shown]:
    decoded = []
    for message in messages:
        try:
            decoded.append(wire.decode_map(message.value))
        except RinkcastError as error:
            log.warning("record skipped", cause=str(error), **place_of(message))
    return decoded


def write_json(batch: list[Shown]) -> None:
    sys.stdout.buffer.write(msgspec.json.Encoder(enc_hook=repr).encode_lines(batch))
    sys.stdout.buffer.flush()


def write_table(batch: list[Shown]) -> None:
    if batch:
        print("\n".join(map(line, batch)), flush=True)


def line(record: Shown) -> str:
    clock = score = ""
    if "time_left" in record:
        clock = "{period_name:<3} {time_left:>5}".format_map(record)
        score = "{away} {away_score}-{home_score} {home}".format_map(record)
    kind = record.get("kind", "input")
    text = f"{record.get('game')!s:<12} {clock:<9}  {score:<13}  {kind!s:<9} {_what(record)}"
    # A feed's text must not be able to steer the terminal.
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def _what(record: Shown) -> str:
    if record.get("retracted"):
        return f"play {record['play']} is withdrawn"
    who = record.get("player_name") or record.get("player") or "unknown player"
    win = "{home} win {home_win:.1%}" + ", draw {draw:.1%}" * bool(record.get("draw"))
    match record.get("kind"):
        case "embedding":
            mean = " ".join(f"{value:+.2f}" for value in record["mean"][:4])
            return f"{who}, {record['action']}: [{mean} …]"
        case "xg":
            outcome = "GOAL" if record["outcome"] == "goal" else record["outcome"]
            return f"{record['xg']:.3f} {who}, {record['skaters']}, {outcome}"
        case "forecast":
            return (win + ", margin {margin:+.2f} ({action})").format_map(record)
        case "game":
            text = "{status}, " + win
            text += ", xG {away_xg:.2f}-{home_xg:.2f}" * (record["home_xg"] is not None)
            text += " (simulated)" * record["header"]["simulated"]
            return (text + ", IN DOUBT: {doubt}" * bool(record.get("doubt"))).format_map(record)
        case "rejected":
            return "{topic}:{partition}:{offset} {cause}".format_map(record)
    return str({key: record[key] for key in record if key not in ("version", "kind", "game")})[:160]
