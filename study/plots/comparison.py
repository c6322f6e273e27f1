"""Our mean curves beside the paper's, on the same scales."""

from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from study.findings import with_gaps
from study.plots.figure2 import treatment_curves
from study.plots.figure3 import frozen_curves
from study.plots.style import RELATIVE_ACCURACY, base_line, label_layers, page
from study.results import is_dissimilar, read_results

PAPER_CURVES = Path(__file__).with_name("paper_curves.csv")


def comparison(nets: pd.DataFrame) -> Figure | None:
    measured = nets[nets["gap"].notna() & (nets["n"] > 0)]
    untrained = measured["treatment"].eq("random-weights")
    candidates = (  # title, curves, where the paper's leave room for a legend, and which of our nets they show
        ("random splits", _similar_curves, "best", measured["split"].eq("random") & ~untrained),
        ("frozen features", frozen_curves, (0.45, 0.18), is_dissimilar(measured) | untrained),
    )
    rows = [(title, draw, room) for title, draw, room, chosen in candidates if chosen.any()]
    if not rows:
        return None
    paper = with_gaps(read_results(PAPER_CURVES))
    figure = page(0.2 + 3.0 * len(rows))
    grid = figure.subplots(len(rows), 2, sharey="row", squeeze=False)
    for (title, draw, room), (left, right) in zip(rows, grid, strict=True):
        draw(left, nets)
        draw(right, paper)
        label_layers(left, nets, f"This study: {title}", RELATIVE_ACCURACY)
        label_layers(right, paper, "The paper: ImageNet, pooled means", "Accuracy less pooled base (points)", loc=room)
        left.legend([], [])  # the paper's panel has every curve, and its legend serves both
    return figure


def _similar_curves(axes: Axes, nets: pd.DataFrame) -> None:
    base_line(axes, 0)
    treatment_curves(axes, nets[nets["split"].eq("random")], -nets["gap"])
