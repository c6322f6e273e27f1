"""One side of `deep`: train LeNet from MNIST to USPS, once for each core, on as many images as the steps show."""

import sys
import tempfile
from collections import OrderedDict
from pathlib import Path

import loky
import numpy as np
import torch

from lightning_modules.deep import DEFAULTS, SourceOnlyNet
from lightning_modules.networks.backbones import WIDTH
from study.adaptation.deep_runs import DeepRun, ImageDomains, train_runs, unlabelled
from study.datasets.digits import find_digits
from study.datasets.pictures import Pictures
from study.datasets.tasks import Selection
from study.hardware import hardware
from study.image_features import Backbone
from study.store import Store
from study.workers import open_workers
from tests.speed.harness import answer, start_workers, timed

BATCH, LENET = DEFAULTS["lenet"].batch, Backbone.open("lenet")


def pixels(pictures):
    return torch.from_numpy(LENET.features(pictures.source, None)).view(-1, *LENET.view.shape)


def ours(method, steps, seeds, source, labels, target, figures, precision):
    """What `adapt` does: a run on each core."""
    taught, unseen = (LENET.view.cached(each.source, jobs=2) for each in (source, target))
    sources = (Selection(taught, np.arange(len(labels)), labels),)
    domains = ImageDomains(sources=sources, target=unlabelled(unseen), view=LENET.view)
    chosen = [{"classes": 10, "backbone": "lenet", "steps": steps, "seed": seed} for seed in seeds]
    runs = [DeepRun(method=method, chosen=each, domains=domains, precision=precision) for each in chosen]
    with open_workers() as workers, tempfile.TemporaryDirectory() as folder, (store := Store(Path(folder))).leased():
        start_workers(workers, "study.adaptation.training", type(runs[0].untrained()).__module__)
        with timed(figures, "seconds"):
            assert not train_runs(runs, store, workers)
        figures["seconds_a_run"] = np.mean([store.result(run).seconds for run in runs])
        return [run.trained(store) for run in runs]


def skada(method, steps, seeds, source, labels, target, figures):
    """One run after another on all cores, in float32, with its own optimiser and weights, and no augmentation."""
    from skada import deep

    parts = [SourceOnlyNet(10, seed=seed).build(LENET.view.shape) for seed in seeds]
    networks = [torch.nn.Sequential(OrderedDict(each.named_children())) for each in parts]
    rows = torch.cat([pixels(source)[: len(labels)], pixels(target)]).numpy()
    domain = np.where(np.arange(len(rows)) < len(labels), 1, -1)
    options = {"batch_size": BATCH, "max_epochs": 1, "train_split": None, "verbose": 0}
    if method == "dann":
        options["num_features"] = WIDTH
    build = {"dann": deep.DANN, "dan": deep.DAN, "deepjdot": deep.DeepJDOT}[method]
    with timed(figures, "seconds"):
        for network in networks:
            model = build(network, "bottleneck", **options)
            model.fit(rows, np.r_[labels, domain[len(labels) :]], sample_domain=domain)
            assert len(model.history[-1, "batches"]) == steps
    figures["seconds_a_run"] = figures["seconds"] / len(seeds)
    return [network.eval() for network in networks]


def main():
    data, steps, method, name = Path(sys.argv[1]), int(sys.argv[2]), *sys.argv[3:]
    parts = ("mnist", "train"), ("usps", "train"), ("usps", "test")
    source, target, test = (Pictures.of_digits(find_digits(data, *part)) for part in parts)
    labels, seeds = np.array(source.labels[: steps * BATCH]).astype(np.int64), range(loky.cpu_count())
    given = method, steps, seeds, source, labels, target, (figures := {})
    models = skada(*given) if name == "skada" else ours(*given, hardware().precision if name == "ours" else "32")
    with torch.no_grad():
        hits = [model(pixels(test)).argmax(1).numpy() == np.array(test.labels, int) for model in models]
    answer(figures | {"top1": np.mean(hits)})


if __name__ == "__main__":
    main()
