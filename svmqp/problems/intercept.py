"""The best intercept b for a given w.

Row i lies on the margin when b = tᵢ = yᵢ − w·φ(xᵢ). As a function of b, the loss has the slope
(Σ Cᵢ over negative rows with tᵢ < b) − (Σ Cᵢ over positive rows with tᵢ > b), so the best b
is a weighted quantile of the tᵢ.
"""

import numpy as np

from svmqp.arithmetic.types import Array, Real
from svmqp.problems.classification import Classification


def quantile_interval(problem: Classification, kinks: Array) -> tuple[Real, Real]:
    """The b that minimise the soft margin's loss. Both ends rise with every entry of `kinks`.

    Sums of costs that tie within rounding count as tied, which can only widen the interval.
    """
    y, costs, unit = problem.terms(kinks.dtype == object)
    order = problem.counted[np.argsort(kinks[problem.counted])]
    is_positive, costs = y[order] > 0, costs[order]
    # The two parts of the slope just above each kink.
    rising = np.cumsum(np.where(is_positive, 0, costs))
    falling = np.append(np.cumsum(np.where(is_positive, costs, 0)[:0:-1])[::-1], 0)
    slack = 1 + 4 * (len(order) + 8) * unit
    first, last = np.argmax(rising * slack >= falling), np.argmax(rising > falling * slack)
    return kinks[order[first]], kinks[order[last]]


def class_limits(problem: Classification, kinks: Array) -> tuple[Real, Real]:
    """The least b that the positive rows allow at a hard margin, and the most the others allow."""
    counts = problem.weights > 0
    return kinks[counts & (problem.y > 0)].max(), kinks[counts & (problem.y < 0)].min()


def intercept_interval(problem: Classification, scores: Array) -> tuple[Real, Real]:
    """The best b for these scores w·φ(xᵢ). For the hard margin it is the one midway."""
    kinks = problem.terms(scores.dtype == object).y - scores
    if problem.is_hard_margin:
        middle = sum(class_limits(problem, kinks)) / 2
        return middle, middle
    return quantile_interval(problem, kinks)


def best_intercept(problem: Classification, scores: Array) -> Real:
    low, high = intercept_interval(problem, scores)
    return (low + high) / 2 if scores.dtype == object else float((low + high) / 2)
