"""Newton's method as a solver, for the smooth losses."""

from functools import cached_property

import numpy as np

from svmqp.errors import InputError, TooLargeError
from svmqp.formulations.base import Formulation
from svmqp.problems.problem import MOST_FACTORED_ROWS
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.base import Attempt, Solver, shortfall
from svmqp.solvers.clock import Clock
from svmqp.solvers.finish.smooth import NewtonSteps, newton_fits
from svmqp.solvers.interior.margins import MOST_FEATURES

_MOST_STEPS = 300


class Newton(Solver):
    is_the_finish = True

    def __init__(self, formulation: Formulation, clock: Clock, start: Solution | None) -> None:
        super().__init__(formulation, clock, start)
        if not self.problem._loss.is_smooth:
            raise InputError(
                f"Newton's method needs a smooth loss, and cannot take the {self.problem.loss} "
                'loss. Use solver="auto".'
            )
        if not newton_fits(self.problem):
            raise TooLargeError(
                f"Newton's method takes up to {MOST_FACTORED_ROWS:,} rows, or any number with the "
                f"linear kernel and up to {MOST_FEATURES:,} features. For larger data, use the "
                "squared hinge with SMO or coordinate descent."
            )

    @cached_property
    def _method(self) -> NewtonSteps:
        return NewtonSteps(self.problem, self.start)

    def advance(self, target: float, *, patient: bool) -> Attempt:
        with np.errstate(all="ignore"):
            is_done = self._method.run(target, _MOST_STEPS, self.clock)
        solution, stop = self._method.solution(), None
        if (gap := shortfall(solution)) > target and not is_done:
            stop = Status.TIME_LIMIT if self.clock.tick() else Status.ITERATION_LIMIT
        return Attempt(solution, gap, self._method.steps, stop or "converged", stop)
