"""An evaluation as one HTML file that needs nothing else."""

import base64
import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Wedge
from matplotlib.ticker import PercentFormatter

from hockey.files import draft_of
from hockey.rink import BLUE_LINE, GOAL_LINE
from trainer.evaluation.figures import Evaluation, log_losses

SHOOTERS = 15
INK, FAINT = "#14507a", "#8b96a0"
LABELS = {
    "xg_auc": "xG: AUC, shots at a goalie",
    "xg_log_loss": "xG: log loss, shots at a goalie",
    "goals_per_xg": "Goals per xG, shots at a goalie",
    "win_log_loss": "Win: log loss",
    "win_log_loss_by_score_and_clock": "The same, by score and clock alone",
    "draw_chance": "Draws: the mean chance given",
    "draws": "The share of games drawn",
    "margin_rps": "Final margin: ranked probability score",
    "margin_error": "Final margin: mean absolute error",
    "margin_error_if_the_lead_stands": "The same, if the current lead stood",
    "scorer_log_loss": "Next scorer: log loss, from the faceoff before each goal",
    "scorer_log_loss_by_records": "The same, by scoring records alone",
    "scorer_log_loss_by_chance": "The same, with every skater alike",
    "profile_found_first": "Profiles: a skater's first half finds his second",
    "profile_found_in_ten": "The same, within the nearest ten",
    "profile_found_first_by_chance": "First by chance, within his position",
}
NEAREST = "Error, if his position's mean is 1"
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c252d; max-width: 60rem; margin: 2rem auto;
  padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin-bottom: 1rem }
th, td { padding: .2rem .8rem; border-bottom: 1px solid #dde3e8; text-align: right }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
.pair { display: flex; flex-wrap: wrap; gap: 0 3rem; align-items: start }
img { max-width: 100% }
.warning { background: #fff3d6; padding: .6rem 1rem }
"""


def write_report(evaluation: Evaluation, out: Path) -> None:
    bundle, shots, moments = evaluation.bundle, evaluation.shots, evaluation.moments
    trained = bundle.manifest.training
    dates = f" from {trained.first_date} to {trained.last_date}" if trained.first_date else ""
    parts = [
        f"<h1>Model {bundle.id} on {evaluation.games:,} games</h1>",
        f"<p>{len(shots):,} shots and {len(moments):,} forecasts, made without pregame odds. "
        f"The model was {'fine-tuned' if trained.parent else 'trained'} on {trained.games:,} "
        f"games{dates}. Intervals hold 95% of the results when games are drawn again.</p>",
    ]
    if evaluation.unfinished:
        parts.append(f"<p>Games left out for not being over: {evaluation.unfinished:,}.</p>")
    if evaluation.within_training:
        parts.append(
            f'<p class="warning">{evaluation.within_training:,} of these games are from the '
            "days of its training. If the model learned from them, the figures flatter it.</p>"
        )
    parts += ["<h2>Figures</h2>", _figures(evaluation)]
    if len(shots) and len(moments):
        parts += [
            "<h2>Calibration</h2>",
            _calibration(shots, moments),
            "<h2>Where shots are dangerous</h2>",
            _rink(shots),
            "<h2>Forecast error over game time</h2>",
            _over_time(moments),
            "<h2>The most dangerous shooters</h2>",
            _shooters(evaluation),
        ]
    write_page(f"rinkcast model {bundle.id}", parts, out)


def write_page(title: str, parts: Iterable[str], out: Path) -> None:
    page = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{STYLE}</style>{''.join(parts)}</html>"
    )
    with draft_of(out) as draft, draft.open("x", encoding="utf-8") as file:
        file.write(page)


def html_table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line('th', heads)}{''.join(line('td', row) for row in rows)}</table>"


def _figures(evaluation: Evaluation) -> str:
    main = []
    by_strength: list[Sequence[str]] = []
    by_tenth: list[Sequence[str]] = []
    nearest: list[Sequence[str]] = []
    for name, (value, low, high) in evaluation.figures.items():
        if name in LABELS:
            main.append((LABELS[name], f"{value:.4f}", f"{low:.4f} to {high:.4f}"))
        else:
            label = name.removeprefix("goals_per_xg_").removeprefix("nearest_").replace("_", " ")
            row = label.capitalize(), f"{value:.2f}", f"{low:.2f} to {high:.2f}"
            table = nearest if "nearest" in name else by_tenth if "tenth" in name else by_strength
            table.append(row)
    return (
        html_table(("Measure", "Value", "Interval"), main)
        + '<div class="pair">'
        + html_table(("Strength", "Goals per xG", "Interval"), by_strength)
        + html_table(("By xG, lowest first", "Goals per xG", "Interval"), by_tenth)
        + "</div>"
        + html_table(("Later rates, from the five nearest", NEAREST, "Interval"), nearest)
        * bool(nearest)
    )


def _image(figure: Figure, description: str) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    data = base64.b64encode(svg.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{data}">'


def _two_plots() -> tuple[Figure, Sequence[Axes]]:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    plots = figure.subplots(1, 2)
    for plot in plots:
        plot.spines[["top", "right"]].set_visible(False)
    return figure, plots


def _calibration(shots: np.ndarray, moments: np.ndarray) -> str:
    figure, plots = _two_plots()
    faced = shots[shots["strength"] != "empty_net"]
    cases = (
        (faced["xg"], faced["goal"], "xG", "Scored"),
        (moments["home_win"], moments["won"], "Chance of a home win", "Won"),
    )
    for plot, (chance, truth, said, happened) in zip(plots, cases, strict=True):
        bins = [part for part in np.array_split(chance.argsort(), 15) if len(part)]
        means = [chance[part].mean() for part in bins]
        plot.axline((0, 0), slope=1, color=FAINT, linewidth=1)
        plot.plot(means, [truth[part].mean() for part in bins], "o", color=INK)
        plot.set(xlabel=said, ylabel=happened)
        for axis in (plot.xaxis, plot.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return _image(figure, "Chances given against how often it happened, for goals and for wins")


def _rink(shots: np.ndarray) -> str:
    placed = shots[(shots["strength"] != "empty_net") & np.isfinite(shots["x"] + shots["y"])]
    figure = Figure(figsize=(6.6, 5.6), layout="constrained")
    plot = figure.subplots()
    cells = plot.hexbin(
        placed["x"],
        placed["y"],
        placed["xg"],
        gridsize=(20, 13),
        extent=(20, 100, -42.5, 42.5),
        mincnt=1 + len(placed) // 10_000,
        cmap="YlOrRd",
        norm=LogNorm(0.005, 0.3),
    )
    plot.axvline(BLUE_LINE, color=INK, linewidth=3)
    plot.axvline(GOAL_LINE, color="black", linewidth=1)
    plot.add_patch(Wedge((GOAL_LINE, 0), 6, 90, 270, fill=False))
    for y in (-22, 22):
        plot.add_patch(Circle((69, y), 15, fill=False, linewidth=0.6))
    plot.set(xlim=(20, 100), ylim=(-42.5, 42.5), aspect=1, xlabel="Feet from centre ice")
    ticks, percent = [0.01, 0.03, 0.1, 0.3], PercentFormatter(1, decimals=0)
    figure.colorbar(cells, label="Mean xG, shots at a goalie", ticks=ticks, format=percent)
    return _image(figure, "The attacking zone, coloured by the mean xG of shots from each place")


def _over_time(moments: np.ndarray) -> str:
    figure, (margin, win) = _two_plots()
    moments = moments[moments["minute"] < 60]
    spans, span = np.unique(moments["minute"] // 3, return_inverse=True)

    def draw(plot: Axes, values: np.ndarray, colour: str, label: str) -> None:
        means = np.bincount(span, values) / np.bincount(span)
        plot.plot(3 * spans + 1.5, means, color=colour, label=label)
        plot.set(xlabel="Minutes gone", xlim=(0, 60), xticks=(0, 20, 40, 60))

    draw(margin, moments["lead_error"], FAINT, "If the current lead stood")
    draw(margin, moments["error"], INK, "Forecast")
    draw(win, log_losses(moments["won"], moments["home_win"]), INK, "Forecast")
    margin.set(ylabel="Final margin: mean absolute error", ylim=(0, None))
    win.set(ylabel="Win: log loss", ylim=(0, None))
    margin.legend(frameon=False)
    return _image(figure, "The errors of the margin and win forecasts, by minute of regulation")


def _shooters(evaluation: Evaluation) -> str:
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3))
    for shooter, xg, goal, strength in evaluation.shots[["shooter", "xg", "goal", "strength"]]:
        if shooter and strength != "empty_net":
            totals[shooter] += xg, goal, 1
    best = sorted(totals.items(), key=lambda item: -item[1][0])[:SHOOTERS]
    return html_table(
        ("Shooter, empty nets aside", "xG", "Goals", "Attempts", "xG an attempt"),
        (
            (evaluation.names.get(id) or id, f"{xg:.1f}", int(goals), int(n), f"{xg / n:.3f}")
            for id, (xg, goals, n) in best
        ),
    )
