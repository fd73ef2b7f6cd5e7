"""A batch of two-class problems that share their points, costs and kernel values."""

import threading
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from svmqp._numerics.lanes import padding
from svmqp._numerics.threads import for_slices, own_threads
from svmqp._numerics.types import Array
from svmqp.kernels.cache import CACHE_BYTES
from svmqp.kernels.families import gram_of
from svmqp.kernels.gram import Gram
from svmqp.problems.points import Points
from svmqp.problems.record import SolveInfo
from svmqp.solvers.batch.dual import SmallDual
from svmqp.solvers.clock import Clock
from svmqp.verification.textbook import textbook_gap

# With more rows, shrinking and threads within one solve gain more than they cost. The second limit
# is for one problem of several, and is halved where all of its Gram matrix must be computed.
_MOST_ROWS_ALONE, _MOST_ROWS = 1500, 6000


class Sides(NamedTuple):
    """The rows that are labelled −1, and those that are labelled +1."""

    negative: Array
    positive: Array


class Found(NamedTuple):
    """w = Σcᵢφ(xᵢ) over the rows of both sides in turn, with α = |c|. `info.gap` is proven."""

    c: Array
    b: float
    info: SolveInfo


def suits_batch(points: Points, costs: Array) -> bool:
    """Whether kernel values are computed from floats as needed, and the margin is soft."""
    is_plain = not (points.is_linear or points.is_stored or points.data.is_rounded)
    return is_plain and bool(costs.max() < np.inf)


class _Batch:
    def __init__(self, gram: Gram, costs: Array, tol: float, clock: Clock, widest: int) -> None:
        self._gram, self._costs, self._tol, self._clock = gram, costs, tol, clock
        self._room, self._widest = threading.local(), widest + padding(widest)
        # A class's own block serves every pair that the class is in.
        self._own_block = lru_cache(CACHE_BYTES // (8 * widest**2))(
            lambda rows: gram.square(np.frombuffer(rows, dtype=int))
        )

    def _store(self, sides: Sides) -> Array:
        """Each thread uses the same memory again, since fresh pages cost as much as the kernel."""
        if not hasattr(self._room, "memory"):
            self._room.memory = np.empty(self._widest**2)
        middle, count = len(sides.negative), sum(map(len, sides))
        width = count + padding(count)
        store = self._room.memory[: width**2].reshape(width, width)
        if not self._gram.is_fused:
            first, second = slice(middle), slice(middle, count)
            store[first, first] = self._own_block(sides.negative.tobytes())
            store[second, second] = self._own_block(sides.positive.tobytes())
            self._gram.write_block(*sides, store[first, second])
            store[second, first] = store[first, second].T
            store[count:] = store[:, count:] = 0
        return store

    def _is_late(self) -> bool:
        return self._clock.remaining <= 0

    @np.errstate(all="ignore")
    def solve(self, sides: Sides) -> Found:
        started, rows = time.perf_counter(), np.concatenate(sides)
        y, costs = np.repeat([-1.0, 1.0], list(map(len, sides))), self._costs[rows]
        store, is_filled, gap = self._store(sides), not self._gram.is_fused, 1.0
        dual = SmallDual(self._gram, rows, y, costs, store, is_filled=is_filled)
        # C magnifies the rounding in a margin of just 1. If that spoils the gap, aim higher.
        for lift in (0, min(self._tol, 1e-9) / 8):
            dual.residuals += lift * y
            is_done = dual.run(self._is_late)
            gap = textbook_gap(self._gram, rows, y, costs, dual.c, dual.intercept)
            if gap <= self._tol / 2 or not is_done:
                break
        info = SolveInfo(
            formulation="dual",
            solver="smo",
            tol=self._tol,
            solver_status="converged" if is_done else "stopped",
            iterations=dual.iterations,
            gap_before_refinement=gap,
            refinement_steps=dual.newton_steps,
            gap=gap,
            seconds=time.perf_counter() - started,
            refinement_seconds=0.0,
        )
        return Found(dual.c + 0.0, dual.intercept, info)


def solve_batch(
    points: Points, costs: Array, problems: Sequence[Sides], tol: float, clock: Clock
) -> list[Found | None]:
    """An answer to each problem, however good. None where it is too large, or time ran out."""
    found: list[Found | None] = [None] * len(problems)
    sizes = [sum(map(len, sides)) for sides in problems]
    most = _MOST_ROWS if len(problems) > 1 else _MOST_ROWS_ALONE
    if min(sizes) > most:
        return found
    # This Gram matrix is not kept with the points, since it holds a copy of them.
    gram = gram_of(points.kernel, points.data.values)
    most = most if gram.is_fused else min(most, _MOST_ROWS // 2)
    if not (chosen := [at for at, size in enumerate(sizes) if size <= most]):
        return found
    batch = _Batch(gram, costs, tol, clock, max(sizes[at] for at in chosen))

    def solve_one(place: slice) -> None:
        at = chosen[place.start]
        clock.report(at / len(problems), f"problem {at + 1} of {len(problems)}")
        if not clock.tick():
            found[at] = batch.solve(problems[at])

    with own_threads():
        for_slices(solve_one, len(chosen), 1)
    return found
