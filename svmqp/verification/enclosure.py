"""Where every true optimum must lie, given one feasible point and a lower bound.

The objective is strongly convex in w, so ‖w − w*‖ ≤ √(2(P − D)). For any centre z, the score
w*·(φ(xᵢ) − z) is therefore within that radius times ‖φ(xᵢ) − z‖ of ours. `shifts.py` then bounds
the optimal intercepts, and together they bound the margins.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmqp._numerics.inputs import to_exact, to_float, to_floats
from svmqp._numerics.interval import TINY, UNIT, Interval
from svmqp._numerics.types import Array, Real
from svmqp.kernels.gram import squared_norms
from svmqp.problems.classification import NuClassification
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.problem import Intercept, Problem
from svmqp.verification import shifts
from svmqp.verification.assessment import Assessment
from svmqp.verification.categories import least_by_row, position_codes

_ROWS_AT_ONCE = 20_000


class Enclosure(NamedTuple):
    """At every optimum: ‖w − w*‖ ≤ radius, b* is in `b`, ρ* is in `rho`, and each row's least
    excess lies from `lowest` to `highest`. With several classes, `b` holds arrays, for b − mean(b).
    """

    radius: float
    b: Interval
    rho: Interval
    lowest: Array
    highest: Array

    def proves(self, problem: Problem, position: Array) -> Array:
        """Whether each row's position, as an index, holds at every optimum."""
        worst = position_codes(problem, self.lowest, self.rho.low)
        return (worst == position) & (position_codes(problem, self.highest, self.rho.high) == worst)


def distances_from_centre(problem: Problem) -> tuple[Array, float]:
    """Upper bounds on ‖φ(xᵢ) − z‖ and ‖z‖. With a free b, dense features are centred."""
    X, centre_norm = problem.X, 0.0
    if not problem.is_linear:
        squares = problem.gram.diagonal
    elif sparse.issparse(X) or problem.intercept is not Intercept.FREE:
        squares = squared_norms(X)
    else:
        centre, starts = X.mean(axis=0), range(0, len(X), _ROWS_AT_ONCE)
        centre_norm = math.sqrt(centre @ centre + TINY)
        squares = np.concatenate([squared_norms(X[i : i + _ROWS_AT_ONCE] - centre) for i in starts])
    # The last term allows for data that were rounded from fractions.
    return 1.01 * np.sqrt(squares + TINY) + 2 * UNIT * centre_norm, 1.01 * centre_norm


def _radius(assessment: Assessment, lower: Real) -> float:
    upper = assessment.primal.value.repaired.high
    shortfall = to_float(upper - lower) if upper < math.inf else math.inf
    radius = 1.01 * math.sqrt(2 * shortfall) if shortfall >= 0 else math.inf
    if assessment.scale != 1:  # The feasible point was a multiple of w.
        length = math.sqrt(max(0, to_float(assessment.solution._normal.norm_squared().high)))
        radius += 1.01 * abs(to_float(assessment.scale - 1)) * length
    return radius


def _around(value: Any, low: Any, high: Any, more: float) -> Interval:
    """value + [low, high] ± more, for one number or an array of floats."""
    if not isinstance(value, np.ndarray):
        moved = more if isinstance(value, float) else to_exact(np.array(more)).item()
        result = Interval.point(value) + Interval(low, high)
        return result + Interval.around(0, moved) if more else result
    more = more + 4 * len(value) * UNIT * np.abs([value, low, high]).max()
    return Interval(value - value.mean() + low - more, value - value.mean() + high + more)


def enclose_optima(assessment: Assessment, lower: Real) -> Enclosure:
    """Enclose the optima around an assessed answer. `lower` is any lower bound on the optimum."""
    solution, radius = assessment.solution, _radius(assessment, lower)
    problem, (excess, error) = solution.problem, solution._excess()
    signs, _, unit = problem.terms(solution.is_exact)
    distances, centre_norm = distances_from_centre(problem)
    # With several classes, a margin has two scores in it.
    reach = (math.sqrt(2) * radius if problem._outputs else radius) * distances
    rho, low, high = Interval.point(solution.rho), -math.inf, math.inf
    if not (np.isfinite(reach).all() and np.isfinite(to_floats(excess + error)).all()):
        unknown, nothing = np.full(problem.n_samples, high), np.zeros(problem._outputs)[()]
        return Enclosure(high, Interval(nothing + low, nothing + high), rho, -unknown, unknown)
    # Each "8 * unit" term covers the rounding of the sums that follow it.
    reach = to_exact(reach) if solution.is_exact else 1.01 * (reach + error.T).T
    reach = reach + 8 * unit * np.abs(excess)

    if isinstance(problem, Multiclass):
        most = shifts.between_classes(assessment, excess, reach, radius)
        falls, rises = most.T[problem.y], most[problem.y]
        low, high = -1.01 * most.clip(0).mean(axis=0), 1.01 * most.clip(0).mean(axis=1)
    elif isinstance(problem, NuClassification):
        negative, positive = shifts.of_edges(problem, excess, reach)
        falls = np.where(signs > 0, -float(positive.low), -float(negative.low))
        rises = np.where(signs > 0, float(positive.high), float(negative.high))
        shift, rho = (positive - negative).halved(), rho - (positive + negative).halved()
        low, high = shift.low, shift.high
    else:
        # A piece reaches its margin when the intercept moves by −sign·excess.
        low, high = shifts.of_intercept(problem, -signs * excess, reach, radius)
        falls, rises = np.where(signs > 0, -low, high), np.where(signs > 0, high, -low)
    if unit:
        falls, rises = (move + 8 * unit * np.nan_to_num(np.abs(move)) for move in (falls, rises))
    lowest, highest = (
        least_by_row(problem, end) for end in (excess - reach - falls, excess + reach + rises)
    )
    return Enclosure(
        radius, _around(solution.b, low, high, radius * centre_norm), rho, lowest, highest
    )
