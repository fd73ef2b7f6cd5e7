"""SMO on large data: working sets around the pair steps, and shrinking around those.

A round copies one block of the Gram matrix, runs pair steps within it, and then brings the
residuals of all live rows up to date in one kernel pass.
"""

from functools import cached_property

import numpy as np

from svmqp.arithmetic.compensated import read_only
from svmqp.arithmetic.interval import UNIT
from svmqp.arithmetic.lanes import padding
from svmqp.arithmetic.threads import own_threads
from svmqp.arithmetic.types import Array
from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.formulations.dual import Dual
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.base import Attempt, Solver, Stopped
from svmqp.solvers.clock import Clock
from svmqp.solvers.duals import Iterate, estimated_gap, feasible_start
from svmqp.solvers.smo.cache import with_cache
from svmqp.solvers.smo.pairs import improve_pairs
from svmqp.solvers.smo.selection import most_urgent, survey
from svmqp.solvers.smo.shrinking import Shrinker

WORKING_SET = 768
# All live rows form one block when they are this few, or when half are free and they fit.
_SMALL_BLOCK, _LARGEST_BLOCK = 1024, 5000
_ROUND_PROGRESS = 0.2  # A round ends when its violation has fallen to this share.
_STAGE_PROGRESS = 0.03  # Likewise a stage, after which the shrunk rows are reconsidered.
_SHRINK_BELOW = 0.8  # The share of live rows that must remain, at most, for shrinking to pay.
_STEPS_PER_CALL = 20_000


class SMO(Solver):
    handover = 1e-4

    def __init__(self, formulation: Formulation, clock: Clock, start: Solution | None) -> None:
        super().__init__(formulation, clock, start)
        if not isinstance(formulation, Dual):
            raise InputError(
                f"SMO solves the dual, and cannot take the {formulation.name} formulation. "
                'Pass Dual(problem) or the problem itself, or use solver="osqp".'
            )
        self._budget = 0
        self._working = np.zeros(0, dtype=int)

    @cached_property
    def _iterate(self) -> Iterate:
        problem = self.problem
        alpha = np.zeros(problem.n_samples) if self.start is None else self.start.alpha
        gram = problem.centred_gram
        return Iterate.at(
            problem,
            feasible_start(problem, alpha),
            with_cache(gram) if gram.size > _SMALL_BLOCK else gram,
        )

    @cached_property
    def _shrinker(self) -> Shrinker:
        return Shrinker(self._iterate)

    def advance(self, target: float, *, patient: bool) -> Attempt:
        count, stop = len(self.problem.counted), None
        self._budget = max(10**7, 200 * count) if patient else 20_000 + 30 * count
        with own_threads():
            try:
                self._converge(target)
                # With no finish to follow, a row that was wrongly set aside must be found here.
                while patient and self._shrinker.restore():
                    self._converge(target, shrink=False)
            except Stopped as stopped:
                stop = stopped.status
                if stop is not Status.TIME_LIMIT:
                    self._shrinker.restore()
        solution = Solution(self.problem, alpha=np.abs(self._iterate.c))
        words = stop.value if stop else "converged"
        return Attempt(solution, self._gap(), self.iterations, words, stop, self._iterate)

    def _gap(self) -> float:
        return estimated_gap(
            self.problem, self._iterate.c, self._iterate.residuals, self._iterate.live
        )

    def _converge(self, target: float, shrink: bool = True) -> None:
        while (gap := self._gap()) > target:
            self.clock.tick(gap)
            top, bottom, _, _ = self._survey()
            # Below this the residuals are noise, however long the steps go on.
            noise = 16 * UNIT * (1 + np.abs(self._iterate.residuals).max())
            if not top - bottom > 2 * noise:
                if not self._shrinker.restore():
                    raise Stopped(Status.STALLED)
                shrink = False
                continue
            # The gap is about proportional to the violation.
            share = min(0.5, max(_STAGE_PROGRESS, target / gap / 2))
            intercept = self._descend(max(share * (top - bottom), noise), shrink)
            self._shrinker.restore(intercept)

    def _survey(self) -> tuple[float, float, int, Array]:
        iterate, urges = self._iterate, np.empty((2, len(self._iterate.live)))
        state = read_only(iterate.live), iterate.c, iterate.residuals
        top, bottom, free = survey(*state, *self.problem.box, urges)
        return top, bottom, free, urges

    def _descend(self, tolerance: float, shrink: bool) -> float:
        """Work on the live rows until their violation is `tolerance`. Return the intercept."""
        iterate = self._iterate
        while True:
            top, bottom, free, urges = self._survey()
            violation, count = top - bottom, len(iterate.live)
            if not violation > tolerance:
                return (top + bottom) / 2
            is_kept = np.maximum(*urges) > 0
            if (
                shrink
                and count > _SMALL_BLOCK
                and np.count_nonzero(is_kept) < _SHRINK_BELOW * count
            ):
                self._shrinker.shrink(is_kept, (top + bottom) / 2)
            elif count <= max(_SMALL_BLOCK, min(2 * free, _LARGEST_BLOCK)):
                self._round(iterate.live, tolerance, self._budget)
            else:
                self._choose_working_set(urges, violation)
                goal = max(tolerance, _ROUND_PROGRESS * violation)
                self._round(self._working, goal, 10 * WORKING_SET)

    def _choose_working_set(self, urges: Array, violation: float) -> None:
        """The worst violators on both sides, and free rows of the last set to stop zigzagging."""
        live, last = self._iterate.live, self._working
        kept = last[self._iterate.is_free(last)][: WORKING_SET // 2]
        urges[:, np.searchsorted(live, kept)] = 0
        chosen = np.empty(WORKING_SET - len(kept), dtype=int)
        risers = most_urgent(urges[0], violation, chosen[: len(chosen) // 2])
        urges[1, chosen[:risers]] = 0
        fallers = most_urgent(urges[1], violation, chosen[risers:])
        self._working = np.append(live[chosen[: risers + fallers]], kept)

    def _round(self, rows: Array, tolerance: float, most_steps: int) -> None:
        iterate, (lowest, highest) = self._iterate, self.problem.box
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
            if self.clock.tick():
                stop = Status.TIME_LIMIT
            elif self.iterations >= self._budget:
                stop = Status.ITERATION_LIMIT
            if stop or steps < allowed:
                break
        iterate.move(rows, c[:count], r[:count])
        if stop:
            raise Stopped(stop)
