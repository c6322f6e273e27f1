"""`make bench CASE=parity`: base, A4B and A4B+ on the fast path, against float32 runs that each train on their own."""

import argparse
from dataclasses import replace
from pathlib import Path

import pandas as pd

from study import jobs
from study.datasets.catalogue import open_dataset
from study.plan import plan
from study.presets import TINY_IMAGENET
from study.runner import execute, pending
from study.store import Store
from study.workers import open_workers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="Tiny ImageNet, as a folder or an archive")
    parser.add_argument("--out", type=Path, required=True, help="runs that a study left there are used")
    args = parser.parse_args()

    dataset = open_dataset("tiny-imagenet", args.data, TINY_IMAGENET.recipe.preprocessing.side, jobs=2)
    preset = replace(TINY_IMAGENET.with_epochs(10, len(dataset.train)).with_seeds((0, 1)), experiments=("similar",))
    runs = [
        run
        for precision in ("32", "bf16")
        for run in plan(dataset, replace(preset, recipe=replace(preset.recipe, precision=precision)), layers=[4])
        if run.treatment in ("base", "AnB", "AnB+")
    ]
    store = Store.within(args.out)
    with open_workers() as workers, store.leased():
        assert not execute([(run,) for run in pending(runs, store)], jobs.train, store, workers)
    rows = [(run.treatment, run.target.name, run.seed, run.recipe.precision, store.result(run).top1) for run in runs]
    table = pd.DataFrame(rows, columns=["treatment", "target", "seed", "precision", "top1"])
    print(100 * table.pivot_table("top1", ["treatment", "target"], ["seed", "precision"]))


if __name__ == "__main__":
    main()
