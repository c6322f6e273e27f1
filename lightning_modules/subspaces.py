"""Which subspace stands for a domain, and how many dimensions it has."""

import torch
from torch import Tensor
from torch.nn import functional as F

from lightning_modules.checks import require_above
from lightning_modules.linalg import principal_directions

DISAGREEMENT = 0.995
MOST_AUTOMATIC = 128


def choose_dimensions(asked: object, usual: int, most: int) -> int:
    """What was asked for, which must be possible; else the usual number, as far as the data allows."""
    if most < 1:
        raise ValueError("needs two or more rows of each domain")
    if asked is None:
        return min(usual, most)
    require_above(0, int, dimensions=asked)
    assert isinstance(asked, int)
    if asked > most:
        raise ValueError(f"dimensions is {asked}, but these rows span at most {most}")
    return asked


def usual_dimensions(classes: int) -> int:
    return max(30, 2 * classes)


def most_dimensions(source: Tensor, target: Tensor) -> int:
    return min(len(source) - 1, len(target) - 1, source.shape[1])


def agreeing_dimensions(source: Tensor, target: Tensor) -> int:
    """The first d at which the domains' subspaces each have a direction at right angles to the pooled data's.

    The subspace disagreement measure of Gong, Shi, Sha and Grauman 2012: (sin alpha_d + sin beta_d) / 2.
    """
    most = min(most_dimensions(source, target), MOST_AUTOMATIC)
    pooled = principal_directions(torch.cat([source - source.mean(0), target - target.mean(0)]), most)
    overlaps = torch.stack([principal_directions(rows, most).T @ pooled for rows in (source, target)])
    for count in range(1, most):
        cosines = torch.linalg.svdvals(overlaps[:, :count, :count])[:, -1]
        if (1 - cosines.square()).clamp(min=0).sqrt().mean() >= DISAGREEMENT:
            return count
    return most


def pls_directions(rows: Tensor, labels: Tensor, count: int) -> Tensor:
    """An orthonormal basis of the first SIMPLS weights (de Jong 1993) of the rows against their one-hot labels."""
    rows = rows.double() - rows.double().mean(0)
    covariance = rows.T @ F.one_hot(labels).double()
    weights, loadings = [], rows.new_zeros(rows.shape[1], 0)
    for _ in range(count):
        weights.append(torch.linalg.svd(covariance, full_matrices=False).U[:, 0])
        loading = rows.T @ (rows @ weights[-1])
        loading = F.normalize(loading - loadings @ (loadings.T @ loading), dim=0)
        loadings = torch.cat([loadings, loading[:, None]], 1)
        covariance = covariance - loadings @ (loadings.T @ covariance)
    return torch.linalg.qr(torch.stack(weights, 1)).Q
