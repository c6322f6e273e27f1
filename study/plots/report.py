"""`report.md`: what a results table shows, in words, tables and figures."""

from collections.abc import Sequence

import pandas as pd

from study.findings import CONFIDENCE, TOLERANCE, gap_parts, transition
from study.plots import markdown
from study.plots.style import dataset_of, notice
from study.results import is_dissimilar

STUDY_TITLE = "# How transferable are the features?"
CAPTIONS = {
    "figure2": "Figure 2. Transfer between random halves of the classes",
    "figure3": "Figure 3. Transfer between dissimilar tasks, and from random weights",
    "gap": "The gap, split into co-adaptation and specificity",
    "reduced": "Accuracy against the number of training images per class",
    "comparison": "Our mean curves beside the paper's",
    "filters": "First-layer filters of base nets, each scaled to its own peak",
}


def report(nets: pd.DataFrame, found: pd.DataFrame, boost: pd.DataFrame, drawn: Sequence[str]) -> str:
    """The page, from the nets with their gaps, the findings, Table 1 and the names of the figures beside it."""
    blocks = [
        STUDY_TITLE,
        _opening(nets),
        *_section("Findings", _findings(found)),
        *_section("Where features turn specific", _transitions(nets)),
        *_section("Table 1: the boost of AnB+", _boost(boost)),
        *_section("Training loss of base and BnB", _losses(nets)),
        *_section("Figures", [f"### {CAPTIONS[name]}\n\n![{CAPTIONS[name]}]({name}.png)" for name in drawn]),
    ]
    return "\n\n".join(blocks) + "\n"


def _opening(nets: pd.DataFrame) -> str:
    sentences = [f"**{markdown.plain(sentence)}**"] if (sentence := notice(dataset_of(nets))) else []
    count = "1 net" if len(nets) == 1 else f"{len(nets)} nets"
    sentences.append(f"{count}, judged against Yosinski et al. 2014. Effects are in points of top-1 accuracy.")
    if orphans := nets["gap"].isna().sum():
        sentences.append(f"Nets left out of the findings because their base is not in the table: {orphans}.")
    return " ".join(sentences)


def _findings(found: pd.DataFrame) -> list[str]:
    def table(rows: pd.DataFrame) -> str:
        header = ["#", "Claim", "Measure", "Ours", f"{CONFIDENCE:.0%} interval", "Paper", "Verdict", "Units", "n used"]
        return markdown.table(header, map(_finding, rows.to_dict("records")))

    control = found["finding"].eq("6-matched")
    blocks = [
        table(found[~control]),
        f"Finding 1 holds if its interval lies within {TOLERANCE:g} points of zero, and is contradicted if it lies "
        "wholly outside. The others hold if the interval is above zero, and are otherwise contradicted if it lies "
        "wholly below a quarter of the paper's value. A unit is a random split or, on the dissimilar pair, a "
        "direction and seed, so findings 6 and 7 are conditional on that one pair.",
    ]
    if control.any():
        blocks += ["As a control, finding 6 again with equally many classes in every task:", table(found[control])]
    return blocks


def _finding(row: dict) -> list[object]:
    return [
        row["finding"],
        row["claim"],
        row["measure"],
        markdown.number(row["effect"], 2),
        f"{markdown.number(row['low'], 2)} to {markdown.number(row['high'], 2)}"
        if row["verdict"]
        else markdown.MISSING,
        markdown.number(row["paper"]) if row["paper"] else "about 0",
        f"**{row['verdict']}**" if row["verdict"] else f"none: {row['note']}",
        row["units"] or markdown.MISSING,
        row["layers"] or markdown.MISSING,
    ]


def _transitions(nets: pd.DataFrame) -> list[str]:
    frozen = nets[nets["treatment"].eq("AnB")].dropna(subset="gap")
    curves = {
        "Gap on random splits (base - AnB)": frozen[frozen["split"].eq("random")].groupby("n")["gap"].mean(),
        "Its specificity alone (BnB - AnB)": gap_parts(nets)["specificity"],
        "Gap on dissimilar tasks (base - AnB)": frozen[is_dissimilar(frozen)].groupby("n")["gap"].mean(),
    }
    curves = {name: gap for name, gap in curves.items() if len(gap)}
    if not curves:
        return []
    layers = sorted({n for gap in curves.values() for n in gap.index})
    rows = [[name, *map(markdown.number, gap.reindex(layers))] for name, gap in curves.items()]
    return [
        "\n".join(f"- {name}: {_transition(gap)}" for name, gap in curves.items()),
        markdown.table(["Mean", *(f"n = {n}" for n in layers)], rows),
    ]


def _transition(gap: pd.Series) -> str:
    first, steepest, drop = transition(gap)
    sentence = f"first passes {TOLERANCE:g} points at n = {first}" if first else f"never passes {TOLERANCE:g} points"
    if steepest:
        sentence += (
            f"; the largest one-layer drop is {markdown.number(drop)} points, from n = {steepest - 1} to {steepest}"
        )
    if skipped := [str(n) for n in range(1, max(7, gap.index.max()) + 1) if n not in gap.index]:
        sentence += f" (not measured at n = {', '.join(skipped)})"
    return f"{sentence}."


def _boost(boost: pd.DataFrame) -> list[str]:
    values = boost.set_index("layers")
    if values.isna().all(axis=None):
        return []
    header = ["Layers", "Over base, pooled", "Over BnB+, pooled", "Over base, own base", "Over BnB+, own base"]
    return [
        markdown.table(header, ([layers, *map(markdown.number, row)] for layers, row in values.iterrows())),
        "The pooled columns are differences of means over all nets, as in the paper. The others first subtract from "
        "each net the base of its own split and target, so a task that happens to be easier adds nothing.",
    ]


def _losses(nets: pd.DataFrame) -> list[str]:
    recorded = nets[nets["split"].eq("random")].dropna(subset="train_loss")
    task = ["split_seed", "seed", "target"]
    bases = recorded.loc[recorded["treatment"].eq("base"), [*task, "train_loss"]]
    pairs = recorded[recorded["treatment"].eq("BnB")].merge(bases, on=task, suffixes=("", "_base"))
    if pairs.empty:
        return []
    means = pairs.groupby("n")[["train_loss_base", "train_loss", "gap"]].mean()
    rows = (
        [n, markdown.number(base, 3), markdown.number(own, 3), markdown.number(gap)]
        for n, base, own, gap in means.itertuples()
    )
    return [
        markdown.table(["n", "Loss of base", "Loss of BnB", "Accuracy, base - BnB"], rows),
        "Lower accuracy with a higher training loss is a failure to optimise, not overfitting. In the authors' logs "
        "B5B ends at 1.07 against the base's 0.46.",
    ]


def _section(title: str, blocks: list[str]) -> list[str]:
    return [f"## {title}", *blocks] if blocks else []
