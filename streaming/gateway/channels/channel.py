"""One channel as its controls have left it, and the controls that an operator's calls come to."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from streaming import wire
from streaming.gateway.catalogue import GRAPHICS, OF_ONE_GAME, box_of
from streaming.records.control import Control, GraphicSettings, Settings


class Taken(NamedTuple):
    stamp: int
    graphic: str
    settings: GraphicSettings

    @classmethod
    def of(cls, take: Control) -> Taken:
        return cls(take.stamp, take.graphic or "", take.taken_with)

    def meets(self, other: Taken) -> bool:
        ours, theirs = box_of(self.graphic, self.settings), box_of(other.graphic, other.settings)
        return self.graphic == other.graphic or ours.meets(theirs)


class Channel:
    def __init__(self, name: str, slots: Mapping[str, Control]) -> None:
        self.name, self.slots = name, slots
        self.settings = ("settings" in slots and slots["settings"].settings) or Settings()
        self.held = "hold" in slots and slots["hold"].kind == "hold"

    def on_air(self, game: str | None, now: float, by_rules: Iterable[Taken] = ()) -> list[Taken]:
        """Where two meet, the later covers the earlier for as long as it is on."""
        taken = [one for one in by_rules if one.stamp > self._stamp(f"graphic/{one.graphic}")]
        taken += [
            Taken.of(one)
            for one in self._takes()
            if one.game in (None, game)
            and not (one.seconds and now >= one.stamp / 1000 + one.seconds)
        ]
        shown: list[Taken] = []
        for one in sorted(taken, key=lambda one: one[:2], reverse=True):
            if one.stamp > self._stamp("clear") and not any(map(one.meets, shown)):
                shown.append(one)
        return shown[::-1]

    def control(self, kind: Any, **fields: Any) -> Control:
        latest = max((one.stamp for one in self.slots.values()), default=0)
        return Control(wire.VERSION, kind, self.name, max(wire.now_ms(), latest + 1), **fields)

    def take(
        self, graphic: str, settings: GraphicSettings, seconds: float | None, game: str | None
    ) -> list[Control]:
        """One that stays takes out those in its way."""
        game = game if any(settings.get(name) for name in OF_ONE_GAME) else None
        take = self.control(
            "take", graphic=graphic, taken_with=settings, seconds=seconds, game=game
        )
        in_the_way = [
            one.graphic
            for one in self._takes()
            if one.graphic != graphic and Taken.of(take).meets(Taken.of(one))
        ]
        return [*(self.control("out", graphic=one) for one in in_the_way if not seconds), take]

    def clear(self) -> list[Control]:
        """With an `out` for each, since a gateway that was cut off may yet send an older one."""
        return [
            self.control("clear"),
            *(self.control("out", graphic=one.graphic) for one in self._takes()),
        ]

    def _takes(self) -> list[Control]:
        return [
            one for one in self.slots.values() if one.kind == "take" and one.graphic in GRAPHICS
        ]

    def _stamp(self, slot: str) -> int:
        return self.slots[slot].stamp if slot in self.slots else 0
