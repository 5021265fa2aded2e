"""Feeds, workers, lag and live games, as Kafka has them now."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import for_code
from rich.console import Console
from rich.table import Table
from rich.text import Text

from streaming import wire
from streaming.kafka.cluster import Cluster
from streaming.kafka.reader import read_to_end, topic_reader
from streaming.kafka.topics import feeds_among, layouts
from streaming.models.notes import notes_in
from streaming.records import GameRecord, Heartbeat
from streaming.records.models import ModelNote

LIVE_SECONDS = 12 * 3600  # a game that has been silent for longer was abandoned
MOST_SHOWN = 50
# Of each live game's record. `silent` is added: seconds since its last change or heartbeat.
SHOWN = (
    "game",
    "status",
    "away",
    "away_score",
    "home",
    "home_score",
    "period_name",
    "time_left",
    "home_win",
    "model",
    "run",
    "doubt",
    "draw",
    "model_date",
)


@dataclass
class FeedModel:
    model: str
    last_date: date | None  # of the games that it knows
    age_days: int | None
    remark: str


@dataclass
class Feed:
    feed: str | None
    partitions: int
    workers: list[str]  # their hosts
    state: str
    lag: int  # input records beyond the workers' last checkpoint
    models: list[FeedModel]


@dataclass
class Status:
    feeds: list[Feed]
    games: list[dict[str, Any]]
    rejected: int  # records that the topic still holds


async def read_status(cluster: Cluster) -> Status:
    """Creates nothing, so that a mistyped prefix leaves no topics behind."""
    async with (
        cluster.connect(AIOKafkaAdminClient) as admin,
        cluster.connect(AIOKafkaConsumer) as offsets,
    ):
        counts = {topic: len(parts) for topic, parts in (await layouts(admin)).items()}
        groups = {group[0] for group in await admin.list_consumer_groups()}
        feeds = []
        for topic, name in feeds_among(cluster, counts).items():
            feed, done = Feed(name, counts[topic], [], "no workers", 0, []), {}
            if (group := cluster.name("workers", name)) in groups:
                await _describe_workers(admin, group, feed)
                done = await admin.list_consumer_group_offsets(group)
            feed.lag = await _records_beyond(offsets, topic, counts, done)
            feed.models = _models(notes_in(done.values()))
            feeds.append(feed)
        rejected = await _records_beyond(offsets, cluster.name("rejected"), counts, {})
    return Status(feeds, await _live_games(cluster, counts), rejected)


def _models(notes: list[ModelNote]) -> list[FeedModel]:
    models = []
    for model, last in dict.fromkeys((note.model, note.last_date) for note in notes):
        own = [note for note in notes if note.model == model]
        remarks = [f"a worker refuses {note.refused}" for note in own if note.refused]
        remarks += [f"{note.ready} waits for a game to end" for note in own if note.playing]
        remarks += [f"changing to {note.ready}" for note in own if note.ready]
        remarks += ["kept by --model" for note in own if note.pinned]
        age = (date.today() - last).days if last else None
        models.append(FeedModel(model, last, age, remarks[0] if remarks else ""))
    return models


async def _describe_workers(admin: AIOKafkaAdminClient, group: str, feed: Feed) -> None:
    (response,) = await admin.describe_consumer_groups([group])
    code, _, state, _, _, members, *_ = response.groups[0]
    if code:
        raise for_code(code)(group)
    feed.workers = sorted(member[2].lstrip("/") for member in members)
    if members:
        feed.state = "stable" if state == "Stable" else "rebalancing"


async def _records_beyond(
    offsets: AIOKafkaConsumer, topic: str, counts: dict[str, int], done: dict[TopicPartition, Any]
) -> int:
    parts = [TopicPartition(topic, number) for number in range(counts.get(topic, 0))]
    if not parts:
        return 0
    starts, ends = await offsets.beginning_offsets(parts), await offsets.end_offsets(parts)
    return sum(
        max(0, ends[part] - max(starts[part], done[part].offset if part in done else 0))
        for part in parts
    )


async def _live_games(cluster: Cluster, counts: dict[str, int]) -> list[dict[str, Any]]:
    standings, heartbeats = cluster.name("games"), cluster.name("heartbeats")
    topics = {topic: counts[topic] for topic in (standings, heartbeats) if topic in counts}
    if standings not in topics:
        return []
    async with topic_reader(cluster, topics, fetch_max_wait_ms=10) as consumer:
        newest = {(record.topic, record.key): record async for record in read_to_end(consumer)}
    games = []
    for (topic, key), record in newest.items():
        with suppress(*wire.UNREADABLE):  # another program's record is no game of ours
            game = wire.decode_output("games", record.value) if topic == standings else None
            if isinstance(game, GameRecord) and (game.status != "final" or game.doubt):
                heard = _last_heard(game, record, newest.get((heartbeats, key)))
                if (silent := round(max(0, time.time() - heard / 1000), 1)) < LIVE_SECONDS:
                    games.append({name: getattr(game, name) for name in SHOWN} | {"silent": silent})
    return sorted(games, key=lambda game: game["game"])


def _last_heard(
    game: GameRecord, standing: ConsumerRecord, heartbeat: ConsumerRecord | None
) -> int:
    beat = heartbeat and wire.decode_output("heartbeats", heartbeat.value)
    sent = beat.sent if isinstance(beat, Heartbeat) and beat.run == game.run else 0
    return int(max(standing.timestamp, sent))


def print_status(status: Status) -> None:
    console = Console(highlight=False)
    if not status.feeds:
        console.print("No feeds: no worker or producer has run with this --prefix.")
        return
    feeds = [
        (f.feed or "(default)", f.state, len(f.workers), f.partitions, f"{f.lag:,}")
        for f in status.feeds
    ]
    console.print(_table(("FEED", "STATE", "WORKERS", "PARTITIONS", "LAG"), feeds), "")
    models = [
        (f.feed or "(default)", one.model, one.last_date or "?", _days(one.age_days), one.remark)
        for f in status.feeds
        for one in f.models
    ]
    if models:
        console.print(_table(("FEED", "MODEL", "GAMES TO", "AGE", ""), models), "")
    cells = "{game}|{away} {away_score}-{home_score} {home}|{at}|{win}|{silent:,.0f} s|{model}"
    games = []
    for game in status.games[:MOST_SHOWN]:
        at = "{period_name} {time_left}" if game["status"] == "live" else "{status}"
        win = "{home_win:.0%}" + " (draw {draw:.0%})" * (game["draw"] > 0)
        parts = {"at": at.format(**game), "win": win.format(**game)}
        games.append([cell.format(**game, **parts) for cell in cells.split("|")])
    if games:
        console.print(_table(("GAME", "SCORE", "CLOCK", "HOME WIN", "SILENT", "MODEL"), games), "")
    if doubts := [(game["game"], game["doubt"]) for game in status.games if game["doubt"]]:
        console.print(_table(("IN DOUBT", "WHY"), doubts[:MOST_SHOWN]), "")
    more = f" (the first {MOST_SHOWN} shown)" if len(status.games) > MOST_SHOWN else ""
    console.print(
        f"Live games: {len(status.games):,}{more}. Rejected records: {status.rejected:,}."
    )


def _days(count: int | None) -> str:
    return "?" if count is None else f"{count:,} day{'s' * (count != 1)}"


def _table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> Table:
    table = Table(*headings, box=None, pad_edge=False)
    for row in rows:
        # A feed's text is neither markup nor commands to the terminal.
        table.add_row(*(Text(repr(str(cell))[1:-1], overflow="fold") for cell in row))
    return table
