import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from lightning_modules.mmd import gaussian_kernel, kernel_mmd2, linear_mmd2, mmd2


def normal(rows, seed, features=3):
    return torch.from_numpy(np.random.default_rng(seed).normal(size=(rows, features)))


@pytest.mark.parametrize("unbiased", [False, True])
def test_matches_the_direct_formula_on_unequal_batches(unbiased):
    a, b = normal(64, 0), normal(17, 1) + 1
    h = np.quantile(pdist(np.r_[a, b], "sqeuclidean"), 0.5, method="lower")

    def mean(x, y):
        k = np.mean([np.exp(-cdist(x, y, "sqeuclidean") / (h * 2.0**i)) for i in range(-2, 3)], axis=0)
        return k[~np.eye(len(k), dtype=bool)].mean() if unbiased and x is y else k.mean()

    assert float(mmd2(a, b, unbiased=unbiased)) == pytest.approx(mean(a, a) + mean(b, b) - 2 * mean(a, b))
    [gradient] = torch.autograd.grad(mmd2(a.requires_grad_(), b, unbiased=unbiased), a)
    assert gradient.isfinite().all() and gradient.sum() < 0  # descending it moves a up, towards b


def test_unbiased_estimate_has_the_closed_form_mean_for_two_gaussians():
    h, pairs = 3.0, [torch.cat([normal(40, seed), normal(25, seed + 500) + 0.5]) for seed in range(300)]
    estimates = torch.stack([kernel_mmd2(gaussian_kernel(rows, h, [1]), 40, unbiased=True) for rows in pairs])
    expected = 2 * (h / (h + 4)) ** 1.5 * (1 - math.exp(-0.75 / (h + 4)))
    assert abs(estimates.mean() - expected) < 3 * estimates.std() / len(pairs) ** 0.5
    assert estimates.min() < 0


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(1, 20), st.integers(1, 20), st.floats(1e-3, 1e3))
def test_biased_estimate_is_a_distance_at_any_scale(sources, targets, scale):
    a, b = normal(sources, 0), normal(targets, 1)
    assert mmd2(a, b) > 0
    assert float(mmd2(a, a)) == pytest.approx(0, abs=1e-9)
    assert float(mmd2(scale * b + 7, scale * a + 7)) == pytest.approx(float(mmd2(a, b)))


def test_identical_features_give_zero_and_finite_gradients():
    rows = torch.full((81, 5), 0.3, requires_grad=True)
    (value := mmd2(rows[:64], rows[64:])).backward()
    assert value == 0
    assert rows.grad.isfinite().all()


def test_stays_in_float32_under_mixed_precision():
    a, b = normal(64, 0).bfloat16(), normal(17, 1).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        mixed = mmd2(a, b)
    torch.testing.assert_close(mixed, mmd2(a.float(), b.float()))


def test_linear_kernel_gives_the_gap_between_the_means():
    rows = normal(30, 0)
    torch.testing.assert_close(linear_mmd2(rows[:10], rows[10:]), kernel_mmd2(rows @ rows.T, 10))


def test_a_kernel_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match="not 200,000; take a random sample"):
        mmd2(torch.zeros(100_000, 1), torch.ones(100_000, 1))
