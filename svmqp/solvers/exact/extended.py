"""Extended precision as a solver, for the kernel problems that float64 cannot answer."""

from functools import partial

import numpy as np

from svmqp.problems.answer import Answer, zero_answer
from svmqp.problems.extended import can_be_extended, extended_answer
from svmqp.problems.record import Status
from svmqp.solvers.base import Attempt, Solver, shortfall
from svmqp.solvers.worker import OutOfTime, WorkerDied, call_within

MOST_FREE_ROWS = 800  # It inverts a matrix of this order.
_MOST_QUICK_ENTRIES = 100_000  # rows × support vectors


def _free_rows(start: Answer) -> int:
    return int(np.count_nonzero((start.alpha > 0) & (start.alpha < start.form.costs)))


def suits_extended(start: Answer) -> bool:
    return can_be_extended(start.form) and _free_rows(start) <= MOST_FREE_ROWS


class Extended(Solver):
    """Like `Exact`, it is quick only from a good start."""

    name, works_on, needs_refinement = "extended precision", "dual", False
    _attempt: Attempt | None = None

    def advance(self, target: float, *, patient: bool) -> Attempt:
        self._attempt = self._attempt or self._solve(self.request.start or zero_answer(self.form))
        return self._attempt

    def _solve(self, start: Answer) -> Attempt:
        from svmqp.solvers.exact.extended_space import solve_extended

        lift = max(min(2.0**-40, self.request.tol / 16), 2.0**-48)
        work = partial(solve_extended, start, lift, self.request.max_iter)
        is_large = len(start.alpha) * np.count_nonzero(start.alpha) > _MOST_QUICK_ENTRIES
        try:
            found = call_within(self.clock, work, separate=bool(is_large))
        except OutOfTime:
            return Attempt(start, 1.0, Status.TIME_LIMIT)
        except WorkerDied as error:
            return Attempt(start, 1.0, Status.SOLVER_FAILED, str(error))
        self.iterations = found.steps
        answer = extended_answer(self.form, found.alpha, found.coefficients, found.b)
        if not (found.is_done and answer):
            return Attempt(start, 1.0, Status.TIME_LIMIT if self.clock.tick() else Status.STALLED)
        gap = shortfall(answer)
        return Attempt(answer, gap, None if gap <= self.request.tol else Status.STALLED)
