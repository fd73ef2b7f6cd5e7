"""Where every true optimum must lie, given one feasible point and a lower bound.

The objective is strongly convex in w, so ‖w − w*‖ ≤ ρ = √(2(P − D)). For any centre z, the score
w*·(φ(xᵢ) − z) is therefore within ρ‖φ(xᵢ) − z‖ of ours. The optimal intercepts are a quantile of
yᵢ minus those scores, and a quantile rises with its arguments. That bounds b*, and so the margins.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmqp.arithmetic.inputs import to_exact, to_float, to_floats
from svmqp.arithmetic.interval import TINY, UNIT, Interval
from svmqp.arithmetic.types import Array, Real
from svmqp.kernels.gram import squared_norms
from svmqp.problems.classification import Classification
from svmqp.problems.intercept import class_limits, quantile_interval
from svmqp.verification.assessment import Assessment
from svmqp.verification.categories import position_codes

_ROWS_AT_ONCE = 20_000


class Enclosure(NamedTuple):
    """At every optimum: ‖w − w*‖ ≤ radius, b* is in `b`, and lowest ≤ m* − 1 ≤ highest."""

    radius: float
    b: Interval
    lowest: Array
    highest: Array

    def proves(self, position: Array) -> Array:
        """Whether each row's position, as an index into `Position`, holds at every optimum."""
        return (position_codes(self.lowest) == position) & (
            position_codes(self.highest) == position
        )


def distances_from_centre(problem: Classification) -> tuple[Array, float]:
    """Upper bounds on ‖φ(xᵢ) − z‖ and ‖z‖. Dense features are measured from their mean."""
    X, centre_norm = problem.X, 0.0
    if not problem.is_linear:
        squares = problem.gram.diagonal
    elif sparse.issparse(X):
        squares = squared_norms(X)
    else:
        centre, starts = X.mean(axis=0), range(0, len(X), _ROWS_AT_ONCE)
        centre_norm = math.sqrt(centre @ centre + TINY)
        squares = np.concatenate([squared_norms(X[i : i + _ROWS_AT_ONCE] - centre) for i in starts])
    # The last term allows for data that were rounded from fractions.
    return 1.01 * np.sqrt(squares + TINY) + 2 * UNIT * centre_norm, 1.01 * centre_norm


def _shift_bounds(problem: Classification, low: Array, high: Array) -> Interval:
    """Bounds on the optimal intercepts, given bounds on every kink."""
    if problem.is_hard_margin:  # At the optimum both classes touch the margin.
        return Interval(max(class_limits(problem, low)), min(class_limits(problem, high)))
    return Interval(quantile_interval(problem, low)[0], quantile_interval(problem, high)[1])


def enclose_optima(assessment: Assessment, lower: Real) -> Enclosure:
    """Enclose the optima around an assessed answer. `lower` is any lower bound on the optimum."""
    solution = assessment.solution
    problem, normal = solution.problem, solution._normal
    y, _, unit = problem.terms(solution.is_exact)
    upper = assessment.primal.value.repaired.high
    shortfall = to_float(upper - lower) if upper < math.inf else math.inf
    radius = 1.01 * math.sqrt(2 * shortfall) if shortfall >= 0 else math.inf
    if assessment.scale != 1:  # The feasible point was a multiple of w.
        length = math.sqrt(max(0, to_float(normal.norm_squared().high)))
        radius += 1.01 * abs(to_float(assessment.scale - 1)) * length

    excess, error = normal.excess(solution.b)
    distances, centre_norm = distances_from_centre(problem)
    reach = radius * distances
    if not (np.isfinite(reach).all() and np.isfinite(to_floats(excess + error)).all()):
        unknown = np.full(problem.n_samples, math.inf)
        return Enclosure(math.inf, Interval(-math.inf, math.inf), -unknown, unknown)
    # Each "8 * unit" term covers the rounding of the sums that follow it.
    reach = to_exact(reach) if solution.is_exact else 1.01 * (reach + error)
    reach = reach + 8 * unit * np.abs(excess)
    # Row i reaches the margin when the intercept moves by −yᵢ(mᵢ − 1).
    shift = _shift_bounds(problem, -y * excess - reach, -y * excess + reach)
    reach = reach + 8 * unit * (abs(shift.low) + abs(shift.high))
    lowest = excess - reach + np.where(y > 0, shift.low, -shift.high)
    highest = excess + reach + np.where(y > 0, shift.high, -shift.low)
    b = Interval.point(solution.b) + shift
    if radius:
        moved = np.array([radius * centre_norm])
        b += Interval.around(0, (to_exact(moved) if solution.is_exact else moved).item())
    return Enclosure(radius, b, lowest, highest)
