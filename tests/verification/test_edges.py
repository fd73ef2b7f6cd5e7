"""Statements at the edges of float64, each held against its true value."""

import math
from fractions import Fraction

import numpy as np
import pytest
from samples import blobs, dual_optimum, gram

import svmqp

X, Y = blobs(40)
STORED = svmqp.Precomputed()


def words(certificate):
    return " ".join(repr(certificate).split())


def test_a_slightly_indefinite_matrix_gets_no_two_optima():
    d, k = 1e-13, 1 - 4e-9
    K = np.array([[1, 1 + d, k], [1 + d, 1, k], [k, k, 1]])
    problem = svmqp.Classification(K, [1, 1, -1], C=math.inf, kernel=STORED)
    certificates = []
    for direction in ([0.5, 0.5, 1], [1, 0, 1]):
        signed = np.array([Fraction(a) for a in direction]) * [1, 1, -1]
        curvature = signed @ np.vectorize(Fraction)(K) @ signed
        alpha = float(2 / curvature) * np.array(direction)  # the best α in this direction
        certificates.append(svmqp.verify(svmqp.Solution(problem, alpha=alpha)))
    assert max(one.lower for one in certificates) <= min(one.upper for one in certificates)
    assert not all(certificates)


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(gamma=0.01)], ids=str)
@pytest.mark.parametrize(
    "store", [np.float32, np.vectorize(lambda k: float(f"{k:g}"))], ids=["float32", "%g"]
)
def test_a_valid_matrix_that_was_stored_with_few_digits_is_solved_with_a_note(kernel, store):
    K = gram(kernel, X)
    assert np.linalg.eigvalsh(store(K).astype(float))[0] < -1e-9
    problem = svmqp.Classification(store(K), Y, kernel=STORED)
    certificate = svmqp.verify(svmqp.solve(problem, tol=1e-3), tol=1e-3)
    assert (certificate.verdict, certificate.rigorous) == ("optimal", False)
    assert "NOT RIGOROUS. The Gram matrix is slightly indefinite" in words(certificate)
    assert certificate.primal == pytest.approx(dual_optimum(K, Y, np.ones(40)), rel=1e-3)


def test_a_matrix_that_no_rounding_explains_is_refused():
    with pytest.raises(svmqp.InputError, match="indefinite"):
        svmqp.Classification(np.ones((40, 40)) - 1e-6 * np.eye(40), Y, kernel=STORED)


def test_a_function_kernel_is_about_its_rounded_matrix():
    by_function, built_in = (
        svmqp.verify(svmqp.solve(svmqp.Classification(X, Y, kernel=kernel)))
        for kernel in (np.dot, svmqp.Linear())
    )
    assert (by_function.rigorous, built_in.rigorous) == (False, True)
    assert "about the rounded matrix" in words(by_function)
    assert by_function.to_dict()["rigorous"] is False


def test_nu_just_above_its_smallest_value_has_no_optimum_of_zero():
    # The two rows at 0 can carry α = 1/5 each. The float 0.4 is more than 2/5, and the excess e
    # goes half to s and half to −s. So w = es, and the optimum is −(es)²/2.
    s = 1e20
    optimum = -(((Fraction(0.4) - Fraction(2, 5)) * Fraction(s)) ** 2) / 2
    assert optimum == pytest.approx(-2.5e6, rel=0.02)
    problem = svmqp.NuClassification([[0], [0], [s], [-s], [2 * s]], [1, -1, 1, -1, 1], nu=0.4)
    for alpha in (None, [0.2, 0.2, 0, 0, 0]):
        certificate = svmqp.verify(svmqp.Solution(problem, w=[0], alpha=alpha))
        assert certificate.lower <= optimum <= certificate.upper
        assert certificate.verdict != "optimal"
        assert "exact arithmetic" not in words(certificate)


def test_a_squared_slack_that_underflows():
    loss = "squared-epsilon-insensitive"
    problem = svmqp.Regression([[0], [0]], [1e-170, -1e-170], C=1e100, epsilon=0, loss=loss)
    certificate = svmqp.verify(svmqp.Solution(problem, w=[0], b=0))
    assert certificate.lower <= 2 * Fraction(1e100) * Fraction(1e-170) ** 2 <= certificate.upper


def test_b_is_not_called_free_because_w_is_a_little_short():
    # At the optimum w = 1, and only b = 0 keeps both rows out of the margin.
    problem = svmqp.Classification([[-1], [1]], [-1, 1], C=0.5)
    certificate = svmqp.verify(svmqp.Solution(problem, w=[0.9993], b=0, alpha=[0.5, 0.5]))
    assert certificate.b_unique is not False
    assert "b is not unique" not in words(certificate)
    # At C = 1/4 the optimum has w = 1/2, and any b from −1/2 to 1/2.
    assert svmqp.verify(svmqp.solve(problem.with_C(0.25))).b_unique is False


FLAT = X[:, :2] - X[:, :2].mean(axis=0)
SYMMETRIC = np.vstack([FLAT, -FLAT])


@pytest.mark.parametrize(
    ("problem", "answer"),
    [
        (svmqp.OneClass([[1.0], [-1.0], [1e6]], nu=1 / 3), {"w": [100], "rho": -100}),
        (svmqp.OneClass(SYMMETRIC * [1, 1e4], nu=0.5), {"w": [10, 0]}),
        (svmqp.NuRegression(FLAT, np.full(40, 1e6)), {"w": [0.05, 0], "b": 1e6, "epsilon": 0.3}),
        (
            svmqp.MarginProblem(
                FLAT * 1e4, S=np.eye(40), r=1e8, costs=1, B=np.ones(40), loss=svmqp.Loss(-1, 1)
            ),
            {"w": [1e-4, 0], "b": [1e8]},
        ),
    ],
)
def test_a_large_number_does_not_excuse_a_poor_answer_where_the_optimum_is_zero(problem, answer):
    certificate = svmqp.verify(svmqp.Solution(problem, **answer))
    assert certificate.lower <= 0 <= certificate.upper
    assert certificate.verdict != "optimal"
