"""A user's `Loss` in the built-in problems, against Clarabel on primals typed by hand."""

import math

import cvxpy as cp
import numpy as np
import pytest
from family import noisy
from margins import (
    RBF,
    SHAPES,
    assert_all_rows_agree,
    assert_optimal,
    assert_spoilt_answers_fail,
    assert_survives_saving,
    by_clarabel,
    features,
)
from samples import qp_in_cvxpy, solved_by_clarabel
from scipy import sparse

import svmqp

X, VALUES = noisy(40)
Y, TARGETS, CLASSES = np.sign(VALUES[:, 0]), VALUES[:, 0], VALUES.argmax(axis=1)
LINEAR = svmqp.Linear()
OWN = ["steep hinge", "pinball", "huberised hinge", "uneven huber", "squared hinge"]


def classification(shape, kernel=RBF, points=X):
    """The problem and its optimum."""
    (loss, typed), b = SHAPES[shape], cp.Variable()
    optimum, _ = by_clarabel(X, kernel, lambda f: 2 * cp.sum(typed(1 - cp.multiply(Y, f + b))))
    return svmqp.Classification(points, Y, C=2, kernel=kernel, loss=loss), optimum


@pytest.mark.parametrize("shape", ["pinball", "huberised hinge"])
def test_a_users_loss_is_certified_and_matches_clarabel(shape):
    (loss, typed), b = SHAPES[shape], cp.Variable()
    solution = svmqp.solve(svmqp.Classification(X, Y, C=2, kernel=RBF, loss=loss))
    optimum, scores = by_clarabel(X, RBF, lambda f: 2 * cp.sum(typed(1 - cp.multiply(Y, f + b))))
    assert_optimal(solution, optimum)
    assert solution.decision_function(X) == pytest.approx(scores + b.value, abs=1e-5)
    assert_spoilt_answers_fail(solution)
    hinge = svmqp.solve(svmqp.Classification(X, Y, C=2, kernel=RBF))
    assert (
        svmqp.verify(svmqp.Solution(solution.problem, alpha=hinge.alpha)).verdict == "not_optimal"
    )


@pytest.mark.parametrize("shape", sorted(SHAPES.keys() - {"logistic"}))
def test_a_loss_can_be_called(shape):
    (loss, typed), xi = SHAPES[shape], np.linspace(-3, 3, 61)
    assert loss(xi) == pytest.approx(typed(cp.Constant(xi)).value)


@pytest.mark.parametrize("shape", OWN)
@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=str)
def test_each_solver_alone(shape, kernel):
    problem, optimum = classification(shape, kernel)
    solvers = ["smo", "osqp", "cvxpy:CLARABEL"]
    if problem.loss.smoothing:
        solvers.append("newton")
    if kernel == LINEAR:
        solvers += ["coordinate"] if problem.loss.smoothing else ["coordinate", "interior"]
    for solver in solvers:
        assert_optimal(svmqp.solve(problem, solver=solver, tol=1e-6, refine=False), optimum, 2e-6)


@pytest.mark.parametrize("shape", OWN)
def test_sparse_data(shape):
    problem, optimum = classification(shape, LINEAR, sparse.csr_matrix(X))
    assert_optimal(svmqp.solve(problem), optimum)


@pytest.mark.parametrize("shape", OWN)
@pytest.mark.parametrize("kind", [svmqp.SoftMargin, svmqp.LossForm, svmqp.Dual])
def test_the_qp_and_the_cvxpy_form_have_the_same_optimum(shape, kind):
    problem, optimum = classification(shape)
    formulation = kind(problem)
    from_qp = formulation.from_qp(*qp_in_cvxpy(formulation.to_qp()))
    from_cvxpy = formulation.from_cvxpy(solved_by_clarabel(formulation.to_cvxpy()))
    for answer in (from_qp, from_cvxpy):
        assert answer.objective == pytest.approx(optimum, rel=1e-7)
        assert svmqp.verify(answer).verdict == "optimal"


@pytest.mark.parametrize("kind", [svmqp.SoftMargin, svmqp.LossForm, svmqp.Dual])
def test_each_loss_has_its_own_latex(kind):
    texts = {kind(svmqp.Classification(X, Y, loss=loss)).to_latex() for loss, _ in SHAPES.values()}
    assert len(texts) == len(SHAPES)


@pytest.mark.parametrize("shape", ["pinball", "huberised hinge"])
@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=str)
def test_it_is_compared_and_saved(shape, kernel, tmp_path):
    problem, optimum = classification(shape, kernel)
    assert_all_rows_agree(problem, optimum)
    loaded = assert_survives_saving(svmqp.solve(problem), tmp_path / "loss.json")
    assert loaded.problem.loss == SHAPES[shape][0]


def test_an_infinite_slope_is_saved(tmp_path):
    problem = svmqp.Classification(X, Y, loss=svmqp.Loss(-math.inf, 0.1, 1 / 3))
    loaded = assert_survives_saving(svmqp.solve(problem), tmp_path / "loss.json")
    assert loaded.problem.loss == problem.loss


@pytest.mark.parametrize("shape", OWN)
@pytest.mark.parametrize("intercept", ["absent", "penalised"])
def test_other_intercepts_and_weights(shape, intercept):
    (loss, typed), weights = SHAPES[shape], np.arange(40) % 3
    b = cp.Variable() if intercept == "penalised" else 0
    optimum, _ = by_clarabel(
        X, RBF, lambda f: b**2 / 2 + weights @ typed(1 - cp.multiply(Y, f + b))
    )
    settings = {"intercept": intercept, "sample_weight": weights}
    assert_optimal(
        svmqp.solve(svmqp.Classification(X, Y, kernel=RBF, loss=loss, **settings)), optimum
    )


@pytest.mark.parametrize("shape", OWN)
@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=str)
def test_regression_applies_it_to_both_sides(shape, kernel):
    (loss, typed), b = SHAPES[shape], cp.Variable()
    optimum, _ = by_clarabel(
        X, kernel, lambda f: cp.sum(typed(TARGETS - f - b - 0.2) + typed(f + b - TARGETS - 0.2))
    )
    problem = svmqp.Regression(X, TARGETS, epsilon=0.2, kernel=kernel, loss=loss)
    assert_optimal(svmqp.solve(problem), optimum)


@pytest.mark.parametrize("shape", OWN)
@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=str)
def test_multiclass_applies_it_to_each_wrong_class(shape, kernel):
    (loss, typed), Phi, is_own = SHAPES[shape], features(X, kernel), np.eye(3)[CLASSES]
    W, b = cp.Variable((Phi.shape[1], 3)), cp.Variable((1, 3))
    f = Phi @ W + np.ones((40, 1)) @ b
    leads = cp.multiply(is_own, f) @ np.ones((3, 3)) - f
    objective = cp.sum_squares(W) / 2 + cp.sum(typed(1 - leads[is_own == 0]))
    optimum = solved_by_clarabel(cp.Problem(cp.Minimize(objective))).value
    assert_optimal(svmqp.solve(svmqp.Multiclass(X, CLASSES, kernel=kernel, loss=loss)), optimum)


def test_a_loss_that_has_a_name_is_that_loss():
    assert svmqp.Classification(X, Y, loss=svmqp.Loss()).is_standard
    assert svmqp.Classification(X, Y, loss=svmqp.Loss(0, math.inf, 0.5)).loss == "squared-hinge"


@pytest.mark.parametrize(
    ("numbers", "cause"),
    [
        ((0.5, 1), "lower <= 0 <= upper"),
        ((0, 0), "lower < upper"),
        ((0, math.inf), "needs smoothing"),
        ((0, 1, -1), "smoothing must be finite and not negative"),
        ((math.nan,), "lower is nan"),
        ((0, "steep"), "upper is 'steep'"),
    ],
)
def test_bad_numbers_are_named(numbers, cause):
    with pytest.raises(svmqp.InputError, match=cause):
        svmqp.Loss(*numbers)


def test_a_loss_given_as_code_is_refused():
    class Cubic(svmqp.Loss):
        def __call__(self, xi):
            return np.abs(xi) ** 3

    for loss in (Cubic(), np.abs):
        with pytest.raises(svmqp.InputError, match="Loss"):
            svmqp.Classification(X, Y, loss=loss)
