"""Several classes in one problem, with one output for each class.

Row i has a constraint for each class k. It asks f_y(xᵢ) − fₖ(xᵢ) ≥ 1 − ξ, so its rows of S and B
have +1 for the row's own class y and −1 for k. For k = y it is an empty placeholder.
"""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array, Matrix
from svmqp.problems.classification import Classification
from svmqp.problems.labels import checked_classes, listed
from svmqp.problems.losses import HINGE, Loss, checked_loss, loss_named
from svmqp.problems.points import LINEAR
from svmqp.problems.problem import Problem
from svmqp.problems.standard_form import StandardForm
from svmqp.problems.weights import labelled_weights
from svmqp.problems.wording import Wording

MULTICLASS_LOSSES = {"weston-watkins": HINGE, "crammer-singer": HINGE}


class Multiclass(Problem):
    """Minimise ½Σₖ‖wₖ‖² + ΣCᵢ·lossᵢ, with one function fₖ(x) = wₖ·φ(x) + bₖ for each class.

    Each wrong class k has the hinge max(0, 1 + fₖ(xᵢ) − f_yᵢ(xᵢ)). "weston-watkins" sums a row's
    hinges, and "crammer-singer" takes the largest. A `Loss` takes the hinge's place in the sum. The
    other arguments are as for `Classification`.

    α has a column for each class, with 0 at the row's own. So has ξ, except that Crammer–Singer has
    one slack a row. A row's margin is its own class's lead over the best of the others.

    Attributes:
        classes: the labels, in sorted order.
        y: each row's place in `classes`.
    """

    classes: Array
    wording = Wording(
        matrices=r"S \text{ has a row } e_i \otimes (e_{y_i} - e_k) \text{ for each } i "
        r"\text{ and each class } k \ne y_i, \quad r = 1",
        offset_matrices=r"B \text{ has the rows } e_{y_i} - e_k, \quad \beta = b, \quad g = 0",
        coefficient="c",
    )

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        C: Any = 1.0,
        kernel: Any = LINEAR,
        loss: str | Loss = "weston-watkins",
        intercept: str = "free",
        intercept_scaling: float = 1.0,
        sample_weight: Any = None,
        class_weight: Any = None,
    ) -> None:
        self._set(loss=checked_loss(loss, MULTICLASS_LOSSES))
        super().__init__(X, kernel, intercept, intercept_scaling)
        classes, members = checked_classes(y, self.n_samples)
        self._set(y=members, classes=classes)
        self._set_costs(C, labelled_weights(classes, members, sample_weight, class_weight))

    def arguments(self) -> dict[str, Any]:
        weights = self.exact_weights.arguments(self.classes)
        return {**self._arguments_with_C(), "y": self.classes[self.y], **weights}

    @cached_property
    def form(self) -> StandardForm:
        n, classes = self.n_samples, len(self.classes)
        rows, others = np.divmod(np.arange(n * classes), classes)
        own = self.y[rows]

        def differences(plus: Array, minus: Array, width: int) -> Matrix:
            units = sparse.identity(width, format="csr")
            return units[plus] - units[minus]

        return StandardForm(
            points=self.points,
            S=differences(rows * classes + own, rows * classes + others, n * classes),
            r=1.0 * (own != others),
            exact_costs=self.exact_costs.take(rows, own != others),
            loss=loss_named(self.loss, MULTICLASS_LOSSES),
            per_row=classes,
            shares_slack=self.loss == "crammer-singer",
            **self._intercept_terms(differences(own, others, classes)),
        )

    def with_loss(self, loss: str | Loss) -> Self:
        """The same data, kernel, weights and C with another loss."""
        return self.replaced(loss=loss)

    def binary(self, rows: Array, positive: int) -> Classification:
        """The hinge problem of one class (+1) against the others, on these rows. :meta private:"""
        settings = self._arguments_with_C()
        settings.update(loss="hinge", sample_weight=self.weights[rows])
        y = np.where(self.y[rows] == positive, 1, -1)
        return Classification(self.points.take(rows), y, **settings)

    def decide(self, values: Array) -> Array:
        return self.classes[values.argmax(axis=1)]

    def _summary(self) -> list[str]:
        classes = f"{len(self.classes)} classes ({listed(self.classes, 4)})"
        return [classes, *super()._summary(), f"loss={self.loss}"]
