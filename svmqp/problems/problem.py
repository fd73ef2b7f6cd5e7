"""What all problems share.

Each is  min ½‖w‖² + ΣC·loss(ξ)  over *pieces*: constraints "margin ≥ needed − ξ", each with its own
multiplier α. Binary classification has one piece a row, regression two (a side of the tube each),
and a multiclass problem one for each class. Arrays over the pieces have the shape (rows,) or
(rows, pieces a row). A piece's *excess* is margin − needed.
"""

import math
from enum import StrEnum
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from svmqp._display.tables import number, plain
from svmqp._numerics.compensated import Sums, total
from svmqp._numerics.inputs import Numbers, checked_points, dense, positive, scalar, to_float
from svmqp._numerics.interval import UNIT, Interval
from svmqp._numerics.types import Array, Real
from svmqp.errors import InputError, TooLargeError
from svmqp.kernels.base import Kernel, Precomputed
from svmqp.kernels.families import gram_of
from svmqp.kernels.functions import Linear, Polynomial
from svmqp.kernels.gram import Gram, centred
from svmqp.kernels.matrices import Factor, factor
from svmqp.problems.frozen import Frozen, locked
from svmqp.problems.losses import HINGE, Loss, chosen
from svmqp.problems.points import LARGEST, checked_for

LINEAR = Linear()
MOST_FACTORED_ROWS = 5000
_INTERCEPT_SPELLINGS = {
    "none": "absent",
    "false": "absent",
    "true": "free",
    "penalized": "penalised",
}


class Intercept(StrEnum):
    FREE = "free"
    ABSENT = "absent"  # b = 0
    PENALISED = "penalised"  # The objective has ½(b/intercept_scaling)², as in LIBLINEAR.


class Terms(NamedTuple):
    """The pieces' signs and costs in one kind of arithmetic, and its relative error."""

    y: Array
    costs: Array
    unit: Real


class Problem(Frozen):
    """The base of the problems. The data are checked and copied.

    Attributes:
        X: the points as float64, dense or CSR; or a tuple of objects, for a kernel on objects.
        weights: class weight × sample weight for each row.
        costs: Cᵢ = C × weight for each row. It is 0 for a zero weight, even when C is infinite.
    """

    X: Any
    y: Array
    C: float
    kernel: Kernel
    loss: str
    intercept: Intercept
    intercept_scaling: float
    weights: Array
    costs: Array
    feature_names: tuple[str, ...] | None
    data: Numbers
    _kernel: Kernel  # The one that goes with `data`.
    _exact_C: Real

    _loss: Loss = HINGE
    _outputs: tuple[int, ...] = ()  # The shape of b.
    _shares_slack = False  # Whether a row's pieces have one ξ between them.
    _unit = 1.0  # The natural unit of the excess.
    _objective_range: ClassVar[Interval] = Interval(0, math.inf)

    def _set_points(self, X: Any, kernel: Any, intercept: Any, intercept_scaling: Any) -> None:
        name = _INTERCEPT_SPELLINGS.get(str(intercept).casefold(), intercept)
        mode = Intercept(chosen(name, "intercept", [mode.value for mode in Intercept]))
        scaling = positive(intercept_scaling, "intercept_scaling")
        if scaling != 1 and not (mode is Intercept.PENALISED and 1e-30 <= scaling <= 1e30):
            raise InputError(
                'intercept_scaling goes with intercept="penalised", and lies from 1e-30 to 1e30.'
            )
        points = checked_for(kernel, X)
        self._set(
            X=points.X,
            kernel=points.kernel,
            data=points.data,
            _kernel=points.working_kernel,
            intercept=mode,
            intercept_scaling=scaling,
            feature_names=tuple(map(str, X.columns)) if hasattr(X, "columns") else None,
        )

    def _set_C(self, C: Any) -> None:
        exact = scalar(C, "C")
        hint = " C=math.inf is the hard margin." * self.is_standard
        if not exact > 0:
            raise InputError(f"C must be positive, but it is {number(exact)}.{hint}")
        if exact == math.inf and not self.is_standard:
            raise InputError(
                "C must be finite here. The hard margin is for two classes, with the hinge loss "
                "and a free intercept."
            )
        costs, counts = np.zeros(self.n_samples), self.weights > 0
        with np.errstate(over="ignore"):
            costs[counts] = to_float(exact) * self.weights[counts]
        low, high = costs[counts].min(), costs.max()
        if exact != math.inf and not 1 / LARGEST <= low <= high <= LARGEST:
            raise InputError(
                f"C times each non-zero weight must lie between {1 / LARGEST:g} and {LARGEST:g}, "
                f"but they run from {low:g} to {high:g}.{hint}"
            )
        self._set(C=to_float(exact), costs=costs, _exact_C=exact)

    def _copy(self, kind: Any = None, *, keeps_gram: bool = True, **changes: Any) -> Any:
        """The same points under other settings. What is cached is dropped, bar the kernel's."""
        kept = {"gram", "_factor", "is_exactly_convex"} if keeps_gram else set()
        other = object.__new__(kind or type(self))
        for name, value in vars(self).items():
            if name in kept or not isinstance(getattr(type(self), name, None), cached_property):
                other._set(**{name: value})
        other._set(**changes)
        return other

    def with_C(self, C: Any) -> Self:
        """The same data, kernel and weights with another C."""
        other: Self = self._copy()
        other._set_C(C)
        return other

    def _with_points(self, X: Array, C: float) -> Self:
        """The same linear problem on other coordinates."""
        other: Self = self._copy(keeps_gram=False, X=X, data=Numbers(X), feature_names=None)
        Problem._set_C(other, C)
        return other

    @property
    def n_samples(self) -> int:
        return int(self.data.values.shape[0])

    @property
    def n_features(self) -> int:
        """The columns of X, or 0 for objects."""
        return 0 if isinstance(self.X, tuple) else int(self.X.shape[1])

    @property
    def is_standard(self) -> bool:
        """Whether it is the SVM of the textbooks: two classes, the hinge loss, a free intercept."""
        return False

    @property
    def is_hard_margin(self) -> bool:
        return math.isinf(self.C)

    @property
    def is_linear(self) -> bool:
        return isinstance(self.kernel, Linear)

    @property
    def is_rational(self) -> bool:
        """Whether the kernel's values are fractions, so that exact arithmetic applies."""
        return isinstance(self._kernel, Linear | Polynomial | Precomputed)

    @cached_property
    def is_exactly_convex(self) -> bool:
        """False for a stored matrix that is positive semidefinite only up to rounding."""
        from svmqp._numerics.rational import is_positive_semidefinite

        return self._kernel != Precomputed() or is_positive_semidefinite(self.data.exact())

    @cached_property
    def counted(self) -> Array:
        """The numbers of the rows whose weight is not zero."""
        return locked(np.flatnonzero(self.weights))

    @cached_property
    def gram(self) -> Gram:
        """The Gram matrix, computed on demand."""
        return gram_of(self._kernel, self.data.values)

    @cached_property
    def centred_gram(self) -> Gram:
        """A better conditioned matrix with the same dual: a free b cancels any shift of φ."""
        if self.is_linear and self.intercept is Intercept.FREE:
            return gram_of(self._kernel, centred(self.X))
        return self.gram

    @cached_property
    def _factor(self) -> Factor:
        if self.n_samples > MOST_FACTORED_ROWS:
            raise TooLargeError(
                f"This route factors the Gram matrix, and {self.n_samples:,} rows are past its "
                f"limit of {MOST_FACTORED_ROWS:,}."
            )
        return factor(self.gram.square(np.arange(self.n_samples)))

    @property
    def _bias_variance(self) -> float:
        """s² in the penalty b²/(2s²) on an intercept that is not free. An absent one has s = 0."""
        return self.intercept_scaling**2 if self.intercept is Intercept.PENALISED else 0.0

    @property
    def _given_y(self) -> Array:
        """Each row's label, or for regression its target."""
        classes = getattr(self, "classes", None)
        return self.y if classes is None else classes[self.y.clip(0).astype(int)]

    @property
    def _signs(self) -> Array:
        """Each piece's margin is this times f(x). Not for several outputs."""
        return self.y

    @property
    def _needed(self) -> Array:
        return np.ones(self.n_samples)

    @property
    def _piece_costs(self) -> Array:
        return self.costs

    def terms(self, exact: bool) -> Terms:
        """Only a standard problem has exact ones."""
        return Terms(self._signs, self._piece_costs, UNIT)

    def _slack_costs(self, exact: bool = False) -> Array:
        return self.costs if self._shares_slack else self.terms(exact).costs

    def _coefficients(self, alpha: Array) -> Array:
        """c in v = Σcᵢφ(xᵢ)."""
        return alpha * self.terms(alpha.dtype == object).y

    def _reward(self, alpha: Array) -> Interval:
        """The dual's linear term, Σα·needed."""
        return total(alpha)

    def _excess(self, scores: Sums, b: Any, rho: Real) -> tuple[Array, Array]:
        """Each piece's excess and its error. C magnifies that, so nothing is rounded early."""
        raise NotImplementedError

    def _margins(self, values: Array) -> Array:
        """Each row's margin, from f(x)."""
        return self.terms(values.dtype == object).y * values

    def _decide(self, values: Array) -> Array:
        """The predictions, from f(x)."""
        raise NotImplementedError

    def _new_points(self, X: Any) -> Numbers:
        """New points in the form of `data`."""
        names = self.feature_names
        if names and hasattr(X, "columns") and tuple(map(str, X.columns)) != names:
            raise InputError(f"X must have the problem's columns in the same order: {names}.")
        if not self.kernel.is_tiled:
            return Numbers(self.kernel._finite_values(self.kernel._checked(X, "X"), self.X))
        points = checked_points(X)
        if points.values.shape[1] != self.n_features:
            raise InputError(
                f"X has {points.values.shape[1]} columns, but the problem has {self.n_features}."
            )
        return Numbers(dense(points.values), points.given) if self._is_stored else points

    @property
    def _is_stored(self) -> bool:
        return isinstance(self._kernel, Precomputed)

    def _settings(self) -> dict[str, Any]:
        """The arguments that `repr` shows."""
        settings: dict[str, Any] = {"C": f"{self.C:g}", "kernel": self.kernel}
        if self.intercept is not Intercept.FREE:
            settings["intercept"] = self.intercept.value
        if self.intercept_scaling != 1:
            settings["intercept_scaling"] = f"{self.intercept_scaling:g}"
        return settings

    def _about_y(self) -> list[str]:
        return []

    def to_dict(self) -> dict[str, Any]:
        """The problem's shape and settings, without the data. C is None for the hard margin."""
        optional = [name for name in ("classes", "epsilon", "nu") if hasattr(self, name)]
        names = ("C", "loss", "intercept", "intercept_scaling", *optional)
        return {
            "kind": type(self).__name__,
            "rows": self.n_samples,
            "features": self.n_features,
            "kernel": self.kernel.to_dict(),
            **{name: plain(getattr(self, name)) for name in names},
        }

    def __repr__(self) -> str:
        shape = f"{self.n_samples} " + (f"x {self.n_features}" if self.n_features else "objects")
        settings = (f"{name}={value}" for name, value in self._settings().items())
        return f"{type(self).__name__}({', '.join([shape, *self._about_y(), *settings])})"
