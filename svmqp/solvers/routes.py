"""`solve`, and the choice of a formulation and a solver."""

import time
import warnings
from dataclasses import replace

import numpy as np
from scipy import sparse

from svmqp.arithmetic.inputs import positive, to_floats
from svmqp.errors import ConvergenceWarning, InputError
from svmqp.formulations.base import Formulation
from svmqp.formulations.dual import Dual
from svmqp.formulations.hard_margin import HardMargin
from svmqp.formulations.soft_margin import SoftMargin
from svmqp.problems.classification import Classification
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.clock import Clock
from svmqp.solvers.finish.driver import ranking
from svmqp.solvers.runs import SOLVERS, Outcome, Request, run, run_exact
from svmqp.solvers.starts import carried_over
from svmqp.verification.assessment import Verdict, assess

_EXACT_FALLBACK_SECONDS = 4.0
_MOST_INTERIOR_FEATURES = 1000
_MOST_ROWS_FOR_SECOND_ROUTE = 3000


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


def is_tall(problem: Classification) -> bool:
    """Whether it is linear with few enough features that the primal is the smaller problem."""
    return problem.is_linear and problem.n_features <= min(
        problem.n_samples, _MOST_INTERIOR_FEATURES
    )


def _formulation_for(what: Classification | Formulation, solver: str) -> Formulation:
    if isinstance(what, Formulation):
        return what
    if solver in ("smo", "coordinate", "exact") or not what.is_linear:
        return Dual(what)
    if solver != "interior" and not is_tall(what) and not sparse.issparse(what.X):
        return Dual(what)
    return HardMargin(what) if what.is_hard_margin else SoftMargin(what)


def problem_of(what: Classification | Formulation) -> Classification:
    if not isinstance(what, Classification | Formulation):
        raise InputError(
            f"Expected a Classification or a formulation such as Dual(problem), not "
            f"{type(what).__name__}."
        )
    return what.problem if isinstance(what, Formulation) else what


def _float_routes(what: Classification | Formulation) -> list[str]:
    """The solvers that "auto" tries in turn."""
    problem = problem_of(what)
    takes_dual = isinstance(what, Classification | Dual)
    is_small = problem.n_samples <= _MOST_ROWS_FOR_SECOND_ROUTE
    if is_tall(problem):
        return ["interior", "smo"] if takes_dual and is_small else ["interior"]
    if not takes_dual:
        return ["osqp"]
    return ["coordinate", "smo"] if problem.is_linear and sparse.issparse(problem.X) else ["smo"]


def _best_in_floats(what: Classification | Formulation, request: Request) -> Outcome:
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
            return Outcome(found, Status.OPTIMAL, replace(exact.info, gap=found.gap))
    return exact


def _automatically(what: Classification | Formulation, request: Request) -> Outcome:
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


def route(what: Classification | Formulation, solver: str, request: Request) -> Outcome:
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


def solve(
    what: Classification | Formulation,
    *,
    solver: str = "auto",
    tol: float = 1e-9,
    refine: bool = True,
    time_limit: float | None = None,
    start: Solution | None = None,
    progress: bool | None = None,
) -> Solution:
    """Solve a problem, or one formulation of it, and check the answer.

    Args:
        what: a `Classification`, or a formulation such as `Dual(problem)`.
        solver: "auto", "osqp", "smo", "interior", "coordinate", "exact" or "cvxpy:NAME".
        tol: the relative duality gap to reach, whatever the solver.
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
    problem, solver, tol = problem_of(what), checked_solver(solver), checked_tolerance(tol)
    start = None if start is None else carried_over(start, problem)
    with Clock(checked_time_limit(time_limit), tol, progress) as clock:
        outcome = route(what, solver, Request(tol=tol, clock=clock, refine=refine, start=start))
    if outcome.status is not Status.OPTIMAL:
        info = outcome.info
        remedy = {
            Status.TIME_LIMIT: "Allow more time, and pass this answer as start.",
            Status.STALLED: "Raise tol, or see what svmqp.verify says about the answer.",
        }.get(outcome.status, "Try another solver.")
        warnings.warn(
            f"The {info.formulation} problem was not solved to tol={tol:g} by {info.solver}: its "
            f"status is {outcome.status}, and the answer is good to "
            f"{outcome.assessment.shortfall:.1e}. {info.advice or remedy}",
            ConvergenceWarning,
            stacklevel=2,
        )
    return outcome.solution
