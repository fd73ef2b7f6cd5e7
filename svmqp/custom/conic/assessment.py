"""The verdict on an answer x to a conic program, which is always a minimisation.

    lower = the Lagrangian bound from a witness's multipliers z
    upper = f(x) + |z|ᵀ(x's violations) + rounding, if those violations are negligible,
            and no less than the value of a feasible point that was built from the witness

The answer is optimal if f(x) and both bounds are within the tolerance of each other. It is not
optimal if it is infeasible, or if the witness's upper bound is better than f(x).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from svmqp._numerics.interval import TINY, UNIT
from svmqp._numerics.types import Array
from svmqp.custom.conic.bound import REACH, lower_bound
from svmqp.custom.conic.cones import Kind
from svmqp.custom.conic.program import ConicProgram
from svmqp.custom.conic.scales import Scales
from svmqp.verification.assessment import Verdict

_ZERO_OPTIMUM = 1e-10  # Bounds this close around 0, in the objective's unit, allow no relative gap.
_FIRST_ORDER_LIMIT = 1e-3  # of a row's strict size. Past it, a first-order estimate says nothing.

INACCURATE_FEATURES = (
    "Float64 cannot hold the kernel's features accurately enough for this model. Standardise the "
    "features, lower C or raise tol, and keep a penalty on w."
)
NO_FEASIBLE_POINT = (
    "The solver's answer nearly meets the constraints, but no point as good was found that truly "
    "does. Write them without terms that cancel, and so that the curved ones can hold strictly."
)


class Point(NamedTuple):
    """An answer's objective and its slack in each row.

    For a model they come from its own expressions. The rows that only stand for kinks then have
    the slack 0, and the entries of x that only they use may be anything. `extra_error` adds to the
    uncertain product's error, for an answer that was not given in terms of x. `is_precise` marks
    the rows whose slack is the program's `precise_slack`.
    """

    x: Array
    value: float
    slack: Array
    extra_error: Array | float = 0.0
    is_precise: Array | bool = False


@dataclass(frozen=True, eq=False)
class Witness:
    """A solver's point and multipliers. They are not trusted: only their bounds are used.

    `feasible_value` is the objective at a feasible point near it, once that has been sought.
    `z_low` holds further digits of z.
    """

    program: ConicProgram
    point: Point
    z: Array
    feasible_value: float = -math.inf
    z_low: Array | None = None

    @cached_property
    def lower(self) -> float:
        return lower_bound(self.program, self.point.x, self.z, self.z_low)

    @property
    def credible_lower(self) -> float:
        """`lower`, or −∞ if it changes with the assumed reach, and so only reflects that."""
        wider = lower_bound(self.program, self.point.x, self.z, self.z_low, 2 * REACH)
        allowed = _FIRST_ORDER_LIMIT * max(abs(self.lower), self.objective_size)
        return self.lower if self.lower - wider <= allowed else -math.inf

    @cached_property
    def objective_size(self) -> float:
        value, unit = abs(self.point.value), self.program.scales.objective
        return value if _ZERO_OPTIMUM * unit < value < math.inf else unit

    @cached_property
    def scales(self) -> Scales:
        return self.program.scales.near(self.point.x, self.objective_size)

    @cached_property
    def strict_sizes(self) -> Array:
        return self.scales.strict_rows(self.objective_size)

    def assessed(self, tol: float) -> "ConicAssessment":
        """Its own point, measured against it."""
        return ConicAssessment(self.point, self, tol)


@dataclass(frozen=True, eq=False)
class ConicAssessment:
    """A point, measured against a witness."""

    point: Point
    witness: Witness
    tol: float

    @cached_property
    def _residuals(self) -> Array:
        """How far each row's computed slack is outside its cone."""
        slack = self.point.slack
        residuals = np.abs(self.witness.program.inside(slack, is_dual=False) - slack)
        return np.nan_to_num(residuals, nan=np.inf, posinf=np.inf)

    @cached_property
    def _resolution(self) -> Array:
        """How far rounding x to floats, or summing in floats, can move each slack."""
        program = self.witness.program
        return 4 * UNIT * (abs(program.A) @ np.abs(self.point.x) + np.abs(program.b))

    @cached_property
    def _rounding(self) -> Array:
        """The error in each computed slack."""
        program, point, plain = self.witness.program, self.point, self._resolution
        precise = (
            2 * UNIT * np.abs(point.slack) + UNIT * (np.diff(program.A.indptr) + 2) ** 2 * plain
        )
        return np.where(point.is_precise, precise, plain)

    @cached_property
    def _uncertainty(self) -> tuple[Array | float, float]:
        """How far the true model's slacks, and its Lagrangian, may be from the program's."""
        if not (uncertainty := self.witness.program.uncertainty):
            return 0.0, 0.0
        errors = uncertainty.errors(uncertainty.argument(self.point.x)) + self.point.extra_error
        if not np.isfinite(errors).all():
            return math.inf, math.inf
        gradient = uncertainty.gradient(self.witness.z)
        return abs(uncertainty.E) @ errors, float(np.abs(gradient) @ errors)

    @cached_property
    def _certain_residuals(self) -> Array:
        return np.fmax(self._residuals - self._resolution - self._uncertainty[0], 0)

    @cached_property
    def violations(self) -> Array:
        """How far each row is shown to be violated, as a share of its size."""
        return self._certain_residuals / self.witness.scales.rows

    @property
    def violation(self) -> float:
        return float(self.violations.max(initial=0))

    @cached_property
    def possible_violations(self) -> Array:
        """How far each row may be violated, rounding included, as a share of its strict size."""
        is_inequality = self.witness.program.rows_of(Kind.NONNEGATIVE)
        spare = np.where(is_inequality, np.fmax(self.point.slack, 0), 0)
        worst = np.maximum(self._residuals + self._rounding + self._uncertainty[0] - spare, 0)
        return np.nan_to_num(worst / self.witness.strict_sizes, nan=np.inf, posinf=np.inf)

    @cached_property
    def _cost_of_violations(self) -> float:
        """|z|ᵀ(residuals + rounding). A bound on one variable is checked without rounding."""
        rounding = np.where(self.witness.program.is_bound, 0, self._rounding)
        return float(np.abs(self.witness.z) @ (self._residuals + rounding))

    @cached_property
    def upper(self) -> float:
        """The value, plus the cost of making the point feasible."""
        witness, value = self.witness, self.point.value
        possible = self.possible_violations.max(initial=0)
        is_feasible = (self._certain_residuals <= self.tol * witness.strict_sizes).all()
        is_near = possible <= max(self.tol, _FIRST_ORDER_LIMIT)
        if not (is_feasible and is_near and math.isfinite(value)):
            return math.inf
        # A solver that overlooks a row leaves its multiplier at 0. So a violation of a row's whole
        # strict size is taken to cost no less than the whole objective.
        cost = max(
            self._cost_of_violations + self._uncertainty[1], witness.objective_size * possible
        )
        program, sizes = witness.program, np.abs(self.point.x)
        terms = sizes @ (abs(program.P) @ sizes / 2 + np.abs(program.q)) + abs(value)
        feasible = witness.feasible_value + self._uncertainty[1]
        return float(max(value + cost, feasible) + 4 * UNIT * terms)

    @cached_property
    def least_upper(self) -> float:
        """The best upper bound on the optimum, which may be the witness's."""
        if self.witness.point is self.point:
            return self.upper
        return min(self.upper, self.witness.assessed(self.tol).upper)

    @property
    def optimum_is_zero(self) -> bool:
        near = _ZERO_OPTIMUM * self.witness.program.scales.objective
        return -near <= self.witness.lower <= 0 <= self.least_upper <= near

    @property
    def scale(self) -> float:
        """What differences in the objective are relative to."""
        ends = [self.witness.lower, self.point.value if self.upper < math.inf else self.least_upper]
        if not all(map(math.isfinite, ends)):
            ends = [self.point.value if math.isfinite(self.point.value) else 0.0]
        floor = self.witness.program.scales.objective if self.optimum_is_zero else TINY
        return max(*map(abs, ends), floor)

    @property
    def gap(self) -> float:
        """The spread of the value and both bounds."""
        ends = (self.witness.lower, self.point.value, self.upper)
        return (max(ends) - min(ends)) / self.scale if all(map(math.isfinite, ends)) else math.inf

    @property
    def accuracy(self) -> float:
        """About the least tolerance at which the point would pass."""
        lenient = ConicAssessment(self.point, self.witness, math.inf)
        return max(lenient.gap, lenient.violation)

    @property
    def suboptimality(self) -> float:
        """How far the value is shown to be above the optimum, relatively."""
        if not math.isfinite(self.point.value):
            return math.inf
        value, best = self.point.value - self._uncertainty[1], self.least_upper
        return (value - best) / max(abs(value), abs(best), self.scale) if best < value else 0.0

    @property
    def gains_from_violations(self) -> bool:
        """Whether the value is below the optimum, and small violations are seen to be why."""
        gain = self.witness.lower - self.point.value - self._uncertainty[1]
        return self.tol * self.scale < gain <= 2 * self._cost_of_violations < math.inf

    @property
    def obstacle(self) -> str | None:
        """The one thing, if any, without which an undecided answer would be decided."""
        if self.verdict is Verdict.UNDECIDED:
            for words, witness in (
                (INACCURATE_FEATURES, replace(self.witness, program=self.witness.program.nominal)),
                (NO_FEASIBLE_POINT, replace(self.witness, feasible_value=-math.inf)),
            ):
                if ConicAssessment(self.point, witness, self.tol).verdict is not Verdict.UNDECIDED:
                    return words
        return None

    @property
    def verdict(self) -> Verdict:
        if self.violation > self.tol or self.suboptimality > self.tol or self.gains_from_violations:
            return Verdict.NOT_OPTIMAL
        # A feasible witness far below the lower bound would refute that bound's assumption.
        is_sound = self.witness.lower - self.least_upper <= self.tol * self.scale
        return Verdict.OPTIMAL if self.gap <= self.tol and is_sound else Verdict.UNDECIDED
