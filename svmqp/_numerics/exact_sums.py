"""Dot products with no rounding at all, at the speed of array operations."""

from fractions import Fraction

import numpy as np

from svmqp._numerics.types import Array

_HALF = 27  # bits


def _halves(values: Array) -> tuple[Array, Array]:
    """Two numbers of 26 bits that add up to each value, so that their products are exact."""
    spread = values * (2.0**_HALF + 1)
    top = spread - (spread - values)
    return top, values - top


def _exact_total(values: Array, exponents: Array) -> Fraction:
    """Σ valuesᵢ·2^exponentsᵢ. Terms with the same exponent are added as integers."""
    mantissas, own = np.frexp(values)
    integers, exponents = (mantissas * 2.0**53).astype(np.int64), exponents + own
    least = int(exponents.min())
    sums = np.zeros((2, exponents.max() - least + 1), dtype=np.int64)
    np.add.at(sums[0], exponents - least, integers >> _HALF)
    np.add.at(sums[1], exponents - least, integers & (2**_HALF - 1))
    used = np.flatnonzero(sums.any(axis=0)).tolist()
    total = sum(((int(sums[0, at]) << _HALF) + int(sums[1, at])) << at for at in used)
    return total * Fraction(2) ** (least - 53)


def exact_dot(a: Array, b: Array) -> Fraction:
    """Σ aᵢbᵢ for finite floats or Fractions."""
    if a.dtype == object or b.dtype == object:
        from svmqp._numerics import rational

        return rational.dot(a, b)
    used = np.flatnonzero((a != 0) & (b != 0))
    if not len(used):
        return Fraction(0)
    # The exponents are kept apart, so that no product can overflow or underflow.
    (p, p_exponents), (q, q_exponents) = np.frexp(a[used]), np.frexp(b[used])
    rounded, exponents = p * q, p_exponents + q_exponents
    if (np.abs(q) == 0.5).all():  # Powers of two, such as ±1, leave nothing to round.
        return _exact_total(rounded, exponents)
    (p_top, p_rest), (q_top, q_rest) = _halves(p), _halves(q)
    lost = ((p_top * q_top - rounded) + p_top * q_rest + p_rest * q_top) + p_rest * q_rest
    return _exact_total(rounded, exponents) + _exact_total(lost, exponents)
