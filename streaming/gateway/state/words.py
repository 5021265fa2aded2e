"""Numbers and states as a viewer reads them, in every graphic and in the flat row alike."""

from heapq import nlargest
from operator import attrgetter

from msgspec import Struct

from engines.profiles import NOTHING_SHARED
from hockey.game import Side
from streaming.records import GameRecord

NAMED_SCORERS = 6


def _whole(chance: float) -> int:
    return int(chance * 100 + 0.5)


def percent(chance: float, settled: bool = False) -> str:
    """Only a game that is over has certainties."""
    whole = _whole(chance)
    if not settled and not 0 < whole < 100:
        return ">99%" if whole else "<1%"
    return f"{whole}%"


def signed(value: float) -> str:
    return f"{value:+.2f}" if round(value, 2) else "0.00"


def shot_xg(xg: float) -> str:
    return "<0.01" if xg < 0.005 else f"{xg:.2f}"


def both(shares: list[str]) -> str:
    """What two players have in common, if anything."""
    if shares in ([], [NOTHING_SHARED]):
        return ""
    return "Both " + " and ".join(filter(None, (", ".join(shares[:-1]), shares[-1])))


class NamedScorer(Struct, gc=False):
    name: str
    side: Side
    chance: float
    chance_text: str


class Words(Struct, gc=False):
    """A game's state, ready to show."""

    stage: str  # with no clock, since ours stands at the last play and would contradict the arena's
    clock: str
    home_win: str
    away_win: str
    scores: list[str]  # the chance of each of the likeliest
    draw: str | None  # None if the rules have no draws
    scorers: list[NamedScorer]  # the likeliest few

    @classmethod
    def of(cls, game: GameRecord) -> "Words":
        header = game.read_header()
        rules, roster = header.rules, {player.id: player for player in header.roster}
        final, name = game.status == "final", game.period_name
        overtime = game.period > rules.periods
        stage = {"pregame": "Pregame", "final": f"Final/{name}" if overtime else "Final"}.get(
            game.status,
            "Shootout" if name == "SO" else f"End of {name}" * (game.status == "intermission"),
        )
        home = _whole(game.home_win)  # the shares add up to 100% on screen
        away = min(100 - home, _whole(game.away_win)) if rules.draws else 100 - home
        return cls(
            stage or (name if overtime else f"{name} period"),
            stage or f"{name} {game.time_left}",
            percent(home / 100, final),
            percent(away / 100, final),
            [percent(score.chance, final) for score in game.scores],
            percent((100 - home - away) / 100, final) if rules.draws else None,
            [
                NamedScorer(player.name, player.side, round(one.chance, 3), percent(one.chance))
                for one in nlargest(NAMED_SCORERS, game.scorers, attrgetter("chance"))
                if (player := roster.get(one.player))
            ],
        )
