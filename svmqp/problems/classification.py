"""Two classes: with a cost C and any loss, or with ν."""

import math
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np

from svmqp._numerics.compensated import Sums, sum_of
from svmqp._numerics.inputs import Numbers, scalar, to_exact, to_float
from svmqp._numerics.interval import UNIT, Interval
from svmqp._numerics.types import Array, Real
from svmqp.errors import InputError
from svmqp.problems.labels import checked_classes, listed, row_weights
from svmqp.problems.losses import HINGE, LOSSES, chosen
from svmqp.problems.problem import LINEAR, Intercept, Problem, Terms


class Binary(Problem):
    """y is −1 or +1 for each row, and `classes` holds the labels for which they stand."""

    classes: Array
    _class_weight: list[Fraction]
    _sample_weight: Numbers | None

    def _set_labels(self, y: Any, sample_weight: Any, class_weight: Any) -> None:
        classes, members = checked_classes(y, self.n_samples)
        if len(classes) > 2:
            raise InputError(
                f"y has {len(classes)} classes ({listed(classes)}), and {type(self).__name__} "
                "needs exactly two. Use Multiclass, or set one against the rest with y == label."
            )
        weights, by_class, by_row = row_weights(classes, members, sample_weight, class_weight)
        self._set(y=2.0 * members - 1, classes=classes, weights=weights)
        self._set(_class_weight=by_class, _sample_weight=by_row)

    def _excess(self, scores: Sums, b: Real, rho: Real) -> tuple[Array, Array]:
        high, low, error = scores
        if high.dtype == object:
            return self.terms(exact=True).y * (high + b) - 1, error
        excess, rounding = sum_of(low, high, b, -rho * self.y)
        return self.y * excess, 1.01 * error + rounding

    def _decide(self, values: Array) -> Array:
        return self.classes[(values > 0).astype(int)]

    def _about_y(self) -> list[str]:
        negative, positive = self.classes.tolist()
        return [f"{positive!r} (+1) against {negative!r} (-1)"]


class Classification(Binary):
    """Minimise ½‖w‖² + ΣCᵢ·loss(mᵢ), with the margins mᵢ = yᵢ(w·φ(xᵢ) + b).

    X may be an array, nested lists, a data frame or a SciPy sparse matrix. y holds any two labels,
    and the later one in sorted order is +1. Cᵢ = C × class weight × sample weight, and
    `C=math.inf` is the hard margin.

    Args:
        loss: "hinge", max(0, 1 − m); "squared-hinge", its square; "least-squares", (1 − m)²; or
            "logistic", log(1 + exp(−m)).
        intercept: "free", "absent", or "penalised" by ½(b/intercept_scaling)².
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        C: Any = 1.0,
        kernel: Any = LINEAR,
        loss: str = "hinge",
        intercept: str = "free",
        intercept_scaling: float = 1.0,
        sample_weight: Any = None,
        class_weight: Any = None,
    ) -> None:
        self._set_loss(loss)
        self._set_points(X, kernel, intercept, intercept_scaling)
        self._set_labels(y, sample_weight, class_weight)
        self._set_C(C)

    def _set_loss(self, loss: str) -> None:
        name = chosen(loss, "loss", LOSSES)
        self._set(loss=name, _loss=LOSSES[name])

    def with_loss(self, loss: str) -> Self:
        """The same data, kernel, weights and C with another loss."""
        other: Self = self._copy()
        other._set_loss(loss)
        other._set_C(self._exact_C)
        return other

    @property
    def is_standard(self) -> bool:
        return self.loss == HINGE.name and self.intercept is Intercept.FREE

    def terms(self, exact: bool) -> Terms:
        return self._exact_terms if exact else super().terms(exact)

    @cached_property
    def _exact_terms(self) -> Terms:
        y = self.y.astype(int).astype(object)
        if self.is_hard_margin:
            return Terms(y, np.array([cost or 0 for cost in self.costs.tolist()], dtype=object), 0)
        weights = self._sample_weight.exact() if self._sample_weight else to_exact(np.ones(len(y)))
        by_class = np.array(self._class_weight, dtype=object)[(self.y > 0).astype(int)]
        return Terms(y, Fraction(self._exact_C) * by_class * weights, 0)

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | ({} if self.loss == HINGE.name else {"loss": self.loss})


class NuClassification(Binary):
    """ν-SVC: minimise ½‖w‖² − νρ + (1/n)Σξᵢ subject to mᵢ ≥ ρ − ξᵢ and ξᵢ ≥ 0.

    At the optimum, at most the share ν of the rows lie inside the margin ρ, and at least that share
    are support vectors. With weights, each row counts by its share of their sum, in place of 1/n.

    Attributes:
        nu_limit: the largest ν that has a solution, 2·min(n₊, n₋)/n.
    """

    nu: float
    nu_limit: float
    loss = HINGE.name
    _objective_range = Interval(-math.inf, 0)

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
        self._set_points(X, kernel, Intercept.FREE, 1)
        self._set_labels(y, sample_weight, class_weight)
        totals = [math.fsum(self.weights[self.y == sign]) for sign in (-1, 1)]
        self._set(nu_limit=2 * min(totals) / sum(totals))
        self._set_C(1 / sum(totals))
        self._set_nu(nu)

    def _set_nu(self, nu: Any) -> None:
        value = to_float(scalar(nu, "nu"))
        if not 1e-12 <= value <= self.nu_limit * (1 + 4 * UNIT):
            raise InputError(
                f"nu = {value:g} is impossible. It must be positive (from 1e-12), and at most "
                f"2*min(n+, n-)/n = {self.nu_limit:.12g}, twice the smaller class's share."
            )
        self._set(nu=min(value, self.nu_limit))

    def with_nu(self, nu: Any) -> Self:
        """The same data, kernel and weights with another ν."""
        other: Self = self._copy()
        other._set_nu(nu)
        return other

    def with_C(self, C: Any) -> Any:
        """The C-SVC on the same data, kernel and weights."""
        other = self._copy(Classification)
        del vars(other)["nu"], vars(other)["nu_limit"]
        other._set_loss(HINGE.name)
        other._set_C(C)
        return other

    @property
    def _needed(self) -> Array:
        return np.zeros(self.n_samples)  # ρ is a variable.

    def _reward(self, alpha: Array) -> Interval:
        return Interval.point(0.0)

    @cached_property
    def _unit(self) -> float:  # type: ignore[override]
        """The size of the scores for a poor α."""
        return self.nu * (float(self.centred_gram.diagonal[self.counted].mean()) or 1.0)

    @cached_property
    def _proofs(self) -> set[str]:
        """What the verifier has proven about this problem, so that it need not do so again."""
        return set()

    def _settings(self) -> dict[str, Any]:
        return {"nu": f"{self.nu:g}", "kernel": self.kernel}

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in super().to_dict().items() if name != "C"}
