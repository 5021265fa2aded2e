"""Numbers and states as a viewer reads them, in every graphic and in the flat row alike."""

from msgspec import Struct

from hockey.game import PERIODS
from streaming.records import GameRecord


def percent(chance: float, settled: bool = False) -> str:
    """Only a game that is over has certainties."""
    whole = int(chance * 100 + 0.5)
    if not settled and not 0 < whole < 100:
        return ">99%" if whole else "<1%"
    return f"{whole}%"


def signed(value: float) -> str:
    return f"{value:+.2f}" if round(value, 2) else "0.00"


def shot_xg(xg: float) -> str:
    return "<0.01" if xg < 0.005 else f"{xg:.2f}"


class Words(Struct, gc=False):
    """A game's state, ready to show."""

    stage: str  # with no clock, since ours stands at the last play and would contradict the arena's
    clock: str
    home_win: str
    away_win: str
    scores: list[str]  # the chance of each of the likeliest

    @classmethod
    def of(cls, game: GameRecord) -> "Words":
        final, name, overtime = game.status == "final", game.period_name, game.period > PERIODS
        stage = {"pregame": "Pregame", "final": f"Final/{name}" if overtime else "Final"}.get(
            game.status,
            "Shootout" if name == "SO" else f"End of {name}" * (game.status == "intermission"),
        )
        home = int(game.home_win * 100 + 0.5) / 100  # the two add up to 100% on screen
        return cls(
            stage or (name if overtime else f"{name} period"),
            stage or f"{name} {game.time_left}",
            percent(home, final),
            percent(1 - home, final),
            [percent(score.chance, final) for score in game.scores],
        )
