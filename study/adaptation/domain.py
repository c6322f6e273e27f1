"""One file or folder of a user's, once it has been read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from study.datasets.builder import Source
from study.errors import InputError

FEWEST_COUNTED_ROWS = 8  # fewer consecutive whole numbers than this may well be measurements


@dataclass(frozen=True, eq=False)
class Domain:
    path: Path
    rows: np.ndarray  # float32 features, or one text in each place
    labels: Sequence[str] | None = None  # as written; "" for a row that has none
    names: Sequence[str] | None = None
    images: Source | None = None  # what the features were made from

    @property
    def is_text(self) -> bool:
        return self.rows.dtype == object

    @property
    def items(self) -> Sequence[str] | range:
        """File names or ids, else positions from 0."""
        return self.names or range(len(self.rows))

    def unlabelled(self) -> Self:
        return replace(self, labels=None)

    def required_labels(self) -> Sequence[str]:
        if self.labels is None:
            raise InputError(f"{self.path}: found no labels; name their column with --label, or use class folders")
        return self.labels


def as_texts(texts: Sequence[str]) -> np.ndarray:
    return np.array(texts, dtype=object)


def counts_rows(values: np.ndarray) -> bool:
    """Whether a column of numbers only tells the rows apart: whole and always rising, or consecutive in any order."""
    if len(values) < FEWEST_COUNTED_ROWS or (values % 1).any():
        return False
    return bool((np.diff(values) > 0).all() or (np.diff(np.sort(values)) == 1).all())


def respelled(labels: Sequence[str], classes: Sequence[str]) -> list[str]:
    """The labels, each in the spelling of the class that it means: `1.0` and `+1` are `1`, and `Cat` is `cat`."""
    meanings = {_meaning(name): name for name in classes}
    spelling = {label: label if label in classes else meanings.get(_meaning(label), label) for label in set(labels)}
    return [spelling[label] for label in labels]


def in_order(labels: Sequence[str]) -> list[str]:
    """The distinct labels: numbers by value, then names."""
    return sorted(set(labels) - {""}, key=lambda label: (isinstance(_meaning(label), str), _meaning(label), label))


def _meaning(label: str) -> float | str:
    try:
        return float(label) if np.isfinite(float(label)) else label.casefold()
    except ValueError:
        return label.casefold()
