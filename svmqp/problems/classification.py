"""The binary classification problem."""

import math
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmqp.arithmetic.inputs import Numbers, checked, scalar, to_exact, to_float
from svmqp.arithmetic.interval import UNIT
from svmqp.arithmetic.types import Array, Matrix, Real
from svmqp.errors import InputError
from svmqp.kernels.functions import RBF, Kernel, Linear, Polynomial, Precomputed
from svmqp.kernels.gram import Gram, centred, gram_of, squared_norms
from svmqp.kernels.matrices import checked_gram
from svmqp.problems.frozen import Frozen, locked
from svmqp.problems.labels import checked_class_weight, checked_labels, checked_sample_weight
from svmqp.tables import number, plain

_LARGEST = 1e100  # For costs and kernel values, so that their products cannot overflow.
_LINEAR = Linear()


class Terms(NamedTuple):
    """A problem's y and Cᵢ in one kind of arithmetic, and the relative error of that kind."""

    y: Array
    costs: Array
    unit: Real


def checked_points(X: Any, name: str = "X") -> Numbers:
    """A matrix with one row per point. Sparse data that are small or full are made dense."""
    data = checked(X, name)
    shape = data.values.shape
    if shape and shape[0] == 0:
        raise InputError(f"{name} has no rows.")
    if len(shape) != 2:
        raise InputError(
            f"{name} must have one row per point and one column per feature, but its shape is "
            f"{shape}. Write one feature as [[1], [2]], and one point as [[1, 2]]."
        )
    if shape[1] == 0:
        raise InputError(f"{name} has no columns (features).")
    if sparse.issparse(data.values) and math.prod(shape) <= max(20_000, 10 * data.values.nnz):
        return Numbers(locked(data.values.toarray()))
    return data


def _check_range(kernel: Kernel, points: Matrix) -> None:
    with np.errstate(over="ignore"):
        sizes = np.abs(points).max(axis=1) if kernel == Precomputed() else squared_norms(points)
        if isinstance(kernel, Polynomial):
            sizes = (float(kernel.gamma) * sizes + float(kernel.coef0)) ** kernel.degree
    if not sizes.max() <= _LARGEST:
        raise InputError(
            f"The kernel's values at row {sizes.argmax()} (counting from 0) pass {_LARGEST:g}, so "
            "the arithmetic would overflow. Scale the features down."
        )


class Classification(Frozen):
    """Minimise ½‖w‖² + ΣCᵢξᵢ subject to yᵢ(w·φ(xᵢ) + b) ≥ 1 − ξᵢ and ξᵢ ≥ 0.

    X may be an array, nested lists, a data frame or a SciPy sparse matrix. y holds any two labels,
    and the later one in sorted order is +1. Cᵢ = C × class weight × sample weight, and
    `C=math.inf` is the hard margin. The data are checked and copied.

    Attributes:
        X: the points as float64, dense or CSR.
        y: −1 or +1 for each row.
        classes: the labels for which −1 and +1 stand.
        weights: class weight × sample weight for each row.
        costs: Cᵢ for each row. It is 0 for a zero weight, even when C is infinite.
    """

    X: Matrix
    y: Array
    C: float
    kernel: Kernel
    classes: Array
    weights: Array
    costs: Array
    feature_names: tuple[str, ...] | None
    data: Numbers
    _exact_C: Real
    _class_weight: list[Fraction]
    _sample_weight: Numbers | None

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        C: Any = 1.0,
        kernel: Kernel = _LINEAR,
        loss: str = "hinge",
        sample_weight: Any = None,
        class_weight: Any = None,
    ) -> None:
        if not isinstance(kernel, Linear | Polynomial | RBF | Precomputed):
            raise InputError(
                "kernel must be svmqp.Linear(), svmqp.Polynomial(degree), svmqp.RBF(gamma=...) "
                f"or svmqp.Precomputed(), not {kernel!r}."
            )
        if loss != "hinge":
            raise InputError(f'The only loss is "hinge", not {loss!r}.')
        data = checked_points(X)
        classes, signs = checked_labels(y, data.values.shape[0])
        if isinstance(kernel, Precomputed):
            data = checked_gram(data)
        _check_range(kernel, data.values)
        class_weights = checked_class_weight(class_weight, classes, signs)
        sample_weights = checked_sample_weight(sample_weight, len(signs))
        weights = np.where(signs > 0, to_float(class_weights[1]), to_float(class_weights[0]))
        if sample_weights is not None:
            weights *= sample_weights.values
        for label, sign in zip(classes.tolist(), (-1, 1), strict=True):
            if not weights[signs == sign].any():
                raise InputError(
                    f"Every weight in class {label!r} is 0, so only one class is left."
                )
        self._set(
            X=data.values,
            y=signs,
            kernel=kernel,
            classes=classes,
            weights=weights,
            feature_names=tuple(map(str, X.columns)) if hasattr(X, "columns") else None,
            data=data,
            _class_weight=class_weights,
            _sample_weight=sample_weights,
        )
        self._set_C(C)

    def _set_C(self, C: Any) -> None:
        exact = scalar(C, "C")
        if not exact > 0:
            raise InputError(
                f"C must be positive, but it is {number(exact)}. C=math.inf is the hard margin."
            )
        costs, counts = np.zeros(len(self.y)), self.weights > 0
        with np.errstate(over="ignore"):
            costs[counts] = to_float(exact) * self.weights[counts]
        low, high = costs[counts].min(), costs.max()
        if exact != math.inf and not 1 / _LARGEST <= low <= high <= _LARGEST:
            raise InputError(
                f"C times each non-zero weight must lie between {1 / _LARGEST:g} and {_LARGEST:g}, "
                f"but they run from {low:g} to {high:g}. C=math.inf is the hard margin."
            )
        self._set(C=to_float(exact), costs=costs, _exact_C=exact)

    def with_C(self, C: Any) -> "Classification":
        """The same data, kernel and weights with another C."""
        other = object.__new__(type(self))
        kept = vars(self).keys() - {"_exact_terms", "box"}
        other._set(**{name: vars(self)[name] for name in kept})
        other._set_C(C)
        return other

    @property
    def n_samples(self) -> int:
        return len(self.y)

    @property
    def n_features(self) -> int:
        return int(self.X.shape[1])

    @property
    def is_hard_margin(self) -> bool:
        return math.isinf(self.C)

    @property
    def is_linear(self) -> bool:
        return isinstance(self.kernel, Linear)

    @property
    def is_rational(self) -> bool:
        """Whether the kernel's values are fractions, so that exact arithmetic applies."""
        return not isinstance(self.kernel, RBF)

    @cached_property
    def is_exactly_convex(self) -> bool:
        """False for a precomputed matrix that is positive semidefinite only up to rounding."""
        from svmqp.arithmetic.rational import is_positive_semidefinite

        return self.kernel != Precomputed() or is_positive_semidefinite(self.data.exact())

    @cached_property
    def counted(self) -> Array:
        """The numbers of the rows whose weight is not zero."""
        return locked(np.flatnonzero(self.weights))

    @cached_property
    def box(self) -> tuple[Array, Array]:
        """The lowest and highest values of cᵢ = αᵢyᵢ."""
        lowest, highest = np.where(self.y > 0, 0, -self.costs), np.where(self.y > 0, self.costs, 0)
        return locked(lowest), locked(highest)

    @cached_property
    def gram(self) -> Gram:
        """The Gram matrix, computed on demand."""
        return gram_of(self.kernel, self.X)

    @cached_property
    def centred_gram(self) -> Gram:
        """A better conditioned matrix with the same dual: Σαᵢyᵢ = 0 cancels any shift of φ."""
        return gram_of(self.kernel, centred(self.X)) if self.is_linear else self.gram

    def terms(self, exact: bool) -> Terms:
        return self._exact_terms if exact else Terms(self.y, self.costs, UNIT)

    @cached_property
    def _exact_terms(self) -> Terms:
        y = self.y.astype(int).astype(object)
        if self.is_hard_margin:
            return Terms(y, np.array([cost or 0 for cost in self.costs.tolist()], dtype=object), 0)
        weights = self._sample_weight.exact() if self._sample_weight else to_exact(np.ones(len(y)))
        by_class = np.array(self._class_weight, dtype=object)[(self.y > 0).astype(int)]
        return Terms(y, Fraction(self._exact_C) * by_class * weights, 0)

    def to_dict(self) -> dict[str, Any]:
        """The problem's shape and settings, without the data. C is None for the hard margin."""
        return {
            "rows": self.n_samples,
            "features": self.n_features,
            "classes": plain(self.classes),
            "C": plain(self.C),
            "kernel": {"name": type(self.kernel).__name__.lower(), **plain(self.kernel)},
        }

    def __repr__(self) -> str:
        negative, positive = self.classes.tolist()
        return (
            f"Classification({self.n_samples} x {self.n_features}, {positive!r} (+1) against "
            f"{negative!r} (-1), C={self.C:g}, kernel={self.kernel})"
        )
