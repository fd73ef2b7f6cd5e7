"""ν-regression: S = [I; −I], r = [y; −y], β = (b, ε), B = [1, 1; −1, 1] and g = (0, Cnν)."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array, Real
from svmqp.problems.answer import Answer
from svmqp.problems.nu import NuReport, checked_nu, report_on_nu
from svmqp.problems.points import LINEAR
from svmqp.problems.regression import Tube
from svmqp.problems.standard_form import StandardForm


class NuRegression(Tube):
    """ν-SVR: minimise ½‖w‖² + C(nνε + Σmax(0, |yᵢ − f(xᵢ)| − ε)) over w, b and ε.

    It is `Regression` with a tube that finds its own width, which is the solution's `epsilon`. At
    most the share ν of the rows lie outside the tube, and at least that share are support vectors.
    With weights, n is their sum. C and ν mean what they do in scikit-learn's `NuSVR`.
    """

    nu: float
    _given_nu: Real
    loss = "epsilon-insensitive"
    wording = replace(
        Tube.wording,
        matrices=r"S = [I; -I], \quad r = [y; -y]",
        offset_matrices=r"B = [1, 1; -1, 1], \quad \beta = (b, \varepsilon), "
        r"\quad g = (0, \nu \sum_j c_j / 2)",
        equalities={"epsilon": "sum(alpha + alpha*) = C n nu"},
    )

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        C: Any = 1.0,
        nu: Any = 0.5,
        kernel: Any = LINEAR,
        sample_weight: Any = None,
    ) -> None:
        super().__init__(X, kernel)
        self._set(_given_nu=(nu := checked_nu(nu)), nu=float(nu))
        self._set_targets(y, C, sample_weight)

    def arguments(self) -> dict[str, Any]:
        return {"C": self.exact_C, "nu": self._given_nu} | super().arguments()

    @cached_property
    def form(self) -> StandardForm:
        return StandardForm(
            r=np.append(self.y, -self.y),
            B=sparse.csr_matrix(np.repeat([[1.0, 1.0], [-1.0, 1.0]], self.n_samples, axis=0)),
            exact_g=(0, Fraction(self._given_nu) * self.exact_costs.exact_total()),
            **self._both_sides(),
        )

    @property
    def offset_shapes(self) -> Mapping[str, tuple[int, ...]]:
        return {"b": (), "epsilon": ()}

    def respelled(self, parts: dict[str, Any]) -> dict[str, Any]:
        """The signed α − α* hides what both sides have, which makes up Σ(α + α*) = Cnν."""
        plain = super().respelled(parts)
        if plain.get("alpha") is not parts.get("alpha"):
            alpha, wanted = plain["alpha"], self.form.g[1]
            room = np.maximum(self.costs - alpha.max(axis=1), 0)
            if (missing := wanted - alpha.sum()) > 1e-12 * wanted and room.any():
                alpha += (room * min(1, missing / 2 / room.sum()))[:, np.newaxis]
        return plain

    def width(self, offsets: Mapping[str, Any], length: float) -> float:
        return float(2 * offsets["epsilon"])

    def nu_report(
        self, answer: Answer, is_error: Array, is_support: Array, has_optimal_w: bool
    ) -> NuReport:
        epsilon = self.named_offsets(answer.offsets)["epsilon"]
        return report_on_nu(self.nu, epsilon, self.weights, is_error, is_support)

    def with_nu(self, nu: Any) -> Self:
        """The same data, kernel, weights and C with another ν."""
        return self.replaced(nu=nu)

    def _summary(self) -> list[str]:
        return [f"nu={self.nu:g}", *super()._summary()]
