"""Optimal transport: move each source row to the mean of the target rows that the plan sends it to."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_array
from torch import Tensor

from lightning_modules.checks import require_above, require_choice
from lightning_modules.closed_form import Aligner
from lightning_modules.linalg import nearest, shuffled, squared_distances
from lightning_modules.mapping import plans
from lightning_modules.method import Domains

BLOCK = 2000  # rows of each domain, in a plan that is too large to solve whole


def blocks(labels: Tensor, targets: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Deal the source's rows into blocks with its own mix of classes, and pair each with random rows of the target."""
    count = math.ceil(len(labels) / BLOCK)
    dealt = shuffled(len(labels))
    dealt = dealt[labels[dealt].argsort(stable=True)]
    partners, width = shuffled(targets), min(targets, BLOCK**2 * count // len(labels))
    for block in range(count):
        yield dealt[block::count], partners[torch.arange(block * width, (block + 1) * width) % targets]


class Transport(Aligner):
    """The cost is the squared distance, over its median or its maximum. The target stays as it is."""

    distorts = True
    most_pairs = 100_000_000  # of a source and a target row, in a plan that is solved whole

    def __init__(self, classes: int, scale: str, classifier: str) -> None:
        super().__init__(classes, classifier)
        require_choice("scale", scale, "median", "max")
        self.scale = scale

    def plan(self, a: ndarray, b: ndarray, cost: ndarray, labels: ndarray) -> ndarray | csr_array:
        raise NotImplementedError

    def align(self, domains: Domains) -> Tensor:
        source, labels, target = domains.source, domains.source_labels, domains.target
        if len(source) * len(target) <= self.most_pairs:
            moved = self._moved(source, labels, target)
        else:
            self.remarks.append(f"past {self.most_pairs:,} pairs of rows, it is approximated in blocks of {BLOCK:,}")
            moved = torch.empty_like(source)
            for rows, partners in blocks(labels, len(target)):
                moved[rows] = self._moved(source[rows], labels[rows], target[partners])
        self.journeys = source, moved  # not saved: predictions need only the classifier
        return moved

    def embed_source(self, rows: Tensor) -> Tensor:
        """A row moves as the nearest fitted row did."""
        source, moved = self.journeys
        guides = nearest(rows, source)
        return rows + moved[guides] - source[guides]

    def embed_target(self, rows: Tensor) -> Tensor:
        return rows

    def _moved(self, source: Tensor, labels: Tensor, target: Tensor) -> Tensor:
        cost = squared_distances(source.double(), target.double()).numpy()
        cost /= (cost.max() if self.scale == "max" else np.median(cost[:: len(cost) // 200 + 1])) or cost.max() or 1
        a, b = (np.full(count, 1 / count) for count in cost.shape)
        plan = self.plan(a, b, cost, labels.numpy())
        return torch.from_numpy(plan @ target.double().numpy() / plan.sum(1)[:, None]).to(target.dtype)


class ExactTransport(Transport):
    def __init__(self, classes: int, scale: str = "median", classifier: str = "linear") -> None:
        super().__init__(classes, scale, classifier)

    def plan(self, a: ndarray, b: ndarray, cost: ndarray, labels: ndarray) -> csr_array:
        return plans.exact(a, b, cost)


class SinkhornTransport(Transport):
    """`reg` weighs the plan's entropy: more of it spreads each row over more of the target."""

    def __init__(self, classes: int, reg: float = 0.05, scale: str = "median", classifier: str = "linear") -> None:
        super().__init__(classes, scale, classifier)
        require_above(0, reg=reg)
        self.reg = reg

    def plan(self, a: ndarray, b: ndarray, cost: ndarray, labels: ndarray) -> ndarray:
        return plans.sinkhorn(a, b, cost, self.reg)


class LpL1Transport(SinkhornTransport):
    """`eta` weighs the demand that each target row receive from one class only."""

    most_pairs = 40_000_000  # it holds about ten dense matrices, which this keeps near the exact plan's memory

    def __init__(
        self, classes: int, reg: float = 0.05, eta: float = 0.02, scale: str = "median", classifier: str = "linear"
    ) -> None:
        super().__init__(classes, reg, scale, classifier)
        require_above(0, eta=eta)
        self.eta = eta

    def plan(self, a: ndarray, b: ndarray, cost: ndarray, labels: ndarray) -> ndarray:
        return plans.lpl1(a, b, cost, self.reg, self.eta, labels)


class GroupLassoTransport(LpL1Transport):
    """The same demand, by a convex penalty."""

    def __init__(
        self, classes: int, reg: float = 0.05, eta: float = 1.0, scale: str = "median", classifier: str = "linear"
    ) -> None:
        super().__init__(classes, reg, eta, scale, classifier)

    def plan(self, a: ndarray, b: ndarray, cost: ndarray, labels: ndarray) -> ndarray:
        return plans.group_lasso(a, b, cost, self.reg, self.eta, labels)
