"""Sums of products in twice the working precision, each with a bound on its error.

The method is Dot2 (Ogita, Rump and Oishi, "Accurate sum and dot product", 2005): the rounding
error of every product and every addition is itself a float, and is summed on the side. For n
terms, |high + low − Σab| ≤ (nu / (1 − nu))² Σ|ab|, with u = 2⁻⁵³.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmqp._numerics import lanes
from svmqp._numerics.interval import TINY, UNIT, Interval
from svmqp._numerics.jit import compiled, fma, inlined
from svmqp._numerics.lanes import WIDTH, padding
from svmqp._numerics.types import Array, Matrix

_PANEL = 128  # features


class Sums(NamedTuple):
    """Values with |true − (high + low)| ≤ error, entry by entry."""

    high: Array
    low: Array
    error: Array


def split_sum(a: Array, b: Array | float) -> tuple[Array, Array]:
    """The rounded sum and its exact rounding error (Knuth's TwoSum)."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


two_sum = inlined(split_sum)


@compiled
def _sum_of(low: Array, first: Array, second: Array, third: Array, out: Array) -> None:
    for i in range(len(low)):
        result, lost = two_sum(first[i], second[i])
        result, lost_again = two_sum(result, third[i])
        result += (low[i] + lost) + lost_again
        sizes = abs(low[i]) + abs(lost) + abs(lost_again)
        out[0, i], out[1, i] = result, 2 * UNIT * (abs(result) + 3 * sizes)


def sum_of(low: Array, first: Array, second: Array, third: Array) -> tuple[Array, Array]:
    """The entrywise sum of a small term and three large ones that may cancel, and its error."""
    out = np.empty((2, len(low)))
    _sum_of(read_only(low), read_only(first), read_only(second), read_only(third), out)
    return out[0], out[1]


@inlined
def add_product(high: float, low: float, a: float, b: float) -> tuple[float, float]:
    """One step of Dot2: (high, low) + a·b."""
    product = a * b
    total, sum_error = two_sum(high, product)
    return total, low + (sum_error + fma(a, b, -product))


def dot2_error(terms: int) -> float:
    """Dot2's error per unit of Σ|ab|, with a factor 4 to spare for computing the bound itself."""
    return (2 * (terms + 2) * UNIT) ** 2


@inlined
def add_products(high: Any, low: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """`add_product` on lanes."""
    product = a * b
    total, sum_error = two_sum(high, product)
    return total, low + (sum_error + lanes.fma(a, b, product * -1.0))


@compiled
def _dense_rows(matrix: Array, vector: Array, sums: Array) -> None:
    """Each lane takes one row. `sums` has room for a whole number of lanes."""
    last, panel = len(matrix) - 1, np.empty((_PANEL, WIDTH))
    for top in range(0, len(matrix), WIDTH):
        high = low = size = lanes.spread(0.0)
        for left in range(0, len(vector), _PANEL):
            filled = min(_PANEL, len(vector) - left)
            for lane in range(WIDTH):
                row = matrix[min(top + lane, last), left:]
                for j in range(filled):
                    panel[j, lane] = row[j]
            for j in range(filled):
                column = lanes.load(panel, j * WIDTH)
                high, low = add_products(high, low, column, vector[left + j])
                size = size + lanes.absolute(column * vector[left + j])
        lanes.store(sums, top, high)
        lanes.store(sums, sums.shape[1] + top, low)
        lanes.store(sums, 2 * sums.shape[1] + top, size)


@compiled
def _dot(a: Array, b: Array) -> tuple[float, float, float]:
    """Each lane sums its share of the terms, and the lanes are then added like further terms."""
    high = low = size = 0.0
    whole = len(a) - len(a) % WIDTH
    if whole:
        highs = lows = sizes = lanes.spread(0.0)
        for j in range(0, whole, WIDTH):
            highs, lows = add_products(highs, lows, lanes.load(a, j), lanes.load(b, j))
            sizes = sizes + lanes.absolute(lanes.load(a, j) * lanes.load(b, j))
        parts = np.empty((3, WIDTH))
        lanes.store(parts, 0, highs)
        lanes.store(parts, WIDTH, lows)
        lanes.store(parts, 2 * WIDTH, sizes)
        for lane in range(WIDTH):
            high, low = add_product(high, low + parts[1, lane], parts[0, lane], 1.0)
            size += parts[2, lane]
    for j in range(whole, len(a)):
        high, low = add_product(high, low, a[j], b[j])
        size += abs(a[j] * b[j])
    return high, low, size


@compiled
def _dense_columns(matrix: Array, vector: Array, sums: Array) -> None:
    high, low, size = sums[0], sums[1], sums[2]
    for i in range(matrix.shape[0]):
        weight = vector[i]
        if weight != 0:
            for j in range(matrix.shape[1]):
                high[j], low[j] = add_product(high[j], low[j], matrix[i, j], weight)
                size[j] += abs(matrix[i, j] * weight)


@compiled
def _sparse_sums(
    starts: Array, columns: Array, values: Array, vector: Array, transposed: bool, sums: Array
) -> None:
    high, low, size = sums[0], sums[1], sums[2]
    for i in range(len(starts) - 1):
        for at in range(starts[i], starts[i + 1]):
            j = np.int64(columns[at])
            target, weight = (j, vector[i]) if transposed else (i, vector[j])
            high[target], low[target] = add_product(high[target], low[target], values[at], weight)
            size[target] += abs(values[at] * weight)


def read_only(array: Array) -> Array:
    """A contiguous view that cannot be written. One such type means one compiled version."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def product(
    matrix: Matrix, vector: Array, *, transposed: bool = False, residue: Array | None = None
) -> Sums:
    """matrix @ vector, or matrixᵀ @ vector. `residue` is what rounding took from the matrix."""
    outputs, terms = matrix.shape[::-1] if transposed else matrix.shape
    sums = np.zeros((3, outputs + padding(outputs)))
    vector = read_only(vector)
    if sparse.issparse(matrix):
        parts = map(read_only, (matrix.indptr, matrix.indices, matrix.data))
        terms = min(terms, matrix.nnz)
        _sparse_sums(*parts, vector, transposed, sums)
    else:
        (_dense_columns if transposed else _dense_rows)(read_only(matrix), vector, sums)
    high, low, size = sums[:, :outputs]
    error = size * dot2_error(terms) + TINY
    if residue is not None:
        low += (residue.T if transposed else residue) @ vector
        error = 2 * error + TINY * np.abs(vector).sum()
    return Sums(*split_sum(high, low), error)


def dot(a: Array, b: Array) -> Interval:
    """An interval around Σ aᵢbᵢ, which is a single point for Fractions."""
    a, b = a.ravel(), b.ravel()
    if a.dtype == object:
        from svmqp._numerics import rational

        return Interval.point(rational.dot(a, b))
    assert (a.shape, a.dtype) == (b.shape, float)  # Lanes check neither.
    high, low, size = _dot(read_only(a), read_only(np.asarray(b, dtype=float)))
    high, low = split_sum(high, low)
    return Interval.around(high, 2 * (abs(low) + size * dot2_error(len(a)) + TINY))


def total(values: Array) -> Interval:
    """An interval around Σ valuesᵢ."""
    return dot(values, np.ones_like(values))
