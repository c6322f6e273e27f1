"""One domain's images, with any labels: from a folder, an archive, a list, an array or a published set of digits."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from study.datasets.archives import as_folder
from study.datasets.builder import Source
from study.datasets.decode import SUFFIXES, decode
from study.datasets.digits import FILES, digit_set, read_digits
from study.datasets.folders import innermost, part_named
from study.datasets.listing import file_state, images_below
from study.datasets.lists import as_image_list
from study.errors import InputError

LARGEST_DIGIT = 32  # pixels a side


@dataclass(frozen=True, eq=False)
class Pictures:
    source: Source  # which holds no labels, so neither does its cache
    items: Sequence[str] | None
    labels: list[str] | None
    like_digits: bool = False  # a published set of them, or as small and grey

    @classmethod
    def of_files(cls, origin: Path, root: Path, items: Sequence[str], labels: list[str] | None = None) -> Self:
        stamp = ascii([(item, file_state(root / item)) for item in items])
        return cls(_source(origin, stamp.encode(), np.array(items, object), partial(_decode, root)), items, labels)

    @classmethod
    def of_digits(cls, file: Path) -> Self:
        images, labels = read_digits(file)
        return replace(cls.of_array(file, images, [*map(str, labels)]), like_digits=True)

    @classmethod
    def of_array(cls, file: Path, images: np.ndarray, labels: list[str] | None, items: list[str] | None = None) -> Self:
        """`images` are uint8, (N, H, W) or (N, H, W, 3)."""
        like_digits = images.ndim == 3 and images.shape[1] <= LARGEST_DIGIT
        return cls(_source(file, images.tobytes(), images, Image.fromarray), items, labels, like_digits)


def names_pictures(path: Path, label: str | None = None) -> bool:
    """Whether `path` is a list of images or a set of digits. Neither would be known by its suffix."""
    return bool(_digits_at(path) or as_image_list(path, label))


def open_pictures(path: Path, label: str | None = None) -> Pictures:
    """`label` names a list's column of labels."""
    if file := _digits_at(path):
        return Pictures.of_digits(file)
    if listed := as_image_list(path, label):
        return Pictures.of_files(path, *listed.read())
    root, items = list_images(path if path.name.lower().endswith(SUFFIXES) else innermost(path))
    return Pictures.of_files(path, root, items, _folder_labels(root, items))


def list_images(path: Path) -> tuple[Path, list[str]]:
    """A folder, and the paths within it of the images of `path`: an image, a folder or an archive."""
    if path.is_file() and path.name.lower().endswith(SUFFIXES):
        return path.parent, [path.name]
    root = as_folder(path)
    if not (items := sorted(Path(file.path).relative_to(root).as_posix() for file in images_below(root))):
        raise InputError(f"{path}: no images in it")
    return root, items


def _source(origin: Path, state: bytes, items: np.ndarray, load: Callable[..., Image.Image]) -> Source:
    stamp, labels = hashlib.sha256(state).hexdigest(), np.zeros(len(items), np.int64)
    return Source(origin=origin, stamp=stamp, items=items, labels=labels, load=load, channels=3, fit_name="-unlabelled")


def _decode(root: Path, item: str) -> Image.Image:
    return decode(root / item)


def _digits_at(path: Path) -> Path | None:
    """The file itself or, in a folder of one set, its training part. torchvision keeps MNIST in `MNIST/raw`."""
    if not path.is_dir():
        return path if digit_set(path) else None
    folders = path, path / "raw", path / "MNIST/raw"
    places = (folder / parts["train"] for parts in FILES.values() for folder in folders)
    found = [file for place in places for file in (place, Path(f"{place}.gz")) if file.is_file()]
    if len(set(map(digit_set, found))) > 1:
        raise InputError(f"{path}: holds more than one set of digits; give a file, such as {found[0].name}")
    return found[0] if found else None


def _folder_labels(root: Path, items: list[str]) -> list[str] | None:
    """The class folders' names, if every image lies in one or the images come in parts, such as `train` and `test`."""
    folders = [item.split("/")[:-1] for item in items]
    parts = {path[0] for path in folders if len(path) > 1 and part_named(path[0])}
    if parts and all(path and part_named(path[0]) for path in folders):
        depths = {part: len(innermost(root / part).relative_to(root).parts) for part in parts}
        labels = [path[depths[path[0]]] if len(path) > depths.get(path[0], 1) else "" for path in folders]
        wrappers = {part for part in parts if part_named(part) != "train"}  # as in `test/test/1.jpg`
        return ["" if label in wrappers else label for label in labels]
    labels = [path[0] for path in folders if path]
    return labels if len(labels) == len(items) and len(set(labels)) > 1 else None  # one folder is only a wrapper
