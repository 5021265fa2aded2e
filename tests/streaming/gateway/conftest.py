import pytest

from tests.rig import Rig
from tests.streaming.gateway.studio import Gateway, channel_on


@pytest.fixture(scope="package")
def studio(brokers, tmp_path_factory):
    """A rig with a worker, which these tests share. Each has a game of its own."""
    with Rig(brokers, tmp_path_factory.mktemp("studio")) as rig:
        rig.worker()
        yield rig


@pytest.fixture(scope="package")
def gateway(studio):
    return Gateway(studio, "--stale-after=2").start()


@pytest.fixture
def channel(gateway):
    """Its path. It goes afterwards, or every producer's page would open on it."""
    yield (path := channel_on(gateway))
    gateway.call("DELETE", path)


@pytest.fixture
def screen(browser):
    """Opens pages at 1920×1080, and fails the test if one throws or reaches off the machine."""
    context = browser.new_context(viewport={"width": 1920, "height": 1080})
    faults, urls = [], []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda request: urls.append(request.url))

    def open_page(url, before=None):
        page = context.new_page()
        if before:
            page.add_init_script(before)
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert not faults
    assert all(url.removeprefix("blob:").startswith("http://127.0.0.1:") for url in urls)
