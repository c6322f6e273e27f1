"""`make bench CASE=overhead`: a whole base run, against the bare forward and backward pass on a fixed batch."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import torch
from torch.nn import functional as F

from study.datasets.catalogue import open_dataset
from study.hardware import claim_device, hardware
from study.plan import plan
from study.presets import TINY_IMAGENET
from study.store import Store
from study.training import module_for, train
from tests.speed.harness import case_parser, compare


def bare(run):
    recipe, network = run.recipe, module_for(run, None).network
    dtype = torch.bfloat16 if recipe.precision == "bf16" else torch.float32
    images = torch.randn(recipe.batch_size, 3, recipe.preprocessing.crop, recipe.preprocessing.crop)
    images = images.to(dtype, memory_format=torch.channels_last)
    labels = torch.randint(len(run.target.classes), (recipe.batch_size,))
    start = time.perf_counter()
    for _ in range(recipe.solver.steps):
        with torch.autocast("cpu", enabled=recipe.precision == "bf16"):
            loss = F.cross_entropy(network(images), labels)
        loss.backward()
        network.zero_grad()
    return {"seconds": time.perf_counter() - start}


def ours(run):
    for part in (run.target.train, run.target.val):  # a worker reads the cache from disk once, not once a run
        for start in range(0, len(part), 1000):
            part.images.read(part.indices[start : start + 1000])
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        with store.leased():
            start = time.perf_counter()
            train((run,), store)
            return {"seconds": time.perf_counter() - start}


def main():
    parser = case_parser(__doc__, steps=2000)
    args = parser.parse_args()

    claim_device()
    recipe = replace(TINY_IMAGENET.recipe.lasting(args.steps), precision=hardware().precision)
    dataset = open_dataset("tiny-imagenet", args.data, recipe.preprocessing.side, jobs=1)
    run = plan(dataset, replace(TINY_IMAGENET, recipe=recipe), layers=())[0]
    compare("overhead", {"bare": lambda: bare(run), "ours": lambda: ours(run)}, args.repeats, args.out)


if __name__ == "__main__":
    main()
