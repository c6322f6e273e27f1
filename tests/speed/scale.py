"""`make bench CASE=scale`: the paper preset's cache and streaming at ImageNet's size, on links to Tiny ImageNet.

Times the cache at each count. Then one worker trains for an epoch on the largest, and for two short runs after it,
while its private memory is sampled. The net is tiny, so that the memory is the data path's and an epoch is short.
"""

import argparse
import os
import shutil
import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import pandas as pd
import psutil

from study import jobs
from study.datasets.archives import as_folder
from study.datasets.catalogue import open_dataset
from study.datasets.imagenet import find_root, list_imagenet
from study.datasets.tasks import Task
from study.plan import base
from study.presets import PAPER, TINY_IMAGENET
from study.store import Store
from study.workers import open_workers


def linked_tree(data: Path, folder: Path, count: int) -> Path:
    """An ILSVRC-shaped tree of `count` training images, all symbolic links into `data`. Built once for each count."""
    tree, draft = folder / f"links-{count}", folder / f"links-{count}.draft"
    if tree.exists():
        return tree
    shutil.rmtree(draft, ignore_errors=True)
    classes, train, val = list_imagenet(find_root(as_folder(data)).resolve())
    for part, listing, total in (("train", train, count), ("val", val, len(val.names))):
        for label, wnid in enumerate(classes):
            place = draft / part / wnid
            place.mkdir(parents=True)
            originals = cycle(listing.folder / os.fsdecode(name) for name in listing.names[listing.labels == label])
            for number in range(label, total, len(classes)):
                (place / f"{number}.JPEG").symlink_to(next(originals))
    return draft.rename(tree)


def private_memory(dataset, side, epochs, folder):
    """A row a second: the run, the share of it that is done, and the worker's anonymous memory (Linux only)."""
    crop, network = side * 227 // 256, TINY_IMAGENET.recipe.network
    tiny = {"size": crop, "widths": (8, 8, 8, 8, 8, 32, 32), "kernel": side // 8, "stride": side // 8}
    preprocessing = replace(PAPER.recipe.preprocessing, side=side, crop=crop)
    recipe = replace(
        PAPER.recipe, network=replace(network, options=network.options | tiny), preprocessing=preprocessing
    )
    task, store = Task.of_classes(dataset, dataset.classes, split="whole", name="all"), Store(folder)
    with open_workers(1) as workers, store.leased():
        worker = psutil.Process(workers.submit(os.getpid).result())
        for seed, share in enumerate([1, 0.05, 0.05]):
            run = base(task, seed, recipe.lasting(share * epochs * len(task.train) / recipe.batch_size))
            future = workers.submit(jobs.train, (run,), store, 0)
            while not future.done():
                memory = worker.memory_info()
                if step := store.reported_step(run):
                    yield seed, step / run.recipe.solver.steps, (memory.rss - memory.shared) / 1e6
                time.sleep(1)
            future.result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="Tiny ImageNet, as a folder or an archive")
    parser.add_argument("--out", type=Path, required=True, help="where the links and their caches go")
    parser.add_argument("--counts", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--side", type=int, default=256)
    parser.add_argument("--epochs", type=float, default=1)
    args = parser.parse_args()

    trees = {count: linked_tree(args.data, args.out.absolute(), count) for count in args.counts}
    cache = args.out.absolute() / "links-cache"
    os.environ["TRANSFERABILITY_DATA"] = str(cache)
    shutil.rmtree(cache, ignore_errors=True)
    print("images,build_seconds,reopen_seconds")
    for count, tree in trees.items():
        times = [time.perf_counter()]
        for _ in range(2):
            dataset = open_dataset("imagenet", tree, args.side, os.cpu_count())
            times.append(time.perf_counter())
        print(f"{count},{times[1] - times[0]:.1f},{times[2] - times[1]:.1f}", flush=True)

    samples = pd.DataFrame(
        private_memory(dataset, args.side, args.epochs, cache / "runs"), columns=["run", "done", "mb"]
    )
    samples["quarter"] = (4 * samples["done"]).clip(upper=3).astype(int) + 1
    print("Peak private memory (MB)", samples.pivot_table("mb", "run", "quarter", "max").round(), sep="\n")
    shutil.rmtree(cache)


if __name__ == "__main__":
    main()
