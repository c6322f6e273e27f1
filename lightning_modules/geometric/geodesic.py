"""The shortest path between two subspaces."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

LEAST_SINE = 1e-8


class Geodesic(NamedTuple):
    """Phi(t) = start cos(t angles) + heading sin(t angles), column by column, for t from 0 to 1."""

    start: Tensor  # the principal vectors of the first subspace
    heading: Tensor  # unit columns at right angles to it; zero where the angle is
    angles: Tensor

    @classmethod
    def between(cls, first: Tensor, second: Tensor) -> Self:
        """From two (features, d) orthonormal bases. It needs no null space, so d may be up to `features`."""
        left, cosines, right = torch.linalg.svd(first.T @ second)
        start = first @ left
        rest = second @ right.T - start * cosines
        sines = rest.norm(dim=0)
        return cls(start, torch.where(sines < LEAST_SINE, 0, rest / sines), torch.atan2(sines, cosines))

    def at(self, t: float) -> Tensor:
        return self.start * (t * self.angles).cos() + self.heading * (t * self.angles).sin()

    def root(self, cos_cos: Tensor, cos_sin: Tensor) -> Tensor:
        """L (features, 2d) such that L L' is a mean of Phi Phi', given that mean of cos^2 and cos sin at each angle."""
        along = cos_cos.sqrt()
        across = cos_sin / along
        rest = (1 - cos_cos - across.square()).clamp(min=0).sqrt()
        return torch.cat([self.start * along + self.heading * across, self.heading * rest], 1)
