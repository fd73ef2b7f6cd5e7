"""The Gram matrix for each kind of kernel, with the bound on its rounding."""

import math
from functools import cached_property

import numpy as np
from scipy import sparse

from svmqp._numerics.compensated import Sums, split_sum
from svmqp._numerics.inputs import used_columns
from svmqp._numerics.interval import TINY, UNIT
from svmqp._numerics.types import Array, Matrix
from svmqp.kernels import tiles
from svmqp.kernels.base import Combination, Constant, Kernel, Sum
from svmqp.kernels.definiteness import Indefiniteness
from svmqp.kernels.functions import RBF, Laplacian, Polynomial, distances
from svmqp.kernels.gram import EntryErrors, Gram, squared_norms

# Past this γ‖x − mean‖², expanding ‖x − z‖² into dot products loses too many digits.
_WIDEST_EXPANSION = 2000.0


def _exponential_errors(count: int, terms: int) -> EntryErrors:
    """For 2^t, with terms of one sign in t: it is off by (terms + 6)u|t|, and ln(2)|t|2^t ≤ 1/e."""
    absolute = 0.4 * (terms + 6) * UNIT
    return EntryErrors(np.full(count, tiles.EXP_RELATIVE_ERROR / 2), np.full(count, absolute**0.5))


class _LinearGram(Gram):
    def product(self, rows: Array, columns: Array, weights: Array) -> Array:
        """Through w, unless so few entries are wanted that they come cheaper."""
        if len(rows) * len(columns) < 16 * self.size:
            return super().product(rows, columns, weights)
        spread = np.zeros((self.size, *weights.shape[1:]))
        np.add.at(spread, columns, weights)
        return (self._points @ (self._points.T @ spread))[rows]


class _DirectRBF(Gram):
    """−γ‖x − z‖² from differences: slower, and accurate however far apart the points lie."""

    def __init__(self, points: Array, gamma: float) -> None:
        super().__init__(points, np.zeros(len(points)), tiles.EXPONENTIAL)
        self._distance_scale, self.is_fused, self.is_dear = -gamma * tiles.LOG2_E, True, False

    def entry_errors(self) -> EntryErrors:
        return _exponential_errors(self.size, self.terms)


class _LaplacianGram(Gram):
    def __init__(self, points: Matrix, gamma: float) -> None:
        super().__init__(points, np.zeros(points.shape[0]), tiles.EXPONENTIAL)
        self._scale, self.is_fused, self.is_dear = -gamma * tiles.LOG2_E, False, True

    def entry_errors(self) -> EntryErrors:
        return _exponential_errors(self.size, self.terms * (1 + self.is_sparse))

    def _products(self, first: Matrix, second: Matrix) -> Array:
        return self._scale * distances(first, second, "cityblock")


class _ByIndex(Gram):
    """A matrix whose `_products` gives the entries themselves, from row numbers."""

    def __init__(self, count: int, *, is_dear: bool) -> None:
        super().__init__(np.zeros((count, 1)), np.zeros(count), 1)
        self.is_fused, self.is_dear = False, is_dear

    def _gather(self, rows: Array) -> Matrix:
        return rows


class StoredGram(_ByIndex):
    """A stored K, for which K + diag(shift) is proven semidefinite.

    Solvers get K if float64 rounding explains the shift, and otherwise K + diag(shift).
    """

    def __init__(self, matrix: Array, indefiniteness: Indefiniteness) -> None:
        super().__init__(len(matrix), is_dear=False)
        self._shift, self._is_shifted = indefiniteness.shift, indefiniteness.is_coarse
        self._matrix = matrix + np.diag(self._shift) if self._is_shifted else matrix

    @cached_property
    def diagonal(self) -> Array:
        return np.maximum(np.diagonal(self._matrix), 0)

    def entry_errors(self) -> EntryErrors:
        # The entries were rounded once, where they were fractions, averaged or shifted.
        return EntryErrors(np.full(self.size, UNIT), np.full(self.size, TINY**0.5))

    def enclose(self, rows: Array, columns: Array, weights: Array) -> Sums:
        """The result encloses both Kc and (K + diag(shift))c, by lying halfway between them."""
        high, low, error = super().enclose(rows, columns, weights)
        half = (self._shift * np.bincount(columns, weights, self.size))[rows] / 2
        low = low - half if self._is_shifted else low + half
        return Sums(*split_sum(high, low), error + 1.01 * np.abs(half) + 2 * UNIT * np.abs(low))

    def _products(self, first: Matrix, second: Matrix) -> Array:
        return self._matrix[np.ix_(first, second)]


class _Combined(_ByIndex):
    def __init__(self, kernel: Combination, points: Matrix) -> None:
        super().__init__(points.shape[0], is_dear=True)
        self._kernel = kernel
        self._parts = gram_of(kernel.first, points), gram_of(kernel.second, points)

    @cached_property
    def diagonal(self) -> Array:
        return self._kernel.operation(*(part.diagonal for part in self._parts))

    def entry_errors(self) -> EntryErrors:
        # Terms that go with neither entry are bounded by |Kᵢⱼ| ≤ √(KᵢᵢKⱼⱼ), and by Cauchy–Schwarz.
        (p, e), (q, f) = (part.entry_errors() for part in self._parts)
        k, l = (part.diagonal for part in self._parts)
        if isinstance(self._kernel, Sum):
            squares = 2 * (p.max() * k + q.max() * l) + e**2 + f**2
            return EntryErrors(np.full(self.size, UNIT), np.sqrt(1.1 * squares))
        squares = e**2 * l + f**2 * k + 4 * (e * f) ** 2
        return EntryErrors(1.01 * (p + q) + UNIT, np.sqrt(1.1 * squares + TINY**0.5))

    def enclose(self, rows: Array, columns: Array, weights: Array) -> Sums:
        if not isinstance(self._kernel, Sum):
            return super().enclose(rows, columns, weights)
        first, second = (part.enclose(rows, columns, weights) for part in self._parts)
        high, lost = split_sum(first.high, second.high)
        rounding = 4 * UNIT * np.abs([lost, first.low, second.low]).sum(axis=0)
        error = 1.01 * (first.error + second.error) + rounding
        return Sums(*split_sum(high, lost + first.low + second.low), error)

    def _products(self, first: Matrix, second: Matrix) -> Array:
        return self._kernel.operation(*(part.block(first, second) for part in self._parts))


def _rbf_gram(points: Matrix, gamma: float) -> Gram:
    """k = 2^(p·q − ‖p‖²/2 − ‖q‖²/2), with p = √(2γ log₂e)(x − mean) and q likewise."""
    if sparse.issparse(points):
        moved = points.copy()
    else:
        varies = (points != points[0]).any(axis=0)
        varies[0] = True
        moved = points.compress(varies, axis=1)
        moved -= moved.mean(axis=0)
    moved *= math.sqrt(2 * gamma * tiles.LOG2_E)
    spreads = squared_norms(moved) / 2
    if spreads.max() > _WIDEST_EXPANSION and not sparse.issparse(points):
        return _DirectRBF(points, gamma)
    return Gram(moved, -spreads, tiles.EXPONENTIAL)


def gram_of(kernel: Kernel, points: Matrix) -> Gram:
    """The Gram matrix of some points. The kernel is tiled, and is not `Precomputed`."""
    count, points = points.shape[0], used_columns(points)[0]
    match kernel:
        case Polynomial():
            offsets = np.full(count, float(kernel.coef0) / 2)
            return Gram(points * math.sqrt(kernel.gamma), offsets, kernel.degree)
        case RBF():
            return _rbf_gram(points, float(kernel.gamma))
        case Laplacian():
            return _LaplacianGram(points, kernel.gamma)
        case Constant():
            return Gram(np.zeros((count, 1)), np.full(count, kernel.value / 2), 1)
        case Combination():
            return _Combined(kernel, points)
    return _LinearGram(points, np.zeros(count), 1)
