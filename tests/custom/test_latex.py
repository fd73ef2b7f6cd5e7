"""Printed models and duals: read back and solved, typeset, and with no two names alike."""

import re
import shutil
import subprocess

import cvxpy as cp
import numpy as np
import pytest
from custom_models import EXAMPLES, C, covariance, custom, data, typed_out
from latex_reader import read_dual
from samples import dual_optimum, gram, solved_by_clarabel

import svmqp

X, y = data()
RBF = svmqp.RBF(gamma=0.5)
TARGETS = X[:, 2]
PROBLEMS = {
    "classification": svmqp.Classification(X, y, C=C, sample_weight=1 + np.arange(70) % 3),
    "kernel": svmqp.Classification(X, y, C=C, kernel=RBF),
    "hard": svmqp.Classification(X, y, C=np.inf, kernel=RBF),
    "nu": svmqp.NuClassification(X, y, nu=0.6, kernel=RBF),
    "one class": svmqp.OneClass(X, nu=0.3, kernel=RBF),
    "regression": svmqp.Regression(X[:, :2], TARGETS, C=C),
    "arrays": svmqp.MarginProblem(
        X[:, :2], S=np.diag(2 * y), r=TARGETS, costs=C, B=np.column_stack([y, y * X[:, 3]])
    ),
    "classes": svmqp.Multiclass(X, np.arange(70) % 3, kernel=RBF, loss="crammer-singer"),
}


def value_of(latex, **arrays):
    return solved_by_clarabel(read_dual(latex, **arrays), 1e-8).value


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_printed_dual_has_the_value_of_the_primal_in_plain_cvxpy(name):
    names = {"z": covariance(X)} if name == "fair" else None
    latex = custom(name, X, y).dual().to_latex(names=names)
    expected = solved_by_clarabel(typed_out(name, X, y), 1e-8).value
    assert value_of(latex, X=X, y=y, z=covariance(X)) == pytest.approx(expected, rel=1e-6)
    assert re.findall("Lagrangian|stationarity|which gives", latex)[:2] == [
        "Lagrangian",
        "stationarity",
    ]


def test_a_parameter_keeps_its_name_so_the_formula_holds_for_its_other_values():
    model, r = custom("", X, y), cp.Parameter(nonneg=True, value=1, name="rho")
    model.constraints["margin"] = model.margins >= 1 - model.xi + r * cp.norm(model.w)
    latex = model.dual().to_latex(steps=False)
    assert "Lagrangian" not in latex
    expected = solved_by_clarabel(typed_out("robust", X, y), 1e-8).value
    other = latex.replace(r"\rho = 1", r"\rho = 0.2")
    assert value_of(other, X=X, y=y) == pytest.approx(expected, rel=1e-6)


def test_the_standard_dual_is_the_textbooks():
    latex = svmqp.derive_dual(svmqp.SoftMargin(PROBLEMS["kernel"])).to_latex()
    assert r"\nabla_{w} \mathcal{L} = w - \Phi^\top (y \circ \alpha) = 0" in latex
    assert r"\alpha - \tfrac{1}{2} \, (y \circ \alpha)^\top K \, (y \circ \alpha)" in latex
    expected = dual_optimum(gram(RBF, X), y, np.full(70, C))
    assert value_of(latex, K=gram(RBF, X), y=y) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("name", list(PROBLEMS)[:-1])
def test_each_kind_of_problem_gets_a_derivation_with_its_value(name):
    problem = PROBLEMS[name]
    form = problem.standard_form()
    arrays = {
        "S": form.S,
        "B": form.B.squeeze(),
        "r": form.r,
        "g": form.g,
        "C": form.costs.clip(max=9),
    }
    arrays |= {"X": problem.X, "y": y, "K": gram(RBF, X), "t": np.append(TARGETS, -TARGETS)}
    value = value_of(svmqp.derive_dual(problem).to_latex(), **arrays)
    assert value == pytest.approx(svmqp.solve(problem).objective, rel=1e-6)


def namesakes():
    """Each of the user's names is one that svmqp would use too."""
    model = svmqp.Custom(PROBLEMS["kernel"])
    K, alpha, big = (cp.Parameter(nonneg=True, value=v, name=k) for k, v in NUMBERS.items())
    model.penalty, model.loss = K * model.penalty, alpha * model.loss + big * cp.sum(model.xi)
    return model


NUMBERS = {"K": 2, "alpha": 3, "C": 0.4}


def test_names_never_collide():
    latex = namesakes().dual().to_latex()
    for line in (
        "& K = 2",
        r"& \alpha = 3",
        "& C = 0.4",
        f"& C_{{2}} = {C}",
        r"& \alpha_{2} \ge 0",
    ):
        assert line in latex
    expected = 2 * dual_optimum(gram(RBF, X), y, np.full(70, (3 * C + 0.4) / 2))
    assert value_of(latex, y=y, **{"K_{2}": gram(RBF, X)}) == pytest.approx(expected, rel=1e-6)
    model = custom("", X, y)
    model.constraints["w"] = model.w >= 0
    assert "w      = X'(y*margin) + w_2" in repr(model.dual())


def test_names_can_be_changed_and_a_slip_is_refused():
    dual = custom("sign", X, y).dual()
    assert r"\beta \ge 0" in dual.to_latex(names={"beta": "sign"})
    for names, words in (
        ({"z": "sing"}, "no symbol 'sing'"),
        ({"z": np.arange(4)}, "no array"),
        ({"tau": 0.5}, "Parameter"),
    ):
        with pytest.raises(svmqp.InputError, match=words):
            dual.to_latex(names=names)


def odd_model():
    """Atoms of many kinds, and names that would break LaTeX."""
    x, W = cp.Variable(3, name=r"$\bad{ é"), cp.Variable((2, 3), name="W'")
    weight = cp.Parameter(nonneg=True, value=1 / 3, name="5% & #1 ^~_")
    value = weight * cp.sum_squares(W - np.arange(6).reshape(2, 3)) + cp.sum(cp.huber(x - 4, 2))
    value += cp.sum(cp.norm(W, axis=0)) + cp.norm_inf(x[[0, 2]]) + cp.sum_largest(x, 2)
    value += np.array([1, 2, 3]) @ cp.square(x + 1)
    value += cp.quad_form(x, np.eye(3) + 1) + np.array([1, 0, 2]) @ cp.square(W[1]) + cp.tv(x)
    constraints = {"a}\n\nb": W.T @ np.array([1, 2]) <= x / 2, "λ": cp.sum_squares(x[1:]) <= 3}
    whole = cp.Problem(cp.Minimize(value), list(constraints.values()))
    return svmqp.Custom(whole, names=constraints)


def test_a_model_of_many_atoms_has_a_dual():
    expected = solved_by_clarabel(odd_model().to_cvxpy(), 1e-8).value
    for dual in (odd_model().dual(), odd_model().dual().dual()):
        assert solved_by_clarabel(dual.to_cvxpy(), 1e-8).value == pytest.approx(expected, rel=1e-6)


def test_an_exponential_cone_is_refused_by_name():
    with pytest.raises(svmqp.InputError, match="exponential cone"):
        svmqp.derive_dual(svmqp.Classification(X, y, loss="logistic"))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_it_is_typeset_and_a_users_names_stay_text(tmp_path):
    models = [odd_model(), namesakes(), *(custom(name, X, y) for name in EXAMPLES)]
    models += map(svmqp.Custom, [*PROBLEMS.values(), svmqp.Dual(PROBLEMS["kernel"])])
    formulas = [one.to_latex() for model in models for one in (model, model.dual())]
    formulas.append(svmqp.Custom(svmqp.Classification(X, y, loss="logistic")).to_latex())
    body = "\n".join(rf"\[{formula}\]\newpage" for formula in formulas)
    start = r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}"
    (tmp_path / "duals.tex").write_text(start + body + r"\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "duals.tex"], cwd=tmp_path, check=True)
    assert r"\bad" not in body
