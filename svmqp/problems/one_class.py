"""The one-class SVM: S = I, r = 0, c = 1, β = ρ, B = −1 and g = −νn."""

from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np

from svmqp._numerics.inputs import scalar
from svmqp._numerics.types import Array, Real
from svmqp.errors import InputError
from svmqp.problems.answer import Answer
from svmqp.problems.nu import NuReport, checked_nu, report_on_nu
from svmqp.problems.points import LINEAR
from svmqp.problems.problem import Problem
from svmqp.problems.standard_form import StandardForm, column, one_entry_per_row
from svmqp.problems.weights import row_weights
from svmqp.problems.wording import RegionPosition, Wording


class OneClass(Problem):
    """Minimise ½‖w‖² − νnρ + Σξᵢ subject to w·φ(xᵢ) ≥ ρ − ξᵢ and ξᵢ ≥ 0.

    It finds a region that holds most of the points, and needs no labels. The decision function is
    w·φ(x) − ρ, as in scikit-learn's `OneClassSVM`, so a solution's b is −ρ. `predict` gives +1
    inside the region and −1 outside. At most the share ν of the rows lie outside, and at least that
    share are support vectors. With weights, n is their sum. A row's margin is w·φ(xᵢ).
    """

    nu: float
    _given_nu: Real
    loss = "hinge"
    wording = Wording(
        matrices=r"S = I, \quad r = 0",
        offset_matrices=r"B = -1, \quad \beta = \rho, \quad g = -\nu \sum_j c_j",
        coefficient="alpha",
        surplus="m - rho",
        equalities={"rho": "sum(alpha) = nu n"},
        positions=tuple(RegionPosition),
        width="distance from 0",
        if_optimum_is_zero="The origin of feature space lies among the points, as checked in exact "
        "arithmetic. Use an RBF kernel.",
    )

    def __init__(
        self, X: Any, *, nu: Any = 0.5, kernel: Any = LINEAR, sample_weight: Any = None
    ) -> None:
        super().__init__(X, kernel)
        self._set(_given_nu=(nu := checked_nu(nu)), nu=float(nu))
        self._set_costs(1, row_weights(sample_weight, self.n_samples))

    def arguments(self) -> dict[str, Any]:
        return {"nu": self._given_nu, **self.exact_weights.arguments()}

    @cached_property
    def form(self) -> StandardForm:
        n = self.n_samples
        return StandardForm(
            points=self.points,
            S=one_entry_per_row(np.ones(n), np.arange(n), n),
            r=np.zeros(n),
            exact_costs=self.exact_costs,
            B=column(-np.ones(n)),
            exact_g=(-Fraction(self._given_nu) * self.exact_costs.exact_total(),),
        )

    @property
    def offset_shapes(self) -> Mapping[str, tuple[int, ...]]:
        return {"rho": ()}

    def respelled(self, parts: dict[str, Any]) -> dict[str, Any]:
        """ρ may be given as b = −ρ."""
        if "b" in parts:
            rho = -scalar(parts.pop("b"), "b")
            if scalar(parts.setdefault("rho", rho), "rho") != rho:
                raise InputError("For OneClass, b is -rho. Give only one of them.")
        return parts

    def bias(self, offsets: Mapping[str, Any]) -> Any:
        return 0 - offsets["rho"]

    def decide(self, values: Array) -> Array:
        return np.where(values > 0, 1, -1)

    def width(self, offsets: Mapping[str, Any], length: float) -> float:
        return super().width(offsets, length) / 2

    def nu_report(
        self, answer: Answer, is_error: Array, is_support: Array, has_optimal_w: bool
    ) -> NuReport:
        return report_on_nu(self.nu, answer.offsets.item(), self.weights, is_error, is_support)

    def with_nu(self, nu: Any) -> Self:
        """The same data, kernel and weights with another ν."""
        return self.replaced(nu=nu)

    def _summary(self) -> list[str]:
        return [f"nu={self.nu:g}", f"kernel={self.kernel}"]
