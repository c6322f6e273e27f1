"""The transferability gap, split into its two causes."""

import pandas as pd
from matplotlib.figure import Figure

from study.findings import CONFIDENCE, gap_margins, gap_parts
from study.plots.style import GREY, INK, MARKS, base_line, label_layers, page


def gap(nets: pd.DataFrame) -> Figure | None:
    parts = gap_parts(nets)
    if parts.empty:
        return None
    figure = page(3.4)
    axes = figure.subplots()
    base_line(axes, 0)
    margins = gap_margins(nets)
    for part, measure, mark, sidestep in (
        ("co-adaptation", "base \N{MINUS SIGN} BnB", "BnB", -0.17),
        ("specificity", "BnB \N{MINUS SIGN} AnB", "AnB", 0.17),
    ):  # side by side, not stacked: either part can be negative
        axes.bar(parts.index + sidestep, parts[part], 0.34, color=MARKS[mark]["color"], label=f"{part}: {measure}")
        axes.errorbar(parts.index + sidestep, parts[part], margins[part], fmt="none", ecolor=GREY, lw=0.9, capsize=2)
    axes.plot(parts.index, parts["gap"], color=INK, marker="o", label="the whole gap: base \N{MINUS SIGN} AnB")
    axes.use_sticky_edges = False
    label_layers(axes, nets, "What the gap on random splits is made of", "Accuracy lost (points)")
    axes.legend(title=f"With {CONFIDENCE:.0%} intervals over splits" if margins.notna().any(axis=None) else None)
    return figure
