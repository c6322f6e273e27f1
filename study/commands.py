"""The commands as Python functions. Each checks its options first, and only then imports what it needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from study import options
from study.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

Location = str | Path


def study(
    preset: str = "sample",
    *,
    data: Location | None = None,
    out: Location | None = None,
    experiments: Sequence[str] | None = None,
    seeds: Sequence[int] | None = None,
    layers: Sequence[int] | None = None,
    epochs: float | None = None,
    precision: str | int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    dry_run: bool = False,
) -> DataFrame:
    """Train the layer-transfer grid, and write its table, figures and report to `out` (default: `out/<preset>`).

    Returns the table. With `dry_run`, returns the runs and their status, and trains nothing.
    """
    chosen = options.choose_preset(preset, experiments, seeds)
    layers = options.choose_layers(layers, chosen.recipe.network.stages)
    precision = options.choose_precision(precision)
    options.require_positive("--epochs", epochs)
    options.require_positive("--jobs", jobs)
    data = _existing(data)

    import loky

    from study.datasets.catalogue import open_dataset
    from study.layer_study import LayerStudy
    from study.workers import open_workers

    with open_workers(jobs, scheduler) as workers:
        dataset = open_dataset(chosen.dataset, data, chosen.recipe.preprocessing.side, jobs or loky.cpu_count())
        chosen = replace(chosen, recipe=replace(chosen.recipe, precision=precision or workers.precision))
        if epochs:
            chosen = chosen.with_epochs(epochs, len(dataset.train))
        grid = LayerStudy(dataset, chosen, layers, study_folder(preset, out))
        return grid.preview(workers) if dry_run else grid.run(workers)


def figures(results: Location, out: Location) -> DataFrame:
    """Draw the figures, findings and report of a results table into `out`. Returns the findings."""
    _existing(results)
    from study import plots

    return plots.figures(_path(results), _path(out))


def splits(data: Location | None = None, *, out: Location) -> DataFrame:
    """Write each class's side of the four random splits, and its kind: for the classes of `data`, else all 1000."""
    data = _existing(data)
    from study.datasets import split_table

    return split_table.splits(data, _path(out))


def study_folder(preset: str, out: Location | None) -> Path:
    return _path(out) if out else Path("out", preset.lower())


def _path(location: Location) -> Path:
    return Path(location).expanduser()


def _existing(location: Location | None) -> Path | None:
    if location and not _path(location).exists():
        raise InputError(f"{location}: no such file or folder")
    return _path(location) if location else None
