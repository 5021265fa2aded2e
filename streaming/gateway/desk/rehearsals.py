"""Where the replays that are running stand."""

from cachetools import TTLCache

from streaming.kafka.cluster import Cluster
from streaming.kafka.sidelines import keep_trying
from streaming.records.rehearsals import Position
from streaming.rehearsals import intercom

SILENCE_SECONDS = 4
MOST_GAMES = 1024


class Rehearsals:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.positions: TTLCache[str, Position] = TTLCache(MOST_GAMES, SILENCE_SECONDS)

    async def run(self) -> None:
        await keep_trying("rehearsals are out of reach", self._follow)

    async def _follow(self) -> None:
        async with intercom(self.cluster) as line:
            while True:
                heard = await line.hear(5)
                self.positions.update({one.game: one for one in heard if isinstance(one, Position)})
