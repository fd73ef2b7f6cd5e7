"""The active-set method's linear algebra in float64.

With aᵢ = φ(xᵢ) − φ(x_reference) for the other rows of the basis, both spaces keep a triangular R
with RᵀR = (aᵢ·aⱼ), and update it in O(size²) as rows come and go.
"""

import math

import numpy as np
from scipy import linalg

from svmqp._numerics.interval import TINY, UNIT
from svmqp._numerics.jit import compiled
from svmqp._numerics.types import Array
from svmqp.kernels.cache import add_rows
from svmqp.kernels.matrices import pivoted_cholesky
from svmqp.solvers.refinement.active_set import Direction, Space

_SPARE_ROWS = 16


@compiled
def delete_column(R: Array, size: int, column: int) -> None:
    """Close the gap, and restore the triangle with Givens rotations."""
    for i in range(size):
        row = R[i, max(column, i - 1) : size]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for i in range(column, size - 1):
        upper, lower = R[i, i : size - 1], R[i + 1, i : size - 1]
        length = math.hypot(upper[0], lower[0])
        cosine, sine = upper[0] / length, lower[0] / length
        for j in range(len(upper)):
            upper[j], lower[j] = (
                cosine * upper[j] + sine * lower[j],
                cosine * lower[j] - sine * upper[j],
            )


@compiled
def _write_products(K: Array, reference: int, others: Array, out: Array) -> None:
    """The upper triangle of (aᵢ·aⱼ), continued as the identity if `out` is larger."""
    count, to_reference = len(others), K[reference]
    for i in range(len(out)):
        for j in range(max(i, count), len(out)):
            out[i, j] = 1.0 if i == j else 0.0
        if i < count:
            row, offset = K[others[i]], to_reference[others[i]] - to_reference[reference]
            for j in range(i, count):
                other = np.uint64(others[j])
                out[i, j] = (row[other] - to_reference[other]) - offset


@compiled
def _are_distinct(K: Array, rows: Array, threshold: float) -> Array:
    """Whether each of these rows is a different point from all those before it."""
    result, squares = np.empty(len(rows), dtype=np.bool_), np.empty(len(rows))
    for i in range(len(rows)):
        row, copies = K[rows[i]], 0
        squares[i] = row[rows[i]] * (0.5 - threshold)
        for j in range(i):
            copies += row[np.uint64(rows[j])] >= squares[i] + squares[j]
        result[i] = copies == 0
    return result


def _with_reference(change: Array) -> Array:
    return np.append(-change.sum(), change)


class _Triangular(Space):
    unit = UNIT
    _new_column: Array
    _R: Array

    def _set_basis(self, reference: int, others: Array, R: Array) -> None:
        self.basis = np.append(reference, others[: len(R)])
        self._R = np.pad(np.ascontiguousarray(R[:, : len(R)]), (0, _SPARE_ROWS))

    def _solve(self, vector: Array, *, transposed: bool) -> Array:
        """R⁻¹ or R⁻ᵀ times a vector. LAPACK reads the rows in use in place, as their transpose."""
        if not len(vector):
            return vector
        in_use = self._R[: len(vector)].T
        return linalg.lapack.dtrtrs(in_use, vector, lower=1, trans=int(not transposed))[0]

    def _solve_both(self, vector: Array) -> Array:
        return self._solve(self._solve(vector, transposed=True), transposed=False)

    def _levelling_change(self) -> Array:
        return self._solve_both(self.residuals[self.basis[1:]] - self.residuals[self.basis[0]])

    def add(self, row: int) -> None:
        size = len(self.basis)
        if size > len(self._R):
            self._R = np.pad(self._R, (0, max(_SPARE_ROWS, size // 4)))
        self._R[:size, size - 1] = self._new_column
        self.basis = np.append(self.basis, row)

    def remove(self, place: int) -> None:
        size = len(self.basis) - 1
        if place == 0:  # The next row becomes the reference: aᵢ − a₁ changes only R's first row.
            self._R[0, 1:size] -= self._R[0, 0]
        delete_column(self._R, size, max(place - 1, 0))
        self.basis = np.delete(self.basis, place)


class GramSpace(_Triangular):
    """For any kernel, from a block of its Gram matrix."""

    def __init__(self, block: Array, residuals: Array) -> None:
        self.residuals = residuals
        self._K, self._roots = block, np.sqrt(np.abs(block.diagonal()) + TINY)

    def choose_basis(self, candidates: Array) -> None:
        threshold = 64 * (len(candidates) + 8) * UNIT
        candidates = candidates[_are_distinct(self._K, candidates.copy(), threshold)]
        reference, others = candidates[0], candidates[1:]
        # Rounding in aᵢ·aⱼ goes with sizesᵢ·sizesⱼ.
        sizes = self._roots[others] + self._roots[reference]
        # The plain factorisation is several times quicker than the pivoted one, so it goes first.
        self.basis, self._R = candidates, np.empty((len(others) + _SPARE_ROWS,) * 2)
        _write_products(self._K, reference, others, self._R)
        failed = linalg.lapack.dpotrf(self._R.T, lower=1, clean=0, overwrite_a=1)[1]
        if not failed and (self._R.diagonal()[: len(others)] ** 2 > threshold * sizes**2).all():
            return
        products = np.empty((len(others), len(others)))
        _write_products(self._K, reference, others, products)
        R, order = pivoted_cholesky(np.triu(products) / sizes / sizes[:, np.newaxis], threshold)
        self._set_basis(reference, others[order], R * sizes[order])

    def newton(self) -> Array:
        self._rows, self._change = self.basis, _with_reference(self._levelling_change())
        return self._change

    def direction(self, row: int) -> Direction:
        K, reference, others = self._K, self.basis[0], self.basis[1:]
        offset = K[row, reference] - K[reference, reference]
        column = self._solve(K[row, others] - K[reference, others] - offset, transposed=True)
        on_basis = _with_reference(-self._solve(column, transposed=False))
        on_basis[0] -= 1
        self._rows, self._change = np.append(self.basis, row), np.append(on_basis, 1)
        curvature = K[row, row] - K[row, reference] - offset - column @ column
        terms = self._change * self._roots[self._rows]
        noise = 8 * UNIT * math.sqrt(len(terms)) * (terms @ terms)
        self._new_column = np.append(column, math.sqrt(max(curvature, noise)))
        return Direction(on_basis, max(curvature, noise), curvature <= noise)

    def move(self, length: float) -> None:
        add_rows(self._K, self._rows, -length * self._change, self.residuals)


class FeatureSpace(_Triangular):
    """For the linear kernel, from the points: a Gram matrix would square their condition number.

    `w` is moved alongside c, since rebuilding it from c would lose its small components.
    """

    def __init__(self, points: Array, residuals: Array, w: Array) -> None:
        self.residuals = residuals
        self._points, self.w = points, w

    def _spans(self, rows: Array) -> Array:
        return self._points[rows] - self._points[self.basis[0]]

    def choose_basis(self, candidates: Array) -> None:
        others = candidates[1:]
        self._set_basis(candidates[0], others, np.zeros((0, 0)))
        if len(others):
            spans = self._spans(others).T
            # Householder's method keeps small features accurate if the large ones come first.
            spans = spans[np.argsort(-np.abs(spans).max(axis=1))]
            R, order = linalg.qr(spans, mode="r", pivoting=True, check_finite=False)
            pivots = np.abs(R.diagonal())
            self._set_basis(candidates[0], others[order], R[: np.sum(pivots > 1e-12 * pivots[0])])

    def newton(self) -> Array:
        spans, change = self._spans(self.basis[1:]), self._levelling_change()
        self._shift = change @ spans
        # One round of refinement, as in the corrected seminormal equations.
        wanted = self.residuals[self.basis[1:]] - self.residuals[self.basis[0]]
        correction = self._solve_both(wanted - spans @ self._shift)
        self._shift += correction @ spans
        return _with_reference(change + correction)

    def direction(self, row: int) -> Direction:
        spans, span = self._spans(self.basis[1:]), self._points[row] - self._points[self.basis[0]]
        outside, column, change = span, np.zeros(len(spans)), np.zeros(len(spans))
        for _ in range(2):  # Gram–Schmidt needs a second pass.
            part = self._solve(spans @ outside, transposed=True)
            step = self._solve(part, transposed=False)
            outside, column, change = outside - step @ spans, column + part, change - step
        noise = 32 * UNIT * np.linalg.norm(np.abs(span) + np.abs(change) @ np.abs(spans))
        length = float(np.linalg.norm(outside))
        is_flat = length <= noise or len(spans) == len(span)
        self._shift = 0 * outside if is_flat else outside
        self._new_column = np.append(column, length)
        on_basis = _with_reference(change)
        on_basis[0] -= 1
        if is_flat:  # An entry that is only rounding must not decide which row leaves.
            on_basis[np.abs(on_basis) < 64 * UNIT * np.abs(on_basis).max()] = 0
        return Direction(on_basis, 0.0 if is_flat else length**2, is_flat)

    def move(self, length: float) -> None:
        self.w += length * self._shift
        self.residuals -= self._points @ (length * self._shift)
