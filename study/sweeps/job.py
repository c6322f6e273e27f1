"""The `sweep` command: the study's plan, runner and store on a user's task, then the choice and its model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import loky
import numpy as np
import pandas as pd

from lightning_modules.networks.layers import running_norms
from lightning_modules.solver import RelativeSolver, Solver
from study import jobs, ledger, outputs
from study.datasets.decode import with_one_error
from study.datasets.folders import list_folder
from study.datasets.tasks import Selection, Task
from study.errors import InputError
from study.estimate import require_room
from study.plan import base, cut
from study.plots import figures
from study.recipe import Recipe
from study.results import formatted
from study.runner import execute, failures_among, pending, raise_for
from study.runs import GivenDonor, Run, grouped
from study.store import Store
from study.sweeps.subject import Subject
from study.sweeps.table import tabulate, whole_choices
from study.tables import encoded, write_table
from study.terminal import note
from study.workers import Workers

BATCH_SIZE = 16
# The steps are the least that a run takes; it takes more if it needs them for the epochs.
GIVEN_DONOR = RelativeSolver(steps=200, rate=1e-3, copied_rate=3, head_rate=3, weight_decay=0.01), 2
TRAINED_DONOR = Solver(steps=600, adam=True, rate=1e-3, head_rate=3, weight_decay=0.05), 10
SHARE_WITHOUT_BATCH_NORM = 0.003  # batch norm absorbs much of a large step; a ViT forgets what it knew


@dataclass(frozen=True, kw_only=True)
class Settings:
    layers: Sequence[int]
    seeds: Sequence[int]
    sizes: Sequence[int] | None
    epochs: float | None
    controls: bool
    mirror: bool
    margin: float
    precision: str


class Sweep:
    def __init__(
        self, subject: Subject, target: Path, source: Path | None, weights: str | Path | None, settings: Settings
    ) -> None:
        self.subject, self.settings, self.cores = subject, settings, loky.cpu_count()
        self.folder = list_folder(target)
        source_folder = list_folder(source) if source else None
        self.given = None if source else subject.donor(weights)
        folders = filter(None, [self.folder, source_folder])
        images = with_one_error(lambda folder: folder.cache(subject.view, self.cores), folders)
        self.parts = self.folder.divide(images[0])
        self.target = _task("target", self.folder.classes, self.parts)
        self.source = None
        if source_folder:
            parts = source_folder.divide(images[1], ("train", "val"))
            parts["train"] = _less_copies(parts["train"], [self.parts["val"], self.parts["test"]], source_folder.root)
            self.source = _task("source", source_folder.classes, parts)
        self.runs = list({run.id: run for run in self._plan()}.values())

    def run(self, out: Path, workers: Workers) -> pd.DataFrame:
        """Train what is missing, choose, and write the table, the model, the figures and the report."""
        store = Store.within(out)
        ledger.earlier_rows(out, "sweep")
        with store.leased():
            failures = self.train(store, out, workers)
            workers.close()  # before this process loads a model of its own
            done = whole_choices(self.runs, failures)
            if any(run.keep and run.donor for run in done):  # or there is nothing to weigh against training afresh
                self._publish(done, store, out)
            raise_for(failures, len(self.runs), out)
            return ledger.earlier_rows(out, "sweep")

    def train(self, store: Store, out: Path, workers: Workers) -> dict[Run, str]:
        """Fill a leased store. Returns why any run has no score."""
        if self.given and not store.has(self.given[0], "weights"):
            store.save(self.given[0], "weights", self.given[1])
        todo = pending(self.runs, store)
        require_room(todo, workers.count, out)
        counts = ", ".join(f"{len(part):,} {name}" for name, part in self.parts.items())
        note(f"{len(self.target.classes)} classes; images: {counts}. {len(todo)} of {len(self.runs)} runs to train.")
        return failures_among(self.runs, store) | execute(grouped(todo, workers.count), jobs.train, store, workers)

    def _plan(self) -> Iterator[Run]:
        recipe, settings = self._recipe(self.target), self.settings
        full = int(np.bincount(self.target.train.labels).max())
        for seed in settings.seeds:
            donor: Run | GivenDonor
            if self.source:
                yield (donor := base(self.source, seed, self._recipe(self.source)))
            else:
                assert self.given
                donor = self.given[0]
            sizes = sorted({min(size, full) for size in settings.sizes or ()})
            for task in [self.target.reduced(size, seed) for size in sizes] or [self.target]:
                own = base(task, seed, recipe)
                runs = [own, *cut(own, "AnB", donor, settings.layers), *cut(own, "AnB+", donor, settings.layers)]
                yield from (replace(run, keep=True) for run in runs)
                if settings.controls or self.source:
                    for treatment, giver in (("BnB", own), ("BnB+", own), ("random-weights", None)):
                        yield from cut(own, treatment, giver, settings.layers)

    def _recipe(self, task: Task) -> Recipe:
        solver, epochs = TRAINED_DONOR if self.source else GIVEN_DONOR
        if isinstance(solver, RelativeSolver) and not running_norms(self.subject.network(2)):
            solver = replace(solver, share=SHARE_WITHOUT_BATCH_NORM)
        chosen = self.settings.epochs
        images = chosen * len(task.train) if chosen else max(solver.steps * BATCH_SIZE, epochs * len(task.train))
        return Recipe(
            network=self.subject.network,
            preprocessing=self.subject.view.preprocessing(self.settings.mirror),
            solver=solver,
            batch_size=BATCH_SIZE,
            precision=self.settings.precision,
        ).lasting(images / BATCH_SIZE)

    def _publish(self, runs: list[Run], store: Store, out: Path) -> None:
        table = tabulate(runs, store, self.subject, self.folder.root.name, self.settings.margin)
        table["left_out"] = len(self.runs) - len(runs)
        if self.source:  # the published weights that the name's tag stands for played no part
            table["network"] = self.subject.name.partition(".")[0]
        picks = table[table["recommended"].eq("yes")].drop_duplicates("images_per_class")  # the first seed's
        held_out = np.array(self.folder.items)[self.parts["test"].indices].tolist()
        truth = np.array(self.target.classes)[self.parts["test"].labels]
        for index in picks.sort_values("images_per_class").index:  # so that `model` is left as the largest size's
            model = self.subject.trained(store.load(runs[index], "weights"), self.target.classes)
            guesses = model.predict(self.folder.root, held_out, self.cores)["prediction"]
            table.loc[index, ["test_top1", "test_images"]] = round((guesses == truth).mean(), 5), len(truth)

        tables = {
            out / outputs.TABLE: formatted(table.astype({"test_images": "Int64"})),
            out / "split.csv": self._split(),
        }
        if not all(path.is_file() and path.read_bytes() == encoded(each) for path, each in tables.items()):
            outputs.set_aside(out, ledger.PRODUCTS["sweep"])
        for path, each in tables.items():
            write_table(each, path)
        model.save(out / "model")
        figures(out / outputs.TABLE, out)

    def _split(self) -> pd.DataFrame:
        table = pd.DataFrame({"item": self.folder.items, "part": "left out"})
        table.insert(1, "label", np.array(self.folder.classes)[self.folder.listing.labels])
        for name, part in self.parts.items():
            table.loc[part.indices, "part"] = name
        return table


def _task(name: str, classes: tuple[str, ...], parts: dict[str, Selection]) -> Task:
    return Task(split="sweep", name=name, classes=classes, train=parts["train"], val=parts["val"])


def _less_copies(train: Selection, held_out: list[Selection], origin: Path) -> Selection:
    """A donor must not have seen the images that its recipients are scored on."""
    scored = np.concatenate([part.images.digests[part.indices] for part in held_out])
    copies = np.isin(train.images.digests[train.indices], scored)
    if copies.all():
        raise InputError(f"{origin}: every training image is a copy of one that the target is scored on")
    if copies.any():
        note(f"{origin}: left out {copies.sum()} images that are copies of ones that the target is scored on")
    return train[~copies]
