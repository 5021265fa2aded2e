"""What goes into output records beside the model's numbers."""

from functools import cached_property
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.structs import asdict

from engines.model import Model
from hockey.game import Header, Play
from hockey.scoreboard import clock_faces, skaters, strength
from streaming.records import AboutPlay, Chances, ForecastRecord, GoalFacts, Output, ShotFacts
from streaming.wire import encode


def _part_of(record: type, *others: tuple[str, ...]) -> Any:
    """A struct of the record's fields that are not among the others."""
    fields = [one for one in msgspec.structs.fields(record) if one.name not in sum(others, ())]
    return msgspec.defstruct("Part", [(one.name, one.type) for one in fields], gc=False)


FORECAST = (*Chances.__struct_fields__, "draw")  # the fields that the model gives
About = _part_of(AboutPlay, Output.__struct_fields__)  # the same in all of a play's records
Remarks = _part_of(ForecastRecord, AboutPlay.__struct_fields__, FORECAST)


def kinds_of(play: Play | None, header: Header) -> list[Any]:
    """The kinds of record that a play can have."""
    if play is None:
        return []
    shot = header.has_xg(play.action, play.period)
    kinds = {"embedding": play.player is not None, "xg": shot, "forecast": True}
    return [kind for kind, has in kinds.items() if has]


class Captions:
    """What a header adds to records, so that a graphic needs no join."""

    def __init__(self, header: Header, model: Model) -> None:
        self.header, self.model_date = header, model.bundle.last_date(header)
        self.names: dict[str | None, str] = {player.id: player.name for player in header.roster}
        self.faces = clock_faces(header.rules)

    @cached_property
    def in_full(self) -> Raw:
        """The header, defaults and all."""
        header = self.header
        parts = {name: asdict(getattr(header, name)) for name in ("home", "away", "rules", "rink")}
        roster = [asdict(player) for player in header.roster]
        return Raw(encode(asdict(header) | parts | {"roster": roster}))

    def scoreline(self, period: int, clock: int, score: tuple[int, int]) -> tuple[Any, ...]:
        """The fields that `Scoreline` adds."""
        teams = self.header.home.abbrev, self.header.away.abbrev
        return period, clock, *self.faces[period, clock], *teams, *score

    def about(
        self,
        game: str,
        run: int,
        model: str,
        plays: list[Play],
        scores: list[tuple[int, int]],
        revs: list[int],
    ) -> list[Any]:
        faces, name_of = self.faces, self.names.get
        home, away = self.header.home.abbrev, self.header.away.abbrev
        # Spelt out, since unpacking tuples into a call takes twice as long.
        return [
            About(
                game, run, model, rev,
                period, clock, period_name, time_left, home, away, home_score, away_score,
                play.id, (period, clock, play.rank), play.action, play.outcome,
                play.side, play.player, name_of(play.player),
            )
            for play, (home_score, away_score), rev in zip(plays, scores, revs, strict=True)
            for period in [play.period]
            for clock in [play.clock]
            for period_name, time_left in [faces[period, clock]]
        ]  # fmt: skip

    def shot(self, play: Play, xg: float, home_xg: float, away_xg: float) -> ShotFacts:
        x, y = self.header.spot(play)
        how = strength(play), skaters(play), play.detail
        return ShotFacts(xg, home_xg, away_xg, x, y, *how, play.goalie, self.names.get(play.goalie))

    def remarks(self, play: Play) -> Any:
        scored = play.outcome == "goal"
        goal = GoalFacts(play.assists, strength(play), play.goalie) if scored else None
        return Remarks(self.names.get(play.opponent), play.minutes, goal)
