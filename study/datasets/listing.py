"""Which images a folder holds, and their classes, in an order that no file system affects."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from study.datasets.decode import SUFFIXES
from study.errors import InputError
from study.terminal import progress

File = os.DirEntry[str]


@dataclass(frozen=True, eq=False)
class Listing:
    """The images below `folder`, by class and then by file name."""

    folder: Path
    names: np.ndarray  # paths below `folder`, as bytes: a million of them make one array
    labels: np.ndarray
    stamp: str  # changes when an image is added, removed, relabelled or written to


def visible(folder: Path | str) -> list[File]:
    """What is in a folder, less the litter of operating systems and editors."""
    with os.scandir(folder) as entries:
        return [entry for entry in entries if not entry.name.startswith(".") and entry.name != "__MACOSX"]


def is_image(entry: File) -> bool:
    return entry.name.lower().endswith(SUFFIXES)


def images_below(folder: Path | str) -> Iterator[File]:
    for entry in visible(folder):
        if entry.is_dir():
            yield from images_below(entry.path)
        elif is_image(entry):
            yield entry


def class_names(folder: Path) -> tuple[str, ...]:
    """The sorted names of the class folders in `folder`."""
    names = tuple(sorted(entry.name for entry in visible(folder) if entry.is_dir()))
    if not names:
        raise InputError(f"{folder}: no class folders in it")
    return names


def list_class_folders(folder: Path, classes: tuple[str, ...]) -> Listing:
    """List `folder/<class>/**`. Labels index `classes`, of which the folder may have only some."""
    present = set(class_names(folder))
    for stranger in sorted(present.difference(classes)):
        if any(images_below(folder / stranger)):
            raise InputError(f"{folder / stranger}: the training images have no such class")
    return _list(folder, classes, lambda name: images_below(folder / name) if name in present else ())


def list_labelled(folder: Path, classes: tuple[str, ...], class_of: Mapping[str, str]) -> Listing:
    """List the images that belong to `classes`, given the class of each file name less its suffix."""
    members: dict[str, list[File]] = {}
    for file in images_below(folder):
        stem = file.name.rpartition(".")[0]
        if stem not in class_of:
            raise InputError(f"{file.path}: the label file does not list this image")
        members.setdefault(class_of[stem], []).append(file)
    return _list(folder, classes, lambda name: members.get(name, ()))


def _list(folder: Path, classes: tuple[str, ...], files_of: Callable[[str], Iterable[File]]) -> Listing:
    prefix = len(str(folder / "_")) - 1
    stamp, names = hashlib.sha256(), []
    with progress(f"Listing {folder}", len(classes)) as update:
        for label, name in enumerate(classes):
            files = sorted(files_of(name), key=lambda file: (file.name, file.path))
            names.append(np.array([os.fsencode(file.path[prefix:]) for file in files], dtype=bytes))
            stamp.update(b"%d %b %a" % (label, names[-1].tobytes(), [file_state(file) for file in files]))
            update(label + 1)
    labels = np.repeat(np.arange(len(classes)), [len(group) for group in names])
    if not len(labels):
        raise InputError(f"{folder}: no images of the data set's classes in it")
    return Listing(folder, np.concatenate(names), labels, stamp.hexdigest())


def file_state(file: File | Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:  # a dangling link: decoding will name it with the other broken files
        return None
    return status.st_size, status.st_mtime_ns
