"""The quick gap that `SVC` relies on is never less than the gap in exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from reference import exact_gram, loss, proven_optimum

import svmqp
from svmqp.verification.textbook import textbook_gap


def true_gap(problem, c, b):
    """Between the answer's own primal value and the optimum, which `proven_optimum` checks."""
    K, y = exact_gram(problem.X, problem.kernel), problem.y.astype(int).tolist()
    c, costs = [Fraction(value) for value in c], [Fraction(cost) for cost in problem.costs]
    scores = [sum(k * value for k, value in zip(row, c, strict=True)) for row in K]
    primal = np.dot(c, scores) / 2 + loss(y, costs, scores, Fraction(b))
    alpha = svmqp.solve(problem, solver="exact").alpha
    return 1 - proven_optimum(K, y, costs, alpha).objective / primal


@pytest.mark.parametrize("seed", range(30))
def test_the_bound_holds_for_right_and_spoilt_answers(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(12, 2)) * 10.0 ** rng.integers(-2, 2) + rng.choice([0, 0, 30])
    y, kernel = np.resize([1, -1], 12), svmqp.Polynomial(int(rng.integers(2, 4)), 0.5, 1)
    problem = svmqp.Classification(X, y, C=2.0 ** rng.integers(-8, 12), kernel=kernel)
    exact = svmqp.solve(problem, solver="exact")
    best, b = (exact.alpha * y).astype(float), float(exact.b)
    for noise in (0, 1e-14, 1e-10, 1e-6, 1e-2):
        c = y * np.minimum(y * best * (1 + noise * rng.normal(size=12)), problem.C)
        moved = b + noise * rng.normal()
        bound = textbook_gap(problem.points.gram, np.arange(12), problem.y, problem.costs, c, moved)
        assert true_gap(problem, c, moved) <= bound


@pytest.mark.parametrize(
    ("c", "b", "least", "most"),
    [
        ([0.25, 0, -0.25], -2, 0, 1e-12),
        ([0.25, 0, -0.25], -1.75, 0.5, 0.51),  # The primal value is 1/4 + 1/4.
        ([0.25, 0, -0.5], -2, 0.5, 1),
        ([0.5, -0.25, -0.25], -2, 1, 1),
        ([2, 0, -2], -2, 1, 1),
        ([0, 0, 0], 0, 1, 1),
        ([0.25, 0, -0.25], np.nan, 1, 1),
        ([np.nan, 0, -0.25], -2, 1, 1),
    ],
)
def test_three_points_by_hand(three_points, c, b, least, most):
    problem, rows = three_points, np.arange(3)
    gap = textbook_gap(problem.points.gram, rows, problem.y, problem.costs, np.array(c, float), b)
    assert least <= gap <= most
