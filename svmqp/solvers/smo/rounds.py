"""SMO on large data: working sets around the pair steps, and shrinking around those.

A round copies one block of the Gram matrix, runs pair steps within it, and then brings the
residuals of all live rows up to date in one kernel pass.
"""

import numpy as np

from svmqp._numerics.compensated import read_only
from svmqp._numerics.interval import UNIT
from svmqp._numerics.lanes import padding
from svmqp._numerics.types import Array
from svmqp.problems.record import Status
from svmqp.solvers.base import Stopped
from svmqp.solvers.clock import Clock
from svmqp.solvers.iterate import Iterate
from svmqp.solvers.smo.pairs import improve_pairs
from svmqp.solvers.smo.selection import survey, worst_violators
from svmqp.solvers.smo.shrinking import Shrinker

WORKING_SET = 768
# All live rows form one block when they are this few, or when half are free and they fit.
_SMALL_BLOCK, _LARGEST_BLOCK = 1024, 5000
_ROUND_PROGRESS = 0.2  # A round ends when its violation has fallen to this share.
_STAGE_PROGRESS = 0.03  # Likewise a stage, after which the shrunk rows are reconsidered.
_SHRINK_BELOW = 0.8  # The share of live rows that must remain, at most, for shrinking to pay.
_STEPS_PER_CALL = 20_000
_MOST_STAGES = 300  # Before refinement. The method of multipliers may crawl, one step a stage.


class Rounds:
    """Improves an iterate of any `Program` in place, for up to `budget` pair steps."""

    def __init__(self, iterate: Iterate, clock: Clock, budget: int = 0) -> None:
        self.iterate, self.shrinker, self._clock = iterate, Shrinker(iterate), clock
        self.budget, self.iterations = budget, 0
        self._working = np.zeros(0, dtype=int)
        self._last_block: tuple[Array, Array] | None = None

    def converge(self, target: float, shrink: bool = True, hands_over: bool = False) -> None:
        """`hands_over` says that refinement follows, which needs only the right active set."""
        try:
            self._converge(target, shrink, hands_over)
        finally:
            self._last_block = None

    def _converge(self, target: float, shrink: bool, hands_over: bool) -> None:
        stages = 0
        while (gap := self.iterate.gap()) > (goal := target * self._leeway(hands_over)):
            if (stages := stages + 1) > _MOST_STAGES and hands_over:
                raise Stopped(Status.ITERATION_LIMIT)
            self._clock.tick(gap)
            # Below this the residuals are noise, however long the steps go on.
            noise = 16 * UNIT * (1 + np.abs(self.iterate.residuals).max())
            self.iterate.tighten(noise, most_doublings=0)
            top, bottom, _, _ = self._survey()
            if not top - bottom > 2 * noise:
                if not (self.shrinker.restore() or self.iterate.tighten(4 * noise)):
                    raise Stopped(Status.STALLED)
                shrink = False
                continue
            # The gap is about proportional to the violation.
            share = min(0.5, max(_STAGE_PROGRESS, goal / gap / 2))
            intercept = self._descend(max(share * (top - bottom), noise), shrink)
            self.shrinker.restore(intercept)

    def _leeway(self, hands_over: bool) -> float:
        """Every free row adds to the gap, so with many the active set is right at a wider one."""
        count = len(self.iterate.c)
        if not (hands_over and _SMALL_BLOCK < count <= _LARGEST_BLOCK):
            return 1
        share = np.count_nonzero(self.iterate.is_free(self.iterate.live)) / count
        return 100 if share > 0.6 else 10 if share > 0.2 else 1

    def _block(self, rows: Array) -> Array:
        """G on these rows. While most rows are free, one round after another has the same."""
        if self._last_block is None or not np.array_equal(rows, self._last_block[0]):
            self._last_block = None  # Its memory is freed first.
            self._last_block = rows, self.iterate.gram.square(rows)
        return self._last_block[1]

    def _survey(self) -> tuple[float, float, int, Array]:
        iterate, violations = self.iterate, np.empty((2, len(self.iterate.live)))
        state = read_only(iterate.live), iterate.c, iterate.residuals
        top, bottom, free = survey(
            *state, iterate.program.lowest, iterate.program.highest, violations
        )
        return top, bottom, free, violations

    def _descend(self, tolerance: float, shrink: bool) -> float:
        """Work on the live rows until their violation is `tolerance`. Return the intercept."""
        iterate = self.iterate
        while True:
            top, bottom, free, violations = self._survey()
            violation, count = top - bottom, len(iterate.live)
            if not violation > tolerance:
                return (top + bottom) / 2
            is_kept = np.maximum(*violations) > 0
            if (
                shrink
                and count > _SMALL_BLOCK
                and np.count_nonzero(is_kept) < _SHRINK_BELOW * count
            ):
                self.shrinker.shrink(is_kept, (top + bottom) / 2)
            elif count <= max(_SMALL_BLOCK, min(2 * free, _LARGEST_BLOCK)):
                self._round(iterate.live, tolerance, self.budget)
            else:
                self._choose_working_set(violations, violation)
                goal = max(tolerance, _ROUND_PROGRESS * violation)
                self._round(self._working, goal, 10 * WORKING_SET)

    def _choose_working_set(self, violations: Array, violation: float) -> None:
        """The worst violators on both sides, and free rows of the last set to stop zigzagging."""
        live, last = self.iterate.live, self._working
        kept = last[self.iterate.is_free(last)][: WORKING_SET // 2]
        violations[:, np.searchsorted(live, kept)] = 0
        chosen = np.empty(WORKING_SET - len(kept), dtype=int)
        risers = worst_violators(violations[0], violation, chosen[: len(chosen) // 2])
        violations[1, chosen[:risers]] = 0
        fallers = worst_violators(violations[1], violation, chosen[risers:])
        self._working = np.append(live[chosen[: risers + fallers]], kept)

    def _round(self, rows: Array, tolerance: float, most_steps: int) -> None:
        if self.iterations >= self.budget:
            raise Stopped(Status.ITERATION_LIMIT)
        iterate = self.iterate
        lowest, highest = iterate.program.lowest, iterate.program.highest
        count, padded = len(rows), np.append(rows, np.full(padding(len(rows)), rows[0]))
        block = self._block(padded)
        c, r, box = iterate.c[padded], iterate.residuals[padded], (lowest[padded], highest[padded])
        c[count:] = box[0][count:] = box[1][count:] = 0
        diagonal, slots = block.diagonal().copy(), np.arange(len(block))
        stop = None
        for taken in range(0, most_steps, _STEPS_PER_CALL):
            allowed = min(_STEPS_PER_CALL, most_steps - taken, self.budget - self.iterations)
            steps, _ = improve_pairs(block, slots, diagonal, c, r, *box, tolerance, allowed)
            self.iterations += steps
            if not np.abs(c).max() < 1e110 or np.array_equal(c[:count], iterate.c[rows]):
                raise Stopped(Status.STALLED)
            if self._clock.tick():
                stop = Status.TIME_LIMIT
            elif self.iterations >= self.budget:
                stop = Status.ITERATION_LIMIT
            if stop or steps < allowed:
                break
        iterate.move(rows, c[:count], r[:count])
        if stop:
            raise Stopped(stop)
