"""Mehrotra's predictor–corrector method for few variables θ and many constraints:

    minimise ½θᵀHθ + qᵀθ + ΣCᵢξᵢ   subject to   sₖᵢ = (Aθ)ₖᵢ + ξᵢ − rₖᵢ ≥ 0,   ξᵢ ≥ 0.

Column i holds the constraints that share the slack ξᵢ: just one, except under Crammer–Singer.
ξᵢ ≥ 0 is kept as the column's last constraint, so the multipliers z of a column sum to Cᵢ.
A loss max(lower·ξ, upper·ξ) is such a hinge with the cost (upper − lower)c, plus a linear term.
A hard margin has no ξ. The method follows the path Hθ + q = Aᵀz, z∘s = τ → 0. Newton's equations
couple only θ across columns, and eliminating all else leaves

    (H + AᵀDA)Δθ = Aᵀ(z + Dg) − Hθ − q,   Δz = D(g − AΔθ),

where g collects the residuals, and Dh = (z/s)∘(h − the column's mean of h, weighted by z/s).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy import linalg

from svmqp._numerics.types import Array
from svmqp.problems.record import Status
from svmqp.solvers.base import Stopped
from svmqp.solvers.clock import Clock

_MOST_STEPS = 200
_TO_BOUNDARY = 0.995
_FIRST_SHARE = 0.15  # Of Cᵢ, for α. Over varied data it takes an eighth fewer steps than ½.


class Design(ABC):
    """The matrices. H is diagonal, and `slope` is q, and `r` has the shape of Aθ."""

    curvature: Array
    slope: Array
    r: Array
    constant = 0.0  # What the objective has beside these terms.
    unit = 1.0  # The size of a typical margin.

    @property
    def step_cost(self) -> float:
        """About the operations that forming and factoring AᵀDA take."""
        return len(self.curvature) ** 3 / 3

    @abstractmethod
    def times(self, theta: Array) -> Array: ...

    @abstractmethod
    def transposed_times(self, values: Array) -> Array: ...

    @abstractmethod
    def normal(self, weights: Array) -> Array:
        """AᵀDA's upper triangle. `weights` is D's diagonal, or z/s where slacks are shared."""


def _coupling(ratios: Array) -> tuple[Array, Callable[[Array], Array]]:
    """The weights for `Design.normal`, and the function h → Dh."""
    if len(ratios) == 1:
        return ratios[0], lambda h: ratios * h
    if len(ratios) == 2:
        weights, signs = ratios[0] * ratios[1] / (ratios[0] + ratios[1]), np.array([[1.0], [-1.0]])
        return weights, lambda h: signs * (weights * (h[0] - h[1]))
    shares, heaviest = ratios / ratios.sum(axis=0), ratios.argmax(axis=0)[np.newaxis]

    def apply(h: Array) -> Array:
        h = h - np.take_along_axis(h, heaviest, axis=0)  # Or its huge ratio would magnify rounding.
        return ratios * (h - (shares * h).sum(axis=0))

    return ratios, apply


class Barrier:
    """The iterates of one problem. `box` bounds each column's α.

    With no box it is a hard margin, and z starts at `guess`.
    """

    def __init__(self, design: Design, box: tuple[Array, Array] | None, guess: float = 1.0) -> None:
        costs = None if box is None else box[1] - box[0]
        self._design, self._costs, r = design, costs, design.r
        self._lowest = np.zeros(r.shape) + (0 if box is None else box[0])
        self._slope = design.slope - design.transposed_times(self._lowest)
        self._constant = design.constant + np.vdot(self._lowest, design.r)
        self.theta, self._own = np.zeros(len(design.curvature)), len(r)
        # An optimum of zero has no relative gap.
        self._floor = 0.0 if costs is None else 1e-14 * design.unit * costs.sum() * (r <= 0).any()
        self.steps = 0
        self._z: Array
        self._s: Array
        if costs is None:
            self._shortfall, self._infeasibility = r.copy(), 2.0
            self._z, self._s = np.full(r.shape, guess), np.ones(r.shape)
        else:
            self._shortfall, self._infeasibility = np.vstack([r, 0 * costs]), 0.0
            self._z = np.outer([*[_FIRST_SHARE / self._own] * self._own, 1 - _FIRST_SHARE], costs)
            self._s = self._shortfall.max(axis=0) + design.unit - self._shortfall

    @property
    def alpha(self) -> Array:
        return self._z[: self._own] + self._lowest

    @property
    def objective(self) -> float:
        design, theta = self._design, self.theta
        loss = 0 if self._costs is None else self._costs @ self._s[-1]
        return float(theta @ (design.curvature * theta / 2 + self._slope) + loss + self._constant)

    @property
    def gap(self) -> float:
        """The relative gap that the iterate would have if it were feasible."""
        products = np.vdot(self._z, self._s)
        return max(
            float(products / (abs(self.objective) + self._floor + 1e-300)), self._infeasibility
        )

    def follow_path(self, goal: float, most_steps: int, clock: Clock) -> None:
        limit = min(self.steps + most_steps, _MOST_STEPS)
        while not (gap := self.gap) <= goal:
            if clock.tick(min(gap, 1.0)) or clock.runs_out_during(self._design.step_cost):
                raise Stopped(Status.TIME_LIMIT)
            if self.steps >= limit:
                raise Stopped(Status.ITERATION_LIMIT)
            if not self._step():
                raise Stopped(Status.STALLED)
            self.steps += 1

    def _step(self) -> bool:
        """Take one step. Return False, with nothing changed, if rounding makes that impossible."""
        design, z, s, own = self._design, self._z, self._s, self._own
        weights, apply = _coupling(z / s)
        matrix = design.normal(weights)
        diagonal = np.einsum("ii->i", matrix)
        diagonal += design.curvature + 1e-14 * diagonal  # Dependent columns leave it singular.
        diagonal[diagonal == 0] = 1  # An offset that no constraint has.
        factor, failed = linalg.lapack.dpotrf(matrix.T, lower=1, overwrite_a=1, clean=0)
        if failed:
            return False
        gradient = design.curvature * self.theta + self._slope

        def newton(g: Array) -> tuple[Array, Array, Array]:
            """Δθ, AΔθ and Δz/z. For g = shortfall + s∘p, the step has Δs/s = p − 1 − Δz/z."""
            rhs = design.transposed_times((z + apply(g))[:own]) - gradient
            d_theta = linalg.lapack.dpotrs(factor, rhs, lower=1)[0]
            moved = design.times(d_theta)
            g[:own] -= moved
            return d_theta, moved, apply(g) / z

        def longest(fastest_fall: float) -> float:
            return 1 / max(1, fastest_fall / _TO_BOUNDARY)

        _, _, z_rate = newton(self._shortfall.copy())
        t = longest(max(-z_rate.min(), 1 + z_rate.max()))
        products, second_order = z * s, z_rate * (1 + z_rate)
        mean = products.mean()
        predicted = 1 - t - t * t * np.vdot(products, second_order) / products.size / mean
        p = min(1, abs(predicted)) ** 3 * mean / products + second_order
        d_theta, moved, z_rate = newton(self._shortfall + s * p)
        s_rate = p - 1 - z_rate
        t = longest(-min(z_rate.min(), s_rate.min()))
        z = z * (1 + t * z_rate)
        if not (t > 1e-10 and np.abs(d_theta).max() < 1e100 and z.max() < 1e110):
            return False
        self.theta, self._z, self._s = self.theta + t * d_theta, z, s * (1 + t * s_rate)
        self._shortfall[:own] -= t * moved
        if self.steps % 4 == 3:  # Or the rounding of the first, large steps would stay in it.
            self._shortfall[:own] = design.r - design.times(self.theta)
        self._infeasibility *= 1 - t
        return True
