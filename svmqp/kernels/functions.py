"""The kernels k(x, z) = φ(x)·φ(z) on vectors."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy import sparse

from svmqp._display.tables import latex
from svmqp._numerics.inputs import checked_points, dense, scalar, to_float, whole_number
from svmqp._numerics.types import Array, Matrix, Real
from svmqp.errors import InputError, TooLargeError
from svmqp.kernels.base import Kernel, parameter

_HIGHEST_DEGREE = 100
_MOST_MONOMIALS, _MOST_MAPPED_ENTRIES = 200_000, 50_000_000


def distances(first: Matrix, second: Matrix, metric: str) -> Array:
    """SciPy's "sqeuclidean" or "cityblock" distances, from differences, also for sparse rows."""
    from scipy.spatial.distance import cdist

    if not (sparse.issparse(first) or sparse.issparse(second)):
        return cdist(first, second, metric)
    first, second = sparse.csr_matrix(first), sparse.csr_matrix(second)
    if metric == "cityblock":
        from sklearn.metrics.pairwise import manhattan_distances

        return manhattan_distances(first.copy(), second.copy())
    rows = (second - first[np.full(second.shape[0], i)] for i in range(first.shape[0]))
    return np.array([differences.power(2).sum(axis=1).A1 for differences in rows])


@dataclass(frozen=True)
class Linear(Kernel):
    """k(x, z) = x·z."""

    is_tiled = True

    def to_latex(self) -> str:
        return r"x^\top z"

    def unchecked_values(self, first: Matrix, second: Matrix) -> Array:
        return dense(first @ second.T)


@dataclass(frozen=True)
class Polynomial(Kernel):
    """k(x, z) = (gamma·x·z + coef0)^degree."""

    degree: int
    gamma: Real = 1
    coef0: Real = 1
    is_tiled = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "degree", whole_number(self.degree, "degree", 1, _HIGHEST_DEGREE))
        object.__setattr__(self, "gamma", parameter(self.gamma, "gamma"))
        object.__setattr__(self, "coef0", parameter(self.coef0, "coef0", may_be_zero=True))

    def to_latex(self) -> str:
        return rf"({latex(self.gamma)}\, x^\top z + {latex(self.coef0)})^{{{self.degree}}}"

    def unchecked_values(self, first: Matrix, second: Matrix) -> Array:
        return (float(self.gamma) * dense(first @ second.T) + float(self.coef0)) ** self.degree

    def monomials(self, n_features: int) -> list[tuple[int, ...]]:
        """The columns of X that are multiplied in each column of `feature_map`."""
        degrees = range(0 if self.coef0 else self.degree, self.degree + 1)
        count = sum(math.comb(n_features + degree - 1, degree) for degree in degrees)
        if count > _MOST_MONOMIALS:
            raise TooLargeError(
                f"The feature map of {self} has {count:,} columns, and the limit is "
                f"{_MOST_MONOMIALS:,}. The kernel gives the same products without it."
            )
        return [
            columns
            for degree in degrees
            for columns in combinations_with_replacement(range(n_features), degree)
        ]

    def multiplicity(self, columns: Sequence[int]) -> int:
        """A monomial's coefficient in the multinomial theorem. :meta private:"""
        repeats = [self.degree - len(columns), *Counter(columns).values()]
        return math.factorial(self.degree) // math.prod(map(math.factorial, repeats))

    def feature_map(self, X: Any) -> Array:
        """φ(x) for each row: the monomials, weighted so that φ(x)·φ(z) = k(x, z)."""
        points = checked_points(X).values
        monomials = self.monomials(points.shape[1])
        if points.shape[0] * len(monomials) > _MOST_MAPPED_ENTRIES:
            raise TooLargeError(
                f"{points.shape[0]:,} rows of {len(monomials):,} monomials are past the limit of "
                f"{_MOST_MAPPED_ENTRIES:,} entries. Map fewer rows at a time."
            )
        scaled = math.sqrt(self.gamma) * dense(points)
        result = np.empty((len(scaled), len(monomials)))
        for at, columns in enumerate(monomials):
            weight = self.multiplicity(columns) * float(self.coef0) ** (self.degree - len(columns))
            result[:, at] = math.sqrt(weight) * scaled[:, list(columns)].prod(axis=1)
        return result


@dataclass(frozen=True, kw_only=True)
class RBF(Kernel):
    """k(x, z) = exp(−gamma·‖x − z‖²). Give `gamma`, or `sigma` for gamma = 1/(2·sigma²)."""

    gamma: Real = None
    sigma: Real = field(default=None, repr=False, compare=False)
    is_tiled = True

    def __post_init__(self) -> None:
        if (self.gamma is None) == (self.sigma is None):
            raise InputError("RBF needs either gamma or sigma, and not both: RBF(gamma=0.5).")
        gamma = self.gamma
        if gamma is None:
            sigma = parameter(self.sigma, "sigma")
            gamma = 1 / (2 * sigma**2)
        object.__setattr__(self, "gamma", parameter(gamma, "gamma"))
        if self.sigma is None:
            object.__setattr__(self, "sigma", (2 * float(self.gamma)) ** -0.5)

    def to_latex(self) -> str:
        return rf"\exp(-{latex(self.gamma)}\, \lVert x - z \rVert^2)"

    def unchecked_values(self, first: Matrix, second: Matrix) -> Array:
        return np.exp(-float(self.gamma) * distances(first, second, "sqeuclidean"))


@dataclass(frozen=True)
class Laplacian(Kernel):
    """k(x, z) = exp(−gamma·‖x − z‖₁)."""

    gamma: Real
    is_tiled = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "gamma", float(parameter(self.gamma, "gamma")))

    def to_latex(self) -> str:
        return rf"\exp(-{latex(self.gamma)}\, \lVert x - z \rVert_1)"

    def unchecked_values(self, first: Matrix, second: Matrix) -> Array:
        return np.exp(-self.gamma * distances(first, second, "cityblock"))


@dataclass(frozen=True)
class Sigmoid(Kernel):
    """k(x, z) = tanh(gamma·x·z + coef0). On most data it is indefinite, and is then refused."""

    gamma: Real = 1
    coef0: Real = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "gamma", float(parameter(self.gamma, "gamma")))
        object.__setattr__(self, "coef0", to_float(scalar(self.coef0, "coef0")))
        if not math.isfinite(self.coef0):
            raise InputError(f"coef0 must be a finite number, but it is {self.coef0}.")

    def to_latex(self) -> str:
        sign = "-" if self.coef0 < 0 else "+"
        return rf"\tanh({latex(self.gamma)}\, x^\top z {sign} {latex(abs(self.coef0))})"

    def unchecked_values(self, first: Matrix, second: Matrix) -> Array:
        return np.tanh(self.gamma * dense(first @ second.T) + self.coef0)
