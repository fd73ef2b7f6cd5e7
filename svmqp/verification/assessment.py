"""The verdict on an answer, from its bounds and its feasibility."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import reduce
from typing import NamedTuple

import numpy as np

from svmqp.arithmetic.interval import Interval
from svmqp.arithmetic.types import Real
from svmqp.problems.solution import Solution
from svmqp.verification.bounds import DualBound, Value, primal_bound, relative_gap
from svmqp.verification.feasibility import Violation, dual_violations, primal_violation


class Verdict(StrEnum):
    OPTIMAL = "optimal"  # Each half supplied is feasible, and shown to be within the tolerance.
    NOT_OPTIMAL = "not_optimal"  # Shown to be infeasible, or worse than the tolerance.
    UNDECIDED = "undecided"


class Half(NamedTuple):
    """The primal or the dual half of an answer."""

    name: str
    value: Value
    violation: Interval

    @property
    def span(self) -> Interval:
        """The values that this half can be said to have."""
        return self.value.given.hull(self.value.repaired)


@dataclass(frozen=True, eq=False)
class Assessment:
    """An answer measured against its own bounds, and against a witness's if it has one."""

    solution: Solution
    tol: Real
    primal: Half
    dual: Half
    scale: Real  # (w, b) times this is the feasible point whose value bounds the optimum.
    witness: "Assessment | None" = None

    @property
    def supplied(self) -> list[Half]:
        solution = self.solution
        return [self.primal] * solution.has_primal + [self.dual] * solution.has_dual

    @property
    def optimum(self) -> Interval:
        """The tightest bounds known. The objective cannot be negative."""
        low, high = max(self.dual.value.repaired.low, 0), self.primal.value.repaired.high
        if self.witness:
            other = self.witness.optimum
            low, high = max(low, other.low), min(high, other.high)
        return Interval(low, high)

    @property
    def lower(self) -> Real:
        """The bound from the answer's own α, if it came with one."""
        own = max(self.dual.value.repaired.low, 0)
        return own if self.solution.has_dual else self.optimum.low

    @property
    def upper(self) -> Real:
        """The bound from the answer's own (w, b), if it came with one."""
        return self.primal.value.repaired.high if self.solution.has_primal else self.optimum.high

    @property
    def gap(self) -> float:
        return relative_gap(self.lower, self.upper)

    @property
    def shortfall(self) -> float:
        """The least tolerance at which the answer would pass, or 1 if that is more."""
        values = reduce(Interval.hull, (half.span for half in self.supplied), self.optimum)
        spread = relative_gap(max(values.low, 0), values.high)
        return min(1.0, max(spread, *(half.violation.high for half in self.supplied)))

    @property
    def lacks_convexity(self) -> bool:
        """Whether a Gram matrix is indefinite by enough to matter, so that no bound holds."""
        if self.solution.is_exact and not self.solution.problem.is_exactly_convex:
            return True
        return bool(self.optimum.low > self.optimum.high)

    @property
    def infeasible(self) -> list[Half]:
        return [half for half in self.supplied if half.violation.low > self.tol]

    def is_far(self, *halves: Half) -> bool:
        """Whether no value that the optimum could have is within tolerance of all these halves."""
        ranges = [self.optimum, *(half.span for half in halves)]
        slacks = [1, *(1 - self.tol for _ in halves)]
        low = max(span.low * slack for span, slack in zip(ranges, slacks, strict=True))
        return any(low * slack > span.high for span, slack in zip(ranges, slacks, strict=True))

    def is_near(self, half: Half) -> bool:
        """Whether this half is feasible and within tolerance, wherever the optimum lies."""
        span, optimum, slack = half.span, self.optimum, 1 - self.tol
        is_close = span.high * slack <= optimum.low and optimum.high * slack <= span.low
        return bool(is_close and optimum.high < math.inf and half.violation.high <= self.tol)

    @property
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
        widths = self.primal.value.given.width + self.dual.value.repaired.width
        if self.solution.problem.is_hard_margin:
            widths += 2 * self.primal.value.given.high * self.primal.violation.width
        span = self.primal.span.high - self.dual.span.low
        return not self.solution.is_exact and not widths < span / 20

    def with_witness(self, witness: "Assessment | None") -> "Assessment":
        return replace(self, witness=witness)


def _extent(violations: list[Violation]) -> Interval:
    return Interval(max(v.at_least() for v in violations), max(v.at_most() for v in violations))


def assess(solution: Solution, tol: float, *, sharpen: bool = True) -> Assessment:
    """Judge an answer by itself. An exact answer gets no tolerance."""

    def measure() -> Assessment:
        value, scale = primal_bound(solution)
        primal = Half("primal", value, _extent([primal_violation(solution)]))
        dual = Half("dual", dual_bound.value(), dual_violation)
        return Assessment(solution, 0 if solution.is_exact else tol, primal, dual, scale)

    # An absurd answer may overflow. Intervals then widen to infinity, and stay true.
    with np.errstate(all="ignore"):
        dual_bound, dual_violation = DualBound(solution), _extent(dual_violations(solution))
        result = measure()
        if sharpen and result.verdict is not Verdict.OPTIMAL and result.is_blurred:
            normals = (solution._normal, solution._dual_normal, dual_bound.normal)
            if sum(normal.sharpen() for normal in normals):
                result = measure()
    return result
