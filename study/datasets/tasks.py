"""A task: some classes of a data set, with the images to learn from and the images to be scored on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from study.datasets.cache import Dataset, Images
from study.datasets.splits import reduced_indices
from study.errors import InputError


@dataclass(frozen=True, eq=False)
class Selection:
    """Some images of a cache, labelled from 0 within their task."""

    images: Images
    indices: np.ndarray
    labels: np.ndarray

    @classmethod
    def of_classes(cls, images: Images, classes: Sequence[int]) -> Self:
        """Every image of `classes`, which are sorted indices into the data set's classes."""
        indices = np.flatnonzero(np.isin(images.labels, classes)).astype(np.int32)
        return cls(images, indices, np.searchsorted(classes, images.labels[indices]).astype(np.int32))

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, positions: np.ndarray) -> Self:
        return replace(self, indices=self.indices[positions], labels=self.labels[positions])

    @cached_property
    def fingerprint(self) -> str:
        """Changes with these images' pixels and labels, and with nothing else."""
        return hashlib.sha256(self.images.digests[self.indices].tobytes() + self.labels.tobytes()).hexdigest()


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    split: str
    split_seed: int | None = None
    name: str
    images_per_class: int | None = None
    classes: tuple[str, ...]
    train: Selection
    val: Selection

    @classmethod
    def of_classes(
        cls, dataset: Dataset, classes: Sequence[str], *, split: str, name: str, split_seed: int | None = None
    ) -> Self:
        numbers = np.flatnonzero(np.isin(dataset.classes, classes)).tolist()
        train, val = (Selection.of_classes(images, numbers) for images in (dataset.train, dataset.val))
        if len(classes) < 2 or not len(val):
            raise InputError(
                f"--data: task {name} of the {split} split would have {len(classes)} classes and {len(val)} "
                "validation images; it needs at least two classes, and images to score"
            )
        names = tuple(dataset.classes[number] for number in numbers)
        return cls(split=split, split_seed=split_seed, name=name, classes=names, train=train, val=val)

    def reduced(self, images_per_class: int, seed: int) -> Self:
        kept = reduced_indices(self.train.labels, images_per_class, seed)
        return replace(self, train=self.train[kept], images_per_class=images_per_class)

    @property
    def label(self) -> tuple[str, int | None, str, int | None]:
        """What tells this task from the others of a study."""
        return self.split, self.split_seed, self.name, self.images_per_class
