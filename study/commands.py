"""The commands as Python functions. Each checks its options first, and only then imports what it needs."""

from __future__ import annotations  # or `inspect.signature` would need the names that only type checkers import

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from study import options
from study.errors import InputError
from study.invocation import command
from study.locations import Location, as_path, existing

if TYPE_CHECKING:
    from pandas import DataFrame
    from torch import nn


@command()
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
    data = existing(data)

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


@command()
def sweep(
    target: Location,
    *,
    out: Location,
    source: Location | None = None,
    weights: Location | None = None,
    model: str | nn.Module = "resnet18",
    cuts: Sequence[str] | None = None,
    layers: Sequence[int | str] | None = None,
    seeds: Sequence[int] = (0,),
    images_per_class: Sequence[int] | None = None,
    epochs: float | None = None,
    size: int | None = None,
    mirror: bool = False,
    margin: float = 2.0,
    controls: bool = False,
    precision: str | int | None = None,
    jobs: int | None = None,
) -> DataFrame:
    """Find which stages of `model` to keep, freeze or fine-tune for the class folders in `target`.

    The donor is trained on `source`, or is `weights`: a file, or "pretrained" (the default; a module's own weights).
    Writes the table, figures, report and recommended model to `out`, and returns the table.
    """
    if source and weights:
        raise InputError("--source and --weights each name a donor; give one of them")
    target, source = existing(target), existing(source)
    if any(as_path(out).resolve().is_relative_to(folder.resolve()) for folder in (target, source) if folder):
        raise InputError(f"--out {out}: lies among the images, where its figures would be taken for a class")
    weights = None if str(weights).lower() == "pretrained" else existing(weights)
    seeds = options.within("--seeds", seeds, 0, options.MAX_SEED)
    sizes = None if images_per_class is None else options.within("--images-per-class", images_per_class, 1, 10**9)
    precision = options.choose_precision(precision)
    options.within("--size", [size or 1], 1, options.MAX_SIZE)
    for option, value in (("--epochs", epochs), ("--size", size), ("--margin", margin), ("--jobs", jobs)):
        options.require_positive(option, value)

    from study.sweeps.job import Settings, Sweep
    from study.sweeps.subject import Subject
    from study.workers import open_workers

    subject = Subject.of(model, cuts).sized(size, from_scratch=bool(source))
    with open_workers(jobs) as workers:
        settings = Settings(
            layers=options.choose_stages(layers, subject.stages),
            seeds=seeds,
            sizes=sizes,
            epochs=epochs,
            controls=controls,
            mirror=mirror,
            margin=margin,
            precision=precision or workers.precision,
        )
        return Sweep(subject, target, source, weights, settings).run(as_path(out), workers)


@command()
def predict(
    model: Location, input: Location, *, out: Location | None = None, module: nn.Module | None = None
) -> DataFrame:
    """Label `input` with a model that `sweep` or `adapt` saved: `item, prediction`, then class scores.

    A model that was swept as your own `nn.Module` needs an instance of it as `module`.
    """
    model, input = existing(model), existing(input)
    model = model / "model" if model.is_dir() else model
    from study import labelling, outputs
    from study.tables import write_table

    if out and as_path(out).resolve() == input.resolve():
        raise InputError(f"--out {out}: is the input, which would be lost; choose another file")
    if out:
        outputs.require_replaceable(as_path(out), labelling.COLUMNS)
    from study.prediction import predictions

    table = predictions(model, input, module)
    if out:
        write_table(table, as_path(out))
    return table


@command()
def figures(results: Location, out: Location) -> DataFrame:
    """Draw the figures, findings and report of a results table into `out`.

    Returns a study's findings, or a sweep's choices.
    """
    existing(results)
    from study import plots

    return plots.figures(as_path(results), as_path(out))


@command()
def splits(data: Location | None = None, *, out: Location) -> DataFrame:
    """Write each class's side of the four random splits, and its kind: for the classes of `data`, else all 1000."""
    data = existing(data)
    from study.datasets import split_table

    return split_table.splits(data, as_path(out))


def study_folder(preset: str, out: Location | None) -> Path:
    return as_path(out) if out else Path("out", preset.lower())
