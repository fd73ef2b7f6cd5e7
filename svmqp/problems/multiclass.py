"""Several classes in one problem."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from svmqp._numerics.compensated import Sums, sum_of
from svmqp._numerics.inputs import Numbers
from svmqp._numerics.interval import UNIT
from svmqp._numerics.types import Array, Real
from svmqp.problems.classification import Classification
from svmqp.problems.frozen import locked
from svmqp.problems.labels import checked_classes, listed, row_weights
from svmqp.problems.losses import chosen
from svmqp.problems.problem import LINEAR, Problem, Terms

MULTICLASS_LOSSES = ("weston-watkins", "crammer-singer")


class Multiclass(Problem):
    """Minimise ½Σₖ‖wₖ‖² + ΣCᵢ·lossᵢ, with one function fₖ(x) = wₖ·φ(x) + bₖ for each class.

    Each wrong class k has the hinge max(0, 1 + fₖ(xᵢ) − f_yᵢ(xᵢ)). "weston-watkins" sums a row's
    hinges, and "crammer-singer" takes the largest. The other arguments are as for `Classification`.

    α has a column for each class, with 0 at the row's own. So has ξ, except that Crammer–Singer has
    one slack a row. A row's margin is its own class's lead over the best of the others.

    Attributes:
        classes: the labels, in sorted order.
        y: each row's place in `classes`.
    """

    classes: Array

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        C: Any = 1.0,
        kernel: Any = LINEAR,
        loss: str = "weston-watkins",
        intercept: str = "free",
        intercept_scaling: float = 1.0,
        sample_weight: Any = None,
        class_weight: Any = None,
    ) -> None:
        self._set_loss(loss)
        self._set_points(X, kernel, intercept, intercept_scaling)
        classes, members = checked_classes(y, self.n_samples)
        weights, _, _ = row_weights(classes, members, sample_weight, class_weight)
        self._set(y=members, classes=classes, weights=weights, _outputs=(len(classes),))
        self._set_C(C)

    def _set_loss(self, loss: str) -> None:
        name = chosen(loss, "loss", MULTICLASS_LOSSES)
        self._set(loss=name, _shares_slack=name == "crammer-singer")

    def with_loss(self, loss: str) -> Self:
        """The same data, kernel, weights and C with the other loss."""
        other: Self = self._copy()
        other._set_loss(loss)
        return other

    def _binary(self, rows: Array, positive: int) -> Classification:
        """The hinge problem on these rows, of one class (+1) against the others (−1)."""
        changes = {}
        if len(rows) < self.n_samples:
            index = np.ix_(rows, rows) if self._is_stored else rows
            given = None if self.data.given is None else self.data.given[index]
            data = Numbers(self.data.values[index], given)
            X = tuple(self.X[row] for row in rows) if isinstance(self.X, tuple) else self.X[rows]
            changes = {"data": data, "X": data.values if self.kernel.is_tiled else X}
        other: Classification = self._copy(Classification, keeps_gram=not changes, **changes)
        other._set(_outputs=(), _shares_slack=False)
        other._set_loss("hinge")
        other._set_labels(np.where(self.y[rows] == positive, 1, -1), self.weights[rows], None)
        other._set_C(self._exact_C)
        return other

    @cached_property
    def _is_own(self) -> Array:
        return locked(self.y[:, np.newaxis] == np.arange(len(self.classes)))

    def _own(self, values: Array) -> Array:
        """Each row's entry for its own class, as a column."""
        return np.take_along_axis(values, self.y[:, np.newaxis], axis=1)

    @property
    def _needed(self) -> Array:
        return 1.0 - self._is_own

    @cached_property
    def _piece_costs(self) -> Array:
        return locked(self.costs[:, np.newaxis] * ~self._is_own)

    def terms(self, exact: bool) -> Terms:
        return Terms(np.ones(self._is_own.shape), self._piece_costs, UNIT)

    def _coefficients(self, alpha: Array) -> Array:
        return self._is_own * alpha.sum(axis=1, keepdims=True) - alpha

    def _excess(self, scores: Sums, b: Array, rho: Real) -> tuple[Array, Array]:
        high, low, error = scores
        terms = self._own(high), -high, b[self.y, np.newaxis], -b, -self._needed
        excess, rounding = sum_of(self._own(low) - low, *terms)
        error = error + UNIT * np.abs(low)
        error = 1.01 * (self._own(error) + error) + rounding
        return np.where(self._is_own, 0, excess), np.where(self._is_own, 0, error)

    def _margins(self, values: Array) -> Array:
        return self._own(values)[:, 0] - np.where(self._is_own, -np.inf, values).max(axis=1)

    def _decide(self, values: Array) -> Array:
        return self.classes[values.argmax(axis=1)]

    def _about_y(self) -> list[str]:
        return [f"{len(self.classes)} classes ({listed(self.classes, 4)})"]

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"loss": self.loss}
