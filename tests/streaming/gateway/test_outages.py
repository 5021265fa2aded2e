import signal

from streaming.kafka.broker import free_port, run_broker
from tests.rig import Rig, wait_for
from tests.streaming.gateway.studio import Feed, Gateway


def test_a_frozen_worker_makes_its_games_stale(rig):
    worker, gateway = rig.worker(), Gateway(rig, "--stale-after=2").start()
    feed = Feed(rig, heartbeat=1)

    def stale():
        feed.send(heartbeat=1)
        return gateway.state(feed.id)["stale"]

    wait_for(lambda: not stale())
    worker.send_signal(signal.SIGSTOP)
    wait_for(stale)
    worker.send_signal(signal.SIGCONT)
    wait_for(lambda: not stale())


def test_a_lost_broker_makes_games_stale_until_it_is_back(tmp_path):
    port = free_port()
    with Rig(f"127.0.0.1:{port}", tmp_path) as rig:
        done = rig.run("gateway", f"--port={free_port()}")
        assert done.returncode == 1
        assert done.stderr.startswith("Error: cannot connect to Kafka")

        with run_broker(port, tmp_path / "kafka") as kafka:
            worker, gateway = rig.worker(), Gateway(rig).start()
            feed = Feed(rig)
            feed.score()
            before = gateway.state(feed.id, home_score=1, complete=True, stale=False)
            worker.kill()
            kafka.kill()
        assert gateway.state(feed.id, stale=True)["stale_reason"] == "broker"
        assert gateway.get("/healthz").status == 503
        wait_for(lambda: "broker lost" in gateway.log)

        with run_broker(port, tmp_path / "kafka") as kafka:
            after = gateway.state(feed.id, stale=False, complete=True)
            assert after | {"age": 0} == before | {"age": 0}
            assert gateway.get("/healthz").status == 200
            kafka.kill()
