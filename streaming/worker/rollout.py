"""Which model each partition runs, and when it changes to a published one.

A partition's checkpoint names its model, and its next owner keeps to that. So a model changes only
here, and only forwards, however the partitions move between workers.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Collection

from aiokafka.errors import KafkaError

from engines.bundle import Bundle
from engines.model import Model
from streaming.kafka.cluster import Cluster, Unreachable
from streaming.models.library import Library
from streaming.records.models import ModelNote
from streaming.scoring.scorer import Scorer, Tally
from streaming.worker import metrics
from streaming.worker.partition import PartitionGames

ASKING_SECONDS = 1.0
LOOKING_SECONDS = 60.0

Prepare = Callable[[Bundle, str], Model]  # with the name of the engine to run it on


class Rollout:
    feed_notes: Callable[[], Awaitable[list[ModelNote]]]

    def __init__(
        self, cluster: Cluster, feed: str | None, first: Model, prepare: Prepare | None
    ) -> None:
        """Without `prepare` it keeps to the first model, which is otherwise the shipped one."""
        self.tally, self._feed = Tally(), feed
        scorer, engine = Scorer(first, tally=self.tally), first.engine_name
        self._pinned = None if prepare else scorer

        def scorer_of(bundle: Bundle) -> Scorer:
            assert prepare
            return Scorer(prepare(bundle, engine), tally=self.tally)

        self._library = Library(cluster, scorer_of, first.id)
        self._library.ready[first.id] = scorer
        metrics.show_model(feed, first)

    async def start(self) -> None:
        """Get the newest model ready before joining the group, so that no game waits for it."""
        if not self._pinned:
            self._following = asyncio.create_task(self._library.run())
            try:
                await asyncio.wait_for(self._library.looked.wait(), LOOKING_SECONDS)
            except TimeoutError:  # to go on would put games back on the shipped model
                raise Unreachable("Kafka has not told which models are published") from None
            metrics.show_model(self._feed, (await self.scorer_for(None)).model)

    async def scorer_for(self, saved: str | None) -> Scorer:
        """For a partition whose checkpoint names this model."""
        library = self._library
        scorer = self._pinned or (saved and await library.get(saved)) or await library.best()
        assert scorer
        return scorer

    def note(self, partition: PartitionGames) -> ModelNote:
        model, newest = partition.scorer.model, self._library.newest
        note = ModelNote(model.id, model.bundle.last_date(), pinned=bool(self._pinned))
        if newest and newest.model in self._library.refused:
            return ModelNote(note.model, note.last_date, refused=newest.model)
        if (ready := self._ready()) and ready.model.id != model.id:
            playing = partition.has_game_in_progress(time.time())
            return ModelNote(note.model, note.last_date, ready=ready.model.id, playing=playing)
        return note

    async def due(self, partitions: Collection[PartitionGames]) -> tuple[Scorer, bool] | None:
        """The scorer that the feed changes to now, if any, and whether in mid-game too."""
        self._take_stock(partitions)
        ready, newest = self._ready(), self._library.newest
        if not (ready and newest) or all(one.scorer.model.id == newest.model for one in partitions):
            return None
        try:
            notes = await asyncio.wait_for(self.feed_notes(), ASKING_SECONDS)
        except KafkaError, TimeoutError:
            return None
        notes = [note for note in notes if not note.pinned]
        if any(newest.model not in (note.model, note.ready) for note in notes):
            return None  # another worker is not ready, or cannot run it
        begun = any(note.model == newest.model for note in notes)
        if newest.now or begun or not any(note.playing for note in notes):
            return ready, newest.now
        return None

    def _ready(self) -> Scorer | None:
        newest = self._library.newest
        return self._library.ready.get(newest.model) if newest else None

    def _take_stock(self, partitions: Collection[PartitionGames]) -> None:
        newest, models = self._library.newest, Counter(one.scorer.model for one in partitions)
        metrics.MODEL_REFUSED.set(bool(newest and newest.model in self._library.refused))
        if models:
            metrics.show_model(self._feed, models.most_common(1)[0][0])
        if newest:
            self._library.keep_only([model.id for model in models])
