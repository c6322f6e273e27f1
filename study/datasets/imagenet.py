"""Where ILSVRC-2012 and Tiny ImageNet keep their images and labels, in the layouts that people have."""

import csv
import io
import re
import tarfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from study.datasets.listing import Listing, class_names, is_image, list_class_folders, list_labelled, visible
from study.errors import InputError

CLASSES = Path(__file__).with_name("resources") / "classes.csv"
KAGGLE_ROOT = "ILSVRC/Data/CLS-LOC"
DEVKIT = "ILSVRC2012_devkit_t12"
DEVKIT_FILES = ("data/meta.mat", "data/ILSVRC2012_validation_ground_truth.txt")


def kinds_by_wnid() -> dict[str, str]:
    """`man-made` or `natural` for each of the 1000 classes, in sorted order."""
    rows = csv.DictReader(CLASSES.read_text().splitlines())
    return {row["wnid"]: row["kind"] for row in rows}


def find_root(data: Path) -> Path:
    """The folder that holds `train`: `data`, a usual place below it, or the one folder that an archive made."""
    for inner in ("", "tiny-imagenet-200", KAGGLE_ROOT, "Data/CLS-LOC"):
        if (data / inner / "train").is_dir():
            return data / inner
    match [entry.name for entry in visible(data) if entry.is_dir()]:
        case [only] if (data / only / "train").is_dir():
            return data / only
    raise InputError(f"{data}: no train folder in it")


def list_imagenet(root: Path) -> tuple[tuple[str, ...], Listing, Listing]:
    """The classes, the training images and the validation images."""
    classes = class_names(root / "train")
    val = _list_val(root, classes)  # first, as it is the quicker and the more often amiss
    train = list_class_folders(root / "train", classes)
    if len(empty := np.setdiff1d(np.arange(len(classes)), train.labels)):
        raise InputError(f"{train.folder}: no images in {', '.join(classes[label] for label in empty)}")
    return classes, train, val


def _list_val(root: Path, classes: tuple[str, ...]) -> Listing:
    val = root / "val"
    if not val.is_dir():
        raise InputError(f"{root}: no val folder beside train")
    if any(is_image(entry) for flat in (val, val / "images") if flat.is_dir() for entry in visible(flat)):
        return list_labelled(val, classes, _val_labels(root))
    return list_class_folders(val, classes)


def _val_labels(root: Path) -> dict[str, str]:
    """The wnid of each validation image, from the first label file that is near it."""
    readers: dict[str, Callable[[Path], dict[str, str]]] = {
        "val_annotations.txt": _read_pairs,
        "LOC_val_solution.csv": _read_pairs,
        DEVKIT: _read_devkit,
        f"{DEVKIT}.tar.gz": _read_devkit,
    }
    above = root.absolute().parents[: 3 if root.absolute().match(KAGGLE_ROOT) else 1]
    for folder in (root / "val", root, *above):
        for name, read in readers.items():
            if (folder / name).exists():
                return read(folder / name)
    raise InputError(
        f"{root / 'val'}: the images are not in class folders, and none of {', '.join(readers)} is in or beside it"
    )


def _read_pairs(path: Path) -> dict[str, str]:
    """Lines that start with an image's name and its wnid. Bounding boxes follow, and are not needed."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    pairs = dict(re.findall(r'^[" ]*([\w-]+)(?:\.\w+)?[",;\t ]+(n\d{8})\b', text, flags=re.MULTILINE))
    if not pairs:
        raise InputError(f"{path}: no line gives an image's name and its wnid")
    return pairs


def _read_devkit(path: Path) -> dict[str, str]:
    """Line i of the ground truth holds image i's class number; `meta.mat` gives each number's wnid."""
    from scipy.io.matlab import MatReadError, loadmat  # slow to import, and needed only here

    try:
        if path.is_dir():
            meta, truth = ((path / name).read_bytes() for name in DEVKIT_FILES)
        else:
            with tarfile.open(path) as tar:
                meta, truth = ((tar.extractfile(f"{DEVKIT}/{name}") or io.BytesIO()).read() for name in DEVKIT_FILES)
        synsets = loadmat(io.BytesIO(meta), squeeze_me=True)["synsets"]
        wnids = {int(synset["ILSVRC2012_ID"]): str(synset["WNID"]) for synset in synsets}
        return {f"ILSVRC2012_val_{i:08d}": wnids[int(number)] for i, number in enumerate(truth.split(), start=1)}
    except (OSError, EOFError, KeyError, ValueError, tarfile.TarError, MatReadError) as error:
        raise InputError(f"{path}: not a whole devkit, with {' and '.join(DEVKIT_FILES)}") from error
