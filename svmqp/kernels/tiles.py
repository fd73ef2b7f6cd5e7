"""Compiled loops over one tile of a Gram matrix.

A tile arrives holding the kernel's argument t, and `degree` says what to make of it: exp(t) for
`EXPONENTIAL`, otherwise t^degree. Inner loops run along the tile's rows, free of branches.
"""

import math

from svmqp.arithmetic.compensated import add_product
from svmqp.arithmetic.interval import UNIT
from svmqp.arithmetic.jit import bits_float, compiled, float_bits, fma, inlined
from svmqp.arithmetic.types import Array

EXPONENTIAL = 0

# exp(t) counts as 0 below this, which keeps slow subnormal numbers out of all later arithmetic.
LOWEST_EXPONENT = -200.0
EXP_ABSOLUTE_ERROR = 2 * math.exp(LOWEST_EXPONENT)
EXP_RELATIVE_ERROR = 8 * UNIT

LOG2_E = 1.4426950408889634
LN2_HIGH, LN2_LOW = 0.6931471805599453, 2.3190468138462996e-17
ROUNDER = 1.5 * 2.0**52  # Adding this rounds to an integer, and leaves it in the lowest bits.
_TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


@inlined
def power_of_two(rounded: float) -> float:
    """2^n, from n + ROUNDER."""
    return bits_float((float_bits(rounded) + 1023) << 52)


@inlined
def exp(t: float) -> float:
    """exp(min(t, 0)) = 2^n exp(r), with |r| ≤ ln(2)/2.

    In units of u: the series is cut off at under 2.3, r's rounding adds 0.7, and Horner's rule
    with rounded coefficients adds under 3.5. Unlike the C library's exp, it vectorises.
    """
    t = t if t < 0 else 0.0
    rounded = fma(t, LOG2_E, ROUNDER)
    n = rounded - ROUNDER
    r = fma(-n, LN2_LOW, fma(-n, LN2_HIGH, t))
    series = _TAYLOR[0]
    for term in range(1, len(_TAYLOR)):
        series = fma(series, r, _TAYLOR[term])
    return series * power_of_two(rounded) if t > LOWEST_EXPONENT else 0.0


@compiled
def apply_kernel(tile: Array, degree: int) -> None:
    """Turn arguments into kernel values, in place."""
    for j in range(tile.shape[0]):
        row = tile[j]
        if degree == EXPONENTIAL:
            for i in range(len(row)):
                row[i] = exp(row[i])
        elif degree > 1:
            for i in range(len(row)):
                value = row[i]
                for _ in range(degree - 1):
                    value *= row[i]
                row[i] = value


@compiled
def add_exponentials(tile: Array, weights: Array, sums: Array) -> None:
    """sumsᵢ += Σⱼ weightsⱼ exp(tileⱼᵢ), without storing the exponentials."""
    for j in range(tile.shape[0]):
        row, weight = tile[j], weights[j]
        for i in range(len(row)):
            sums[i] = fma(weight, exp(row[i]), sums[i])


@compiled
def add_compensated(tile: Array, weights: Array, shares: Array, sums: Array) -> None:
    """Add Σⱼ weightsⱼ Kⱼᵢ by Dot2 to sums[0] and sums[1], for a tile of kernel values.

    The error bound needs Σⱼ|weightsⱼ Kⱼᵢ| and Σⱼ sharesⱼ|weightsⱼ Kⱼᵢ|: sums[2] and sums[3].
    """
    high, low, size, shared = sums[0], sums[1], sums[2], sums[3]
    for j in range(tile.shape[0]):
        row, weight, share = tile[j], weights[j], shares[j]
        for i in range(len(row)):
            term = abs(weight * row[i])
            high[i], low[i] = add_product(high[i], low[i], weight, row[i])
            size[i] += term
            shared[i] = fma(share, term, shared[i])


@compiled
def scaled_distances(first: Array, second: Array, scale: float, tile: Array) -> None:
    """tileⱼᵢ = scale·‖first[j] − second[:, i]‖², from differences, so that nothing cancels."""
    for j in range(tile.shape[0]):
        row = tile[j]
        for i in range(len(row)):
            row[i] = 0.0
        for feature in range(first.shape[1]):
            value, others = first[j, feature], second[feature]
            for i in range(len(row)):
                row[i] = fma(value - others[i], value - others[i], row[i])
        for i in range(len(row)):
            row[i] *= scale
