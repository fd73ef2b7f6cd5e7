"""Losses as data: each gives its value, its dual box, its diagonal and its conjugate.

A loss is a function of the slack ξ, which is 1 − m for a margin m, or anything above that where the
loss only rises. A row with the cost C and the multiplier α adds C·loss(ξ) to the primal, and
α − penalty(α) to the dual. The two meet when α = C·loss′(ξ).
"""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from svmqp._numerics.compensated import dot, total
from svmqp._numerics.interval import UNIT, Interval
from svmqp._numerics.types import Array, Real
from svmqp.errors import InputError

# The logistic loss takes exp and log from the system, which must be good to about 100 places.
_LIBRARY_ERROR = 512 * UNIT


def _over(top: Array, costs: Array) -> Array:
    """top/costs, and 0 for a row that costs nothing."""
    return np.divide(top, costs, out=np.zeros(costs.shape), where=costs > 0)


class Loss:
    """The hinge, max(0, ξ), from which the others differ where they say so."""

    name: ClassVar[str] = "hinge"
    is_smooth: ClassVar[bool] = False
    is_quadratic: ClassVar[bool] = True  # Whether the problem is a QP.
    is_two_sided: ClassVar[bool] = False  # Whether ξ = 1 − m exactly, so that α has no sign.
    box_formula: ClassVar[str] = "0 <= alpha <= C, mu >= 0"
    slope_formula: ClassVar[str] = "alpha + mu = C"

    def box(self, costs: Array) -> tuple[Array, Array]:
        return np.zeros_like(costs), costs

    def slack(self, excess: Array) -> Array:
        """The best ξ for m − 1."""
        return np.maximum(-excess, 0 * excess)

    def total(self, least: Array, most: Array, costs: Array) -> Interval:
        """ΣC·loss(ξ) for any ξ between these."""
        return Interval(dot(costs, least).low, dot(costs, most).high)

    def penalty(self, alpha: Array, costs: Array) -> Interval:
        """Σpenalty(α), with α in its box."""
        return Interval.point(0)

    def steepest_penalty(self, alpha: Real, cost: Real) -> float:
        """A bound on the penalty's mean slope over any stretch that ends at α, from α/2 up."""
        return 0.0

    def ridge(self, costs: Array) -> Array | None:
        """What a quadratic penalty adds to the diagonal of the Gram matrix."""
        return None

    def slope(self, xi: Array) -> Array:
        """loss′(ξ), for a smooth loss."""
        raise NotImplementedError

    def curvature(self, xi: Array) -> Array:
        """loss″(ξ), for a smooth loss."""
        raise NotImplementedError

    def mismatch(self, alpha: Array, xi: Array, costs: Array) -> Array:
        """C·loss(ξ) + penalty(α) − αξ, for a smooth loss: each row's share of the gap."""
        raise NotImplementedError


class SquaredHinge(Loss):
    """max(0, ξ)², with the penalty α²/(4C)."""

    name = "squared-hinge"
    is_smooth = True
    box_formula, slope_formula = "alpha >= 0", "alpha = 2 C xi"

    def box(self, costs: Array) -> tuple[Array, Array]:
        return np.zeros_like(costs), np.where(costs > 0, np.inf, 0)

    def total(self, least: Array, most: Array, costs: Array) -> Interval:
        nearest, furthest = np.clip(0, least, most), np.maximum(-least, most)
        return super().total(nearest**2, furthest**2, costs).widened(4 * UNIT)

    def penalty(self, alpha: Array, costs: Array) -> Interval:
        return dot(alpha, _over(alpha, 4 * costs)).widened(8 * UNIT)

    def steepest_penalty(self, alpha: Real, cost: Real) -> float:
        return float(abs(alpha) / cost)

    def ridge(self, costs: Array) -> Array:
        return _over(np.full(costs.shape, 0.5), costs)

    def slope(self, xi: Array) -> Array:
        return 2 * self.slack(-xi)

    def curvature(self, xi: Array) -> Array:
        return 2.0 * ((xi > 0) | self.is_two_sided)

    def mismatch(self, alpha: Array, xi: Array, costs: Array) -> Array:
        return costs * (xi - _over(alpha, 2 * costs)) ** 2


class LeastSquares(SquaredHinge):
    """ξ², on both sides of the margin."""

    name = "least-squares"
    is_two_sided = True
    box_formula = "(alpha has no sign)"

    def box(self, costs: Array) -> tuple[Array, Array]:
        highest = np.where(costs > 0, np.inf, 0)
        return -highest, highest

    def slack(self, excess: Array) -> Array:
        return -excess


class Logistic(Loss):
    """log(1 + exp(−m)). The dual gets C times the entropy of α/C."""

    name = "logistic"
    is_smooth, is_quadratic = True, False
    box_formula, slope_formula = "0 <= alpha <= C", "alpha = C / (1 + exp(1 - xi))"

    def slack(self, excess: Array) -> Array:
        return -excess

    def total(self, least: Array, most: Array, costs: Array) -> Interval:
        low, high = (
            np.logaddexp(0, xi - 1 + side * 8 * UNIT * (1 + np.abs(xi)))
            for xi, side in ((least, -1), (most, 1))
        )
        return super().total(low, high + 1e-300, costs).widened(_LIBRARY_ERROR)

    def _entropy(self, shares: Array) -> Array:
        return -special.xlogy(shares, shares) - special.xlog1py(1 - shares, -shares)

    def penalty(self, alpha: Array, costs: Array) -> Interval:
        entropy, mass = dot(costs, self._entropy(_over(alpha, costs))), total(alpha)
        # Near α = C the entropy is steep, and the rounding of α/C costs up to 40 times its size.
        return mass.widened(_LIBRARY_ERROR) - entropy.widened(_LIBRARY_ERROR)

    def steepest_penalty(self, alpha: Real, cost: Real) -> float:
        return 1500.0  # No logarithm of a ratio of floats is larger.

    def slope(self, xi: Array) -> Array:
        return special.expit(xi - 1)

    def curvature(self, xi: Array) -> Array:
        return special.expit(xi - 1) * special.expit(1 - xi)

    def mismatch(self, alpha: Array, xi: Array, costs: Array) -> Array:
        shares = np.clip(_over(alpha, costs), 0, 1)
        value = shares * np.logaddexp(0, 1 - xi) + (1 - shares) * np.logaddexp(0, xi - 1)
        return costs * np.maximum(value - self._entropy(shares), 0)


HINGE = Loss()
LOSSES = {loss.name: loss for loss in (HINGE, SquaredHinge(), LeastSquares(), Logistic())}


def chosen(value: Any, what: str, choices: Any, hint: str = "") -> str:
    """One of the choices, whatever its case, and with hyphens, spaces or underscores."""
    name = "-".join(str(value).casefold().replace("_", " ").split())
    if name not in choices:
        listed = ", ".join(f'"{choice}"' for choice in choices)
        raise InputError(f"{what} must be one of {listed}, not {value!r}.{hint}")
    return name
