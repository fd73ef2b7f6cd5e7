"""Gram matrices that are never stored: blocks and products are computed tile by tile."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmqp.arithmetic.compensated import Sums, dot2_error, split_sum
from svmqp.arithmetic.inputs import dense
from svmqp.arithmetic.interval import TINY, UNIT
from svmqp.arithmetic.threads import for_slices
from svmqp.arithmetic.types import Array, Matrix
from svmqp.kernels import tiles
from svmqp.kernels.functions import RBF, Kernel, Polynomial, Precomputed

_TILE_ROWS = 256
_TILE_ENTRIES = 1 << 16  # Half a megabyte, which stays in a core's own cache.
_SPARSE_TILE_ENTRIES = 1 << 21  # SciPy's sparse product has a high cost per call.
# Past this γ‖x − mean‖², expanding ‖x − z‖² into dot products loses too many digits.
_WIDEST_EXPANSION = 2000.0


class EntryErrors(NamedTuple):
    """|computed K[i, j] − true| ≤ (sharesᵢ + sharesⱼ)|computed K[i, j]| + scalesᵢ·scalesⱼ."""

    shares: Array
    scales: Array


def squared_norms(points: Matrix) -> Array:
    if sparse.issparse(points):
        return np.asarray(points.multiply(points).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", points, points)


def _with_columns(points: Matrix, *columns: Array) -> Matrix:
    if sparse.issparse(points):
        return sparse.hstack([points, np.column_stack(columns)], format="csr")
    return np.column_stack([points, *columns])


def _terms(points: Matrix) -> int:
    """The most non-zero terms in a dot product of two rows."""
    return int(np.diff(points.indptr).max()) if sparse.issparse(points) else points.shape[1]


class Gram:
    """K[i, j] = f(left[i]·right[j]), where `degree` names f as in `tiles`."""

    def __init__(self, left: Matrix, right: Matrix, degree: int) -> None:
        self._left, self._right, self.degree = left, right, degree
        self.is_sparse = sparse.issparse(left)
        self.size: int = left.shape[0]
        self.terms = _terms(left)

    @cached_property
    def diagonal(self) -> Array:
        if self.is_sparse:
            arguments = np.asarray(self._left.multiply(self._right).sum(axis=1)).ravel()
        else:
            arguments = np.einsum("ij,ij->i", self._left, self._right)
        return arguments**self.degree

    def entry_errors(self) -> EntryErrors:
        # An argument is off by at most (terms + 3)u·√(tᵢᵢtⱼⱼ), by Cauchy–Schwarz, and the
        # power multiplies that by the degree. The floor covers underflow.
        relative = 1.01 * self.degree * (self.terms + 5) * UNIT
        return EntryErrors(np.zeros(self.size), np.sqrt(relative * self.diagonal + TINY**0.5))

    def _prepare(self, columns: Array) -> Matrix:
        return self._right[columns]

    def _arguments(self, rows: Array, prepared: Matrix, *, transposed: bool) -> Array:
        left = self._left[rows]
        first, second = (prepared, left) if transposed else (left, prepared)
        if self.is_sparse:
            return np.ascontiguousarray(dense(first @ second.T))
        return first @ second.T

    def _tiling(self, columns: Array) -> tuple[int, list[tuple[slice, Matrix]]]:
        """The rows per tile, and the columns cut into pieces and made ready."""
        entries = _SPARSE_TILE_ENTRIES if self.is_sparse else _TILE_ENTRIES
        width = int(entries**0.5)
        pieces = [slice(start, start + width) for start in range(0, len(columns), width)]
        height = max(_TILE_ROWS, entries // max(64, min(width, len(columns))))
        return height, [(piece, self._prepare(columns[piece])) for piece in pieces]

    def block(self, rows: Array, columns: Array) -> Array:
        """K[rows][:, columns]."""
        result = np.empty((len(rows), len(columns)))
        height, pieces = self._tiling(columns)

        def fill(part: slice) -> None:
            for piece, prepared in pieces:
                tile = self._arguments(rows[part], prepared, transposed=False)
                tiles.apply_kernel(tile, self.degree)
                result[part, piece] = tile

        for_slices(fill, len(rows), height)
        return result

    def product(self, rows: Array, columns: Array, weights: Array) -> Array:
        """K[rows][:, columns] @ weights."""
        result = np.zeros(len(rows))
        height, pieces = self._tiling(columns)
        weights = weights.copy()

        def add(part: slice) -> None:
            for piece, prepared in pieces:
                tile = self._arguments(rows[part], prepared, transposed=True)
                if self.degree == tiles.EXPONENTIAL:
                    tiles.add_exponentials(tile, weights[piece], result[part])
                else:
                    tiles.apply_kernel(tile, self.degree)
                    result[part] += weights[piece] @ tile

        for_slices(add, len(rows), height)
        return result

    def enclose(self, rows: Array, columns: Array, weights: Array) -> Sums:
        """`product`, with compensated sums and a rigorous bound on all rounding."""
        shares, scales = self.entry_errors()
        result = np.empty((4, len(rows)))
        height, pieces = self._tiling(columns)
        weights, column_shares = weights.copy(), shares[columns]

        def add(part: slice) -> None:
            sums = np.zeros((4, part.stop - part.start))
            for piece, prepared in pieces:
                tile = self._arguments(rows[part], prepared, transposed=True)
                tiles.apply_kernel(tile, self.degree)
                tiles.add_compensated(tile, weights[piece], column_shares[piece], sums)
            result[:, part] = sums

        for_slices(add, len(rows), height)
        high, low, size, shared = result
        error = (shares[rows] + dot2_error(len(columns))) * size + shared
        error += scales[rows] * (scales[columns] @ np.abs(weights))
        return Sums(*split_sum(high, low), 1.01 * error + TINY)


class _ExpandedRBF(Gram):
    """−γ‖x − z‖² as the dot product of (2γx, −γ‖x‖², 1) and (z, 1, −γ‖z‖²)."""

    def __init__(self, points: Matrix, gamma: float, spreads: Array) -> None:
        ones = np.ones(len(spreads))
        left = _with_columns(2 * gamma * points, -spreads, ones)
        super().__init__(left, _with_columns(points, ones, -spreads), tiles.EXPONENTIAL)
        self._spreads = spreads

    @cached_property
    def diagonal(self) -> Array:
        return np.ones(self.size)

    def entry_errors(self) -> EntryErrors:
        # With s = γ‖x‖², the products' sizes add up to at most 2(sᵢ + sⱼ). So in units of
        # u(sᵢ + sⱼ) the dot product costs 2·terms, the two norms terms + 1, centring 4, and
        # rounding γ and 2γx 3. An error δ in the exponent is a relative error e^δ − 1.
        shares = (3 * self.terms + 8) * UNIT * self._spreads
        shares = np.where(shares < 1e-3, 1.01 * shares + tiles.EXP_RELATIVE_ERROR / 2, np.inf)
        return EntryErrors(shares, np.full(self.size, tiles.EXP_ABSOLUTE_ERROR**0.5))


class _DirectRBF(Gram):
    """−γ‖x − z‖² from differences: slower, and accurate however far apart the points lie."""

    def __init__(self, points: Array, gamma: float) -> None:
        super().__init__(points, points, tiles.EXPONENTIAL)
        self._gamma = gamma

    @cached_property
    def diagonal(self) -> Array:
        return np.ones(self.size)

    def entry_errors(self) -> EntryErrors:
        # The exponent t has a relative error of (terms + 4)u, and |t|·exp(t) ≤ 1/e.
        absolute = 0.4 * (self.terms + 4) * UNIT
        return EntryErrors(
            np.full(self.size, tiles.EXP_RELATIVE_ERROR / 2), np.full(self.size, absolute**0.5)
        )

    def _arguments(self, rows: Array, prepared: Matrix, *, transposed: bool) -> Array:
        left = self._left[rows]
        first, second = (prepared, left) if transposed else (left, prepared)
        tile = np.empty((len(first), len(second)))
        tiles.scaled_distances(first, np.ascontiguousarray(second.T), -self._gamma, tile)
        return tile


class _Stored(Gram):
    """A matrix that the user computed."""

    def __init__(self, matrix: Array) -> None:
        super().__init__(matrix, matrix, 1)
        self.terms = 1

    @cached_property
    def diagonal(self) -> Array:
        return np.maximum(np.diagonal(self._left), 0)

    def entry_errors(self) -> EntryErrors:
        # The matrix is positive semidefinite only up to rounding, so nothing is concluded
        # that would not survive a change in the last place of its entries.
        return EntryErrors(np.full(self.size, UNIT), np.full(self.size, TINY**0.5))

    def _prepare(self, columns: Array) -> Matrix:
        return columns

    def _arguments(self, rows: Array, prepared: Matrix, *, transposed: bool) -> Array:
        return self._left[np.ix_(prepared, rows) if transposed else np.ix_(rows, prepared)]


def centred(points: Matrix) -> Matrix:
    """Dense points less their mean. Sparse points stay as they are, and so stay sparse."""
    return points if sparse.issparse(points) else points - points.mean(axis=0)


def gram_of(kernel: Kernel, points: Matrix) -> Gram:
    """The Gram matrix of some points."""
    if isinstance(kernel, Precomputed):
        return _Stored(points)
    if isinstance(kernel, Polynomial):
        ones = np.ones(points.shape[0])
        left = _with_columns(float(kernel.gamma) * points, float(kernel.coef0) * ones)
        return Gram(left, _with_columns(points, ones), kernel.degree)
    if isinstance(kernel, RBF):
        gamma, moved = float(kernel.gamma), centred(points)
        spreads = gamma * squared_norms(moved)
        if spreads.max() > _WIDEST_EXPANSION and not sparse.issparse(points):
            return _DirectRBF(points, gamma)
        return _ExpandedRBF(moved, gamma, spreads)
    return Gram(points, points, 1)
