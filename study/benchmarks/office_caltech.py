"""Office-Caltech10 with SURF features: the 12 ordered pairs of four domains, classified by 1-NN."""

from collections.abc import Iterator
from itertools import combinations, permutations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lightning_modules.geometric.rank_of_domain import rank_of_domain
from lightning_modules.linalg import nearest
from lightning_modules.method import Domains, Method, fit
from lightning_modules.registry import method_class
from study.adaptation.arrays import read_arrays
from study.benchmarks.report import Score
from study.datasets.archives import as_folder
from study.errors import InputError
from study.terminal import note, progress

FILES = {"caltech": "Caltech10", "amazon": "amazon", "webcam": "webcam", "dslr": "dslr"}
PUBLISHED_ORDER = "C-A < W-D < A-W < C-W < C-D < A-D"


class Protocol(NamedTuple):
    trials: int
    per_class: dict[str, int] | None  # labelled images, by source domain; None for all


class Entry(NamedTuple):
    protocol: str
    name: str
    published: float | None
    settings: dict[str, Any]
    whole_source: bool = False  # aligned on the whole domain, so that only the classifier sees the sample


PROTOCOLS = {
    "full-source": Protocol(1, None),
    "gong": Protocol(20, {"caltech": 20, "amazon": 20, "webcam": 8, "dslr": 8}),
    "courty": Protocol(10, {"caltech": 20, "amazon": 20, "webcam": 20, "dslr": 8}),
}
ENTRIES = (
    Entry("full-source", "source-only", 0.314, {}),
    Entry("full-source", "tca", 0.462, {"dimensions": 30, "unit_rows": True}),
    Entry("gong", "source-only", 0.258, {}),
    Entry("gong", "sgf", 0.357, {"dimensions": 30}, whole_source=True),
    Entry("gong", "gfk", 0.398, {"dimensions": 30}, whole_source=True),
    Entry("gong", "gfk-auto", None, {"dimensions": "auto"}, whole_source=True),
    Entry("gong", "gfk-pls", 0.425, {"dimensions": 20, "basis": "pls"}),
    Entry("gong", "sa", 0.442, {"dimensions": 30}, whole_source=True),
    Entry("courty", "source-only", 0.270, {}),
    Entry("courty", "ot-exact", 0.344, {}),
    Entry("courty", "ot-sinkhorn", 0.398, {"scale": "max", "reg": 0.1}),
    Entry("courty", "ot-lpl1", 0.442, {"scale": "max", "reg": 0.1, "eta": 0.1}),
    Entry("courty", "ot-group-lasso", 0.457, {"scale": "max", "reg": 0.03, "eta": 1.0}),
)
PUBLISHED = {(entry.protocol, entry.name): entry.published for entry in ENTRIES if entry.published}


def read_domains(data: Path) -> dict[str, tuple[Tensor, Tensor]]:
    """Each domain's rows, divided by their sums and z-scored, and its class numbers."""
    files = {path.name.lower(): path for path in sorted(as_folder(data).rglob("*.mat"))}
    domains = {}
    for name, stem in FILES.items():
        if not (path := files.get(f"{stem}_SURF_L10.mat".lower())):
            raise InputError(f"{data}: no {stem}_SURF_L10.mat in it")
        domain = read_arrays(path).domain()
        rows = F.normalize(torch.from_numpy(domain.rows), p=1)
        labels = np.unique(domain.required_labels(), return_inverse=True)[1]
        domains[name] = (rows - rows.mean(0)) / rows.std(0).clamp(min=1e-12), torch.from_numpy(labels)
    return domains


def ranking(domains: dict[str, tuple[Tensor, Tensor]]) -> str:
    """The pairs of domains by Rank of Domain, written as `PUBLISHED_ORDER` is."""
    pairs = sorted(combinations(domains, 2), key=lambda pair: rank_of_domain(domains[pair[0]][0], domains[pair[1]][0]))
    return " < ".join(f"{one[0]}-{other[0]}".upper() for one, other in pairs)


def scores(data: Path) -> Iterator[Score]:
    domains = read_domains(data)
    note(f"Rank of Domain: {ranking(domains)}")
    note(f"     published: {PUBLISHED_ORDER}")
    tasks = [(entry, *pair) for entry in ENTRIES for pair in permutations(domains, 2)]
    with progress("Office-Caltech10", len(tasks)) as update:
        for done, (entry, source, target) in enumerate(tasks):
            update(done, entry.name)
            (rows, labels), (goal, truth) = domains[source], domains[target]
            samples = _samples(PROTOCOLS[entry.protocol], source, labels)
            for predictions in _trials(entry, Domains(rows, labels, goal), samples):
                yield entry.protocol, entry.name, source, target, float((predictions == truth).double().mean())


def _samples(protocol: Protocol, source: str, labels: Tensor) -> Iterator[np.ndarray]:
    """Each trial's labelled rows. All the methods of a protocol get the same ones."""
    members = [np.flatnonzero(labels == label) for label in labels.unique()]
    most = protocol.per_class[source] if protocol.per_class else None
    for trial in range(protocol.trials):
        generator = np.random.default_rng(trial)
        yield np.concatenate([generator.permutation(rows)[:most] for rows in members])


def _trials(entry: Entry, whole: Domains, samples: Iterator[np.ndarray]) -> Iterator[Tensor]:
    def fitted(domains: Domains) -> Method:
        kind = method_class(entry.name.removesuffix("-auto").removesuffix("-pls"))
        return fit(kind(int(whole.source_labels.max()) + 1, **entry.settings | {"classifier": "nearest"}), domains)

    if entry.whole_source and (moved := fitted(whole).embedded(whole.source, whole.target)):
        yield from (whole.source_labels[rows][nearest(moved[1], moved[0][rows])] for rows in samples)
    else:
        drawn = (Domains(whole.source[rows], whole.source_labels[rows], whole.target) for rows in samples)
        yield from (fitted(domains)(whole.target).argmax(1) for domains in drawn)
