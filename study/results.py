"""`results.csv`: a row per trained net. Everything after training reads this table and nothing else."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from study.errors import InputError
from study.tables import numbers, read_table, reject, write_table

REQUIRED = ("split", "split_seed", "treatment", "source", "target", "n", "images_per_class", "top1")
COLUMNS = (
    *REQUIRED,
    "seed",
    "dataset",
    "network",
    "iterations",
    "precision",
    "run_id",
    "top5",
    "train_loss",
    "seconds",
)
IDENTITY = ["split", "split_seed", "seed", "treatment", "source", "target", "n", "images_per_class"]
COUNTS = ["split_seed", "n", "images_per_class", "seed", "iterations"]
DECIMALS = {"top1": 5, "top5": 5, "train_loss": 5, "seconds": 1}

TREATMENTS = ("base", "BnB", "BnB+", "AnB", "AnB+", "random-weights")
SPLITS = ("random", "whole", "reduced", "matched-dissimilar", "matched-random", "sweep")  # and `one/other`


def read_results(path: Path) -> pd.DataFrame:
    """The table with all of `COLUMNS`, typed, then any others as text. Missing text is "", a missing number NA."""
    cells = read_table(path, required=REQUIRED)
    if cells.empty:
        raise InputError(f"{path}: there are no rows under the header")
    cells = _with_all_columns(cells, fill="")
    results = cells.assign(
        **numbers(cells[[*COUNTS, *DECIMALS]], path),
        split=_respelled(cells["split"], SPLITS),
        treatment=_respelled(cells["treatment"], TREATMENTS),
    )
    for column, bad, cause in _faults(results):
        reject(cells[[column]], bad, path, cause)
    for _, twins in results[results.duplicated(IDENTITY, keep=False)].groupby(IDENTITY, dropna=False):
        raise InputError(f"{path}: rows {twins.index[0]} and {twins.index[1]} are the same run; keep one")
    return results.astype(dict.fromkeys(COUNTS, "Int64") | {"n": "int64"}).reset_index(drop=True)


def write_results(frame: pd.DataFrame, path: Path) -> None:
    write_table(formatted(frame), path)


def formatted(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows in a fixed order and format, so that the same results always give the same bytes."""
    table = _with_all_columns(frame, fill=None).astype(dict.fromkeys(COUNTS, "Int64"))
    table = table.fillna({"source": ""}).sort_values(IDENTITY, key=_sort_key)
    for column, decimals in DECIMALS.items():
        table[column] = [f"{value:.{decimals}f}" if np.isfinite(value) else "" for value in _floats(table[column])]
    return table


def is_dissimilar(results: pd.DataFrame) -> pd.Series:
    """Which rows belong to the dissimilar pair, such as `man-made/natural`."""
    return results["split"].str.contains("/", regex=False)


def _faults(results: pd.DataFrame) -> Iterable[tuple[str, pd.Series, str]]:
    """Each rule of the table: the column to blame, the rows that break the rule, and the cause."""
    split, treatment, pair = results["split"], results["treatment"], is_dissimilar(results)
    yield "split", ~(split.isin(SPLITS) | pair), f"is not {', '.join(SPLITS)} or a pair such as man-made/natural"
    yield "treatment", ~treatment.isin(TREATMENTS), f"is not one of {', '.join(TREATMENTS)}"
    yield "target", results["target"].eq(""), "does not name a task"
    for column in COUNTS:
        whole = results[column].between(0, 2**53) & results[column].mod(1).eq(0)
        yield column, results[column].notna() & ~whole, "is not a whole number, 0 or more"
    layers_fit = results["n"].eq(0).where(treatment.eq("base"), results["n"].gt(0))
    yield "n", ~layers_fit, "does not fit the treatment: a base has 0, every other net 1 or more"
    yield "images_per_class", split.eq("reduced") & ~results["images_per_class"].gt(0), "is not a number of images"
    yield "top1", ~results["top1"].between(0, 1), "is not an accuracy from 0 to 1"
    yield "top5", results["top5"].notna() & ~results["top5"].between(0, 1), "is not an accuracy from 0 to 1"
    for column, stated in (("split", pair), *((name, results[name].ne("")) for name in ("dataset", "network"))):
        first = next(iter(results.loc[stated, column]), "")
        yield column, stated & results[column].ne(first), f"differs from {first!r} above; a table holds one study"


def _with_all_columns(frame: pd.DataFrame, fill: str | None) -> pd.DataFrame:
    complete = frame.assign(**{column: fill for column in COLUMNS if column not in frame})
    return complete[[*COLUMNS, *(column for column in frame if column not in COLUMNS)]]


def _respelled(words: pd.Series, vocabulary: Iterable[str]) -> pd.Series:
    spelling = {word.lower(): word for word in vocabulary}
    return words.map(lambda word: spelling.get(word.lower(), word))


def _sort_key(column: pd.Series) -> pd.Series:
    return column.map(TREATMENTS.index) if column.name == "treatment" else column


def _floats(column: pd.Series) -> np.ndarray:
    return pd.to_numeric(column).to_numpy(dtype=float, na_value=np.nan)
