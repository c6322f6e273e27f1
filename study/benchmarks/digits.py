"""The deep methods between MNIST, USPS and SVHN: LeNet, the full training sets, and the target's test set to score."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import loky
import numpy as np
import pandas as pd

from study import outputs
from study.adaptation.deep_runs import DeepRun, ImageDomains, train_runs, unlabelled
from study.adaptation.gaps import SHOWN_ROWS, embedding_of
from study.datasets.archives import as_folder
from study.datasets.digits import FILES, download_digits, find_digits
from study.datasets.pictures import Pictures
from study.datasets.tasks import Selection
from study.errors import InputError
from study.image_features import LENET, Backbone
from study.inference import outputs as scores_of
from study.plots.domains import draw_domains
from study.plots.style import files_of
from study.runner import raise_for
from study.store import Store
from study.tables import write_table
from study.terminal import note, progress
from study.workers import open_workers

COLUMNS = ["method", "source", "target", "seed", "accuracy"]
PAIRS = (("mnist", "usps"), ("usps", "mnist"), ("svhn", "mnist"))
DIGITS = tuple("0123456789")


class Entry(NamedTuple):
    method: str
    settings: Mapping[str, Any] = {}
    published: Sequence[float] = (np.nan,) * len(PAIRS)


ENTRIES = {
    "source-only": Entry("source-only-net", published=(0.752, 0.571, 0.601)),
    "ddc": Entry("ddc"),
    "dan": Entry("dan"),
    "jan": Entry("jan"),
    "dann": Entry("dann", published=(0.771, 0.730, 0.739)),
    "adda": Entry("adda", published=(0.894, 0.901, 0.760)),
    "adversarial-mapping": Entry("adversarial-mapping"),
    "deepjdot": Entry("deepjdot", published=(0.957, 0.964, 0.967)),
    "tpn": Entry("tpn", published=(0.921, 0.941, 0.930)),
    "tpn-class-level-only": Entry("tpn", {"beta": 0}),
    "tpn-sample-level-only": Entry("tpn", {"alpha": 0}),
    "tpn-neither": Entry("tpn", {"alpha": 0, "beta": 0}),
}
PICTURES = files_of(*map("-".join, PAIRS))


def run(data: Path | None, out: Path, seeds: Sequence[int] = (0, 1, 2), **settings: Any) -> pd.DataFrame:
    """Write `results.csv` and a picture for each pair. Returns the means and spreads beside the published values."""
    earlier = outputs.earlier_files(out, COLUMNS, lambda _: PICTURES)
    outputs.require_free(out, [outputs.TABLE, *PICTURES], earlier)
    sets, view = _read(data), Backbone.open(LENET).view

    def domains(source: str, target: str) -> ImageDomains:
        taught, unseen = (view.cached(sets[name, "train"].source, loky.cpu_count()) for name in (source, target))
        labels = _digits(sets[source, "train"])
        selection = Selection(taught, np.arange(len(labels)), labels)
        return ImageDomains(sources=(selection,), target=unlabelled(unseen), view=view)

    pairs, store = {pair: domains(*pair) for pair in PAIRS if (pair[0], "train") in sets}, Store.within(out)
    with open_workers() as workers, store.leased():
        runs = {
            (name, *pair, seed): DeepRun(
                method=entry.method,
                chosen={"classes": len(DIGITS), "backbone": LENET, "seed": seed, **entry.settings, **settings},
                domains=pairs[pair],
                precision=workers.precision,
            )
            for pair in pairs
            for name, entry in ENTRIES.items()
            for seed in seeds
        }
        failures = train_runs(list(runs.values()), store, workers)
        done = {key: run for key, run in runs.items() if run not in failures}
        table = _scored(done, sets, store)
        outputs.set_aside(out, earlier)
        write_table(table, out / outputs.TABLE)
        for pair in pairs:
            shown = {name: done[key] for name in ENTRIES if (key := (name, *pair, seeds[0])) in done}
            views = {
                name: embedding_of(*run.domains.embedded(run.trained(store), SHOWN_ROWS)) for name, run in shown.items()
            }
            if views:
                draw_domains(views, DIGITS, out / "-".join(pair))
    raise_for(failures, len(runs), out)
    return _summary(table)


def _read(data: Path | None) -> dict[tuple[str, str], Pictures]:
    """Each set's parts. Without `data`, MNIST and USPS are downloaded. SVHN is only ever a source."""
    folder, sets = data and as_folder(data), {}
    for name in ("mnist", "usps"):
        for part in FILES[name]:
            if not (file := find_digits(folder, name, part) if folder else download_digits(name, part)):
                raise InputError(f"--data {data}: holds no {FILES[name][part]}")
            sets[name, part] = Pictures.of_digits(file)
    try:
        if not (folder and (file := find_digits(folder, "svhn", "train"))):
            raise InputError(f"it needs {FILES['svhn']['train']} in --data")
        sets["svhn", "train"] = Pictures.of_digits(file)
    except InputError as error:
        note(f"SVHN to MNIST is left out: {error}")
    return sets


def _digits(pictures: Pictures) -> np.ndarray:
    return np.array(pictures.labels).astype(np.int64)


def _scored(
    runs: Mapping[tuple[str, str, str, int], DeepRun], sets: Mapping[tuple[str, str], Pictures], store: Store
) -> pd.DataFrame:
    rows: list[tuple] = []
    with progress("Scoring", len(runs)) as update:
        for key, run in runs.items():
            test = sets[key[2], "test"]
            guesses = scores_of(run.trained(store), test.source, run.domains.view, jobs=1).argmax(1).numpy()
            rows.append((*key, (guesses == _digits(test)).mean().round(5)))
            update(len(rows))
    return pd.DataFrame(rows, columns=COLUMNS)


def _summary(table: pd.DataFrame) -> pd.DataFrame:
    seeds = table.groupby(["source", "target", "method"], sort=False)["accuracy"]
    means = seeds.agg(accuracy="mean", deviation="std")
    published = [ENTRIES[name].published[PAIRS.index((source, target))] for source, target, name in means.index]
    return means.assign(published=published).reset_index()
