"""A sweep's figures and report."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from study.advice import CONFIDENCE
from study.answer import largest, recommended, sentence
from study.plots import markdown
from study.plots.lettering import legible
from study.plots.style import INK, MARKS, base_line, page, points

SWEEP_TITLE = "# Which layers to keep, freeze or fine-tune"
SWEEP_FIGURES = {
    "sweep": "Accuracy against the stages kept, and against training cost",
    "sizes": "Accuracy and the best cut against training images per class",
}
ACCURACY = "Validation accuracy (%)"
LABELS = {
    "base": "from scratch",
    "AnB": "frozen (AnB)",
    "AnB+": "fine-tuned (AnB+)",
    "BnB": "own base, frozen (BnB)",
    "BnB+": "own base, fine-tuned (BnB+)",
    "random-weights": "random, frozen",
}
SIDESTEP = {"AnB": -0.05, "AnB+": 0.05}


def sweep_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """Those of a table of choices."""
    table = table.assign(stage=table["stage"].map(legible), network=table["network"].map(legible))
    return {"sweep": _curves(largest(table))} | ({"sizes": _sizes(table)} if table["size"].nunique() > 1 else {})


def sweep_report(table: pd.DataFrame, drawn: list[str]) -> str:
    blocks = [SWEEP_TITLE, f"**{markdown.plain(sentence(largest(table)))}**"]
    blocks += [f"![{SWEEP_FIGURES[name]}]({name}.png)" for name in drawn]
    header = ["Choice", "Validation (%)", f"{CONFIDENCE:.0%} interval", "Points behind the best, at most", "Cost"]
    for size, rows in table.groupby("size"):
        cells = (
            [
                markdown.plain(row.choice) + " (recommended)" * (row.recommended == "yes"),
                markdown.number(100 * row.top1, 1),
                f"{100 * row.low:.1f} to {100 * row.high:.1f}",
                markdown.number(row.behind_high, 1),
                f"{row.cost:.0%}",
            ]
            for row in rows.itertuples()
        )
        blocks += [f"## {size:,} training images a class", markdown.plain(sentence(rows))] if size else ["## Choices"]
        blocks.append(markdown.table(header, cells))
    return "\n\n".join(blocks) + "\n"


def _curves(table: pd.DataFrame) -> Figure:
    figure, pick = page(6.6), recommended(table)
    by_stage, by_cost = figure.subplots(2)
    for treatment, rows in table.groupby("treatment", sort=False):
        accuracy, x = 100 * rows["top1"], rows["n"] + SIDESTEP.get(treatment, 0)
        by_stage.plot(x, accuracy, label=LABELS[treatment], **MARKS[treatment])
        if treatment == "base":
            base_line(by_stage, accuracy.mean())
        if rows["recommended"].ne("").all():
            by_stage.vlines(x, 100 * rows["low"], 100 * rows["high"], color=INK, linewidth=0.6, zorder=1.8)
            points(by_cost, 100 * rows["cost"], accuracy, treatment)
    for row in table[table["treatment"].eq("AnB")].itertuples():
        side = "right" if row.cost > 0.9 else "center"  # clear of the choices at full cost
        place = {"xytext": (0, -15), "textcoords": "offset points", "ha": side}
        by_cost.annotate(row.stage, (100 * row.cost, 100 * row.top1), fontsize=7, **place)
    _ring(by_stage, pick["n"] + SIDESTEP.get(pick["treatment"], 0), 100 * pick["top1"])
    _ring(by_cost, 100 * pick["cost"], 100 * pick["top1"])

    title = f"{pick['network']}, with {CONFIDENCE:.0%} intervals"
    by_stage.set(title=title, xlabel="Last stage taken from the donor", ylabel=ACCURACY)
    by_stage.set_xticks(**_stage_ticks(table), rotation=20, ha="right")
    figure.legend(*by_stage.get_legend_handles_labels(), loc="outside lower center", ncols=4, labelspacing=0.8)
    by_cost.set(title="Accuracy against cost", ylabel=ACCURACY, xlim=(25, 105))
    by_cost.set_xlabel("Arithmetic of a training step (% of training every layer)")
    by_cost.margins(y=0.16)
    return figure


def _sizes(table: pd.DataFrame) -> Figure:
    figure = page(6.0)
    accuracy, depth = figure.subplots(2, sharex=True)
    for treatment in ("base", "AnB", "AnB+"):
        deepest_first = table[table["treatment"].eq(treatment)].sort_values("n", ascending=False)
        best = table.loc[deepest_first.groupby("size")["top1"].idxmax()]
        accuracy.plot(best["size"], 100 * best["top1"], label=LABELS[treatment], **MARKS[treatment] | _line(treatment))
        if treatment != "base":
            depth.plot(best["size"], best["n"] + SIDESTEP[treatment], label=LABELS[treatment], **MARKS[treatment])
    picks = table[table["recommended"].eq("yes")]
    _ring(depth, picks["size"], picks["n"] + picks["treatment"].map(SIDESTEP).fillna(0))
    accuracy.set(title="The best cut of each kind", ylabel=ACCURACY, xscale="log")
    depth.set(title="Where that cut lies", xlabel="Training images per class", ylabel="Last stage taken from the donor")
    depth.set_yticks(**_stage_ticks(table))
    depth.set_xticks(sizes := sorted(table["size"].unique()), [f"{size:,}" for size in sizes])
    depth.minorticks_off()
    accuracy.legend()
    depth.legend()
    return figure


def _line(treatment: str) -> dict[str, str]:
    """The base's marker is white, so its line needs a colour of its own."""
    return {"color": INK, "markerfacecolor": "white"} if treatment == "base" else {}


def _ring(axes: Axes, x: float | pd.Series, y: float | pd.Series) -> None:
    axes.plot(x, y, "o", markersize=13, markerfacecolor="none", markeredgewidth=1.2, label="recommended")


def _stage_ticks(table: pd.DataFrame) -> dict[str, list]:
    names = table.groupby("n")["stage"].first().replace("", "none")
    return {"ticks": names.index.tolist(), "labels": names.tolist()}
