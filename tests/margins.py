"""What the tests of one class, ν-regression and a user's problems and losses share."""

import math

import cvxpy as cp
import numpy as np
import pytest
from samples import gram, solved_by_clarabel
from scipy import sparse

import svmqp

RBF = svmqp.RBF(gamma=0.5)
# Each loss, and the same function in cvxpy's own terms. cp.huber(x, M) is x² up to |x| = M.
SHAPES = {
    "hinge": (svmqp.Loss(), cp.pos),
    "steep hinge": (svmqp.Loss(upper=2.5), lambda xi: 2.5 * cp.pos(xi)),
    "mirrored hinge": (svmqp.Loss(-2, 0), lambda xi: 2 * cp.neg(xi)),
    "pinball": (svmqp.Loss(lower=-0.3), lambda xi: cp.maximum(xi, -0.3 * xi)),
    "huberised hinge": (svmqp.Loss(smoothing=0.5), lambda xi: cp.huber(cp.pos(xi), 0.5)),
    "uneven huber": (
        svmqp.Loss(-0.5, 2, 0.25),
        lambda xi: 2 * (cp.huber(cp.pos(xi), 0.5) + cp.huber(cp.neg(xi), 0.125)),
    ),
    "squared hinge": (svmqp.Loss(0, math.inf, 2), lambda xi: cp.pos(xi) ** 2 / 4),
    "mirrored square": (svmqp.Loss(-math.inf, 0, 0.5), lambda xi: cp.neg(xi) ** 2),
    "least squares": (svmqp.Loss(-math.inf, math.inf, 1), lambda xi: xi**2 / 2),
    "logistic": ("logistic", lambda xi: cp.logistic(xi - 1)),
}


def features(X, kernel):
    """Φ with ΦΦᵀ = K."""
    X = X.toarray() if sparse.issparse(X) else X
    if kernel == svmqp.Linear():
        return X
    values, vectors = np.linalg.eigh(gram(kernel, X))
    return vectors[:, values > 1e-13] * np.sqrt(values[values > 1e-13])


def by_clarabel(X, kernel, rest):
    """The least ½‖w‖² + rest(Φw), and the scores Φw that reach it."""
    Phi = features(X, kernel)
    w = cp.Variable(Phi.shape[1])
    model = solved_by_clarabel(cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + rest(Phi @ w))))
    return model.value, Phi @ w.value


def assert_optimal(solution, optimum, rel=1e-7):
    certificate = svmqp.verify(solution)
    assert (solution.status, certificate.verdict) == ("optimal", "optimal")
    assert [certificate.lower, certificate.upper] == pytest.approx([optimum] * 2, rel=rel)


def assert_spoilt_answers_fail(solution):
    """α, w and each offset in turn, alone and beside the correct rest."""
    problem, rng = solution.problem, np.random.default_rng(0)
    name = "w" if problem.is_linear else "coefficients"
    primal = {name: getattr(solution, name), **solution.offsets}
    if np.size(primal.get("b", 0)) == 0:
        del primal["b"]
    dual = {"alpha": solution.alpha}
    for parts in (primal, dual, primal | dual):
        assert svmqp.verify(svmqp.Solution(problem, **parts)).verdict == "optimal"
    spoilt = [dual | {"alpha": factor * solution.alpha} for factor in (0, 0.9, 1.1)]
    spoilt.append({"alpha": rng.permutation(solution.alpha)})
    spoilt.append(primal | {name: 0.9 * primal[name]})
    spoilt += [primal | {offset: primal[offset] + 0.5} for offset in primal.keys() - {name}]
    for parts in spoilt:
        for answer in (parts, primal | dual | parts):
            assert svmqp.verify(svmqp.Solution(problem, **answer)).verdict == "not_optimal"


def assert_survives_saving(solution, path):
    svmqp.save_solution(solution, path)
    loaded, X = svmqp.load_solution(path), solution.problem.X
    assert (loaded.status, repr(loaded.problem)) == ("optimal", repr(solution.problem))
    assert loaded.objective == solution.objective
    np.testing.assert_array_equal(loaded.alpha, solution.alpha)
    np.testing.assert_array_equal(loaded.b, solution.b)
    np.testing.assert_array_equal(loaded.decision_function(X), solution.decision_function(X))
    return loaded


def assert_all_rows_agree(problem, optimum):
    comparison = svmqp.compare(problem)
    assert comparison.verdict == "agree"
    assert len(comparison.rows) >= 3
    for row in comparison.rows:
        assert (row.verdict, row.objective) == ("optimal", pytest.approx(optimum, rel=1e-6))
    assert "AGREE" in repr(comparison)
