"""Random faults over a long night: python -m benchmarks.soak [--faults 50] [--brokers 3]"""

import argparse
import json
import random
import sys
import time
from collections import Counter

from benchmarks import stage
from engines.model import Model
from tests.feeds import fickle_feed, side_by_side
from tests.night import Crew, OwnBroker, OwnCluster, audit, traffic

SECONDS_A_FAULT = 20  # the games are paced to outlast this


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--brokers", type=int, choices=(1, 3), default=1)
    options = parser.parse_args()
    chance, model = random.Random(options.seed), Model.load()
    games = stage.real_games(options.games)
    feed = side_by_side([fickle_feed(game, chance, mistakes=3) for game in games])
    done, alone = Counter(), options.brokers == 1
    with stage.stage(OwnBroker if alone else OwnCluster) as new_rig, new_rig() as rig:
        crew = Crew(rig, broker=new_rig.broker)
        rate = len(feed) / (options.faults + 10) / SECONDS_A_FAULT
        # The audit wants every version of a play, and a flood of corrections would be merged.
        with traffic(rig, feed, rate, last_batches=10):
            for _ in range(options.faults):
                time.sleep(chance.uniform(0, 1.5))
                weights = {Crew.restart_broker: 1} if alone else {Crew.kill_leader: 5}
                weights[Crew.join] = 4 * (3 - len(crew.workers))
                if len(crew.workers) > 1:
                    weights |= {Crew.kill: 3, Crew.terminate: 2, Crew.freeze: 2}
                (fault,) = chance.choices(list(weights), list(weights.values()))
                fault(crew)
                done[fault.__name__] += 1
                print(done.total(), fault.__name__, file=sys.stderr)
        try:
            found = audit(rig, model)
        finally:
            lines = [
                line for log in rig.folder.glob("*.log") for line in log.read_text().split("\n")
            ]
            troubles = [json.loads(line) for line in lines if '"level": "error"' in line]
            for trouble, count in Counter((t["event"], t["cause"][:90]) for t in troubles).items():
                print(count, "×", *trouble, file=sys.stderr)
    print(f"{len(games)} games, {len(feed):,} input records, faults {dict(done)}: {found}")
    sys.exit(any(found.values()))


if __name__ == "__main__":
    main()
