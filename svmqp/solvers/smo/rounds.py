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
from svmqp.solvers.smo.selection import most_urgent, survey
from svmqp.solvers.smo.shrinking import Shrinker

WORKING_SET = 768
# All live rows form one block when they are this few, or when half are free and they fit.
SMALL_BLOCK, _LARGEST_BLOCK = 1024, 5000
_ROUND_PROGRESS = 0.2  # A round ends when its violation has fallen to this share.
_STAGE_PROGRESS = 0.03  # Likewise a stage, after which the shrunk rows are reconsidered.
_SHRINK_BELOW = 0.8  # The share of live rows that must remain, at most, for shrinking to pay.
_STEPS_PER_CALL = 20_000


class Rounds:
    """Improves an iterate of any `Program` in place, for up to `budget` pair steps."""

    def __init__(self, iterate: Iterate, clock: Clock, budget: int = 0) -> None:
        self.iterate, self.shrinker, self._clock = iterate, Shrinker(iterate), clock
        self.budget, self.iterations = budget, 0
        self._working = np.zeros(0, dtype=int)

    def converge(self, target: float, shrink: bool = True) -> None:
        while (gap := self.iterate.gap()) > target:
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
            share = min(0.5, max(_STAGE_PROGRESS, target / gap / 2))
            intercept = self._descend(max(share * (top - bottom), noise), shrink)
            self.shrinker.restore(intercept)

    def _survey(self) -> tuple[float, float, int, Array]:
        iterate, urges = self.iterate, np.empty((2, len(self.iterate.live)))
        state = read_only(iterate.live), iterate.c, iterate.residuals
        top, bottom, free = survey(*state, iterate.program.lowest, iterate.program.highest, urges)
        return top, bottom, free, urges

    def _descend(self, tolerance: float, shrink: bool) -> float:
        """Work on the live rows until their violation is `tolerance`. Return the intercept."""
        iterate = self.iterate
        while True:
            top, bottom, free, urges = self._survey()
            violation, count = top - bottom, len(iterate.live)
            if not violation > tolerance:
                return (top + bottom) / 2
            is_kept = np.maximum(*urges) > 0
            if shrink and count > SMALL_BLOCK and np.count_nonzero(is_kept) < _SHRINK_BELOW * count:
                self.shrinker.shrink(is_kept, (top + bottom) / 2)
            elif count <= max(SMALL_BLOCK, min(2 * free, _LARGEST_BLOCK)):
                self._round(iterate.live, tolerance, self.budget)
            else:
                self._choose_working_set(urges, violation)
                goal = max(tolerance, _ROUND_PROGRESS * violation)
                self._round(self._working, goal, 10 * WORKING_SET)

    def _choose_working_set(self, urges: Array, violation: float) -> None:
        """The worst violators on both sides, and free rows of the last set to stop zigzagging."""
        live, last = self.iterate.live, self._working
        kept = last[self.iterate.is_free(last)][: WORKING_SET // 2]
        urges[:, np.searchsorted(live, kept)] = 0
        chosen = np.empty(WORKING_SET - len(kept), dtype=int)
        risers = most_urgent(urges[0], violation, chosen[: len(chosen) // 2])
        urges[1, chosen[:risers]] = 0
        fallers = most_urgent(urges[1], violation, chosen[risers:])
        self._working = np.append(live[chosen[: risers + fallers]], kept)

    def _round(self, rows: Array, tolerance: float, most_steps: int) -> None:
        iterate, lowest, highest = (
            self.iterate,
            self.iterate.program.lowest,
            self.iterate.program.highest,
        )
        count, padded = len(rows), np.append(rows, np.full(padding(len(rows)), rows[0]))
        block = iterate.gram.square(padded)
        c, r, box = iterate.c[padded], iterate.residuals[padded], (lowest[padded], highest[padded])
        c[count:] = box[0][count:] = box[1][count:] = 0
        diagonal = block.diagonal().copy()
        stop = None
        for taken in range(0, most_steps, _STEPS_PER_CALL):
            allowed = min(_STEPS_PER_CALL, most_steps - taken)
            steps = improve_pairs(block, diagonal, c, r, *box, tolerance, allowed)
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
