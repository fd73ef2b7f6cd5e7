"""Where each point lies, and what kind of support vector it is, in the answer as given.

No cut-off is a constant. At an optimum every constraint has either no residual, or α at the bound
that the residual's sign calls for. The nearer of the two is taken as what the answer means, and
the largest such distance is the accuracy that it achieved. Under a smooth loss, the accuracy is
how far α is from the loss's slope.
"""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from svmqp._numerics.inputs import to_floats
from svmqp._numerics.interval import TINY, UNIT
from svmqp._numerics.types import Array, Real
from svmqp.problems.answer import Answer
from svmqp.problems.losses import per_cost
from svmqp.problems.problem import Problem

_SAFETY = 4
# However poor the answer, a point further than this from the margin is not called on it.
_WIDEST_CUTOFF = 0.01


class Support(StrEnum):
    """What kind of support vector a point is."""

    NONE = "none"  # α = 0
    FREE = "free"  # 0 < α < Cᵢ
    BOUND = "bound"  # α = Cᵢ


class Categories(NamedTuple):
    """Each row's categories, as indices into the two enumerations, and the cut-off used on m."""

    position: Array
    support: Array
    cutoff: float


def position_codes(
    problem: Problem, residuals: Array, offsets: Array, cutoff: Array | float = 0
) -> Array:
    """Each row's place in the problem's `wording.positions`, from the constraints' residuals."""
    worst = problem.form.worst_by_row(residuals)
    edges = [worst >= -cutoff, worst > cutoff]
    if len(problem.wording.positions) > 3:  # The hyperplane is where the margin is 0.
        level: Real = problem.margin_level(problem.named_offsets(offsets))
        edges += [edges[1] & (worst >= level - cutoff), edges[1] & (worst > level + cutoff)]
    return np.sum(edges, axis=0)


def _float_resolution(answer: Answer, unit: float) -> Array:
    """How far each residual moves when the answer's own entries are rounded."""
    form, values, points = answer.form, answer.normal.values, answer.form.points
    if points.is_linear:
        blocks = np.array_split(np.arange(points.count), 1 + points.count // 20_000)
        X, columns = points.used
        sizes = np.abs(np.atleast_2d(values)[:, columns]).max(axis=0)
        scores = np.concatenate([abs(X[rows]) @ sizes for rows in blocks])
    else:
        roots = np.sqrt(points.gram.diagonal)
        scores = roots * np.max(roots @ np.abs(values))
    scores = form.combine_sizes(scores)
    return 16 * (
        answer.normal.resolution * (scores + abs(form.B) @ np.abs(answer.offsets)) + UNIT * unit
    )


def _cutoff_from(distances: Array) -> float:
    return min(_SAFETY * float(distances.max(initial=0)), _WIDEST_CUTOFF)


def _support_at_corner(answer: Answer, residuals: Array) -> tuple[Array, Array, float]:
    """Which α are 0, which are at another bound, and the accuracy achieved."""
    form, (lowest, highest) = answer.form, answer.form.box
    alpha = np.clip(to_floats(answer.alpha), lowest, highest)
    scale = np.maximum(np.minimum(highest - lowest, np.abs(alpha).max()), TINY)
    xi = form.per_constraint(form.per_slack(np.maximum(residuals, 0), np.max))
    used = form.per_constraint(form.per_slack(alpha, np.sum))
    above_lowest, below_highest = (alpha - lowest) / scale, np.maximum(highest - used, 0) / scale
    # An answer's leftover α on rows far from the margin shows what it cannot tell from a bound.
    noise, achieved = 0.0, 0.0
    for to_bound, distance in ((above_lowest, xi - residuals), (below_highest, xi)):
        means_bound = (to_bound < distance) | (form.costs == 0)
        noise = max(noise, _cutoff_from(to_bound[means_bound]) + 64 * UNIT)
        achieved = max(achieved, noise, _cutoff_from(distance[~means_bound]))
    return (
        np.abs(alpha) / scale <= noise,
        np.minimum(above_lowest, below_highest) <= noise,
        achieved,
    )


def _smooth_support(answer: Answer, residuals: Array, unit: float) -> tuple[Array, Array, float]:
    form, loss = answer.form, answer.form.loss
    slopes, alpha = per_cost(answer.alpha, form.costs), np.clip(answer.alpha, *form.box)
    slope_unit = np.abs(loss.slope(np.array([-unit, unit]) / 2)).max() if loss.is_quadratic else 1
    misses = np.abs(slopes - loss.slope(residuals))[form.counted] / slope_unit
    achieved = _cutoff_from(misses) + 64 * UNIT
    noise = achieved * min(np.abs(slopes).max(), slope_unit) if loss.is_quadratic else -np.inf
    # Where the costs differ widely, a small slope can still be a large α.
    is_small = np.abs(alpha) <= achieved * np.abs(alpha).max()
    ends = np.array([end for end in (loss.lower, loss.upper) if end])[:, np.newaxis]
    is_bound = (np.sign(ends) * (slopes - ends) >= -noise).any(axis=0)
    return (np.abs(per_cost(alpha, form.costs)) <= noise) & is_small, is_bound, achieved


def categorise(problem: Problem, answer: Answer, unit: float) -> Categories:
    """`unit` is the size of a typical residual."""
    form, (residuals, error) = answer.form, answer.residuals_with_error
    cutoff: Array | float = 0
    if answer.is_exact:
        is_none, is_bound = answer.alpha <= 0, answer.alpha >= form.exact_costs.exact
    else:
        if form.loss.is_smooth:
            is_none, is_bound, achieved = _smooth_support(answer, residuals, unit)
        else:
            is_none, is_bound, achieved = _support_at_corner(answer, residuals / unit)
        rounding = form.by_row(error + _float_resolution(answer, unit), np.max)
        cutoff = np.fmin(achieved * unit + rounding, _WIDEST_CUTOFF * unit)
        if np.isnan(residuals).any():  # The scores overflowed, so nothing can be told apart.
            residuals, cutoff = np.zeros(len(residuals)), np.inf
    support = np.where(is_none | (form.costs == 0), 0, np.where(is_bound, 2, 1))
    position = position_codes(problem, residuals, answer.offsets, cutoff)
    return Categories(position, form.by_row(support, np.max), float(np.max(cutoff)))
