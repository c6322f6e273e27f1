"""A run is a value: its id hashes all that affects its result, and never a path or a job count."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import batched
from typing import TYPE_CHECKING, Any, Self

from study.datasets.tasks import Task
from study.recipe import Recipe

if TYPE_CHECKING:
    from torch import Tensor

TRAINING_VERSION = 1  # raise it with any change to what a run computes, the resizing of images included
FROZEN = ("BnB", "AnB", "random-weights")
FORWARD_SHARE = 1 / 3  # a forward pass, against a training step


@dataclass(frozen=True)
class GivenDonor:
    """A donor that was trained elsewhere. Its weights are put in the store under a digest of them."""

    name: str
    id: str

    @classmethod
    def of(cls, name: str, weights: Mapping[str, Tensor]) -> Self:
        digest = hashlib.sha256()
        for tensor in weights.values():
            digest.update(tensor.numpy().tobytes())
        return cls(name, digest.hexdigest()[:12])


class Stored(ABC):
    """What the store and the runner need of a run."""

    donor: Stored | GivenDonor | None

    @cached_property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """All that affects its result."""

    @property
    @abstractmethod
    def files(self) -> tuple[str, ...]:
        """What is stored beside its result."""

    @property
    @abstractmethod
    def steps(self) -> int: ...

    @property
    @abstractmethod
    def cost(self) -> float:
        """A rough measure of its own work, for ordering and progress."""

    @property
    def shared_cost(self) -> float:
        """The further work that it needs, which a group does once for all its runs."""
        return 0.0

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(json.dumps(self.settings, sort_keys=True, default=repr).encode()).hexdigest()[:12]


@dataclass(frozen=True, kw_only=True, eq=False)
class Run(Stored):
    treatment: str
    target: Task
    n: int = 0
    donor: Run | GivenDonor | None = None
    seed: int
    recipe: Recipe
    keep: bool = False  # whether to store its weights, and which images it got right

    @cached_property
    def settings(self) -> dict[str, Any]:
        train, val = self.target.train, self.target.val
        data = [train.fingerprint, val.fingerprint]
        if self.recipe.preprocessing.mean is None:
            data.append(hashlib.sha256(train.images.mean_image.tobytes()).hexdigest())
        return {
            "version": TRAINING_VERSION,
            "treatment": self.treatment,
            "target": self.target.label,
            "n": self.n,
            "donor": self.donor and self.donor.id,
            "seed": self.seed,
            "recipe": asdict(self.recipe),
            "data": data,
        }

    @property
    def steps(self) -> int:
        return self.recipe.solver.steps

    @property
    def name(self) -> str:
        """What it goes by as a donor."""
        return self.target.name

    @property
    def files(self) -> tuple[str, ...]:
        """Any base may become a donor."""
        return ("weights", "hits") if self.keep else ("weights",) if self.is_base else ()

    @property
    def is_base(self) -> bool:
        return self.treatment == "base"

    @property
    def depth(self) -> int:
        """The number of frozen stages."""
        return self.n if self.treatment in FROZEN else 0

    @property
    def batch_order(self) -> tuple[object, ...]:
        """Recipients of one target are compared on the same batches, which are not the ones that its base saw."""
        return *self.target.label, self.seed, self.is_base

    @property
    def cost(self) -> float:
        """Early stages are the dear ones."""
        return self.steps * (1 - self.depth / self.recipe.network.stages) ** 2

    @property
    def shared_cost(self) -> float:
        """The frozen stages' forward pass."""
        return FORWARD_SHARE * (self.steps - self.cost)

    def __str__(self) -> str:
        split, _, target, images = self.target.label
        what = "base" if self.is_base else f"{self.treatment} at n={self.n}"
        return f"{what} on {target} ({split}, seed {self.seed}{f', {images} images a class' if images else ''})"


Group = tuple[Run, ...]


def costs(group: Sequence[Stored]) -> list[float]:
    """Each run's part of the work of a group that trains in lock-step."""
    shared = max(run.shared_cost for run in group)
    return [run.cost + shared / len(group) for run in group]


def grouped(runs: Iterable[Run], workers: int) -> list[Group]:
    """The runs as groups that train in lock-step, in the order to start them: donors, then the longest.

    A donor's frozen runs share its forward pass. Its fine-tuned runs share only batches, so they are joined
    just as far as leaves every worker several groups.
    """
    alike = defaultdict(list)
    for run in runs:
        alike[run.batch_order, run.treatment, run.donor and run.donor.id, repr(run.recipe)].append(run)
    fine_tuned = sum(len(peers) for peers in alike.values() if peers[0].n and not peers[0].depth)
    groups: list[Group] = []
    for peers in alike.values():
        size = len(peers) if peers[0].depth else min(max(fine_tuned // (3 * workers), 1), 4)
        groups += batched(peers, size, strict=False)
    donors = {run.donor.id for group in groups for run in group if run.donor}
    return sorted(groups, key=lambda group: (group[0].id not in donors, -sum(costs(group))))
