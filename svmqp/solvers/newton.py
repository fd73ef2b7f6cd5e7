"""Newton's method as a solver, for the smooth losses."""

from functools import cached_property

import numpy as np

from svmqp.errors import InputError, TooLargeError
from svmqp.problems.answer import zero_answer
from svmqp.problems.points import MOST_FACTORED_ROWS
from svmqp.problems.record import Status
from svmqp.problems.standard_form import StandardForm
from svmqp.solvers.base import Attempt, Solver
from svmqp.solvers.interior.margins import MOST_FEATURES
from svmqp.solvers.refinement.smooth import NewtonSteps, newton_fits, setup_cost

_MOST_STEPS = 300


class Newton(Solver):
    name, works_on = "newton", "primal"
    needs_refinement = False

    @classmethod
    def refusal(cls, form: StandardForm) -> InputError | None:
        if not form.loss.is_smooth or form.outputs:
            return InputError(
                "Newton's method needs a smooth loss and one output, and cannot take a loss with "
                'a corner, such as the hinge, or several classes. Use solver="auto".'
            )
        if not newton_fits(form):
            return TooLargeError(
                f"Newton's method takes up to {MOST_FACTORED_ROWS:,} rows, or any number with the "
                f"linear kernel and up to {MOST_FEATURES:,} features. For larger data, use the "
                "squared hinge with SMO or coordinate descent."
            )
        return None

    @cached_property
    def _method(self) -> NewtonSteps:
        return NewtonSteps(self.form, self.request.start)

    def advance(self, target: float, *, patient: bool) -> Attempt:
        if not self.iterations and self.clock.runs_out_during(setup_cost(self.form.points)):
            return Attempt(self.request.start or zero_answer(self.form), 1.0, Status.TIME_LIMIT)
        limit = self._iteration_limit(patient, _MOST_STEPS, self.iterations + _MOST_STEPS)
        with np.errstate(all="ignore"):
            is_done = self._method.run(target, limit - self.iterations, self.clock)
        answer, stop, self.iterations = self._method.answer(), None, self._method.steps
        if (gap := self._shortfall(answer)) > target and not is_done:
            stop = Status.TIME_LIMIT if self.clock.tick() else Status.ITERATION_LIMIT
        return Attempt(answer, gap, stop)
