"""Gram matrices in rational arithmetic."""

from typing import Any

import numpy as np

from svmqp._numerics import rational
from svmqp._numerics.inputs import Numbers
from svmqp._numerics.types import Array
from svmqp.kernels.base import Kernel, Precomputed
from svmqp.kernels.functions import Polynomial


def _points(data: Numbers, rows: Array) -> Array:
    """Exact rows. Columns that are empty throughout are left out of sparse data."""
    if isinstance(data.values, np.ndarray):
        return data.exact(rows)
    return data.values[rows][:, np.unique(data.values.indices)].toarray()


def kernel_values(kernel: Kernel, first: Array, second: Array) -> Array:
    """k(first[i], second[j]) as FLINT numbers, for the linear or a polynomial kernel."""
    values = rational.to_array(rational.to_matrix(first) * rational.to_matrix(second).transpose())
    if isinstance(kernel, Polynomial):
        gamma, coef0 = rational.to_flint(kernel.gamma), rational.to_flint(kernel.coef0)
        return (values * gamma + coef0) ** kernel.degree
    return values


def exact_block(kernel: Kernel, data: Numbers, rows: Array, columns: Array) -> Array:
    """K[rows][:, columns] as FLINT numbers. The kernel has rational values."""
    if isinstance(kernel, Precomputed):
        return rational.to_array(rational.to_matrix(data.exact(columns)[:, rows].T))
    return kernel_values(kernel, _points(data, rows), _points(data, columns))


def exact_product(matrix: Array, vector: Array) -> Any:
    """matrix @ vector as Fractions."""
    return rational.to_fractions(
        (rational.to_matrix(matrix) * rational.to_matrix(vector)).entries()
    )


def hull_equations(kernel: Kernel, data: Numbers, columns: Array) -> Array:
    """A matrix M for which M @ c = 0 exactly when Σⱼ cⱼφ(x[columns[j]]) = 0."""
    if isinstance(kernel, Precomputed):
        # Every row, so that the conclusion does not rest on exact semidefiniteness.
        return data.exact(columns).T
    if isinstance(kernel, Polynomial) or data.values.shape[1] > 2 * len(columns):
        return exact_block(kernel, data, columns, columns)
    return _points(data, columns).T
