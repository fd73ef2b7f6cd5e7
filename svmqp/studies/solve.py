"""`solve`: check the arguments, run a solver, and warn if its answer falls short."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

from svmqp._display.tables import at_most
from svmqp.errors import ConvergenceWarning, InputError
from svmqp.formulations.base import Formulation
from svmqp.problems.problem import Problem
from svmqp.problems.record import SolveInfo, Status
from svmqp.problems.solution import Solution
from svmqp.solvers.base import Request, problem_of
from svmqp.solvers.clock import Clock
from svmqp.solvers.dispatch import dispatch
from svmqp.solvers.limits import checked_max_iter, checked_time_limit, checked_tolerance
from svmqp.solvers.registry import checked_choice, checked_solver
from svmqp.solvers.starts import carried_over

if TYPE_CHECKING:
    from svmqp.custom.entry import Custom, CustomSolution

DEFAULT_TOL = 1e-9


def is_custom(what: object) -> bool:
    """A built-in problem never gets as far as the import, which loads cvxpy."""
    if isinstance(what, Problem | Formulation):
        return False
    from svmqp.custom.entry import Custom

    return isinstance(what, Custom)


def shortfall_message(status: Status, info: SolveInfo, shortfall: float) -> str:
    remedy = {
        Status.TIME_LIMIT: "Allow more time"
        + (", and pass this answer as start." if info.formulation != "custom" else "."),
        Status.ITERATION_LIMIT: "Raise max_iter, or try another solver.",
        Status.STALLED: "Raise tol, or see what svmqp.verify says about the answer.",
    }.get(status, "Try another solver.")
    quality = (
        f"is good to {at_most(shortfall, 2)}" if shortfall < 0.9 else "has no certified accuracy"
    )
    return (
        f"The {info.formulation} problem was not solved to tol={info.tol:g} by "
        f"{info.solver}: its status is {status}, and the answer {quality}. "
        f"{info.advice or remedy}"
    )


def warn_of_shortfall(status: Status, info: SolveInfo, shortfall: float, about: str = "") -> None:
    message = about + shortfall_message(status, info, shortfall)
    warnings.warn(message, ConvergenceWarning, stacklevel=3)


@overload
def solve(what: Problem | Formulation, **settings: Any) -> Solution: ...
@overload
def solve(what: "Custom", **settings: Any) -> "CustomSolution": ...
def solve(  # type: ignore[misc]
    what: Any,
    *,
    solver: str | Callable[..., Any] = "auto",
    tol: float | None = None,
    refine: bool = True,
    time_limit: float | None = None,
    start: Solution | None = None,
    progress: bool | None = None,
    max_iter: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> Any:
    """Solve a problem, one formulation of it, or a custom model, and check the answer.

    Args:
        what: a problem such as `Classification`, a formulation such as `Dual(problem)`, or a
            `Custom` model.
        solver: "auto", "osqp", "smo", "interior", "coordinate", "newton", "blocks", "exact" or
            "cvxpy:NAME"; or your own function of the problem, which returns a `Solution` or yields
            one after each step. A custom model takes "auto", "osqp" or "clarabel".
        tol: the relative duality gap to reach, whatever the solver. By default it is 1e-9, or 1e-6
            for a custom model that is not a quadratic program.
        refine: whether active-set refinement follows. False gives the solver's own answer.
        time_limit: seconds, after which the best answer so far is checked and returned.
        start: a solution on the same rows to start from, perhaps for another C.
        progress: whether to show a bar. By default long solves do, in a terminal or notebook.
        max_iter: the most iterations that the solver may take. Refinement gets as many steps.
        options: keyword arguments for your own solver, or settings for OSQP or a cvxpy solver.

    Returns:
        A solution whose `status` is "optimal" only if the gap, recomputed from the data, meets
        `tol`. Any other status comes with a `ConvergenceWarning`.

    Raises:
        NotSeparableError: no hard margin exists, as an exactly checked witness shows.
    """
    seconds, tol = checked_time_limit(time_limit), None if tol is None else checked_tolerance(tol)
    if not isinstance(options, Mapping | None):
        raise InputError(f"options must be a dict of settings, not {type(options).__name__}.")
    if is_custom(what):
        from svmqp.custom import entry

        for name, value in {"start": start, "max_iter": max_iter, "options": options}.items():
            if value is not None:
                raise InputError(f"A custom model takes no {name}.")
        name = checked_solver(solver)
        answer = entry.solve(what, name, tol, refine=refine, seconds=seconds, progress=progress)
        if answer.info and answer.status is not Status.OPTIMAL:
            warn_of_shortfall(answer.status, answer.info, answer.info.gap)
        return answer
    problem, tol = problem_of(what), tol or DEFAULT_TOL
    with Clock(seconds, tol, progress) as clock:
        request = Request(
            tol=tol,
            clock=clock,
            refine=refine,
            start=None if start is None else carried_over(start, problem),
            max_iter=checked_max_iter(max_iter),
            options=options or {},
        )
        outcome = dispatch(what, checked_choice(solver), request)
    if outcome.status is not Status.OPTIMAL:
        warn_of_shortfall(
            outcome.status, replace(outcome.info, tol=tol), outcome.assessment.shortfall
        )
    return outcome.solution
