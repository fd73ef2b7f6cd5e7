"""What a QP and a formulation show in a terminal and in Jupyter."""

import shutil
import subprocess
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from samples import blobs
from scipy import sparse

import svmqp

THIRDS = svmqp.Classification([["1/3", 3], [4, 3], [1, 1]], [1, 1, -1], C="2/7")


def cells(qp, matrix):
    """The printed tableau of P or of A, by the label of each row."""
    text = next(part for part in str(qp).split("\n\n") if part.startswith(f"{matrix}  "))
    rows = [line.replace("|", " ").split() for line in text.splitlines() if line[0] != "-"]
    return {label: " ".join(entries) for label, *entries in rows}


def test_the_dual_prints_in_fractions_with_named_blocks():
    qp = svmqp.Dual(THIRDS).to_qp()
    assert cells(qp, "P") == {
        "P": "alpha[0] alpha[1] alpha[2] q",
        "alpha[0]": "82/9 31/3 -10/3 -1",
        "alpha[1]": "31/3 25 -7 -1",
        "alpha[2]": "-10/3 -7 2 -1",
    }
    assert cells(qp, "A") == {
        "A": "alpha[0] alpha[1] alpha[2] l u",
        "balance": "1 1 -1 0 0",
        "box[0]": "1 0 0 0 2/7",
        "box[1]": "0 1 0 0 2/7",
        "box[2]": "0 0 1 0 2/7",
    }


def test_the_hinge_loss_prints_its_lambda_as_a_fraction():
    qp = svmqp.HingeLoss(THIRDS).to_qp()
    assert cells(qp, "P")["w[0]"] == "7/6 0 0 0 0 0 0"
    assert cells(qp, "P")["xi[0]"] == "0 0 0 0 0 0 1/3"
    assert cells(qp, "A")["margin[0]"] == "1/3 3 1 1 0 0 1 inf"


@pytest.mark.parametrize("seed", range(30))
def test_every_fraction_shown_is_the_true_value(seed):
    rng = np.random.default_rng(seed)
    top, bottom = 10 ** (1 + seed % 6), (3, 7, 10**7)[seed // 10]
    numerators, denominators = rng.integers(-top, top, (4, 2)), rng.integers(1, bottom + 1, (4, 2))
    X = np.vectorize(Fraction)(numerators.astype(object), denominators.astype(object))
    y, degree = np.array([1, -1, 1, -1], dtype=object), 1 + seed % 2
    kernel = svmqp.Polynomial(degree, "1/3", "1/2")
    problem = svmqp.Classification(X, y, C=3, kernel=kernel, loss="squared-hinge")
    P = np.outer(y, y) * (X @ X.T / 3 + Fraction(1, 2)) ** degree + np.diag([Fraction(1, 6)] * 4)
    shown = cells(svmqp.Dual(problem).to_qp(), "P")
    for i, row in enumerate(P):
        for text, value in zip(shown[f"alpha[{i}]"].split(), row, strict=False):
            if "." in text or "e" in text:
                assert float(text) == pytest.approx(float(value), rel=1e-3)
                assert seed not in (0, 1, 6), "small fractions must be shown as such"
            else:
                assert Fraction(text) == value


def test_floats_and_near_misses_print_as_decimals():
    floats = svmqp.Classification([[1 / 3], [1.00001]], [1, -1], C=1 / 3)
    assert cells(svmqp.SoftMargin(floats).to_qp(), "A")["margin[1]"] == "-1.000 -1 0 1 1 inf"
    assert cells(svmqp.Dual(floats).to_qp(), "A")["box[0]"] == "1 0 0 0.3333"
    near = svmqp.Classification([[Fraction(1, 3) + Fraction(1, 10**30)], [1]], [1, -1])
    assert cells(svmqp.HardMargin(near).to_qp(), "A")["margin[0]"] == "0.3333 1 1 inf"
    changed = svmqp.Dual(THIRDS).to_qp()
    changed.u[1] = 0.3
    assert cells(changed, "A")["box[0]"] == "1 0 0 0 0.3"


def test_a_huge_qp_is_abbreviated_in_little_memory():
    qp = svmqp.SoftMargin(svmqp.Classification(*blobs(200_000, 6))).to_qp()
    tracemalloc.start()
    text, typeset = str(qp), qp._repr_latex_()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500_000
    assert max(len(text), len(typeset)) < 5000
    assert cells(qp, "A")["slack[199999]"] == "0 0 ... 0 0 0 0 ... 1 0 inf"


def identity_qp(names):
    eye, ones = sparse.identity(len(names), format="csc"), np.ones(len(names))
    blocks = {name: slice(at, at + 1) for at, name in enumerate(names)}
    return svmqp.QP(eye, ones, eye, -ones, ones, blocks, {})


def test_many_blocks_are_abbreviated_and_rows_need_no_names():
    qp = identity_qp([f"v{at}" for at in range(500)])
    assert cells(qp, "P")["P"] == "v0 v1 v2 v3 v4 v5 v6 ... v499 q"
    assert list(cells(qp, "A")) == ["A", "row[0]", "row[1]", "...", "row[499]"]


def test_jupyter_typesets_a_qp_and_a_formulation():
    dual = svmqp.Dual(THIRDS)
    for thing, expected in ((dual, r"C = \tfrac{2}{7}"), (dual.to_qp(), r"-\tfrac{10}{3}")):
        shown, _ = DisplayFormatter().format(thing)
        assert set(shown) == {"text/plain", "text/latex"}  # Jupyter would prefer HTML.
        assert expected in shown["text/latex"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_a_users_names_stay_text(tmp_path):
    odd = identity_qp([r"$\bad{", "a_b & 5% #1 ^~", "[x]\n\ny"])
    things = [odd, svmqp.SoftMargin(svmqp.Classification(*blobs(30), C=1e-7)).to_qp()]
    things += [svmqp.Dual(THIRDS), svmqp.Dual(svmqp.Multiclass(np.eye(3), [0, 1, 2]))]
    body = "\n".join(thing._repr_latex_() for thing in things)
    start = r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}"
    (tmp_path / "qp.tex").write_text(start + body + r"\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "qp.tex"], cwd=tmp_path, check=True)
    assert r"\bad" not in body


def test_a_formulation_states_its_problem_in_a_terminal():
    assert [" ".join(line.split()) for line in repr(svmqp.SoftMargin(THIRDS)).splitlines()] == [
        f"SoftMargin({THIRDS!r})",
        "",
        "minimise over w, b, xi 1/2 |w|^2 + C sum_i xi_i",
        "subject to y_i (w'x_i + b) >= 1 - xi_i, xi_i >= 0",
        "i = 1, ..., n, n = 3, C = 2/7",
    ]
