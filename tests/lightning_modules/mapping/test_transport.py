import numpy as np
import ot
import pytest
import torch
from scipy.spatial.distance import cdist

from lightning_modules.mapping import plans, transport
from lightning_modules.method import Domains, fit
from tests.domains import blobs

SOURCE, LABELS = blobs(30)
TARGET = blobs(20, shift=1, seed=1)[0]
RAW_COST = cdist(SOURCE, TARGET, "sqeuclidean")
COST, A, B = RAW_COST / RAW_COST.max(), ot.unif(30), ot.unif(20)
ENTROPIC = {
    "sinkhorn": plans.sinkhorn,
    "lpl1": lambda *problem: plans.lpl1(*problem, 0.1, LABELS.numpy()),
    "group-lasso": lambda *problem: plans.group_lasso(*problem, 1.0, LABELS.numpy()),
}


def test_exact_transport_undoes_a_stretch_and_a_shift_row_for_row():
    moved = SOURCE * torch.linspace(0.5, 3, 6) + 4
    method = fit(transport.ExactTransport(3), Domains(SOURCE, LABELS, moved.flip(0)))
    torch.testing.assert_close(method.embed_source(SOURCE), moved)
    torch.testing.assert_close(method.embed_source(SOURCE + 0.01), moved + 0.01)


def test_exact_plan_is_optimal_where_pots_own_cap_would_cut_it_short():
    source, target = (np.random.default_rng(0).normal(size=count) for count in (200, 15_000))
    problem = ot.unif(200), ot.unif(15_000), np.subtract.outer(source, target) ** 2
    plan = plans.exact(*problem)
    assert plan.sum() == pytest.approx(1)
    in_order = np.sort(source).repeat(75) - np.sort(target)  # on a line, the best plan keeps the order
    assert (plan * problem[2]).sum() == pytest.approx(np.mean(in_order**2))


@pytest.mark.parametrize("kind", ["plain", "ties", "outliers", "constant", "one row"])
def test_the_shortlist_grows_until_the_plan_is_as_good_as_the_dense_solvers(kind, monkeypatch):
    monkeypatch.setattr(plans, "SHORTLIST", 0.5)
    source, target = np.split(np.random.default_rng(0).normal(size=(271, 3)), [1 if kind == "one row" else 150])
    if kind == "outliers":
        source[:3] *= 1000
    step = {"ties": 1, "constant": 100}.get(kind, 1e-6)
    cost = cdist((source / step).round() * step, (target / step).round() * step, "sqeuclidean")
    a, b = map(ot.unif, cost.shape)
    assert (plans.exact(a, b, cost) * cost).sum() == pytest.approx(ot.emd2(a, b, cost), rel=1e-10)


@pytest.mark.filterwarnings("ignore:Sinkhorn did not converge")
@pytest.mark.parametrize(
    ("name", "theirs", "eta"), [("lpl1", ot.da.sinkhorn_lpl1_mm, 0.1), ("group-lasso", ot.da.sinkhorn_l1l2_gl, 1.0)]
)
def test_class_regularised_plans_match_pots(name, theirs, eta):
    expected = theirs(A, LABELS.numpy(), B, COST, 0.1, eta)
    assert abs(ENTROPIC[name](A, B, COST, 0.1) - expected).sum() < 0.01
    assert abs(plans.sinkhorn(A, B, COST, 0.1) - expected).sum() > 0.05


def test_lpl1_without_its_penalty_is_sinkhorn():
    np.testing.assert_allclose(plans.lpl1(A, B, COST, 0.1, 0, LABELS.numpy()), ot.sinkhorn(A, B, COST, 0.1), atol=1e-5)


@pytest.mark.parametrize("name", ENTROPIC)
@pytest.mark.parametrize(
    ("a", "cost", "reg"),
    [(A, cdist(SOURCE, TARGET + 1000, "sqeuclidean"), 1.0), (A, COST, 1e-3), (np.r_[0, ot.unif(29)], COST, 0.1)],
    ids=["features near 1000", "tiny reg", "a zero weight"],
)
def test_entropic_plans_keep_their_marginals(name, a, cost, reg):
    plan = ENTROPIC[name](a, B, cost, reg)
    assert plan.min() >= 0
    assert abs(plan.sum(1) - a).sum() + abs(plan.sum(0) - B).sum() < 0.01


def test_a_plan_that_has_not_converged_is_refused(monkeypatch):
    monkeypatch.setattr(plans, "MOST_STEPS", 5)
    with pytest.raises(ValueError, match="did not converge"):
        plans.sinkhorn(A, B, COST, 1e-6)


def test_one_outlying_row_does_not_blur_the_default_plan():
    def spread(scale):
        given = Domains(torch.cat([SOURCE[:-1], SOURCE[-1:] + 300]), LABELS, TARGET)
        return fit(transport.SinkhornTransport(3, scale=scale), given).embed_source(SOURCE[:-1]).var(0).sum()

    assert spread("max") < 0.1 * TARGET.var(0).sum()
    assert spread("median") > 0.7 * TARGET.var(0).sum()


def test_past_the_limit_blocks_approximate_the_plan_and_say_so(monkeypatch):
    (source, labels), (target, truth) = blobs(600), blobs(450, shift=20, seed=1)
    given = Domains(source[labels.argsort()], labels.sort().values, target)
    assert not fit(transport.ExactTransport(3), given).remarks
    assert transport.ExactTransport.most_pairs >= 100_000_000
    monkeypatch.setattr(transport.Transport, "most_pairs", 600 * 450 - 1)
    monkeypatch.setattr(transport, "BLOCK", 100)
    method = fit(transport.ExactTransport(3), given)
    assert "approximated" in method.remarks[0]
    assert (method(target).argmax(1) == truth).float().mean() > 0.97
