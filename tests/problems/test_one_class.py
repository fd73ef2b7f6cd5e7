"""`OneClass`, against scikit-learn and against Clarabel on the primal."""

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
from samples import gram
from scipy import sparse
from sklearn.svm import OneClassSVM

import svmqp

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(2, 50, 3)) * (rng.random((2, 50, 3)) < 0.8) + [1.5, 0, 0]
WEIGHTS = rng.integers(0, 4, 50) / 2
LINEAR = svmqp.Linear()
PEERS = {
    LINEAR: {"kernel": "linear"},
    RBF: {"kernel": "rbf", "gamma": 0.5},
    svmqp.Polynomial(2, 0.25, 1): {"kernel": "poly", "degree": 2, "gamma": 0.25, "coef0": 1},
}


def optimum(kernel, nu):
    rho = cp.Variable()
    return by_clarabel(X, kernel, lambda f: cp.sum(cp.pos(rho - f)) - nu * 50 * rho)[0]


@pytest.mark.parametrize("kernel", PEERS, ids=str)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("layout", [np.array, sparse.csr_matrix])
def test_decision_values_are_scikit_learns(kernel, weights, layout):
    problem = svmqp.OneClass(layout(X), nu=0.31, kernel=kernel, sample_weight=weights)
    solution = svmqp.solve(problem)
    peer = OneClassSVM(nu=0.31, tol=1e-10, **PEERS[kernel]).fit(X, sample_weight=weights)
    assert svmqp.verify(solution).verdict == "optimal"
    values = solution.decision_function(layout(NEW))
    assert values == pytest.approx(peer.decision_function(NEW), abs=1e-4)
    assert (solution.predict(layout(NEW)) == peer.predict(NEW)).all()
    assert [solution.b, -solution.rho] == pytest.approx([peer.intercept_[0]] * 2, abs=1e-4)


def test_a_precomputed_kernel_gives_scikit_learns_values():
    K, new = gram(RBF, X), gram(RBF, NEW, X)
    solution = svmqp.solve(svmqp.OneClass(K, nu=0.31, kernel=svmqp.Precomputed()))
    peer = OneClassSVM(nu=0.31, kernel="precomputed", tol=1e-10).fit(K)
    assert solution.decision_function(new) == pytest.approx(peer.decision_function(new), abs=1e-4)


def test_scikit_learns_own_answer_is_certified():
    peer, alpha = OneClassSVM(nu=0.31, gamma=0.5, tol=1e-10).fit(X), np.zeros(50)
    alpha[peer.support_] = peer.dual_coef_[0]
    answer = svmqp.Solution(svmqp.OneClass(X, nu=0.31, kernel=RBF), alpha=alpha, b=peer.intercept_)
    assert svmqp.verify(answer).verdict == "optimal"


@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=str)
def test_spoilt_answers_are_rejected(kernel):
    assert_spoilt_answers_fail(svmqp.solve(svmqp.OneClass(X, nu=0.31, kernel=kernel)))


@pytest.mark.parametrize("nu", [0.05, 0.3, 0.77])
def test_nu_bounds_the_outliers_and_the_support_vectors(nu):
    solution = svmqp.solve(svmqp.OneClass(X, nu=nu, kernel=RBF, sample_weight=WEIGHTS))
    outliers = np.average(solution.decision_function(X) < -1e-9, weights=WEIGHTS)
    support = np.average(solution.alpha > 1e-9, weights=WEIGHTS)
    assert outliers <= nu <= support
    report = svmqp.verify(solution).nu
    assert report.holds
    assert [report.margin_errors, report.support_vectors] == pytest.approx([outliers, support])


@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=str)
def test_at_nu_one_every_alpha_is_at_its_bound(kernel):
    """Any ρ from the largest score upwards is then optimal."""
    solution = svmqp.solve(svmqp.OneClass(X, nu=1, kernel=kernel, sample_weight=WEIGHTS))
    scores = gram(kernel, X) @ WEIGHTS
    assert_optimal(solution, -WEIGHTS @ scores / 2)
    assert solution.alpha == pytest.approx(WEIGHTS)
    highest_b = pytest.approx(-scores[WEIGHTS > 0].max())
    assert svmqp.verify(solution).b_interval == (-np.inf, highest_b)


@pytest.mark.parametrize("nu", [1e-3, 1e-12])
def test_below_one_row_nu_only_scales_the_answer(nu):
    solution = svmqp.solve(svmqp.OneClass(X, nu=nu, kernel=RBF))
    assert svmqp.verify(solution).verdict == "optimal"
    assert solution.objective / nu**2 == pytest.approx(optimum(RBF, 0.02) / 0.02**2, rel=1e-7)


@pytest.mark.parametrize("nu", [0.01, 0.5, 0.9])
def test_centred_linear_data_have_no_hyperplane(nu):
    solution = svmqp.solve(svmqp.OneClass(X - X.mean(axis=0), nu=nu))
    certificate = svmqp.verify(solution)
    assert (certificate.verdict, certificate.w_is_zero) == ("optimal", True)
    assert not solution.decision_function(NEW).any()
    assert "Use an RBF kernel" in " ".join(repr(certificate).split())


def test_an_origin_just_outside_the_points_is_not_taken_for_zero():
    """The nearest point of the hull is (1e-6, 0), and the α add up to 1."""
    solution = svmqp.solve(svmqp.OneClass([[1e-6, 1], [1e-6, -1], [1, 0], [2, 1]], nu=0.25))
    assert solution.w == pytest.approx([1e-6, 0], abs=1e-12)
    assert not svmqp.verify(solution).w_is_zero


@pytest.mark.parametrize(
    ("kernel", "solver"),
    [(RBF, name) for name in ("smo", "osqp", "cvxpy:CLARABEL")]
    + [(LINEAR, name) for name in ("smo", "osqp", "interior", "coordinate")],
    ids=str,
)
def test_each_solver_alone_from_cold_and_from_another_nu(kernel, solver):
    problem, expected = svmqp.OneClass(X, nu=0.31, kernel=kernel), optimum(kernel, 0.31)
    for start in (None, svmqp.solve(problem.with_nu(0.1)), svmqp.solve(problem.with_nu(1))):
        solution = svmqp.solve(problem, solver=solver, tol=1e-6, refine=False, start=start)
        assert_optimal(solution, expected, rel=2e-6)
        assert (solution.info.solver, solution.info.refinement_steps) == (solver, 0)


def test_a_start_at_the_optimum_saves_work():
    cold = svmqp.solve(svmqp.OneClass(X, nu=0.31, kernel=RBF), solver="smo", refine=False)
    warm = svmqp.solve(cold.problem, solver="smo", refine=False, start=cold)
    assert warm.info.iterations < cold.info.iterations / 4


@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=str)
def test_every_formulation_agrees(kernel):
    assert_all_rows_agree(svmqp.OneClass(X, nu=0.31, kernel=kernel), optimum(kernel, 0.31))


def test_it_is_saved_and_printed(tmp_path):
    solution = svmqp.solve(svmqp.OneClass(X, nu=0.31, kernel=RBF, sample_weight=WEIGHTS))
    assert assert_survives_saving(solution, tmp_path / "one.json").rho == solution.rho
    assert repr(solution.problem) == "OneClass(50 x 3, nu=0.31, kernel=RBF(gamma=0.5))"
    assert "rho" in repr(solution)
    assert "sum(alpha) = nu n" in repr(svmqp.verify(solution))
    assert json.loads(json.dumps(solution.to_dict()))["rho"] == solution.rho


def test_bad_input_is_refused():
    for nu in (0, -1, 1.001, np.nan):
        with pytest.raises(svmqp.InputError, match="nu"):
            svmqp.OneClass(X, nu=nu)
    with pytest.raises(svmqp.InputError, match="has no C"):
        svmqp.OneClass(X).with_C(2)
    with pytest.raises(svmqp.InputError, match="b is -rho"):
        svmqp.Solution(svmqp.OneClass(X), w=[1, 0, 0], b=1, rho=1)
