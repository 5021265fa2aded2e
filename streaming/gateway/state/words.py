"""Numbers and states as a viewer reads them, in every graphic and in the flat row alike."""

from heapq import nlargest
from operator import attrgetter

from msgspec import Struct

from engines.profiles import NOTHING_SHARED
from hockey.game import Rules, Side
from streaming.gateway.style.language import ENGLISH, Language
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


def when(period_name: str, time_left: str, language: Language) -> str:
    period = language.period(period_name)
    return period if period_name == "SO" else f"{period} {time_left}"


def results(home_win: float, draw: float, rules: Rules, settled: bool) -> dict[str, str]:
    """The chances of `home`, `away` and `draw`, which add up to 100% on screen."""
    home = _whole(home_win)
    away = min(100 - home, _whole(max(0, 1 - home_win - draw))) if rules.draws else 100 - home
    shares = {"home": home, "away": away, "draw": 100 - home - away}
    return {result: percent(share / 100, settled) for result, share in shares.items()}


def both(shares: list[str], language: Language = ENGLISH) -> str:
    """What two players have in common, if anything."""
    if shares in ([], [NOTHING_SHARED]):
        return ""
    *some, last = (language.translate("habit", one) for one in shares)
    habits = f" {language.say('habits.and')} ".join(filter(None, (", ".join(some), last)))
    return language.say("habits.both", habits=habits)


class NamedScorer(Struct, gc=False):
    name: str
    side: Side
    chance: float
    chance_text: str
    player: str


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
    def of(cls, game: GameRecord, language: Language = ENGLISH) -> Words:
        header, figure = game.read_header(), language.figure
        rules, roster = header.rules, {player.id: player for player in header.roster}
        final, name = game.status == "final", language.period(game.period_name)
        overtime = game.period > rules.periods
        key: str = "final_after" if final and overtime else game.status
        if game.period_name == "SO" and game.status in ("live", "intermission"):
            key = "shootout"
        stage = "" if key == "live" else language.say(f"stage.{key}", period=name)
        chances = results(game.home_win, game.draw, rules, final)
        return cls(
            stage or (name if overtime else language.say("stage.period", period=name)),
            stage or f"{name} {game.time_left}",
            figure(chances["home"]),
            figure(chances["away"]),
            [figure(percent(score.chance, final)) for score in game.scores],
            figure(chances["draw"]) if rules.draws else None,
            [
                NamedScorer(
                    player.name,
                    player.side,
                    round(one.chance, 3),
                    figure(percent(one.chance)),
                    player.id,
                )
                for one in nlargest(NAMED_SCORERS, game.scorers, attrgetter("chance"))
                if (player := roster.get(one.player))
            ],
        )
