"""Kernel values to any number of bits, in FLINT's ball arithmetic, which bounds its rounding."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx

from svmqp._numerics.inputs import Numbers, dense
from svmqp._numerics.rational import to_array, to_flint
from svmqp._numerics.types import Array
from svmqp.kernels.functions import RBF, Polynomial

_ENTRIES_AT_ONCE = 100_000
_ONE_AT_A_TIME = threading.RLock()  # FLINT's precision is one setting for the whole process.


@contextmanager
def precision(bits: int) -> Iterator[None]:
    with _ONE_AT_A_TIME:
        before, ctx.prec = ctx.prec, bits
        try:
            yield
        finally:
            ctx.prec = before


def to_balls(values: Array) -> Array:
    """Floats, Fractions or FLINT's rationals, as an array of balls."""
    entries = [arb(x if isinstance(x, float) else to_flint(x)) for x in values.ravel().tolist()]
    return np.array(entries, dtype=object).reshape(values.shape)


def ball_matrix(balls: Array) -> Any:
    return arb_mat(*balls.shape, balls.ravel().tolist())


def ball_points(data: Numbers, rows: Array | slice = slice(None)) -> Array:
    return to_balls(dense(data.as_given[rows]))


class BallKernel:
    """k(x, z) for some fixed points x. Their balls go with the precision that was set."""

    def __init__(self, kernel: Polynomial | RBF, points: Array) -> None:
        self._kernel, self._points, self._gamma = kernel, points, arb(to_flint(kernel.gamma))
        ones = np.full((len(points), 1), arb(1), dtype=object)
        # Each kernel is a function of one dot product of lengthened points.
        if isinstance(kernel, RBF):  # −γ‖x − z‖² = γ(2x, −‖x‖², −1)·(z, 1, ‖z‖²)
            squares = (points * points).sum(axis=1, keepdims=True)
            lengthened = np.hstack([2 * points, -squares, -ones]) * self._gamma
        else:  # γx·z + coef0 = (γx, coef0, 0)·(z, 1, ‖z‖²)
            lengthened = np.hstack([points * self._gamma, ones * to_flint(kernel.coef0), 0 * ones])
        self._lengthened = ball_matrix(lengthened)

    def columns(self, others: Array) -> list[Any]:
        """The values for each x and each of these z, row by row."""
        squares = (others * others).sum(axis=1, keepdims=True)
        lengthened = ball_matrix(np.hstack([others, 0 * squares + 1, squares]).T)
        arguments = (self._lengthened * lengthened).entries()
        if isinstance(self._kernel, RBF):
            return [argument.exp() for argument in arguments]
        return [
            math.prod([argument] * (self._kernel.degree - 1), start=argument)
            for argument in arguments
        ]

    def product(self, others: Array, weights: Array) -> Array:
        """K(x, others) @ weights, for balls in a column for each sum."""
        kernel, (count, width) = self._kernel, self._points.shape
        if isinstance(kernel, Polynomial) and math.comb(width + kernel.degree, width) < len(others):
            return self._product_by_monomials(kernel, others, weights)
        total, step = arb_mat(count, weights.shape[1]), 1 + _ENTRIES_AT_ONCE // count
        for part in (slice(start, start + step) for start in range(0, len(others), step)):
            block = arb_mat(count, len(others[part]), self.columns(others[part]))
            total += block * ball_matrix(weights[part])
        return to_array(total)

    def _product_by_monomials(self, kernel: Polynomial, others: Array, weights: Array) -> Array:
        """k(x, z) = Σ weight·monomial(x)·monomial(z), which takes less work if they are few."""
        total, coef0 = arb_mat(len(self._points), weights.shape[1]), to_flint(kernel.coef0)
        by_sum = ball_matrix(weights)
        for columns in map(list, kernel.monomials(others.shape[1])):
            scale = self._gamma ** len(columns) * coef0 ** (kernel.degree - len(columns))
            of_x, of_z = (X[:, columns].prod(axis=1, keepdims=True) for X in (self._points, others))
            sums = ball_matrix(of_z.T) * by_sum * (scale * kernel.multiplicity(columns))
            total += ball_matrix(of_x) * sums
        return to_array(total)
