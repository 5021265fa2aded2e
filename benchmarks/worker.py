"""The worker under strain: python -m benchmarks.worker [NAME...]"""

import asyncio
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


def idle(new_rig, games):
    with new_rig() as rig:
        worker = rig.worker()
        stage.warm_up(rig, games)
        time.sleep(2)
        share = psutil.Process(worker.pid).cpu_percent(interval=15)
        return f"{share:.1f}% of a core, {megabytes(worker):.0f} MB"


def scaling(new_rig, games):
    def seconds(some):
        plays = sum(len(game.plays) for game in some)
        return plays / stage.median_of(
            RUNS, lambda: stage.throughput(rig, worker, stage.renamed(some))
        )

    with new_rig() as rig:
        worker = rig.worker()
        stage.warm_up(rig, games)
        more = seconds(games[:250]) / seconds(games[:25])
        short, long = (seconds([stage.lengthened(games[0], times)]) for times in (2, 20))
        return f"ten times the games {more:.1f}×, ten times the plays {long / short:.1f}×"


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


def _play_season(rig, worker, games):
    for _ in range(1400 // 200):
        batch = stage.renamed(games[:200])
        rig.send(*(changes(game, header=game.header, plays=tuple(game.plays)) for game in batch))
        last = f'"game": "{batch[-1].id}"'
        wait_for(lambda last=last: last in worker.log.read_text()[-100_000:])


def seasons(new_rig, games):
    """Memory over ten seasons of games under new ids."""
    with new_rig() as rig:
        worker, sizes = rig.worker(), []
        for _ in range(10):
            _play_season(rig, worker, games)
            sizes.append(f"{megabytes(worker):.0f}")
        return f"MB after each season: {', '.join(sizes)}"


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


MEASURES = (idle, scaling, correction, storm, failover, rollout, backfill, flood, seasons, recovery)

if __name__ == "__main__":
    real = stage.real_games(256)
    with stage.stage() as rigs:
        for measure in MEASURES:
            if measure.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                print(f"{measure.__name__}: {measure(rigs, real)}", flush=True)
