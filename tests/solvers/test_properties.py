"""Changes to the data whose effect on the optimum is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import KERNELS, blobs

import svmqp

pytestmark = [
    pytest.mark.parametrize("seed", range(4)),
    pytest.mark.parametrize("solver", ["auto", "osqp", "smo"]),
]


def check_same(first, second, points, moved=None, sign=1):
    """w is unique and b need not be, so the scores are compared without it."""
    assert first.objective == pytest.approx(second.objective, rel=1e-9)
    scores = first.decision_function(points)
    others = sign * second.decision_function(points if moved is None else moved)
    assert_allclose(scores - scores[0], others - others[0], atol=1e-7)


def setting(seed, solver, kernel):
    rng = np.random.default_rng(seed)
    C = 10 ** rng.uniform(-2, 2)

    def solve(X, y, **weights):
        return svmqp.solve(svmqp.Classification(X, y, C=C, kernel=kernel, **weights), solver=solver)

    return rng, *blobs(41, seed=seed), solve


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_row_order_does_not_matter(seed, solver, kernel):
    rng, X, y, solve = setting(seed, solver, kernel)
    order = rng.permutation(len(y))
    check_same(solve(X, y), solve(X[order], y[order]), X)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_swapping_labels_flips_the_sign(seed, solver, kernel):
    _, X, y, solve = setting(seed, solver, kernel)
    check_same(solve(X, y), solve(X, -y), X, sign=-1)


@pytest.mark.parametrize("kernel", KERNELS[::2], ids=repr)
def test_a_shift_does_not_matter(seed, solver, kernel):
    rng, X, y, solve = setting(seed, solver, kernel)
    moved = X + 1000 * rng.normal(size=3)
    check_same(solve(X, y), solve(moved, y), X, moved)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_a_weight_counts_as_that_many_copies(seed, solver, kernel):
    rng, X, y, solve = setting(seed, solver, kernel)
    copies = rng.integers(0, 3, len(y))
    weighted = solve(X, y, sample_weight=copies)
    check_same(weighted, solve(X.repeat(copies, axis=0), y.repeat(copies)), X)
    assert not weighted.alpha[copies == 0].any()
