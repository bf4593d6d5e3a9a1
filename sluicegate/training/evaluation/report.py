"""The evaluation as a Markdown page, with its plots beside it."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from sluicegate.training.corpus import CAP
from sluicegate.training.evaluation.measures import Curves, ReportSection, table


def page(sections: Sequence[ReportSection], command: str, sample: int | None, out: Path | None) -> str:
    """With `out`, the place where the page will be saved, the plots are written and linked."""
    rows = (
        f"**A quick sample** of at most {sample} rows of each source and label, too few for small rates."
        if sample
        else f"Each source and label is capped at {CAP} rows, but for ToxicChat and the answer benchmarks."
    )
    targets = (target.cells() for section in sections for target in section.targets)
    blocks = [
        "# Detection",
        f"Written by `{command}` on {_machine()}. It judges the "
        f"corpus's dev part as block mode would. Flagged means `flag` or `block`. {rows}",
        table(["Measure", "Result", "Target", "Met"], targets),
        "The shipped weights were fitted on the train part, but their thresholds were chosen on these "
        "rows, so expect somewhat more false alarms on new traffic. Sources marked † gave no rows to "
        "training, and are the best guide to it. The attacks are fixed, not adapted to this filter. The "
        "public sets are filtered and split here, so published figures compare only roughly.",
    ]
    for section in sections:
        blocks += [f"## {section.title}", *section.body]
        if out and section.curves and section.curves.negatives:
            picture = out.with_name(f"{out.stem}-{section.title.lower()}.png")
            _plot(section.curves, picture)
            blocks.append(f"![ROC curves against {section.curves.negatives_name}]({quote(picture.name)})")
        if section.appendix:
            blocks += ["<details><summary>One by one</summary>", section.appendix, "</details>"]
    return "\n\n".join(blocks) + "\n"


def _machine() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", listing.read_text("utf-8")) if listing.exists() else None
    return f"{os.cpu_count()} cores of {named[1] if named else platform.machine()}"


def _plot(curves: Curves, path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    # Each negative's score in turn is the threshold, and a positive must lie above it.
    thresholds = np.sort(curves.negatives)[::-1]
    alarms = np.arange(1, len(thresholds) + 1) / len(thresholds)
    for name, scores in curves.positives.items():
        if scores:
            caught = 1 - np.searchsorted(np.sort(scores), thresholds, side="right") / len(scores)
            axes.step(alarms, caught, label=f"{name} ({len(scores):,})")
    axes.set(xscale="log", ylim=(0, 1.01), xlabel=f"False alarms on {curves.negatives_name}", ylabel="Caught")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)
