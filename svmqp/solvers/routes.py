"""The choice of a formulation and a solver."""

import time
from dataclasses import replace

import numpy as np
from scipy import sparse

from svmqp._numerics.inputs import positive, to_floats
from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.formulations.dual import Dual
from svmqp.formulations.hard_margin import HardMargin
from svmqp.formulations.soft_margin import SoftMargin
from svmqp.problems.classification import NuClassification
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.finish.driver import ranking
from svmqp.solvers.finish.smooth import newton_fits
from svmqp.solvers.interior.multiclass import MOST_VARIABLES, variables_of
from svmqp.solvers.runs import SOLVERS, Outcome, Request, run, run_exact
from svmqp.verification.assessment import Verdict, assess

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


def witness_tolerance(tol: float) -> float:
    """Far tighter than the verdict needs, but within float64's reach."""
    return max(min(1e-9, tol / 100), 1e-14)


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
