"""A parametric active-set method: the dual's optimum, followed as C grows.

The box is C·lowest ≤ c ≤ C·highest. Between two pivots c moves in a straight line. A pivot is due
when a point of the basis reaches a bound, or another point's slope (its residual less b) reaches 0.

- Ties are pivoted one at a time, least index first, in steps of length 0.
- The basis is affinely independent, so its block is never singular. A point that depends on it has
  a constant margin, and so has no reason to enter.
- The basis is never empty. When its last point leaves, b jumps to the far end of its interval of
  optimal values, where another point takes over.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from svmqp._numerics.inputs import to_floats
from svmqp._numerics.interval import UNIT
from svmqp._numerics.types import Array
from svmqp.problems.solution import Solution
from svmqp.solvers.path.points import Points
from svmqp.solvers.path.rates import Change, FeatureRates, GramRates, Rates
from svmqp.solvers.refinement.active_set import ActiveSet

OUTSIDE, ON, INSIDE = 0, 1, 2
_TIE = 1e-11  # Pivots this close in C, relatively, are one breakpoint.
_MOST_PIVOTS_IN_A_TIE = 40  # For one point. Only rounding makes the least-index rule cycle.
_DRIFT = 16  # How much more than one evaluation's rounding the whole path may gather.


class Segment(NamedTuple):
    """The state at a segment's end, and where each point lay along it.

    An unbounded segment has no end. Its state is then that at an arbitrary C along it.
    """

    C: float
    c: Array
    w: Array | None
    positions: Array
    is_unbounded: bool = False


class Tracer:
    def __init__(self, points: Points, start: Solution, should_stop: Callable[[], bool]) -> None:
        self.C, self.pivots, self._should_stop = start.problem.C, 0, should_stop
        self._lowest = np.minimum(points.y * points.weights, 0)
        self._highest = np.maximum(points.y * points.weights, 0)
        bottom, top = self.C * self._lowest, self.C * self._highest
        shares = points.totals(to_floats(start.alpha)) / (self.C * points.weights)
        self.c = c = np.where(shares > 1 - 64 * UNIT, 1, np.maximum(shares, 0)) * (bottom + top)
        self.rates: Rates = FeatureRates(points, start) if points.keeps_w else GramRates(points, c)
        self._space = space = self.rates.space
        most_steps = 2000 + 20 * len(c)
        ActiveSet(space, c, bottom, top).run(lambda steps: should_stop() or steps > most_steps)
        self._slopes = space.residuals - space.residuals[space.basis[0]]
        self._slopes[space.basis] = 0
        # A point that is neither in the basis nor on a bound stays put, while the box grows.
        self._can_rise, self._can_fall = c < top, c > bottom
        self._can_rise[space.basis] = self._can_fall[space.basis] = True
        held = np.select([~self._can_rise, ~self._can_fall], [self._highest, self._lowest], 0.0)
        self.rates.hold(np.arange(len(c)), held)
        self._is_refused = np.zeros(len(c), dtype=bool)
        self._pivots_in_tie = np.zeros(len(c), dtype=int)

    def segments(self, until: float) -> Iterator[Segment]:
        """The segments up to C = `until`, or until `should_stop` says so."""
        change = self.rates.change()
        while not self._should_stop():
            length, point = self._next_pivot(change, until)
            if length >= until - self.C:
                is_unbounded = until == math.inf
                last = self._move(change, self.C if is_unbounded else until - self.C)
                yield last._replace(C=self.C if is_unbounded else until, is_unbounded=is_unbounded)
                return
            if point not in self._space.basis and self._is_dependent(point, change):
                self._is_refused[point] = True
                continue
            is_tie = length <= _TIE * self.C
            segment = self._move(change, length)
            self._pivot(point, change)
            if not is_tie:
                self._pivots_in_tie[:] = 0
                yield segment
            change = self.rates.change()

    def _next_pivot(self, change: Change, until: float) -> tuple[float, int]:
        """The ratio test: how far C can grow, and the point that stops it."""
        basis, rates = self._space.basis, change.slopes
        # A point outside the basis enters it when its slope reaches 0.
        may_enter = np.where(rates > 0, self._can_rise, self._can_fall) & ~self._is_refused
        may_enter &= (np.abs(rates) > change.noise) & (self._pivots_in_tie < _MOST_PIVOTS_IN_A_TIE)
        lengths = np.full(len(rates), math.inf)
        np.divide(-self._slopes, rates, out=lengths, where=may_enter)

        # A point of the basis leaves it when its c reaches a bound.
        d, lowest, highest = change.c[basis], self._lowest[basis], self._highest[basis]
        bounds = np.where(d > highest, highest, lowest)
        speeds, total = np.maximum(d - highest, lowest - d), np.abs(change.c).sum()
        # On the way to infinity, mere rounding in d would bring a pivot about in the end.
        is_final = until == math.inf and not may_enter.any() and speeds.max() <= 1e-10 * total
        if not is_final and len(closing := np.flatnonzero(speeds > 4 * UNIT * total)):
            distances = self.C * bounds[closing] - self.c[basis[closing]]
            lengths[basis[closing]] = distances / (d - bounds)[closing]
        point = int(np.maximum(lengths, 0).argmin())
        return max(float(lengths[point]), 0.0), point

    def _is_dependent(self, point: int, change: Change) -> bool:
        """Whether the point's rate is only the basis's rounding, magnified.

        A near copy of a basis point may be flat and yet have a true rate. It enters with the least
        curvature that can be told from 0, and takes over its twin's α in one very short step.
        """
        on_basis, curvature, is_flat = self._space.direction(point)
        noise = change.noise[point] * np.abs(on_basis).sum()
        return bool(is_flat and (not curvature or abs(change.slopes[point]) <= noise))

    def _move(self, change: Change, length: float) -> Segment:
        c, slopes, middle = self.c, self._slopes, self.C + length / 2
        self.C += length
        self._slopes = slopes + length * change.slopes
        bottom, top = self.C * self._lowest, self.C * self._highest
        moved = np.minimum(np.maximum(c + length * change.c, bottom), top)
        self.c = np.where(self._can_rise, np.where(self._can_fall, moved, bottom), top)
        self.rates.advance(length)
        distances = np.maximum(np.abs(slopes), np.abs(self._slopes))
        positions = self._positions(middle, (c + self.c) / 2, distances)
        return Segment(self.C, self.c, self.rates.w, positions)

    def _positions(self, C: float, c: Array, distances: Array) -> Array:
        """Where each point lies, from c halfway along a segment and its distance from the margin.

        Unless points on the margin hold b from both sides, b has an interval of optimal values.
        It is then taken from inside that interval, where no point is on the margin.
        """
        is_free = self._can_rise & self._can_fall
        on = np.flatnonzero(is_free | (distances <= _DRIFT * self.rates.resolution(c)))
        sizes = np.abs(c)
        is_bound = 2 * sizes > C * (self._highest - self._lowest)
        positions = np.where(is_bound, INSIDE, OUTSIDE).astype(np.int8)
        noise = 8 * _DRIFT * UNIT * sizes.sum()
        held_from_above = (c[on] > C * self._lowest[on] + noise).any()
        if held_from_above and (c[on] < C * self._highest[on] - noise).any():
            positions[on] = ON
        return positions

    def _pivot(self, point: int, change: Change) -> None:
        space = self._space
        self.pivots += 1
        self._pivots_in_tie[point] += 1
        if point not in space.basis:
            space.add(point)
            self._release(point)
            return
        is_top = bool(change.c[point] > self._highest[point])
        rate = (self._highest if is_top else self._lowest)[point]
        self.c = self.c.copy()  # The segment that has just ended keeps the old one.
        self.c[point] = self.C * rate
        self._can_rise[point], self._can_fall[point] = not is_top, is_top
        self.rates.hold(point, rate)
        self._is_refused[:] = False
        if len(space.basis) > 1:
            space.remove(int(np.flatnonzero(space.basis == point)[0]))
            return
        # Σc = 0 now needs another point to rise, or to fall. b moves to the nearest that can.
        able, sign = (self._can_rise, 1) if is_top else (self._can_fall, -1)
        successor = int(np.where(able, sign * self._slopes, -math.inf).argmax())
        self._slopes = self._slopes - self._slopes[successor]
        space.choose_basis(np.array([successor]))
        self._release(successor)

    def _release(self, point: int) -> None:
        self._can_rise[point] = self._can_fall[point] = True
        self._slopes[point] = 0
        self.rates.hold(point, 0.0)
