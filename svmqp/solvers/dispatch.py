"""From a choice of solver to an outcome. "auto" tries the solvers that suit the problem in turn."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from svmqp._numerics.inputs import is_mostly_unused, to_floats, with_all_columns
from svmqp.errors import InputError, NotSeparableError
from svmqp.formulations.base import Formulation
from svmqp.formulations.dual import Dual
from svmqp.kernels.functions import Polynomial
from svmqp.problems.answer import Answer
from svmqp.problems.extended import can_be_extended
from svmqp.problems.points import linear_points
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.solvers.advice import scale_advice
from svmqp.solvers.base import Request, problem_of
from svmqp.solvers.driver import Outcome, run
from svmqp.solvers.exact.extended import Extended, suits_extended
from svmqp.solvers.exact.sizes import elimination_is_slow
from svmqp.solvers.exact.solver import Exact
from svmqp.solvers.interior.multiclass import MOST_VARIABLES, variables_of
from svmqp.solvers.interior.solver import Interior
from svmqp.solvers.registry import SOLVERS, Choice, make_solver
from svmqp.verification.assessment import Verdict, assess, ranking

_EXACT_SECONDS, _EXTENDED_SECONDS = 4.0, 60.0  # The most that "auto" gives to each.
_MOST_ROWS_FOR_SECOND_SOLVER = 3000
_FEW_VARIABLES = 500


def suitable_solvers(what: Problem | Formulation) -> list[str]:
    """The float solvers that accept the problem, the likeliest to be quick first."""
    form = problem_of(what).form
    points, takes_dual = form.points, isinstance(what, Problem | Dual)
    is_small = points.count <= _MOST_ROWS_FOR_SECOND_SOLVER
    if not form.loss.is_quadratic:
        return [
            "cvxpy:CLARABEL" if points.is_linear and SOLVERS["newton"].refusal(form) else "newton"
        ]
    if form.outputs:
        order = ["blocks", "interior"] if form.loss.is_hinge and form.loss.upper == 1 else ["smo"]
        if variables_of(form) > MOST_VARIABLES:
            order = order[:1]
        elif points.is_tall or variables_of(form) <= _FEW_VARIABLES:
            order = ["interior", order[0]]
    elif points.is_tall:
        order = ["interior", "newton", "smo"] if is_small else ["interior", "newton"]
    elif takes_dual:
        order = ["smo", "newton"] if is_small else ["smo"]
        order = ["coordinate", *order] if sparse.issparse(points.X) else order
    else:
        order = []
    order = [name for name in order if takes_dual or SOLVERS[name].works_on != "dual"]
    return [name for name in order if not SOLVERS[name].refusal(form)] or ["osqp"]


def _has_ended(outcome: Outcome, request: Request) -> bool:
    """Whether the problem is solved, or a limit that the user set is reached."""
    is_spent = outcome.info.iterations >= request.max_iter
    return outcome.status in (Status.OPTIMAL, Status.TIME_LIMIT) or is_spent


def _best_in_floats(what: Problem | Formulation, request: Request) -> Outcome:
    outcomes = []
    for name in suitable_solvers(what):
        outcomes.append(run(make_solver(name, what, request)))
        if _has_ended(outcomes[-1], request):
            break
    best = min(outcomes, key=lambda outcome: ranking(outcome.assessment))
    others = tuple(outcome.info.solver for outcome in outcomes if outcome is not best)
    return best._replace(info=replace(best.info, tried_first=others))


def _exactly(guess: Outcome, request: Request) -> Outcome:
    """Solve in rationals, from the active set that a float solve found."""
    start = guess.assessment.answer if guess.assessment.shortfall < 1 else None
    return run(Exact(guess.problem, replace(request, start=start)))


def _rounded(exact: Outcome, tol: float) -> Outcome:
    """The exact optimum in floats, if floats can hold it to the tolerance."""
    answer = exact.assessment.answer
    name = "w" if answer.form.points.is_linear else "coefficients"
    parts = {"alpha": to_floats(answer.alpha), name: to_floats(answer.normal.values)}
    if all(np.isfinite(part).all() for part in parts.values()):
        found = assess(Answer(answer.form, **parts).with_derived_offsets(), tol)
        if found.verdict is Verdict.OPTIMAL:
            return exact._replace(
                assessment=found, info=replace(exact.info, gap=found.gap, tol=tol)
            )
    return exact


def _by_feature_map(problem: Problem, request: Request) -> Answer | None:
    """A start for a polynomial kernel. Its Gram matrix squares the features' condition number."""
    points, kernel = problem.points, problem.points.working_kernel
    if not isinstance(kernel, Polynomial):
        return None
    if math.comb(points.n_features + kernel.degree, kernel.degree) > min(points.count, 1000):
        return None
    mapped = problem.replaced(linear_points(kernel.feature_map(points.data)))
    try:
        outcome = run(Interior(mapped, replace(request, start=None)))
    except NotSeparableError:  # That is proven only for the rounded features.
        return None
    found = outcome.assessment
    return Answer(problem.form, alpha=found.answer.alpha) if found.shortfall < 1e-3 else None


def _with_more_digits(best: Outcome, request: Request) -> Iterator[Outcome]:
    """The ways that go beyond float64, as far as they suit the problem."""
    problem, form = best.problem, best.problem.form
    is_slow = can_be_extended(form) and elimination_is_slow(form.points, form.points.count)
    if not (is_slow or Exact.refusal(form)):
        exact = _exactly(best, replace(request, clock=request.clock.within(_EXACT_SECONDS)))
        yield _rounded(exact, request.tol) if exact.status is Status.OPTIMAL else exact
    if can_be_extended(form) and not request.clock.tick():
        request = replace(request, clock=request.clock.within(_EXTENDED_SECONDS))
        start = Answer(form, alpha=best.assessment.answer.alpha)
        if best.assessment.shortfall > 1e-4:
            start = _by_feature_map(problem, request) or start
        if suits_extended(start):
            yield run(Extended(problem, replace(request, start=start, refine=False, handover=None)))


def _automatically(what: Problem | Formulation, request: Request) -> Outcome:
    """Floats first. Where their certificate fails, a small problem gets more digits."""
    if request.options:
        raise InputError('options go to one solver, so name it. "auto" may try several.')
    best = _best_in_floats(what, request)
    if _has_ended(best, request) or not request.refine:
        return best
    tried = (*best.info.tried_first, best.info.solver)
    for outcome in _with_more_digits(best, request):
        if outcome.status is Status.OPTIMAL:
            return outcome._replace(info=replace(outcome.info, tried_first=tried))
    return best._replace(status=Status.TIME_LIMIT) if request.clock.tick() else best


def _on_used_columns(problem: Problem, solver: Choice, request: Request) -> Outcome:
    """w is 0 on the empty columns, so the solvers need not see them."""
    columns = problem.points.used[1]
    narrow, start = problem.replaced(problem.points.on_used_columns()), request.start
    start = start and Answer(narrow.form, alpha=start.alpha)
    outcome = dispatch(narrow, solver, replace(request, start=start))
    answer, info = outcome.assessment.answer, outcome.info
    parts = {name: to_floats(part) for name, part in answer.given.items()}
    parts["w"] = with_all_columns(to_floats(answer.normal.values), columns, problem.n_features)
    found = assess(Answer(problem.form, **parts), request.tol)
    status = outcome.status
    if status is Status.OPTIMAL and found.verdict is not Verdict.OPTIMAL:
        status = Status.STALLED
    advice = info.advice and scale_advice(problem.form)
    return Outcome(problem, found, status, replace(info, gap=found.gap, advice=advice))


def dispatch(what: Problem | Formulation, solver: Choice, request: Request) -> Outcome:
    """`solve`, with checked arguments and without its warning."""
    started = time.perf_counter()
    is_wide = isinstance(what, Problem) and what.is_linear and is_mostly_unused(what.X)
    if is_wide and isinstance(solver, str) and solver != "exact":
        outcome = _on_used_columns(problem_of(what), solver, request)
    elif solver == "auto":
        outcome = _automatically(what, request)
    elif solver == "exact":
        problem = Exact(problem_of(what), request).problem  # It refuses before any work is done.
        guessing = Request(tol=1e-6, clock=request.clock, start=request.start)
        outcome = _exactly(_best_in_floats(problem, guessing), request)
    else:
        outcome = run(make_solver(solver, what, request))
    return outcome._replace(info=replace(outcome.info, seconds=time.perf_counter() - started))
