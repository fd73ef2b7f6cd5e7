"""One step of Platt's method, in fractions or in floats.

With Eₖ = f(xₖ) − yₖ, moving αⱼ by t moves αᵢ by −yᵢyⱼt, and raises the dual by yⱼ(Eᵢ − Eⱼ)t − ½ηt².
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from svmqp._display.tables import plain
from svmqp._numerics.interval import UNIT
from svmqp._numerics.locks import locked
from svmqp._numerics.types import Array, Real
from svmqp.errors import InputError
from svmqp.problems.classification import Classification
from svmqp.problems.solution import Solution
from svmqp.verification.assessment import assess


@dataclass(frozen=True, eq=False, kw_only=True)
class SmoState:
    """Where SMO stands.

    Attributes:
        b: from Platt's rule, which uses the last pair alone.
        primal, dual: bounds on the optimum. `primal` takes the best b for this w. At a hard margin
            it also scales (w, b) until that is feasible, and is infinite if no scale is.
        gap: (primal − dual)/primal.
    """

    alpha: Array
    b: Real
    primal: Real
    dual: Real
    gap: float

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self))


@dataclass(frozen=True, eq=False, kw_only=True)
class SmoStep(SmoState):
    """One step, and where it leaves SMO.

    Attributes:
        pair: the rows (i, j), counted from 0.
        errors: Eᵢ and Eⱼ before the step, with E = f(x) − y.
        eta: Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ. Some books use its negative.
        L, H: the range of αⱼ that keeps both multipliers in their boxes.
        unclipped: αⱼ + yⱼ(Eᵢ − Eⱼ)/η. If η = 0 it is infinite, or αⱼ if the dual is flat.
        clipped: whether that lay outside [L, H].
    """

    pair: tuple[int, int]
    errors: tuple[Real, Real]
    eta: Real
    L: Real
    H: Real
    unclipped: Real
    clipped: bool


class Data(NamedTuple):
    """A problem in one kind of arithmetic."""

    problem: Classification
    K: Array
    y: Array
    costs: Array

    def errors(self, alpha: Array, b: Real) -> Array:
        used = np.flatnonzero(alpha)
        return self.K[:, used] @ (alpha * self.y)[used] + b - self.y

    def bounds(self, alpha: Array) -> dict[str, Any]:
        found = assess(Solution(self.problem, alpha=alpha).with_best_offsets().answer, 1e-9)
        return {"primal": found.upper, "dual": found.lower, "gap": found.gap}


def most_violating_pair(data: Data, alpha: Array) -> tuple[int, int] | None:
    """The least E among rows whose αy can rise, and the greatest among those where it can fall.

    α is optimal exactly when the first is not below the second. Then there is no pair.
    """
    errors, below_top, above_zero = data.errors(alpha, 0), alpha < data.costs, alpha > 0
    can_rise = np.flatnonzero(np.where(data.y > 0, below_top, above_zero))
    can_fall = np.flatnonzero(np.where(data.y > 0, above_zero, below_top))
    i, j = can_rise[np.argmin(errors[can_rise])], can_fall[np.argmax(errors[can_fall])]
    return (int(i), int(j)) if errors[i] < errors[j] else None


def take_step(data: Data, alpha: Array, b: Real, i: int, j: int) -> SmoStep:
    K, y, costs = data.K, data.y, data.costs
    errors, is_exact = data.errors(alpha, b), alpha.dtype == object
    zero = Fraction(0) if is_exact else 0.0
    if y[i] == y[j]:
        total = alpha[i] + alpha[j]
        low, high = max(zero, total - costs[i]), min(costs[j], total)
    else:
        difference = alpha[j] - alpha[i]
        low, high = max(zero, difference), min(costs[j], costs[i] + difference)
    eta, slope = max(zero, K[i, i] + K[j, j] - 2 * K[i, j]), y[j] * (errors[i] - errors[j])
    if eta:
        unclipped = alpha[j] + slope / eta
    elif y[i] != y[j]:  # The points coincide, and the dual rises along a straight line.
        unclipped = np.inf
    else:  # The points coincide, and the dual is flat.
        unclipped = alpha[j]
    new = alpha.copy()
    new[j] = min(max(unclipped, low), high)
    if not new[j] < np.inf:
        raise InputError(f"Rows {i} and {j} are too close for float64 to find a margin between.")
    new[i] = alpha[i] + y[i] * y[j] * (alpha[j] - new[j])
    # Rounding must not leave a multiplier just off its bound, where it would count as free.
    noise = 0 if is_exact else 4 * UNIT * max(alpha[i], alpha[j], new[i], new[j])
    for row in (i, j):
        if new[row] <= noise:
            new[row] = zero
        elif new[row] >= costs[row] - noise:
            new[row] = costs[row]
    # The b that would put each of the two rows on the margin. Only a free row has to be there.
    intercepts = y[[i, j]] - K[[i, j]] @ (new * y)
    is_free = [0 < new[row] < costs[row] for row in (i, j)]
    return SmoStep(
        pair=(i, j),
        errors=(errors[i], errors[j]),
        eta=eta,
        L=low,
        H=high,
        unclipped=unclipped,
        clipped=not low <= unclipped <= high,
        alpha=locked(new),
        b=intercepts[np.argmax(is_free)] if any(is_free) else intercepts.sum() / 2,
        **data.bounds(new),
    )
