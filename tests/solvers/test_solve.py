import math
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import FORMULATIONS, KERNELS, blobs, dual_optimum, gram, routes
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.svm import SVC

import svmqp

SOLVERS = ("auto", "osqp", "cvxpy:CLARABEL", "cvxpy:SCS", "interior", "exact")
EVERY_ROUTE = [
    *((kind, solver) for kind in FORMULATIONS for solver in SOLVERS),
    (svmqp.Dual, "smo"),
    (svmqp.Dual, "coordinate"),
]


@pytest.mark.parametrize(("kind", "solver"), EVERY_ROUTE)
@pytest.mark.parametrize("refine", [True, False])
def test_three_points_by_every_route(three_points, kind, solver, refine, capfd):
    solution = svmqp.solve(
        kind(three_points), solver=solver, refine=refine, tol=1e-9 if refine else 1e-8
    )
    close = {"atol": 1e-12 if refine else 1e-4}
    assert solution.status == "optimal"
    assert_allclose(solution.w.astype(float), [0.5, 0.5], **close)
    assert_allclose(float(solution.b), -2, **close)
    assert_allclose(solution.alpha.astype(float), [0.25, 0, 0.25], **close)
    assert_allclose(solution.xi.astype(float), 0, **close)
    assert_allclose(float(solution.objective), 0.25, **close)
    assert refine or solution.info.finish_steps == 0
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@pytest.mark.parametrize("C", [0.01, 3, math.inf])
def test_each_solver_reaches_the_optimum_alone(kernel, C):
    X, y = blobs(40, apart=3.5 if math.isinf(C) else 1)
    problem = svmqp.Classification(X, y, C=C, kernel=kernel)
    expected = dual_optimum(gram(kernel, X), y, np.full(40, C))
    for kind, solver in routes(problem):
        solution = svmqp.solve(kind(problem), solver=solver, refine=False, tol=1e-6)
        assert solution.objective == pytest.approx(expected, rel=1e-6), (kind, solver)


@pytest.mark.parametrize("kernel", [*KERNELS, svmqp.Precomputed()], ids=repr)
def test_predictions_match_scikit_learn(kernel):
    (X, y), (new, _) = blobs(80), blobs(30, seed=1)
    labels, inner = np.where(y > 0, "yes", "no"), KERNELS[2] if kernel not in KERNELS else kernel
    K, across = gram(inner, X), gram(inner, new, X)
    peer = SVC(kernel="precomputed", tol=1e-9, class_weight="balanced").fit(
        K[:71, :71], labels[:71]
    )
    X, new = (X[:71], new) if kernel in KERNELS else (K[:71, :71], across[:, :71])
    solution = svmqp.solve(
        svmqp.Classification(X, labels[:71], kernel=kernel, class_weight="balanced")
    )
    assert_allclose(
        solution.decision_function(new), peer.decision_function(across[:, :71]), atol=1e-4
    )
    assert_array_equal(solution.predict(new), peer.predict(across[:, :71]))


def test_the_finish_is_reported_apart_from_the_solver():
    problem = svmqp.Classification(*blobs(200), kernel=svmqp.RBF(gamma=1))
    info = svmqp.solve(svmqp.Dual(problem), solver="osqp").info
    assert (info.formulation, info.solver) == ("dual", "osqp")
    assert info.gap_before_finish > 1e-9 > info.gap
    assert info.finish_steps > 0


def test_data_frames_sparse_matrices_and_lists_give_one_answer():
    X, y = blobs()
    expected = svmqp.solve(svmqp.Classification(X, y)).w
    frame = pd.DataFrame(X, columns=list("abc"))
    for data in (frame, X.tolist(), sparse.coo_array(X), np.asfortranarray(X)):
        assert_array_equal(svmqp.solve(svmqp.Classification(data, pd.Series(y))).w, expected)
    with pytest.raises(svmqp.InputError, match="same order"):
        svmqp.solve(svmqp.Classification(frame, y)).predict(frame[list("cba")])


def test_the_callers_arrays_are_neither_changed_nor_kept():
    (X, y), weights = blobs(), np.linspace(0, 2, 60)
    copies = X.copy(), y.copy(), weights.copy()
    problem = svmqp.Classification(X, y, sample_weight=weights)
    objective = svmqp.compare(problem).reference.objective
    for array, copy in zip((X, y, weights), copies, strict=True):
        assert_array_equal(array, copy)
        array[:] = 0  # They are still writeable, and the problem does not see this.
    assert svmqp.solve(problem).objective == pytest.approx(objective)
    with pytest.raises(AttributeError):
        problem.C = 2


def test_results_survive_pickling():
    solution = svmqp.solve(svmqp.Classification(*blobs(), kernel=svmqp.RBF(sigma=1)))
    assert svmqp.verify(pickle.loads(pickle.dumps(solution))).verdict == "optimal"
    assert pickle.loads(pickle.dumps(svmqp.verify(solution))).alpha_unique


@pytest.mark.parametrize("kernel", KERNELS[:2], ids=repr)
@pytest.mark.parametrize("refine", [True, False])
def test_inseparable_data_raise_with_a_witness(kernel, refine):
    X, y = blobs(60, 2, apart=0.3)
    problem = svmqp.Classification(X, y, C=math.inf, kernel=kernel)
    for kind, solver in routes(problem):
        with pytest.raises(svmqp.NotSeparableError) as caught:
            svmqp.solve(kind(problem), solver=solver, refine=refine)
        weights = caught.value.weights
        assert weights.min() >= 0
        assert_allclose([weights[y > 0].sum(), weights[y < 0].sum()], 1)
        assert_allclose(gram(kernel, X) @ (weights * y), 0, atol=1e-12)


def test_under_rbf_only_a_point_with_both_labels_is_inseparable():
    X, y, settings = [[0], [1], [2], [1]], [1, -1, 1, 1], {"C": math.inf, "kernel": KERNELS[2]}
    with pytest.raises(svmqp.NotSeparableError) as caught:
        svmqp.solve(svmqp.Classification(X, y, **settings))
    assert_array_equal(caught.value.weights, [0, 1, 0, 1])
    ignoring = svmqp.Classification(X, y, sample_weight=[1, 1, 1, 0], **settings)
    assert svmqp.solve(ignoring).status == "optimal"


@pytest.mark.parametrize("distance", [1e-3, 1e-5, 1e-12])
def test_a_tiny_margin_is_not_called_infeasible(distance):
    problem = svmqp.Classification([[-distance], [distance]], [-1, 1], C=math.inf)
    for kind, solver in routes(problem):
        solution = svmqp.solve(kind(problem), solver=solver)
        assert solution.w[0] == pytest.approx(1 / distance, rel=1e-9)


def test_an_unreachable_tolerance_is_not_claimed():
    problem = svmqp.Classification(*blobs(), kernel=svmqp.RBF(gamma=1))
    with pytest.warns(svmqp.ConvergenceWarning, match="stalled"):
        solution = svmqp.solve(problem, solver="smo", tol=1e-30, refine=False)
    assert solution.status == "stalled"
    assert svmqp.verify(solution).verdict == "optimal"


def test_a_slow_solve_points_at_feature_scale():
    data = svmqp.load_data("breast-cancer")
    with pytest.warns(svmqp.ConvergenceWarning, match="Feature scale.*column 23"):
        solution = svmqp.solve(
            svmqp.Classification(data.X, data.y), solver="coordinate", refine=False
        )
    assert solution.status == "iteration_limit"


@pytest.mark.parametrize("shift", [0, 1000])
def test_unscaled_breast_cancer_is_certified(shift):
    data = svmqp.load_data("breast-cancer")
    solution = svmqp.solve(svmqp.Classification(data.X + shift, data.y))
    assert svmqp.verify(solution, tol=1e-9).verdict == "optimal"


def test_unscaled_breast_cancer_is_separable():
    data = svmqp.load_data("breast-cancer")
    solution = svmqp.solve(svmqp.Classification(data.X, data.y, C=math.inf))
    assert solution.objective == pytest.approx(2.92126e8, rel=2e-6)


def test_a_degree_eight_kernel_ends_with_an_honest_status():
    X, y = load_iris(return_X_y=True)
    problem = svmqp.Classification(X[y > 0], y[y > 0], kernel=svmqp.Polynomial(8, gamma=1000))
    with warnings.catch_warnings(action="ignore", category=svmqp.ConvergenceWarning):
        solution = svmqp.solve(problem)
    exact = svmqp.solve(problem, solver="exact").objective
    certificate = svmqp.verify(solution)
    assert certificate.lower <= exact <= certificate.upper
    assert (solution.status == "optimal") == (abs(solution.objective / exact - 1) <= 1e-9)
