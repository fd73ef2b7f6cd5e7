"""SMO itself: improve two multipliers at a time, on a block of the Gram matrix.

The notation is that of `solvers/program.py`. Raising cᵢ and lowering cⱼ by t keeps Σc, and
improves the objective by t(rᵢ − rⱼ) − t²η/2, with the curvature η = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ. The best t is
(rᵢ − rⱼ)/η, clipped to the box. The pair is chosen as by Fan, Chen and Lin (2005): i has the
largest residual among the rows that can rise, and j promises the largest gain with it.
"""

import numpy as np

from svmqp._numerics.jit import compiled
from svmqp._numerics.lanes import WIDTH
from svmqp._numerics.types import Array
from svmqp.solvers.smo.scans import best_partner, least_curvature, shift_residuals, steepest_riser


@compiled
def improve_pairs(
    store: Array,
    slots: Array,
    diagonal: Array,
    c: Array,
    r: Array,
    lowest: Array,
    highest: Array,
    tolerance: float,
    most_steps: int,
) -> tuple[int, int]:
    """Update c and r until no pair has rᵢ − rⱼ > tolerance, or a row of K is missing.

    Row i of K is store[slots[i]], and is missing if its slot is negative. The number of rows is a
    multiple of `WIDTH`; rows with lowest = highest serve as padding.

    Returns the number of steps, and the missing row or −1.
    """
    scratch = np.empty(4 * WIDTH)
    for step in range(most_steps):
        i = steepest_riser(c, r, highest, scratch)
        if slots[i] < 0:
            return step, i
        K_i = store[slots[i]]
        j, violation = best_partner(K_i, diagonal, c, r, lowest, i, scratch)
        if violation <= tolerance or c[i] == highest[i]:
            return step, -1
        if slots[j] < 0:
            return step, j
        curvature = max(diagonal[i] + diagonal[j] - 2 * K_i[j], least_curvature(diagonal[i]))
        room_i, room_j = highest[i] - c[i], c[j] - lowest[j]
        t = min((r[i] - r[j]) / curvature, room_i, room_j)
        # A bound is assigned, not reached by addition, so that it is met exactly.
        c[i] = highest[i] if t == room_i else min(c[i] + t, highest[i])
        c[j] = lowest[j] if t == room_j else max(c[j] - t, lowest[j])
        shift_residuals(K_i, store[slots[j]], r, t)
    return most_steps, -1
