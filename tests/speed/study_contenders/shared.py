"""What every contender is given: the images, the split, the recipe and the grid."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import torch

from study.datasets.archives import as_folder
from study.datasets.imagenet import find_root, list_imagenet
from study.datasets.splits import random_split
from study.hardware import hardware
from study.presets import TINY_IMAGENET

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
LAYERS = range(1, 8)
# (target, donor, n, frozen): a donor of None with n > 0 is random weights
GRID = [("A", None, 0, False), ("B", None, 0, False)] + [
    ("B", donor, n, frozen)
    for donor, frozen in [("B", True), ("B", False), ("A", True), ("A", False), (None, True)]
    for n in LAYERS
]


def settings():
    """The data's path and the recipe, from the command line."""
    data, steps, precision = sys.argv[1:]
    recipe = TINY_IMAGENET.recipe.lasting(int(steps))
    return Path(data), replace(recipe, precision=precision or hardware().precision)


def files(data):
    """For each task and part, its (path, label within the task) pairs."""
    classes, *parts = list_imagenet(find_root(as_folder(data)))
    found = {}
    for task, names in random_split(classes, 0).items():
        number = {classes.index(name): label for label, name in enumerate(names)}
        for part, listing in zip(("train", "val"), parts, strict=True):
            pairs = zip(listing.names, listing.labels.tolist(), strict=True)
            found[task, part] = [(listing.folder / os.fsdecode(n), number[c]) for n, c in pairs if c in number]
    return found


def network_for(recipe, bases, donor, n, frozen):
    """A fresh network with its first n stages copied, and frozen if asked."""
    network = recipe.network(100)
    if donor:
        network[:n].load_state_dict(bases[donor][:n].state_dict())
    if frozen:
        network[:n].requires_grad_(False)
    return network


def freeze_statistics(network, donor, n, frozen):
    """Copied batch norm keeps its statistics. Random frozen stages have none, so theirs go on running."""
    if frozen and donor:
        for module in network[:n].modules():
            if hasattr(module, "running_mean"):
                module.eval()
