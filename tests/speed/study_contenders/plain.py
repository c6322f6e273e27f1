"""From the Lightning tutorial: ImageFolder, torchvision transforms, float32, one run after another."""

import logging
import os
import tempfile
import time
import warnings
from itertools import islice
from pathlib import Path

import pytorch_lightning as pl
import torch
from torch.nn import functional as F
from torch.utils.data import DataLoader
from torchvision import transforms as T
from torchvision.datasets import ImageFolder

from tests.speed.harness import answer, seconds_since_start, timed
from tests.speed.study_contenders import shared


class Classifier(pl.LightningModule):
    def __init__(self, network, solver):
        super().__init__()
        self.network, self.solver = network, solver

    def training_step(self, batch):
        images, labels = batch
        loss = F.cross_entropy(self.network(images), labels)
        self.log("train_loss", loss)
        return loss

    def validation_step(self, batch):
        images, labels = batch
        self.log("top1", (self.network(images).argmax(1) == labels).float().mean())

    def configure_optimizers(self):
        solver, moving = self.solver, [p for p in self.parameters() if p.requires_grad]
        optimizer = torch.optim.SGD(
            moving, solver.rate, momentum=solver.momentum, nesterov=solver.nesterov, weight_decay=solver.weight_decay
        )
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, solver.rate_factor)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]


def image_folders(data, recipe, scratch):
    """ImageFolder wants a folder for each class of each task, so link the files into some."""
    crop, scale = recipe.preprocessing.crop, [T.ToTensor(), T.Normalize([128 / 255] * 3, [64 / 255] * 3)]
    views = {"train": [T.RandomCrop(crop), T.RandomHorizontalFlip()], "val": [T.CenterCrop(crop)]}
    folders = {}
    for (task, part), pairs in shared.files(data).items():
        for path, label in pairs:
            link = scratch / task / part / f"{label:03}" / path.name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
        folders[task, part] = ImageFolder(scratch / task / part, T.Compose(views[part] + scale))
    return folders


def loader(images, recipe, workers, shuffle):
    return DataLoader(images, recipe.batch_size, shuffle=shuffle, num_workers=workers, persistent_workers=workers > 0)


def best_workers(images, recipe, network, batches):
    """By the better of two trials of each count."""
    network.to(shared.DEVICE)

    def seconds(workers):
        stream = iter(loader(images, recipe, workers, True))
        next(stream)
        start = time.perf_counter()
        for x, labels in islice(stream, batches):
            F.cross_entropy(network(x.to(shared.DEVICE)), labels.to(shared.DEVICE)).backward()
        return time.perf_counter() - start

    return min(2 * sorted({0, 1, 2, min(os.cpu_count(), 8), os.cpu_count()}), key=seconds)


def fit_and_score(model, train, val, callbacks=()):
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    trainer = pl.Trainer(max_steps=model.solver.steps, callbacks=list(callbacks), **quiet)
    trainer.fit(model, train)
    return trainer.validate(model, val, verbose=False)[0]["top1"]


def main():
    data, recipe = shared.settings()
    figures = {"import_seconds": seconds_since_start()}
    with tempfile.TemporaryDirectory() as scratch:
        with timed(figures, "prepare_seconds"):
            folders = image_folders(data, recipe, Path(scratch))
            typical = shared.network_for(recipe, {}, None, 3, True)
            workers = figures["num_workers"] = best_workers(folders["B", "train"], recipe, typical, batches=30)
        with timed(figures, "seconds"):
            loaders = {key: loader(images, recipe, workers, key[1] == "train") for key, images in folders.items()}
            bases, scores = {}, []
            for target, *cut in shared.GRID:
                network = shared.network_for(recipe, bases, *cut)
                shared.freeze_statistics(network, *cut)
                model = Classifier(network, recipe.solver)
                scores.append(fit_and_score(model, loaders[target, "train"], loaders[target, "val"]))
                bases.setdefault(target, network)
    answer(figures | {"mean_top1": sum(scores) / len(scores)})


if __name__ == "__main__":
    main()
