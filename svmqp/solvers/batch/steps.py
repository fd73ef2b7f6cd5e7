"""The two kinds of step for a small dual, each as one compiled call. See `solvers/program.py`.

Row i of K is store[slots[i]], as in `smo/pairs.py`.
"""

import math

import numpy as np

from svmqp._numerics.interval import UNIT
from svmqp._numerics.jit import compiled
from svmqp._numerics.types import Array
from svmqp.kernels.cache import add_rows
from svmqp.kernels.tiles import fill_row
from svmqp.solvers.refinement.spaces import delete_column
from svmqp.solvers.smo.pairs import improve_pairs

Formula = tuple[Array, Array, int, float]


@compiled
def pair_steps(
    formula: Formula,
    panel: Array,
    rows: Array,
    store: Array,
    slots: Array,
    state: Array,
    tolerance: float,
    most_steps: int,
) -> int:
    """`improve_pairs`, computing each row of K when it is first needed. Return the steps taken.

    `state` has the rows c, r, lowest, highest and K's diagonal.
    """
    points, offsets, degree, distance_scale = formula
    c, r, lowest, highest, diagonal = state[0], state[1], state[2], state[3], state[4]
    taken = used = 0
    for slot in slots:
        used = max(used, slot + 1)
    while True:
        steps, missing = improve_pairs(
            store, slots, diagonal, c, r, lowest, highest, tolerance, most_steps - taken
        )
        taken += steps
        if missing < 0:
            return taken
        point = rows[min(missing, len(rows) - 1)]
        fill_row(points[point], offsets[point], degree, distance_scale, panel, store[used])
        slots[missing], used = used, used + 1


@compiled
def extremes(state: Array, free: Array) -> tuple[float, float, int]:
    """The largest r that can rise, the least that can fall, and how many rows it puts in `free`."""
    top, bottom, count = -math.inf, math.inf, 0
    for i in range(state.shape[1]):
        can_rise, can_fall = state[0, i] < state[3, i], state[0, i] > state[2, i]
        top = max(top, state[1, i] if can_rise else -math.inf)
        bottom = min(bottom, state[1, i] if can_fall else math.inf)
        free[count] = i
        count += can_rise & can_fall
    return top, bottom, count


@compiled
def write_newton_matrix(store: Array, slots: Array, free: Array, out: Array) -> None:
    """K on the free rows, plus a constant and a ridge that make it definite even for duplicates.

    The constant changes no step, since steps keep Σc. The ridge only shortens them a little.
    """
    constant = 0.0
    for row in free:
        constant = max(constant, store[slots[row], row])
    for i in range(len(free)):
        row = store[slots[free[i]]]
        for j in range(len(free)):
            out[i, j] = row[np.uint64(free[j])] + constant
        out[i, i] += 16 * (len(free) + 8) * UNIT * constant


@compiled
def _solve(R: Array, vector: Array) -> None:
    """Overwrite a vector with (RᵀR)⁻¹ times it."""
    size = len(vector)
    for i in range(size):
        vector[i] /= R[i, i]
        row, rest, known = R[i, i + 1 : size], vector[i + 1 :], vector[i]
        for j in range(len(rest)):
            rest[j] -= known * row[j]
    for i in range(size - 1, -1, -1):
        row, rest, total = R[i, i + 1 : size], vector[i + 1 :], vector[i]
        for j in range(len(rest)):
            total -= row[j] * rest[j]
        vector[i] = total / R[i, i]


@compiled
def newton_steps(R: Array, store: Array, slots: Array, free: Array, state: Array) -> int:
    """Make the free rows' residuals equal, dropping each row that meets a bound on the way.

    RᵀR = M is the Newton matrix, and is overwritten. The step is M⁻¹(r − b·1), with the b that
    brings Σc to 0. A share t of it leaves (1 − t)(r − b·1) to do. Return the number of steps.
    """
    c, r, lowest, highest = state[0], state[1], state[2], state[3]
    size, steps, surplus, largest = len(free), 0, 0.0, 0.0
    rows, work = np.empty(size, dtype=np.int64), np.empty((4, size))
    before, left = work[0], work[1]
    for value in c:
        surplus, largest = surplus + value, max(largest, abs(value))
    for i in range(size):
        rows[i], before[i], left[i] = free[i], c[free[i]], r[free[i]] - r[free[0]]
    while size:
        step, of_ones = work[2, :size], work[3, :size]
        for i in range(size):
            step[i], of_ones[i] = left[i], 1.0
        _solve(R, step)
        _solve(R, of_ones)
        wanted, per_unit = surplus, 0.0
        for i in range(size):
            wanted, per_unit = wanted + step[i], per_unit + of_ones[i]
        b, share, blocker = wanted / per_unit, 1.0, -1
        for i in range(size):
            step[i] -= b * of_ones[i]
            room = (highest[rows[i]] if step[i] > 0 else lowest[rows[i]]) - c[rows[i]]
            if share * abs(step[i]) > abs(room):
                share, blocker = room / step[i], i
        for i in range(size):
            row = rows[i]
            value, left[i] = c[row] + share * step[i], (1 - share) * (left[i] - b)
            # What ends within rounding of a bound belongs there.
            near = math.inf if i == blocker else 16 * UNIT * largest
            bound = highest[row] if highest[row] - value < value - lowest[row] else lowest[row]
            value = min(max(value, lowest[row]), highest[row])
            value = bound if abs(value - bound) < near else value
            surplus, c[row] = surplus + (value - c[row]), value
        steps += 1
        if blocker < 0:
            break
        delete_column(R, size, blocker)
        size -= 1
        for i in range(blocker, size):
            rows[i], left[i] = rows[i + 1], left[i + 1]
    for i in range(len(free)):
        rows[i], before[i] = slots[free[i]], before[i] - c[free[i]]
    add_rows(store, rows, before, r)
    return steps
