"""The `study` command: data, plan, runs, table, figures."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from study import jobs, ledger, outputs
from study.datasets.cache import Dataset
from study.errors import InputError
from study.estimate import bytes_to_store, require_room, seconds_to_train
from study.plan import plan
from study.plots import figures
from study.plots.filters import draw_filters
from study.presets import EXPERIMENTS, Preset
from study.results import read_results
from study.runner import execute, failures_among, pending, raise_for
from study.runs import Run, grouped
from study.store import Store
from study.terminal import duration, note
from study.workers import Workers


@dataclass
class LayerStudy:
    """One preset's grid on one data set, in one output folder."""

    dataset: Dataset
    preset: Preset
    layers: Sequence[int]
    out: Path

    def __post_init__(self) -> None:
        self.runs = plan(self.dataset, self.preset, self.layers)
        self.store = Store.within(self.out)

    def preview(self, workers: Workers) -> pd.DataFrame:
        """The runs, each `done` or `to do`. Notes the time and disk that are still needed, and writes nothing."""
        todo = pending(self.runs, self.store, set(self._still_valid(ledger.earlier_rows(self.out))["run_id"]))
        summary = self._summary(todo, workers)
        if todo:
            workers.check_access(self.dataset, None)
            seconds, size = seconds_to_train(todo, workers), bytes_to_store(todo, workers.count)
            summary += f" That takes about {duration(seconds)}, and up to {size / 1e6:,.0f} MB in {self.out}."
        note(summary)
        ids = {run.id for run in todo}
        rows = [
            ledger.row(run, self.dataset.name) | {"status": "to do" if run.id in ids else "done"} for run in self.runs
        ]
        return pd.DataFrame(rows).convert_dtypes()

    def run(self, workers: Workers) -> pd.DataFrame:
        """Train what is missing and draw everything. Raises `RunsFailedError` after that, if any run has no score."""
        ledger.earlier_rows(self.out)  # refuse someone else's folder before putting anything in it
        with self.store.leased():
            failures = self.train(workers)
            if (table := self.out / outputs.TABLE).exists():
                self._draw_filters()
                figures(table, self.out)
            raise_for(failures, len(self.runs), self.out)
            return read_results(table)

    def train(self, workers: Workers) -> dict[Run, str]:
        """Bring `results.csv` up to date, in a leased store. Returns why any run has no score."""
        earlier = ledger.earlier_rows(self.out)
        kept = self._still_valid(earlier)
        todo = pending(self.runs, self.store, set(kept["run_id"]))
        if todo:
            workers.check_access(self.dataset, self.store)
            require_room(todo, workers.count, self.out)
        if kept.empty or len(kept) < len(earlier):
            if (self.out / outputs.TABLE).exists():
                note(f"{self.out / outputs.TABLE} does not match these settings and data.")
            outputs.set_aside(self.out, ledger.PRODUCTS["study"])
        note(self._summary(todo, workers))
        record = partial(ledger.record, self.out, kept, self.runs, self.store, self.dataset.name)
        try:
            record()
            failures = execute(grouped(todo, workers.count), jobs.train, self.store, workers, record)
        finally:
            record()
        return failures_among(self.runs, self.store) | failures

    def _still_valid(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows that these settings and data would give again, for any experiment, seed and n."""
        ids = {run.id for run in self.runs}
        if not (others := rows[~rows["run_id"].isin(ids)]).empty:
            preset = self.preset.with_seeds(tuple(int(seed) for seed in others["seed"].dropna().unique()))
            layers = [int(n) for n in others["n"].unique() if n]
            for experiment in EXPERIMENTS:
                with suppress(InputError):  # the data may not allow this experiment
                    ids |= {run.id for run in plan(self.dataset, replace(preset, experiments=(experiment,)), layers)}
        return rows[rows["run_id"].isin(ids)]

    def _summary(self, todo: Sequence[Run], workers: Workers) -> str:
        done, count = len(self.runs) - len(todo), workers.count
        how = f" on {count} worker{'s' * (count > 1)}, precision {self.preset.recipe.precision}" if todo else ""
        return f"{len(self.runs)} runs: {done} done, {len(todo)} to train{how}."

    def _draw_filters(self) -> None:
        """Those of the first base of each task whose weights are at hand."""
        bases: dict[str, Run] = {}
        for run in self.runs:
            if not run.target.images_per_class and self.store.has(run, "weights"):
                bases.setdefault(run.target.name, run)
        filters = {str(run): next(iter(self.store.load(run, "weights").values())).numpy() for run in bases.values()}
        draw_filters(filters, self.out, self.dataset.name)
