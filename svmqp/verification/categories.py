"""Where each point lies, and what kind of support vector it is, in the answer as given.

No cut-off is a constant. An optimum has, in every row, either mᵢ = 1 or αᵢ at the bound that
mᵢ calls for. The nearer of the two is taken as what the row means, and the largest such distance
is the accuracy that the answer achieved.
"""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from svmqp.arithmetic.inputs import to_floats
from svmqp.arithmetic.interval import TINY, UNIT
from svmqp.arithmetic.types import Array
from svmqp.problems.solution import Solution

_SAFETY = 4
# However poor the answer, a point further than this from the margin is not called on it.
_WIDEST_CUTOFF = 0.01


class Position(StrEnum):
    OUTSIDE_MARGIN = "outside_margin"  # m > 1
    ON_MARGIN = "on_margin"  # m = 1
    INSIDE_MARGIN = "inside_margin"  # 0 < m < 1
    ON_HYPERPLANE = "on_hyperplane"  # m = 0
    MISCLASSIFIED = "misclassified"  # m < 0


class Support(StrEnum):
    NONE = "none"  # α = 0
    FREE = "free"  # 0 < α < Cᵢ
    BOUND = "bound"  # α = Cᵢ


class Categories(NamedTuple):
    """Each row's categories, as indices into the two enumerations, and the cut-off used on m."""

    position: Array
    support: Array
    cutoff: float


def position_codes(excess: Array, cutoff: Array | float = 0) -> Array:
    """Indices into `Position`, from m − 1."""
    edges = (excess <= cutoff, excess < -cutoff, excess <= cutoff - 1, excess < -cutoff - 1)
    return np.sum(edges, axis=0)


def _support_codes(is_none: Array, is_bound: Array) -> Array:
    return np.where(is_none, 0, np.where(is_bound, 2, 1))


def _float_resolution(solution: Solution) -> Array:
    """How far each margin moves when the answer's own entries are rounded."""
    problem, sizes = solution.problem, np.abs(solution._normal.values)
    if problem.is_linear:
        blocks = np.array_split(np.arange(problem.n_samples), 1 + problem.n_samples // 20_000)
        terms = np.concatenate([abs(problem.X[rows]) @ sizes for rows in blocks])
    else:
        roots = np.sqrt(problem.gram.diagonal)
        terms = roots * (roots @ sizes)
    return 16 * UNIT * (terms + abs(solution.b) + 1)


def categorise(solution: Solution) -> Categories:
    problem, alpha = solution.problem, solution.alpha
    excess, error = solution._normal.excess(solution.b)
    costs = problem.terms(solution.is_exact).costs
    ignored = problem.weights == 0
    if solution.is_exact:
        is_none = (alpha <= 0) | ignored
        return Categories(position_codes(excess), _support_codes(is_none, alpha >= costs), 0.0)

    alpha = np.clip(to_floats(alpha), 0, costs)
    scale = np.maximum(np.minimum(costs, alpha.max()), TINY)
    above_zero, below_top = alpha / scale, (costs - alpha) / scale
    to_bound = np.where(ignored, 0, np.where(excess > 0, above_zero, below_top))
    means_bound = to_bound < np.abs(excess)

    def cutoff_from(distances: Array) -> float:
        return min(_SAFETY * float(distances.max(initial=0)), _WIDEST_CUTOFF)

    # An answer's leftover α on rows far from the margin shows what it cannot tell from 0 or Cᵢ.
    dust = cutoff_from(to_bound[means_bound]) + 64 * UNIT
    achieved = max(cutoff_from(np.abs(excess[~means_bound])), dust)
    cutoff = np.minimum(achieved + error + _float_resolution(solution), _WIDEST_CUTOFF)
    is_none = (above_zero <= dust) | ignored
    support = _support_codes(is_none, below_top <= dust)
    return Categories(position_codes(excess, cutoff), support, float(cutoff.max()))
