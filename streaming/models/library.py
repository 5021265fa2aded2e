"""The published models, as a worker or a gateway follows them and gets them ready."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress

import structlog

from engines.bundle import Bundle
from streaming.kafka.cluster import Cluster, Unreachable
from streaming.kafka.sidelines import keep_trying
from streaming.models.topic import KEPT, ModelsTopic, kept, read_releases, release_in
from streaming.records.models import Release

log = structlog.get_logger()


class Library[T]:
    """`prepare` makes what its user needs of a bundle. It runs on a thread, and may refuse."""

    def __init__(self, cluster: Cluster, prepare: Callable[[Bundle], T], shipped: str) -> None:
        self._cluster, self._prepare, self._shipped = cluster, prepare, shipped
        self._topic: ModelsTopic | None = None
        self._releases: list[Release] = []
        self._preparing: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.ready: dict[str, T] = {}
        self.refused: set[str] = set()
        self.looked = asyncio.Event()  # the topic has been read, or is known to be closed to us

    @property
    def newest(self) -> Release | None:
        return self._releases[-1] if self._releases else None

    async def run(self, tidy: Callable[[], object] = bool) -> None:
        """`tidy` is called every few seconds."""
        trouble = "published models are out of reach"
        await keep_trying(trouble, lambda: self._follow(tidy), self.looked.set)

    async def get(self, model: str) -> T | None:
        """None if it is neither shipped nor published, or is refused. Raises Unreachable."""
        if model in self.ready:
            return self.ready[model]
        release = next((one for one in reversed(self._releases) if one.model == model), None)
        if not (release or model == self._shipped):
            return None
        async with self._preparing[model]:
            if model not in self.ready and model not in self.refused:
                await self._get_ready(model, release)
        return self.ready.get(model)

    async def best(self) -> T | None:
        """The newest that is not refused, and has not been withdrawn."""
        withdrawn = set()
        for release in kept(self._releases)[:KEPT]:
            if release.model not in withdrawn and (found := await self.get(release.model)):
                return found
            withdrawn.add(release.withdraws)
        return await self.get(self._shipped)

    def keep_only(self, models: Collection[str]) -> None:
        """And the newest."""
        for model in self.ready.keys() - {*models, self.newest and self.newest.model}:
            del self.ready[model]

    async def _get_ready(self, model: str, release: Release | None) -> None:
        try:
            if release and self._topic and model != self._shipped:
                bundle = await self._topic.fetch(release)
            else:
                bundle = await asyncio.to_thread(Bundle.open)
            self.ready[model] = await asyncio.to_thread(self._prepare, bundle)
            log.info("model ready", model=model)
        except Unreachable:
            raise
        except Exception as error:  # whatever a bundle holds, scoring goes on
            self.refused.add(model)
            log.error("model refused", model=model, cause=str(error)[:500] or repr(error))

    async def _follow(self, tidy: Callable[[], object]) -> None:
        self._topic = await ModelsTopic.open(self._cluster)
        async with self._topic.reader() as consumer:
            self._releases = await read_releases(consumer)
            self.looked.set()
            while True:
                if self.newest:
                    with suppress(Unreachable):
                        await self.get(self.newest.model)
                tidy()
                for records in (await consumer.getmany(timeout_ms=5000)).values():
                    for release in filter(None, map(release_in, records)):
                        self._releases.append(release)
                        self.refused.discard(release.model)  # it is worth another try
