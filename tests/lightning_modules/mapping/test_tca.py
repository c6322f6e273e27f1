import numpy as np
import pytest
import scipy.linalg
import torch
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from lightning_modules.mapping.tca import TCA, transfer_components
from lightning_modules.method import Domains, fit
from tests.domains import blobs

SOURCE, LABELS = blobs(40)
SOURCE, TARGET = SOURCE.double(), blobs(25, shift=2, seed=1)[0].double()
POOLED = torch.cat([SOURCE, TARGET]).numpy()


def papers_solution(features, count, mu):
    """(F'HF) w = lambda (F'ee'F + mu I) w, with every n x n matrix written out."""
    e = np.r_[np.full(40, 1 / 40), np.full(25, -1 / 25)]
    left = features.T @ (np.eye(65) - 1 / 65) @ features
    right = features.T @ np.outer(e, e) @ features / (e @ e) + mu * np.eye(features.shape[1])
    vectors = scipy.linalg.eigh(left, right)[1][:, ::-1][:, :count]
    return vectors / np.linalg.norm(vectors, axis=0)


@pytest.mark.parametrize("mu", [0.01, 1, 100])
def test_solves_the_generalised_eigenproblem_with_mu_on_the_identity(mu):
    ours = transfer_components(SOURCE, TARGET, 4, mu).numpy()
    np.testing.assert_allclose(abs(ours), abs(papers_solution(POOLED, 4, mu)), atol=1e-8)


def test_rbf_kernel_gives_the_papers_embedding():
    method = fit(TCA(3, dimensions=4, kernel="rbf"), Domains(SOURCE, LABELS, TARGET))
    kernel = np.exp(-cdist(POOLED, POOLED, "sqeuclidean") / float(method.bandwidth))
    ours = torch.cat(method.embedded(SOURCE, TARGET))
    np.testing.assert_allclose(ours.abs(), abs(kernel @ papers_solution(kernel, 4, 1)), atol=1e-7)


def test_a_huge_mu_gives_pca_and_a_tiny_one_equal_means():
    np.testing.assert_allclose(
        transfer_components(SOURCE, TARGET, 3, 1e12).T, PCA(3).fit(POOLED).components_, atol=1e-7
    )
    assert ((SOURCE.mean(0) - TARGET.mean(0)) @ transfer_components(SOURCE, TARGET, 3, 1e-9)).abs().max() < 1e-8


@pytest.mark.parametrize("settings", [{}, {"kernel": "rbf"}, {"unit_rows": True}])
def test_duplicate_rows_a_zero_row_and_a_constant_column_do_no_harm(settings):
    rows = torch.cat([SOURCE, SOURCE, torch.zeros(1, 6)]).index_fill(1, torch.tensor([5]), 0)
    labels = torch.cat([LABELS, LABELS, LABELS[:1]])
    method = fit(TCA(3, **settings), Domains(rows, labels, rows))
    assert method.components.isfinite().all()
    assert (method(rows).argmax(1) == labels).float().mean() > 0.9


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_takes_rows_whose_square_would_not_fit_in_memory(kernel, monkeypatch):
    monkeypatch.setattr("lightning_modules.mapping.tca.LANDMARKS", 20)
    (source, labels), (target, truth) = blobs(100_000), blobs(100_000, shift=1, seed=1)
    method = fit(TCA(3, dimensions=3, kernel=kernel), Domains(source, labels, target))
    assert (method(target).argmax(1) == truth).float().mean() > 0.9
