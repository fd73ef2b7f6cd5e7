"""`path`: the solution for every C in a range."""

import math
import time
import warnings
from typing import Any

import numpy as np

from svmqp._numerics.inputs import scalar, to_float
from svmqp.errors import ConvergenceWarning, InputError, TooLargeError
from svmqp.problems.classification import Classification
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.solvers.clock import Clock
from svmqp.solvers.limits import checked_time_limit, checked_tolerance
from svmqp.solvers.path.follow import Trace
from svmqp.studies.solution_path import SolutionPath

MOST_ROWS = 10_000  # The Gram matrix then takes 0.8 GB.


def _check_problem(problem: object) -> None:
    if not isinstance(problem, Problem):
        raise InputError(
            f"path needs a problem such as Classification, not {type(problem).__name__}."
        )
    if not problem.is_standard:
        raise InputError(
            "path is for a Classification with the hinge loss and a free intercept, not "
            f"{problem!r}. For others that have a C, svmqp.sweep solves a grid of it."
        )
    if len(problem.counted) > MOST_ROWS:
        raise TooLargeError(
            f"A path has about two breakpoints for each row, and {len(problem.counted):,} rows are "
            f"past its limit of {MOST_ROWS:,}. svmqp.sweep solves a grid of C with warm starts."
        )


def _checked_range(problem: Problem, C: Any) -> tuple[float, float]:
    try:
        first, second = np.ravel(np.array(C, dtype=object))
    except ValueError:
        raise InputError(
            f"C must be a pair (low, high), such as (0.01, 100) or (0, math.inf), not {C!r}."
        ) from None
    low, high = (to_float(scalar(end, "An end of C")) for end in (first, second))
    if not 0 <= low < high:
        raise InputError(f"C = (low, high) needs 0 <= low < high, but it is ({low:g}, {high:g}).")
    for end in {low, high} - {0.0}:
        problem.with_C(end)  # It refuses a C that is too large or too small.
    return low, high


def path(
    problem: Classification,
    C: tuple[float, float] = (0, math.inf),
    *,
    tol: float = 1e-8,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> SolutionPath:
    """Follow the solution through every C from low to high. The problem's own C is not used.

    α and w are linear in C between breakpoints, where rows enter or leave the margin. The verifier
    checks the path as it is traced. If float64 cannot hold it to `tol` any further, or time runs
    out, the path ends at the last certified C with a `ConvergenceWarning`.

    Args:
        problem: a `Classification` with the hinge loss and a free intercept. It may have any
            kernel and weights.
        C: the range. It may start at 0 and end at infinity.
        tol: the relative duality gap of the checks, and of each solution from `at`.
        time_limit: seconds for the whole path.
        progress: whether to show a bar. By default long paths do, in a terminal or notebook.
    """
    _check_problem(problem)
    (low, high), tol = _checked_range(problem, C), checked_tolerance(tol)
    started = time.perf_counter()
    with Clock(checked_time_limit(time_limit), tol, progress) as clock:
        trace = Trace(problem, low, high, tol, clock)
    result = SolutionPath(trace, low, tol, time.perf_counter() - started)
    if result.status is not Status.OPTIMAL:
        warnings.warn(result.ending, ConvergenceWarning, stacklevel=2)
    return result
