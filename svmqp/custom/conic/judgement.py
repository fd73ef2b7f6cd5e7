"""The verdict on an answer to a conic program. Everything here is for a minimisation."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from svmqp._numerics.interval import TINY, UNIT
from svmqp._numerics.types import Array
from svmqp.custom.conic.bound import lower_bound
from svmqp.custom.conic.cones import Kind
from svmqp.custom.conic.program import Conic
from svmqp.custom.conic.resolution import fine_sizes
from svmqp.verification.assessment import Verdict

_ZERO_OPTIMUM = 1e-10  # Bounds this close around 0, in the objective's unit, allow no relative gap.
_MOST_BLUR = 1e-3  # of a row's fine size. Past it, first order says nothing.


class Point(NamedTuple):
    """An answer's objective and its slack in each row.

    For a model they come from its own expressions. The rows that only stand for kinks then have
    the slack 0, and the entries of x that only they use may be anything. `drift` is a further
    error in the product that is in doubt, for an answer that was not given in terms of x.
    """

    x: Array
    value: float
    slack: Array
    drift: Array | None = None

    @staticmethod
    def of(conic: Conic, x: Array) -> "Point":
        return Point(x, conic.objective(x), conic.b - conic.A @ x)


@dataclass(frozen=True, eq=False)
class Witness:
    """A solver's point and multipliers. They are not trusted: only their bounds are used."""

    conic: Conic
    point: Point
    z: Array

    def on(self, conic: Conic) -> "Witness":
        """The same, for this program with or without its doubt."""
        return self if conic is self.conic else Witness(conic, self.point, self.z)

    @cached_property
    def lower(self) -> float:
        return lower_bound(self.conic, self.point.x, self.z)

    @cached_property
    def worth(self) -> float:
        """The size of the objective."""
        value, unit = abs(self.point.value), self.conic.objective_unit
        return value if _ZERO_OPTIMUM * unit < value < math.inf else unit

    @cached_property
    def fine_sizes(self) -> Array:
        return fine_sizes(self.conic, self.worth)


@dataclass(frozen=True, eq=False)
class Judgement:
    """A point, measured against a witness, which may be that point itself."""

    point: Point
    witness: Witness
    tol: float

    @cached_property
    def _missing(self) -> Array:
        """How far each row is outside its cone."""
        slack = self.point.slack
        with np.errstate(invalid="ignore"):
            missing = np.abs(self.witness.conic.inside(slack, is_dual=False) - slack)
        return np.nan_to_num(missing, nan=np.inf, posinf=np.inf)

    @cached_property
    def _rounding(self) -> Array:
        conic = self.witness.conic
        return 4 * UNIT * (abs(conic.A) @ np.abs(self.point.x) + np.abs(conic.b))

    @cached_property
    def _doubts(self) -> tuple[Array | float, float]:
        """How far the true model's slacks may be from these, and what that is worth."""
        if not (doubt := self.witness.conic.doubt):
            return 0.0, 0.0
        errors = doubt.errors(doubt.argument(self.point.x))
        errors = errors if self.point.drift is None else errors + self.point.drift
        if not np.isfinite(errors).all():
            return math.inf, math.inf
        return abs(doubt.marks) @ errors, float(np.abs(doubt.prices(self.witness.z)) @ errors)

    @cached_property
    def _broken(self) -> Array:
        """How far each row is shown to be violated."""
        return np.fmax(self._missing - self._rounding - self._doubts[0], 0)

    @cached_property
    def violations(self) -> Array:
        """By row, beyond rounding, and as a share of the row's size."""
        return self._broken / self.witness.conic.sizes

    @property
    def violation(self) -> float:
        return float(self.violations.max(initial=0))

    @cached_property
    def risks(self) -> Array:
        """How far each row may be violated, rounding included, as a share of its fine size."""
        spare = np.fmax(self.point.slack, 0) * self.witness.conic.rows_of(Kind.NONNEGATIVE)
        worst = np.maximum(self._missing + self._rounding + self._doubts[0] - spare, 0)
        return np.nan_to_num(worst / self.witness.fine_sizes, nan=np.inf, posinf=np.inf)

    @property
    def _is_plainly_feasible(self) -> bool:
        is_met = (self._broken <= self.tol * self.witness.fine_sizes).all()
        return bool(is_met and self.risks.max(initial=0) <= max(self.tol, _MOST_BLUR))

    @cached_property
    def _repairs(self) -> float:
        """What mending the violations and the rounding would cost at z's prices."""
        prices = np.abs(self.witness.z)
        return float(prices @ (self._missing + self._rounding * ~self.witness.conic.is_bound))

    @cached_property
    def upper(self) -> float:
        """The value, plus the cost of making the point feasible: an estimate, to first order.

        A solver that overlooks a row leaves it without a price. So a violation of a row's whole
        fine size is taken to cost no less than the whole objective.
        """
        if not (self._is_plainly_feasible and math.isfinite(self.point.value)):
            return math.inf
        conic, sizes = self.witness.conic, np.abs(self.point.x)
        terms = sizes @ (abs(conic.P) @ sizes / 2 + np.abs(conic.q)) + abs(self.point.value)
        least = self.witness.worth * self.risks.max(initial=0)
        return self.point.value + float(
            max(self._repairs + self._doubts[1], least) + 4 * UNIT * terms
        )

    @cached_property
    def least_upper(self) -> float:
        """The best upper bound on the optimum, which may be the witness's."""
        if self.witness.point is self.point:
            return self.upper
        return min(self.upper, Judgement(self.witness.point, self.witness, self.tol).upper)

    @property
    def optimum_is_zero(self) -> bool:
        near = _ZERO_OPTIMUM * self.witness.conic.objective_unit
        return -near <= self.witness.lower <= 0 <= self.least_upper <= near

    @property
    def scale(self) -> float:
        """What differences in the objective are relative to."""
        ends = [self.witness.lower, self.point.value if self.upper < math.inf else self.least_upper]
        if not all(map(math.isfinite, ends)):
            ends = [self.point.value if math.isfinite(self.point.value) else 0.0]
        floor = self.witness.conic.objective_unit if self.optimum_is_zero else TINY
        return max(*map(abs, ends), floor)

    @property
    def gap(self) -> float:
        """The spread of the value and both bounds."""
        ends = (self.witness.lower, self.point.value, self.upper)
        return (max(ends) - min(ends)) / self.scale if all(map(math.isfinite, ends)) else math.inf

    @property
    def shortfall(self) -> float:
        """About the least tolerance at which the point would pass."""
        lenient = Judgement(self.point, self.witness, math.inf)
        return max(lenient.gap, lenient.violation)

    @property
    def witness_gap(self) -> float:
        return Judgement(self.witness.point, self.witness, self.tol).shortfall

    @property
    def excess(self) -> float:
        """How far the value is shown to be above the optimum, relatively."""
        value, best = self.point.value, self.least_upper
        if not math.isfinite(value):
            return math.inf
        value -= self._doubts[1]
        return (value - best) / max(abs(value), abs(best), self.scale) if best < value else 0.0

    @property
    def profits_from_violations(self) -> bool:
        """Whether the value is below the optimum, and small violations are seen to be why."""
        profit = self.witness.lower - self.point.value - self._doubts[1]
        return self.tol * self.scale < profit <= 2 * self._repairs < math.inf

    @property
    def is_blurred(self) -> bool:
        """Whether it would be decided, were it not for the program's doubt."""
        if self.verdict is not Verdict.UNDECIDED or not self.witness.conic.doubt:
            return False
        witness = self.witness.on(self.witness.conic.as_written)
        return Judgement(self.point, witness, self.tol).verdict is not Verdict.UNDECIDED

    @property
    def verdict(self) -> Verdict:
        if self.violation > self.tol or self.excess > self.tol or self.profits_from_violations:
            return Verdict.NOT_OPTIMAL
        # A feasible witness far below the lower bound would refute that bound's assumption.
        is_sound = self.witness.lower - self.least_upper <= self.tol * self.scale
        return Verdict.OPTIMAL if self.gap <= self.tol and is_sound else Verdict.UNDECIDED
