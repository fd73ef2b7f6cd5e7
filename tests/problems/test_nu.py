"""The ends of ν's range."""

import numpy as np
import pytest
from family import noisy
from scipy.optimize import linprog

import svmqp

X, VALUES = noisy(80)
Y = np.where(VALUES[:, 0] > 0.5, 1, -1)


def smallest_useful_nu(features):
    """The most α that can cancel to v = 0, by linear programming."""
    equations = np.vstack([features.T * Y, Y])
    return -linprog(-np.ones(80), A_eq=equations, b_eq=0 * equations[:, 0], bounds=(0, 1 / 80)).fun


def test_three_points_by_hand():
    """ν/2 goes on each of the two nearest points, so w = ν(1, 1), and ρ = 2ν."""
    problem = svmqp.NuClassification([[3, 3], [4, 3], [1, 1]], [1, 1, -1], nu=0.5)
    solution = svmqp.solve(problem)
    assert [*solution.w, solution.b, solution.rho] == pytest.approx([0.5, 0.5, -2, 1])
    assert solution.alpha == pytest.approx([0.25, 0, 0.25])
    assert solution.objective == pytest.approx(-0.25)


def test_an_impossible_nu_is_refused_with_the_limit():
    limit = 2 * (Y > 0).mean()
    for nu in (limit + 1e-9, 0, -0.1, np.nan):
        with pytest.raises(svmqp.InputError, match=rf"2\*min\(n\+, n-\)/n = {limit:g}"):
            svmqp.NuClassification(X, Y, nu=nu)
    for kernel in (svmqp.Linear(), svmqp.RBF(gamma=1)):
        at_limit = svmqp.solve(svmqp.NuClassification(X, Y, nu=limit, kernel=kernel))
        assert at_limit.alpha[Y > 0] == pytest.approx(1 / 80)


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.Polynomial(2)])
def test_below_the_smallest_useful_nu_w_is_zero(kernel):
    least = smallest_useful_nu(X if kernel == svmqp.Linear() else kernel.feature_map(X))
    below, above = (
        svmqp.verify(svmqp.solve(svmqp.NuClassification(X, Y, nu=least * factor, kernel=kernel)))
        for factor in (0.99, 1.01)
    )
    assert (below.verdict, below.w_is_zero, below.nu.equivalent_C) == ("optimal", True, None)
    assert "no equivalent C exists" in " ".join(repr(below).split())
    assert not below.solution.decision_function(X).any()
    assert (above.verdict, above.w_is_zero) == ("optimal", False)
    assert above.nu.equivalent_C > 0


def test_twins_with_both_labels_cancel_under_any_kernel():
    points, labels = [[0], [0], [1], [2]], [0, 1, 0, 1]
    for nu, is_zero in ((0.4, True), (0.6, False)):
        problem = svmqp.NuClassification(points, labels, nu=nu, kernel=svmqp.RBF(gamma=1))
        assert svmqp.verify(svmqp.solve(problem)).w_is_zero is is_zero


def test_a_narrow_margin_is_not_taken_for_zero():
    """Unscaled breast cancer is separable, so every ν has w ≠ 0, however short."""
    data = svmqp.load_data("breast-cancer")
    problem = svmqp.NuClassification(data.X, data.y, nu=0.002)
    solution = svmqp.solve(problem, tol=1e-6)
    assert not svmqp.verify(solution).w_is_zero
    assert (solution.predict(data.X) == data.y).all()
    zero = svmqp.Solution(problem, alpha=solution.alpha, w=np.zeros(30), b=0)
    assert svmqp.verify(zero).verdict == "not_optimal"
