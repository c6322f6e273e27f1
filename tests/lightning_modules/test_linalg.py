import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from lightning_modules.classifiers import INVERSE_PENALTY, Logistic
from lightning_modules.linalg import nearest, principal_directions
from tests.domains import blobs


@pytest.mark.parametrize("shape", [(40, 8), (8, 40), (200, 60), (60, 200)])
def test_principal_directions_are_those_of_pca(shape):
    rows = np.random.default_rng(0).normal(size=shape) + 3
    expected = PCA(4, svd_solver="full").fit(rows).components_.T
    np.testing.assert_allclose(principal_directions(torch.from_numpy(rows), 4), expected, atol=1e-9)


@pytest.mark.parametrize("rank", [0, 2])
def test_directions_beyond_the_rank_are_orthonormal_and_repeatable(rank):
    rows = blobs(100, 60)[0] * (torch.arange(60) < rank)
    directions = principal_directions(rows, 5)
    np.testing.assert_allclose(directions.T @ directions, np.eye(5), atol=1e-9)
    assert torch.equal(directions, principal_directions(rows, 5))


def test_nearest_is_right_far_from_the_origin_and_across_chunks():
    rows, among = blobs(700, shift=1e4)[0], blobs(2000, shift=1e4, seed=1)[0]
    np.testing.assert_array_equal(nearest(rows, among), cdist(rows, among).argmin(1))


def test_weighted_logistic_regression_matches_scikit_learn():
    rows, labels = blobs()
    rows, weights = 100 * rows.double() + 50, torch.linspace(0.1, 1.9, len(rows))
    coefficients, biases = Logistic(rows, labels, 3).fit(weights)
    scaled = (rows - rows.mean(0)) / rows.var(0, correction=0).sum().sqrt()
    reference = LogisticRegression(alpha=1 / INVERSE_PENALTY, tol=1e-9).fit(scaled, labels, weights.numpy())
    np.testing.assert_allclose((rows @ coefficients.T + biases).softmax(1), reference.predict_proba(scaled), atol=5e-3)
