"""The leave-one-out bounds, against real leave-one-out runs."""

import cvxpy as cp
import numpy as np
import pytest
from family import make, noisy
from samples import KERNELS, blobs, gram, solved_by_clarabel
from sklearn.svm import SVC

import svmqp


def left_out(X, y, fit):
    """Each row's prediction by a model that was fitted without it."""
    rows = np.arange(len(y))
    return np.array([fit(X[rows != i], y[rows != i]).predict(X[[i]])[0] for i in rows])


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("C", "apart"), [(0.1, 1), (10, 1), (np.inf, 2.6)])
def test_the_hinge_against_scikit_learn(kernel, C, apart):
    X, y = blobs(40, seed=3, apart=apart)
    bounds = svmqp.leave_one_out_bounds(svmqp.solve(svmqp.Classification(X, y, C=C, kernel=kernel)))
    model = SVC(C=min(C, 1e7), kernel=lambda A, B: gram(kernel, A, B), tol=1e-8)
    error = np.mean(left_out(X, y, model.fit) != y)
    assert error <= min(bounds.support_share, bounds.radius_margin)
    assert bounds.support_share == len(model.fit(X, y).support_) / 40
    K, z = gram(kernel, X), cp.Variable(40, nonneg=True)
    ball = cp.Maximize(K.diagonal() @ z - cp.quad_form(z, cp.psd_wrap(K)))
    squared_radius = solved_by_clarabel(cp.Problem(ball, [cp.sum(z) == 1])).value
    assert bounds.ball.radius**2 == pytest.approx(squared_radius, rel=1e-7)


def test_three_points_by_hand(three_points):
    """(1, 1) and (4, 3) span the ball, so 4R² = 13, and ‖w‖² = ½."""
    bounds = svmqp.leave_one_out_bounds(svmqp.solve(three_points.with_C(np.inf)))
    assert bounds.support_share == pytest.approx(2 / 3)
    assert bounds.radius_margin == pytest.approx(13 / 2 / 3)
    assert bounds.ball.weights == pytest.approx([0, 0.5, 0.5])
    assert "radius-margin" in repr(bounds)


def test_a_wide_margin_gives_a_useful_bound():
    X, y = blobs(400, apart=10)
    assert svmqp.leave_one_out_bounds(svmqp.solve(svmqp.Classification(X, y))).radius_margin < 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", ["squared-hinge", "regression", "weston-watkins", "crammer-singer"]
)
def test_the_other_problems(kind):
    X, values = noisy()
    problem = make(kind, X, values, epsilon=0.7)
    bounds = svmqp.leave_one_out_bounds(solution := svmqp.solve(problem))
    found = left_out(X, values, lambda X, values: svmqp.solve(make(kind, X, values, epsilon=0.7)))
    if kind == "regression":
        is_wrong = np.abs(found - problem.y) > 0.7
    else:
        is_wrong = found != problem.classes[problem.y.clip(0).astype(int)]
    assert 0 < is_wrong.mean() <= bounds.support_share < 1
    assert (svmqp.verify(solution).support[is_wrong] != "none").all()
    assert is_wrong.mean() <= bounds.radius_margin if kind == "squared-hinge" else not bounds.ball


def test_only_an_optimum_has_bounds(three_points):
    with pytest.raises(svmqp.InputError, match="only at the optimum"):
        svmqp.leave_one_out_bounds(svmqp.Solution(three_points, alpha=[0, 0, 0]))


def test_a_problem_with_nu_is_refused():
    with pytest.raises(svmqp.InputError, match="what nu means"):
        svmqp.leave_one_out_bounds(svmqp.solve(svmqp.NuClassification(*blobs())))


@pytest.mark.parametrize("loss", [svmqp.Loss(-0.3), svmqp.Loss(smoothing=0.5)], ids=str)
def test_a_users_loss_has_only_the_share_of_support_vectors(loss):
    def fit(X, y):
        return svmqp.solve(svmqp.Classification(X, y, loss=loss))

    X, y = blobs(30)
    bounds, is_wrong = svmqp.leave_one_out_bounds(fit(X, y)), left_out(X, y, fit) != y
    assert 0 < is_wrong.mean() <= bounds.support_share == np.mean(np.abs(fit(X, y).alpha) > 1e-9)
    assert bounds.radius_margin is None


def test_a_loss_that_lets_errors_go_free_is_refused():
    """w = 0 and α = 0 are optimal, so no row is a support vector, and yet half are wrong."""
    with pytest.raises(svmqp.InputError, match="upper > 0"):
        svmqp.leave_one_out_bounds(
            svmqp.solve(svmqp.Classification(*blobs(), loss=svmqp.Loss(-1, 0)))
        )
