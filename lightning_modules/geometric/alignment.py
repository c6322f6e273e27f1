"""Fernando, Habrard, Sebban and Tuytelaars 2013, "Unsupervised Visual Domain Adaptation Using Subspace Alignment"."""

from torch import Tensor

from lightning_modules.geometric.projection import Projection


class SubspaceAlignment(Projection):
    """The source becomes X Ps M and the target X Pt, where M = Ps'Pt minimises |Ps M - Pt|."""

    distorts = True
    breadth = 2  # it ends with d features, where the flows end with 2d

    def maps(self, source_basis: Tensor, target_basis: Tensor) -> tuple[Tensor, Tensor]:
        return source_basis @ (source_basis.T @ target_basis), target_basis
