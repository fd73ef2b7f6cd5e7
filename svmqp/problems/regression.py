"""Support vector regression."""

from functools import cached_property
from typing import Any

import numpy as np

from svmqp._numerics.compensated import Sums, dot, sum_of, total
from svmqp._numerics.inputs import checked_vector, scalar, to_float
from svmqp._numerics.interval import Interval
from svmqp._numerics.types import Array, Real
from svmqp.errors import InputError
from svmqp.problems.frozen import locked
from svmqp.problems.labels import checked_sample_weight
from svmqp.problems.losses import HINGE, LOSSES, chosen
from svmqp.problems.problem import LINEAR, Intercept, Problem

REGRESSION_LOSSES = {
    "epsilon-insensitive": HINGE,
    "squared-epsilon-insensitive": LOSSES["squared-hinge"],
}
_SIDES = np.array([1.0, -1.0])
_LARGEST_TARGET = 1e50


class Regression(Problem):
    """Minimise ½‖w‖² + ΣCᵢ·max(0, |yᵢ − f(xᵢ)| − ε), with f(x) = w·φ(x) + b.

    Each row has two constraints, yᵢ − f ≤ ε + ξᵢ and f − yᵢ ≤ ε + ξᵢ*. So α and ξ have two columns,
    and the coefficients are αᵢ − αᵢ*. A row's margin is ε − |yᵢ − f(xᵢ)|, its room inside the tube.
    y and ε are taken as floats. `loss="squared-epsilon-insensitive"` squares each row's loss. The
    other arguments are as for `Classification`.
    """

    epsilon: float

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        C: Any = 1.0,
        epsilon: Any = 0.1,
        kernel: Any = LINEAR,
        loss: str = "epsilon-insensitive",
        intercept: str = "free",
        intercept_scaling: float = 1.0,
        sample_weight: Any = None,
    ) -> None:
        name = chosen(loss, "loss", REGRESSION_LOSSES)
        self._set(loss=name, _loss=REGRESSION_LOSSES[name])
        self._set_points(X, kernel, intercept, intercept_scaling)
        targets = checked_vector(y, "y", self.n_samples).values
        width = to_float(scalar(epsilon, "epsilon"))
        if not 0 <= width <= _LARGEST_TARGET:
            raise InputError(f"epsilon must be 0 or positive (up to 1e50), but it is {width:g}.")
        if np.abs(targets).max() > _LARGEST_TARGET:
            raise InputError(f"y passes 1e50 at row {np.abs(targets).argmax()}. Scale it down.")
        given = checked_sample_weight(sample_weight, self.n_samples)
        weights = np.ones(self.n_samples) if given is None else given.values
        if not weights.any():
            raise InputError("Every sample_weight is zero, so no row is left.")
        self._set(y=targets, epsilon=width, weights=weights)
        self._set_C(C)

    @property
    def _signs(self) -> Array:
        return np.tile(_SIDES, (self.n_samples, 1))

    @property
    def _needed(self) -> Array:
        return np.outer(self.y, _SIDES) - self.epsilon

    @cached_property
    def _piece_costs(self) -> Array:
        return locked(np.column_stack([self.costs, self.costs]))

    @cached_property
    def _centre(self) -> float:
        """What a free intercept takes off y at no cost."""
        return float(np.median(self.y[self.counted])) if self.intercept is Intercept.FREE else 0.0

    @cached_property
    def _unit(self) -> float:  # type: ignore[override]
        spread = float(np.abs(self.y[self.counted] - self._centre).mean())
        return max(spread or self.epsilon or abs(self._centre) or 1.0, 1e-50)

    def _coefficients(self, alpha: Array) -> Array:
        return alpha[:, 0] - alpha[:, 1]

    def _reward(self, alpha: Array) -> Interval:
        return dot(self._coefficients(alpha), self.y) - total(alpha) * Interval.point(self.epsilon)

    def _excess(self, scores: Sums, b: Real, rho: Real) -> tuple[Array, Array]:
        high, low, error = (part[:, np.newaxis] for part in scores)
        excess, rounding = sum_of(low, high, b, -self.y[:, np.newaxis], _SIDES * self.epsilon)
        return _SIDES * excess, 1.01 * error + rounding

    def _margins(self, values: Array) -> Array:
        return self.epsilon - np.abs(self.y - values)

    def _decide(self, values: Array) -> Array:
        return values

    def _settings(self) -> dict[str, Any]:
        loss = {"loss": self.loss} if self._loss.is_smooth else {}
        return {"epsilon": f"{self.epsilon:g}"} | super()._settings() | loss
