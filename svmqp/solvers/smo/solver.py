"""SMO on large data: working sets around the pair steps, and shrinking around those.

A round copies one block of the Gram matrix, runs pair steps within it, and then brings every
residual up to date in one kernel pass. Once many rows rest at a bound that they show no sign of
leaving, the rest are solved as a problem of their own, and the shrunk rows catch up afterwards.
"""

from typing import Any

import numpy as np

from svmqp.arithmetic.interval import UNIT
from svmqp.arithmetic.threads import own_threads
from svmqp.arithmetic.types import Array
from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.formulations.dual import Dual
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.base import Attempt, Solver, Stopped
from svmqp.solvers.clock import Clock
from svmqp.solvers.duals import estimated_gap, feasible_start
from svmqp.solvers.smo.cache import RowCache
from svmqp.solvers.smo.pairs import improve_pairs

WORKING_SET = 512
CACHE_BYTES = 1 << 29
_CACHE_FROM_TERMS = 64  # A narrower kernel value is quicker to recompute than to store.
_WHOLE_BLOCK = 1024  # Up to this many rows are one working set.
_BLOCK_PROGRESS = 0.2  # A round ends when its violation has fallen to this share.
_SHRINK_BELOW = 0.6
_SHRUNK_PROGRESS = 0.03
_STAGE_PROGRESS = 1e-2
_STEPS_PER_CALL = 20_000


def _largest(values: Array, count: int) -> Array:
    """The places of up to `count` of the largest positive values."""
    places = np.flatnonzero(values > 0)
    return (
        places if len(places) <= count else places[np.argpartition(-values[places], count)[:count]]
    )


class SMO(Solver):
    handover = 1e-4

    def __init__(self, formulation: Formulation, clock: Clock, start: Solution | None) -> None:
        super().__init__(formulation, clock, start)
        if not isinstance(formulation, Dual):
            raise InputError(
                f"SMO solves the dual, and cannot take the {formulation.name} formulation. "
                'Pass Dual(problem) or the problem itself, or use solver="osqp".'
            )
        self._c = np.zeros(self.problem.n_samples)
        self._residuals = self.problem.y.copy()
        self._gram: Any = None
        self._budget = 0

    def _begin(self) -> None:
        problem, gram = self.problem, self.problem.centred_gram
        capacity = min(gram.size, CACHE_BYTES // (8 * gram.size))
        is_dear = gram.is_sparse or gram.terms >= _CACHE_FROM_TERMS
        has_use = gram.size > _WHOLE_BLOCK and capacity >= WORKING_SET
        self._gram = RowCache(gram, capacity) if is_dear and has_use else gram
        if self.start is not None:
            self._c = feasible_start(problem, self.start.alpha)
            self._catch_up(np.arange(gram.size), np.arange(gram.size), self._c)

    def advance(self, target: float, *, patient: bool) -> Attempt:
        problem, rows = self.problem, self.problem.counted
        self._budget = max(10**7, 200 * len(rows)) if patient else 20_000 + 30 * len(rows)
        stop, gap = None, 1.0
        with own_threads():
            if self._gram is None:
                self._begin()
            try:
                while (gap := estimated_gap(problem, self._c, self._residuals)) > target:
                    self.clock.tick(gap)
                    violation = self._violation(rows)
                    # Below this the residuals are noise, however long the steps go on.
                    noise = 16 * UNIT * (1 + np.abs(self._residuals).max())
                    if not violation > 2 * noise:
                        raise Stopped(Status.STALLED)
                    # The gap is about proportional to the violation.
                    share = min(0.5, max(_STAGE_PROGRESS, target / gap / 2))
                    self._descend(rows, max(share * violation, noise))
            except Stopped as stopped:
                stop, gap = stopped.status, estimated_gap(problem, self._c, self._residuals)
        return Attempt(
            Solution(problem, alpha=np.abs(self._c)),
            gap,
            self.iterations,
            stop.value if stop else "converged",
            stop,
            self._residuals,
            self._gram,
        )

    def _extremes(self, rows: Array) -> tuple[Array, Array]:
        """The residuals of the rows that can rise (else −∞) and that can fall (else +∞)."""
        (lowest, highest), c, r = self.problem.box, self._c[rows], self._residuals[rows]
        return np.where(c < highest[rows], r, -np.inf), np.where(c > lowest[rows], r, np.inf)

    def _violation(self, rows: Array) -> float:
        rising, falling = self._extremes(rows)
        return float(rising.max() - falling.min())

    def _descend(self, rows: Array, tolerance: float) -> None:
        """Solve for these rows, with all others fixed, until their violation is `tolerance`."""
        if len(rows) <= _WHOLE_BLOCK:
            self._solve_block(rows, tolerance, self._budget)
            return
        working = rows[:0]
        while True:
            rising, falling = self._extremes(rows)
            top, bottom = rising.max(), falling.min()
            if top - bottom <= tolerance:
                return
            urge_up, urge_down = rising - bottom, top - falling
            is_live = (urge_up > 0) | (urge_down > 0)
            if is_live.mean() < _SHRINK_BELOW and not isinstance(self._gram, RowCache):
                live, goal = rows[is_live], max(tolerance, _SHRUNK_PROGRESS * (top - bottom))
                before = self._c[live]
                try:
                    self._descend(live, goal)
                finally:
                    self._catch_up(rows[~is_live], live, self._c[live] - before)
                continue
            working = self._next_working_set(rows, working, urge_up, urge_down)
            before, residuals = self._c[working], self._residuals[working]
            try:
                goal = max(tolerance, _BLOCK_PROGRESS * (top - bottom))
                self._solve_block(working, goal, 10 * WORKING_SET)
            finally:
                self._residuals[working] = residuals
                self._catch_up(rows, working, self._c[working] - before)

    def _next_working_set(self, rows: Array, last: Array, up: Array, down: Array) -> Array:
        """The worst violators on both sides, and free rows of the last set to stop zigzagging."""
        (lowest, highest), c = self.problem.box, self._c[last]
        kept = last[(c > lowest[last]) & (c < highest[last])][: WORKING_SET // 2]
        at = np.searchsorted(rows, kept)
        up[at] = down[at] = 0
        room = WORKING_SET - len(kept)
        risers = _largest(up, room // 2)
        down[risers] = 0
        return np.concatenate([rows[risers], rows[_largest(down, room - len(risers))], kept])

    def _solve_block(self, rows: Array, tolerance: float, most_steps: int) -> None:
        block = self._gram.block(rows, rows)
        diagonal, (lowest, highest) = block.diagonal().copy(), self.problem.box
        c, r, box = self._c[rows], self._residuals[rows], (lowest[rows], highest[rows])
        for taken in range(0, most_steps, _STEPS_PER_CALL):
            allowed = min(_STEPS_PER_CALL, most_steps - taken)
            steps = improve_pairs(block, diagonal, c, r, *box, tolerance, allowed)
            self.iterations += steps
            if not np.abs(c).max() < 1e110 or (not taken and np.array_equal(c, self._c[rows])):
                raise Stopped(Status.STALLED)
            self._c[rows], self._residuals[rows] = c, r
            if self.clock.tick():
                raise Stopped(Status.TIME_LIMIT)
            if self.iterations >= self._budget:
                raise Stopped(Status.ITERATION_LIMIT)
            if steps < allowed:
                return

    def _catch_up(self, rows: Array, moved: Array, change: Array) -> None:
        """Update these rows' residuals for a change in c."""
        nonzero = np.flatnonzero(change)
        self._residuals[rows] -= self._gram.product(rows, moved[nonzero], change[nonzero])
