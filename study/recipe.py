"""Everything about how a net is trained, as a value that goes whole into a run's id."""

from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Self

from lightning_modules.solver import Solver

if TYPE_CHECKING:
    from torch import nn

PRECISIONS = ("32", "bf16")


@dataclass(frozen=True, kw_only=True)
class Network:
    """An architecture by name, so that a plan can be made, hashed and sent to a worker without torch."""

    name: str
    builder: str  # "module:function", called with the number of classes and the options
    options: dict[str, Any] = field(default_factory=dict)
    stages: int = 8

    def __call__(self, classes: int) -> nn.Sequential:
        return resolve_name(self.builder)(classes, **self.options)


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """Images are cached at `side`. Training takes a random `crop` of each; scoring takes the central one."""

    side: int
    crop: int
    mirror: bool = True
    mean: tuple[float, ...] | None = (128.0,)  # on the 0-255 scale, one or per channel; None for the mean image
    std: tuple[float, ...] = (64.0,)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    network: Network
    preprocessing: Preprocessing
    solver: Solver
    batch_size: int
    precision: str = "32"

    def lasting(self, steps: float) -> Self:
        """The same recipe with its schedule stretched to `steps`."""
        solver, every = self.solver, self.solver.divide_every
        every = every and max(round(every * steps / solver.steps), 1)
        return replace(self, solver=replace(solver, steps=max(round(steps), 1), divide_every=every))
