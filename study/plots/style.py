"""What all figures share: the paper's colours and markers, the page, the data set's notice, and saving."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from study.files import replacing
from study.plots.lettering import fonts, legible

WIDTH = 7.0  # inches: the text width of a printed page
INK, GREY = "#222222", "#666666"
ACCURACY = "Top-1 accuracy (%)"
RELATIVE_ACCURACY = "Accuracy less own base (points)"
NO_TIMESTAMP = {".png": {"Software": None}, ".pdf": {"CreationDate": None}}  # the metadata of each format

MARKS: dict[str, dict[str, Any]] = {
    "base": {"color": "white", "marker": "o"},
    "BnB": {"color": "#1f3fbf", "marker": "o"},
    "BnB+": {"color": "#9db4ff", "marker": "o"},
    "AnB": {"color": "#c4161c", "marker": "D"},
    "AnB+": {"color": "#ff9e9e", "marker": "D"},
    "dissimilar": {"color": "#f28c0f", "marker": "h", "markersize": 7},
    "random-weights": {"color": "#33334d", "marker": "^"},
}

NOTICES = {
    "sample": "Data: the bundled Fashion-MNIST + MNIST sample, not ImageNet.",
    "tiny-imagenet": "Data: Tiny ImageNet, 200 classes, not full ImageNet.",
    "imagenet": "Data: ImageNet (ILSVRC-2012).",
    "": "",
}


def dataset_of(nets: pd.DataFrame) -> str:
    return str(nets["dataset"].max())  # a table names one data set, though not on every row


def notice(dataset: str) -> str:
    """The sentence that tells a reader which images the nets saw."""
    return NOTICES.get(dataset, f"Data: {dataset}.")


@contextmanager
def theme() -> Iterator[None]:
    """The same look whatever the user's matplotlibrc says."""
    ours = {
        "font.family": fonts(),
        "text.parse_math": False,
        "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
        "savefig.dpi": 200,
        "figure.constrained_layout.hspace": 0.06,
        "figure.constrained_layout.wspace": 0.06,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.grid": True,
        "axes.grid.axis": "y",
        "grid.color": "#ececec",
        "legend.frameon": False,
        "legend.fontsize": 8,
        "legend.handletextpad": 0.5,
        "lines.markersize": 5,
        "lines.markeredgecolor": INK,
        "lines.markeredgewidth": 0.5,
    }
    styles: list[Any] = ["default", dict(sns.axes_style("ticks")), dict(sns.plotting_context("paper")), ours]
    with matplotlib.style.context(styles):
        yield


def page(height: float) -> Figure:
    return Figure(figsize=(WIDTH, height), layout="constrained")


def curve(axes: Axes, nets: pd.DataFrame, values: pd.Series, mark: str, label: str, dash: str = "-") -> None:
    """The mean of `values` over `nets`, against n. Draws nothing for no nets."""
    mean = values[nets.index].groupby(nets["n"]).mean().dropna()
    if len(mean):
        axes.plot(mean.index, mean, label=legible(label), linestyle=dash, **MARKS[mark])


def points(axes: Axes, x: pd.Series, y: pd.Series, mark: str, label: str | None = None, **style: Any) -> None:
    """A marker per net. Draws nothing for no nets."""
    if len(x):
        axes.plot(x, y, label=label, linestyle="none", **(MARKS[mark] | style))


def base_line(axes: Axes, level: float, label: str | None = None) -> None:
    axes.axhline(level, color=GREY, linestyle="--", linewidth=0.9, zorder=1.5, label=label)


def label_layers(axes: Axes, nets: pd.DataFrame, title: str, ylabel: str, **legend: Any) -> None:
    """Title, axis labels and legend for a panel whose x is n."""
    last = max(7, nets["n"].max())
    axes.set(title=legible(title), xlabel="Layer n at which the network is cut", ylabel=ylabel, xlim=(-0.4, last + 0.4))
    axes.locator_params(axis="x", integer=True, nbins=12)
    axes.ticklabel_format(axis="y", useOffset=False)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(**legend)


def files_of(*stems: str) -> list[str]:
    """What `save` writes."""
    return [stem + suffix for stem in stems for suffix in NO_TIMESTAMP]


def save(figure: Figure, stem: Path, dataset: str) -> None:
    """Write `stem`.png and `stem`.pdf under the data set's notice, with no timestamp in either."""
    if sentence := notice(dataset):
        figure.suptitle(legible(sentence), x=0.01, horizontalalignment="left", color=GREY, fontsize=9)
    if engine := figure.get_layout_engine():  # lay out once, not once for each format
        engine.execute(figure)
        figure.set_layout_engine(None)
    for suffix, metadata in NO_TIMESTAMP.items():
        with replacing(stem.with_suffix(suffix)) as draft:
            figure.savefig(draft, metadata=metadata)
