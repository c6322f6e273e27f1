"""The paper's Figure 3: transfer between dissimilar tasks, and from random weights."""

from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from study.plots.style import ACCURACY, RELATIVE_ACCURACY, base_line, curve, label_layers, page, points
from study.results import is_dissimilar

DASHES = ("-", "--", ":", "-.")


def figure3(nets: pd.DataFrame) -> Figure | None:
    dissimilar = nets[is_dissimilar(nets) & nets["treatment"].isin(["base", "AnB"])]
    untrained = _with_bases(nets, nets["treatment"].eq("random-weights"))
    top = [name for name, rows in (("dissimilar", dissimilar), ("random-weights", untrained)) if len(rows)]
    if not top:
        return None
    comparable = nets.loc[nets["treatment"].isin(["AnB", "random-weights"]), "gap"].notna().any()
    layout: list[Any] = [top, ["relative"] * len(top)] if comparable else [top]
    figure = page(0.2 + 3.2 * len(layout))
    panels = figure.subplot_mosaic(layout)
    if len(dissimilar):
        _by_target(panels["dissimilar"], dissimilar, "dissimilar", f"Dissimilar tasks: {dissimilar['split'].iloc[0]}")
    if len(untrained):
        _by_target(panels["random-weights"], untrained, "random-weights", "Random, untrained weights")
    if comparable:
        frozen_curves(panels["relative"], nets)
        label_layers(panels["relative"], nets, "Frozen features, by where they come from", RELATIVE_ACCURACY)
    return figure


def frozen_curves(axes: Axes, nets: pd.DataFrame) -> None:
    """Similar, dissimilar and random features together, each net less its own base."""
    frozen = nets["treatment"].eq("AnB")
    base_line(axes, 0)
    for chosen, mark, label in (
        (frozen & nets["split"].eq("random"), "AnB", "random splits"),
        (frozen & is_dissimilar(nets), "dissimilar", "dissimilar tasks"),
        (nets["treatment"].eq("random-weights"), "random-weights", "random weights"),
    ):
        curve(axes, _with_bases(nets, chosen), -nets["gap"], mark, label)


def _by_target(axes: Axes, nets: pd.DataFrame, mark: str, title: str) -> None:
    for (target, rows), dash in zip(nets.groupby("target"), cycle(DASHES)):
        source = rows["source"].max()
        curve(axes, rows, rows["accuracy"], mark, f"from {source} to {target}" if source else f"target {target}", dash)
        points(axes, rows["n"], rows["accuracy"], mark, markersize=3, alpha=0.5, markeredgewidth=0, zorder=1.8)
        bases = rows[rows["n"].eq(0)].groupby("n", as_index=False)["accuracy"].mean()
        points(axes, bases["n"], bases["accuracy"], "base", markersize=7)
    label_layers(axes, nets, title, ACCURACY, handlelength=3.5)


def _with_bases(nets: pd.DataFrame, chosen: pd.Series) -> pd.DataFrame:
    """The chosen nets and the bases of their tasks."""
    on_their_tasks = chosen.groupby([nets["split"], nets["target"]]).transform("any")
    return nets[chosen | (on_their_tasks & nets["n"].eq(0))]
