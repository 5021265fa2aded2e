"""From games to a model bundle."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import date
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import structlog
import torch
from torch import nn

from engines.bundle import Bundle, Sizes, Training
from engines.network.network import Network
from engines.players import known_players
from engines.profiles import Metric, Profiles, Styles, unit
from hockey.errors import RinkcastError
from hockey.forecast.history import History
from hockey.forecast.leagues import Forecasters
from hockey.game import Game
from hockey.progress import progress_bar
from hockey.vocabulary import game_date
from trainer.dataset import Example, GameBatches, fixture, learn_vocabulary, to_example
from trainer.edge import EdgeObjective
from trainer.export import Contents, check_free, write_bundle
from trainer.loop import Batches, Schedule, fit
from trainer.objective import Objective, trait_targets
from trainer.parents import grown, with_parents
from trainer.profiles import StretchBatches, StylesObjective, styles_of
from trainer.rates import rates_by_league
from trainer.ratings import days_of, rate, temper
from trainer.readings import Reading, read
from trainer.scorers import Lessons, ScorersObjective
from trainer.shots import (
    SCHEDULE,
    TRUST,
    ShotObjective,
    all_shots,
    chances,
    shot_batches,
    thinned,
)

log = structlog.get_logger()


MIN_SHOTS = 20
BATCH_PLAYS = 3000
THINNED_GAMES = 1500  # the latest
STYLE_STEPS = 1400
STAGES = ("VaRLAE", "shots", "edge", "scorers", "styles")


@dataclass(frozen=True)
class Recipe:
    epochs: int = 4
    validation: float = 0.05  # the share of games held out, to watch for overfitting
    seed: int = 0
    sizes: Sizes = Sizes()  # noqa: RUF009 (it is frozen)
    step: float = 1.0  # of the learning rates, but for the VaRLAE's vectors of players
    leeway: float = 1.0  # of the priors that hold xG's terms for a league, season or shooter
    # Games to hold out, in place of any drawn at random, and those that the parent held out.
    unseen: tuple[str, ...] = ()


def train(games: Sequence[Game], out: Path, recipe: Recipe, parent: Bundle | None = None) -> Bundle:
    """Writes a bundle to `out`. Checkpoints lie beside it until then, and a rerun resumes."""
    check_free(out)
    if parent and not (recipe.epochs and parent.manifest.training.epochs):
        raise RinkcastError("0 epochs leave the VaRLAE out, and fine-tuning needs it")
    run = Run(games, out, recipe, parent)
    run.learn_embedding()
    named, nameless = (read(run.network, run.examples, known) for known in (True, False))
    run.learn_xg(named)
    run.learn_forecast(named, nameless)
    run.learn_scorers(named)
    bundle = write_bundle(out, run.contents(nameless))
    for checkpoint in run.checkpoints.values():
        checkpoint.unlink(missing_ok=True)
    return bundle


class Run:
    """The VaRLAE learns first. Each head then learns from what it makes of the games."""

    def __init__(
        self, games: Sequence[Game], out: Path, recipe: Recipe, parent: Bundle | None
    ) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.parent = recipe, parent
        self.games = games = sorted(
            (game for game in games if game.plays and game.header.coverage != "goals"),
            key=lambda game: (game_date(game.header) or date.min, game.id),
        )
        self.vocabulary = vocabulary = learn_vocabulary(
            games, parent.vocabulary if parent else None
        )
        self.examples = [to_example(game, vocabulary) for game in progress_bar(games, "features")]
        self.held_out = set(
            torch.randperm(len(games))[: int(recipe.validation * len(games))].tolist()
        )
        if recipe.unseen:
            self.held_out = {at for at, one in enumerate(games) if fixture(one) in recipe.unseen}
        training, validation = self.split(self.examples)
        shots = sum(int(example.column("rated").sum()) for example in training)
        if shots < MIN_SHOTS:
            raise RinkcastError(f"these games have {shots} shots, and training needs {MIN_SHOTS}")
        self.plays = sum(len(example.rows) - 1 for example in training)
        log.info("training", games=len(training), plays=self.plays, held_out=len(validation))
        self.checkpoints = _checkpoints(out, self.examples, recipe, parent)

        self.network = grown(parent, vocabulary) if parent else Network(vocabulary, recipe.sizes)
        self.settled = parent is not None and not parent.is_earlier  # every part has been trained
        self.histories: list[History] = deepcopy(parent.histories) if parent else []
        self.histories += [
            History() for _ in range(len(self.histories), len(vocabulary.leagues) + 1)
        ]
        self.days = days_of(self.examples, self.histories)
        new = [
            (vocabulary.leagues[example.league - 1].name, game)
            for example, game in zip(self.examples, games, strict=True)
            if not self.histories[example.league].has_counted(game.header)
        ]
        self.players = known_players(new, parent.players if parent else ())

    def split[T](self, by_game: Sequence[T]) -> tuple[list[T], list[T]]:
        """For training, and for validation."""
        training = [one for index, one in enumerate(by_game) if index not in self.held_out]
        return training, [by_game[index] for index in sorted(self.held_out)]

    def _fit(
        self,
        stage: str,
        objective: nn.Module,
        batches: Batches,
        schedule: Schedule,
        validation: Batches | None = None,
        groups: list[dict[str, Any]] | None = None,
    ) -> None:
        if len(batches):
            schedule = replace(schedule, learning_rate=self.recipe.step * schedule.learning_rate)
            fit(objective, batches, schedule, validation, self.checkpoints[stage], stage, groups)
        self.network.eval()

    def learn_embedding(self) -> None:
        training, validation = self.split(self.examples)
        size, epochs = batch_games(training), self.recipe.epochs
        if not epochs:  # the heads then show what they can do without it
            for part in self.network.encoder, self.network.ladder, self.network.decoder:
                part.eval().requires_grad_(False)
                for weight in part.parameters():
                    weight.zero_()
            return
        counted = self._profiles(styles_of(self.examples, self.vocabulary), unit)
        objective = Objective(self.network, trait_targets(self.players, counted, self.vocabulary))
        schedule = Schedule(epochs, 1e-3, warm_up=0) if self.settled else Schedule(epochs, 1e-2)
        groups = objective.groups(schedule.learning_rate, self.recipe.step)
        checks = GameBatches(validation, size, shuffle=False)
        self._fit("VaRLAE", objective, GameBatches(training, size), schedule, checks, groups)

    def learn_xg(self, named: Sequence[Reading]) -> None:
        head, (training, validation) = self.network.xg, self.split(named)
        trust = float(head.trust) if self.settled else TRUST[max(TRUST)]
        head.trust.fill_(1)
        if self.parent is None:
            head.typical.copy_(head.ramps(all_shots(training).rows).mean(0))
            trust = float(np.interp(len(training), [*TRUST], [*TRUST.values()]))
        latest = self.split(self.games)[0][-min(THINNED_GAMES, len(training) // 3 + 1) :]
        strangers = [to_example(thinned(game), self.vocabulary) for game in latest]
        shots = all_shots([*training, *read(self.network, strangers, named=False)])
        objective = ShotObjective(head, len(shots.rows), self.recipe.leeway)
        groups = objective.groups(
            self.recipe.step * (2e-4 if self.parent else SCHEDULE.learning_rate)
        )
        checks = shot_batches(all_shots(validation)) if validation else None
        self._fit(
            "shots", objective, shot_batches(shots, bool(self.parent)), SCHEDULE, checks, groups
        )
        head.trust.fill_(trust)

    def _chances(self, readings: Sequence[Reading]) -> list[np.ndarray]:
        return [
            chances(self.network.xg, *pair) for pair in zip(self.examples, readings, strict=True)
        ]

    def learn_forecast(self, named: Sequence[Reading], nameless: Sequence[Reading]) -> None:
        examples, histories = self.examples, self.histories
        rate(examples, self.days, self._chances(nameless), self.vocabulary, histories)
        training, earlier = self.split(examples)[0], self.parent.rates if self.parent else ()
        self.rates = rates_by_league(training, len(histories), earlier)
        forecast = Forecasters(self.rates)
        for index, history in enumerate(histories):
            if own := [example for example in training if example.league == index]:
                temper(own, history, forecast, known=index < len(earlier))
        xg = zip(self.examples, self._chances(named), strict=True)
        by_game = {example.id: torch.from_numpy(each) for example, each in xg}
        objective = EdgeObjective(self.network.edge, forecast, by_game)
        batches = GameBatches([example for example in training if example.score], 32)
        self._fit("edge", objective, batches, Schedule(3, 0.03, weight_decay=0))

    def learn_scorers(self, named: Sequence[Reading]) -> None:
        lessons = Lessons(self.vocabulary, self.histories)
        games = zip(self.examples, self.days, named, self._chances(named), strict=True)
        for example, day, reading, xg in self.split([*games])[0]:
            lessons.add(example, day, reading.memory, xg)
        schedule = Schedule(2, 5e-4 if self.settled else 4e-3, weight_decay=0.05)
        self._fit("scorers", ScorersObjective(self.network), lessons, schedule)

    def _profiles(self, styles: Styles, metric: Metric) -> Profiles:
        usual = self.parent.usual if self.parent else {}
        profiles = styles.profiles(self.players, metric, usual)
        return with_parents(profiles, self.players, self.parent, metric, styles.usual(usual))

    def contents(self, nameless: Sequence[Reading]) -> Contents:
        """A settled parent's head for profiles stays, so that its profiles still compare."""
        head, parent, z = self.network.styles, self.parent, [reading.z for reading in nameless]
        if not self.settled:
            batches = StretchBatches(self.split(self.examples)[0], self.split(z)[0], STYLE_STEPS)
            self._fit("styles", StylesObjective(head), batches, Schedule(1, 4e-3))
        styles = styles_of(self.examples, self.vocabulary, head, z)
        days = [day for game in self.games if (day := game_date(game.header))]
        training = Training(
            games=len(self.games) - len(self.held_out),
            plays=self.plays,
            first_date=min(days, default=None),
            last_date=max(days, default=None),
            simulated=any(game.header.simulated for game in self.games),
            epochs=self.recipe.epochs,
            seed=self.recipe.seed,
            parent=parent.id if parent else None,
            unseen=self.recipe.unseen,
        )
        profiles = self._profiles(
            styles, lambda x: head.profile(torch.from_numpy(x)).detach().numpy()
        )
        usual = styles.usual(parent.usual if parent else {})
        parts = self.network, self.vocabulary, self.rates, self.histories, self.players
        return Contents(*parts, profiles, usual, training)


def batch_games(examples: Sequence[Example]) -> int:
    return max(1, round(BATCH_PLAYS * len(examples) / sum(len(e.rows) for e in examples)))


def _checkpoints(
    out: Path, examples: Sequence[Example], recipe: Recipe, parent: Bundle | None
) -> dict[str, Path]:
    """Named for all that training depends on, so that no other run resumes from them."""
    digest = sha256(repr((recipe, parent and parent.id)).encode())
    for example in examples:
        digest.update(
            example.rows.tobytes() + example.lineups.tobytes() + example.parts.roles.tobytes()
        )
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    name = f"{out.name}.{digest.hexdigest()[:10]}"
    return {stage: out.with_name(f"{name}.{stage.lower()}.checkpoint") for stage in STAGES}
