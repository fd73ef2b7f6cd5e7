"""The interior point as a solver, for the losses with a corner."""

from functools import cached_property

import numpy as np

from svmqp.errors import InputError, TooLargeError
from svmqp.problems.points import MOST_FACTORED_ROWS
from svmqp.problems.standard_form import StandardForm
from svmqp.solvers.base import Attempt, Solver, Stopped
from svmqp.solvers.interior.margins import MOST_FEATURES
from svmqp.solvers.interior.merging import MergingBarrier
from svmqp.solvers.interior.multiclass import (
    MOST_VARIABLES,
    MulticlassBarrier,
    uses_columns,
    variables_of,
)

_MOST_STEPS = 2000  # over all samples and repeats


class Interior(Solver):
    name, works_on = "interior", "primal"

    @classmethod
    def refusal(cls, form: StandardForm) -> InputError | None:
        points = form.points
        if not (points.is_linear or form.outputs):
            return InputError(
                f"The interior-point solver cannot take the kernel {points.kernel}, only the "
                'linear one. Use solver="smo" or solver="osqp".'
            )
        if form.loss.is_smooth:
            return InputError(
                "The interior-point solver is for hinges and other losses with a corner, and "
                'cannot take a smooth one. Use solver="newton".'
            )
        if not form.outputs and points.n_features > MOST_FEATURES:
            return TooLargeError(
                f"The interior-point solver takes at most {MOST_FEATURES:,} features, and this "
                f'problem has {points.n_features:,}. Use solver="coordinate" or "smo".'
            )
        if form.outputs and (variables := variables_of(form)) > MOST_VARIABLES:
            if not uses_columns(points) and points.count <= MOST_FACTORED_ROWS:  # Rank may be low.
                variables = (form.per_row - 1) * (points.factor.L.shape[1] + 1)
            if variables > MOST_VARIABLES:
                return TooLargeError(
                    f"The interior-point solver takes at most {MOST_VARIABLES:,} variables "
                    f"(classes x features), and this problem has {variables:,}. "
                    'Use solver="blocks".'
                )
        return None

    @property
    def handover(self) -> float:  # type: ignore[override]
        return 0.0 if self.form.outputs else 1e-7

    @cached_property
    def _method(self) -> MergingBarrier | MulticlassBarrier:
        if self.form.outputs:
            return MulticlassBarrier(self.form, self.clock)
        return MergingBarrier(self.form, self.request.start, self.clock)

    def advance(self, target: float, *, patient: bool) -> Attempt:
        method, stop = self._method, None
        with np.errstate(all="ignore"):
            try:
                method.follow_path(target, self._iteration_limit(patient, _MOST_STEPS, _MOST_STEPS))
            except Stopped as stopped:
                stop = stopped.status
        answer, self.iterations = method.answer(), method.steps
        return Attempt(answer, self._shortfall(answer), stop)
