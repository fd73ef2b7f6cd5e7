"""`NuRegression`, against scikit-learn and against Clarabel on the primal."""

import json

import cvxpy as cp
import numpy as np
import pytest
from margins import (
    RBF,
    assert_all_rows_agree,
    assert_optimal,
    assert_spoilt_answers_fail,
    assert_survives_saving,
    by_clarabel,
)
from scipy import sparse
from sklearn.svm import NuSVR

import svmqp

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(2, 50, 3)) * (rng.random((2, 50, 3)) < 0.8)
Y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * rng.normal(size=50)
WEIGHTS = rng.integers(0, 4, 50) / 2
LINEAR = svmqp.Linear()
PEERS = {
    LINEAR: {"kernel": "linear"},
    RBF: {"kernel": "rbf", "gamma": 0.5},
    svmqp.Polynomial(2, 0.25, 1): {"kernel": "poly", "degree": 2, "gamma": 0.25, "coef0": 1},
}


def make(kernel=RBF, nu=0.31, y=Y, **settings):
    return svmqp.NuRegression(X, y, C=2, nu=nu, kernel=kernel, **settings)


def optimum(kernel, nu=0.31, weights=None):
    b, epsilon = cp.Variable(), cp.Variable(nonneg=True)
    weights = np.ones(50) if weights is None else weights

    def rest(f):
        return 2 * (weights.sum() * nu * epsilon + weights @ cp.pos(cp.abs(Y - f - b) - epsilon))

    return by_clarabel(X, kernel, rest)[0]


@pytest.mark.parametrize("kernel", PEERS, ids=str)
@pytest.mark.parametrize("layout", [np.array, sparse.csr_matrix])
def test_predictions_are_scikit_learns(kernel, layout):
    solution = svmqp.solve(svmqp.NuRegression(layout(X), Y, C=2, nu=0.31, kernel=kernel))
    peer = NuSVR(C=2, nu=0.31, tol=1e-10, **PEERS[kernel]).fit(X, Y)
    assert_optimal(solution, optimum(kernel))
    assert solution.predict(layout(NEW)) == pytest.approx(peer.predict(NEW), abs=1e-4)


@pytest.mark.parametrize("kernel", PEERS, ids=str)
def test_weights_are_scikit_learns(kernel):
    solution = svmqp.solve(make(kernel, sample_weight=WEIGHTS))
    peer = NuSVR(C=2, nu=0.31, tol=1e-10, **PEERS[kernel]).fit(X, Y, sample_weight=WEIGHTS)
    assert_optimal(solution, optimum(kernel, weights=WEIGHTS))
    assert solution.predict(NEW) == pytest.approx(peer.predict(NEW), abs=1e-4)


def test_regression_with_the_tube_that_it_found_has_the_same_fit():
    solution = svmqp.solve(make())
    fixed = svmqp.solve(svmqp.Regression(X, Y, C=2, epsilon=solution.epsilon, kernel=RBF))
    assert fixed.predict(NEW) == pytest.approx(solution.predict(NEW), abs=1e-7)


def test_scikit_learns_own_alpha_is_certified():
    peer, signed = NuSVR(C=2, nu=0.31, gamma=0.5, tol=1e-10).fit(X, Y), np.zeros(50)
    signed[peer.support_] = peer.dual_coef_[0]
    assert svmqp.verify(svmqp.Solution(make(), alpha=signed)).verdict == "optimal"


def test_scikit_learns_own_alpha_is_certified_where_the_tube_has_no_width():
    """Its α − α* then add up to less than Cnν, and the rest lies on both sides of some rows."""
    peer, signed = NuSVR(C=2, nu=1, gamma=0.5, tol=1e-10).fit(X, Y), np.zeros(50)
    signed[peer.support_] = peer.dual_coef_[0]
    assert np.abs(signed).sum() < 0.9 * 2 * 50
    assert svmqp.verify(svmqp.Solution(make(nu=1), alpha=signed)).verdict == "optimal"


@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=str)
def test_spoilt_answers_are_rejected(kernel):
    assert_spoilt_answers_fail(svmqp.solve(make(kernel)))


@pytest.mark.parametrize("nu", [0.05, 0.3, 0.77])
def test_nu_bounds_the_errors_and_the_support_vectors(nu):
    solution = svmqp.solve(make(LINEAR, nu, sample_weight=WEIGHTS))
    is_outside = np.abs(Y - solution.predict(X)) > solution.epsilon + 1e-9
    errors = np.average(is_outside, weights=WEIGHTS)
    support = np.average(solution.alpha.max(axis=1) > 1e-9, weights=WEIGHTS)
    assert errors <= nu <= support
    report = svmqp.verify(solution).nu
    assert report.holds
    assert [report.margin_errors, report.support_vectors] == pytest.approx([errors, support])


@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=str)
def test_at_nu_one_the_tube_has_no_width(kernel):
    solution = svmqp.solve(make(kernel, nu=1))
    assert_optimal(solution, optimum(kernel, nu=1))
    assert 0 <= solution.epsilon < 1e-9
    assert svmqp.verify(solution).nu.holds


@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=str)
def test_at_a_tiny_nu_the_tube_just_holds_every_target(kernel):
    solution = svmqp.solve(make(kernel, nu=1e-12))
    assert svmqp.verify(solution).verdict == "optimal"
    assert [solution.b, solution.epsilon] == pytest.approx([(Y.max() + Y.min()) / 2, np.ptp(Y) / 2])


@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=str)
@pytest.mark.parametrize(("level", "nu"), [(0, 0.5), (0.1, 0.31), (-1e6, 1)])
def test_constant_targets_give_a_constant(kernel, level, nu):
    solution = svmqp.solve(make(kernel, nu, y=np.full(50, level)))
    certificate = svmqp.verify(solution)
    assert (certificate.verdict, certificate.w_is_zero) == ("optimal", True)
    assert (solution.predict(NEW) == level).all()
    assert solution.epsilon == 0


@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=str)
def test_targets_far_from_zero_only_move_b(kernel):
    assert_optimal(svmqp.solve(make(kernel, y=Y + 1e5)), optimum(kernel))


@pytest.mark.parametrize(
    ("kernel", "solver"),
    [(RBF, name) for name in ("smo", "osqp", "cvxpy:CLARABEL")]
    + [(LINEAR, name) for name in ("smo", "osqp", "interior")],
    ids=str,
)
def test_each_solver_alone_from_cold_and_from_other_settings(kernel, solver):
    problem, expected = make(kernel), optimum(kernel)
    for start in (None, svmqp.solve(problem.with_nu(0.9)), svmqp.solve(problem.with_C(0.1))):
        solution = svmqp.solve(problem, solver=solver, tol=1e-6, refine=False, start=start)
        assert_optimal(solution, expected, rel=2e-6)
        assert (solution.info.solver, solution.info.refinement_steps) == (solver, 0)


def test_a_start_at_the_optimum_saves_work():
    cold = svmqp.solve(make(), solver="smo", refine=False)
    warm = svmqp.solve(cold.problem, solver="smo", refine=False, start=cold)
    assert warm.info.iterations < cold.info.iterations / 4


@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=str)
def test_every_formulation_agrees(kernel):
    assert_all_rows_agree(make(kernel), optimum(kernel))


def test_it_is_saved_and_printed(tmp_path):
    solution = svmqp.solve(make(sample_weight=WEIGHTS))
    assert assert_survives_saving(solution, tmp_path / "nu.json").epsilon == solution.epsilon
    assert repr(solution.problem) == "NuRegression(50 x 3, nu=0.31, C=2, kernel=RBF(gamma=0.5))"
    assert "epsilon" in repr(solution)
    assert "sum(alpha + alpha*) = C n nu" in repr(svmqp.verify(solution))
    assert json.loads(json.dumps(solution.to_dict()))["epsilon"] == solution.epsilon


def test_bad_input_is_refused():
    for name, value in (("nu", 0), ("nu", 1.001), ("C", 0), ("C", np.inf)):
        with pytest.raises(svmqp.InputError, match=name):
            svmqp.NuRegression(X, Y, **{name: value})
    with pytest.raises(svmqp.InputError, match="y needs one entry per row"):
        svmqp.NuRegression(X, Y[:-1])
