import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from engines.model import Model

# Kafka, Java and Playwright are imported by the fixtures that need them, so that tests/engines runs
# on a machine that has only a GPU and torch.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real games, which may not be redistributed."""
    if not os.environ.get("RINKCAST_DATA"):
        pytest.skip("RINKCAST_DATA does not name a folder of real games")
    return Path(os.environ["RINKCAST_DATA"]).resolve()


@pytest.fixture(scope="session")
def brokers(tmp_path_factory):
    """The address of a real Kafka that lasts for the whole run."""
    from streaming.kafka.broker import free_port, run_broker

    port = free_port()
    with run_broker(port, tmp_path_factory.mktemp("kafka")) as kafka:
        yield f"127.0.0.1:{port}"
        kafka.kill()


@pytest.fixture
def rig(brokers, tmp_path):
    from tests.rig import Rig

    with Rig(brokers, tmp_path) as rig:
        yield rig


@pytest.fixture(scope="session")
def model():
    """The shipped model, on the CPU engine."""
    return Model.load(engine="onnx")


@pytest.fixture
def other_bundle(tmp_path):
    from tests.bundles import passing_over

    passing_over("hit").save(tmp_path / "bundle")
    return tmp_path / "bundle"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--disable-gpu"])
