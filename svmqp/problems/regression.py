"""Support vector regression: S = [I; −I], r = [y; −y] − ε, B = [1; −1] and g = 0."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from svmqp._numerics.compensated import split_sum
from svmqp._numerics.inputs import checked, checked_vector, scalar, to_float
from svmqp._numerics.rounding import warned_of
from svmqp._numerics.types import Array, Real
from svmqp.errors import InputError
from svmqp.problems.losses import HINGE, SQUARED_HINGE, Loss, checked_loss, loss_named
from svmqp.problems.points import LINEAR
from svmqp.problems.problem import Problem
from svmqp.problems.standard_form import StandardForm, column, one_entry_per_row
from svmqp.problems.weights import row_weights
from svmqp.problems.wording import TubePosition, Wording

REGRESSION_LOSSES = {"epsilon-insensitive": HINGE, "squared-epsilon-insensitive": SQUARED_HINGE}
LARGEST_TARGET = 1e50


class Tube(Problem):
    """A regression with two constraints for each row: one for each side of a tube around f."""

    _given_y: Array
    _rounded: tuple[str, ...]
    wording = Wording(
        matrices=r"S = [I; -I], \quad r = [y; -y] - \varepsilon",
        offset_matrices=r"B = [1; -1], \quad \beta = b, \quad g = 0",
        coefficient="(alpha - alpha*)",
        surplus="eps -+ (y - f)",
        positions=tuple(TubePosition),
        width="tube width",
        if_w_is_zero="the model is the constant b",
    )

    def _set_targets(self, y: Any, C: Any, sample_weight: Any, epsilon: Real = 0) -> None:
        given = checked_vector(y, "y", self.n_samples)
        targets = given.values
        if np.abs(targets).max() > LARGEST_TARGET:
            raise InputError(f"y passes 1e50 at row {np.abs(targets).argmax()}. Scale it down.")
        rounded = warned_of(y=given.is_rounded, epsilon=epsilon != to_float(epsilon))
        self._set(
            y=targets, _given_y=given.as_given if given.is_rounded else targets, _rounded=rounded
        )
        self._set_costs(C, row_weights(sample_weight, self.n_samples))

    def arguments(self) -> dict[str, Any]:
        return {"y": self._given_y} | self.exact_weights.arguments()

    def _both_sides(self) -> dict[str, Any]:
        """The part of the standard form that every tube has."""
        n = self.n_samples
        rows = np.tile(np.arange(n), 2)
        return {
            "points": self.points,
            "S": one_entry_per_row(np.repeat([1.0, -1.0], n), rows, n),
            "exact_costs": self.exact_costs.take(rows),
            "per_row": 2,
            "order": "F",
            "rounded": self._rounded,
        }

    def respelled(self, parts: dict[str, Any]) -> dict[str, Any]:
        """α may be given as the signed α − α*."""
        if "alpha" in parts:
            signed = checked(parts["alpha"], "alpha").values
            if signed.size == self.n_samples:
                return parts | {"alpha": np.maximum(np.outer(signed, [1, -1]), 0)}
        return parts

    def margin_level(self, offsets: Mapping[str, Any]) -> Real:
        return 0.0


class Regression(Tube):
    """Minimise ½‖w‖² + ΣCᵢ·max(0, |yᵢ − f(xᵢ)| − ε), with f(x) = w·φ(x) + b.

    Each row has two constraints, yᵢ − f ≤ ε + ξᵢ and f − yᵢ ≤ ε + ξᵢ*. So α and ξ have two columns,
    and the coefficients are αᵢ − αᵢ*. A row's margin is ε − |yᵢ − f(xᵢ)|, its room inside the tube.
    `loss="squared-epsilon-insensitive"` squares each row's loss, and a `Loss` is applied to ξ and
    to ξ*. The other arguments are as for `Classification`.
    """

    epsilon: float
    _given_epsilon: Real

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        C: Any = 1.0,
        epsilon: Any = 0.1,
        kernel: Any = LINEAR,
        loss: str | Loss = "epsilon-insensitive",
        intercept: str = "free",
        intercept_scaling: float = 1.0,
        sample_weight: Any = None,
    ) -> None:
        self._set(loss=checked_loss(loss, REGRESSION_LOSSES))
        super().__init__(X, kernel, intercept, intercept_scaling)
        width = to_float(given := scalar(epsilon, "epsilon"))
        if not 0 <= width <= LARGEST_TARGET:
            raise InputError(f"epsilon must be 0 or positive (up to 1e50), but it is {width:g}.")
        self._set(epsilon=width, _given_epsilon=width if width == given else given)
        self._set_targets(y, C, sample_weight, given)

    def arguments(self) -> dict[str, Any]:
        return self._arguments_with_C() | {"epsilon": self._given_epsilon} | super().arguments()

    @cached_property
    def form(self) -> StandardForm:
        r, r_low = split_sum(np.append(self.y, -self.y), -self.epsilon)
        return StandardForm(
            r=r,
            r_low=r_low,
            loss=loss_named(self.loss, REGRESSION_LOSSES),
            **self._both_sides(),
            **self._intercept_terms(column(np.repeat([1.0, -1.0], self.n_samples))),
        )

    def width(self, offsets: Mapping[str, Any], length: float) -> float:
        return 2 * self.epsilon

    def _summary(self) -> list[str]:
        loss = [] if self.loss == "epsilon-insensitive" else [f"loss={self.loss}"]
        return [f"epsilon={self.epsilon:g}", *super()._summary(), *loss]
