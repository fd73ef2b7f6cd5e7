"""`check_dual`: a dual that was derived by hand, tried on the model's own data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import cvxpy as cp
import numpy as np

from svmqp.errors import InputError
from svmqp.formulations.custom.answer import CustomSolution, checked_answer
from svmqp.formulations.custom.model import Custom
from svmqp.formulations.custom.snapshot import Snapshot
from svmqp.problems.record import Status
from svmqp.solvers.clock import Clock
from svmqp.solvers.conic.solve import solve_snapshot
from svmqp.solvers.routes import checked_time_limit, checked_tolerance
from svmqp.studies.custom.certificate import CustomCertificate
from svmqp.studies.custom.verify import verify_custom
from svmqp.studies.verify import witness_tolerance
from svmqp.tables import Printable, Table, number, plain
from svmqp.verification.assessment import Verdict
from svmqp.verification.conic.bound import REACH


class DualVerdict(StrEnum):
    MATCHES = "matches"  # on these data, which proves no formula
    WRONG = "wrong"
    UNDECIDED = "undecided"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DualCheck(Printable):
    """`primal` and `dual` are the two certificates.

    `untested` names the constraints that are slack on these data. A mistake in their part of the
    dual may change nothing here.
    """

    verdict: DualVerdict
    reason: str
    primal: CustomCertificate
    dual: CustomCertificate
    untested: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        parts = {name: plain(getattr(self, name)) for name in ("verdict", "reason", "untested")}
        return {**parts, "primal": self.primal.to_dict(), "dual": self.dual.to_dict()}

    def _sections(self) -> Sequence[str | Table]:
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


def _confined(dual: Snapshot, optimum: CustomSolution) -> Snapshot:
    """An unbounded dual has no answer to show, but within a wide box it has."""
    witness = optimum._witness
    radius = REACH * max(1.0, np.abs(witness.z).max(initial=0) if witness else 0)
    box = {f"{name} (confined)": cp.abs(one) <= radius for name, one in dual.variables.items()}
    confined = Snapshot(dual.variables, dual.terms, dual.constraints | box, dual.sense)
    confined.names = dual.names
    return confined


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
    """
    model, dual = (one if isinstance(one, Custom) else Custom(one) for one in (model, dual))
    tol, snapshot, theirs = checked_tolerance(tol), model._snapshot(), dual._snapshot()
    for name in set(multipliers or {}) - snapshot.named.keys():
        raise InputError(f"The model has no constraint {name!r}, only {', '.join(snapshot.named)}.")
    with Clock(checked_time_limit(time_limit), tol, None) as clock:
        primal, found = _certified(snapshot, tol, clock), _certified(theirs, tol, clock)
        verdict, reason = _by_value(primal, found, tol, is_confined=False)
        if verdict is DualVerdict.UNDECIDED and found.solution.status is not Status.TIME_LIMIT:
            confined = _certified(_confined(theirs, primal.solution), tol, clock)
            if (outcome := _by_value(primal, confined, tol, True))[0] is DualVerdict.WRONG:
                (verdict, reason), found = outcome, confined
        if verdict is DualVerdict.MATCHES and multipliers:
            prices = {name: found.solution.value(one) for name, one in multipliers.items()}
            answer = checked_answer(snapshot, primal.solution.values, prices)
            judged = verify_custom(answer, tol, witness_tolerance(tol), clock)
            if judged.verdict is Verdict.OPTIMAL:
                reason += f" Its answer gives optimal multipliers for {', '.join(prices)}."
            else:
                is_wrong = judged.verdict is Verdict.NOT_OPTIMAL
                verdict = DualVerdict.WRONG if is_wrong else DualVerdict.UNDECIDED
                reason = f"The optima are equal, but its answer is not the model's. {judged.reason}"
    untested = tuple(name for name, report in primal.constraints.items() if not report.active)
    return DualCheck(verdict=verdict, reason=reason, primal=primal, dual=found, untested=untested)
