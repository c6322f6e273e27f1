"""The output folder's `results.csv`, to which each study adds its rows. No row is ever thrown away."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from study.errors import InputError
from study.plots import FIGURES
from study.results import COLUMNS, read_results, write_results
from study.runs import Run
from study.store import Store
from study.tables import read_table
from study.terminal import note

TABLE = "results.csv"


def _figures(*names: str) -> tuple[str, ...]:
    return tuple(f"{name}.{kind}" for name in names for kind in ("png", "pdf"))


PRODUCTS = {
    "study": (TABLE, "report.md", "findings.csv", "table1.csv", *_figures(*FIGURES, "filters")),
    "sweep": (TABLE, "report.md", "model", "split.csv", *_figures("sweep", "sizes")),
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
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out}: is a file, not a folder")
    try:
        rows = read_results(out / TABLE)
        if rows["run_id"].ne("").all() and rows["split"].eq("sweep").all() == (command == "sweep"):
            return rows
        foreign = True
    except InputError:
        foreign = not any(out.glob("runs/*/result.json")) or _is_of_methods(out / TABLE)  # else it is lost or damaged
    taken = [name for name in PRODUCTS[command] if (out / name).exists()]
    if taken and foreign:
        raise InputError(f"--out {out}: holds a {taken[0]} that this command did not write; choose another")
    return pd.DataFrame(columns=COLUMNS)


def _is_of_methods(table: Path) -> bool:
    """Whether it is that of `adapt` or `benchmark`, which keep runs too."""
    with suppress(InputError):
        return "method" in read_table(table, required=["method"])
    return False


def set_aside(out: Path, command: str = "study") -> None:
    """Move a table of other settings, with its figures and report, into a folder of its own."""
    folder = out / "earlier" / hashlib.sha256((out / TABLE).read_bytes()).hexdigest()[:8]
    folder.mkdir(parents=True, exist_ok=True)
    for name in reversed(PRODUCTS[command]):  # the table last, so a move can be resumed
        if (out / name).exists():
            (out / name).replace(folder / name)
    note(f"{out / TABLE} does not match these settings and data. It is now in {folder}")


def record(out: Path, kept: pd.DataFrame, runs: Iterable[Run], store: Store, dataset: str) -> None:
    """Write the `kept` rows and those of the finished `runs`. With none of either, write nothing."""
    new = {run.id: cells for run in runs if (cells := scored_row(run, store, dataset))}
    rows = [cells for cells in kept.to_dict("records") if cells["run_id"] not in new] + list(new.values())
    if rows:
        write_results(pd.DataFrame(rows), out / TABLE)
