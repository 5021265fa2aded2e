"""The worker under strain: python -m benchmarks.worker [NAME...]"""

import asyncio
import os
import sys
import threading
import time
from collections import deque
from datetime import datetime
from functools import partial

import numpy as np
import psutil
from msgspec.structs import replace

from benchmarks import stage
from hockey.game import MAX_PLAYS
from streaming.kafka.producer import feed_producer
from streaming.kafka.topics import partition_of
from streaming.worker.partition import MAX_FINISHED
from tests.bundles import passing_over
from tests.feeds import changes, clean_feed
from tests.night import Crew, worker_events
from tests.rig import wait_for
from tests.streaming.gateway.studio import Feed, Gateway, events, opening
from tests.streaming.test_doubt import long_game

RUNS = 3


def megabytes(process):
    return psutil.Process(process.pid).memory_info().rss / 1e6


def cpu_seconds(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def idle(new_rig, games):
    with new_rig() as rig:
        worker = rig.worker()
        stage.warm_up(rig, games)
        time.sleep(2)
        share = psutil.Process(worker.pid).cpu_percent(interval=15)
        return f"{share:.1f}% of a core, {megabytes(worker):.0f} MB"


def scaling(new_rig, games):
    """Of unfinished games, so that the worker has to hold them."""

    def cost(some):
        with new_rig() as rig:
            worker = rig.worker()
            stage.warm_up(rig, games)
            some, before = [replace(one, plays=one.plays[:-60]) for one in some], megabytes(worker)
            plays = sum(len(game.plays) for game in some)
            seconds = plays / stage.throughput(rig, worker, stage.renamed(some))
            return seconds, megabytes(worker) - before

    def ratios(small, large):
        time, memory = np.transpose([np.divide(cost(large), cost(small)) for _ in range(RUNS)])
        return f"time {stage.spread(time)}, added memory {stage.spread(memory)}"

    short, long = ([stage.lengthened(game, times) for game in games[:8]] for times in (2, 20))
    return (
        f"ten times the games: {ratios(games[:25], games[:250])}; the plays: {ratios(short, long)}"
    )


def late_correction(new_rig, games):
    """Of a shot in the last minute of a game that is under way, until the last forecast is back."""
    with new_rig() as rig:
        rig.worker()
        stage.warm_up(rig, games)
        waits = {}
        for times in (1, 40):
            whole = stage.lengthened(games[0], times).plays
            timed = [play for play in whole if play.period <= 3 and play.action != "game_end"]
            kept = timed[-(300 if times == 1 else MAX_PLAYS) : -times]
            (game,) = stage.renamed([replace(games[0], plays=kept)])
            stage.delays(rig, clean_feed(game), 20_000)
            late = [play for play in kept if (play.period, play.clock) >= (3, 1140)]
            fixes = [
                changes(game, plays=(replace(late[0], detail=str(n)), kept[-1])) for n in range(30)
            ]
            waits[len(kept), len(late)] = stage.delays(rig, fixes, rate=4, last_only=True)
        return "; ".join(
            f"{n} plays, {late} in it: {stage.spread(ms)} ms" for (n, late), ms in waits.items()
        )


def correction(new_rig, games):
    """From sending a new first play of a finished game until its last forecast is back."""
    with new_rig() as rig:
        rig.worker()
        stage.warm_up(rig, games)
        finished = stage.renamed(games[:20])
        rig.send(*(record for game in finished for record in clean_feed(game)))
        time.sleep(6)  # they are packed away by then
        # The last play is a repeat, and is there to stop the watch.
        fixes = [
            changes(game, plays=(replace(game.plays[0], detail="revised"), game.plays[-1]))
            for game in finished
        ]
        waits = np.sort(stage.delays(rig, fixes, rate=4))
        return f"median {np.median(waits):.0f} ms, worst {waits[-1]:.0f} ms"


def storm(new_rig, games):
    """Another game's goals, to the gateway, during sixty corrections to a game of 10,000 plays."""
    found = []
    for pause in (0, 0.25):
        with new_rig() as rig:
            rig.worker()
            gateway, game = Gateway(rig).start(), replace(long_game(MAX_PLAYS), id="0")
            other = Feed(rig, replace(opening(), id=str(stage.PARTITIONS)))  # on its partition
            parts = (tuple(game.plays[n : n + 2000]) for n in range(0, MAX_PLAYS, 2000))
            rig.send(*(changes(game, header=game.header, plays=part) for part in parts))
            gateway.state(game.id, plays=MAX_PLAYS, complete=True)
            viewer = gateway.open(f"/games/{game.id}/stream")
            threading.Thread(target=deque, args=[events(viewer), 0], daemon=True).start()
            fixes = [changes(game, plays=(replace(game.plays[0], x=float(n)),)) for n in range(60)]
            waits, peak = [], 0

            async def correct(rig=rig, fixes=fixes, pause=pause):
                async with feed_producer(rig.cluster, None) as producer:
                    for fix in fixes:
                        await producer.send([fix])
                        await asyncio.sleep(pause)

            (sending := threading.Thread(target=asyncio.run, args=[correct()])).start()
            while sending.is_alive() or len(waits) < 20:
                other.score(id=f"goal{len(waits)}")
                began = time.monotonic()
                gateway.state(other.id, home_score=len(waits) + 1, complete=True)
                waits.append(time.monotonic() - began)
                peak = max(peak, megabytes(gateway.process))
            found.append(f"{pause} s apart: worst {max(waits):.2f} s, gateway {peak:.0f} MB")
    return "; ".join(found)


def failover(new_rig, games):
    def worst(stop):
        with new_rig() as rig:
            crew = Crew(rig)
            stage.warm_up(rig, games)
            records = stage.night(games[:16], 1000)
            return (
                stage.delays(rig, records, 200, during=lambda: stop(crew.workers[0])).max() / 1000
            )

    killed = max(worst(lambda worker: worker.kill()) for _ in range(2))
    stopped = max(worst(lambda worker: worker.terminate()) for _ in range(2))
    return f"worst delay after SIGKILL {killed:.1f} s, after SIGTERM {stopped:.1f} s"


def rollout(new_rig, games):
    """Two workers change models at once, with 16 games in their third period."""
    with new_rig() as rig:
        crew, worst = Crew(rig), []
        passing_over("hit").save(rig.folder / "bundle")
        stage.warm_up(rig, games)
        for what in [rig.folder / "bundle", "--back"] * 2:
            records = stage.night(games[:16], 4800)
            rig.send(*records[:3800])
            time.sleep(2)
            before = sum(len(worker_events(one, "model changed")) for one in crew.workers)
            publish = partial(rig.start, "publish", what, "--now")
            worst.append(stage.delays(rig, records[3800:], 100, during=publish).max() / 1000)
            after = sum(len(worker_events(one, "model changed")) for one in crew.workers)
            assert after - before == stage.PARTITIONS, "the change came after the measurement"
            rig.send(
                *(changes(replace(games[0], id=id), run=2) for id in {r.game for r in records})
            )
        return f"worst delays of {', '.join(f'{one:.2f}' for one in worst)} s"


def backfill(new_rig, games):
    with new_rig() as rig:
        season, worker = stage.unpack_season(rig.folder / "season"), rig.worker()
        stage.warm_up(rig, games)
        start = time.monotonic()
        replay = rig.start("replay", season, "--speed=max")
        wait_for(lambda: worker_events(replay, "replaying"))
        p50, p99 = stage.percentiles(stage.delays(rig, stage.night(games[:16], 2400), 200))
        assert replay.poll() is None, "the backfill ended before the measurement"
        assert replay.wait() == 0 and worker.poll() is None
        return (
            f"p50 {p50:.0f} ms, p99 {p99:.0f} ms; the season took {time.monotonic() - start:.0f} s"
        )


def flood(new_rig, games):
    """A quiet feed's latency and its recovery from a kill, while another feed is flooded."""
    with new_rig() as rig:
        season = stage.unpack_season(rig.folder / "season")
        crew = Crew(rig, options=["--feed=quiet"])
        stage.warm_up(rig, games, "quiet")
        assert rig.run("replay", season, "--speed=max", "--flood", "--feed=loud").returncode == 0
        assert rig.run("replay", season, "--speed=max", "--flood", "--feed=loud").returncode == 0
        loud = rig.worker("--feed=loud")
        p50, p99 = stage.percentiles(stage.delays(rig, stage.night(games[:16], 1600), 200, "quiet"))
        records = stage.night(games[:16], 1000)
        worst = stage.delays(rig, records, 200, "quiet", during=crew.workers[0].kill).max() / 1000
        assert len(worker_events(loud, "game final")) < 2800, "the flood ended too soon"
        return f"p50 {p50:.0f} ms, p99 {p99:.0f} ms, worst delay after SIGKILL {worst:.1f} s"


def same_feed(new_rig, games):
    """Live plays on six partitions, while another producer floods the other two."""

    def on(partitions, count):
        some = stage.renamed((games * 50)[: count * stage.PARTITIONS])
        return [one for one in some if partition_of(one.id, stage.PARTITIONS) in partitions][:count]

    found = {("a play", 200): [], ("a game", 200): [], ("a play", 5): []}  # and live plays a second
    for size, rate in [*found] * RUNS:
        with new_rig() as rig:
            worker, loud = rig.worker(), on((0, 1), 1000)
            stage.warm_up(rig, games)
            whole = (changes(one, header=one.header, plays=tuple(one.plays)) for one in loud)
            live = stage.by_the_clock(on(range(2, stage.PARTITIONS), 16))[: 5 * rate + 25]
            rig.send(*(stage.by_the_clock(loud) if size == "a play" else whole))
            found[size, rate].append(stage.percentiles(stage.delays(rig, live, rate)))
            assert len(worker_events(worker, "game final")) < len(loud), "the flood ended too soon"
            assert not worker_events(worker, "worker restarting")
    return "; ".join(
        f"{size} to a record, {rate}/s: p50 {stage.spread(p50)} ms, p99 {stage.spread(p99)} ms"
        for (size, rate), rounds in found.items()
        for p50, p99 in [zip(*rounds, strict=True)]
    )


def _play_season(rig, worker, games):
    """Gives its seconds. The log is read on from where it was left, since it keeps growing."""
    began = time.monotonic()
    with worker.log.open() as log:
        log.seek(0, os.SEEK_END)
        for _ in range(1400 // 200):
            batch, seen = stage.renamed(games[:200]), []
            rig.send(*(changes(one, header=one.header, plays=tuple(one.plays)) for one in batch))
            while "".join(seen).count("game started") < len(batch):
                assert worker.poll() is None
                time.sleep(0.05)
                seen.append(log.read())
    return time.monotonic() - began


def seasons(new_rig, games):
    """Memory and time over ten seasons of games under new ids."""
    with new_rig() as rig:
        worker, found = rig.worker(), []
        for _ in range(10):
            before = cpu_seconds(worker)
            took = _play_season(rig, worker, games)
            spent = (cpu_seconds(worker) - before) / stage.yardstick()
            found.append(f"{megabytes(worker):.0f} MB, {took:.1f} s, {spent:.0f}")
        return "memory, time, and CPU time in yardsticks: " + "; ".join(found)


def recovery(new_rig, games):
    """Of a full table, from the changelog of two seasons before Kafka has compacted it."""
    with new_rig() as rig:
        worker = rig.worker()
        for _ in range(2):
            _play_season(rig, worker, games)
        time.sleep(3)
        worker.terminate()
        worker.wait()
        heir = rig.worker()
        loaded, ready = (
            datetime.fromisoformat(worker_events(heir, event)[0]["timestamp"])
            for event in ("model loaded", "worker ready")
        )
        return (
            f"{MAX_FINISHED * stage.PARTITIONS:,} games in {(ready - loaded).total_seconds():.1f} s"
        )


MEASURES = (
    *(idle, scaling, correction, late_correction, storm, failover, rollout),
    *(backfill, same_feed, flood, seasons, recovery),
)

if __name__ == "__main__":
    real = stage.real_games(256)
    with stage.stage() as rigs:
        for measure in MEASURES:
            if measure.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                print(f"{measure.__name__}: {measure(rigs, real)}", flush=True)
