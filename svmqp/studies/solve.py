"""`solve`: check the arguments, run a solver, and warn if its answer falls short."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

from svmqp.errors import ConvergenceWarning, InputError
from svmqp.formulations.base import Formulation
from svmqp.problems.problem import Problem
from svmqp.problems.record import SolveInfo, Status
from svmqp.problems.solution import Solution
from svmqp.solvers.clock import Clock
from svmqp.solvers.routes import (
    checked_solver,
    checked_time_limit,
    checked_tolerance,
    problem_of,
    route,
)
from svmqp.solvers.runs import Request
from svmqp.solvers.starts import carried_over

if TYPE_CHECKING:
    from svmqp.custom.entry import Custom, CustomSolution

_TOL = 1e-9


def is_custom(what: object) -> bool:
    """A built-in problem never gets as far as the import, which loads cvxpy."""
    if isinstance(what, Problem | Formulation):
        return False
    from svmqp.custom.entry import Custom

    return isinstance(what, Custom)


def _warn(status: Status, info: SolveInfo, shortfall: float) -> None:
    remedy = {
        Status.TIME_LIMIT: "Allow more time"
        + (", and pass this answer as start." if info.formulation != "custom" else "."),
        Status.STALLED: "Raise tol, or see what svmqp.verify says about the answer.",
    }.get(status, "Try another solver.")
    quality = f"is good to {shortfall:.1e}" if shortfall < 1 else "has no certified accuracy"
    warnings.warn(
        f"The {info.formulation} problem was not solved to tol={info.tol:g} by {info.solver}: its "
        f"status is {status}, and the answer {quality}. {info.advice or remedy}",
        ConvergenceWarning,
        stacklevel=3,
    )


@overload
def solve(what: Problem | Formulation, **options: Any) -> Solution: ...
@overload
def solve(what: "Custom", **options: Any) -> "CustomSolution": ...
def solve(  # type: ignore[misc]
    what: Any,
    *,
    solver: str = "auto",
    tol: float | None = None,
    refine: bool = True,
    time_limit: float | None = None,
    start: Solution | None = None,
    progress: bool | None = None,
) -> Any:
    """Solve a problem, one formulation of it, or a custom model, and check the answer.

    Args:
        what: a problem such as `Classification`, a formulation such as `Dual(problem)`, or a
            `Custom` model.
        solver: "auto", "osqp", "smo", "interior", "coordinate", "newton", "blocks", "exact" or
            "cvxpy:NAME". A custom model takes "auto", "osqp" or "clarabel".
        tol: the relative duality gap to reach, whatever the solver. By default it is 1e-9, or 1e-6
            for a custom model that is not a quadratic program.
        refine: whether the active-set finish follows. False gives the solver's own answer.
        time_limit: seconds, after which the best answer so far is checked and returned.
        start: a solution on the same rows to start from, perhaps for another C.
        progress: whether to show a bar. By default long solves do, in a terminal or notebook.

    Returns:
        A solution whose `status` is "optimal" only if the gap, recomputed from the data, meets
        `tol`. Any other status comes with a `ConvergenceWarning`.

    Raises:
        NotSeparableError: no hard margin exists, as an exactly checked witness shows.
    """
    solver, seconds = checked_solver(solver), checked_time_limit(time_limit)
    tol = None if tol is None else checked_tolerance(tol)
    if is_custom(what):
        from svmqp.custom import entry

        if start is not None:
            raise InputError("A custom model takes no start.")
        answer = entry.solve(what, solver, tol, refine=refine, seconds=seconds, progress=progress)
        if answer.info and answer.status is not Status.OPTIMAL:
            _warn(answer.status, answer.info, answer.info.gap)
        return answer
    problem, tol = problem_of(what), tol or _TOL
    start = None if start is None else carried_over(start, problem)
    with Clock(seconds, tol, progress) as clock:
        outcome = route(what, solver, Request(tol=tol, clock=clock, refine=refine, start=start))
    if outcome.status is not Status.OPTIMAL:
        _warn(outcome.status, replace(outcome.info, tol=tol), outcome.assessment.shortfall)
    return outcome.solution
