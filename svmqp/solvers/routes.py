"""`solve`, and the choice of a formulation and a solver."""

import time
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from scipy import sparse

from svmqp._numerics.inputs import positive, to_floats
from svmqp.errors import ConvergenceWarning, InputError
from svmqp.formulations.base import Formulation
from svmqp.formulations.dual import Dual
from svmqp.formulations.hard_margin import HardMargin
from svmqp.formulations.soft_margin import SoftMargin
from svmqp.problems.classification import NuClassification
from svmqp.problems.problem import Problem
from svmqp.problems.record import SolveInfo, Status
from svmqp.problems.solution import Solution
from svmqp.solvers.clock import Clock
from svmqp.solvers.finish.driver import ranking
from svmqp.solvers.finish.smooth import newton_fits
from svmqp.solvers.interior.multiclass import MOST_VARIABLES, variables_of
from svmqp.solvers.runs import SOLVERS, Outcome, Request, run, run_exact
from svmqp.solvers.starts import carried_over
from svmqp.verification.assessment import Verdict, assess

if TYPE_CHECKING:
    from svmqp.formulations.custom.answer import CustomSolution
    from svmqp.formulations.custom.model import Custom

_TOL, _CURVED_TOL = 1e-9, 1e-6
_EXACT_FALLBACK_SECONDS = 4.0
_MOST_INTERIOR_FEATURES = 1000
_MOST_ROWS_FOR_SECOND_ROUTE = 3000
_FEW_VARIABLES = 500


def checked_tolerance(tol: object) -> float:
    value = positive(tol, "tol")
    if value >= 1:
        raise InputError(f"tol is a relative gap and must be below 1, but it is {tol}.")
    return value


def checked_time_limit(seconds: object) -> float | None:
    return None if seconds in (None, np.inf) else positive(seconds, "time_limit")


def checked_solver(solver: object) -> str:
    if not isinstance(solver, str):
        raise InputError(f"solver must be one of {SOLVERS}, not {solver!r}.")
    family, colon, backend = solver.strip().partition(":")
    return family.lower() + colon + backend.upper()


def is_tall(problem: Problem) -> bool:
    """Whether it is linear with few enough features that the primal is the smaller problem."""
    return problem.is_linear and problem.n_features <= min(
        problem.n_samples, _MOST_INTERIOR_FEATURES
    )


def _formulation_for(what: Problem | Formulation, solver: str) -> Formulation:
    if isinstance(what, Formulation):
        return what
    if solver in ("interior", "newton"):
        return HardMargin(what) if what.is_hard_margin else SoftMargin(what)
    if solver in ("smo", "coordinate", "blocks", "exact") or not what.is_linear:
        return Dual(what)
    if not is_tall(what) and not sparse.issparse(what.X):
        return Dual(what)
    return HardMargin(what) if what.is_hard_margin else SoftMargin(what)


def problem_of(what: Problem | Formulation) -> Problem:
    if not isinstance(what, Problem | Formulation):
        raise InputError(
            f"Expected a problem such as Classification, or a formulation of one, not "
            f"{type(what).__name__}. A cvxpy problem goes inside svmqp.Custom."
        )
    return what.problem if isinstance(what, Formulation) else what


def _float_routes(what: Problem | Formulation) -> list[str]:
    """The solvers that "auto" tries in turn."""
    problem = problem_of(what)
    takes_dual = isinstance(what, Problem | Dual)
    is_small = problem.n_samples <= _MOST_ROWS_FOR_SECOND_ROUTE
    if not problem._loss.is_quadratic:
        return ["cvxpy:CLARABEL" if problem.is_linear and not newton_fits(problem) else "newton"]
    if problem._outputs:
        variables, on_dual = variables_of(problem), ["blocks"] * takes_dual
        if variables > MOST_VARIABLES:
            return on_dual or ["osqp"]
        is_quick = is_tall(problem) or variables <= _FEW_VARIABLES
        return ["interior", *on_dual] if is_quick else [*on_dual, "interior"]
    if is_tall(problem):
        return [
            "newton" if problem._loss.is_smooth else "interior",
            *["smo"] * (takes_dual and is_small),
        ]
    if not takes_dual:
        return ["osqp"]
    is_sparse = problem.is_linear and sparse.issparse(problem.X)
    routes = (
        ["coordinate", "smo"]
        if is_sparse and not isinstance(problem, NuClassification)
        else ["smo"]
    )
    return routes + ["newton"] * (problem._loss.is_smooth and is_small)


def _best_in_floats(what: Problem | Formulation, request: Request) -> Outcome:
    outcomes = []
    for name in _float_routes(what):
        outcomes.append(run(_formulation_for(what, name), name, request))
        if outcomes[-1].status in (Status.OPTIMAL, Status.TIME_LIMIT):
            break
    best = min(outcomes, key=lambda outcome: ranking(outcome.assessment))
    others = tuple(outcome.info.solver for outcome in outcomes if outcome is not best)
    return best._replace(info=replace(best.info, tried_first=others))


def _rounded(exact: Outcome, tol: float) -> Outcome:
    """The exact optimum in floats, if floats can hold it to the tolerance."""
    solution = exact.assessment.solution
    name = "w" if solution.problem.is_linear else "coefficients"
    parts = {"alpha": to_floats(solution.alpha), name: to_floats(solution._normal.values)}
    if all(np.isfinite(part).all() for part in parts.values()):
        found = assess(Solution(solution.problem, **parts)._with_best_intercept(), tol)
        if found.verdict is Verdict.OPTIMAL:
            return Outcome(found, Status.OPTIMAL, replace(exact.info, gap=found.gap, tol=tol))
    return exact


def _automatically(what: Problem | Formulation, request: Request) -> Outcome:
    """Floats first. Where their certificate fails, a small problem is solved exactly."""
    started, best = time.perf_counter(), _best_in_floats(what, request)
    if best.status not in (Status.OPTIMAL, Status.TIME_LIMIT) and request.refine:
        from svmqp.solvers.exact import check_size

        try:
            check_size(problem_of(what))
        except InputError:
            return best
        clock = request.clock.within(_EXACT_FALLBACK_SECONDS)
        exact = run_exact(_formulation_for(what, "exact"), best, clock)
        if exact.status is Status.OPTIMAL:
            tried = (*best.info.tried_first, best.info.solver)
            best = _rounded(
                exact._replace(info=replace(exact.info, tried_first=tried)), request.tol
            )
    return best._replace(info=replace(best.info, seconds=time.perf_counter() - started))


def route(what: Problem | Formulation, solver: str, request: Request) -> Outcome:
    """`solve`, with checked arguments and without its warning."""
    if solver == "auto":
        return _automatically(what, request)
    if solver == "exact":
        from svmqp.solvers.exact import check_size

        check_size(problem_of(what))
        guessing = replace(request, tol=1e-6, refine=True, handover=None)
        guess = _best_in_floats(problem_of(what), guessing)
        return run_exact(_formulation_for(what, solver), guess, request.clock)
    return run(_formulation_for(what, solver), solver, request)


def is_custom(what: object) -> bool:
    """A built-in problem never gets as far as the import, which loads cvxpy."""
    if isinstance(what, Problem | Formulation):
        return False
    from svmqp.formulations.custom.model import Custom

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
    if is_custom(what):
        from svmqp.solvers.conic.solve import solve_snapshot

        if start is not None:
            raise InputError("A custom model takes no start.")
        snapshot = what._snapshot()
        tol = checked_tolerance(
            (_CURVED_TOL if snapshot.curved_by else _TOL) if tol is None else tol
        )
        with Clock(seconds, tol, progress) as clock:
            answer = solve_snapshot(snapshot, solver, tol, clock, refine=refine)
        if answer.info and answer.status is not Status.OPTIMAL:
            _warn(answer.status, answer.info, answer.info.gap)
        return answer
    problem, tol = problem_of(what), checked_tolerance(_TOL if tol is None else tol)
    start = None if start is None else carried_over(start, problem)
    with Clock(seconds, tol, progress) as clock:
        outcome = route(what, solver, Request(tol=tol, clock=clock, refine=refine, start=start))
    if outcome.status is not Status.OPTIMAL:
        _warn(outcome.status, replace(outcome.info, tol=tol), outcome.assessment.shortfall)
    return outcome.solution
