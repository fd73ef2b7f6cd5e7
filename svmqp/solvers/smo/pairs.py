"""SMO itself: improve two multipliers at a time, on a block of the Gram matrix.

The notation is that of `solvers/duals.py`. Raising cᵢ and lowering cⱼ by t keeps Σc = 0, and
improves the objective by t(rᵢ − rⱼ) − t²η/2, with the curvature η = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ. The best t is
(rᵢ − rⱼ)/η, clipped to the box. The pair is chosen as by Fan, Chen and Lin (2005): i has the
largest residual among the rows that can rise, and j promises the largest gain with it.
"""

from svmqp.arithmetic.jit import bits_float, compiled, float_bits, inlined
from svmqp.arithmetic.types import Array

_INDEX_BITS = (1 << 13) - 1
MOST_ROWS = _INDEX_BITS + 1
_NOBODY = -(1 << 63) + _INDEX_BITS + 1


@compiled
def improve_pairs(
    K: Array,
    diagonal: Array,
    c: Array,
    r: Array,
    lowest: Array,
    highest: Array,
    tolerance: float,
    most_steps: int,
) -> int:
    """Update c and r until no pair has rᵢ − rⱼ > tolerance. Return the number of steps."""
    level = 0.0
    for step in range(most_steps):
        i = _steepest_riser(c, r, highest, level)
        j, violation = _best_partner(K[i], diagonal, c, r, lowest, i)
        if violation <= tolerance or c[i] == highest[i]:
            return step
        room_i, room_j = highest[i] - c[i], c[j] - lowest[j]
        t = min((r[i] - r[j]) / _curvature(diagonal[i], diagonal[j], K[i, j]), room_i, room_j)
        # A bound is assigned, not reached by addition, so that it is met exactly.
        c[i] = highest[i] if t == room_i else min(c[i] + t, highest[i])
        c[j] = lowest[j] if t == room_j else max(c[j] - t, lowest[j])
        row_i, row_j = K[i], K[j]
        for k in range(len(r)):
            r[k] -= t * (row_i[k] - row_j[k])
        level = r[i]
    return most_steps


@inlined
def _curvature(k_ii: float, k_jj: float, k_ij: float) -> float:
    """η, kept above rounding level: it is 0 for identical points."""
    curvature, least = k_ii + k_jj - 2 * k_ij, 1e-15 * (k_ii + k_jj) + 1e-120
    return curvature if curvature > least else least


@inlined
def _key(value: float, index: int) -> int:
    """An integer that sorts as `value` does, with `index` in its lowest bits.

    The maximum of integers compiles to vector instructions, and an argmax of floats does not.
    """
    bits = float_bits(value)
    return ((bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)) & ~_INDEX_BITS) | index


@inlined
def _steepest_riser(c: Array, r: Array, highest: Array, level: float) -> int:
    """Residuals are taken from `level`, near b, so that the keys keep the digits that differ."""
    best = _NOBODY
    for k in range(len(r)):
        key = _key(r[k] - level, k)
        best = max(best, key if c[k] < highest[k] else _NOBODY)
    return best & _INDEX_BITS


@inlined
def _best_partner(
    row_i: Array, diagonal: Array, c: Array, r: Array, lowest: Array, i: int
) -> tuple[int, float]:
    """The j with the largest gain (rᵢ − rⱼ)²/η, and the largest rᵢ − rⱼ of any row."""
    best, widest, r_i, k_ii = _NOBODY, 0, r[i], diagonal[i]
    for k in range(len(r)):
        slope = r_i - r[k]
        slope = slope if (c[k] > lowest[k]) & (slope > 0) else 0.0
        best = max(best, _key(slope * slope / _curvature(k_ii, diagonal[k], row_i[k]), k))
        widest = max(widest, float_bits(slope))
    return best & _INDEX_BITS, bits_float(widest)
