"""The paper's ways to divide a data set. Pure functions of class lists and label arrays."""

from collections.abc import Sequence

import numpy as np

from study.errors import InputError

PAPER_SIZES = (1, 2, 5, 10, 25, 50, 100, 250, 500, 750, 1000, 1300)


def random_split(classes: Sequence[str], seed: int) -> dict[str, tuple[str, ...]]:
    """Two similar tasks, A and B. B gets the odd class out.

    On the 1000 classes, seeds 0 to 3 give the authors' splits. They seeded with a list; an integer draws other classes.
    """
    names = sorted(classes)
    drawn = np.random.RandomState([seed]).choice(len(names), len(names) // 2, replace=False)
    a = {names[index] for index in drawn}
    return {"A": tuple(sorted(a)), "B": tuple(name for name in names if name not in a)}


def kind_split(classes: Sequence[str], kinds: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Two dissimilar tasks, named by kind in alphabetical order. A class of no kind is in neither."""
    present = sorted(set(filter(None, kinds)))
    if len(present) != 2:
        raise InputError(
            f"the dissimilar split needs classes of two kinds; the data has {', '.join(present) or 'none'}"
        )
    pairs = sorted(zip(classes, kinds, strict=True))
    return {task: tuple(name for name, kind in pairs if kind == task) for task in present}


def reduced_sizes(labels: np.ndarray) -> tuple[int, ...]:
    """The paper's numbers of images a class, up to and ending with that of the largest class."""
    full = int(np.bincount(labels).max())
    return (*(size for size in PAPER_SIZES if size < full), full)


def reduced_indices(labels: np.ndarray, per_class: int, seed: int) -> np.ndarray:
    """Sorted indices of at most `per_class` images of each class. For one seed, each size holds all smaller ones."""
    shuffled = np.random.RandomState([seed]).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    ordered = labels[by_class]
    rank_in_class = np.arange(len(labels)) - np.searchsorted(ordered, ordered)
    return np.sort(by_class[rank_in_class < per_class])


def matched_splits(classes: Sequence[str], kinds: Sequence[str], seed: int) -> dict[str, dict[str, tuple[str, ...]]]:
    """The dissimilar pair with its larger half cut to the size of the smaller, and a random pair of that size."""
    halves = kind_split(classes, kinds)
    size = min(map(len, halves.values()))
    random = np.random.RandomState([seed, 1])

    def some(names: Sequence[str], count: int) -> tuple[str, ...]:
        return tuple(sorted(random.choice(sorted(names), count, replace=False).tolist()))

    return {
        "matched-dissimilar": {task: some(names, size) for task, names in halves.items()},
        "matched-random": random_split(some(classes, 2 * size), seed),
    }
