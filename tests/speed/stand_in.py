"""Writes generated pictures in ImageNet's layout, for timings on a machine that has no data set.

A picture is its class's smooth pattern, a pattern of its own and fine grain, so it compresses like a photograph.
"""

import argparse
from functools import partial
from pathlib import Path

import loky
import numpy as np
from PIL import Image

from study.datasets.imagenet import kinds_by_wnid
from study.processes import ordered_map


def write_class(out, side, counts, wnid):
    random = np.random.default_rng(int(wnid[1:]))
    shared = random.normal(128, 10, (8, 8, 3))
    for part, count in counts.items():
        (folder := out / part / wnid).mkdir(parents=True)
        for number in range(count):
            coarse = Image.fromarray((shared + random.normal(0, 45, shared.shape)).clip(0, 255).astype(np.uint8))
            pixels = np.asarray(coarse.resize((side, side))) + random.integers(-12, 13, (side, side, 1))
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / f"{number}.JPEG")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--classes", type=int, default=200)
    parser.add_argument("--side", type=int, default=64)
    parser.add_argument("--train", type=int, default=500, help="images a class")
    parser.add_argument("--val", type=int, default=50, help="images a class")
    args = parser.parse_args()

    wnids = list(kinds_by_wnid())
    write = partial(write_class, args.out, args.side, {"train": args.train, "val": args.val})
    list(ordered_map(write, wnids[:: len(wnids) // args.classes][: args.classes], loky.cpu_count()))


if __name__ == "__main__":
    main()
