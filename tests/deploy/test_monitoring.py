import json
import re
import time
import urllib.request

import pytest
import yaml

from hockey.simulator.games import simulate
from streaming.kafka.broker import free_port
from streaming.records import Changes, Check
from streaming.worker import metrics
from tests.deploy.tools import ROOT, tool
from tests.feeds import changes, clean_feed
from tests.rig import wait_for
from tests.streaming.worker.test_partition import Partition

FILES = ROOT / "deploy" / "chart" / "files"
RULES = yaml.safe_load((FILES / "alerts.yaml").read_text())["groups"][0]["rules"]
PANELS = json.loads((FILES / "dashboard.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]


def test_alerts_fire_when_they_should_and_only_then():
    assert "SUCCESS" in tool("promtool", "test", "rules", "tests/deploy/alerts.test.yaml")


def test_the_dashboard_s_queries_are_valid(tmp_path):
    rules = [
        {"record": f"panel:{number}", "expr": re.sub(r"\$__\w+", "5m", query)}
        for number, query in enumerate(QUERIES)
    ]
    (path := tmp_path / "rules.json").write_text(
        json.dumps({"groups": [{"name": "dashboard", "rules": rules}]})
    )
    assert f"{len(QUERIES)} rules found" in tool("promtool", "check", "rules", path)


def test_a_worker_has_every_metric_that_is_asked_for(rig):
    game, port = simulate(1), free_port()
    rig.send(Changes(1, game.id, 1, game.header, tuple(game.plays)))
    rig.worker("--http-port", port)

    def scrape():
        text = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
        return "rinkcast_lag_records{" in text and text

    served = set(re.findall(r"^(?:# TYPE )?(\w+)", wait_for(scrape), re.MULTILINE))
    expressions = " ".join([*QUERIES, *(rule["expr"] for rule in RULES)])
    assert set(re.findall(r"rinkcast_\w+", expressions)) <= served


def test_games_in_doubt_and_stopped_producers_are_measured(model):
    partition, watch = Partition(model), metrics.GAME_HEALTH
    partition.now, (silent, doubted) = time.time() - 100, (simulate(1), simulate(2))
    partition.send(*clean_feed(silent)[:9], *clean_feed(doubted))
    partition.send(changes(doubted, check=Check(plays=1)))
    watch.partitions = [partition.games]
    found = [(s.name, s.labels["game"], s.value) for f in watch.collect() for s in f.samples]
    watch.partitions = []
    assert found == [
        ("rinkcast_game_in_doubt", doubted.id, 1),
        ("rinkcast_game_overdue_seconds", silent.id, pytest.approx(95, abs=20)),
    ]


def test_the_manual_explains_every_alert():
    manual = (ROOT / "docs" / "operations.md").read_text()
    assert set(re.findall(r"`(Rinkcast\w+)`", manual)) == {rule["alert"] for rule in RULES}
