"""Which games a bundle may learn from, and why the others are left out."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import product
from pathlib import Path

from engines.bundle import Bundle
from hockey.errors import RinkcastError
from hockey.feeds import read_file
from hockey.game import NHL, SHOT, SIDES, Game, Header, Play
from hockey.scoreboard import Scoreboard
from hockey.vocabulary import League, game_date
from trainer.dataset import fixture

LATE_DAYS = 7  # before a bundle's last day: a game may be mended, or fetched, after later ones
FEWEST_SHOTS = 5  # that show which way a team, or a period, was entered


@dataclass
class Harvest:
    new: list[Game] = field(default_factory=list)
    unseen: list[Game] = field(default_factory=list)  # that the bundle has kept to be judged on
    left_out: dict[str, str] = field(default_factory=dict)  # a game or a file, and why


def first_day(league: League | None) -> date | None:
    return league.seasons[-1].last - timedelta(LATE_DAYS) if league and league.seasons else None


def screen(bundle: Bundle, games: Iterable[Game | tuple[Path, str]], since: date | None) -> Harvest:
    """Games that the bundle has had, or that are before its time, are passed over in silence."""
    harvest, taken, unseen = Harvest(), set(), set(bundle.manifest.training.unseen)
    for game in games:
        if not isinstance(game, Game):
            harvest.left_out[str(game[0])] = game[1]
            continue
        header, day, key = game.header, game_date(game.header), fixture(game)
        league = bundle.vocabulary.league_of(header)
        counted = league and bundle.histories[league.index].has_counted(header)
        early = day and day < (since or first_day(league) or date.min)
        if key in taken or ((counted or early) and key not in unseen):
            continue
        if cause := unfit(game):
            harvest.left_out[game.id] = cause
        else:
            taken.add(key)
            harvest.left_out.pop(game.id, None)
            (harvest.unseen if key in unseen else harvest.new).append(game)
    return harvest


def read_each(files: Iterable[Path]) -> Iterator[Game | tuple[Path, str]]:
    """One bad file must not stop every night's update, so it comes as its path and its fault."""
    for path in files:
        try:
            yield from read_file(path)
        except RinkcastError as error:
            yield path, str(error).removeprefix(f"{path}: ")


def unfit(game: Game) -> str | None:
    header, day = game.header, game_date(game.header)
    if header.simulated or header.replay:
        return "it is simulated" if header.simulated else "it is a rehearsal"
    if day is None or day > date.today() + timedelta(1):
        return "its date is in the future" if day else "it has no date"
    if header.league == NHL and re.fullmatch(r"\d{4}01\d{4}", game.id):
        return "it is a preseason game"
    if header.coverage == "goals":
        return "it lists only goals"
    board = Scoreboard(header.rules, game.plays, header.rink)
    if not board.over:
        return "it is not finished"
    if doubt := board.doubt(game.plays[-1]):
        return f"it is in doubt: {doubt}"
    shots = [play for play in game.plays if play.action == SHOT]
    if len(shots) < FEWEST_SHOTS:
        return "it lists next to no shots"
    return _mirrored([one for one in shots if one.x is not None], header)


def _mirrored(shots: list[Play], header: Header) -> str | None:
    """A model that learned from such games would beat a sound one on more of them."""
    for side, period in product((None, *SIDES), (None, *range(1, header.rules.periods + 1))):
        some = [one for one in shots if side in (None, one.side) and period in (None, one.period)]
        far = sum((one.x or 0) < 0 for one in some)
        if len(some) >= FEWEST_SHOTS and far > 0.75 * len(some):
            whose = f" of the {side} team" * bool(side) + f" in period {period}" * bool(period)
            return f"its coordinates look mirrored: most shots{whose} are from the far half"
    return None
