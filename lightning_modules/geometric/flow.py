"""The two methods that use the subspaces on the way from the source's to the target's."""

import torch
from torch import Tensor

from lightning_modules.checks import require_above
from lightning_modules.geometric.geodesic import Geodesic
from lightning_modules.geometric.projection import Projection


class SGF(Projection):
    """Sampling Geodesic Flow: projections on `points` evenly spaced subspaces, the two ends included.

    Gopalan, Li and Chellappa 2011, "Domain Adaptation for Object Recognition: An Unsupervised Approach".
    Side by side they span only 2d dimensions, so it keeps those, with the same distances up to one factor.
    """

    def __init__(
        self,
        classes: int,
        dimensions: int | str | None = None,
        basis: str = "pca",
        points: int = 10,
        classifier: str = "linear",
    ) -> None:
        super().__init__(classes, dimensions, basis, classifier)
        require_above(1, int, points=points)
        self.points = points

    def maps(self, source_basis: Tensor, target_basis: Tensor) -> tuple[Tensor, Tensor]:
        path = Geodesic.between(source_basis, target_basis)
        turned = torch.linspace(0, 1, self.points, dtype=path.angles.dtype).outer(path.angles)
        root = path.root(turned.cos().square().mean(0), (turned.cos() * turned.sin()).mean(0))
        return root, root


class GFK(Projection):
    """Geodesic Flow Kernel: distances under G, the integral of Phi(t) Phi(t)' from 0 to 1.

    Gong, Shi, Sha and Grauman 2012, "Geodesic Flow Kernel for Unsupervised Domain Adaptation".
    """

    def maps(self, source_basis: Tensor, target_basis: Tensor) -> tuple[Tensor, Tensor]:
        path = Geodesic.between(source_basis, target_basis)
        turns = path.angles / torch.pi  # torch's sinc is sin(pi x) / (pi x)
        root = path.root((1 + torch.sinc(2 * turns)) / 2, path.angles * torch.sinc(turns).square() / 2)
        return root, root
