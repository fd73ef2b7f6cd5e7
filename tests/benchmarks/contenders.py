"""Each contender goes from arrays to an answer, which it returns as arguments for `Solution`."""

import warnings
from functools import partial

import numpy as np
from scipy import sparse

import svmqp


def ours(workload, X, y, solver="auto"):
    solution = svmqp.solve(workload.problem(X, y), solver=solver, tol=workload.tol, progress=False)
    normal = {"coefficients": solution.coefficients} if workload.gamma else {"w": solution.w}
    return {"alpha": solution.alpha, "b": solution.b, **normal}


def svc(workload, X, y, accelerated=False):
    if accelerated:
        from sklearnex.svm import SVC
    else:
        from sklearn.svm import SVC
    kernel = {"kernel": "rbf", "gamma": workload.gamma} if workload.gamma else {"kernel": "linear"}
    model = SVC(C=workload.C, cache_size=2000, **kernel).fit(X, y)
    alpha, signed = np.zeros(len(y)), model.dual_coef_
    alpha[model.support_] = np.abs(signed.toarray() if sparse.issparse(signed) else signed)[0]
    return {"alpha": alpha, "b": model.intercept_[0]}


def linear_svc(workload, X, y, **settings):
    from sklearn.svm import LinearSVC

    with warnings.catch_warnings(action="ignore"):
        model = LinearSVC(C=workload.C, random_state=0, **settings).fit(X, y)
    return {"w": model.coef_[0], "b": model.intercept_[0]}


def multiclass_in_cvxpy(workload, X, y, solver):
    import cvxpy as cp

    rows, others = np.nonzero(y[:, np.newaxis] != np.arange(y.max() + 1))
    is_shared = workload.multiclass_loss == "crammer-singer"
    w, b = cp.Variable((y.max() + 1, X.shape[1])), cp.Variable(y.max() + 1)
    xi, scores = cp.Variable(len(y) if is_shared else len(rows), nonneg=True), X @ w.T
    margins = scores[rows, y[rows]] - scores[rows, others] + b[y[rows]] - b[others]
    constraint = margins >= 1 - (xi[rows] if is_shared else xi)
    objective = cp.Minimize(cp.sum_squares(w) / 2 + workload.C * cp.sum(xi))
    cp.Problem(objective, [constraint]).solve(solver=solver)
    alpha = np.zeros((len(y), y.max() + 1))
    alpha[rows, others] = constraint.dual_value
    return {"w": w.value, "b": b.value, "alpha": alpha}


def typed_into_cvxpy(workload, X, y, solver):
    """The primal for the linear kernel and the dual for RBF, as a user would write them."""
    import cvxpy as cp
    from sklearn.metrics.pairwise import rbf_kernel

    if workload.multiclass_loss:
        return multiclass_in_cvxpy(workload, X, y, solver)
    if workload.gamma:
        alpha, Q = cp.Variable(len(y)), rbf_kernel(X, gamma=workload.gamma) * np.outer(y, y)
        constraints = [y @ alpha == 0, alpha >= 0, alpha <= workload.C]
        objective = cp.Maximize(cp.sum(alpha) - cp.quad_form(alpha, cp.psd_wrap(Q)) / 2)
    else:
        w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
        constraints = [cp.multiply(y, X @ w + b) >= 1 - xi, xi >= 0]
        objective = cp.Minimize(cp.sum_squares(w) / 2 + workload.C * cp.sum(xi))
    with warnings.catch_warnings(action="ignore"):
        cp.Problem(objective, constraints).solve(solver=solver)
    if workload.gamma:
        return {"alpha": alpha.value, "b": constraints[0].dual_value}
    return {"w": w.value, "b": b.value, "alpha": constraints[0].dual_value}


CONTENDERS = {
    "svmqp": ours,
    "svmqp-osqp": partial(ours, solver="osqp"),
    "SVC": svc,
    "intelex": partial(svc, accelerated=True),
    "LinearSVC": linear_svc,
    "LinearSVC-hinge": partial(linear_svc, loss="hinge"),
    "Clarabel": partial(typed_into_cvxpy, solver="CLARABEL"),
    "PIQP": partial(typed_into_cvxpy, solver="PIQP"),
    "cvxpy-osqp": partial(typed_into_cvxpy, solver="OSQP"),
}
