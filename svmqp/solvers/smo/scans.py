"""The three passes over a block that one SMO step makes, as vector code.

Each lane keeps its own best candidate, and the lanes are compared at the end through `scratch`.
"""

import math

import numpy as np

from svmqp._numerics.jit import inlined
from svmqp._numerics.lanes import WIDTH, fma, if_less, load, spread, store
from svmqp._numerics.types import Array


@inlined
def least_curvature(k_ii: float) -> float:
    """A floor at rounding level for η, which is 0 for identical points."""
    return 2e-15 * k_ii + 1e-120


@inlined
def steepest_riser(c: Array, r: Array, highest: Array, scratch: Array) -> int:
    """The i with the largest rᵢ among the rows that can rise."""
    best, start = spread(-math.inf), spread(0.0)
    for k in range(0, len(r), WIDTH):
        value = if_less(load(c, k), load(highest, k), load(r, k), -math.inf)
        start, best = if_less(best, value, np.float64(k), start), if_less(best, value, value, best)
    store(scratch, 0, best)
    store(scratch, WIDTH, start)
    winner = 0
    for lane in range(WIDTH):
        winner = lane if scratch[lane] > scratch[winner] else winner
    return int(scratch[WIDTH + winner]) + winner


@inlined
def best_partner(
    K_i: Array, diagonal: Array, c: Array, r: Array, lowest: Array, i: int, scratch: Array
) -> tuple[int, float]:
    """The j with the largest gain (rᵢ − rⱼ)²/η among the rows that can fall, and max(rᵢ − rⱼ)."""
    r_i, k_ii, floor = r[i], diagonal[i], least_curvature(diagonal[i])
    best_top, best_bottom, start, widest = spread(0.0), spread(1.0), spread(0.0), spread(0.0)
    for k in range(0, len(r), WIDTH):
        slope = if_less(load(lowest, k), load(c, k), r_i - load(r, k), 0.0)
        slope = if_less(0.0, slope, slope, 0.0)
        widest = if_less(widest, slope, slope, widest)
        top, bottom = slope * slope, fma(load(K_i, k), -2.0, load(diagonal, k) + k_ii)
        bottom = if_less(floor, bottom, bottom, floor)
        # The two gains are compared by cross-multiplying, since division is slow.
        old, new = best_top * bottom, top * best_bottom
        best_top, best_bottom = (
            if_less(old, new, top, best_top),
            if_less(old, new, bottom, best_bottom),
        )
        start = if_less(old, new, np.float64(k), start)
    store(scratch, 0, best_top)
    store(scratch, WIDTH, best_bottom)
    store(scratch, 2 * WIDTH, start)
    store(scratch, 3 * WIDTH, widest)
    winner, gain, violation = 0, 0.0, 0.0
    for lane in range(WIDTH):
        violation = max(violation, scratch[3 * WIDTH + lane])
        if scratch[lane] / scratch[WIDTH + lane] > gain:
            winner, gain = lane, scratch[lane] / scratch[WIDTH + lane]
    return int(scratch[2 * WIDTH + winner]) + winner, violation


@inlined
def shift_residuals(K_i: Array, K_j: Array, r: Array, t: float) -> None:
    """r ← r − t(K[i] − K[j])."""
    for k in range(0, len(r), WIDTH):
        store(r, k, fma(load(K_j, k) - load(K_i, k), t, load(r, k)))
