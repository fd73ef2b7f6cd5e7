"""An unchanged custom model and its derived dual are certified on ordinary problems."""

from fractions import Fraction

import numpy as np
import pytest
from custom_models import custom, data
from samples import CASES, case_problem, dual_optimum, gram

import svmqp
from svmqp.custom.conic import search
from svmqp.custom.conic.backends import Reply

KERNELS = [svmqp.Linear(), *(svmqp.RBF(gamma=gamma) for gamma in (0.01, 0.1, 1, 2, 10))]


def assert_certified(problem, optimum, accuracy):
    model = svmqp.Custom(problem)
    for solution in map(svmqp.solve, (model, model.dual())):
        assert (solution.status, svmqp.verify(solution).verdict) == ("optimal", "optimal")
        assert solution.objective == pytest.approx(optimum, rel=accuracy)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["wine", "moons", "iris"])
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_every_cell_of_a_grid(name, kernel):
    rows = svmqp.load_data(name, standardize=True)
    for C in (0.1, 1, 100):
        problem = svmqp.Classification(rows.X, rows.y, C=C, kernel=kernel)
        assert_certified(
            problem, dual_optimum(gram(kernel, rows.X), problem.y, problem.costs), 1e-6
        )


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case["feasible"]])
def test_every_solved_case(name):
    assert_certified(case_problem(CASES[name]), float(Fraction(CASES[name]["objective"])), 1e-9)


@pytest.mark.parametrize("size", [1e20, -1e3])
def test_a_solver_that_diverges_leaves_the_starting_point(monkeypatch, size):
    """The first answer is feasible and huge, and the second is far from feasible."""

    def diverged(program, *_):
        return Reply("osqp", "solved", 1, (np.full(len(program.q), size), 0 * program.b))

    monkeypatch.setattr(search, "by_osqp", diverged)
    with pytest.warns(svmqp.ConvergenceWarning):
        solution = svmqp.solve(custom("", *data()), solver="osqp", refine=False)
    assert (solution.objective, solution.w.any()) == (pytest.approx(0.7 * 70), False)


def test_a_bound_that_only_reflects_the_assumed_reach_is_not_given(monkeypatch):
    """With no answer, α = 0 would bound the dual by 2,000. The optimum is 2/0.001² = 2,000,000."""
    problem = svmqp.Classification([[0], [0.001]], [0, 1], C=np.inf)
    for backend in ("by_osqp", "by_clarabel"):
        monkeypatch.setattr(search, backend, lambda *_: Reply("osqp", "failed", 0, None))
    with pytest.warns(svmqp.ConvergenceWarning):
        solution = svmqp.solve(svmqp.Custom(svmqp.Dual(problem)))
    assert svmqp.verify(solution).upper >= 2e6
