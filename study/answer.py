"""A sweep's results table, as its choices and the sentence that recommends one. Needs only the table."""

from pathlib import Path

import pandas as pd

from study.advice import CONFIDENCE, fewest_images, interval
from study.errors import InputError
from study.tables import numbers

NUMBERS = [
    "stages",
    "cost",
    "val_images",
    "margin",
    "behind_low",
    "behind_high",
    "test_top1",
    "test_images",
    "left_out",
]


def choices(results: pd.DataFrame, path: Path) -> pd.DataFrame:
    """A row per size, treatment and n on the target, averaged over seeds. `size` is 0 for all the images."""
    results = results if "left_out" in results else results.assign(left_out="0")
    for column in (*NUMBERS, "stage", "recommended"):
        if column not in results:
            raise InputError(f"{path}: a sweep's table needs the column {column}")
    rows = results.assign(**numbers(results[NUMBERS].set_axis(results.index + 2), path).set_axis(results.index))
    rows = rows[rows["target"].eq("target")].assign(size=rows["images_per_class"].fillna(0))
    means = dict.fromkeys(["top1", *NUMBERS], "mean") | dict.fromkeys(["stage", "recommended", "network"], "first")
    table = rows.groupby(["size", "treatment", "n"], as_index=False, sort=False).agg(means)
    if not table["recommended"].eq("yes").any():
        raise InputError(f"{path}: no row of this sweep is recommended")
    table[["low", "high"]] = [interval(row.top1, int(row.val_images)) for row in table.itertuples()]
    return table.assign(choice=[_named(row) for _, row in table.iterrows()]).sort_values("size", kind="stable")


def sentence(table: pd.DataFrame) -> str:
    """What to do, how sure that is, and how the model then scored, for the choices of one size."""
    table = table[table["recommended"].ne("")]
    pick, margin, images = recommended(table), table["margin"].max(), int(table["val_images"].max())
    best = pick if pick["top1"] == table["top1"].max() else table.loc[table["top1"].idxmax()]
    cheaper = table[table["cost"] < pick["cost"]]
    near = f"within {margin:g} points of" if images >= fewest_images(margin) else "not shown to be behind"
    standing = "the best score" if best is pick else f"{near} the best ({best['choice']})"
    price = f"{pick['cost']:.0%} of the cost of training every layer" if pick["cost"] < 0.995 else "full cost"
    parts = [f"{pick['choice'][0].upper()}{pick['choice'][1:]}: {standing}, at {price}."]
    if images < fewest_images(margin):
        parts.append(
            f"{images} validation images are too few to tell the choices apart (a margin of {margin:g} points takes "
            f"{fewest_images(margin)}), so this is the safe choice, not a proven one."
        )
    elif len(undecided := cheaper[cheaper["behind_low"] <= margin]):
        rival = undecided.loc[undecided["top1"].idxmax(), "choice"]
        parts.append(f"A cheaper choice ({rival}) may do as well; {images:,} validation images are too few to tell.")
    afresh = table[table["treatment"].eq("base")]
    if pick["treatment"] != "base" and afresh["behind_low"].le(margin).any():
        parts.append("Training from scratch may be as good, so the donor may add nothing.")
    if left_out := int(pick["left_out"]):
        parts.append(
            f"Some training failed, so {left_out} of the runs played no part; a better choice may be among them."
        )
    if pd.notna(pick["test_top1"]):
        low, high = interval(pick["test_top1"], tested := int(pick["test_images"]))
        parts.append(
            f"It scores {pick['test_top1']:.1%} ({CONFIDENCE:.0%} interval {low:.1%} to {high:.1%}) on {tested:,} "
            "images that played no part in choosing."
        )
    return " ".join(parts)


def recommended(table: pd.DataFrame) -> pd.Series:
    return table[table["recommended"].eq("yes")].iloc[-1]


def largest(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["size"].eq(table["size"].max())]


def _named(row: pd.Series) -> str:
    whole, stage = row["n"] == row["stages"] - 1, row["stage"]
    return {
        "base": "train from scratch",
        "AnB": "freeze all but the head" if whole else f"freeze through {stage}, train the rest afresh",
        "AnB+": "fine-tune everything" if whole else f"fine-tune through {stage}, train the rest afresh",
    }.get(row["treatment"], f"control: {row['treatment']} through {stage}")
