"""How fast the solution changes with C while the basis stays the same.

Write c = αy and d = dc/dC. The basis is that of the active-set refinement: the points whose c may
move freely. Any other point has the rate of the bound that it sits on. On the basis, d solves

    Σd = 0   and   (Kd)ᵢ is the same for every i in the basis.

They are worked out afresh for each basis, so a huge rate on one short segment leaves no trace.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from svmqp._numerics.inputs import dense, to_floats
from svmqp._numerics.interval import UNIT
from svmqp._numerics.types import Array
from svmqp.problems.solution import Solution
from svmqp.solvers.path.points import Points
from svmqp.solvers.refinement.active_set import Space
from svmqp.solvers.refinement.spaces import FeatureSpace, GramSpace

_SAFETY = 8
_UPDATES_BEFORE_REFRESH = 256


class Change(NamedTuple):
    """Derivatives in C: of c, and of each residual less b. Below `noise` the latter may be 0."""

    c: Array
    slopes: Array
    noise: Array


class Rates(ABC):
    """`space` starts with the residuals of the first solution. `held` is d outside the basis."""

    space: Space

    def __init__(self, count: int) -> None:
        self.held = np.zeros(count)
        self.w: Array | None = None

    def hold(self, points: Array | int, rates: Array | float) -> None:
        self.held[points] = rates

    def change(self) -> Change:
        space, d = self.space, self.held.copy()
        reference = space.basis[0]
        d[reference] = -(math.fsum(d.tolist()) if len(space.basis) == 1 else d.sum())
        noise = self._solve(d)
        slopes = space.residuals - space.residuals[reference]
        noise = noise + 2 * np.abs(slopes[space.basis]).max()
        slopes[space.basis] = 0
        return Change(d, slopes, noise)

    def _newton(self, d: Array) -> None:
        if len(self.space.basis) > 1:
            d[self.space.basis] += self.space.newton()
            self.space.move(1.0)

    @abstractmethod
    def _solve(self, d: Array) -> Array:
        """Complete d, leave −Kd in the space's residuals, and return their rounding error."""

    @abstractmethod
    def resolution(self, c: Array) -> Array:
        """The rounding error in each point's margin."""

    def advance(self, length: float) -> None:  # noqa: B027  (only w needs it)
        """Move along the last change."""


class GramRates(Rates):
    def __init__(self, points: Points, c: Array) -> None:
        super().__init__(len(c))
        self._K = K = points.problem.centred_gram.square(points.rows)
        self._roots = np.sqrt(np.abs(K.diagonal()))
        self.space = GramSpace(K, points.y - K @ c)
        self._held_scores, self._updates = np.zeros(len(c)), 0  # K @ held

    def hold(self, points: Array | int, rates: Array | float) -> None:
        step = rates - self.held[points]
        super().hold(points, rates)
        self._updates += 1
        # The updates' rounding must stay small beside what is still held.
        allowed = min(_UPDATES_BEFORE_REFRESH, int(np.count_nonzero(self.held)))
        if np.ndim(points) or self._updates > allowed:
            self._held_scores, self._updates = self._K @ self.held, 0
        elif step:
            self._held_scores += step * self._K[points]

    def _solve(self, d: Array) -> Array:
        reference = self.space.basis[0]
        self.space.residuals = -self._held_scores - d[reference] * self._K[reference]
        self._newton(d)
        return self._rounding(d)

    def _rounding(self, weights: Array) -> Array:
        sizes = self._roots + self._roots[self.space.basis[0]]
        return _SAFETY * UNIT * (np.abs(weights) @ self._roots) * sizes

    def resolution(self, c: Array) -> Array:
        return _SAFETY * UNIT + self._rounding(c)


class FeatureRates(Rates):
    """The space's own w is dw/dC."""

    space: FeatureSpace
    w: Array

    def __init__(self, points: Points, start: Solution) -> None:
        super().__init__(len(points.rows))
        X = dense(points.problem.X[points.rows])
        # Unlike the mean, the median keeps the ties of whole numbers exact.
        self._X = X = X - np.median(X, axis=0)
        self._sizes = np.abs(X)
        self.w = np.array(to_floats(start.answer.normal.values))
        self.space = FeatureSpace(X, points.y - X @ self.w, self.w)

    def _solve(self, d: Array) -> Array:
        space = self.space
        space.w = d @ self._X
        for _ in range(2):  # The second pass removes what the first leaves of the large terms.
            space.residuals = -(self._X @ space.w)
            self._newton(d)
        # With more points on the margin than features, w cannot move.
        is_pinned = len(space.basis) > len(space.w)
        if is_pinned or (np.abs(space.w) <= _SAFETY * UNIT * (np.abs(d) @ self._sizes)).all():
            space.w, space.residuals = np.zeros_like(space.w), np.zeros(len(d))
        return self._rounding(space.w)

    def _rounding(self, w: Array) -> Array:
        sizes = self._sizes @ np.abs(w)
        return 4 * _SAFETY * UNIT * (sizes + sizes[self.space.basis].max())

    def resolution(self, c: Array) -> Array:
        return _SAFETY * UNIT + self._rounding(self.w)

    def advance(self, length: float) -> None:
        self.w = self.w + length * self.space.w
