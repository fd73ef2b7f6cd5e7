"""Problems whose optimum float64 cannot hold, against rational and 80-digit arithmetic."""

import json
import math
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import exact_gram, proven_optimum
from samples import blobs

import svmqp
from svmqp import referee
from svmqp.solvers import dispatch

X, Y = blobs(30, 2, apart=0.5)
GAMMA = 2.0**-9
HARD = svmqp.Classification(X, Y, C=math.inf, kernel=svmqp.RBF(gamma=GAMMA))


@pytest.fixture(scope="module")
def hard():
    return svmqp.solve(HARD)


def decimal_values(points, coefficients):
    """Σcⱼ·exp(−γ‖x − xⱼ‖²) at each point x."""
    with localcontext(prec=80):
        new, old = (np.vectorize(Decimal)(rows) for rows in (points, X))
        K = np.exp(-Decimal(GAMMA) * ((new[:, np.newaxis] - old) ** 2).sum(axis=2))
    return np.vectorize(Fraction)(K) @ coefficients


def saved(solution, path):
    svmqp.save_solution(solution, path)
    return json.loads(path.read_text())


def test_a_hard_margin_at_a_small_gamma_meets_weak_duality_in_80_digits(hard, tmp_path):
    assert (hard.status, hard.info.solver) == ("optimal", "extended precision")
    assert hard.alpha.max() > 1e15  # Rounding such an alpha to a float moves a margin by about 0.1.
    answer = saved(hard, tmp_path / "fit.json")["answer"]
    alpha, c = (np.vectorize(Fraction)(answer[name]) for name in ("alpha", "coefficients"))
    assert (alpha.min(), alpha @ Y) == (0, 0)
    assert (Y * (decimal_values(X, c) + Fraction(hard.b))).min() >= 1
    upper = c @ decimal_values(X, c) / 2
    lower = alpha.sum() - (alpha * Y) @ decimal_values(X, alpha * Y) / 2
    assert 0 <= upper - lower <= upper / 10**9
    certificate = svmqp.verify(hard)
    assert certificate.verdict == "optimal"
    assert certificate.lower <= lower <= upper <= certificate.upper
    expected = (decimal_values(-X, c) + Fraction(hard.b)).astype(float)
    assert_allclose(hard.decision_function(-X), expected, rtol=1e-12)


def test_it_is_saved_whole_and_passes_the_referee(hard, tmp_path):
    saved(hard, path := tmp_path / "fit.json")
    again = svmqp.load_solution(path)
    assert (again.status, svmqp.verify(again).verdict) == ("optimal", "optimal")
    assert_array_equal(again.decision_function(-X), hard.decision_function(-X))
    assert referee.main([str(path)]) == 0


@pytest.mark.parametrize("part", ["alpha", "coefficients", "b"])
def test_a_spoilt_file_does_not_pass(hard, part, tmp_path):
    content = saved(hard, path := tmp_path / "fit.json")
    values = content["answer"][part]
    if part == "b":
        content["answer"]["b"] = (np.array(values) * (1 + 1e-6)).tolist()
    else:  # Two changes that cancel keep alpha feasible.
        first, second = [at for at in np.flatnonzero(hard.alpha) if Y[at] > 0][:2]
        step = Fraction(values[first]) / 1000
        values[first] = str(Fraction(values[first]) - step)
        values[second] = str(Fraction(values[second]) + step)
    path.write_text(json.dumps(content))
    assert svmqp.verify(svmqp.load_solution(path)).verdict != "optimal"


def test_the_numbers_that_it_shows_are_those_that_were_certified(hard, tmp_path):
    assert (Y * (decimal_values(X, hard.coefficients) + Fraction(hard.b))).min() >= 1
    again = svmqp.Solution(HARD, alpha=hard.alpha, coefficients=hard.coefficients, b=hard.b)
    assert svmqp.verify(again).verdict == "optimal"
    for model in (hard, svmqp.one_vs_one(svmqp.Multiclass(X, Y, C=1e30, kernel=HARD.kernel))):
        with pytest.raises(svmqp.InputError, match="reads float64"):
            svmqp.export_libsvm(model, tmp_path / "fit.model")


def test_an_svc_predicts_with_all_the_digits():
    model = svmqp.SVC(C=math.inf, gamma=GAMMA).fit(X, Y)
    assert model.certificate_.verdict == "optimal"
    assert (Y * model.decision_function(X)).min() == pytest.approx(1)


def test_a_polynomial_kernel_on_raw_data_has_the_exact_optimum(monkeypatch):
    kernel = svmqp.Polynomial(3, 0.5, 1)
    problem = svmqp.Classification(np.round(X * [300, 3] + 1000), Y, C=32, kernel=kernel)
    alpha = svmqp.solve(problem, solver="exact").alpha
    truth = proven_optimum(exact_gram(problem.X, kernel), Y.tolist(), [32] * 30, alpha)
    monkeypatch.setattr(dispatch, "elimination_is_slow", lambda *_: True)
    solution = svmqp.solve(problem)
    certificate = svmqp.verify(solution, tol=1e-9)
    assert (solution.info.solver, certificate.verdict) == ("extended precision", "optimal")
    assert certificate.lower <= truth.objective <= certificate.upper


@pytest.mark.slow
def test_raw_breast_cancer_with_a_quadratic_kernel_is_certified():
    data = svmqp.load_data("breast-cancer")
    problem = svmqp.Classification(data.X, data.y, kernel=svmqp.Polynomial(2, 1 / 30, 1))
    assert svmqp.verify(svmqp.solve(problem), tol=1e-9).verdict == "optimal"


def test_where_more_digits_are_not_tried_the_advice_names_the_cause():
    with pytest.warns(svmqp.ConvergenceWarning, match="Raise gamma, or use a finite C"):
        assert svmqp.solve(HARD, solver="smo").status != "optimal"
