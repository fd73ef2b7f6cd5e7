"""Published figures on public data. `SOURCES.md`, beside the data, says where each comes from."""

import math

import numpy as np
import pytest
from samples import qp_in_cvxpy, solved_by_clarabel

import svmqp

HEART_OPTIMUM = 100.877292
SOFT = [svmqp.SoftMargin, svmqp.HingeLoss, svmqp.Dual]


@pytest.fixture(scope="module")
def heart(data_folder):
    data = svmqp.load_data(data_folder / "heart_scale")
    return svmqp.Classification(data.X, data.y, kernel=svmqp.RBF(gamma=1 / 13))


@pytest.mark.parametrize(("kind", "solver"), [*((k, "osqp") for k in SOFT), (svmqp.Dual, "smo")])
def test_heart_scale(heart, kind, solver):
    certificate = svmqp.verify(svmqp.solve(kind(heart), solver=solver))
    assert certificate.solution.objective == pytest.approx(HEART_OPTIMUM, abs=1e-6)
    assert certificate.solution.b == pytest.approx(-0.424508, abs=1e-6)
    assert (certificate.counts["free"], certificate.counts["bound"]) == (132 - 107, 107)
    assert certificate.gap <= 1e-9
    raw = svmqp.solve(kind(heart), solver=solver, refine=False)
    assert raw.objective == pytest.approx(HEART_OPTIMUM, abs=1e-6)


@pytest.mark.parametrize("kind", SOFT)
def test_heart_scale_by_clarabel_directly(heart, kind):
    formulation = kind(heart)
    from_qp = formulation.from_qp(*qp_in_cvxpy(formulation.to_qp()))
    from_cvxpy = formulation.from_cvxpy(solved_by_clarabel(formulation.to_cvxpy()))
    assert [from_qp.objective, from_cvxpy.objective] == pytest.approx([HEART_OPTIMUM] * 2, abs=1e-6)


def test_every_clear_position_on_heart_scale_is_proven(heart):
    certificate = svmqp.verify(svmqp.solve(heart))
    margins = certificate.functional_margins
    assert certificate.proven[(np.abs(margins) > 0.01) & (np.abs(margins - 1) > 0.01)].all()
    assert not certificate.proven[certificate.position == "on_margin"].any()


@pytest.mark.parametrize(
    ("is_scaled", "C", "gamma", "optimum", "correct"),
    [
        (False, 1, 0.25, 1061.528967, 2677),
        (True, 1, 0.25, 507.306990, 3845),
        (True, 2, 2, 595.595659, 3875),
    ],
)
def test_svmguide1(data_folder, is_scaled, C, gamma, optimum, correct):
    train, test = (svmqp.load_data(data_folder / name) for name in ("svmguide1", "svmguide1.t"))
    low, span = train.X.min(axis=0), np.ptp(train.X, axis=0)
    X, new = ((2 * (part.X - low) / span - 1) if is_scaled else part.X for part in (train, test))
    solution = svmqp.solve(svmqp.Classification(X, train.y, C=C, kernel=svmqp.RBF(gamma=gamma)))
    assert solution.objective == pytest.approx(optimum, abs=1e-6)
    assert (solution.predict(new) == test.y).sum() == correct


def test_a1a(data_folder):
    train, test = (svmqp.load_data(data_folder / name) for name in ("a1a", "a1a.t"))
    X = np.pad(train.X, [(0, 0), (0, test.X.shape[1] - train.X.shape[1])])
    solution = svmqp.solve(svmqp.Classification(X, train.y, kernel=svmqp.RBF(gamma=1 / 119)))
    assert solution.objective == pytest.approx(673.031411, abs=1e-6)
    assert (solution.predict(test.X) == test.y).sum() == 25875


@pytest.mark.parametrize(
    ("C", "kernel", "train_error", "test_error", "optimum"),
    [
        (10_000, svmqp.Linear(), 0.27, 0.2878, 1229796.44),
        (0.01, svmqp.Linear(), 0.26, 0.2999, 1.5277945),
        (1, svmqp.Polynomial(4), 0.18, 0.2454, None),  # By Clarabel. The book rounds to 0.245.
        (1, svmqp.RBF(gamma=1), 0.16, 0.2182, None),
    ],
)
def test_esl_mixture(data_folder, C, kernel, train_error, test_error, optimum):
    data = svmqp.load_data(data_folder / "esl_mixture.csv")
    grid = np.loadtxt(data_folder / "esl_mixture_grid.csv", delimiter=",", skiprows=1)
    solution = svmqp.solve(svmqp.Classification(data.X, data.y, C=C, kernel=kernel))
    assert svmqp.verify(solution, tol=1e-9).verdict == "optimal"
    assert (solution.predict(data.X) != data.y).mean() == train_error
    wrong = np.where(solution.predict(grid[:, :2]) == 1, 1 - grid[:, 2], grid[:, 2])
    assert grid[:, 3] @ wrong == pytest.approx(test_error, abs=5e-5)
    assert optimum is None or solution.objective == pytest.approx(optimum, rel=5e-8)


def test_a_float_witness_on_the_esl_mixture_is_not_believed(data_folder):
    data = svmqp.load_data(data_folder / "esl_mixture.csv")
    problem = svmqp.Classification(data.X, data.y, C=math.inf, kernel=svmqp.RBF(gamma=0.1))
    with pytest.warns(svmqp.ConvergenceWarning):
        assert svmqp.verify(svmqp.solve(problem, solver="smo")).verdict != "optimal"
    solution = svmqp.solve(problem)
    assert svmqp.verify(solution).verdict == "optimal"
    assert (solution.predict(data.X) == data.y).all()


def test_the_hard_margin_on_sonar(data_folder):
    data = svmqp.load_data(data_folder / "sonar.csv")
    solution = svmqp.solve(svmqp.Classification(data.X, data.y, C=math.inf))
    assert svmqp.verify(solution, tol=1e-9).verdict == "optimal"
    assert solution.objective == pytest.approx(428310, abs=0.5)


@pytest.mark.parametrize("name", ["ionosphere.csv", "heart_scale"])
def test_inseparable_sets(data_folder, name):
    data = svmqp.load_data(data_folder / name)
    with pytest.raises(svmqp.NotSeparableError):
        svmqp.solve(svmqp.Classification(data.X, data.y, C=math.inf))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "C", "kernel", "optimum", "within"),
    [
        ("magic", 10, svmqp.RBF(gamma=0.1), 53711.43, 5e-3),
        ("spambase", 10, svmqp.RBF(gamma=1 / 57), 4899.37, 5e-3),
        ("ring", 10, svmqp.RBF(gamma=0.05), 1599.05, 5e-3),
        ("magic", 1, svmqp.Linear(), 9118.881450, 1e-6),
        ("spambase", 1, svmqp.Linear(), 881.501364, 1e-6),
    ],
)
def test_benchmark_optima(data_folder, name, C, kernel, optimum, within):
    data = svmqp.load_data(data_folder / "bench" / f"{name}.csv.gz", standardize=True)
    solution = svmqp.solve(svmqp.Classification(data.X, data.y, C=C, kernel=kernel))
    assert solution.objective == pytest.approx(optimum, abs=within)
    assert svmqp.verify(solution, tol=1e-9).verdict == "optimal"
