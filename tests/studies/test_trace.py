"""`trace`, and users' solvers in `compare` and `sweep`."""

import threading
from functools import partial
from itertools import count

import numpy as np
import pytest
from samples import blobs, dual_optimum, gram

import svmqp
from svmqp.solvers import base
from svmqp.studies import trace as tracing

X, y = blobs(60)
PROBLEM = svmqp.Classification(X, y)
OPTIMUM = dual_optimum(gram(svmqp.Linear(), X), y, np.ones(60))


def subgradient(problem, rate=1.0):
    w, b = np.zeros(problem.n_features), 0.0
    for step in count(1):
        pull = problem.costs * problem.y * (problem.y * (problem.X @ w + b) < 1)
        w, b = w - rate * (w - pull @ problem.X) / step, b + rate * pull.sum() / (20 * step)
        yield svmqp.Solution(problem, w=w, b=b)


def raises(problem):
    yield svmqp.Solution(problem, w=np.zeros(3), b=0)
    raise ZeroDivisionError("at the second step")


def gives_nan(problem):
    yield svmqp.Solution(problem, w=np.full(3, np.nan), b=0)


def spins(problem):
    while True:
        pass


RELEASE = threading.Event()


def blocks(problem):
    yield svmqp.Solution(problem, w=np.zeros(3), b=0)
    RELEASE.wait(60)


@pytest.mark.parametrize(
    "solver", ["auto", "smo", "osqp", "interior", "coordinate", "exact", "cvxpy:CLARABEL"]
)
def test_every_bound_holds_and_the_last_meets_the_tolerance(solver):
    frame = svmqp.trace(PROBLEM, solver)
    assert list(frame)[:6] == ["solver", "step", "seconds", "lower", "upper", "gap"]
    assert frame.lower.max() <= OPTIMUM * (1 + 1e-10)
    assert frame.upper.min() >= OPTIMUM * (1 - 1e-10)
    assert list(frame.status) == ["running"] * (len(frame) - 1) + ["optimal"]
    assert frame.gap.iloc[-1] <= 1e-6
    assert (np.diff(frame.step) > 0).all()
    assert frame.seconds.is_monotonic_increasing
    assert len(frame) == 1 if solver in ("exact", "cvxpy:CLARABEL") else len(frame) >= 8


@pytest.mark.parametrize(
    ("problem", "solver"),
    [
        (svmqp.Classification(X, y, loss="logistic"), "newton"),
        (svmqp.Multiclass(X, np.arange(60) % 3), "blocks"),
        (svmqp.Multiclass(X, np.arange(60) % 3), "interior"),
        (svmqp.Classification(*blobs(1500), kernel=svmqp.RBF(gamma=1)), "smo"),
        (svmqp.NuClassification(X, y, kernel=svmqp.RBF(gamma=1)), "smo"),
    ],
)
def test_a_paused_solver_still_finishes(problem, solver):
    frame = svmqp.trace(problem, solver)
    assert (frame.status.iloc[-1], len(frame) > 2) == ("optimal", True)
    assert svmqp.trace(problem, solver, max_iter=1).status.iloc[-1] == "iteration_limit"


def test_a_generator_gets_its_own_value_and_the_referees_lower_bound():
    frame = svmqp.trace(PROBLEM, {"slow": partial(subgradient, rate=0.5)}, max_iter=200)
    steps = subgradient(PROBLEM, 0.5)
    answers = [next(steps) for _ in range(200)]
    values = [s.w @ s.w / 2 + np.maximum(1 - y * (X @ s.w + s.b), 0).sum() for s in answers]
    assert list(frame.upper) == pytest.approx([values[step - 1] for step in frame.step])
    assert list(frame.lower) == pytest.approx([OPTIMUM] * len(frame), rel=1e-7)
    assert list(frame.iloc[-1][["solver", "step", "status"]]) == ["slow", 200, "iteration_limit"]


@pytest.mark.parametrize("solver", ["osqp", "interior", subgradient])
def test_the_checking_is_left_out_of_the_time(monkeypatch, solver):
    """On this clock, only checks take time."""
    now = [0.0]

    def slowed(check):
        def checked(*arguments, **options):
            now[0] += 1
            return check(*arguments, **options)

        return checked

    for module in (tracing, base):
        monkeypatch.setattr(module, "working_time", lambda: now[0])
        monkeypatch.setattr(module, "assess", slowed(module.assess))
    monkeypatch.setattr("svmqp.solvers.user.working_time", lambda: now[0])
    frame = svmqp.trace(PROBLEM, solver, max_iter=30)
    assert (frame.seconds.max(), now[0] >= len(frame) > 5) == (0, True)


def test_a_solver_that_fails_gets_a_row_that_says_so():
    solvers = [raises, gives_nan, spins, blocks, lambda p: iter(()), lambda p: 3, "newton", "smo"]
    try:
        frame = svmqp.trace(PROBLEM, solvers, time_limit=0.2)
    finally:
        RELEASE.set()
    last = frame.groupby("solver", sort=False).tail(1).set_index("solver")
    assert last.status.to_dict() == {
        **{"raises": "error", "gives_nan": "error", "spins": "time_limit", "blocks": "time_limit"},
        **{"<lambda>": "solver_failed", "<lambda> #2": "error"},
        **{"newton": "refused", "smo": "optimal"},
    }
    assert last.message["raises"] == "ZeroDivisionError: at the second step"
    assert "NaN" in last.message["gives_nan"]
    assert list(frame.upper[frame.solver == "raises"])[:1] == [pytest.approx(60)]


def test_a_misspelt_solver_is_refused():
    with pytest.raises(svmqp.InputError, match="no solver 'sma'"):
        svmqp.trace(PROBLEM, ["smo", "sma"])


def test_compare_has_a_row_for_each_failure():
    comparison = svmqp.compare(PROBLEM, solvers=["smo", raises, gives_nan, spins], time_limit=0.3)
    *_, first, second, third = comparison.rows
    assert (first.status, "ZeroDivisionError" in first.note) == ("solver_failed", True)
    assert (second.status, "NaN" in second.note) == ("solver_failed", True)
    assert third.status == "time_limit"


@pytest.mark.parametrize("workers", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_a_sweep_takes_solvers_and_passes_them_their_parameters(workers):
    frame = svmqp.sweep(
        PROBLEM,
        solvers=["smo", subgradient, raises, gives_nan, {"endless": spins}],
        parameters={"rate": [1e-9, 1]},
        **{"tol": 0.01, "refine": False, "time_limit": 0.5, "workers": workers},
    )
    assert list(frame.solver) == ["smo", *["subgradient"] * 2, "raises", "gives_nan", "endless"]
    assert list(frame.status) == [
        "optimal",
        "time_limit",
        "optimal",
        "error",
        "error",
        "time_limit",
    ]
    assert list(frame.rate.fillna(0)) == [0, 1e-9, 1, 0, 0, 0]
    assert frame.objective[2] == pytest.approx(OPTIMUM, rel=0.01)
