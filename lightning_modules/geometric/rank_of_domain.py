"""Rank of Domain. Gong, Shi, Sha and Grauman 2012, "Geodesic Flow Kernel for Unsupervised Domain Adaptation"."""

from torch import Tensor

from lightning_modules.geometric.geodesic import Geodesic
from lightning_modules.linalg import principal_directions
from lightning_modules.subspaces import choose_dimensions, most_dimensions

DIMENSIONS = 15
LEAST_VARIANCE = 1e-12


def rank_of_domain(source: Tensor, target: Tensor, dimensions: int | None = None) -> float:
    """How far apart two domains are, with no labels: the smallest marks the best source.

    The mean, over the principal angles, of the angle times the symmetric KL divergence of the two domains along
    its principal vectors, as zero-mean Gaussians: theta (v_s / v_t + v_t / v_s - 2) / 2.
    """
    usual = min(DIMENSIONS, max(source.shape[1] // 2, 1))  # past half of the features, angles must be 0
    count = choose_dimensions(dimensions, usual, most_dimensions(source, target))
    path = Geodesic.between(principal_directions(source, count), principal_directions(target, count))
    ratios = _variances(source, path.at(0)) / _variances(target, path.at(1))
    return float((path.angles * (ratios - 1).square() / ratios).mean() / 2)


def _variances(rows: Tensor, directions: Tensor) -> Tensor:
    return (rows @ directions.to(rows.dtype)).double().var(0).clamp(min=LEAST_VARIANCE)
