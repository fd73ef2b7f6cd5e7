"""`check_dual`: a dual that was derived by hand, tried on the model's own data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations, islice
from typing import Any

import cvxpy as cp
import numpy as np

from svmqp._display.tables import Printable, Table, number, plain
from svmqp.custom.answer import CustomSolution, checked_answer, unknown
from svmqp.custom.certificate import CustomCertificate
from svmqp.custom.conic.bound import REACH
from svmqp.custom.conic.cones import Kind
from svmqp.custom.model import Custom
from svmqp.custom.snapshot import Snapshot, unused_name
from svmqp.custom.solve import solve_snapshot
from svmqp.custom.verify import verify_custom
from svmqp.problems.record import Status
from svmqp.solvers.clock import Clock
from svmqp.solvers.routes import checked_time_limit, checked_tolerance, witness_tolerance
from svmqp.verification.assessment import Verdict

_MOST_SIGNS_TRIED = 16


class DualVerdict(StrEnum):
    MATCHES = "matches"  # on these data, which proves no formula
    WRONG = "wrong"
    UNDECIDED = "undecided"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DualCheck(Printable):
    """`primal` and `dual` are the two certificates. It is true only if the verdict is "matches".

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
        notes = []
        if self.verdict is DualVerdict.MATCHES:
            notes.append("One data set cannot prove a derivation.")
            if self.untested:
                notes.append(f"Slack here, and so not tested: {', '.join(self.untested)}.")
        headline = f"{self.verdict.upper()}. {self.reason}"
        return [headline, Table(rows, ["", "value", "verdict"]), *filter(None, [" ".join(notes)])]


def _certified(snapshot: Snapshot, tol: float, clock: Clock) -> CustomCertificate:
    solution = solve_snapshot(snapshot, "auto", witness_tolerance(tol), clock)
    return verify_custom(solution, tol, witness_tolerance(tol), clock)


def _confined(dual: Custom, optimum: CustomSolution) -> Snapshot:
    """An unbounded dual has no answer to show, but within a wide box it has."""
    witness, confined = optimum._witness, dual.copy()
    radius = REACH * max(1.0, np.abs(witness.z).max(initial=0) if witness else 0)
    for variable in dual.to_cvxpy().variables():
        name = unused_name(f"{variable.name()} (confined)", confined.constraints)
        confined.constraints[name] = cp.abs(variable) <= radius
    return confined._snapshot()


def _by_value(
    primal: CustomCertificate, dual: CustomCertificate, tol: float, is_confined: bool
) -> tuple[DualVerdict, str]:
    """A dual that is written in the model's own direction is the negative of the true one."""
    sense, dual_sense = primal.solution._snapshot.sense, dual.solution._snapshot.sense
    if primal.verdict is not Verdict.OPTIMAL:
        return DualVerdict.UNDECIDED, "The model itself could not be solved and certified."
    # Both as bounds from below on a minimum.
    low, high = sorted(sense * bound for bound in (primal.lower, primal.upper))
    reached, at_most = sorted(-dual_sense * bound for bound in (dual.lower, dual.upper))
    allowed = tol * max(abs(low), abs(high))
    sign = " It has the model's own direction, so it was negated." * (sense == dual_sense)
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
    optimum: CustomSolution, prices: Mapping[str, Any], tol: float, clock: Clock
) -> tuple[DualVerdict, str]:
    """The sign of an equality's multiplier is a convention, so either will do.

    The signs that agree with the optimum's own come first. They fail only if those are not unique.
    """
    snapshot = optimum._snapshot
    prices = checked_answer(snapshot, optimum.values, prices).multipliers
    is_equality = snapshot.conic.rows_of(Kind.ZERO)
    free = [name for name in prices if is_equality[snapshot.named[name].rows].all()]
    opposed = {name for name in free if np.vdot(prices[name], optimum.multipliers[name]) < 0}
    changes = (set(some) for size in range(len(free) + 1) for some in combinations(free, size))
    failures = []
    for negated in (opposed ^ change for change in islice(changes, _MOST_SIGNS_TRIED)):
        signed = {name: -value if name in negated else value for name, value in prices.items()}
        answer = checked_answer(snapshot, optimum.values, signed)
        if judged := verify_custom(answer, tol, witness_tolerance(tol), clock):
            names = (
                f"{name} (with the other sign)" if name in negated else name for name in prices
            )
            return (
                DualVerdict.MATCHES,
                f"Its answer gives optimal multipliers for {', '.join(names)}.",
            )
        failures.append(judged)
    if sum(one.verdict is Verdict.NOT_OPTIMAL for one in failures) < 2 ** len(free):
        return DualVerdict.UNDECIDED, "The optima are equal, but its multipliers are not certified."
    either = " Neither sign of an equality's multiplier helps." * bool(free)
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
    tol, snapshot, theirs = checked_tolerance(tol), model._snapshot(), dual._snapshot()
    for name in set(multipliers or {}) - snapshot.named.keys():
        raise unknown("constraint", name, snapshot.named)
    with Clock(checked_time_limit(time_limit), tol, None) as clock:
        primal, found = _certified(snapshot, tol, clock), _certified(theirs, tol, clock)
        verdict, reason = _by_value(primal, found, tol, is_confined=False)
        if verdict is DualVerdict.UNDECIDED and found.solution.status is not Status.TIME_LIMIT:
            confined = _certified(_confined(dual, primal.solution), tol, clock)
            if (outcome := _by_value(primal, confined, tol, True))[0] is DualVerdict.WRONG:
                (verdict, reason), found = outcome, confined
        if verdict is DualVerdict.MATCHES and multipliers:
            prices = {name: found.solution.value(one) for name, one in multipliers.items()}
            verdict, words = _by_multipliers(primal.solution, prices, tol, clock)
            reason = f"{reason} {words}" if verdict is DualVerdict.MATCHES else words
    untested = tuple(name for name, report in primal.constraints.items() if not report.active)
    return DualCheck(verdict=verdict, reason=reason, primal=primal, dual=found, untested=untested)
