"""The output folder's `results.csv`, to which each study adds its rows. No row is ever thrown away."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from study.errors import InputError
from study.results import COLUMNS, read_results, write_results
from study.runs import Run
from study.store import Store
from study.terminal import note

TABLE = "results.csv"
FIGURES = ("figure2", "figure3", "gap", "reduced", "comparison", "filters")
PRODUCTS = (
    TABLE,
    "findings.csv",
    "table1.csv",
    "report.md",
    *(f"{figure}.{kind}" for figure in FIGURES for kind in ("png", "pdf")),
)


def row(run: Run, dataset: str) -> dict[str, object]:
    """A run's cells, less its scores."""
    split, split_seed, target, images_per_class = run.target.label
    return {
        "split": split,
        "split_seed": split_seed,
        "treatment": run.treatment,
        "source": run.donor.target.name if run.donor else "",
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


def earlier_rows(out: Path) -> pd.DataFrame:
    """What a study has already written to `out`. Refuses a folder in which it would replace someone else's file."""
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out}: is a file, not a folder")
    try:
        rows = read_results(out / TABLE)
        if rows["run_id"].ne("").all():
            return rows
    except InputError:
        pass  # missing, damaged or not ours
    taken = [name for name in PRODUCTS if (out / name).exists()]
    if taken and not any(out.glob("runs/*/result.json")):
        raise InputError(f"--out {out}: holds a {taken[0]} that is not a study's, and would lose it; choose another")
    return pd.DataFrame(columns=COLUMNS)


def set_aside(out: Path) -> None:
    """Move a table of other settings, with its figures and report, into a folder of its own."""
    folder = out / "earlier" / hashlib.sha256((out / TABLE).read_bytes()).hexdigest()[:8]
    folder.mkdir(parents=True, exist_ok=True)
    for name in reversed(PRODUCTS):  # the table last, so that a study that is killed here finishes the move
        if (out / name).exists():
            (out / name).replace(folder / name)
    note(f"{out / TABLE} does not match these settings and data. It is now in {folder}")


def record(out: Path, kept: pd.DataFrame, runs: Iterable[Run], store: Store, dataset: str) -> None:
    """Write the `kept` rows and those of the finished `runs`. With none of either, write nothing."""
    results = ((run, store.result(run)) for run in runs)
    new = {run.id: row(run, dataset) | asdict(result) for run, result in results if result and not result.diverged}
    rows = [cells for cells in kept.to_dict("records") if cells["run_id"] not in new] + list(new.values())
    if rows:
        write_results(pd.DataFrame(rows), out / TABLE)
