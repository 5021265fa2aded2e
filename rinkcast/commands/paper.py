"""The `ablate` and `plot` commands."""

from pathlib import Path

import click

from hockey.errors import RinkcastError
from rinkcast.console import command, game_paths, model_option, option

RUNS = "runs"
PICTURES = (".png", ".svg", ".pdf")


@command()
@game_paths
@option(
    "--out",
    type=click.Path(path_type=Path),
    default="ablation",
    help="A new folder for the results, or an earlier study's.",
)
@option(
    "--system",
    multiple=True,
    help="N/A, Pids, DE, CVAE, MA-BE, RNN, CAERNN, CVRNN, Printed or VaRLAE; repeat it.  "
    "[default: all]",
)
@option("--seeds", type=click.IntRange(1), default=5, help="Runs of each, on different splits.")
@option("--epochs", type=click.IntRange(1), default=6, help="The most passes in a run.")
@option("--width", type=click.IntRange(8, 1024), default=64, help="Of the LSTM and hidden layers.")
@option(
    "--free-nats",
    type=click.FloatRange(0, 10),
    help="KL that each layer gets for free.  [default: 0.75, and 0 for Printed]",
)
@option(
    "--folds",
    type=click.IntRange(2),
    help="Also cross-validate what the VaRLAE adds to xG and forecasts, over this many folds.",
)
@option("--threads", type=click.IntRange(1), default=1)
def ablate(
    paths: tuple[Path, ...],
    out: Path,
    system: tuple[str, ...],
    seeds: int,
    epochs: int,
    width: int,
    free_nats: float | None,
    folds: int | None,
    threads: int,
) -> None:
    """Train and compare the paper's systems. Run again, it takes up the runs that finished."""
    import torch

    from hockey.feeds import read_games
    from trainer.paper.probes import cross_validate
    from trainer.paper.results import write_results
    from trainer.paper.study import BASELINE, Study
    from trainer.paper.systems import SYSTEMS

    wanted = {name.lower() for name in system or SYSTEMS}
    if unknown := wanted - {name.lower() for name in SYSTEMS}:
        raise RinkcastError(f"no system is called {min(unknown)}; choose from {', '.join(SYSTEMS)}")
    if out.exists() and not (out / RUNS).is_dir() and (out.is_file() or any(out.iterdir())):
        raise RinkcastError(f"{out}: already exists and holds no study; give a new folder")
    torch.set_num_threads(threads)
    study = Study(list(read_games(paths)), epochs, width, out / RUNS, free_nats)
    chosen = [BASELINE, *(name for name in SYSTEMS if name.lower() in wanted)]
    probes = [cross_validate(study, folds, seed) for seed in range(seeds)] if folds else []
    by_seed = [{name: study.run(name, seed) for name in chosen} for seed in range(seeds)]
    runs = {name: [each[name] for each in by_seed] for name in chosen}
    click.echo(write_results(study, runs, probes, out))


@command()
@game_paths
@model_option
@option(
    "--out",
    type=click.Path(path_type=Path),
    default="embeddings.png",
    help="A new .png, .svg or .pdf file.",
)
def plot(paths: tuple[Path, ...], model: Path | None, out: Path) -> None:
    """Map a bundle's embeddings of the first five games by position, player and zone."""
    from engines.model import Model
    from hockey.feeds import read_games
    from hockey.files import check_new, draft_of
    from trainer.paper.maps import draw_bundle

    if out.suffix.lower() not in PICTURES:
        raise RinkcastError(f"{out}: a picture's name ends in {', '.join(PICTURES)}")
    check_new(out)
    figure = draw_bundle(Model.load(model, "onnx"), read_games(paths))
    with draft_of(out) as draft:
        figure.savefig(draft, format=out.suffix[1:].lower(), dpi=130)
    click.echo(out)
