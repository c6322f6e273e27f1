"""One side of `deep`: train LeNet from MNIST to USPS, on as many source images as the steps show once."""

import sys
import tempfile
from collections import OrderedDict
from pathlib import Path

import numpy as np
import torch

from lightning_modules.deep import DEFAULTS, SourceOnlyNet
from lightning_modules.networks.backbones import WIDTH
from study.adaptation.deep_runs import DeepRun, ImageDomains, unlabelled
from study.adaptation.training import train
from study.datasets.digits import find_digits
from study.datasets.pictures import Pictures
from study.datasets.tasks import Selection
from study.hardware import hardware
from study.image_features import Backbone
from study.store import Store
from tests.speed.harness import answer, timed

BATCH, LENET = DEFAULTS["lenet"].batch, Backbone.open("lenet")


def pixels(pictures):
    return torch.from_numpy(LENET.features(pictures.source, None)).view(-1, *LENET.view.shape)


def ours(method, steps, source, labels, target, figures, precision):
    """What a worker of `adapt` does, on its one core."""
    taught, unseen = (LENET.view.cached(each.source, jobs=2) for each in (source, target))
    sources = (Selection(taught, np.arange(len(labels)), labels),)
    domains = ImageDomains(sources=sources, target=unlabelled(unseen), view=LENET.view)
    chosen = {"classes": 10, "backbone": "lenet", "steps": steps}
    run = DeepRun(method=method, chosen=chosen, domains=domains, precision=precision)
    run.untrained().build(LENET.view.shape)  # the first optimiser imports a large part of torch
    with tempfile.TemporaryDirectory() as folder, (store := Store(Path(folder))).leased():
        with timed(figures, "seconds"):
            train(run, store)
        return run.trained(store)


def skada(method, steps, source, labels, target, figures):
    """On all cores, in float32, with its own optimiser and weights, and no augmentation."""
    from skada import deep

    parts = SourceOnlyNet(10).build(LENET.view.shape)
    network = torch.nn.Sequential(OrderedDict(parts.named_children()))
    rows = torch.cat([pixels(source)[: len(labels)], pixels(target)]).numpy()
    domain = np.where(np.arange(len(rows)) < len(labels), 1, -1)
    options = {"batch_size": BATCH, "max_epochs": 1, "train_split": None, "verbose": 0}
    if method == "dann":
        options["num_features"] = WIDTH
    model = {"dann": deep.DANN, "dan": deep.DAN, "deepjdot": deep.DeepJDOT}[method](network, "bottleneck", **options)
    with timed(figures, "seconds"):
        model.fit(rows, np.r_[labels, domain[len(labels) :]], sample_domain=domain)
    assert len(model.history[-1, "batches"]) == steps
    return network.eval()


def main():
    data, steps, method, name = Path(sys.argv[1]), int(sys.argv[2]), *sys.argv[3:]
    parts = ("mnist", "train"), ("usps", "train"), ("usps", "test")
    source, target, test = (Pictures.of_digits(find_digits(data, *part)) for part in parts)
    given = method, steps, source, np.array(source.labels[: steps * BATCH]).astype(np.int64), target, (figures := {})
    model = skada(*given) if name == "skada" else ours(*given, hardware().precision if name == "ours" else "32")
    with torch.no_grad():
        answer(figures | {"top1": (model(pixels(test)).argmax(1).numpy() == np.array(test.labels, int)).mean()})


if __name__ == "__main__":
    main()
