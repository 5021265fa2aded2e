"""The bundle whose profiles the gateway serves: a game's own, or else the newest published."""

from collections import deque
from contextlib import suppress

from engines.bundle import Bundle
from streaming.kafka.cluster import Cluster, Unreachable
from streaming.models.library import Library

MOST_HELD = 3


def _with_profiles(bundle: Bundle) -> Bundle:
    _ = bundle.vocabulary, bundle.players, bundle.profiles  # read now, off the event loop
    return bundle


class Bundles:
    def __init__(self, cluster: Cluster, pinned: Bundle | None) -> None:
        self._pinned, self._last = pinned, pinned or Bundle.open()
        self._library = Library(cluster, _with_profiles, self._last.id)
        self._library.ready[self._last.id] = self._last
        self._used = deque([self._last.id], MOST_HELD)

    async def run(self) -> None:
        if not self._pinned:
            await self._library.run(lambda: self._library.keep_only(self._used))

    async def of(self, model: str | None) -> Bundle:
        if self._pinned:
            return self._pinned
        with suppress(Unreachable):
            found = (model and await self._library.get(model)) or await self._library.best()
            self._last = found or self._last
        if self._last.id not in self._used:
            self._used.append(self._last.id)
        return self._last
