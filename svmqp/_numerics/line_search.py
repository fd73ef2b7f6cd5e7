"""How far to go along a direction in which a convex function falls."""

import math
from collections.abc import Callable

_MOST_TRIALS = 120


def step_length(slope: Callable[[float], float]) -> float:
    """A length at which the slope is a tenth of slope(0) at most, or ∞ if it falls without end.

    Slopes are compared, since values tie in floating point long before slopes do.
    """
    low, high, length, enough = 0.0, math.inf, 1.0, -0.1 * slope(0)
    for _ in range(_MOST_TRIALS):
        value = slope(length)
        if abs(value) <= enough:
            return length
        if value < 0:
            low = length
        else:
            high = length
        length = min(4 * length, (low + high) / 2) if low else high / 4
    return low if high < math.inf else high
