"""Transport plans, on POT's solvers. Courty, Flamary, Tuia and Rakotomamonjy 2017, "Optimal Transport for Domain
Adaptation".

A plan P >= 0 has row sums `a` and column sums `b`, and minimises <P, cost> + reg sum(P log P) + eta Omega(P).
Plans are float64. POT only warns when it fails, so each plan is checked here.
"""

import sys
import warnings
from typing import Any

import numpy as np
import ot
from numpy import ndarray
from scipy.sparse import coo_array, csr_array

SHORTLIST = 10  # pairs for each row of either domain, at the first try of the exact plan
ROUNDS = 10  # of the class-regularised plans
STEPS = 200  # of Sinkhorn, at the first try
MOST_STEPS = 20_000
TOLERANCE = 1e-4  # of the marginals' total error, at which Sinkhorn stops
WORST_ERROR = 0.01  # past which a plan is refused


def exact(a: ndarray, b: ndarray, cost: ndarray) -> csr_array:
    """By the network simplex on a shortlist of pairs, which grows until its prices prove the plan best among all."""
    slack = _rough_slack(a, b, cost)
    listed = np.zeros(cost.shape, bool)
    listed[ot.emd_1d(a.cumsum(), b.cumsum(), a, b, dense=False).nonzero()] = True  # so a plan exists
    share, rounding = SHORTLIST * sum(cost.shape) / cost.size, 1e-12 * cost.max()
    while True:
        listed |= slack < np.quantile(slack[:: len(slack) // 100 + 1], share) if share < 1 else True
        pairs = np.unravel_index(np.flatnonzero(listed), cost.shape)
        plan, prices = ot.emd(a, b, coo_array((cost[pairs], pairs), cost.shape), numItermax=sys.maxsize, log=True)
        slack = cost - prices["u"][:, None]
        slack -= prices["v"]
        if not ((slack < -rounding) & ~listed).any():
            return _checked(csr_array(plan), a, b)
        share *= 2


def sinkhorn(a: ndarray, b: ndarray, cost: ndarray, reg: float) -> ndarray:
    """By plain scaling where floating point allows it, and otherwise with the scales absorbed into logarithms."""
    if not (a.all() and b.all()):
        plan, held = np.zeros_like(cost), np.ix_(a > 0, b > 0)
        plan[held] = sinkhorn(a[a > 0], b[b > 0], cost[held], reg)
        return plan
    cost = _reduced(cost)
    with warnings.catch_warnings(action="ignore"):
        plan = ot.sinkhorn(a, b, cost, reg, numItermax=STEPS, stopThr=TOLERANCE / len(b) ** 0.5)
        if not _error(plan, a, b) <= WORST_ERROR:
            enough = WORST_ERROR / 4 / len(b) ** 0.5
            plan = ot.sinkhorn(a, b, cost, reg, "sinkhorn_stabilized", numItermax=MOST_STEPS, stopThr=enough)
    return _checked(plan, a, b)


def lpl1(a: ndarray, b: ndarray, cost: ndarray, reg: float, eta: float, labels: ndarray) -> ndarray:
    """Omega sums, over target rows and source classes, the root of the mass between them. Solved by its tangents."""
    members, plan = _members(labels), sinkhorn(a, b, cost, reg)
    for _ in range(ROUNDS - 1):
        tangent = (eta / 2 / np.sqrt(members @ plan + 1e-3))[labels]
        plan = sinkhorn(a, b, np.add(tangent, cost, out=tangent), reg)
    return plan


def group_lasso(a: ndarray, b: ndarray, cost: ndarray, reg: float, eta: float, labels: ndarray) -> ndarray:
    """Omega sums, over target rows and source classes, the length of the plan between them. Conditional gradient."""
    members = _members(labels)

    def lengths(plan: ndarray) -> ndarray:
        return np.sqrt(members @ np.square(plan))

    def line_search(objective: Any, plan: ndarray, step: ndarray, slope: ndarray, value: float, _: Any) -> Any:
        return ot.optim.line_search_armijo(objective, plan, step, slope, value, alpha_min=0, alpha_max=1)

    plan = ot.optim.generic_conditional_gradient(
        a,
        b,
        cost,
        f=lambda plan: lengths(plan).sum(),
        df=lambda plan: plan / lengths(plan).clip(min=1e-12)[labels],
        reg1=eta,
        reg2=None,
        lp_solver=lambda a, b, slope: (sinkhorn(a, b, slope, reg), {}),
        line_search=line_search,
        numItermax=ROUNDS,
    )
    return _checked(plan, a, b)


def _rough_slack(a: ndarray, b: ndarray, cost: ndarray) -> ndarray:
    """The cost less the prices from a few steps of Sinkhorn, in float32. The best plan's pairs come out low."""
    slack = _reduced(cost).astype(np.float32)
    slack /= slack.mean() / 40 or 1
    slack.clip(max=60, out=slack)  # exp(-60) still fits
    with warnings.catch_warnings(action="ignore"):
        scales = ot.sinkhorn(a.astype(np.float32), b.astype(np.float32), slack, 1.0, numItermax=30, log=True)[1]
        rows, columns = (np.nan_to_num(np.log(scales[side]), posinf=0, neginf=0) for side in "uv")
    slack -= rows[:, None]
    return np.subtract(slack, columns, out=slack)


def _reduced(cost: ndarray) -> ndarray:
    """A cost with the same plans and a zero in each row and column, so that none of exp(-cost / reg) is all zero."""
    cost = cost - cost.min(1, keepdims=True)
    return np.subtract(cost, cost.min(0), out=cost)


def _members(labels: ndarray) -> csr_array:
    """(classes, rows): multiplying by it sums over each class."""
    return csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))


def _error[Plan: (ndarray, csr_array)](plan: Plan, a: ndarray, b: ndarray) -> float:
    return np.abs(plan.sum(1) - a).sum() + np.abs(plan.sum(0) - b).sum()


def _checked[Plan: (ndarray, csr_array)](plan: Plan, a: ndarray, b: ndarray) -> Plan:
    if not _error(plan, a, b) <= WORST_ERROR:
        raise ValueError("the transport plan did not converge; raise reg")
    return plan
