"""DeepJDOT. Damodaran, Kellenberger, Flamary, Tuia and Courty 2018, arXiv:1803.10081."""

from scipy.optimize import linear_sum_assignment
from torch import Tensor

from lightning_modules.deep import Deep, Layers, ramp
from lightning_modules.linalg import squared_distances

ALPHA, LAMBDA = 0.0005, 0.002


def transport_cost(costs: Tensor) -> Tensor:
    """sum(P * C) for the exact plan P, which gets no gradient. Between equally many equal masses it is a matching."""
    if not (plain := costs.detach().cpu()).isfinite().all():
        return costs.sum()  # which is not finite either, and ends the run
    return costs[linear_sum_assignment(plain)].mean()


class DeepJDOT(Deep):
    """CE(source) + sum(P * C), where C_ij = alpha |z_i - z_j|^2 + lambda CE(y_i, scores_j), on each batch."""

    source_share, balanced = 0.2, True

    def alignment(self, layers: Layers, labels: Tensor, progress: float) -> Tensor:
        distances = squared_distances(*layers.features.tensor_split([len(labels)]))
        surprises = -layers.logits[len(labels) :].log_softmax(1)[:, labels].T
        return self.weight * ramp(progress) * transport_cost(ALPHA * distances + LAMBDA * surprises)
