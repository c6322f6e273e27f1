"""Maximum mean discrepancy. Gretton, Borgwardt, Rasch, Schoelkopf and Smola 2012, "A Kernel Two-Sample Test"."""

from collections.abc import Sequence

import torch
from torch import Tensor

from lightning_modules.linalg import squared_distances

WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)  # of the Gaussians, as multiples of the bandwidth
MOST_ROWS = 12_000  # of both domains together: the kernel and its median then take about 4 GB


def mmd2(source: Tensor, target: Tensor, *, unbiased: bool = False) -> Tensor:
    """Squared MMD under `gaussian_kernel`, for (n_s, d) and (n_t, d). It is the same at any scale of the features."""
    return kernel_mmd2(gaussian_kernel(torch.cat([source, target])), len(source), unbiased=unbiased)


def linear_mmd2(source: Tensor, target: Tensor) -> Tensor:
    """Squared MMD under the linear kernel: |mean(source) - mean(target)|^2."""
    return (_precise(source).mean(0) - _precise(target).mean(0)).square().sum()


def kernel_mmd2(kernel: Tensor, sources: int, *, unbiased: bool = False) -> Tensor:
    """mean(K_ss) + mean(K_tt) - 2 mean(K_st), from the kernel matrix of both domains, the source's rows first.

    The unbiased estimate leaves out the diagonals, and can be negative. Never train on a square root of either.
    """
    within = kernel[:sources, :sources], kernel[sources:, sources:]
    if min(map(len, within)) < 1 + unbiased:
        raise ValueError(f"MMD needs {1 + unbiased} or more rows of each domain")
    means = [(k.sum() - k.trace()) / (k.numel() - len(k)) if unbiased else k.mean() for k in within]
    return means[0] + means[1] - 2 * kernel[:sources, sources:].mean()


def gaussian_kernel(rows: Tensor, bandwidth: float | None = None, widths: Sequence[float] = WIDTHS) -> Tensor:
    """The mean over `widths` of exp(-|x - y|^2 / (width * bandwidth)), in float32 or better under any precision."""
    if len(rows) > MOST_ROWS:
        raise ValueError(f"a kernel matrix can have {MOST_ROWS:,} rows, not {len(rows):,}; take a random sample")
    with torch.autocast(rows.device.type, enabled=False):
        distances = squared_distances(_precise(rows), _precise(rows))
        scaled = distances / (bandwidth or median_bandwidth(distances))
        return sum((scaled.div(-width).exp() for width in widths), start=scaled.new_zeros(())) / len(widths)


def median_bandwidth(distances: Tensor) -> Tensor:
    """The median squared distance between distinct rows; if that is 0 the mean, and if that is too, 1. No gradient."""
    pairs = distances.detach()[tuple(torch.triu_indices(len(distances), len(distances), 1, device=distances.device))]
    median, mean = pairs.median(), pairs.mean()
    return torch.where(median > 1e-6 * mean, median, torch.where(mean > 0, mean, 1))


def _precise(rows: Tensor) -> Tensor:
    return rows.to(torch.promote_types(rows.dtype, torch.float32))
