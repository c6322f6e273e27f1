"""The paper's Figure 2: transfer between random halves of the classes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from study.plots.style import ACCURACY, GREY, MARKS, base_line, curve, label_layers, page, points

TRANSFERS = ("BnB", "BnB+", "AnB", "AnB+")
SIDESTEP = {"base": 0.0, "BnB": -0.21, "BnB+": -0.07, "AnB": 0.07, "AnB+": 0.21}
EFFECTS = (  # name, the curves it lies between, whose colour shades it, and its label's n and height in the panel
    ("Co-adaptation", "base", "BnB", "BnB", (4.6, 0.07)),
    ("Specificity", "BnB", "AnB", "AnB", (6.4, 0.07)),
    ("Recovery by fine-tuning", "BnB+", "BnB", None, (4.3, 0.93)),
    ("Boost over the base", "AnB+", "base", "AnB+", (6.4, 0.93)),
)


def figure2(nets: pd.DataFrame) -> Figure | None:
    nets = nets[nets["split"].eq("random") & nets["treatment"].isin(SIDESTEP)]
    if nets.empty:
        return None
    if len(transfers := nets[nets["n"] > 0]):  # the base of a task that only donates is no yardstick
        nets = nets[nets["target"].isin(transfers["target"])]
    figure = page(7.4)
    top, bottom = figure.subplots(2)
    for treatment, sidestep in SIDESTEP.items():
        chosen = nets[nets["treatment"].eq(treatment)]
        points(top, chosen["n"] + sidestep, chosen["accuracy"], treatment, treatment)
    nets = nets.assign(accuracy=nets["accuracy"] - _ease_of_split(nets))
    treatment_curves(bottom, nets, nets["accuracy"])

    means = nets.pivot_table("accuracy", index="n", columns="treatment").reindex(columns=list(SIDESTEP))
    if pd.notna(base := means["base"].mean()):
        means["base"] = means.loc[0] = base
        base_line(top, base)
        base_line(bottom, base, "base")
        points(bottom, pd.Series([0]), pd.Series([base]), "base", markersize=7)
    _label_effects(bottom, means)
    label_layers(top, nets, "Random splits: a marker per net", ACCURACY, frameon=True)
    label_layers(bottom, nets, "Means over nets", ACCURACY, loc="lower left")
    return figure


def treatment_curves(axes: Axes, nets: pd.DataFrame, values: pd.Series) -> None:
    """The mean curve of each treatment that was run, starting from the base."""
    for treatment in TRANSFERS:
        if nets["treatment"].eq(treatment).any():
            curve(axes, nets[nets["treatment"].isin([treatment, "base"])], values, treatment, treatment)


def _ease_of_split(nets: pd.DataFrame) -> pd.Series:
    """How far the bases of each net's split lie above all bases. Left in, it would move a curve that lacks a split."""
    bases = nets["accuracy"].where(nets["treatment"].eq("base"))
    return (bases.groupby(nets["split_seed"]).transform("mean") - bases.mean()).fillna(0)


def _label_effects(axes: Axes, means: pd.DataFrame) -> None:
    """Name the space between curves. The labels stand where the paper saw each effect, whatever its size here."""
    axes.margins(y=0.24)
    for name, upper, lower, mark, (n, height) in EFFECTS:
        band = means[[upper, lower]].dropna()
        if not band.index.any():
            continue
        if mark:
            axes.fill_between(band.index, band[upper], band[lower], color=MARKS[mark]["color"], alpha=0.16, linewidth=0)
        at = np.clip(n, band.index.min(), band.index.max())
        axes.annotate(
            f"{name}\n{upper} \N{MINUS SIGN} {lower}",
            xy=(at, np.interp(at, band.index, band.mean(axis="columns") if mark else band[upper])),
            xytext=(n, height),
            textcoords=("data", "axes fraction"),
            fontsize=8,
            horizontalalignment="center",
            verticalalignment="center",
            arrowprops={"arrowstyle": "-", "color": GREY, "linewidth": 0.6, "shrinkB": 0},
        )
