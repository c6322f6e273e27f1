"""A space in which tags that people use together lie close together, and the place of a label in it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh
from sklearn.preprocessing import MultiLabelBinarizer, normalize

DIMENSIONS = 20
MOST_USES = 5000  # a tag on more items than this, and than a fifth of them all, says nothing


def tag_graph(items: Sequence[Iterable[str]]) -> tuple[list[str], csr_array]:
    """The tags of the largest connected group, and how many items carry each pair of them.

    A tag must be on one item in 2,000, or on 10.
    """
    binarizer = MultiLabelBinarizer(sparse_output=True)
    carried = csr_array(binarizer.fit_transform([tag.casefold() for tag in tags] for tags in items), dtype=float)
    uses = carried.sum(0)
    usable = (uses >= min(len(items) // 2000, 10)) & (uses <= max(MOST_USES, len(items) / 5))
    graph = carried[:, usable].T @ carried[:, usable]
    graph = csr_array(graph - diags_array(graph.diagonal()))
    groups = connected_components(graph, directed=False)[1]
    largest = groups == np.bincount(groups, minlength=1).argmax()
    if largest.sum() < 4:
        raise ValueError("too few tags are used together on the same items")
    return binarizer.classes_[usable][largest].tolist(), graph[largest][:, largest]


def eigenmap(graph: csr_array, dimensions: int = DIMENSIONS) -> np.ndarray:
    """The Laplacian eigenmap (Belkin and Niyogi 2003): min tr V'(D - M)V with V'DV = I, less the constant solution.

    On a small graph it stops short of the solutions that would push linked tags apart.
    """
    size, scaling = graph.shape[0], diags_array(graph.sum(1) ** -0.5)
    start = np.random.default_rng(0).random(size)
    values, vectors = eigsh(scaling @ graph @ scaling, min(dimensions + 1, size - 1), which="LA", v0=start)
    return scaling @ vectors[:, -2::-1][:, : max((values[:-1] > 0).sum(), 1)]


class TagSpace(NamedTuple):
    tags: list[str]
    places: np.ndarray  # a unit row for each tag

    @classmethod
    def of(cls, items: Sequence[Iterable[str]]) -> Self:
        tags, graph = tag_graph(items)
        return cls(tags, normalize(eigenmap(graph)))

    def prototypes(self, labels: Sequence[str], tags_of: Mapping[str, Sequence[str]]) -> np.ndarray:
        """For each label, the direction of the mean of its tags. A label not in `tags_of` is its own tag.

        A tag that the graph lacks stands for those of its words that the graph has.
        """
        positions = {tag: position for position, tag in enumerate(self.tags)}

        def known(tag: str) -> list[int]:
            words = [tag] if tag in positions else re.split(r"[\W_]+", tag)
            return [positions[word] for word in words if word in positions]

        found = [[at for tag in tags_of.get(label, [label]) for at in known(tag.casefold())] for label in labels]
        if unknown := [label for label, places in zip(labels, found, strict=True) if not places]:
            raise ValueError(f"no tag in the graph's largest connected group stands for {', '.join(unknown)}")
        return normalize(np.stack([self.places[places].mean(0) for places in found]))
