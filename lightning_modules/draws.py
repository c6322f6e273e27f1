"""Which rows make up each step's batch. There is no sampler state to save, so a run resumes anywhere."""

import hashlib
import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from torch.utils.data import Dataset

EXAMPLE_SHARE = 1 / 8


def seed_of(order: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(order).encode()).digest()[:8])


def epochs_slice(seed: int, count: int, start: int, stop: int) -> np.ndarray:
    """Places `start` to `stop` of shuffled epochs over `count` rows, laid end to end."""
    pieces = [
        _shuffled(seed, epoch, count)[max(start - epoch * count, 0) : stop - epoch * count]
        for epoch in range(start // count, math.ceil(stop / count))
    ]
    return np.concatenate(pieces)


class Pairs(Dataset):
    """For each step, `read(sources, targets)` of `size` positions in each domain. The smaller domain cycles sooner.

    If `balanced`, the source's classes take turns, so their counts in a batch differ by one at most.

    The last `examples` of the labelled rows are the target's. A share of each batch is kept for them, or a large
    source would drown them.
    """

    def __init__(
        self,
        labels: np.ndarray,
        targets: int,
        read: Callable[[np.ndarray, np.ndarray], Any],
        *,
        examples: int = 0,
        size: int,
        balanced: bool,
        seed: int,
    ) -> None:
        self.sources, self.targets, self.read, self.size, self.balanced = len(labels), targets, read, size, balanced
        self.labels, self.examples = labels, examples
        self.by_class = np.argsort(labels, kind="stable")
        _, self.starts, self.counts = np.unique(labels[self.by_class], return_index=True, return_counts=True)
        self.source_seed, self.target_seed = seed_of(("source", seed)), seed_of(("target", seed))

    def __getitem__(self, step: int) -> Any:
        span = step * self.size, (step + 1) * self.size
        if self.balanced:
            classes = np.arange(*span) % len(self.counts)
            within = np.random.default_rng([self.source_seed, step]).integers(self.counts[classes])
            sources = self.by_class[self.starts[classes] + within]
        else:
            sources = epochs_slice(self.source_seed, self.sources, *span)
        if self.examples:
            self._insert_examples(sources, step)
        return self.read(sources, epochs_slice(self.target_seed, self.targets, *span))

    def _insert_examples(self, sources: np.ndarray, step: int) -> None:
        """In a balanced batch, each takes the place of a row of its own class, if one is left."""
        count = math.ceil(EXAMPLE_SHARE * self.size)
        chosen = epochs_slice(self.source_seed, self.examples, step * count, (step + 1) * count)
        chosen += self.sources - self.examples
        if not self.balanced:
            sources[-count:] = chosen
            return
        for label in np.unique(self.labels[chosen]):
            places, rows = np.flatnonzero(self.labels[sources] == label), chosen[self.labels[chosen] == label]
            sources[places[: len(rows)]] = rows[: len(places)]


@lru_cache(maxsize=4)
def _shuffled(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)
