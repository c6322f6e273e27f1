"""The deep methods of an `adapt` on images: their domains, their runs, and the trained networks."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import loky
import numpy as np

from lightning_modules.deep import Deep, SourceOnlyNet
from lightning_modules.method import Method
from study.adaptation.deep_runs import DeepRun, ImageDomains, train_runs, unlabelled
from study.adaptation.domain import Domain
from study.adaptation.problem import Problem
from study.datasets.cache import Images
from study.datasets.tasks import Selection
from study.hardware import hardware
from study.image_features import Backbone
from study.runs import GivenDonor
from study.store import Store
from study.terminal import note
from study.workers import open_workers


class Networks:
    """Trains all of `methods` at once, or finds them in the store."""

    def __init__(self, methods: Mapping[str, Method], problem: Problem, backbone: Backbone, out: Path) -> None:
        self.store, self.view, self.runs = Store.within(out), backbone.view, {}
        donor = GivenDonor("pretrained", backbone.digest) if backbone.trained else None
        sources = tuple(self._labelled(source, problem) for source in problem.sources)
        self.domains = ImageDomains(sources=sources, target=unlabelled(self._cached(problem.unseen)), view=self.view)
        taught = self.domains
        if problem.labelled:
            examples = self._labelled(problem.labelled, problem)
            taught = replace(taught, sources=(*sources, examples), examples=len(examples))
        with open_workers() as workers, self.store.leased():
            for name, method in methods.items():
                chosen = {**method.hparams, "backbone": backbone.name}
                domains = self.domains if isinstance(method, SourceOnlyNet) else taught
                self.runs[name] = DeepRun(
                    method=name, chosen=chosen, domains=domains, precision=workers.precision, donor=donor
                )
            if donor and not self.store.has(donor, "weights"):
                self.store.save(donor, "weights", backbone.weights)
            if donor and hardware().kind == "cpu":
                note("On a CPU, fine-tuning takes minutes a method. --set backbone=mlp uses fixed features.")
            self.failures = train_runs(list(self.runs.values()), self.store, workers)

    def trained(self, name: str) -> tuple[Deep, float]:
        """The method, and the seconds that it trained for."""
        run = self.runs[name]
        if run in self.failures or not (result := self.store.result(run)):
            raise ValueError(self.failures[run].removeprefix("failed: "))
        return run.trained(self.store), result.seconds

    def _cached(self, domain: Domain) -> Images:
        assert domain.images
        return self.view.cached(domain.images, loky.cpu_count())

    def _labelled(self, domain: Domain, problem: Problem) -> Selection:
        labels = problem.numbered(domain.required_labels())
        return Selection(self._cached(domain), np.arange(len(labels)), labels)[labels >= 0]
