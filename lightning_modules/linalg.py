"""Distances, samples and principal directions. Rows are samples."""

from contextlib import AbstractContextManager, nullcontext, suppress

import numpy as np
import scipy.linalg
import torch
from scipy.sparse.linalg import ArpackError, eigsh
from threadpoolctl import ThreadpoolController
from torch import Tensor

CELLS_IN_CACHE = 1 << 19
PRODUCTS_WORTH_THREADS = 5e9

_pools = ThreadpoolController()


def threads_for(products: float) -> AbstractContextManager:
    """Keeps NumPy and SciPy to one thread for small work. Their idle threads spin, and take the cores from torch's."""
    return _pools.limit(limits=1, user_api="blas") if products < PRODUCTS_WORTH_THREADS else nullcontext()


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    """|a_i - b_j|^2, without an array of differences."""
    centre = b.detach().mean(0)  # far from the origin, the three terms would cancel each other's digits
    a, b = a - centre, b - centre
    return torch.addmm(b.square().sum(1), a, b.T, alpha=-2).add_(a.square().sum(1, keepdim=True)).clamp_(min=0)


def nearest(rows: Tensor, among: Tensor) -> Tensor:
    """For each row, the position of the closest row of `among`."""
    centre = among.mean(0)
    a, b = (rows - centre).numpy(force=True), (among - centre).numpy(force=True)  # NumPy's argmin is much faster
    a, b = np.c_[a, np.ones_like(a[:, 0])], np.c_[-b, np.square(b).sum(1) / 2]  # one product: |b|^2 / 2 - a.b
    step = max(CELLS_IN_CACHE // len(b), min(b.shape[1], 512))
    with threads_for(a.size * len(b)):
        return torch.from_numpy(np.concatenate([(a[at : at + step] @ b.T).argmin(1) for at in range(0, len(a), step)]))


def sample(rows: Tensor, most: int) -> Tensor:
    """All the rows or, if there are more than `most`, always the same random ones."""
    return rows if len(rows) <= most else rows[shuffled(len(rows))[:most]]


def shuffled(count: int) -> Tensor:
    return torch.randperm(count, generator=torch.Generator().manual_seed(0))


def radius(centred: Tensor) -> Tensor:
    """The root-mean-square length of the rows, or 1 if they are all zero."""
    length = centred.norm(dim=1).square().mean().sqrt()
    return torch.where(length > 0, length, 1)


def principal_directions(rows: Tensor, count: int) -> Tensor:
    """The top `count` directions of PCA, as orthonormal columns in float64, each with its largest entry positive."""
    centred = (rows - rows.mean(0)).numpy()  # NumPy, unlike torch, computes only one triangle of X'X
    tall = len(rows) >= rows.shape[1]
    with threads_for(centred.size * min(centred.shape)):
        gram = centred.T @ centred if tall else centred @ centred.T
    with threads_for(0):  # the solver goes back and forth between NumPy's threads and SciPy's
        vectors = _top_eigenvectors(gram, count)
        directions = vectors if tall else centred.T @ vectors
    return oriented(torch.linalg.qr(torch.from_numpy(directions.astype(float))).Q)


def oriented(columns: Tensor) -> Tensor:
    """The columns, each with the sign that makes its largest entry positive."""
    return columns * columns.gather(0, columns.abs().argmax(0, keepdim=True)).sign()


def _top_eigenvectors(gram: np.ndarray, count: int) -> np.ndarray:
    """By Lanczos when they are few, unless some lie in the null space, where its answer would be random."""
    if len(gram) >= 10 * count:
        with suppress(ArpackError):
            start = np.random.default_rng(0).random(len(gram), gram.dtype)
            values, vectors = eigsh(gram, count, which="LA", v0=start, tol=100 * np.finfo(gram.dtype).eps)
            if values[0] > 1e-5 * values[-1]:
                return vectors[:, ::-1]
    top = len(gram) - count, len(gram) - 1
    return scipy.linalg.eigh(gram, subset_by_index=top, overwrite_a=True, check_finite=False)[1][:, ::-1]
