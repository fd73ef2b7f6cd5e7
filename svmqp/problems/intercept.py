"""The best intercept b for a given w.

A piece lies on its margin when b is at its *kink*, tₚ = signₚ·neededₚ − w·φ(x). As a function of b,
a hinge loss has the slope (ΣCₚ over negative pieces with tₚ < b) − (ΣCₚ over positive pieces with
tₚ > b), so the best b is a weighted quantile of the kinks.
"""

from collections.abc import Callable

import numpy as np

from svmqp._numerics.interval import UNIT
from svmqp._numerics.types import Array, Real
from svmqp.problems.classification import NuClassification
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.problem import Intercept, Problem


def kinks_of(problem: Problem, scores: Array) -> Array:
    if scores.dtype == object:
        return problem.terms(exact=True).y - scores
    return ((problem._signs * problem._needed).T - scores).T


def _sorted_slopes(problem: Problem, kinks: Array) -> tuple[Array, Array, Array]:
    """The kinks in order, and the two parts of the hinge's slope just above each."""
    y, costs, _ = problem.terms(kinks.dtype == object)
    y, costs, kinks = y.ravel(), costs.ravel(), kinks.ravel()
    counted = np.flatnonzero(costs)
    order = counted[np.argsort(kinks[counted])]
    is_positive, costs = y[order] > 0, costs[order]
    rising = np.cumsum(np.where(is_positive, 0, costs))
    falling = np.append(np.cumsum(np.where(is_positive, costs, 0)[:0:-1])[::-1], 0)
    return kinks[order], rising, falling


def quantile_interval(problem: Problem, kinks: Array) -> tuple[Real, Real]:
    """The b that minimise a hinge loss. Both ends rise with every entry of `kinks`.

    Sums of costs that tie within rounding count as tied, which can only widen the interval.
    """
    kinks, rising, falling = _sorted_slopes(problem, kinks)
    slack = 1 if kinks.dtype == object else 1 + 4 * (len(kinks) + 8) * UNIT
    return kinks[np.argmax(rising * slack >= falling)], kinks[np.argmax(rising > falling * slack)]


def class_limits(problem: Problem, kinks: Array) -> tuple[Real, Real]:
    """The least b at which no positive piece has a loss, and the most for the negative ones."""
    signs = problem._signs * (problem._piece_costs > 0)
    return kinks[signs > 0].max(), kinks[signs < 0].min()


def smooth_pulls(problem: Problem, kinks: Array, b: float) -> Array:
    """How hard each row pulls b upwards under a smooth loss. Their sum is minus the slope."""
    signs = problem._signs
    return signs * problem._piece_costs * problem._loss.slope(signs * (kinks - b))


def _root(rising: Callable[[float], float], near: float, step: float) -> float:
    """Where a rising function is zero, by bracketing and the method of false position."""
    low = high = near
    at_low = at_high = rising(near)
    while at_low > 0 and low > -1e300:
        high, at_high, low, step = low, at_low, low - step, 8 * step
        at_low = rising(low)
    while at_high < 0 and high < 1e300:
        low, at_low, high, step = high, at_high, high + step, 8 * step
        at_high = rising(high)
    for turn in range(200):
        share = at_low / (at_low - at_high) if turn % 3 < 2 and at_low < at_high else 0.5
        middle = low + share * (high - low)
        if not (low < middle < high and (value := rising(middle))):
            return middle
        low, at_low, high, at_high = (
            (middle, value, high, at_high) if value < 0 else (low, at_low, middle, value)
        )
    return low


def _smooth_intercept(problem: Problem, kinks: Array) -> float:
    stiffness = 0 if problem.intercept is Intercept.FREE else 1 / problem._bias_variance
    near = 0.0 if stiffness else sum(class_limits(problem, kinks)) / 2
    return _root(
        lambda b: stiffness * b - smooth_pulls(problem, kinks, b).sum(), near, problem._unit
    )


def _can_avoid_all_loss(problem: Problem, kinks: Array) -> bool:
    """Then every loss of the hinge's kind has the same best b, and perhaps a range of them."""
    is_flat = problem._loss.is_quadratic and not problem._loss.is_two_sided
    low, high = class_limits(problem, kinks)
    return is_flat and problem.intercept is Intercept.FREE and bool(low <= high)


def _penalised_intercept(problem: Problem, kinks: Array) -> float:
    """The least b at which the hinge's slope plus b/s² is not negative."""
    kinks, rising, falling = _sorted_slopes(problem, kinks)
    variance, (y, costs, _) = problem._bias_variance, problem.terms(exact=False)
    between = np.maximum(kinks, variance * (falling - rising)).min()
    return float(min(variance * costs[y > 0].sum(), between))


def weighted_quantile(values: Array, weights: Array, mass: float) -> float:
    """The value below which this much weight lies, or the middle of a range of such values."""
    order = np.flatnonzero(weights)[np.argsort(values[weights > 0])]
    below, slack = np.cumsum(weights[order]), 4 * (len(order) + 8) * UNIT
    ends = np.minimum(
        np.searchsorted(below, mass * np.array([1 - slack, 1 + slack])), len(order) - 1
    )
    return float(values[order[ends]].mean())


def _nu_intercept(problem: NuClassification, scores: Array) -> float:
    """Each class has its own edge, ρ ∓ b, with the weight ν/2 inside it."""
    negative, positive = (
        weighted_quantile(sign * scores, problem.costs * (problem.y == sign), problem.nu / 2)
        for sign in (-1, 1)
    )
    return (negative - positive) / 2


def intercept_interval(problem: Problem, scores: Array) -> tuple[Real, Real]:
    """The range of best b for these scores w·φ(xᵢ), or just one best b twice."""
    if problem.intercept is Intercept.ABSENT:
        return 0.0, 0.0
    kinks = kinks_of(problem, scores)
    if isinstance(problem, NuClassification):
        best = _nu_intercept(problem, scores)
    elif problem.is_hard_margin:
        best = sum(class_limits(problem, kinks)) / 2
    elif problem._loss.is_smooth and not _can_avoid_all_loss(problem, kinks):
        best = _smooth_intercept(problem, kinks)
    elif problem.intercept is Intercept.PENALISED:
        best = _penalised_intercept(problem, kinks)
    else:
        return quantile_interval(problem, kinks)
    return best, best


def best_intercept(problem: Problem, scores: Array) -> Real:
    with np.errstate(all="ignore"):
        low, high = intercept_interval(problem, scores)
        return (low + high) / 2 if scores.dtype == object else float((low + high) / 2)


def fitted_intercepts(problem: Multiclass, shifts: Array, weights: Array) -> Array:
    """The intercepts, summing to 0, whose differences b_y − bₖ best fit each piece's shift."""
    own, shifts = problem._is_own.T, np.where(weights > 0, shifts, 0)
    totals, pulls = own @ weights, own @ (weights * shifts)
    totals = totals + totals.T
    laplacian = np.diag(totals.sum(axis=1)) - totals
    return np.linalg.lstsq(laplacian, pulls.sum(axis=1) - pulls.sum(axis=0), rcond=1e-14)[0]


def intercepts_from_alpha(problem: Multiclass, alpha: Array, scores: Array) -> Array:
    """Intercepts for several classes. Free ones put the free pieces on their margins."""
    if problem.intercept is not Intercept.FREE:
        return problem._bias_variance * problem._coefficients(alpha).sum(axis=0) + 0.0
    used = alpha.sum(axis=1, keepdims=True) if problem._shares_slack else alpha
    room = np.minimum(alpha, problem._piece_costs - used) * (problem._piece_costs > 0)
    room = np.maximum(room, 0) / (np.abs(alpha).max() or 1.0)
    shifts = problem._needed - (problem._own(scores) - scores)
    if not np.isfinite(shifts).all():
        return np.zeros(problem._outputs)
    return fitted_intercepts(problem, shifts, room**2 + 1e-13 * (alpha > 0))
