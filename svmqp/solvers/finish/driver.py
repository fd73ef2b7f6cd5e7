"""The finish from start to end: descend, check, and deal with rounding or inseparable data."""

from typing import NamedTuple

import numpy as np

from svmqp._numerics.interval import UNIT
from svmqp.problems.classification import Classification
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution
from svmqp.solvers.base import Attempt, zero_solution
from svmqp.solvers.clock import Clock
from svmqp.solvers.finish.active_set import Unbounded
from svmqp.solvers.finish.descent import MOST_FEATURES, Descent
from svmqp.solvers.finish.smooth import NewtonSteps, newton_fits
from svmqp.verification.assessment import Assessment, Verdict, assess
from svmqp.verification.separability import MOST_WITNESS_ROWS, refuse_if_hulls_meet

_ROUNDS, _MOST_NEWTON_STEPS = 3, 300
_WITNESS_SECONDS = 5.0


class Finished(NamedTuple):
    """`best` is None if the finish had nothing to show.

    `is_final` says that it got as far as float64 allows, so that a better start would not help.
    """

    best: Assessment | None
    steps: int
    is_final: bool


def _cleared(solution: Solution, extra: float) -> Solution | None:
    """(w, b) stretched until every free row is beyond the margin, rounding included.

    A row that falls short by δ costs Cᵢδ, whereas the stretch costs only about αᵢδ.
    """
    problem, (excess, error) = solution.problem, solution._excess()
    if problem._loss.is_smooth or not isinstance(problem, Classification | Multiclass):
        return None
    is_free = (solution._slack_alpha < problem._slack_costs() * (1 - 1e-12)).T
    short = np.where(is_free, (error - excess).T, 0).max(initial=0)
    if not 0 < short < 1e-3:
        return None
    factor = 1 + extra * (short + 2 * UNIT)
    stretched = solution._normal.stretched(factor)
    parts = {"w" if problem.is_linear else "coefficients": stretched.values}
    result = Solution(problem, alpha=solution.alpha, **parts)
    result = result._with(_normal=stretched, _dual_normal=solution._dual_normal)
    return (
        result._with(b=factor * solution.b) if problem._outputs else result
    )._with_best_intercept()


def candidates(solution: Solution, tol: float, clock: Clock) -> list[Assessment]:
    """Assess the answer, and ever dearer variants of it until one passes."""
    found: list[Assessment] = []
    for sharpen, extra in ((False, 0), (False, 1.5), (True, 0), (True, 2), (True, 8)):
        candidate = _cleared(solution, extra) if extra else solution
        if candidate is not None:
            found.append(assess(candidate, tol, sharpen=sharpen))
            if found[-1].verdict is Verdict.OPTIMAL or clock.tick():
                break
    return found


def _refuse_if_inseparable(problem: Problem, ray: Unbounded, clock: Clock) -> None:
    """Check a ray exactly. Rounding may have left out rows that it needs, so try more as well."""
    side_task = clock.within(_WITNESS_SECONDS)
    others = np.random.default_rng(0).permutation(np.setdiff1d(problem.counted, ray.rows))
    wider = np.append(ray.rows, others[: 3 * len(ray.rows) + 50])[:MOST_WITNESS_ROWS]
    for rows in (ray.rows, wider):
        if not side_task.tick():
            refuse_if_hulls_meet(problem, rows, side_task.tick)


def _by_newton(start: Solution, tol: float, clock: Clock) -> Finished:
    if not newton_fits(start.problem):
        return Finished(None, 0, is_final=False)
    with np.errstate(all="ignore"):
        method = NewtonSteps(start.problem, start)
        is_done = method.run(1e-26, _MOST_NEWTON_STEPS, clock)
    return Finished(
        min(candidates(method.solution(), tol, clock), key=ranking), method.steps, is_done
    )


def finish(attempt: Attempt, tol: float, clock: Clock) -> Finished:
    """Raises `NotSeparableError` if it comes upon a witness that passes the exact check."""
    problem, start, iterate = attempt.solution.problem, attempt.solution, attempt.iterate
    is_narrow = problem.is_linear and problem.n_features <= min(MOST_FEATURES, problem.n_samples)
    if problem._loss.is_smooth and (is_narrow or not problem._loss.is_quadratic):
        return _by_newton(start, tol, clock)
    if problem.is_hard_margin and attempt.gap >= 1:  # α may be on its way to infinity.
        start, iterate = zero_solution(problem), None
    found: list[Assessment] = []
    with np.errstate(all="ignore"):
        descent = Descent(start, iterate, clock)
        if not descent.fits:
            return Finished(None, 0, is_final=False)
        for _ in range(_ROUNDS):
            try:
                is_done = descent.run(most_steps=2000 + 20 * problem._piece_costs.size)
            except Unbounded as ray:
                if problem.is_hard_margin:
                    _refuse_if_inseparable(problem, ray, clock)
                is_done = True
                break
            if not (is_done or descent.steps) or not descent.is_finite:
                break
            solution = descent.solution()
            found += candidates(solution, tol, clock)
            if found[-1].verdict is Verdict.OPTIMAL or not is_done or clock.tick():
                break
            descent.adopt_scores(solution)
    return Finished(min(found, key=ranking, default=None), descent.steps, is_done)


def ranking(assessment: Assessment) -> tuple[bool, float]:
    """A sort key that puts the better answer first."""
    return assessment.verdict is not Verdict.OPTIMAL, assessment.shortfall
