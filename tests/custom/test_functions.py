"""The manual's models with several kernel functions, each against a plain cvxpy model."""

import re
import warnings
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pytest
from custom_models import data
from latex_reader import read_dual
from samples import gram, solved_by_clarabel

import svmqp

PAGE = (Path(__file__).parents[2] / "docs" / "functions.md").read_text(encoding="utf-8")
DATA, *BLOCKS = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
NAMES = ("SVM+", "SVDD", "multiple kernels", "Laplacian")


@cache
def example(name):
    exec(DATA + BLOCKS[NAMES.index(name)], scope := {})
    return SimpleNamespace(**scope)


class Expansion:
    """f = Σcᵢk(xᵢ, ·), through the eigenvectors of K."""

    def __init__(self, kernel, X):
        values, vectors = np.linalg.eigh(gram(kernel, X))
        values, vectors = values[values > 1e-12], vectors[:, values > 1e-12]
        self.u = cp.Variable(len(values))
        self.values, self.to_c = vectors * values**0.5 @ self.u, vectors / values**0.5
        self.at = lambda new: gram(kernel, new, X) @ self.to_c @ self.u


def typed_out(name, new):
    """The problem, and its decision values at the new points."""
    e, b = example(name), cp.Variable()
    f = Expansion(e.kernel, e.X)

    def hinge(y, scores):
        return e.C * cp.sum(cp.pos(1 - cp.multiply(y, scores + b)))

    if name == "SVM+":
        g = Expansion(svmqp.RBF(gamma=0.1), e.privileged)
        xi = g.values + cp.Variable()
        value = cp.sum_squares(f.u) / 2 + cp.sum_squares(g.u) / 4 + e.C * cp.sum(xi)
        constraints = [cp.multiply(e.y, f.values + b) >= 1 - xi, xi >= 0]
        return cp.Problem(cp.Minimize(value), constraints), f.at(new) + b
    if name == "SVDD":  # with b as R²
        value = b + 0.05 * cp.sum(cp.pos(1 - 2 * f.values + cp.sum_squares(f.u) - b))
        return cp.Problem(cp.Minimize(value)), b - 1 + 2 * f.at(new) - cp.sum_squares(f.u)
    if name == "Laplacian":
        first, second = np.triu_indices(e.n, 1)
        weights = gram(svmqp.RBF(gamma=1), e.X)[first, second]
        values = cp.Variable(e.n)
        value = 0.1 * weights @ cp.square(values[first] - values[second])
        value += cp.sum_squares(f.u) / 2 + hinge(e.y[::5], values[::5])
        return cp.Problem(cp.Minimize(value), [values == f.values]), f.at(new) + b
    parts = [Expansion(e.kernel, e.X[:, view]) for view in e.views]
    value = cp.square(sum(cp.norm(f.u) for f in parts)) / 2
    value += hinge(e.y, sum(f.values for f in parts))
    decision = sum(f.at(new[:, view]) for f, view in zip(parts, e.views, strict=True)) + b
    return cp.Problem(cp.Minimize(value)), decision


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_each_example_has_the_optimum_and_the_predictions_of_plain_cvxpy(name):
    e = example(name)
    new = (e.X[:30] + e.X[-30:]) / 2
    expected, decision = typed_out(name, new)
    solved_by_clarabel(expected, 1e-8)
    assert (e.solution.status, svmqp.verify(e.solution).verdict) == ("optimal", "optimal")
    assert e.solution.objective == pytest.approx(expected.value, rel=1e-6)
    assert e.solution.decision_function(new) == pytest.approx(decision.value, abs=1e-3)
    labels = e.problem.classes if name == "SVM+" else np.array([-1, 1])
    assert list(e.solution.predict(new)) == list(labels[1 * (decision.value > 0)])
    dual = svmqp.solve(e.model.dual())
    assert svmqp.verify(dual)
    assert dual.objective == pytest.approx(expected.value, rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_each_example_rejects_a_spoilt_answer(name):
    e = example(name)
    assert svmqp.verify(e.model.answer(**e.solution.values)).verdict == "optimal"
    for variable, value in e.solution.values.items():
        spoilt = {**e.solution.values, variable: value + 0.01}
        assert svmqp.verify(e.model.answer(**spoilt)).verdict == "not_optimal"


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES[:3])
def test_the_printed_dual_has_a_gram_matrix_for_each_function(name):
    e = example(name)
    K = gram(e.kernel, e.X)
    arrays = {"K": K, "K_{a}": K, "y": e.y, "a_{2}": np.ones(e.n), "a": e.y}
    if name == "SVM+":
        arrays["K_{g}"] = gram(svmqp.RBF(gamma=0.1), e.privileged)
    for k, view in enumerate(getattr(e, "views", ())):
        arrays[rf"K_{{\mathrm{{f{k}}}}}"] = gram(e.kernel, e.X[:, view])
    latex = e.model.dual().to_latex(steps=False)
    assert solved_by_clarabel(read_dual(latex, **arrays), 1e-8).value == pytest.approx(
        e.solution.objective, rel=1e-6
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_each_example_is_saved_with_its_functions_but_not_its_rule(name, tmp_path):
    e = example(name)
    svmqp.save_solution(e.solution, tmp_path / "fit.json")
    again = svmqp.load_solution(tmp_path / "fit.json")
    assert (again.status, svmqp.verify(again).verdict) == ("optimal", "optimal")
    f = {"SVM+": "model.function", "SVDD": "a", "Laplacian": "f"}.get(name, "parts[0]")
    f, new = eval(f, vars(e)), e.X[:4, : 2 if name == "multiple kernels" else 6] / 2
    assert again.function_values(f.w.name(), new) == pytest.approx(e.solution.value(f(new)))
    with pytest.raises(svmqp.InputError, match="no decision rule"):
        again.predict(e.X)


X, y = data()
RBF = svmqp.RBF(gamma=0.5)


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.Polynomial(2), RBF], ids=repr)
def test_a_function_gives_kernel_ridge_regression(kernel):
    f, K = svmqp.KernelFunction(X, kernel=kernel), gram(kernel, X)
    model = svmqp.Custom(cp.Problem(cp.Minimize(cp.sum_squares(f.values - y) + f.squared_norm)))
    model.decision, model.decide = f, lambda values: 2 * values
    c = np.linalg.solve(K + np.eye(len(y)), y)
    assert svmqp.solve(model).predict(-X) == pytest.approx(2 * gram(kernel, -X, X) @ c, abs=1e-7)
    assert svmqp.verify(model.answer(f=f.weights(c))).verdict == "optimal"
    assert svmqp.verify(model.answer(f=f.weights(1.01 * c))).verdict == "not_optimal"
    assert f.diagonal() == pytest.approx(K.diagonal())
    assert f.diagonal(2 * X) == pytest.approx(gram(kernel, 2 * X).diagonal())


def test_a_further_function_leaves_no_default_rule():
    model, g = svmqp.Custom(svmqp.Classification(X, y)), svmqp.KernelFunction(X, kernel=RBF)
    model.penalty += g.squared_norm
    model.constraints["margin"] = model.margins + cp.multiply(y, g.values) >= 1 - model.xi
    solution = svmqp.solve(model)
    with pytest.raises(svmqp.InputError, match="no decision rule"):
        solution.predict(X)
    with pytest.raises(svmqp.InputError, match="further functions"):
        svmqp.plots.boundary(solution)
    assert svmqp.compare(model).rows[1].training_score is None
    model.constraints["new"] = g(X[:2] + 1) >= 0
    with pytest.raises(svmqp.InputError, match="declare it on all the points"):
        svmqp.solve(model)


@pytest.mark.parametrize(
    ("penalty", "uses_entries"),
    [
        (lambda m: cp.norm1(m.w), True),
        (lambda m: cp.square(m.w[0]), True),
        (lambda m: cp.sum_squares(m.w - 1), True),
        (lambda m: cp.sum_squares(cp.multiply(np.arange(m.w.size), m.w)), True),
        (lambda m: cp.sum(cp.pos(m.w - 100)), True),
        (lambda m: cp.norm(2 * m.w), False),
        (lambda m: cp.sum(cp.square(m.w)), False),
        (lambda m: cp.norm(cp.hstack([m.w, m.b])), False),
        (lambda m: cp.norm1(m.scores), False),
    ],
)
def test_single_entries_of_a_factored_w_get_a_warning(penalty, uses_entries, recwarn):
    model = svmqp.Custom(svmqp.Classification(X[:20], y[:20], kernel=RBF))
    model.penalty += 0.1 * penalty(model)
    for one in (model, model.dual()):
        recwarn.clear()
        warnings.simplefilter("always", svmqp.ModelWarning)
        solution = svmqp.solve(one, tol=1e-7)
        assert [w.category for w in recwarn] == [svmqp.ModelWarning] * uses_entries
        assert ("order of the rows" in svmqp.verify(solution).reason) == uses_entries


def test_a_monomials_weight_may_be_used_alone(recwarn):
    model = svmqp.Custom(svmqp.Classification(X, y, kernel=svmqp.Polynomial(2)))
    model.penalty += cp.norm1(model.w)
    assert svmqp.solve(model).status == "optimal"
    assert not recwarn
