"""Which live rows to work on. Both functions make plain passes, with no sorting.

A row's *violation* is how far it would go in a pair with the most extreme row on the other side:
r − bottom if it can rise, and top − r if it can fall. A row with no violation can be shrunk.
"""

import math

import numpy as np

from svmqp._numerics.jit import compiled
from svmqp._numerics.types import Array

_BINS = 2048


@compiled
def survey(
    live: Array, c: Array, r: Array, lowest: Array, highest: Array, violations: Array
) -> tuple[float, float, int]:
    """Return top, bottom and the number of free rows. Fill `violations`, upwards and downwards."""
    top, bottom, free = -math.inf, math.inf, 0
    up, down = violations[0], violations[1]
    for at in range(len(live)):
        row = np.uint64(live[at])
        can_rise, can_fall, residual = c[row] < highest[row], c[row] > lowest[row], r[row]
        up[at], down[at] = residual if can_rise else -math.inf, residual if can_fall else math.inf
        top, bottom = max(top, up[at]), min(bottom, down[at])
        free += can_rise & can_fall
    for at in range(len(live)):
        up[at], down[at] = up[at] - bottom, top - down[at]
    return top, bottom, free


@compiled
def worst_violators(violations: Array, largest: float, chosen: Array) -> int:
    """Fill `chosen` with the places of about the largest positive violations. Return how many."""
    counts, scale = np.empty(_BINS + 1, dtype=np.int64), _BINS / largest
    for level in range(_BINS + 1):
        counts[level] = 0
    for violation in violations:
        counts[np.uint64(min(_BINS, max(0.0, violation * scale)))] += 1
    # All rows above `level` fit, and those at that level fill what room is left.
    level, room = _BINS, len(chosen)
    while level > 0 and counts[level] <= room:
        level, room = level - 1, room - counts[level]
    found = 0
    for at in range(len(violations)):
        height = violations[at] * scale
        if height >= level and height > 0:
            is_borderline = height < level + 1 or level == _BINS
            if room > 0 or not is_borderline:
                chosen[found], found, room = at, found + 1, room - is_borderline
    return found
