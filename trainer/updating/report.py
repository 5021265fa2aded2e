"""What an update decided and why, as a page."""

from html import escape
from pathlib import Path

from trainer.evaluation.report import html_table, write_page
from trainer.updating.trial import MEASURES
from trainer.updating.update import Verdict


def write_report(verdict: Verdict, out: Path) -> None:
    title = f"Update of model {verdict.serving}: {verdict.decision}"
    parts = [f"<h1>{escape(title)}</h1>", f"<p>Why: {escape(verdict.why)}.</p>"]
    if verdict.candidate:
        rows = [
            (
                MEASURES[name][0],
                f"{one.serving:.4f}",
                f"{one.candidate:.4f}",
                f"{one.rise.value:+.4f} ({one.rise.low:+.4f} to {one.rise.high:+.4f})",
                f"{one.allowed:+.4f}",
                "worse" if one.worse else "no worse",
            )
            for name, one in verdict.figures.items()
        ]
        parts += [
            f"<h2>Candidate {verdict.candidate}</h2>",
            f"<p>It learned from {len(verdict.learned):,} games, and was judged on "
            f"{len(verdict.judged):,} others. Intervals hold 95% of the results when games are "
            f"drawn again. Engines built: {escape(', '.join(verdict.engines) or 'none')}.</p>",
            html_table(("Measure", "Serving", "Candidate", "Rise", "Allowed", ""), rows),
        ]
    if verdict.left_out:
        parts += [
            "<h2>Left out</h2>",
            html_table(("Game or file", "Why"), verdict.left_out.items()),
        ]
    for heading, games in ("Learned from", verdict.learned), ("Judged on", verdict.judged):
        parts += [f"<h2>{heading}</h2><p>{escape(', '.join(games))}</p>"] * bool(games)
    write_page(title, parts, out)
