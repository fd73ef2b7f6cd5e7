"""A path's knots, where α changes direction, and the straight lines between them."""

import bisect
from typing import NamedTuple

import numpy as np

from svmqp._numerics.interval import UNIT
from svmqp._numerics.types import Array
from svmqp.problems.solution import Solution
from svmqp.solvers.path.points import Points


class Knot(NamedTuple):
    """α/weight is C for the points in `bound_bits`, `values` for those in `free`, and else 0."""

    C: float
    bound_bits: Array
    free: Array
    values: Array
    w: Array | None


class Knots:
    """Memory grows with the points on the margin at each knot, and one bit for each other point."""

    def __init__(self, points: Points) -> None:
        self.points = points
        self.items: list[Knot] = []
        self.is_constant_beyond = False  # Otherwise the last line goes on.

    def append(self, C: float, c: Array, w: Array | None) -> None:
        sizes, weights = np.abs(c), self.points.weights
        is_bound = sizes >= C * weights
        free = np.flatnonzero(~is_bound & (sizes > 0)).astype(np.int32)
        self.items.append(Knot(C, np.packbits(is_bound), free, sizes[free] / weights[free], w))

    def _unpacked(self, knot: Knot) -> Array:
        values = knot.C * np.unpackbits(knot.bound_bits, count=len(self.points.rows))
        values[knot.free] = knot.values
        return values

    def _between(self, C: float) -> tuple[Knot, Knot, float]:
        """Two knots, and the share of the way from the first to the second at which C lies."""
        items = self.items
        if len(items) == 1 or (self.is_constant_beyond and items[-1].C <= C):
            return items[-1], items[-1], 0.0
        after = min(max(bisect.bisect(items, C, key=lambda knot: knot.C), 1), len(items) - 1)
        first, second = items[after - 1], items[after]
        if C == second.C:
            return second, second, 0.0
        return first, second, (C - first.C) / (second.C - first.C)

    def alpha(self, C: float) -> Array:
        first, second, share = self._between(C)
        start, end = self._unpacked(first), self._unpacked(second)
        values = np.clip(start + share * (end - start), 0, C)
        if share:
            values[(start == first.C) & (end == second.C)] = C
        return self.points.by_row(values) * self.points.problem.weights

    def _w(self, C: float) -> Array | None:
        first, second, share = self._between(C)
        if first.w is None or second.w is None:
            return None
        return first.w + share * (second.w - first.w)

    def norm_squared(self, C: float) -> float:
        """‖w‖², or 0 where it is only rounding."""
        problem, w = self.points.problem, self._w(C)
        c, gram = self.alpha(C) * problem.y, problem.centred_gram
        rows = np.flatnonzero(c)
        rounding = UNIT * (np.abs(c) @ np.sqrt(gram.diagonal)) ** 2
        if w is not None:
            return float(w @ w) if w @ w > 64 * UNIT * rounding else 0.0
        value = float(c[rows] @ gram.product(rows, rows, c[rows]))
        return value if value > rounding / len(rows) else 0.0

    def solution(self, C: float) -> Solution:
        """The answer on the line, as yet unchecked."""
        problem, alpha, w = self.points.problem.with_C(C), self.alpha(C), self._w(C)
        normal = {"coefficients": alpha * problem.y} if w is None else {"w": w}
        return Solution(problem, alpha=alpha, **normal).with_best_offsets()
