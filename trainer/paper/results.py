"""The study's tables and figures, written as a Markdown page."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from trainer.paper.evaluation import Run
from trainer.paper.identification import SETTINGS
from trainer.paper.maps import MAPPED_GAMES, MIN_POINTS, draw_maps
from trainer.paper.probes import INPUTS, PLAIN, Probed
from trainer.paper.study import BASELINE, Study
from trainer.paper.tasks import PROTOCOLS

Runs = Mapping[str, Sequence[Run]]  # by system, then seed
DPI = 80

# As published. Table 1's accuracies in the three settings, Table 2's AUC and Table 3's error.
PAPER = {
    "N/A": {"paper AUC": "0.86", "MAE": "1.55"},
    "Pids": {"paper AUC": "0.70", "MAE": "1.56"},
    "DE": {"accuracy": "9.4, 26.1, 2.3", "paper AUC": "0.96", "MAE": "1.48"},
    "CVAE": {"accuracy": "11.9, 28.3, 4.9", "paper AUC": "0.96", "MAE": "1.49"},
    "MA-BE": {"accuracy": "19.7, 51.8, 5.1", "paper AUC": "0.97", "MAE": "1.45"},
    "RNN": {"accuracy": "36.5, 54.2, 6.7"},
    "CAERNN": {"accuracy": "43.6, 67.4, 11.7", "paper AUC": "0.95", "MAE": "1.31"},
    "CVRNN": {"accuracy": "46.6, 71.8, 24.3", "paper AUC": "0.96", "MAE": "1.32"},
    "VaRLAE": {"accuracy": "50.0, 78.5, 36.7", "paper AUC": "0.96", "MAE": "1.28"},
}
GAIN = "MAE less the baseline's"


def _spread(name: str, runs: Sequence[Run]) -> str:
    values = np.array([run.figures[name] for run in runs if name in run.figures])
    if not len(values):
        return ""
    digits = 3
    if name.endswith("accuracy"):
        values, digits = values * 100, 1
    spread = f" ± {values.std(ddof=1):.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{spread}"


def _table(title: str, runs: Runs, columns: Mapping[str, str], published: str = "") -> str:
    """`columns` maps a heading to the name of a figure."""
    headings = ["System", *columns, *([f"Paper's {published.split()[-1]}"] if published else [])]
    rows = []
    for system, seeds in runs.items():
        cells = [_spread(name, seeds) for name in columns.values()]
        if any(cells):
            theirs = [PAPER.get(system, {}).get(published, "")] if published else []
            rows.append([system, *cells, *theirs])
    return _markdown(title, headings, rows)


def _markdown(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in (headings, ["---"] * len(headings), *rows)]
    return f"## {title}\n\n" + "\n".join(lines) if rows else ""


def _lead(ours: Run, theirs: Run) -> Run:
    shared = ours.figures.keys() & theirs.figures.keys()
    return Run({name: ours.figures[name] - theirs.figures[name] for name in shared}, [], [])


def _probe_table(probes: Sequence[Probed]) -> str:
    """Seeds share their games, so a game's loss is first averaged over them."""
    questions = list(probes[0].losses)
    rows = []
    for inputs in INPUTS:
        cells = [inputs]
        for question in questions:
            own, plain = (
                np.mean([probe.losses[question][each] for probe in probes], 0)
                for each in (inputs, PLAIN)
            )
            error = (own - plain).std(ddof=1) / len(own) ** 0.5
            change = f" ({(own - plain).mean():+.4f} ± {error:.4f})"
            cells.append(f"{own.mean():.4f}{'' if inputs == PLAIN else change}")
        aucs = [probe.xg_auc[inputs] for probe in probes if probe.xg_auc]
        rows.append([*cells, f"{np.mean(aucs):.3f}" if aucs else ""])
    title = "What the VaRLAE adds: log loss (its change ± the standard error over games)"
    return _markdown(title, ["The head reads", *questions, "xG AUC"], rows)


def _tables(runs: Runs) -> list[str]:
    for seeds in runs.values():
        # Splits differ far more than systems do, and a seed's split is the same for all.
        for run, plain in zip(seeds, runs[BASELINE], strict=True):
            if "MAE" in run.figures and run is not plain:
                run.figures[GAIN] = run.figures["MAE"] - plain.figures["MAE"]
    identification = {}
    for setting in SETTINGS:
        identification[f"{setting.title()} %"] = f"{setting} accuracy"
        identification[f"{setting.title()} LL"] = f"{setting} LL"
    leads = {
        system: list(map(_lead, runs.get("VaRLAE", ()), seeds))
        for system, seeds in runs.items()
        if system != "VaRLAE"
    }
    measures = "precision", "recall", "F1", "AUC"
    leaky, masked = ({n[0].upper() + n[1:]: f"{p} {n}" for n in measures} for p in PROTOCOLS)
    return [
        _table("Table 1: identifying the acting player", runs, identification, "accuracy"),
        _table("The VaRLAE's lead over each system, on the same split", leads, identification),
        _table("Table 2a: xG, from an embedding that sees the outcome", runs, leaky, "paper AUC"),
        _table("Table 2b: xG, with the outcome masked", runs, masked),
        _table("Table 3: final score difference", runs, {"MAE": "MAE", GAIN: GAIN}, "MAE"),
        _table("KL by layer, in nats a play", runs, {f"z_{n}": f"KL {n}" for n in "sar"}),
    ]


def _draw_errors(errors: Mapping[str, np.ndarray]) -> Figure:
    figure = Figure(figsize=(12, 4), layout="constrained")
    whole, against = figure.subplots(1, 2)
    for system, error in errors.items():
        style = {BASELINE: "k--", "VaRLAE": "k-"}.get(system, "-")
        whole.plot(error, style, label="The margin stands" if system == BASELINE else system)
        against.plot(error - errors[BASELINE], style)
    whole.set(xlabel="Minute", ylabel="Mean absolute error, in goals", ylim=0)
    against.set(xlabel="Minute", ylabel="Error, less that of the margin standing")
    whole.legend(ncols=2)
    return figure


def write_results(study: Study, runs: Runs, probes: Sequence[Probed], out: Path) -> Path:
    plays = sum(len(example.rows) - 1 for example in study.examples)
    seconds = sum(run.figures["CPU seconds"] for seeds in runs.values() for run in seeds)
    parts = [
        "# The study's results",
        f"{len(study.examples):,} games, {plays:,} plays and {study.vocabulary.player_count - 1:,} "
        f"players. Width {study.sizes.hidden}, up to {study.schedule.epochs} epochs, "
        f"{'' if study.free_nats is None else f'{study.free_nats:g} free nats, '}"
        f"{seconds / 60:.1f} CPU minutes. Means and standard deviations are over "
        f"{len(runs[BASELINE])} seeds. The baseline names players by their rates of each action in "
        "each zone, and forecasts that the current margin stands.",
        *filter(None, _tables(runs)),
        *([_probe_table(probes)] if probes else []),
    ]
    figures = {}
    embeddings = {n: np.array(runs[n][0].embeddings) for n in ("VaRLAE", "CAERNN") if n in runs}
    if embeddings and min(map(len, embeddings.values())) >= MIN_POINTS:
        games = study.split(0).test[:MAPPED_GAMES]
        figures["embeddings"] = draw_maps(embeddings, games, study.vocabulary)
    errors = {
        system: np.mean(curves, 0)
        for system, seeds in runs.items()
        if (curves := [run.error_by_minute for run in seeds if run.error_by_minute])
    }
    if len(errors) > 1:
        figures["errors"] = _draw_errors(errors)
    for name, title in (("embeddings", "Figure 2: embeddings"), ("errors", "Figure 3: errors")):
        if name in figures:
            figures[name].savefig(out / f"{name}.png", dpi=DPI)
            parts.append(f"## {title}\n\n![{title}]({name}.png)")
    page = out / "results.md"
    page.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    return page
