import pytest

from tests.streaming.sources.fake_api import FakeApi


@pytest.fixture
def api():
    with FakeApi() as server:
        yield server
