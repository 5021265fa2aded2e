"""One update: screen the games, keep some back, fine-tune on the rest, and judge the result."""

import shutil
import zlib
from collections import Counter
from collections.abc import Iterable
from datetime import date
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import Literal

import msgspec
import structlog
from msgspec import Struct

from engines.bundle import Bundle
from engines.model import Model
from engines.runtimes.choice import choose
from hockey.errors import RinkcastError
from hockey.game import Game
from trainer.dataset import fixture
from trainer.train import Recipe, train
from trainer.updating.screening import Harvest, screen
from trainer.updating.trial import MEASURES, Comparison, compare, oddity
from trainer.updating.wings import swapped

log = structlog.get_logger()

FEWEST_GAMES = 4  # with fewer, they wait for the next update
KEPT_BACK = 8  # one new game in so many, or every other one until there are
ENOUGH_UNSEEN = 20
MOST_UNSEEN = 200  # the latest
# A few games may move what seasons have taught only a little.
STEP, LEEWAY = 0.1, 0.3


class Verdict(Struct):
    decision: Literal["nothing new", "refused", "passed", "published"]
    why: str
    serving: str
    candidate: str | None = None
    learned: list[str] = []
    judged: list[str] = []
    figures: dict[str, Comparison] = {}
    left_out: dict[str, str] = {}
    engines: list[str] = []


def update(
    serving: Bundle,
    games: Iterable[Game | tuple[Path, str]],
    workshop: Path,
    since: date | None = None,
) -> tuple[Verdict, Bundle | None]:
    """The verdict, and the candidate if it has passed. A rerun resumes from `workshop`."""
    harvest = screen(serving, games, since)
    verdict = Verdict("nothing new", "", serving.id, left_out=harvest.left_out)
    model = Model(serving, choose(serving, "onnx"))
    _leave_out_oddities(model, harvest)
    if len(harvest.new) < FEWEST_GAMES:
        verdict.why = f"it takes {FEWEST_GAMES} new games, and has {len(harvest.new)}"
        if harvest.left_out:
            ((cause, _),) = Counter(harvest.left_out.values()).most_common(1)
            verdict.why += f". Left out: {len(harvest.left_out)}, most often because {cause}"
        return verdict, None

    kept_back = _kept_back(harvest)
    trial = sorted([*harvest.unseen, *kept_back], key=fixture)[-max(MOST_UNSEEN, len(kept_back)) :]
    unseen = tuple(sorted({*map(fixture, trial), *map(fixture, kept_back)}))
    verdict.learned = [game.id for game in harvest.new if fixture(game) not in unseen]
    verdict.judged = [game.id for game in trial]
    try:
        candidate = _candidate(serving, harvest.new, unseen, workshop)
    except RinkcastError as error:
        verdict.decision, verdict.why = "refused", f"training failed: {error}"
        return verdict, None
    verdict.candidate = candidate.id
    verdict.figures = compare(model, Model(candidate, choose(candidate, "onnx")), trial)
    where = f"on {len(trial)} games that neither has learned from"
    worse = [
        f"{MEASURES[name][0]} rose from {one.serving:.4f} to {one.candidate:.4f}"
        for name, one in verdict.figures.items()
        if one.worse
    ]
    verdict.decision = "refused" if worse else "passed"
    verdict.why = f"{where}, {' and '.join(worse)}" if worse else f"it is no worse {where}"
    return verdict, None if worse else candidate


def _leave_out_oddities(serving: Model, harvest: Harvest) -> None:
    """A league and a week at a time, so that a spell of bad games holds up no later ones."""

    def spell(game: Game) -> tuple[str, int]:
        return game.header.league or "", date.fromisoformat(game.header.date or "").toordinal() // 7

    sound, mirrored = [], {game.id for game in swapped(serving.bundle, harvest.new)}
    cause = "its coordinates look mirrored: the players are on the wrong wings"
    harvest.left_out |= dict.fromkeys(sorted(mirrored), cause)
    others = (game for game in harvest.new if game.id not in mirrored)
    for _, group in groupby(sorted(others, key=spell), spell):
        games = [*group]
        if serving.bundle.league_of(games[0].header) is not None and (
            odd := oddity(serving, games)
        ):
            cause = f"that week's games are unlike the league's: {odd}"
            harvest.left_out |= {game.id: cause for game in games}
        else:
            sound += games
    harvest.new = sound


def _kept_back(harvest: Harvest) -> list[Game]:
    """By a hash, so that an update which is tried again is not a new throw of the dice."""
    games = sorted(harvest.new, key=lambda game: zlib.crc32(fixture(game).encode()))
    lacking = min(len(games) // 2, ENOUGH_UNSEEN - len(harvest.unseen))
    return games[: max(1, round(len(games) / KEPT_BACK), lacking)]


def _candidate(
    serving: Bundle, games: list[Game], unseen: tuple[str, ...], workshop: Path
) -> Bundle:
    known = all(serving.league_of(game.header) is not None for game in games)
    gently = known and not serving.is_earlier
    recipe = Recipe(step=STEP if gently else 1, leeway=LEEWAY if gently else 1, unseen=unseen)
    name = sha256(msgspec.msgpack.encode([serving.id, games, repr(recipe)])).hexdigest()[:12]
    for stale in workshop.glob("*"):
        if stale.name != name:
            shutil.rmtree(stale)
    if (out := workshop / name / "bundle").exists():
        log.info("resuming", candidate=str(out))
        return Bundle(out)
    return train(games, out, recipe, serving)
