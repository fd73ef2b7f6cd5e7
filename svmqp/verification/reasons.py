"""A verdict's reason, in words."""

import math

from svmqp._display.tables import number
from svmqp.problems.classification import NuClassification
from svmqp.verification.assessment import Assessment, Half, Verdict
from svmqp.verification.bounds import relative_gap
from svmqp.verification.kkt import KKT, Condition

_CONSTRAINTS = {
    "primal": ("primal_feasibility",),
    "dual": ("dual_feasibility", "stationarity_b", "stationarity_rho", "stationarity_xi"),
}
_PARTS = {"primal": "(w, b)", "dual": "alpha"}


def _failure(condition: Condition) -> str:
    name = condition.name.replace("stationarity_", "stationarity in ").replace("_", " ")
    text = f"{name} ({condition.formula}) fails by {condition.residual:.2g}"
    return f"{text}, worst at row {condition.worst_rows[0]}" if condition.worst_rows else text


def _distance(assessment: Assessment, half: Half) -> str:
    span, optimum = half.span, assessment.optimum
    if span.low > optimum.high:
        share, side = relative_gap(optimum.high, span.low, assessment.floor), "above"
    else:
        share, side = relative_gap(span.high, optimum.low, assessment.floor), "below"
    return (
        f"{_PARTS[half.name]} has the {half.name} value {number(half.value.given.middle)}, "
        f"at least {share:.2g} (relative) {side} the optimum"
    )


def _why_not_optimal(assessment: Assessment, kkt: KKT) -> str:
    if assessment.infeasible:
        names = [name for half in assessment.infeasible for name in _CONSTRAINTS[half.name]]
        failures = [_failure(kkt[name]) for name in names if name in kkt and not kkt[name].holds]
        return f"The answer is infeasible: {'; '.join(failures)}."
    far = [_distance(assessment, half) for half in assessment.supplied if assessment.is_far(half)]
    if len(far) != 1 and len(assessment.supplied) == 2 and not assessment.witness:
        far = [f"The primal and dual values differ by {assessment.gap:.2g} (relative)"]
    cause = f" The main cause: {_failure(kkt.worst)}." if kkt.failed else ""
    return f"{'; '.join(far) or 'The two halves cannot both be within tolerance'}.{cause}"


def _why_undecided(assessment: Assessment) -> str:
    optimum, tol = assessment.optimum, assessment.tol
    if assessment.lacks_convexity:
        return "The Gram matrix is not quite positive semidefinite, so the bounds prove nothing."
    if optimum.high == math.inf:
        return "No separating hyperplane was found, and no exact proof that there is none."
    problem = assessment.solution.problem
    if isinstance(problem, NuClassification) and -optimum.low < 1e-10 * problem.nu * problem._unit:
        return (
            "The optimal w is too short for float64 to settle, and no exact proof that w = 0 was "
            "found. nu is near or below the smallest useful value. Raise nu."
        )
    if assessment.is_blurred:
        advice = ', or use solver="exact"' * (problem.is_rational and problem.is_standard)
        return (
            f"Rounding in float64 is too large to settle it at a tolerance of {tol:g}. "
            f"Raise tol, or scale the features{advice}."
        )
    for half in assessment.supplied:
        if half.span.width > tol * abs(optimum.high):
            return (
                f"{_PARTS[half.name]} is infeasible by only {half.violation.high:.1e}, but "
                f"mending that moves its value from {number(half.value.given.middle)} to "
                f"{number(half.value.repaired.middle)}."
            )
    return (
        f"The optimum is only known to lie between {number(optimum.low, 12)} and "
        f"{number(optimum.high, 12)}, which does not settle it at a tolerance of {tol:g}."
    )


def reason_for(assessment: Assessment, kkt: KKT) -> str:
    if assessment.verdict is Verdict.NOT_OPTIMAL:
        return _why_not_optimal(assessment, kkt)
    if assessment.verdict is Verdict.UNDECIDED:
        return _why_undecided(assessment)
    parts = " and ".join(_PARTS[half.name] for half in assessment.supplied)
    verb = "are" if len(assessment.supplied) == 2 else "is"
    if assessment.solution.is_exact:
        return f"{parts} {verb} feasible and optimal in exact arithmetic, with no tolerance."
    return f"{parts} {verb} feasible and within {assessment.tol:g} (relative) of the optimum."
