"""A problem's points, checked for its kernel."""

from typing import Any, NamedTuple

import numpy as np

from svmqp._numerics.inputs import Numbers, checked_points
from svmqp.errors import InputError
from svmqp.kernels.base import Combination, Kernel, Precomputed, as_kernel
from svmqp.kernels.families import gram_of
from svmqp.kernels.functions import RBF, Linear, Polynomial
from svmqp.kernels.gram import squared_norms
from svmqp.kernels.matrices import checked_gram

LARGEST = 1e100  # For costs and kernel values, so that their products cannot overflow.


class Points(NamedTuple):
    """What the user gave, and the numbers and kernel that the arithmetic works on.

    They differ for a kernel that is not tiled: its matrix is computed, checked and stored.
    """

    X: Any
    kernel: Kernel
    data: Numbers
    working_kernel: Kernel


def _check_range(kernel: Kernel, data: Numbers) -> None:
    points = data.values
    with np.errstate(over="ignore", invalid="ignore"):
        sizes = np.abs(points).max(axis=1) if kernel == Precomputed() else squared_norms(points)
        if isinstance(kernel, Polynomial):
            sizes = (float(kernel.gamma) * sizes + float(kernel.coef0)) ** kernel.degree
        elif isinstance(kernel, Combination) and sizes.max() <= LARGEST:
            sizes = gram_of(kernel, points).diagonal
    if not sizes.max() <= LARGEST:
        raise InputError(
            f"The kernel's values at row {sizes.argmax()} (counting from 0) pass {LARGEST:g}, so "
            "the arithmetic would overflow. Scale the features down."
        )


def checked_for(kernel: Any, X: Any) -> Points:
    kernel = as_kernel(kernel)
    if kernel.is_tiled and not isinstance(kernel, Precomputed):
        data = checked_points(X)
        if not isinstance(kernel, Linear | Polynomial | RBF):  # Only those can carry fractions.
            data = Numbers(data.values)
        _check_range(kernel, data)
        return Points(data.values, kernel, data, kernel)
    if isinstance(kernel, Precomputed):
        data = checked_gram(checked_points(X))
        points = data.values
    else:
        points = kernel._checked(X, "X")
        data = checked_gram(Numbers(kernel._finite_values(points, points)))
    _check_range(Precomputed(), data)
    return Points(points, kernel, data, Precomputed())
