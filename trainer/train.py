"""From games to a model bundle."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from hashlib import sha256
from pathlib import Path

import numpy as np
import structlog
import torch

from engines.bundle import Bundle, KnownPlayer, Outputs, Sizes, Training
from engines.network.layers import column
from engines.network.network import Network
from engines.profiles import known_players
from hockey.errors import RinkcastError
from hockey.features import UNKNOWN, Vocabulary, game_date
from hockey.forecast.chain import Forecaster
from hockey.game import Game
from trainer.dataset import Example, GameBatches, learn_vocabulary, to_example
from trainer.export import check_free, write_bundle
from trainer.loop import Schedule, fit, progress_bar
from trainer.objective import Objective
from trainer.profiles import profiles
from trainer.rates import fit_rates
from trainer.ratings import rate
from trainer.shots import ShotBatches, ShotObjective, XgLoss

log = structlog.get_logger()

MIN_SHOTS = 20
BATCH_PLAYS = 3000
SHOT_EPOCHS = 4
PARENT_EVENTS = 1000  # what a fine-tuned bundle's scoring rates weigh against the new games
PARENT_PROFILE_GAMES = 80  # and its profiles, at most


@dataclass(frozen=True)
class Recipe:
    epochs: int = 4
    validation: float = 0.05  # the share of games held out, to watch for overfitting
    seed: int = 0
    sizes: Sizes = Sizes()  # noqa: RUF009 (it is frozen)


def train(games: Sequence[Game], out: Path, recipe: Recipe, parent: Bundle | None = None) -> Bundle:
    """Writes a bundle to `out`. Checkpoints lie beside it until then, and a rerun resumes."""
    check_free(out)
    torch.manual_seed(recipe.seed)
    games = sorted(
        (game for game in games if game.plays and game.header.coverage != "goals"),
        key=lambda game: (game_date(game.header) or date.min, game.id),
    )
    vocabulary = learn_vocabulary(games, parent.vocabulary if parent else None)
    examples = [to_example(game, vocabulary) for game in progress_bar(games, "features")]
    held_out = set(torch.randperm(len(games))[: int(recipe.validation * len(games))].tolist())
    training = [example for index, example in enumerate(examples) if index not in held_out]
    validation = [examples[index] for index in sorted(held_out)]
    shots = sum(int(example.column("rated").sum()) for example in training)
    if shots < MIN_SHOTS:
        raise RinkcastError(f"these games have {shots} shots, and training needs {MIN_SHOTS}")
    plays = sum(len(example.rows) - 1 for example in training)
    log.info("training", games=len(training), plays=plays, held_out=len(validation))
    checkpoints = _checkpoints(out, examples, recipe, parent)

    network = _grown(parent, vocabulary) if parent else Network(vocabulary, recipe.sizes)
    xg_loss = XgLoss(network.xg, training)
    if parent is None:
        batches = ShotBatches(training)
        network.xg.typical.copy_(network.xg.ramps(batches.shots).mean(0))
        schedule = Schedule(SHOT_EPOCHS)
        fit(ShotObjective(network.xg, xg_loss), batches, schedule, None, checkpoints[0], "shots")

    chances = [_chances(network, example, parent is not None) for example in examples]
    ratings = rate(examples, chances, vocabulary, parent.ratings if parent else None)
    rates = fit_rates(training, parent.rates, PARENT_EVENTS) if parent else fit_rates(training)

    size = batch_games(training)
    schedule = Schedule(recipe.epochs, 1e-3, warm_up=0) if parent else Schedule(recipe.epochs, 4e-3)
    settled = [*network.xg.parameters()]
    rest = [p for name, p in network.named_parameters() if not name.startswith("xg.")]
    fit(
        Objective(network, Forecaster(rates), xg_loss),
        GameBatches(training, size),
        schedule,
        GameBatches(validation, size, shuffle=False) if validation else None,
        checkpoints[1],
        "VaRLAE",
        groups=[{"params": rest}, {"params": settled, "lr": 2e-4}],
    )

    players = known_players((game.header for game in games), parent.players if parent else ())
    players = [player for player in players if player.id in vocabulary.player_index]
    record = Training(
        games=len(training),
        plays=plays,
        first_date=next(filter(None, (game_date(game.header) for game in games)), None),
        last_date=game_date(games[-1].header),
        simulated=any(game.header.simulated for game in games),
        epochs=recipe.epochs,
        seed=recipe.seed,
        parent=parent.id if parent else None,
    )
    styles = _profiles(network, examples, vocabulary, players, parent)
    bundle = write_bundle(out, network, vocabulary, rates, ratings, players, styles, record)
    for checkpoint in checkpoints:
        checkpoint.unlink(missing_ok=True)
    return bundle


def batch_games(examples: Sequence[Example]) -> int:
    return max(1, round(BATCH_PLAYS * len(examples) / sum(len(e.rows) for e in examples)))


def _checkpoints(
    out: Path, examples: Sequence[Example], recipe: Recipe, parent: Bundle | None
) -> list[Path]:
    """Named for all that training depends on, so that no other run resumes from them."""
    digest = sha256(repr((recipe, parent and parent.id)).encode())
    for example in examples:
        digest.update(example.rows.tobytes() + example.roster.tobytes())
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    name = f"{out.name}.{digest.hexdigest()[:10]}"
    return [out.with_name(f"{name}.{stage}.checkpoint") for stage in ("shots", "varlae")]


def _grown(parent: Bundle, vocabulary: Vocabulary) -> Network:
    """The parent's network with room for what is new, which starts out as the unknown does."""
    network = Network(vocabulary, parent.manifest.sizes)
    grown = network.state_dict()
    for name, old in Network.of(parent).state_dict().items():
        if old.shape != grown[name].shape:
            new = old[UNKNOWN].expand(len(grown[name]) - len(old), *old.shape[1:])
            old = torch.cat([old, new])
        grown[name].copy_(old)
    return network.eval()


@torch.no_grad()
def _chances(network: Network, example: Example, whole: bool) -> np.ndarray:
    """Each row's xG if nobody were known: what shooters and goalies are measured against."""
    rows = torch.from_numpy(example.rows).clone()
    column(rows, "player").fill_(UNKNOWN)
    if whole:
        outputs, _ = network(rows[:, None], rows.new_zeros(1, network.sizes.state))
        return Outputs.of(outputs[:, 0].numpy()).xg
    return (network.xg(rows, None).sigmoid() * column(rows, "rated")).numpy()


def _profiles(
    network: Network,
    examples: Sequence[Example],
    vocabulary: Vocabulary,
    players: list[KnownPlayer],
    parent: Bundle | None,
) -> np.ndarray:
    indices = [vocabulary.player_index[player.id] for player in players]
    styles = profiles(network, examples, indices, [player.group for player in players])
    if parent:
        earlier = dict(zip((player.id for player in parent.players), parent.profiles, strict=True))
        games = {player.id: player.games for player in parent.players}
        for style, player in zip(styles, players, strict=True):
            if player.id in earlier:
                style *= player.games - games[player.id]
                style += min(games[player.id], PARENT_PROFILE_GAMES) * earlier[player.id]
                style /= max(float(np.linalg.norm(style)), 1e-9)
    return styles
