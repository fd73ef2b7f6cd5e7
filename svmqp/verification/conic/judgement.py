"""The verdict on an answer to a conic program. Everything here is for a minimisation."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from svmqp.arithmetic.interval import TINY, UNIT
from svmqp.arithmetic.types import Array
from svmqp.verification.assessment import Verdict
from svmqp.verification.conic.bound import lower_bound
from svmqp.verification.conic.program import Conic

_ZERO_OPTIMUM = 1e-10  # Bounds this close around 0, in the objective's unit, allow no relative gap.


class Point(NamedTuple):
    """An answer's objective and its slack in each row.

    For a model they come from its own expressions. The rows that only stand for kinks then have
    the slack 0, and the entries of x that only they use may be anything.
    """

    x: Array
    value: float
    slack: Array

    @staticmethod
    def of(conic: Conic, x: Array) -> "Point":
        return Point(x, conic.objective(x), conic.b - conic.A @ x)


@dataclass(frozen=True, eq=False)
class Witness:
    """A solver's point and multipliers. They are not trusted: only their bounds are used."""

    conic: Conic
    point: Point
    z: Array

    @cached_property
    def lower(self) -> float:
        return lower_bound(self.conic, self.point.x, self.z)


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
    def violations(self) -> Array:
        """By row, beyond rounding, and as a share of the row's size."""
        return np.maximum(self._missing - self._rounding, 0) / self.witness.conic.sizes

    @property
    def violation(self) -> float:
        return float(self.violations.max(initial=0))

    @property
    def _is_plainly_feasible(self) -> bool:
        """A loose limit, such as α ≤ 10⁹, inflates the sizes. So the optimum's own count too."""
        conic, largest = self.witness.conic, np.abs(self.witness.point.x).max()
        sizes = conic.row_sizes(np.minimum(conic.units, largest or math.inf))
        return bool((self._missing - self._rounding <= self.tol * sizes).all())

    @cached_property
    def upper(self) -> float:
        """The value, plus what mending the violations and the rounding would cost at z's prices.

        It is right to first order, and so an estimate rather than a proof.
        """
        if not (self._is_plainly_feasible and math.isfinite(self.point.value)):
            return math.inf
        prices = np.abs(self.witness.z) * ~self.witness.conic.is_bound
        repairs = np.abs(self.witness.z) @ self._missing + prices @ self._rounding
        return self.point.value + float(repairs) + 4 * UNIT * abs(self.point.value)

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
        return (value - best) / max(abs(value), abs(best), self.scale) if best < value else 0.0

    @property
    def profits_from_violations(self) -> bool:
        """Whether the value is below the optimum, and small violations are seen to be why."""
        lower, value = self.witness.lower, self.point.value
        return self.tol * self.scale < lower - value <= 2 * (self.upper - value) < math.inf

    @property
    def verdict(self) -> Verdict:
        if self.violation > self.tol or self.excess > self.tol or self.profits_from_violations:
            return Verdict.NOT_OPTIMAL
        # A feasible witness far below the lower bound would refute that bound's assumption.
        is_sound = self.witness.lower - self.least_upper <= self.tol * self.scale
        return Verdict.OPTIMAL if self.gap <= self.tol and is_sound else Verdict.UNDECIDED
