"""The dual in the form that SMO and the finish share.

With c = αy:  minimise ½cᵀKc − yᵀc  subject to  Σc = 0  and  lowest ≤ c ≤ highest.

The residuals r = y − Kc are minus the gradient. c is optimal when some b has rᵢ ≤ b wherever cᵢ can
rise, and rᵢ ≥ b wherever it can fall. That b is the intercept.
"""

import math

import numpy as np

from svmqp.arithmetic.types import Array
from svmqp.problems.classification import Classification
from svmqp.problems.intercept import best_intercept, class_limits


def estimated_gap(problem: Classification, c: Array, residuals: Array) -> float:
    """The relative duality gap, with no allowance for rounding."""
    y, scores = problem.y, problem.y - residuals
    half_norm = max(0.0, float(c @ scores) / 2)
    violation = 0.0
    if problem.is_hard_margin:
        from_positives, from_negatives = class_limits(problem, residuals)
        violation = (from_positives - from_negatives) / 2
        primal = half_norm / (1 - violation) ** 2 if violation < 1 else math.inf
    else:
        slacks = np.maximum(y * (residuals - best_intercept(problem, scores)), 0)
        primal = half_norm + problem.costs @ slacks
    gap = abs(1 - (c @ y - half_norm) / primal) if primal > 0 else 1.0
    return float(min(1, max(gap, 2 * abs(violation))))


def rebalance(c: Array, order: Array) -> None:
    """Bring Σc to 0 by moving entries towards 0, taking the rows in this order."""
    surplus = math.fsum(c[c != 0]) if c.dtype != object else c.sum()
    givers = order[(c[order] > 0) if surplus > 0 else (c[order] < 0)]
    if not surplus or not len(givers):
        return
    emptied = int(np.searchsorted(np.cumsum(np.abs(c[givers[:-1]])), abs(surplus), side="right"))
    surplus -= c[givers[:emptied]].sum()
    c[givers[:emptied]] *= 0
    last = givers[emptied]
    c[last] = c[last] - surplus if abs(c[last]) > abs(surplus) else 0 * c[last]


def feasible_start(problem: Classification, alpha: Array) -> Array:
    """A feasible c near this α."""
    lowest, highest = problem.box
    c = np.clip(alpha * problem.y, lowest, highest)
    rebalance(c, np.argsort((c == lowest) | (c == highest), kind="stable"))
    return c
