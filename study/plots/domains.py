"""Both domains before and after each method, on the two directions in which they vary most."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from sklearn.utils.extmath import randomized_svd

from study.plots.lettering import legible
from study.plots.style import GREY, INK, page, save, theme

COLUMNS = 3
NAMED_CLASSES = 10  # past these, colours cannot be told apart
LONGEST_NAME = 25


class Embedding(NamedTuple):
    source: np.ndarray
    labels: np.ndarray  # the source's
    target: np.ndarray
    mmd: float


def draw_domains(views: Mapping[str, Embedding], classes: Sequence[str], stem: Path) -> None:
    """Write `stem`.png and `stem`.pdf, with a panel for each view."""
    named = len(classes) <= NAMED_CLASSES
    colours = np.array(sns.color_palette("tab10" if named else "husl", len(classes)))
    columns = min(len(views), COLUMNS)
    rows = math.ceil(len(views) / columns)
    with theme():
        figure = page(rows * (2.3 if columns == COLUMNS else 3.2) + 0.8)
        for position, (title, view) in enumerate(views.items(), start=1):
            _panel(figure.add_subplot(rows, columns, position), title, view, colours)
        names = map(_shortened, map(legible, classes))
        keys = list(zip(names, colours, strict=True)) if named else [("source, coloured by class", GREY)]
        handles = [Line2D([], [], marker="o", linestyle="none", color=colour, mew=0) for _, colour in keys]
        handles.append(Line2D([], [], marker="x", linestyle="none", color=INK, mew=0.8))
        title = "Dots are the source, crosses the target. Each panel shows its own first two principal components."
        labels = [*(name for name, _ in keys), "target"]
        figure.legend(handles, labels, loc="outside lower center", ncols=4, title=title, title_fontsize=8)
        save(figure, stem, "")


def _shortened(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"


def _panel(axes: Axes, title: str, view: Embedding, colours: np.ndarray) -> None:
    rows = np.concatenate([view.source, view.target])
    rows = np.pad(rows - rows.mean(0), ((0, 0), (0, 1)))  # a single feature still gets two axes
    source, target = np.split(rows @ randomized_svd(rows, 2, random_state=0)[2].T, [len(view.source)])
    axes.scatter(target[:, 0], target[:, 1], s=6, color=INK, marker="x", linewidths=0.4, alpha=0.5)
    axes.scatter(source[:, 0], source[:, 1], s=5, color=colours[view.labels], linewidths=0, alpha=0.7)
    axes.set(title=title, xlabel=f"MMD² {view.mmd:.3f}", xticks=[], yticks=[])
    axes.grid(False)
