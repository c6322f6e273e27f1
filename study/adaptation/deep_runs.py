"""Deep methods on images, as runs: they go through the study's queue, workers and store, and so they resume."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lightning_modules.deep import Deep
from lightning_modules.linalg import sample
from lightning_modules.registry import method_class
from study.datasets.augment import central, shown
from study.datasets.cache import Images
from study.datasets.pairs import pixels_at
from study.datasets.tasks import Selection
from study.datasets.views import View
from study.garbage import collected
from study.runner import execute, failures_among, pending
from study.runs import GivenDonor, Stored
from study.store import Store
from study.terminal import note
from study.workers import Workers

DEEP_VERSION = 3  # raise it with any change to what a deep method computes


@dataclass(frozen=True, kw_only=True, eq=False)
class ImageDomains:
    """All that a run may learn from. The target's labels are never in here."""

    sources: tuple[Selection, ...]
    target: Selection
    view: View
    examples: int = 0  # how many images, at the end of the sources, are labelled ones of the target

    @property
    def rows(self) -> int:
        """Those of the larger domain, without the examples."""
        return max(sum(map(len, self.sources)) - self.examples, len(self.target))

    @torch.no_grad()
    def embedded(self, method: Deep, most: int) -> tuple[Tensor, Tensor, Tensor]:
        """For up to `most` images of each domain: the source's features, its labels, and the target's features."""
        labels = torch.from_numpy(np.concatenate([source.labels for source in self.sources]))
        sources, targets = (sample(torch.arange(count), most) for count in (len(labels), len(self.target)))

        def features(embed: Any, parts: Sequence[Selection], positions: Tensor) -> Tensor:
            chunks = (pixels_at(parts, chunk.numpy()) for chunk in positions.split(self.view.batch_size))
            return torch.cat([embed(shown(central(chunk, self.view), self.view)) for chunk in chunks])

        source = features(method.embed_source, self.sources, sources)
        return source, labels[sources], features(method.embed_target, [self.target], targets)


def unlabelled(images: Images) -> Selection:
    """In the order of their pixels' digests, since that of their paths would depend on their class folders."""
    order = np.argsort(images.digests, kind="stable")
    return Selection(images, order, np.zeros_like(order))


@dataclass(frozen=True, kw_only=True, eq=False)
class DeepRun(Stored):
    method: str
    chosen: dict[str, Any]  # the method's arguments, with its classes and backbone
    domains: ImageDomains
    precision: str
    donor: GivenDonor | None = None

    @cached_property
    def settings(self) -> dict[str, Any]:
        method, domains = self.untrained(), self.domains
        return {
            "version": DEEP_VERSION,
            "method": self.method,
            "settings": dict(method.hparams) | method.recipe_for(domains.view.shape)._asdict(),
            "view": asdict(domains.view),
            "precision": self.precision,
            "donor": self.donor and self.donor.id,
            "data": [part.fingerprint for part in (*domains.sources, domains.target)],
            "examples": domains.examples,
        }

    @property
    def files(self) -> tuple[str, ...]:
        return ("weights",)

    @property
    def steps(self) -> int:
        return self.settings["settings"]["steps"]

    @property
    def cost(self) -> float:
        return self.steps

    def untrained(self) -> Deep:
        method = method_class(self.method)(**self.chosen)
        assert isinstance(method, Deep)
        return method.plan_for(self.domains.view.shape, self.domains.rows)

    def trained(self, store: Store) -> Deep:
        method = self.untrained()
        method.load_state_dict(store.load(self, "weights"))
        method.conclude()
        return method.eval().requires_grad_(False)

    def __str__(self) -> str:
        return self.method


def train_runs(runs: Sequence[DeepRun], store: Store, workers: Workers) -> dict[DeepRun, str]:
    """Fill a leased store. Returns why any run has no model."""
    todo = pending(runs, store)
    note(f"{len(runs)} networks: {len(runs) - len(todo)} done, {len(todo)} to train.")
    return failures_among(runs, store) | execute([(run,) for run in todo], _job, store, workers)


def _job(group: tuple[DeepRun], store: Store, _decoders: int) -> None:
    from study.adaptation import training

    with collected():
        training.train(group[0], store)
