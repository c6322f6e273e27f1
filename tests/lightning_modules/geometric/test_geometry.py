import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.linalg import expm, subspace_angles
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA

from lightning_modules.geometric.alignment import SubspaceAlignment
from lightning_modules.geometric.flow import GFK, SGF
from lightning_modules.geometric.geodesic import Geodesic
from lightning_modules.geometric.rank_of_domain import rank_of_domain
from lightning_modules.method import Domains, fit
from lightning_modules.subspaces import agreeing_dimensions, pls_directions
from tests.domains import blobs

FEATURES = 8
SPREAD = torch.linspace(5, 1, FEATURES).double()


def basis(count, seed):
    return torch.from_numpy(np.linalg.qr(np.random.default_rng(seed).normal(size=(FEATURES, count))).Q)


def white(rows=60):
    """Rows whose mean is exactly 0 and whose covariance is exactly a multiple of the identity."""
    noise = np.random.default_rng(0).normal(size=(rows, FEATURES))
    return torch.from_numpy(np.linalg.qr(noise - noise.mean(0)).Q)


def kernel(method, first, second):
    root = method.maps(first, second)[0]
    return (root @ root.T).numpy()


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(1, FEATURES), st.integers(0, 99))
@example(6, 1)
@example(3, 0)
def test_the_flow_kernel_is_the_integral_along_the_shortest_path(count, seed):
    first, second = basis(count, 0), basis(count, seed)
    path = Geodesic.between(first, second)
    for t in (0, 0.3, 1):
        np.testing.assert_allclose(path.at(t).T @ path.at(t), np.eye(count), atol=1e-9)
        np.testing.assert_allclose(
            subspace_angles(path.at(t), second), (1 - t) * subspace_angles(first, second), atol=1e-7
        )

    nodes, weights = np.polynomial.legendre.leggauss(20)
    integral = sum(w / 2 * path.at((t + 1) / 2) @ path.at((t + 1) / 2).T for t, w in zip(nodes, weights, strict=True))
    flow = kernel(GFK(2), first, second)
    np.testing.assert_allclose(flow, integral, atol=1e-12)
    np.testing.assert_allclose(flow, kernel(GFK(2), second, first), atol=1e-9)
    assert flow.trace() == pytest.approx(count)

    side_by_side = torch.cat([path.at(t) for t in np.linspace(0, 1, 10)], 1)
    np.testing.assert_allclose(kernel(SGF(2), first, second), side_by_side @ side_by_side.T / 10, atol=1e-12)
    np.testing.assert_allclose(kernel(SGF(2, points=2000), first, second), flow, atol=1e-3)


@pytest.mark.parametrize("flow", [GFK, SGF])
@pytest.mark.parametrize("count", [2, 5])
def test_equal_domains_give_the_plain_pca_projection(flow, count):
    rows, labels = blobs()
    ours = fit(flow(3, count), Domains(rows, labels, rows)).embed_target(rows)
    plain = PCA(count).fit_transform(rows)
    np.testing.assert_allclose(ours @ ours.T, plain @ plain.T, atol=1e-3)


def test_alignment_moves_only_the_source_and_by_least_squares():
    skew = np.random.default_rng(0).normal(size=(FEATURES, FEATURES)) / 20
    source = white() * SPREAD
    target = source @ torch.from_numpy(expm(skew - skew.T)) + 3
    method = fit(SubspaceAlignment(2, 3), Domains(source, torch.arange(60) % 2, target))

    own, other = PCA(3).fit(source), PCA(3).fit(target)
    matrix, residuals, *_ = np.linalg.lstsq(own.components_.T, other.components_.T)
    np.testing.assert_allclose(method.embed_source(source), own.transform(source) @ matrix, atol=1e-9)
    np.testing.assert_allclose(method.embed_target(target), other.transform(target), atol=1e-9)
    angles = Geodesic.between(*(torch.from_numpy(pca.components_.T) for pca in (own, other))).angles
    assert residuals.sum() == pytest.approx(float(angles.sin().square().sum()))


def test_more_dimensions_than_the_rows_span_is_an_error_unless_it_is_the_default():
    rows, labels = blobs(features=40)
    with pytest.raises(ValueError, match="at most 4"):
        fit(GFK(3, 5), Domains(rows, labels, rows[:5]))
    assert fit(SubspaceAlignment(3), Domains(rows, labels, rows[:5])).embed_target(rows).shape == (90, 4)


def test_the_automatic_dimension_is_where_the_subspaces_part():
    source, target = (
        white() * torch.tensor([9, 8, 5, 1, 4.5, 1, 1, 1]),
        white() * torch.tensor([9, 8, 1, 5, 4.5, 1, 1, 1]),
    )
    assert agreeing_dimensions(source, target) == 3


def test_pls_matches_nipals_for_two_classes_where_the_two_algorithms_agree():
    rows, labels = blobs(features=FEATURES, classes=2)
    expected = PLSRegression(3, scale=False).fit(rows.double(), labels).x_weights_
    assert subspace_angles(pls_directions(rows, labels, 3), expected).max() < 1e-6


def test_rank_of_domain_is_the_angle_times_the_divergence():
    angle, turn = 0.3, torch.eye(FEATURES).double()
    turn[:2, :2] = torch.tensor(expm([[0, angle], [-angle, 0]]))
    source, target = white() * SPREAD, 2 * (white() * SPREAD) @ turn
    assert rank_of_domain(source, target, 1) == pytest.approx(angle * (4 + 1 / 4 - 2) / 2)
    assert rank_of_domain(target, source, 1) == pytest.approx(rank_of_domain(source, target, 1))
    assert rank_of_domain(source, source) == pytest.approx(0)
