"""The data sets that a study can run on, by name."""

import hashlib
from pathlib import Path

import numpy as np
from PIL import Image

from study.datasets.archives import as_folder
from study.datasets.builder import Source, cached
from study.datasets.cache import Dataset
from study.datasets.download import download
from study.datasets.imagenet import find_root, kinds_by_wnid, list_imagenet
from study.errors import InputError

SAMPLE = Path(__file__).with_name("resources") / "sample.npz"
TINY_IMAGENET_URL = "http://cs231n.stanford.edu/tiny-imagenet-200.zip"
TINY_IMAGENET_MD5 = "90528d7ca1a48142e341f4ef8d21d0de"


def open_dataset(name: str, data: Path | None, side: int, jobs: int) -> Dataset:
    """The data set with its images at `side` x `side`. What the cache lacks is decoded on `jobs` processes."""
    match name:
        case "sample":
            if data:
                raise InputError(f"--data {data}: the sample ships with the package; choose a preset that reads data")
            return _open_sample(side)
        case "tiny-imagenet":
            return _open_imagenet(name, data or download(TINY_IMAGENET_URL, TINY_IMAGENET_MD5), side, jobs)
        case "imagenet":
            if not data:
                raise InputError("--data: give the folder of ILSVRC-2012, which image-net.org offers after sign-up")
            return _open_imagenet(name, data, side, jobs, compressed=True)
    raise InputError(f"{name}: no such data set; choose sample, tiny-imagenet or imagenet")


def _open_imagenet(name: str, data: Path, side: int, jobs: int, *, compressed: bool = False) -> Dataset:
    classes, *listings = list_imagenet(find_root(as_folder(data)))
    train, val = cached([Source.from_listing(listing) for listing in listings], side, compressed=compressed, jobs=jobs)
    kinds = kinds_by_wnid()
    return Dataset(name=name, classes=classes, kinds=tuple(kinds.get(c, "") for c in classes), train=train, val=val)


def _open_sample(side: int) -> Dataset:
    stamp = hashlib.sha256(SAMPLE.read_bytes()).hexdigest()
    with np.load(SAMPLE) as sample:
        classes, kinds = tuple(sample["classes"].tolist()), tuple(sample["kinds"].tolist())
        sources = [
            Source(
                origin=SAMPLE.with_name(f"sample-{part}"),
                stamp=stamp,
                items=sample[f"{part}_images"],
                labels=sample[f"{part}_labels"],
                load=Image.fromarray,
                channels=1,
            )
            for part in ("train", "val")
        ]
    train, val = cached(sources, side)
    return Dataset(name="sample", classes=classes, kinds=kinds, train=train, val=val)
