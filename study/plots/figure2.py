"""The paper's Figure 2: transfer between random halves of the classes."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from study.plots.style import ACCURACY, GREY, MARKS, TRANSFERS, base_line, curve, label_layers, page, points

SIDESTEP = {"base": 0.0, "BnB": -0.21, "BnB+": -0.07, "AnB": 0.07, "AnB+": 0.21}
EFFECTS = (  # name, the two curves it lies between, its colour, and where its label stands
    ("Co-adaptation", "base", "BnB", "BnB", (0.46, 0.07)),
    ("Specificity", "BnB", "AnB", "AnB", (0.72, 0.07)),
    ("Recovery by fine-tuning", "BnB+", "BnB", None, (0.42, 0.93)),
    ("Boost from transfer", "AnB+", "base", "AnB+", (0.78, 0.93)),
)


def figure2(nets: pd.DataFrame) -> Figure | None:
    nets = nets[nets["split"].eq("random")]
    if nets.empty:
        return None
    if len(transfers := nets[nets["n"] > 0]):  # the base of a task that only donates is no yardstick
        nets = nets[nets["target"].isin(transfers["target"])]
    figure = page(7.4)
    top, bottom = figure.subplots(2)
    _every_net(top, nets)
    _means(bottom, nets)
    return figure


def _every_net(axes: Axes, nets: pd.DataFrame) -> None:
    for treatment, sidestep in SIDESTEP.items():
        chosen = nets[nets["treatment"].eq(treatment)]
        points(axes, chosen["n"] + sidestep, chosen["accuracy"], treatment, treatment)
    if len(bases := nets[nets["n"].eq(0)]):
        base_line(axes, bases["accuracy"].mean())
    label_layers(axes, nets, "Random splits: a marker per net", ACCURACY)


def _means(axes: Axes, nets: pd.DataFrame) -> None:
    means = nets.pivot_table("accuracy", index="n", columns="treatment").reindex(columns=["base", *TRANSFERS])
    means["base"] = base = means["base"].mean()
    if pd.notna(base):
        base_line(axes, base, "base")
        means.loc[0] = base
    for treatment in TRANSFERS:
        if nets["treatment"].eq(treatment).any():
            curve(axes, nets[nets["treatment"].isin([treatment, "base"])], nets["accuracy"], treatment, treatment)
    for name, upper, lower, mark, place in EFFECTS:
        band = means[[upper, lower]].dropna()
        widths = (band[upper] - band[lower]).drop(0, errors="ignore").abs()
        if widths.empty:
            continue
        if mark:
            axes.fill_between(band.index, band[upper], band[lower], color=MARKS[mark]["color"], alpha=0.16, linewidth=0)
        axes.annotate(
            f"{name}\n{upper} \N{MINUS SIGN} {lower}",
            xy=(widths.idxmax() - 0.1, band.loc[widths.idxmax()].mean()),
            xytext=place,
            textcoords="axes fraction",
            fontsize=8,
            horizontalalignment="center",
            verticalalignment="center",
            arrowprops={"arrowstyle": "-", "color": GREY, "linewidth": 0.6},
        )
    axes.margins(y=0.24)
    label_layers(axes, nets, "Means over nets", ACCURACY, loc="lower left")
