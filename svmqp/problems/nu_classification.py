"""ν-SVC: S = diag(y), r = 0, c = 1/n, β = (b, ρ), B = [y, −1] and g = (0, −ν)."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array, Real
from svmqp.problems.answer import Answer
from svmqp.problems.classification import Binary, Classification
from svmqp.problems.nu import NuReport, checked_nu, report_on_nu
from svmqp.problems.points import LINEAR
from svmqp.problems.standard_form import StandardForm, one_entry_per_row
from svmqp.problems.wording import Wording


class NuClassification(Binary):
    """ν-SVC: minimise ½‖w‖² − νρ + (1/n)Σξᵢ subject to mᵢ ≥ ρ − ξᵢ and ξᵢ ≥ 0.

    At the optimum, at most the share ν of the rows lie inside the margin ρ, and at least that share
    are support vectors. With weights, each row counts by its share of their sum, in place of 1/n.

    Attributes:
        nu_limit: the largest ν that has a solution, 2·min(n₊, n₋)/n.
    """

    nu: float
    nu_limit: float
    loss = "hinge"
    wording = Wording(
        matrices=r"S = \mathrm{diag}(y), \quad r = 0",
        offset_matrices=r"B = [y, -1], \quad \beta = (b, \rho), \quad g = (0, -\nu)",
        surplus="m - rho",
        equalities={"rho": "sum(alpha) = nu"},
        if_optimum_is_zero="nu is not above the smallest useful value, as checked in exact "
        "arithmetic, so no equivalent C exists. Raise nu.",
    )
    _given_nu: Real
    _exact_nu: Fraction

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        nu: Any = 0.5,
        kernel: Any = LINEAR,
        sample_weight: Any = None,
        class_weight: Any = None,
    ) -> None:
        super().__init__(X, kernel)
        weights = self._set_labels(y, sample_weight, class_weight)
        totals = [weights.exact_dot(1.0 * (self.y == sign)) for sign in (-1, 1)]
        self._set_costs(1 / sum(totals), weights)
        limit = 2 * min(totals) / sum(totals)
        about_limit = f"2*min(n+, n-)/n = {float(limit):.12g}, twice the smaller class's share"
        nu = checked_nu(nu, float(limit), about_limit)
        self._set(
            nu=float(nu), nu_limit=float(limit), _given_nu=nu, _exact_nu=min(Fraction(nu), limit)
        )

    def arguments(self) -> dict[str, Any]:
        return {"nu": self._given_nu} | super().arguments()

    @cached_property
    def form(self) -> StandardForm:
        n = self.n_samples
        return StandardForm(
            points=self.points,
            S=one_entry_per_row(self.y, np.arange(n), n),
            r=np.zeros(n),
            exact_costs=self.exact_costs,
            B=sparse.csr_matrix(np.column_stack([self.y, -np.ones(n)])),
            exact_g=(0, -self._exact_nu),
        )

    @property
    def offset_shapes(self) -> Mapping[str, tuple[int, ...]]:
        return {"b": (), "rho": ()}

    def nu_report(
        self, answer: Answer, is_error: Array, is_support: Array, has_optimal_w: bool
    ) -> NuReport:
        rho = self.named_offsets(answer.offsets)["rho"]
        report = report_on_nu(self.nu, rho, self.weights, is_error, is_support)
        return replace(report, equivalent_C=self.C / rho) if has_optimal_w and rho > 0 else report

    def with_nu(self, nu: Any) -> Self:
        """The same data, kernel and weights with another ν."""
        return self.replaced(nu=nu)

    def with_C(self, C: Any) -> Any:
        """The C-SVC on the same data, kernel and weights."""
        return Classification(self.points, C=C, **super().arguments())

    def _summary(self) -> list[str]:
        return [self._about_classes(), f"nu={self.nu:g}", f"kernel={self.kernel}"]
