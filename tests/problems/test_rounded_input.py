"""Input that float64 would round is carried exactly, or else nothing rigorous is claimed.

The points are T and T + 100, which are the same float. With the labels −1 and +1 and a kernel value
k between them, α = 1/(1 − k) on both, and that is the optimum too. The linear optimum is 2/100².
"""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import svmqp
from svmqp.cli.main import main

T, Y = 17 * 10**17, [-1, 1]
X = np.array([[T], [T + 100]])
LAYOUTS = {
    "int64": X,
    "uint64": X.astype(np.uint64),
    "lists": X.tolist(),
    "fractions": X.astype(object) * Fraction(1),
    "sparse": sparse.csr_matrix(X),
    "wide sparse": sparse.csr_matrix((X.ravel(), [0, 0], [0, 1, 2]), shape=(2, 10**6)),
    "mixed frame": pd.DataFrame({"time": X.ravel(), "other": [0.5, 0.5]}),
}
if np.finfo(np.longdouble).nmant > 60:
    LAYOUTS["longdouble"] = X.astype(np.longdouble)
OPTIMA = {
    svmqp.Linear(): 2 / 100**2,
    svmqp.RBF(gamma=1e-4): 1 / (1 - math.exp(-1)),
    svmqp.Laplacian(0.01): 1 / (1 - math.exp(-1)),
    svmqp.Laplacian(0.01) + 1: 1 / (1 - math.exp(-1)),
    (lambda x, z: math.exp(-abs(x[0] - z[0]) / 100)): 1 / (1 - math.exp(-1)),
}


@pytest.mark.filterwarnings("ignore::svmqp.ConvergenceWarning")
@pytest.mark.parametrize("C", [100, math.inf])
@pytest.mark.parametrize("kernel", OPTIMA, ids=lambda kernel: type(kernel).__name__)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_is_carried_or_said_to_be_rounded(recwarn, layout, kernel, C):
    problem = svmqp.Classification(LAYOUTS[layout], Y, C=C, kernel=kernel)
    certificate = svmqp.verify(svmqp.solve(problem, time_limit=5), time_limit=5)
    is_carried = isinstance(kernel, svmqp.Linear | svmqp.RBF) and layout != "wide sparse"
    assert certificate.rigorous == is_carried
    assert any(one.category is svmqp.RoundingWarning for one in recwarn) != is_carried
    if is_carried:
        assert certificate.lower * (1 - 1e-15) <= OPTIMA[kernel] <= certificate.upper * (1 + 1e-15)
    else:
        assert "about the rounded numbers" in " ".join(repr(certificate).split())


def test_a_saved_solution_keeps_the_true_points_for_the_referee(tmp_path):
    with pytest.warns(svmqp.RoundingWarning):
        solution = svmqp.solve(svmqp.Classification(X, Y, C=100, kernel=svmqp.Laplacian(0.01)))
    svmqp.save_solution(solution, tmp_path / "fit.json")
    with pytest.warns(svmqp.RoundingWarning):
        assert not svmqp.verify(svmqp.load_solution(tmp_path / "fit.json")).rigorous
    assert main(["referee", str(tmp_path / "fit.json")]) == 1


SMALL, UNIT = [[0], [1]], np.eye(2, dtype=int)
THIRD = Fraction(1, 3)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("y", lambda: svmqp.Regression(SMALL, X.ravel())),
        ("y", lambda: svmqp.NuRegression(SMALL, [0, THIRD])),
        ("epsilon", lambda: svmqp.Regression(SMALL, [0, 1], epsilon=THIRD)),
        ("S", lambda: svmqp.MarginProblem(SMALL, S=UNIT * THIRD, r=1, costs=1)),
        ("r", lambda: svmqp.MarginProblem(SMALL, S=UNIT, r=THIRD, costs=1)),
        ("B", lambda: svmqp.MarginProblem(SMALL, S=UNIT, r=1, costs=1, B=[THIRD, -1])),
    ],
)
def test_other_arguments_that_are_rounded(name, make):
    with pytest.warns(svmqp.RoundingWarning, match=f"changed {name},"):
        problem = make()
    assert not svmqp.verify(svmqp.solve(problem)).rigorous


def test_rounded_targets_stay_so_in_a_copy_and_a_file(tmp_path):
    with pytest.warns(svmqp.RoundingWarning):
        problem = svmqp.Regression(SMALL, [0, THIRD]).with_C(2)
    svmqp.save_solution(svmqp.solve(problem), tmp_path / "fit.json")
    with pytest.warns(svmqp.RoundingWarning):
        assert not svmqp.verify(svmqp.load_solution(tmp_path / "fit.json")).rigorous


def test_a_fraction_for_nu_is_exact(tmp_path):
    # With three equal points, ν = 1/3 gives Σα = 1 and w = 1, so the optimum is −1/2.
    problem = svmqp.OneClass([[1], [1], [1]], nu=THIRD)
    assert problem.form.exact_g == (-1,)
    svmqp.save_solution(svmqp.solve(problem), tmp_path / "fit.json")
    assert svmqp.load_solution(tmp_path / "fit.json").problem.form.exact_g == (-1,)


def test_an_answer_that_is_rounded():
    problem = svmqp.Regression(SMALL, [float(T)] * 2)
    with pytest.warns(svmqp.RoundingWarning, match="the answer"):
        solution = svmqp.Solution(problem, w=[0], b=T + 100)
    assert not svmqp.verify(solution).rigorous


def test_estimators_and_audits():
    estimator = svmqp.SVC(kernel="linear", C=100).fit(X, Y)
    assert estimator.certificate_.primal == pytest.approx(2 / 100**2)
    with pytest.warns(svmqp.RoundingWarning):
        assert not svmqp.SVR(kernel=svmqp.Laplacian(0.01)).fit(X, Y).certificate_.rigorous
    with pytest.warns(svmqp.RoundingWarning):
        audit = svmqp.audit({"alpha": [1, 1], "C": 1, "kernel": "rbf", "gamma": 1}, X, Y)
    assert not audit.certificate.rigorous
    assert "rounded" in audit.notes[-1]


@pytest.mark.parametrize("text", [f"{T},-1\n{T + 100},1\n", f"-1 1:{T}\n1 1:{T + 100}\n"])
def test_files(tmp_path, capsys, text):
    (tmp_path / "times").write_text(text)
    with pytest.warns(svmqp.RoundingWarning, match=f"{T + 100} on line 2"):
        svmqp.load_data(tmp_path / "times")
    main(["solve", str(tmp_path / "times"), "--kernel", "laplacian", "--json"])
    out, error = capsys.readouterr()
    assert '"rigorous": false' in out
    assert "on line 2" in error
    main(["solve", str(tmp_path / "times"), "--kernel", "laplacian", "--C", "inf"])
    assert "not separable" not in "".join(capsys.readouterr())


def test_large_numbers_that_are_floats_bring_no_warning(tmp_path):
    (tmp_path / "large.csv").write_text(f"{T},1e30,-1\n{T + 256},1.1e30,1\n")
    data = svmqp.load_data(tmp_path / "large.csv")
    problem = svmqp.Classification(data.X.astype(object), Y, kernel=svmqp.Laplacian(0.01))
    assert svmqp.verify(svmqp.solve(problem)).rigorous
