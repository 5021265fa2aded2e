"""The `rinkcast-trainer` command."""

from collections.abc import Iterator
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hockey.errors import RinkcastError
from rinkcast.commands.models import publish, update
from rinkcast.commands.options import DAY
from rinkcast.commands.paper import ablate, plot
from rinkcast.console import Program, command, game_paths, model_option, option

if TYPE_CHECKING:
    from hockey.game import Game

since_option = option("--since", type=DAY, help="Leave out games before this day.")
until_option = option("--until", type=DAY, help="Leave out games after this day.")
TRAINING_PACKAGES = ("torch", "safetensors", "onnx", "sklearn", "matplotlib")


class Trainer(Program):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            if error.name not in TRAINING_PACKAGES:
                raise
            raise click.ClickException(
                f"this needs {error.name}: pip install 'rinkcast[train]'"
            ) from error


@click.group(cls=Trainer)
@click.version_option(package_name="rinkcast")
def main() -> None:
    """Train, judge, compile and publish the model that rinkcast runs."""


def games_between(
    paths: tuple[Path, ...], since: datetime | None, until: datetime | None
) -> Iterator[Game]:
    from hockey.feeds import read_games
    from hockey.vocabulary import game_date

    first, last = since.date() if since else date.min, until.date() if until else date.max
    found = False
    for game in read_games(paths):
        day = game_date(game.header)
        if day is None and (since or until):
            raise RinkcastError(f"game {game.id} has no date, which --since and --until need")
        if day is None or first <= day <= last:
            found = True
            yield game
    if not found:
        raise RinkcastError("none of these games is between --since and --until")


@command()
@game_paths
@option(
    "--out", type=click.Path(path_type=Path), required=True, help="A new folder for the bundle."
)
@option("--from", "parent", metavar="BUNDLE", help="Fine-tune this bundle, or `shipped`.")
@option(
    "--epochs",
    type=click.IntRange(0),
    default=4,
    help="The VaRLAE's passes over the games. 0 leaves it out, for comparison.",
)
@option(
    "--validation",
    type=click.FloatRange(0, 0.5),
    default=0.05,
    help="The share of games that the network is checked on and does not learn from.",
)
@since_option
@until_option
@option("--seed", type=click.IntRange(0, 2**32), default=0)
@option("--threads", type=click.IntRange(1), default=1, help="The result depends on this too.")
def train(
    paths: tuple[Path, ...],
    out: Path,
    parent: str | None,
    epochs: int,
    validation: float,
    since: datetime | None,
    until: datetime | None,
    seed: int,
    threads: int,
) -> None:
    """Train a model bundle on game files. Run again, it resumes where it was stopped."""
    import structlog
    import torch

    from engines.bundle import Bundle
    from trainer import train as training
    from trainer.export import check_free

    check_free(out)
    torch.set_num_threads(threads)
    start = Bundle.open(None if parent == "shipped" else Path(parent)) if parent else None
    games = list(games_between(paths, since, until))
    bundle = training.train(games, out, training.Recipe(epochs, validation, seed), start)
    structlog.get_logger().info("bundle written", path=str(out), model=bundle.id)


@command()
@game_paths
@option("--out", type=click.Path(path_type=Path), required=True, help="A new HTML file.")
@model_option
@since_option
@until_option
def evaluate(
    paths: tuple[Path, ...],
    out: Path,
    model: Path | None,
    since: datetime | None,
    until: datetime | None,
) -> None:
    """Judge a bundle on finished games: an HTML report, and its figures as JSON."""
    import msgspec

    from engines.model import Model
    from hockey.files import check_new
    from trainer.evaluation.figures import evaluate
    from trainer.evaluation.report import write_report

    check_new(out)
    evaluation = evaluate(Model.load(model, "onnx"), games_between(paths, since, until))
    write_report(evaluation, out)
    click.echo(msgspec.json.encode(evaluation.figures))


@command()
@model_option
def build(model: Path | None) -> None:
    """Compile a bundle into a TensorRT plan for this machine, and print where it is.

    Plans go to $RINKCAST_PLAN_DIR, or else to ~/.cache/rinkcast/plans, where workers look for them.
    """
    from engines.bundle import Bundle
    from engines.runtimes import plans

    click.echo(plans.build(Bundle.open(model)))


@command()
@click.argument("name", nargs=-1, required=True)
@model_option
@option("--count", type=click.IntRange(1), default=10, help="How many players to list.")
@option("--league", help="The player's, if the name or id is in several.")
@option(
    "--games",
    type=click.Path(path_type=Path),
    help="Make his profile from this file or folder, as for a player whom the model never saw.",
)
def similar(
    name: tuple[str, ...], model: Path | None, count: int, league: str | None, games: Path | None
) -> None:
    """List the regulars who play most like NAME, which may be a surname or an id."""
    from engines.names import describe
    from rinkcast.api.players import comparables

    player, peers = comparables(" ".join(name), count, model, league, games)
    click.echo(f"Most like {describe(player)}, from {player.games} games:")
    for peer, cosine, shares in peers:
        both = f"; both {', '.join(shares)}" * bool(shares)
        click.echo(f"{cosine:5.2f}  {describe(peer)}, {peer.games} games{both}")


for one in (train, update, publish, evaluate, build, ablate, plot, similar):
    main.add_command(one)

if __name__ == "__main__":
    main(prog_name="rinkcast-trainer")
