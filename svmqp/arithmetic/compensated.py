"""Sums of products in twice the working precision, each with a bound on its error.

The method is Dot2 (Ogita, Rump and Oishi, "Accurate sum and dot product", 2005): the rounding
error of every product and every addition is itself a float, and is summed on the side. For n
terms, |high + low − Σab| ≤ (nu / (1 − nu))² Σ|ab|, with u = 2⁻⁵³.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmqp.arithmetic.interval import TINY, UNIT, Interval
from svmqp.arithmetic.jit import compiled, fma, inlined
from svmqp.arithmetic.types import Array, Matrix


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


@inlined
def add_product(high: float, low: float, a: float, b: float) -> tuple[float, float]:
    """One step of Dot2: (high, low) + a·b."""
    product = a * b
    total, sum_error = two_sum(high, product)
    return total, low + (sum_error + fma(a, b, -product))


def dot2_error(terms: int) -> float:
    """Dot2's error per unit of Σ|ab|, with a factor 4 to spare for computing the bound itself."""
    return (2 * (terms + 2) * UNIT) ** 2


@compiled
def _dense_rows(matrix: Array, vector: Array, sums: Array) -> None:
    for i in range(matrix.shape[0]):
        high = low = size = 0.0
        for j in range(matrix.shape[1]):
            high, low = add_product(high, low, matrix[i, j], vector[j])
            size += abs(matrix[i, j] * vector[j])
        sums[0, i], sums[1, i], sums[2, i] = high, low, size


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
    sums = np.zeros((3, outputs))
    vector = read_only(vector)
    if sparse.issparse(matrix):
        parts = map(read_only, (matrix.indptr, matrix.indices, matrix.data))
        _sparse_sums(*parts, vector, transposed, sums)
    else:
        (_dense_columns if transposed else _dense_rows)(read_only(matrix), vector, sums)
    high, low, size = sums
    error = size * dot2_error(terms) + TINY
    if residue is not None:
        low += (residue.T if transposed else residue) @ vector
        error = 2 * error + TINY * np.abs(vector).sum()
    return Sums(*split_sum(high, low), error)


def dot(a: Array, b: Array) -> Interval:
    """An interval around Σ aᵢbᵢ, which is a single point for Fractions."""
    if a.dtype == object:
        from svmqp.arithmetic import rational

        return Interval.point(rational.dot(a, b))
    high, low, error = (float(part[0]) for part in product(a[np.newaxis], b))
    return Interval.around(high, 2 * (abs(low) + error))


def total(values: Array) -> Interval:
    """An interval around Σ valuesᵢ."""
    return dot(values, np.ones_like(values))
