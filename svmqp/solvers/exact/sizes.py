"""How large a problem exact arithmetic can take in reasonable time."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from svmqp._numerics.types import Array
from svmqp.kernels.functions import Polynomial
from svmqp.problems.points import Points

MOST_ROWS, MOST_ENTRIES, MOST_RANK, MOST_DIGITS = 1000, 200_000, 300, 40_000
_MOST_QUICK_WORK = 2e7


def _bits(values: Array) -> float:
    """The bits that the largest entry needs over a denominator common to all."""
    denominator = 1
    for distinct in {value.denominator for value in values.flat}:
        denominator = math.lcm(denominator, distinct)
        if denominator.bit_length() > 4 * MOST_DIGITS:
            break
    return max(1, (int(np.abs(values).max() * denominator)).bit_length())


def _degree(points: Points) -> int:
    return kernel.degree if isinstance(kernel := points.working_kernel, Polynomial) else 1


def _rank(points: Points, rows: int) -> int:
    return min(rows, math.comb(points.data.values.shape[1] + _degree(points), _degree(points)))


def elimination_is_slow(points: Points, rows: int) -> bool:
    """Whether one elimination on this many rows of floats may take over half a second or so.

    Its numbers have about degree × rank times the digits of the data.
    """
    return rows * _rank(points, rows) ** 3 * _degree(points) ** 2 > _MOST_QUICK_WORK


def limited_sizes(points: Points) -> Iterator[tuple[float, int, str]]:
    """What drives the time, each with its limit. The cheapest to find come first."""
    kernel, (rows, features) = points.working_kernel, points.data.values.shape
    yield rows, MOST_ROWS, "rows"
    yield rows * features, MOST_ENTRIES, "entries in X"
    degree, rank = _degree(points), _rank(points, rows)
    yield rank, MOST_RANK, "rows that could be independent in feature space"
    bits = _bits(points.data.exact()) * (1 if points.is_stored else 2)
    if isinstance(kernel, Polynomial):
        bits += _bits(np.array([Fraction(kernel.gamma), Fraction(kernel.coef0)]))
    yield rank * degree * bits * math.log10(2), MOST_DIGITS, "digits that a number might need"
