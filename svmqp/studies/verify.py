"""`verify`: the verifier, with a witness solved for where the answer alone does not settle it."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any, overload

from svmqp.errors import InputError
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.base import Request
from svmqp.solvers.clock import Clock
from svmqp.solvers.dispatch import dispatch
from svmqp.solvers.driver import Outcome
from svmqp.solvers.limits import checked_time_limit, checked_tolerance, witness_tolerance
from svmqp.verification.assessment import Assessment, Verdict, assess
from svmqp.verification.certificate import Certificate, certify

if TYPE_CHECKING:
    from svmqp.custom.entry import CustomCertificate, CustomSolution

# Ties cannot be seen in floats, so up to this size uniqueness is settled by an exact solve.
_MOST_ROWS_FOR_EXACT_UNIQUENESS = 100
_UNIQUENESS_SECONDS = 2.0


def solve_for_witness(
    problem: Problem, solver: str, tol: float, seconds: float | None
) -> Outcome | None:
    """None where the solver cannot take the problem."""
    with Clock(seconds, tol, None) as clock:
        try:
            return dispatch(problem, solver, Request(tol=tol, clock=clock))
        except InputError:
            return None


def _needs_witness(assessment: Assessment) -> bool:
    """A missing side that was only guessed at would make the gap look worse than it is."""
    if assessment.verdict is Verdict.OPTIMAL or assessment.lacks_convexity:
        return False
    is_whole = len(assessment.supplied) == 2
    return not is_whole or assessment.verdict is Verdict.UNDECIDED or assessment.upper == math.inf


def _uniqueness_by_exact_solve(problem: Problem) -> bool | None:
    if problem.n_samples > _MOST_ROWS_FOR_EXACT_UNIQUENESS:
        return None
    outcome = solve_for_witness(problem, "exact", 1e-9, _UNIQUENESS_SECONDS)
    if outcome is None or outcome.status is not Status.OPTIMAL:
        return None
    return certify(outcome.solution, outcome.assessment).alpha_unique


def certificate_of(solution: Solution, assessment: Assessment) -> Certificate:
    return certify(solution, assessment, partial(_uniqueness_by_exact_solve, solution.problem))


def _verify_custom(solution: object, tol: float, seconds: float | None) -> "CustomCertificate":
    from svmqp.custom import entry

    if not isinstance(solution, entry.CustomSolution):
        raise InputError(
            f"verify needs a Solution, not {type(solution).__name__}. Wrap an answer from "
            "elsewhere as Solution(problem, alpha=...) or Solution(problem, w=..., b=...), or "
            "for a custom model as model.answer(w=..., b=...). For a fitted estimator or another "
            "tool's model file, use svmqp.audit(model, X, y)."
        )
    return entry.verify(solution, tol, seconds)


@overload
def verify(solution: Solution, **options: Any) -> Certificate: ...
@overload
def verify(solution: "CustomSolution", **options: Any) -> "CustomCertificate": ...
def verify(  # type: ignore[misc]
    solution: Any, *, tol: float = 1e-6, time_limit: float | None = None
) -> Any:
    """Check an answer from the data alone, whoever produced it.

    An answer has a primal side (w, b), a dual side α, or both. The verdict is "optimal" if each
    side supplied is feasible and shown to be within `tol` (relative) of the optimum, "not_optimal"
    if one is shown not to be, and otherwise "undecided".
    An exact answer gets no tolerance. An answer to a `Custom` model gets a weaker certificate,
    which states its limits.

    Where the answer does not settle the question, the problem is solved for a witness, for at most
    `time_limit` seconds. The witness is not trusted either: only its checked bounds are used.

    Raises:
        NotSeparableError: no hard margin exists, as an exactly checked witness shows.
    """
    tol, seconds = checked_tolerance(tol), checked_time_limit(time_limit)
    if not isinstance(solution, Solution):
        return _verify_custom(solution, tol, seconds)
    problem, assessment = solution.problem, assess(solution.answer, tol)
    if _needs_witness(assessment):
        outcome = solve_for_witness(problem, "exact", tol, seconds) if solution.is_exact else None
        outcome = outcome or solve_for_witness(problem, "auto", witness_tolerance(tol), seconds)
        assessment = assessment.with_witness(outcome.assessment if outcome else None)
    return certificate_of(solution, assessment)
