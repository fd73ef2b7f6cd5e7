"""A custom model with a kernel is judged as the kernel's model, not as its factor's."""

import cvxpy as cp
import numpy as np
import pytest
from custom_models import data
from samples import blobs, dual_optimum, gram

import svmqp

X, y = data()
RBF = svmqp.RBF(gamma=0.5)
FORMS = {
    "primal": svmqp.Custom,
    "loss form": lambda problem: svmqp.Custom(svmqp.LossForm(problem)),
    "dual": lambda problem: svmqp.Custom(svmqp.Dual(problem)),
    "derived dual": lambda problem: svmqp.Custom(problem).dual(),
    "dual of the dual": lambda problem: svmqp.Custom(svmqp.Dual(problem)).dual(),
}
may_stall = pytest.mark.filterwarnings("ignore::svmqp.ConvergenceWarning")


@pytest.fixture(scope="module")
def unscaled():
    """Features from 10 to 2,000, on which a factor of a cubic kernel loses a third of its rank."""
    cancer = svmqp.load_data("breast-cancer")
    return np.round(cancer.X[::9, :4]), cancer.y[::9]


@pytest.fixture(scope="module")
def quadratic_optimum(unscaled):
    problem = svmqp.Classification(*unscaled, C=100, kernel=svmqp.Polynomial(2))
    return float(svmqp.solve(problem, solver="exact").objective)


@pytest.mark.slow
@may_stall
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("degree", "C"), [(2, 100), (3, 1), (3, 100)])
def test_a_polynomial_on_unscaled_features_has_the_exact_optimum(unscaled, form, degree, C):
    problem = svmqp.Classification(*unscaled, C=C, kernel=svmqp.Polynomial(degree))
    exact = float(svmqp.solve(problem, solver="exact").objective)
    certificate = svmqp.verify(svmqp.solve(FORMS[form](problem)))
    assert certificate.lower <= exact <= certificate.upper
    assert certificate.verdict == "optimal" or form != "primal"
    assert not certificate or certificate.primal == pytest.approx(exact, rel=1e-6)


@may_stall
@pytest.mark.parametrize("form", FORMS)
def test_a_factor_that_misses_the_optimum_is_undecided(unscaled, quadratic_optimum, form):
    """The product is Polynomial(2), but has no feature map."""
    kernel = svmqp.Polynomial(1) * svmqp.Polynomial(1)
    solution = svmqp.solve(FORMS[form](svmqp.Classification(*unscaled, C=100, kernel=kernel)))
    certificate = svmqp.verify(solution)
    assert (solution.status, certificate.verdict) == ("stalled", "undecided")
    assert certificate.lower <= quadratic_optimum <= certificate.upper
    assert "kernel's features" in certificate.reason


@may_stall
@pytest.mark.parametrize("formulation", [svmqp.SoftMargin, svmqp.HingeLoss])
def test_a_built_in_primal_is_judged_by_the_kernel_too(unscaled, quadratic_optimum, formulation):
    problem = svmqp.Classification(*unscaled, C=100, kernel=svmqp.Polynomial(2))
    certificate = svmqp.verify(svmqp.solve(formulation(problem), solver="cvxpy:CLARABEL"))
    assert certificate.lower <= quadratic_optimum <= certificate.upper


@pytest.mark.slow
@may_stall
@pytest.mark.parametrize("form", FORMS)
def test_a_huge_cost_does_not_hide_what_the_factor_drops(form):
    """The built-in certificate, which uses no factor, gives the range."""
    problem = svmqp.Classification(*blobs(60, 1), C=1e12, kernel=svmqp.RBF(gamma=0.1))
    known = svmqp.verify(svmqp.solve(problem))
    certificate = svmqp.verify(svmqp.solve(FORMS[form](problem)))
    assert certificate.verdict != "optimal"
    assert max(known.lower, certificate.lower) <= min(known.upper, certificate.upper)


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kernel", [RBF, svmqp.Polynomial(2), svmqp.Polynomial(5, 0.2)], ids=repr)
def test_an_ordinary_kernel_is_certified(form, kernel):
    solution = svmqp.solve(FORMS[form](svmqp.Classification(X, y, C=2, kernel=kernel)), tol=1e-7)
    assert svmqp.verify(solution)
    expected = dual_optimum(gram(kernel, X), y, np.full(len(y), 2.0))
    assert solution.objective == pytest.approx(expected, rel=1e-6)


@may_stall
def test_the_function_that_predicts_is_the_one_certified(unscaled):
    points, labels = unscaled
    kernel = svmqp.Polynomial(3)
    solution = svmqp.solve(svmqp.Custom(svmqp.Classification(points, labels, C=100, kernel=kernel)))
    expected = kernel.feature_map(points + 1) @ solution.w + solution.b
    assert solution.decision_function(points + 1) == pytest.approx(expected, abs=1e-6)
    with pytest.warns(svmqp.ConvergenceWarning, match="predict and decision_function do not"):
        _ = solution.classifier


@pytest.mark.parametrize("kernel", [RBF, svmqp.Polynomial(2)], ids=repr)
def test_several_classes_predict_their_scores(kernel):
    model = svmqp.Custom(svmqp.Multiclass(X, np.arange(70) % 3, kernel=kernel))
    solution = svmqp.solve(model)
    expected = gram(kernel, X) @ solution.classifier.coefficients + solution.b
    assert solution.decision_function(X) == pytest.approx(expected, abs=1e-8)
    assert solution.value(model.scores) == pytest.approx(expected, abs=1e-8)


@pytest.mark.slow
@may_stall
def test_scores_that_no_coefficients_reach_are_not_certified(data_folder):
    mixture = svmqp.load_data(data_folder / "esl_mixture.csv")
    model = svmqp.Custom(svmqp.Classification(mixture.X, mixture.y, kernel=svmqp.RBF(gamma=0.1)))
    model.penalty = 0
    solution = svmqp.solve(model)
    assert (solution.status, svmqp.verify(solution).verdict) == ("stalled", "undecided")
    with pytest.warns(svmqp.ConvergenceWarning, match="miss model.scores"):
        solution.predict(mixture.X)


@pytest.mark.parametrize("kernel", [RBF, svmqp.Polynomial(2)], ids=repr)
def test_a_built_in_answer_is_judged_by_its_coefficients(kernel):
    problem = svmqp.Classification(X, y, kernel=kernel)
    standard, model = svmqp.solve(problem), svmqp.Custom(problem)
    given = {"coefficients": standard.coefficients, "b": standard.b}
    certificate = svmqp.verify(model.answer(**given))
    assert certificate.verdict == "optimal"
    assert certificate.primal == pytest.approx(dual_optimum(gram(kernel, X), y, problem.costs))
    model.constraints["short"] = cp.norm(model.w) <= 0.1
    assert "'short' is violated" in svmqp.verify(model.answer(**given)).reason
    with pytest.raises(svmqp.InputError, match="coefficients=solution"):
        model.answer(w=standard.w, b=standard.b)
    assert ("arbitrary factor" in certificate.limits) == (kernel is RBF)


def test_coefficients_that_the_factor_cannot_see_still_count():
    """The factor takes the first two rows for one. Their difference moves f(1) by about 7."""
    problem = svmqp.Classification([[0], [1e-9], [1]], [1, 1, -1], kernel=svmqp.RBF(gamma=1))
    standard = svmqp.solve(problem)
    hidden = standard.coefficients + 1e10 * np.array([-1, 1, 0])
    assert not svmqp.verify(svmqp.Custom(problem).answer(coefficients=hidden, b=standard.b))


@pytest.mark.parametrize("weight_of_scores", [0, 1e-3])
def test_a_norm_that_the_factor_cannot_see_still_counts(weight_of_scores):
    """The optimum is 1, at w = 0. These coefficients have c'Kc = 2e18 (1 - exp(-1e-18)) = 2."""
    problem = svmqp.Classification([[0], [1e-9], [1e3]], [1, 1, -1], kernel=svmqp.RBF(gamma=1))
    model = svmqp.Custom(problem)
    model.loss = 1 + cp.square(model.b - 1)
    if weight_of_scores:
        model.loss += weight_of_scores * cp.sum_squares(model.scores - model.b)
    certificate = svmqp.verify(model.answer(coefficients=[-1e9, 1e9, 0], b=1))
    assert certificate.verdict == "undecided"
    assert "cancel so nearly" in certificate.reason
    assert svmqp.verify(model.answer(coefficients=[0, 0, 0], b=1)).verdict == "optimal"
    with pytest.raises(svmqp.InputError, match="cancel so nearly"):
        model.function.weights([-1e9, 1e9, 0])


def test_rounded_monomials_do_not_condemn_coefficients_that_cancel():
    """Both stand for f(x) = 2x, the optimum, since third differences of a parabola vanish."""
    kernel, c = svmqp.Polynomial(degree=2), np.array([-1.5, 2, -0.5, 0])
    model = svmqp.Custom(svmqp.Classification([[0], [1], [2], [3]], [1, 1, -1, -1], kernel=kernel))
    model.loss, model.constraints["slope"] = cp.square(model.b), model.w[1] >= 2**0.5
    verdicts = [
        svmqp.verify(model.answer(coefficients=one, b=0), tol=1e-9).verdict
        for one in (c, c + 2**26 * np.array([1, -3, 3, -1]))
    ]
    assert verdicts == ["optimal", "undecided"]
