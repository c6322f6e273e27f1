"""A user's own images: class folders, with or without `train`, `val` and `test` above them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from study.datasets.archives import as_folder
from study.datasets.builder import Source
from study.datasets.cache import Images
from study.datasets.listing import Listing, images_below, is_image, list_class_folders, visible
from study.datasets.tasks import Selection
from study.datasets.views import View
from study.errors import InputError
from study.terminal import note

PARTS = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation", "dev"),
    "test": ("test", "testing"),
}
HELD_OUT_SHARE = 0.2  # of each class, for each part that the folder lacks


@dataclass(frozen=True, kw_only=True, eq=False)
class Folder:
    """The images below `root`, listed in the order of the parts that the user gave."""

    root: Path
    classes: tuple[str, ...]
    listing: Listing
    given: np.ndarray  # each image's part

    @property
    def items(self) -> list[str]:
        return [Path(os.fsdecode(name)).as_posix() for name in self.listing.names]

    def cache(self, view: View, jobs: int) -> Images:
        return view.cached(Source.from_listing(self.listing), jobs)

    def divide(self, images: Images, parts: tuple[str, ...] = tuple(PARTS)) -> dict[str, Selection]:
        """The given parts, with each missing one drawn from every class of `train`. Copies stay on one side."""
        part_of = self.given.copy()
        _, first, picture = np.unique(images.digests, return_index=True, return_inverse=True)
        if (leaks := part_of != part_of[first][picture]).any():
            note(f"{self.root}: left out {leaks.sum()} images that are copies of ones in an earlier part")
        missing = [part for part in parts if part not in part_of[~leaks]]
        for label, name in enumerate(self.classes):
            # In digest order, which is a shuffle that neither names, the file system nor the model affect.
            originals = first[(part_of[first] == "train") & (images.labels[first] == label)]
            if len(originals) <= len(missing):
                raise InputError(
                    f"{self.root}: class {name} has too few distinct training images ({len(originals)}); "
                    f"it needs one for each of {', '.join(['train', *missing])}"
                )
            count = max(round(HELD_OUT_SHARE * len(originals)), 1)
            for index, part in enumerate(missing):
                part_of[originals[index * count : (index + 1) * count]] = part
        part_of = np.where(leaks, "", part_of[first][picture])
        everything = Selection.of_classes(images, range(len(self.classes)))
        return {part: everything[part_of == part] for part in parts}


def innermost(path: Path) -> Path:
    """The folder or archive, less any wrappers that hold one folder of folders, as in `webcam/images/<class>`."""
    folder = as_folder(path).absolute()
    while len(inner := _with_images(folder)) == 1 and not any(map(is_image, visible(folder))):
        if not _with_images(inner[0]):
            break
        folder = inner[0]
    return folder


def list_folder(path: Path) -> Folder:
    root = innermost(path)
    places = _places(root)
    classes = tuple(inner.name for inner in _with_images(places["train"]))
    if len(classes) < 2:
        loose = "no class folders, only loose images" if any(images_below(root)) else "no images"
        found = f"only one class, {classes[0]}" if classes else loose
        raise InputError(f"{path}: {found}; give a folder that holds a folder of images for each class")
    below = {tuple(each.name for each in _with_images(innermost(places["train"] / name))) for name in classes}
    if len(below) == 1 and len(names_below := below.pop()) > 1:
        raise InputError(
            f"{path}: each of its folders ({classes[0]}, {classes[1]}...) holds the same folders ({names_below[0]}, "
            f"{names_below[1]}...), so either could be the classes; give a folder whose own folders are the classes"
        )
    listings = {}
    for part in filter(places.__contains__, PARTS):
        if loose_images := sum(is_image(entry) and entry.is_file() for entry in visible(places[part])):
            note(f"{places[part]}: left out {loose_images} images that are in no class folder")
        if _with_images(places[part]):
            listings[part] = list_class_folders(places[part], classes)
    names = [
        np.char.add(os.fsencode(f"{each.folder.relative_to(root)}{os.sep}") if each.folder != root else b"", each.names)
        for each in listings.values()
    ]
    labels = np.concatenate([each.labels for each in listings.values()])
    stamp = repr([(str(each.folder.relative_to(root)), each.stamp) for each in listings.values()])
    given = np.repeat(np.array(list(listings), "U5"), [len(each) for each in names])
    return Folder(root=root, classes=classes, listing=Listing(root, np.concatenate(names), labels, stamp), given=given)


def part_named(name: str) -> str | None:
    """The part that a folder's name means: `Train`, `training_set` and `seg_train` all mean `train`."""
    words = set(re.findall("[a-z]+", name.lower()))
    return next((part for part, names in PARTS.items() if words.intersection(names)), None)


def _places(root: Path) -> dict[str, Path]:
    """Each given part's folder of classes. A `train` that holds only images is a class, like `bus` beside it."""
    inner = {folder: part_named(folder.name) for folder in _with_images(root)}
    if not any(part == "train" and _with_images(folder) for folder, part in inner.items()):
        return {"train": root}
    others = [folder for folder, part in inner.items() if not part]
    if len(others) == len(inner) - 1 and (len(others) > 1 or any(map(_with_images, others))):
        raise InputError(
            f"{root}: train could hold the training images, or be a class like {others[0].name}; "
            "give that folder itself, or rename it"
        )
    places: dict[str, Path] = {}
    for folder, part in inner.items():
        if part in places:
            raise InputError(f"{root}: more than one folder could be the {part} images, among them {folder.name}")
        if part:
            places[part] = innermost(folder)
        else:
            note(f"{folder}: left out, as it is not named train, val or test")
    return places


def _with_images(folder: Path) -> list[Path]:
    inner = (entry for entry in visible(folder) if entry.is_dir() and any(images_below(entry.path)))
    return [Path(entry.path) for entry in sorted(inner, key=lambda entry: entry.name)]
