"""Time the image cache at ImageNet's scale, on links to Tiny ImageNet's files.

python -m tests.speed.scale TINY_IMAGENET SCRATCH_FOLDER
"""

import argparse
import os
import shutil
import time
from itertools import cycle
from pathlib import Path

from study.datasets.archives import as_folder
from study.datasets.catalogue import open_dataset
from study.datasets.imagenet import find_root, list_imagenet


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


def seconds_to_open(tree: Path, side: int, jobs: int) -> float:
    start = time.perf_counter()
    open_dataset("imagenet", tree, side, jobs)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="Tiny ImageNet, as a folder or an archive")
    parser.add_argument("scratch", type=Path, help="where the links and their caches go")
    parser.add_argument("--counts", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--side", type=int, default=256)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()

    trees = {count: linked_tree(args.data, args.scratch, count) for count in args.counts}
    cache = args.scratch / "links-cache"
    os.environ["TRANSFERABILITY_DATA"] = str(cache)
    shutil.rmtree(cache, ignore_errors=True)
    print("images,build_seconds,reopen_seconds")
    for count, tree in trees.items():
        build, reopen = (seconds_to_open(tree, args.side, args.jobs) for _ in range(2))
        print(f"{count},{build:.1f},{reopen:.1f}", flush=True)


if __name__ == "__main__":
    main()
