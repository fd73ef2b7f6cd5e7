"""A verdict's reason, in words."""

import math

from svmqp._display.tables import number
from svmqp.verification.assessment import Assessment, Side, Verdict
from svmqp.verification.bounds import relative_gap
from svmqp.verification.kkt import KKT, Condition

# The conditions that are no constraints, and so do not make an answer infeasible.
_ABOUT_THE_GAP = ("stationarity_w", "complementary_slackness")
_PARTS = {"primal": "(w, b)", "dual": "alpha"}


def _failure(condition: Condition) -> str:
    name = condition.name.replace("stationarity_", "stationarity in ").replace("_", " ")
    text = f"{name} ({condition.formula}) fails by {condition.residual:.2g}"
    return f"{text}, worst at row {condition.worst_rows[0]}" if condition.worst_rows else text


def _distance(assessment: Assessment, side: Side) -> str:
    span, optimum = side.span, assessment.optimum
    if span.low > optimum.high:
        share, where = relative_gap(optimum.high, span.low, assessment.floor), "above"
    else:
        share, where = relative_gap(span.high, optimum.low, assessment.floor), "below"
    return (
        f"{_PARTS[side.name]} has the {side.name} value {number(side.value.given.middle)}, "
        f"at least {share:.2g} (relative) {where} the optimum"
    )


def _why_not_optimal(assessment: Assessment, kkt: KKT) -> str:
    if assessment.infeasible:
        sides = {side.name for side in assessment.infeasible}
        failures = [
            _failure(condition)
            for condition in sorted(kkt.failed, key=lambda one: "feasibility" not in one.name)
            if condition.name not in _ABOUT_THE_GAP
            and ("primal" if condition.name == "primal_feasibility" else "dual") in sides
        ]
        return f"The answer is infeasible: {'; '.join(failures)}."
    far = [_distance(assessment, side) for side in assessment.supplied if assessment.is_far(side)]
    if len(far) != 1 and len(assessment.supplied) == 2 and not assessment.witness:
        far = [f"The primal and dual values differ by {assessment.gap:.2g} (relative)"]
    cause = f" The main cause: {_failure(kkt.worst)}." if kkt.failed else ""
    return f"{'; '.join(far) or 'The primal and the dual cannot both be within tolerance'}.{cause}"


def _why_undecided(assessment: Assessment) -> str:
    optimum, tol = assessment.optimum, assessment.tol
    if assessment.lacks_convexity:
        return "The Gram matrix is not quite positive semidefinite, so the bounds prove nothing."
    if optimum.high == math.inf:
        return "No separating hyperplane was found, and no exact proof that there is none."
    form = assessment.answer.form
    if form.is_homogeneous and -optimum.low < 1e-10 * form.least_mass * form.unit:
        return (
            "The optimal w is too short for float64 to settle, and no exact proof that w = 0 was "
            "found. With a nu, it is near or below the smallest useful value: raise nu."
        )
    if assessment.is_blurred:
        advice = ', or use solver="exact"' if form.points.is_rational and form.is_standard else ""
        return (
            f"Rounding in float64 is too large to settle it at a tolerance of {tol:g}. "
            f"Raise tol, or scale the features{advice}."
        )
    for side in assessment.supplied:
        if side.span.width > tol * abs(optimum.high):
            return (
                f"{_PARTS[side.name]} is infeasible by only {side.violation.high:.1e}, but "
                f"mending that moves its value from {number(side.value.given.middle)} to "
                f"{number(side.value.repaired.middle)}."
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
    parts = " and ".join(_PARTS[side.name] for side in assessment.supplied)
    verb = "are" if len(assessment.supplied) == 2 else "is"
    if assessment.answer.is_exact:
        return f"{parts} {verb} feasible and optimal in exact arithmetic, with no tolerance."
    return f"{parts} {verb} feasible and within {assessment.tol:g} (relative) of the optimum."
