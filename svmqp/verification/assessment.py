"""The verdict on an answer, from its bounds and its feasibility."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, reduce

import numpy as np

from svmqp._numerics.interval import Interval
from svmqp._numerics.types import Real
from svmqp.problems.answer import Answer
from svmqp.verification.bounds import DualBound, Value, primal_bound, relative_gap
from svmqp.verification.feasibility import Violation, dual_violations, primal_violation
from svmqp.verification.zero import floor_if_zero

_ROUNDING_OF_ZERO = 1e-13  # What rounding the offsets may leave, as a share of the floor


class Verdict(StrEnum):
    OPTIMAL = "optimal"  # Each side supplied is feasible, and shown to be within the tolerance.
    NOT_OPTIMAL = "not_optimal"  # Shown to be infeasible, or worse than the tolerance.
    UNDECIDED = "undecided"

    @staticmethod
    def worst(verdicts: Iterable["Verdict"]) -> "Verdict":
        return max(verdicts, key=[Verdict.OPTIMAL, Verdict.UNDECIDED, Verdict.NOT_OPTIMAL].index)


@dataclass(frozen=True)
class Side:
    """The primal or the dual side of an answer."""

    name: str
    value: Value
    violation: Interval

    @cached_property
    def estimate(self) -> Real:
        with np.errstate(all="ignore"):
            return self.value.estimate()

    @cached_property
    def span(self) -> Interval:
        """The values that this side can be said to have."""
        return self.value.given.hull(self.value.repaired)


@dataclass(frozen=True, eq=False)
class Assessment:
    """An answer measured against its own bounds, and against a witness's if it has one."""

    answer: Answer
    tol: Real
    primal: Side
    dual: Side
    scale: Real  # (w, b) times this is the feasible point whose value bounds the optimum.
    dual_bound: DualBound
    floor: float  # Under the gap's denominator. It is not 0 only if the optimum is proven to be.
    witness: "Assessment | None" = None

    @cached_property
    def supplied(self) -> list[Side]:
        sides = (self.primal, self.answer.has_primal), (self.dual, self.answer.has_dual)
        return [side for side, is_given in sides if is_given]

    @cached_property
    def optimum(self) -> Interval:
        """The tightest bounds known."""
        if self.floor:
            return Interval(0.0, 0.0)
        low, high = self.dual.value.repaired.low, self.primal.value.repaired.high
        for other in (self._range, self.witness.optimum if self.witness else self._range):
            low, high = max(low, other.low), min(high, other.high)
        return Interval(low, high)

    @property
    def _range(self) -> Interval:
        return self.answer.form.objective_range

    @property
    def lower(self) -> Real:
        """The bound from the answer's own α, if it came with one."""
        own = max(self.dual.value.repaired.low, self._range.low)
        return own if self.answer.has_dual else self.optimum.low

    @property
    def upper(self) -> Real:
        """The bound from the answer's own (w, b), if it came with one."""
        return self.primal.value.repaired.high if self.answer.has_primal else self.optimum.high

    @property
    def gap(self) -> float:
        return relative_gap(self.lower, self.upper, self.floor)

    @cached_property
    def shortfall(self) -> float:
        """The least tolerance at which the answer would pass, or 1 if that is more."""
        values = reduce(Interval.hull, (side.span for side in self.supplied), self.optimum)
        spread = relative_gap(values.low, values.high, self.floor)
        return min(1.0, max(spread, *(side.violation.high for side in self.supplied)))

    @property
    def lacks_convexity(self) -> bool:
        """Whether a Gram matrix is indefinite by enough to matter, so that no bound holds."""
        if self.answer.is_exact and not self.answer.form.points.is_exactly_convex:
            return True
        return bool(self.optimum.low > self.optimum.high)

    @property
    def infeasible(self) -> list[Side]:
        return [side for side in self.supplied if side.violation.low > self.tol]

    def _least_near(self, value: Real) -> Real:
        """The least number that is within the tolerance of this one."""
        relative = value * (1 - self.tol) if value > 0 else value / (1 - self.tol)
        return min(relative, value - self.tol * self.floor) if self.floor else relative

    @property
    def nearly_zero(self) -> float:
        """The most primal value that passes for an optimum of 0.

        The value is at least ½‖w‖², so w is then about `tol` times as long as a poor answer's.
        """
        return float(max(self.tol**2, min(self.tol, _ROUNDING_OF_ZERO)) * self.floor)

    def is_far(self, *sides: Side) -> bool:
        """Whether no value that the optimum could have is within tolerance of all these sides."""
        low = max(self.optimum.low, *(self._least_near(side.span.low) for side in sides))
        high = min(self.optimum.high, *(-self._least_near(-side.span.high) for side in sides))
        return bool(low > high)

    def is_near(self, side: Side) -> bool:
        """Whether this side is feasible and within tolerance, wherever the optimum lies."""
        span, optimum, least = side.span, self.optimum, self._least_near
        is_close = least(span.high) <= optimum.low and least(optimum.high) <= span.low
        if self.floor and side is self.primal:
            is_close = is_close and span.high <= self.nearly_zero
        is_finite = -math.inf < optimum.low and optimum.high < math.inf
        return bool(is_close and is_finite and side.violation.high <= self.tol)

    @cached_property
    def verdict(self) -> Verdict:
        if self.infeasible:
            return Verdict.NOT_OPTIMAL
        if self.lacks_convexity:
            return Verdict.UNDECIDED
        if all(map(self.is_near, self.supplied)):
            return Verdict.OPTIMAL
        return Verdict.NOT_OPTIMAL if self.is_far(*self.supplied) else Verdict.UNDECIDED

    @property
    def is_blurred(self) -> bool:
        """Whether rounding makes up a real part of what is not known."""
        if self.answer.is_exact:
            return False
        widths = self.primal.value.given.width + self.dual.value.repaired.width
        if self.answer.form.is_hard_margin:
            widths += 2 * self.primal.value.given.high * self.primal.violation.width
        span = self.primal.span.high - self.dual.span.low
        return not widths < span / 20

    def with_witness(self, witness: "Assessment | None") -> "Assessment":
        if witness and witness.floor > self.floor:
            return replace(assess(self.answer, self.tol, floor=witness.floor), witness=witness)
        return replace(self, witness=witness)


def _extent(violations: list[Violation]) -> Interval:
    return Interval(max(v.at_least() for v in violations), max(v.at_most() for v in violations))


def assess(answer: Answer, tol: float, *, sharpen: bool = True, floor: float = 0) -> Assessment:
    """Judge an answer by itself. An exact answer gets no tolerance.

    `floor` carries over a proof, from another answer, that the optimum is 0.
    """

    def measure() -> Assessment:
        value, scale = primal_bound(answer)
        primal = Side("primal", value, _extent([primal_violation(answer, floor)]))
        dual = Side("dual", dual_bound.value(), dual_violation)
        allowed = 0 if answer.is_exact else tol
        return Assessment(answer, allowed, primal, dual, scale, dual_bound, floor)

    # An absurd answer may overflow. Intervals then widen to infinity, and stay true.
    with np.errstate(all="ignore"):
        dual_bound = DualBound(answer)
        floor = floor or floor_if_zero(dual_bound.repaired)
        dual_violation = _extent(dual_violations(answer, floor))
        result = measure()
        if sharpen and result.verdict is not Verdict.OPTIMAL and result.is_blurred:
            sharpened = [answer.sharpen(), dual_bound.repaired.dual_normal.sharpen()]
            if any(sharpened):
                result = measure()
    return result


def ranking(assessment: Assessment) -> tuple[bool, float]:
    """A sort key that puts the better answer first."""
    return assessment.verdict is not Verdict.OPTIMAL, assessment.shortfall
