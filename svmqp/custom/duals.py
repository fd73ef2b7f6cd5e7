"""`check_dual`: a dual that was derived by hand, tried on the model's own data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations, islice
from typing import Any

import cvxpy as cp
import numpy as np

from svmqp._display.tables import Printable, Table, number, plain
from svmqp.custom.answer import CustomSolution, checked_answer, require_known, source_of
from svmqp.custom.certificate import CustomCertificate
from svmqp.custom.compiled import CompiledModel
from svmqp.custom.conic.bound import REACH
from svmqp.custom.conic.cones import Kind
from svmqp.custom.expressions import unused_name
from svmqp.custom.model import Custom, compiled
from svmqp.custom.verify import certify, solve_and_certify
from svmqp.problems.record import Status
from svmqp.solvers.clock import Clock
from svmqp.solvers.limits import checked_time_limit, checked_tolerance
from svmqp.verification.assessment import Verdict

_MOST_SIGNS_TRIED = 16


class DualVerdict(StrEnum):
    MATCHES = "matches"  # on these data, which proves no formula
    WRONG = "wrong"
    UNDECIDED = "undecided"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DualCheck(Printable):
    """`primal` and `dual` are the two certificates. `if check:` passes only for "matches".

    `untested` names the constraints that are slack on these data. A mistake in their part of the
    dual may change nothing here.
    """

    verdict: DualVerdict
    reason: str
    primal: CustomCertificate
    dual: CustomCertificate
    untested: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.verdict is DualVerdict.MATCHES

    def to_dict(self) -> dict[str, Any]:
        parts = {name: plain(getattr(self, name)) for name in ("verdict", "reason", "untested")}
        return {**parts, "primal": self.primal.to_dict(), "dual": self.dual.to_dict()}

    def sections(self) -> Sequence[str | Table]:
        pairs = (("the model", self.primal), ("your dual", self.dual))
        rows = [
            [name, number(one.primal, 12), one.verdict.replace("_", " ")] for name, one in pairs
        ]
        parts: list[str | Table] = [
            f"{self.verdict.upper()}. {self.reason}",
            Table(rows, ["", "value", "verdict"]),
        ]
        if self:
            note = "One data set cannot prove a derivation."
            if self.untested:
                note += f" Slack here, and so not tested: {', '.join(self.untested)}."
            parts.append(note)
        return parts


def _confined(dual: Custom, optimum: CustomSolution) -> CompiledModel:
    """An unbounded dual has no answer to show, but within a wide box it has."""
    witness, confined = source_of(optimum).witness, dual.copy()
    radius = REACH * max(1.0, np.abs(witness.z).max(initial=0) if witness else 0)
    for variable in dual.to_cvxpy().variables():
        name = unused_name(f"{variable.name()} (confined)", confined.constraints)
        confined.constraints[name] = cp.abs(variable) <= radius
    return compiled(confined)


def _by_value(
    primal: CustomCertificate, dual: CustomCertificate, tol: float, is_confined: bool
) -> tuple[DualVerdict, str]:
    """A dual that is written in the model's own direction is the negative of the true one."""
    sense, dual_sense = (source_of(one.solution).model.sense for one in (primal, dual))
    if primal.verdict is not Verdict.OPTIMAL:
        return DualVerdict.UNDECIDED, "The model itself could not be solved and certified."
    # Both as bounds from below on a minimum.
    low, high = sorted(sense * bound for bound in (primal.lower, primal.upper))
    reached, at_most = sorted(-dual_sense * bound for bound in (dual.lower, dual.upper))
    allowed = tol * max(abs(low), abs(high))
    sign = " It has the model's own direction, so it was negated." if sense == dual_sense else ""
    if reached - high > allowed:
        return DualVerdict.WRONG, (
            "It breaks weak duality: one of its feasible points passes the model's optimum. A "
            f"constraint may be missing or too loose, or a term may have the wrong sign.{sign}"
        )
    if dual.verdict is not Verdict.OPTIMAL or is_confined:
        advice = dual.solution.info.advice if dual.solution.info else None
        return DualVerdict.UNDECIDED, f"Your dual could not be solved. {advice or ''}".strip()
    if low - at_most > allowed:
        return DualVerdict.WRONG, (
            "Its optimum falls short of the model's. A multiplier may be missing, or a constraint "
            f"may be too tight.{sign}"
        )
    return DualVerdict.MATCHES, f"Its optimum equals the model's to {tol:g}.{sign}"


def _by_multipliers(
    optimum: CustomSolution, given: Mapping[str, Any], tol: float, clock: Clock
) -> tuple[DualVerdict, str]:
    """The sign of an equality's multiplier is a convention, so either will do.

    The signs that agree with the optimum's own come first. They fail only if those are not unique.
    """
    model = source_of(optimum).model
    given = checked_answer(model, optimum.values, given).multipliers
    is_equality = model.program.rows_of(Kind.ZERO)
    free = [name for name in given if is_equality[model.placed[name].rows].all()]
    opposed = {name for name in free if np.vdot(given[name], optimum.multipliers[name]) < 0}
    changes = (set(some) for size in range(len(free) + 1) for some in combinations(free, size))
    failures = []
    for negated in (opposed ^ change for change in islice(changes, _MOST_SIGNS_TRIED)):
        signed = {name: -value if name in negated else value for name, value in given.items()}
        answer = checked_answer(model, optimum.values, signed)
        if certificate := certify(answer, tol, clock):
            names = ", ".join(f"{k} (with the other sign)" if k in negated else k for k in given)
            return DualVerdict.MATCHES, f"Its answer gives optimal multipliers for {names}."
        failures.append(certificate)
    if sum(one.verdict is Verdict.NOT_OPTIMAL for one in failures) < 2 ** len(free):
        return DualVerdict.UNDECIDED, "The optima are equal, but its multipliers are not certified."
    either = " Neither sign of an equality's multiplier helps." if free else ""
    return DualVerdict.WRONG, (
        f"The optima are equal, but its answer is not the model's. {failures[0].reason}{either}"
    )


def check_dual(
    model: Custom,
    dual: Any,
    *,
    multipliers: Mapping[str, Any] | None = None,
    tol: float = 1e-6,
    time_limit: float | None = None,
) -> DualCheck:
    """Solve a model and a dual that you derived for it, and see whether their optima are equal.

    Args:
        model: a `Custom` model, or anything that `Custom` takes.
        dual: a `cvxpy.Problem`, or another `Custom`.
        multipliers: for any of the model's constraints, the expression in your dual's variables
            that stands for its multiplier, such as {"margin": alpha}. They are then checked too.
            An equality's may have either sign.
    """
    model, dual = (one if isinstance(one, Custom) else Custom(one) for one in (model, dual))
    tol, ours, theirs = checked_tolerance(tol), compiled(model), compiled(dual)
    require_known("constraint", multipliers or {}, ours.placed)
    with Clock(checked_time_limit(time_limit), tol, None) as clock:
        primal, found = solve_and_certify(ours, tol, clock), solve_and_certify(theirs, tol, clock)
        verdict, reason = _by_value(primal, found, tol, is_confined=False)
        if verdict is DualVerdict.UNDECIDED and found.solution.status is not Status.TIME_LIMIT:
            confined = solve_and_certify(_confined(dual, primal.solution), tol, clock)
            if (outcome := _by_value(primal, confined, tol, True))[0] is DualVerdict.WRONG:
                (verdict, reason), found = outcome, confined
        if verdict is DualVerdict.MATCHES and multipliers:
            given = {name: found.solution.value(one) for name, one in multipliers.items()}
            verdict, words = _by_multipliers(primal.solution, given, tol, clock)
            reason = f"{reason} {words}" if verdict is DualVerdict.MATCHES else words
    untested = tuple(name for name, report in primal.constraints.items() if not report.active)
    return DualCheck(verdict=verdict, reason=reason, primal=primal, dual=found, untested=untested)
