"""Where each point lies, and what kind of support vector it is, in the answer as given.

No cut-off is a constant. An optimum has, in every piece, either no excess or α at the bound that
the excess calls for. The nearer of the two is taken as what the piece means, and the largest such
distance is the accuracy that the answer achieved. Under a smooth loss, the accuracy is how far α
is from the loss's slope.
"""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from svmqp._numerics.inputs import to_floats
from svmqp._numerics.interval import TINY, UNIT
from svmqp._numerics.types import Array, Real
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.problem import Problem
from svmqp.problems.regression import Regression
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


class TubePosition(StrEnum):
    INSIDE_TUBE = "inside_tube"  # |y − f| < ε
    ON_TUBE = "on_tube"
    OUTSIDE_TUBE = "outside_tube"


class Support(StrEnum):
    NONE = "none"  # α = 0
    FREE = "free"  # 0 < α < Cᵢ
    BOUND = "bound"  # α = Cᵢ


class Categories(NamedTuple):
    """Each row's categories, as indices into the two enumerations, and the cut-off used on m."""

    position: Array
    support: Array
    cutoff: float


def positions_of(problem: Problem) -> list[Position] | list[TubePosition]:
    return list(TubePosition) if isinstance(problem, Regression) else list(Position)


def least_by_row(problem: Problem, excess: Array) -> Array:
    """The excess of each row's tightest piece."""
    if isinstance(problem, Multiclass):
        excess = np.where(problem._is_own, np.inf, excess)
    return excess.min(axis=1) if excess.ndim == 2 else excess


def position_codes(problem: Problem, excess: Array, rho: Real, cutoff: Array | float = 0) -> Array:
    """Indices into `positions_of`, from each row's excess over the margin ρ."""
    edges = [excess <= cutoff, excess < -cutoff]
    if not isinstance(problem, Regression):
        edges += [edges[1] & (excess <= cutoff - rho), edges[1] & (excess < -cutoff - rho)]
    return np.sum(edges, axis=0)


def _support_codes(is_none: Array, is_bound: Array) -> Array:
    codes = np.where(is_none, 0, np.where(is_bound, 2, 1))
    return codes.max(axis=1) if codes.ndim == 2 else codes


def _float_resolution(solution: Solution) -> Array:
    """How far each margin moves when the answer's own entries are rounded."""
    problem, sizes = solution.problem, np.abs(solution._normal.values)
    if problem.is_linear:
        blocks = np.array_split(np.arange(problem.n_samples), 1 + problem.n_samples // 20_000)
        sizes = np.atleast_2d(sizes).max(axis=0)
        terms = np.concatenate([abs(problem.X[rows]) @ sizes for rows in blocks])
    else:
        roots = np.sqrt(problem.gram.diagonal)
        terms = roots * np.max(roots @ sizes)
    return 16 * UNIT * (terms + np.abs(solution.b).max() + solution._unit)


def _cutoff_from(distances: Array) -> float:
    return min(_SAFETY * float(distances.max(initial=0)), _WIDEST_CUTOFF)


def _hinge_support(solution: Solution, excess: Array) -> tuple[Array, float]:
    problem = solution.problem
    costs = problem._piece_costs
    alpha = np.clip(to_floats(solution.alpha), 0, costs)
    scale = np.maximum(np.minimum(costs, alpha.max()), TINY)
    xi, used = np.maximum(-excess, 0), alpha
    if problem._shares_slack:
        xi, used = xi.max(axis=1, keepdims=True), alpha.sum(axis=1, keepdims=True)
    above_zero, below_top = alpha / scale, np.maximum(costs - used, 0) / scale
    # An answer's leftover α on rows far from the margin shows what it cannot tell from 0 or Cᵢ.
    dust, achieved = 0.0, 0.0
    for to_bound, distance in ((above_zero, excess + xi), (below_top, xi + 0 * excess)):
        means_bound = (to_bound < distance) | (costs == 0)
        dust = max(dust, _cutoff_from(to_bound[means_bound]) + 64 * UNIT)
        achieved = max(achieved, dust, _cutoff_from(distance[~means_bound]))
    return _support_codes((above_zero <= dust) | (costs == 0), below_top <= dust), achieved


def _smooth_support(solution: Solution, excess: Array) -> tuple[Array, float]:
    problem, loss = solution.problem, solution.problem._loss
    counts = problem._piece_costs > 0
    slopes = solution.alpha / np.where(counts, problem._piece_costs, 1) / solution._unit
    achieved = _cutoff_from(np.abs(slopes - loss.slope(-excess))[counts]) + 64 * UNIT
    is_none = np.abs(slopes) <= achieved * np.abs(slopes).max(initial=0).clip(max=1)
    return _support_codes(~counts | (is_none & loss.is_quadratic), np.zeros_like(counts)), achieved


def categorise(solution: Solution) -> Categories:
    problem, (excess, error) = solution.problem, solution._excess()
    if solution.is_exact:
        alpha, costs = solution.alpha, problem.terms(exact=True).costs
        support = _support_codes((alpha <= 0) | (problem.weights == 0), alpha >= costs)
        return Categories(position_codes(problem, excess, 1), support, 0.0)
    unit, support_of = (
        solution._unit,
        _smooth_support if problem._loss.is_smooth else _hinge_support,
    )
    support, achieved = support_of(solution, excess / unit)
    error = error.max(axis=1) if error.ndim == 2 else error
    cutoff = np.minimum(
        achieved * unit + error + _float_resolution(solution), _WIDEST_CUTOFF * unit
    )
    position = position_codes(problem, least_by_row(problem, excess), solution.rho, cutoff)
    return Categories(position, support, float(cutoff.max()))
