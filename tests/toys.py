"""Tiny networks, recipes and workers, for tests that train."""

from concurrent.futures import Future
from dataclasses import replace
from functools import partial

import torch
from pytorch_lightning import Trainer
from torch.utils.data import DataLoader, TensorDataset

from lightning_modules.networks.small import small_net
from study.datasets.catalogue import open_dataset
from study.layer_study import LayerStudy
from study.presets import SAMPLE

toy_net = partial(small_net, size=8, channels=3, widths=(4, 4, 4, 4, 4, 16, 16), kernel=3, stride=1, dropout=0.25)


def toy_loader(count=24, batch_size=8, classes=3, **options):
    generator = torch.Generator().manual_seed(count)
    labels = torch.arange(count) % classes
    images = torch.randn(count, 3, 8, 8, generator=generator) + labels[:, None, None, None]
    return DataLoader(TensorDataset(images, labels), batch_size, **options)


def trainer(**options):
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    return Trainer(**quiet | {"accelerator": "cpu"} | options)


def same(first, second):
    """Whether two modules hold the same parameters and buffers, bit for bit."""
    pairs = zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def quick_preset(steps=6, **changes):
    """The sample's first random split, for a few small steps."""
    recipe = replace(SAMPLE.recipe.lasting(steps), batch_size=32)
    return replace(SAMPLE.with_seeds((0,)), **{"recipe": recipe, "experiments": ("similar",)} | changes)


def quick_study(out, layers=(3,), preset=None):
    return LayerStudy(open_dataset("sample", None, 28, 1), preset or quick_preset(), layers, out)


class InProcess:
    """Workers that do each job at once, in the test's own process, and remember the groups that they were given."""

    count, precision, decoders = 1, "32", 0

    def __init__(self):
        self.groups = []

    @property
    def trained(self):
        return [run for group in self.groups for run in group]

    def submit(self, function, group, *args):
        self.groups.append(group)
        future = Future()
        try:
            future.set_result(function(group, *args))
        except Exception as error:
            future.set_exception(error)
        return future

    def check_access(self, dataset, store):
        pass

    def close(self):
        pass


def train(grid):
    """Run a study without its figures. Returns the failures, and the runs that were trained."""
    workers = InProcess()
    with grid.store.leased():
        return grid.train(workers), workers.trained
