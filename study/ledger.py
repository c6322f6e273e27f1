"""The output folder's `results.csv`, to which each study adds its rows. No row is ever thrown away."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from study.errors import InputError
from study.outputs import TABLE, has_columns, require_free
from study.plots import FIGURES, REPORT, TABLES
from study.plots.style import files_of
from study.plots.sweep import SWEEP_FIGURES
from study.results import COLUMNS, read_results, write_results
from study.runs import Run
from study.store import Store

PRODUCTS = {
    "study": (TABLE, REPORT, *TABLES, *files_of(*FIGURES, "filters")),
    "sweep": (TABLE, REPORT, "model", "split.csv", *files_of(*SWEEP_FIGURES)),
}


def row(run: Run, dataset: str) -> dict[str, object]:
    """A run's cells, less its scores."""
    split, split_seed, target, images_per_class = run.target.label
    return {
        "split": split,
        "split_seed": split_seed,
        "treatment": run.treatment,
        "source": run.donor.name if run.donor else "",
        "target": target,
        "n": run.n,
        "images_per_class": images_per_class,
        "seed": run.seed,
        "dataset": dataset,
        "network": run.recipe.network.name,
        "iterations": run.recipe.solver.steps,
        "precision": run.recipe.precision,
        "run_id": run.id,
    }


def scored_row(run: Run, store: Store, dataset: str) -> dict[str, object]:
    """A run's cells; none if it has no score."""
    result = store.result(run)
    return row(run, dataset) | asdict(result) if result and not result.diverged else {}


def earlier_rows(out: Path, command: str = "study") -> pd.DataFrame:
    """What the command has already written to `out`. Refuses a folder in which it would replace someone else's file."""
    try:
        rows = read_results(out / TABLE)
    except InputError:  # lost or damaged, if there are runs and they are not those of `adapt` or `benchmark`
        ours = any(out.glob("runs/*/result.json")) and not has_columns(out / TABLE, ["method"])
    else:
        if ours := rows["run_id"].ne("").all() and rows["split"].eq("sweep").all() == (command == "sweep"):
            return rows
    if not ours:
        require_free(out, PRODUCTS[command])
    return pd.DataFrame(columns=COLUMNS)


def record(out: Path, kept: pd.DataFrame, runs: Iterable[Run], store: Store, dataset: str) -> None:
    """Write the `kept` rows and those of the finished `runs`. With none of either, write nothing."""
    new = {run.id: cells for run in runs if (cells := scored_row(run, store, dataset))}
    rows = [cells for cells in kept.to_dict("records") if cells["run_id"] not in new] + list(new.values())
    if rows:
        write_results(pd.DataFrame(rows), out / TABLE)
