"""The paper's supplement: accuracy against the amount of training data."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from study.plots.style import ACCURACY, GREY, page, points


def reduced(nets: pd.DataFrame) -> Figure | None:
    nets = nets[nets["split"].eq("reduced") & nets["treatment"].eq("base")]
    if nets.empty:
        return None
    figure = page(3.0)
    linear, logarithmic = figure.subplots(1, 2, sharey=True)
    images = nets["images_per_class"].astype(int)
    for axes in (linear, logarithmic):
        sns.lineplot(x=images, y=nets["accuracy"], errorbar=None, color=GREY, ax=axes)
        points(axes, images, nets["accuracy"], "base")
    linear.set(title="Base nets on reduced data", xlabel="Training images per class", ylabel=ACCURACY)
    logarithmic.set(xscale="log", xlabel="Training images per class (log scale)", xlim=(0.8, 1.25 * images.max()))
    logarithmic.xaxis.set_major_formatter("{x:g}")
    logarithmic.xaxis.set_minor_formatter("")
    return figure
