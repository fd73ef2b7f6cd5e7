"""The dual in the form that SMO and the finish share.

With c = αy:  minimise ½cᵀKc − yᵀc  subject to  Σc = 0  and  lowest ≤ c ≤ highest.

The residuals r = y − Kc are minus the gradient. c is optimal when some b has rᵢ ≤ b wherever cᵢ can
rise, and rᵢ ≥ b wherever it can fall. That b is the intercept.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp.arithmetic.types import Array
from svmqp.problems.classification import Classification


def largest(values: Array, count: int, above: float = -math.inf) -> Array:
    """The places of up to `count` of the largest values above a threshold."""
    places = np.flatnonzero(values > above)
    return (
        places if len(places) <= count else places[np.argpartition(-values[places], count)[:count]]
    )


@dataclass(eq=False)
class Iterate:
    """A feasible c and its residuals, which are up to date on the `live` rows (in sorted order).

    Every other row is at a bound. `gram` is a `Gram`, or a cache in front of one.
    """

    problem: Classification
    c: Array
    residuals: Array
    live: Array
    gram: Any

    @staticmethod
    def at(problem: Classification, c: Array, gram: Any) -> "Iterate":
        iterate = Iterate(problem, c, problem.y.copy(), problem.counted, gram)
        iterate.catch_up(iterate.live, np.arange(len(c)), c)
        return iterate

    def copy(self) -> "Iterate":
        return replace(self, c=self.c.copy(), residuals=self.residuals.copy())

    def is_free(self, rows: Array) -> Array:
        (lowest, highest), c = self.problem.box, self.c[rows]
        return (c > lowest[rows]) & (c < highest[rows])

    def extremes(self) -> tuple[Array, Array]:
        """The live rows' residuals where c can rise (else −∞), and where it can fall (else +∞)."""
        (lowest, highest), rows = self.problem.box, self.live
        c, r = self.c[rows], self.residuals[rows]
        return np.where(c < highest[rows], r, -np.inf), np.where(c > lowest[rows], r, np.inf)

    def catch_up(self, rows: Array, moved: Array, change: Array) -> None:
        """Update these rows' residuals for a change in c[moved]."""
        nonzero = np.flatnonzero(change)
        if len(rows) and len(nonzero):
            self.residuals[rows] -= self.gram.product(rows, moved[nonzero], change[nonzero])

    def move(self, rows: Array, c: Array, residuals: Array) -> None:
        """Take over the result of a solve on some of the live rows."""
        is_other = np.ones(len(self.live), dtype=bool)
        is_other[np.searchsorted(self.live, rows)] = False
        self.catch_up(self.live[is_other], rows, c - self.c[rows])
        self.c[rows], self.residuals[rows] = c, residuals


def estimated_gap(problem: Classification, c: Array, residuals: Array, rows: Array) -> float:
    """The relative duality gap, if only these rows add to it. Rounding is not allowed for."""
    dual = float(c @ (problem.y + residuals)) / 2
    y, costs, c, r = problem.y[rows], problem.costs[rows], c[rows], residuals[rows]
    if problem.is_hard_margin:
        # Dividing (w, b) by the least margin, 1 − violation, makes it feasible.
        from_positives, from_negatives = r[y > 0].max(initial=-1e100), r[y < 0].min(initial=1e100)
        b, violation = (from_positives + from_negatives) / 2, (from_positives - from_negatives) / 2
        if not abs(violation) < 1:
            return 1.0
        gap = abs(c @ (b - r)) + 2 * abs(violation * dual)
    else:
        # The best b is where the costs of the rows with r below it make up the rows' share of Σc.
        order = np.argsort(r)
        at = np.searchsorted(np.cumsum(costs[order]), costs[y > 0].sum() - c.sum())
        slopes = r - r[order[min(at, len(r) - 1)]]
        gap = costs @ np.maximum(y * slopes, 0) - c @ slopes
    return float(min(1, abs(gap) / (dual + abs(gap)))) if dual > 0 else 1.0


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
