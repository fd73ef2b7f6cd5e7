"""Kernel sums in double-double arithmetic, for when float64's rounding hides the answer.

A number is a pair (high, low), good to about 2⁻¹⁰⁴. The error bound allows 2⁻⁸⁴ for each kernel
value, so it does not hang on the exact constants of these operations.
"""

import math
from fractions import Fraction

import numpy as np
from scipy import sparse

from svmqp._numerics.compensated import Sums, add_product, dot2_error, split_sum, two_sum
from svmqp._numerics.inputs import Numbers, dense, used_columns
from svmqp._numerics.interval import TINY, UNIT
from svmqp._numerics.jit import bits_float, compiled, float_bits, fma, inlined
from svmqp._numerics.threads import for_slices
from svmqp._numerics.types import Array, Real
from svmqp.kernels.functions import RBF, Polynomial
from svmqp.kernels.gram import squared_norms
from svmqp.kernels.tiles import EXPONENTIAL, LOG2_E, LOWEST_EXPONENT, ROUNDER

_LN2_HIGH, _LN2_LOW = 0.6931471805599453, 2.3190468138462996e-17
_VALUE_ERROR = 2.0**-84
_MOST_WORK = 2e10  # rows × columns × (features + 40): some tens of seconds
_MOST_DENSE_ENTRIES = 2e7


def _pair(value: Real) -> tuple[float, float]:
    return float(value), float(Fraction(value) - Fraction(float(value)))


_TAYLOR = tuple(_pair(Fraction(1, math.factorial(power))) for power in range(14, -1, -1))


@inlined
def _add(a: float, a_low: float, b: float, b_low: float) -> tuple[float, float]:
    high, error = two_sum(a, b)
    return two_sum(high, error + (a_low + b_low))


@inlined
def _multiply(a: float, a_low: float, b: float, b_low: float) -> tuple[float, float]:
    high = a * b
    return two_sum(high, fma(a, b, -high) + fma(a, b_low, a_low * b))


@compiled
def _exponentials(high: Array, low: Array) -> None:
    """exp(t) = 2^n exp(r/8)^8, in place. The series for exp(r/8) is cut off below 2⁻¹⁰⁸."""
    for i in range(len(high)):
        rounded = fma(high[i], LOG2_E, ROUNDER)
        shift, shift_low = _multiply(ROUNDER - rounded, 0.0, _LN2_HIGH, _LN2_LOW)
        r, r_low = _add(high[i], low[i], shift, shift_low)
        value, value_low = _TAYLOR[0]
        for term in range(1, len(_TAYLOR)):
            value, value_low = _multiply(value, value_low, r / 8, r_low / 8)
            value, value_low = _add(value, value_low, _TAYLOR[term][0], _TAYLOR[term][1])
        for _ in range(3):
            value, value_low = _multiply(value, value_low, value, value_low)
        matters, scale = high[i] * LOG2_E > LOWEST_EXPONENT, bits_float(float_bits(rounded) << 52)
        high[i] = value * scale if matters else 0.0
        low[i] = value_low * scale if matters else 0.0


@compiled
def _powers(high: Array, low: Array, degree: int) -> None:
    for i in range(len(high)):
        base, base_low = high[i], low[i]
        for _ in range(degree - 1):
            high[i], low[i] = _multiply(high[i], low[i], base, base_low)


@compiled
def _add_terms(
    x: Array, z: Array, weights: Array, degree: int, constants: Array, sums: Array
) -> None:
    """Add Σⱼ weightsⱼ k(xᵢ, zⱼ) to sums[0] and sums[1], for k = f(scale·(distance or dot) + shift).

    x is (2, features, rows) and z is (2, columns, features), high parts first.
    """
    scale, scale_low, shift, shift_low = constants[0], constants[1], constants[2], constants[3]
    total, total_low, high, low = sums[0], sums[1], sums[2], sums[3]
    for j in range(len(weights)):
        for i in range(len(high)):
            high[i] = low[i] = 0.0
        for feature in range(x.shape[1]):
            xs, xs_low, b, b_low = x[0, feature], x[1, feature], z[0, j, feature], z[1, j, feature]
            if degree == EXPONENTIAL:
                for i in range(len(high)):
                    a, a_low = _add(xs[i], xs_low[i], -b, -b_low)
                    high[i], low[i] = add_product(high[i], fma(2 * a, a_low, low[i]), a, a)
            else:
                for i in range(len(high)):
                    cross = fma(xs[i], b_low, xs_low[i] * b)
                    high[i], low[i] = add_product(high[i], low[i] + cross, xs[i], b)
        for i in range(len(high)):
            a, a_low = _multiply(high[i], low[i], scale, scale_low)
            high[i], low[i] = _add(a, a_low, shift, shift_low)
        if degree == EXPONENTIAL:
            _exponentials(high, low)
        else:
            _powers(high, low, degree)
        for i in range(len(high)):
            carried = fma(weights[j], low[i], total_low[i])
            total[i], total_low[i] = add_product(total[i], carried, weights[j], high[i])


def enclose_precisely(
    kernel: Polynomial | RBF, data: Numbers, columns: Array, weights: Array
) -> Sums | None:
    """K[:, columns] @ weights to about 25 digits, or None where that would take too long."""
    points = used_columns(data.values)[0]
    if sparse.issparse(points):
        points = points[:, np.unique(points.indices)]
    count, features = points.shape
    too_slow = count * len(columns) * (features + 40) > _MOST_WORK
    if data.residue is None and (too_slow or len(columns) * features > _MOST_DENSE_ENTRIES):
        return None

    def pairs(rows: Array | slice) -> Array:
        high = dense(points[rows])
        return np.stack([high, np.zeros_like(high) if data.residue is None else data.residue[rows]])

    gamma, norms = float(kernel.gamma), squared_norms(points)
    if isinstance(kernel, RBF):
        degree, constants = EXPONENTIAL, np.array([*_pair(-kernel.gamma), 0, 0])
        # k ≤ 1. Rounded data move each difference by u²|x|, and so k by under 8u²√γ‖x‖.
        moved = 0 if data.residue is None else 16 * UNIT**2 * math.sqrt(gamma * norms.max())
        scales, relative = np.ones(count), _VALUE_ERROR + 4 * dot2_error(features) + moved
    else:
        degree, constants = kernel.degree, np.array([*_pair(kernel.gamma), *_pair(kernel.coef0)])
        scales = np.sqrt((gamma * norms + float(kernel.coef0)) ** degree) + TINY**0.125
        relative = degree * (_VALUE_ERROR + 4 * dot2_error(features))

    z, weights, result = pairs(columns), weights.copy(), np.empty((2, count))

    def add(part: slice) -> None:
        x, sums = pairs(part).transpose(0, 2, 1).copy(), np.zeros((4, part.stop - part.start))
        _add_terms(x, z, weights, degree, constants, sums)
        result[:, part] = sums[:2]

    for_slices(add, count, 128)
    relative += 4 * dot2_error(len(columns))
    error = 1.01 * relative * scales * (scales[columns] @ np.abs(weights)) + TINY
    return Sums(*split_sum(result[0], result[1]), error)
