"""Runs a benchmark, writes its table, and sets its means beside the published ones."""

from pathlib import Path
from types import ModuleType

import pandas as pd

from study import outputs
from study.tables import write_table

COLUMNS = ["protocol", "method", "source", "target", "accuracy"]

Score = tuple[str, str, str, str, float]  # one trial, in the order of the columns


def run(benchmark: ModuleType, data: Path, out: Path) -> pd.DataFrame:
    """`benchmark` has `scores(data)`, and `PUBLISHED` means by protocol and method."""
    earlier = outputs.earlier_files(out, COLUMNS, lambda _: [])
    outputs.require_free(out, [outputs.TABLE], earlier)
    out.mkdir(parents=True, exist_ok=True)
    trials = pd.DataFrame(benchmark.scores(data), columns=COLUMNS)
    tasks = trials.groupby(COLUMNS[:-1], sort=False, as_index=False).mean().round(5)
    outputs.set_aside(out, earlier)
    write_table(tasks, out / outputs.TABLE)

    means = tasks.groupby(["protocol", "method"], sort=False)[["accuracy"]].mean()
    return means.assign(published=[benchmark.PUBLISHED.get(row, float("nan")) for row in means.index]).reset_index()
