"""Seeded problems, the solved cases, and an optimum from Clarabel that owes nothing to svmqp."""

import json
import math
from pathlib import Path

import cvxpy as cp
import numpy as np
from sklearn.metrics import pairwise

import svmqp

CASES = {
    path.stem: json.loads(path.read_text())
    for path in sorted((Path(__file__).parent / "cases").glob("*.json"))
}
FORMULATIONS = (svmqp.HardMargin, svmqp.SoftMargin, svmqp.HingeLoss, svmqp.Dual)
KERNELS = (svmqp.Linear(), svmqp.Polynomial(2, 0.5, 1), svmqp.RBF(gamma=0.5))


def case_problem(case):
    settings = dict(case["kernel"])
    kernel = svmqp.Linear() if settings.pop("name") == "linear" else svmqp.Polynomial(**settings)
    return svmqp.Classification(case["X"], case["y"], C=case["C"] or math.inf, kernel=kernel)


def routes(problem):
    """Every formulation of this very problem, with every float solver that takes it."""
    primals = [svmqp.HardMargin] if problem.is_hard_margin else [svmqp.SoftMargin, svmqp.HingeLoss]
    for kind in [*primals, svmqp.Dual]:
        yield from ((kind, solver) for solver in ("osqp", "cvxpy:CLARABEL"))
    yield svmqp.Dual, "smo"
    if problem.is_linear:
        yield from ((primals[0], "interior"), (svmqp.Dual, "coordinate"))


def blobs(rows=60, features=3, seed=0, apart=1.0):
    rng = np.random.default_rng(seed)
    y = np.where(np.arange(rows) % 2, 1, -1)
    return rng.normal(size=(rows, features)) + apart * y[:, np.newaxis] / features**0.5, y


def gram(kernel, X, Z=None):
    if isinstance(kernel, svmqp.RBF):
        return pairwise.rbf_kernel(X, Z, gamma=kernel.gamma)
    if isinstance(kernel, svmqp.Polynomial):
        return pairwise.polynomial_kernel(X, Z, kernel.degree, kernel.gamma, kernel.coef0)
    return pairwise.linear_kernel(X, Z)


def solved_by_clarabel(model, accuracy=1e-11):
    """Clarabel reaches only about 1e-8 on curved cones."""
    model.solve(solver="CLARABEL", tol_gap_abs=accuracy, tol_gap_rel=accuracy, tol_feas=accuracy)
    assert model.status == "optimal"
    return model


def dual_optimum(K, y, costs):
    alpha = cp.Variable(len(y))
    objective = cp.sum(alpha) - cp.quad_form(alpha, cp.psd_wrap(K * np.outer(y, y))) / 2
    constraints = [y @ alpha == 0, alpha >= 0]
    if np.isfinite(costs).all():
        constraints.append(alpha <= costs)
    return solved_by_clarabel(cp.Problem(cp.Maximize(objective), constraints)).value


def qp_in_cvxpy(qp):
    """Solve a `QP` with Clarabel. Return x, and y with OSQP's sign."""
    x, low, high = cp.Variable(len(qp.q)), np.isfinite(qp.l), np.isfinite(qp.u)
    is_equal, A = qp.l == qp.u, qp.A.tocsr()
    low, high = low & ~is_equal, high & ~is_equal
    blocks = [
        (rows, sign, make(A[rows] @ x))
        for rows, sign, make in (
            (is_equal, 1, lambda values: values == qp.l[is_equal]),
            (low, -1, lambda values: values >= qp.l[low]),
            (high, 1, lambda values: values <= qp.u[high]),
        )
        if rows.any()
    ]
    objective = cp.quad_form(x, cp.psd_wrap(qp.P)) / 2 + qp.q @ x
    solved_by_clarabel(cp.Problem(cp.Minimize(objective), [block[2] for block in blocks]))
    y = np.zeros(len(qp.l))
    for rows, sign, constraint in blocks:
        y[rows] += sign * constraint.dual_value
    return x.value, y


def kinds(audit):
    return [cause.kind for cause in audit.causes]
