"""Answers that need more digits than float64 has.

Where the terms of w = Σcᵢφ(xᵢ) cancel by a factor of 10⁷ or more, rounding c to floats spoils a gap
of 10⁻⁹. So α and c are kept as Fractions beside their floats, and all sums of kernel values over
them are taken in ball arithmetic.
"""

import math
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from svmqp._numerics.compensated import Sums
from svmqp._numerics.inputs import Numbers, to_floats
from svmqp._numerics.interval import TINY, UNIT, Interval
from svmqp._numerics.locks import LockedDict, locked
from svmqp._numerics.types import Array
from svmqp.kernels.functions import RBF, Polynomial
from svmqp.kernels.gram import squared_norms
from svmqp.problems.answer import Answer
from svmqp.problems.normal import Expansion, Normal
from svmqp.problems.points import Points
from svmqp.problems.standard_form import StandardForm

MOST_ROWS, MOST_ENTRIES = 5000, 200_000
LARGEST_COEFFICIENT = 1e120


def can_be_extended(form: StandardForm) -> bool:
    points = form.points
    is_small = points.count <= MOST_ROWS and points.count * points.n_features <= MOST_ENTRIES
    has_formula = isinstance(points.working_kernel, Polynomial | RBF) and not points.is_rounded
    return form.is_standard and has_formula and is_small


def _bits_for(points: Points, coefficients: Array) -> int:
    """Enough to leave 40 digits in ‖w‖². Too few would only widen the bounds."""
    kernel: Any = points.kernel
    size = np.abs(to_floats(coefficients)).sum() * points.lengths().max()
    exponent = float(kernel.gamma) * squared_norms(points.X).max()
    return int(140 + 2 * math.log2(1 + size) + math.log2(1 + exponent))


def _ball_scores(points: Points, new: Numbers, coefficients: Array) -> Array:
    """K(new, points) @ coefficients, which have a column for each w."""
    from svmqp.kernels.balls import BallKernel, ball_points, to_balls

    kernel: Any = points.kernel
    support = np.flatnonzero((coefficients != 0).any(axis=1))
    old, weights = ball_points(points.data, support), to_balls(coefficients[support])
    return BallKernel(kernel, ball_points(new)).product(old, weights)


def _as_sums(balls: Array) -> Sums:
    high = np.array([float(ball) for ball in balls])
    low = np.array([float(ball - part) for ball, part in zip(balls, high.tolist(), strict=True)])
    rest = zip(balls, high.tolist(), low.tolist(), strict=True)
    return Sums(
        high, low, 1.01 * np.array([float((x - a - b).abs_upper()) for x, a, b in rest]) + TINY
    )


def _as_interval(ball: Any) -> Interval:
    return Interval.point(0.0) + Interval(float(ball.lower()), float(ball.upper())).widened(
        4 * UNIT
    )


def extended_values(points: Points, coefficients: Array, b: float, new: Numbers) -> Array:
    """w·φ(x) + b at new points. The two terms may cancel in all of a float's digits."""
    from svmqp.kernels.balls import precision

    with precision(_bits_for(points, coefficients)):
        scores = _ball_scores(points, new, coefficients[:, np.newaxis])
        return np.array([float(score + b) for score in scores[:, 0]])


class _Measured(NamedTuple):
    scores: Sums
    norm_squared: Interval


class _Extended(Expansion):
    """The w or the v of an `ExtendedAnswer`. w has v as its partner, at a squared distance."""

    resolution = 0.0

    def __init__(
        self,
        points: Points,
        exact: Array,
        measured: _Measured,
        partner: Normal | None = None,
        distance: float = 0.0,
    ) -> None:
        super().__init__(points, to_floats(exact))
        self._exact, self._measured, self.scores = locked(exact), measured, locked(measured.scores)
        self._partner, self._distance = partner, distance

    def norm_squared(self, *, as_computed: bool = False) -> Interval:
        return self._measured.norm_squared

    def distance_squared(self, other: Normal) -> float:
        return self._distance if other is self._partner else super().distance_squared(other)

    def evaluate(self, new: Numbers) -> Array:
        return self.values_at(new, 0.0)

    def values_at(self, new: Numbers, b: Any) -> Array:
        return extended_values(self.points, self._exact, b, new)

    def sharpen(self) -> bool:
        return False

    def stretched(self, factor: float) -> Normal:
        return Expansion(self.points, self.values * factor)


class ExtendedAnswer(Answer):
    """`given` has α and the coefficients as floats, and `unrounded` has the values that count."""

    is_feasible = True

    def __init__(self, form: StandardForm, alpha: Array, coefficients: Array, b: float) -> None:
        floats = {"alpha": to_floats(alpha), "coefficients": to_floats(coefficients)}
        super().__init__(form, **floats, offsets=np.array([b]))
        self.unrounded = LockedDict({"alpha": alpha, "coefficients": coefficients})

    @cached_property
    def _normals(self) -> tuple[Normal, Normal]:
        from svmqp.kernels.balls import precision, to_balls

        points, of_alpha = self.form.points, self.form.coefficients(self.unrounded["alpha"])
        both = np.column_stack([self.unrounded["coefficients"], of_alpha])
        with precision(_bits_for(points, both)):
            scores, c = _ball_scores(points, points.data, both).T, to_balls(both).T
            distance = max(0.0, float((c[0] - c[1]) @ (scores[0] - scores[1])))
            measured = [
                _Measured(_as_sums(scores[k]), _as_interval(c[k] @ scores[k])) for k in (0, 1)
            ]
        v = _Extended(points, of_alpha, measured[1])
        return _Extended(points, both[:, 0], measured[0], v, distance), v

    @cached_property
    def normal(self) -> Normal:
        return self._normals[0]

    @cached_property
    def dual_normal(self) -> Normal:
        return self._normals[1]

    def dual_value(self, *, as_computed: bool = False) -> Interval:
        total = Interval.around(0.0, TINY) + Interval.point(float(self.unrounded["alpha"].sum()))
        return total.widened(2 * UNIT) - self.dual_normal.norm_squared().halved()


def extended_answer(
    form: StandardForm, alpha: Array, coefficients: Array, b: Fraction | float
) -> ExtendedAnswer | None:
    """From Fractions. None unless α is exactly feasible, and b is a float."""
    if not (can_be_extended(form) and float(b) == b and coefficients.any()):
        return None
    sizes = np.abs(np.append(alpha, coefficients))
    is_in_box = (alpha >= 0).all() and (alpha <= form.exact_costs.exact).all()
    if not is_in_box or form.coefficients(alpha).sum() or sizes.max() > LARGEST_COEFFICIENT:
        return None
    return ExtendedAnswer(form, alpha, coefficients, float(b))
