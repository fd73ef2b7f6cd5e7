"""Compiled loops over one tile of a Gram matrix. Its width is a whole number of lanes.

A kernel value is f(t), and `degree` names f: 2^t for `EXPONENTIAL`, otherwise t^degree.
"""

from typing import Any

from svmqp._numerics.compensated import add_products
from svmqp._numerics.interval import UNIT
from svmqp._numerics.jit import compiled, inlined
from svmqp._numerics.lanes import (
    WIDTH,
    absolute,
    fma,
    if_less,
    load,
    low_bits_as_exponent,
    spread,
    store,
)
from svmqp._numerics.types import Array

EXPONENTIAL = 0

# 2^t counts as 0 below this, which keeps slow subnormal numbers out of all later arithmetic.
LOWEST_EXPONENT = -288.0
EXP_ABSOLUTE_ERROR = 2 * 2**LOWEST_EXPONENT
EXP_RELATIVE_ERROR = 8 * UNIT

LOG2_E = 1.4426950408889634
# Adding this rounds to an integer n, and leaves the exponent field of 2^n in the lowest bits.
ROUNDER = 1.5 * 2.0**52 + 1023
# 2^r ≈ 1 + r·q(r) for |r| ≤ ½, where q interpolates at ten Chebyshev nodes. Highest power first.
EXP2_SERIES = (
    7.070977866508138e-09,
    1.0205905413765595e-07,
    1.3215451633221434e-06,
    1.5252672924850737e-05,
    0.00015403530424776529,
    0.0013333558200794592,
    0.009618129107618665,
    0.05550410866465167,
    0.24022650695910075,
    0.6931471805599462,
    1.0,
)


@inlined
def _exp2(t: Any) -> Any:
    """2^t = 2^n·2^r, where r = t − n is exact.

    The series is within 5.5u (relative) of 2^r, as the tests prove in ball arithmetic, and Horner's
    rule adds under 2u. So no bound depends on the C library's exp.
    """
    rounded = t + ROUNDER
    r = t - (rounded - ROUNDER)
    series = spread(EXP2_SERIES[0])
    for term in range(1, len(EXP2_SERIES)):
        series = fma(series, r, EXP2_SERIES[term])
    return if_less(LOWEST_EXPONENT, t, series * low_bits_as_exponent(rounded), 0.0)


@inlined
def _power(t: Any, degree: int) -> Any:
    value = t
    for _ in range(degree - 1):
        value = value * t
    return value


@compiled
def apply_kernel(tile: Array, row_offsets: Array, column_offsets: Array, degree: int) -> None:
    """tileⱼᵢ ← f(tileⱼᵢ + row_offsetsⱼ + column_offsetsᵢ)."""
    width = tile.shape[1]
    for j in range(tile.shape[0]):
        for i in range(0, width, WIDTH):
            t = load(tile, j * width + i) + (load(column_offsets, i) + row_offsets[j])
            store(tile, j * width + i, _exp2(t) if degree == EXPONENTIAL else _power(t, degree))


@compiled
def pack_panel(points: Array, offsets: Array, rows: Array, width: int, panel: Array) -> None:
    """Lay points out for a tile of this width: panel[group, feature, lane], with offsets last.

    The last group ends at the tile's edge, so it may overlap the one before. If there are fewer
    rows than the width, the last row repeats.
    """
    features = points.shape[1]
    for group in range(len(panel)):
        for lane in range(WIDTH):
            row = rows[min(min(group * WIDTH, width - WIDTH) + lane, len(rows) - 1)]
            for k in range(features):
                panel[group, k, lane] = points[row, k]
            panel[group, features, lane] = offsets[row]


@compiled
def fill_tile(
    points: Array,
    offsets: Array,
    degree: int,
    distance_scale: float,
    chosen: Array,
    panel: Array,
    tile: Array,
) -> None:
    """tileⱼᵢ = f(t) between points[chosen[j]] and point i of the panel, in one pass.

    t is the dot product plus both offsets; or, with a non-zero `distance_scale`, that times the
    squared distance. Four points share each load from the panel, and their sums stay in registers.
    This tile may have any width from `WIDTH` up.
    """
    features, width, last = points.shape[1], tile.shape[1], len(chosen) - 1
    for j in range(0, len(chosen), 4):
        j1, j2, j3 = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        p, q, r, s = chosen[j], chosen[j1], chosen[j2], chosen[j3]
        for group in range(len(panel)):
            base = group * (features + 1) * WIDTH
            if distance_scale:
                a = b = c = d = spread(0.0)
                for k in range(features):
                    x = load(panel, base + k * WIDTH)
                    to_p, to_q = x - points[p, k], x - points[q, k]
                    to_r, to_s = x - points[r, k], x - points[s, k]
                    a, b = fma(to_p, to_p, a), fma(to_q, to_q, b)
                    c, d = fma(to_r, to_r, c), fma(to_s, to_s, d)
                a, b = a * distance_scale, b * distance_scale
                c, d = c * distance_scale, d * distance_scale
            else:
                x = load(panel, base + features * WIDTH)
                a, b, c, d = x + offsets[p], x + offsets[q], x + offsets[r], x + offsets[s]
                for k in range(features):
                    x = load(panel, base + k * WIDTH)
                    a, b = fma(x, points[p, k], a), fma(x, points[q, k], b)
                    c, d = fma(x, points[r, k], c), fma(x, points[s, k], d)
            if degree == EXPONENTIAL:
                a, b, c, d = _exp2(a), _exp2(b), _exp2(c), _exp2(d)
            else:
                a, b = _power(a, degree), _power(b, degree)
                c, d = _power(c, degree), _power(d, degree)
            i = min(group * WIDTH, width - WIDTH)
            store(tile, j * width + i, a)
            store(tile, j1 * width + i, b)
            store(tile, j2 * width + i, c)
            store(tile, j3 * width + i, d)


@compiled
def fill_row(
    point: Array, offset: float, degree: int, distance_scale: float, panel: Array, row: Array
) -> None:
    """`fill_tile` for one point. Here two groups of the panel keep the arithmetic units busy."""
    features, last = len(point), len(panel) - 1
    for group in range(0, len(panel), 2):
        first, second = panel[group], panel[min(group + 1, last)]
        if distance_scale:
            a = b = spread(0.0)
            for k in range(features):
                to_first, to_second = (
                    load(first, k * WIDTH) - point[k],
                    load(second, k * WIDTH) - point[k],
                )
                a, b = fma(to_first, to_first, a), fma(to_second, to_second, b)
            a, b = a * distance_scale, b * distance_scale
        else:
            a, b = load(first, features * WIDTH) + offset, load(second, features * WIDTH) + offset
            for k in range(features):
                a = fma(load(first, k * WIDTH), point[k], a)
                b = fma(load(second, k * WIDTH), point[k], b)
        if degree == EXPONENTIAL:
            a, b = _exp2(a), _exp2(b)
        else:
            a, b = _power(a, degree), _power(b, degree)
        store(row, group * WIDTH, a)
        store(row, min(group + 1, last) * WIDTH, b)


@compiled
def add_weighted(tile: Array, rows: Array, weights: Array, shares: Array, sums: Array) -> None:
    """Add Σⱼ weightsⱼ tileⱼᵢ to sums[0], where j counts through these rows of the tile.

    If there are `shares`, it is Dot2, with its low part in sums[1]. Its error bound needs
    Σⱼ|weightsⱼ tileⱼᵢ| and Σⱼ sharesⱼ|weightsⱼ tileⱼᵢ|, which go to sums[2] and sums[3].
    """
    width = tile.shape[1]
    for i in range(0, width, WIDTH):
        high = load(sums, i)
        if len(shares):
            low = load(sums, width + i)
            size, shared = load(sums, 2 * width + i), load(sums, 3 * width + i)
            for j in range(len(weights)):
                value = load(tile, rows[j] * width + i)
                high, low = add_products(high, low, value, weights[j])
                term = absolute(value * weights[j])
                size, shared = size + term, fma(term, shares[j], shared)
            store(sums, width + i, low)
            store(sums, 2 * width + i, size)
            store(sums, 3 * width + i, shared)
        else:
            for j in range(len(weights)):
                high = fma(load(tile, rows[j] * width + i), weights[j], high)
        store(sums, i, high)
