"""SMO as a solver for a problem's dual."""

from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

from svmqp.errors import InputError
from svmqp.problems.answer import Answer
from svmqp.problems.record import Status
from svmqp.problems.standard_form import StandardForm
from svmqp.solvers.base import Attempt, Solver, Stopped
from svmqp.solvers.iterate import Iterate
from svmqp.solvers.program import DualProgram
from svmqp.solvers.smo.rounds import Rounds

# For further equalities, as a share of G's mean diagonal. More would slow the pair steps.
_PENALTY = 0.25


class SMO(Solver):
    name, title, works_on = "smo", "SMO", "dual"
    handover = 1e-4

    @classmethod
    def refusal(cls, form: StandardForm) -> InputError | None:
        if form.shares_slack:
            return InputError(
                "SMO cannot take constraints that share a slack: each row has an equality, and "
                'pair steps cannot keep them all. Use solver="blocks" or solver="interior".'
            )
        if not form.loss.is_quadratic:
            return InputError('SMO cannot take the logistic loss. Use solver="newton".')
        return None

    def resources(self) -> AbstractContextManager[object]:
        """Refinement and the check need the same rows of K as the pair steps do."""
        return nullcontext() if self.form.outputs else self.form.gram.caching()

    @cached_property
    def _program(self) -> DualProgram:
        return DualProgram(self.form)

    @cached_property
    def _rounds(self) -> Rounds:
        program, start = self._program, self.request.start
        iterate = Iterate.at(program, program.start(start), program.gram(self.form.gram))
        if program.equalities:
            iterate.penalise(_PENALTY * program.typical_curvature)
            if start is not None and not self.form.outputs:
                iterate.shift_multipliers(program.multipliers(start.offsets))
        return Rounds(iterate, self.clock)

    def _run(self, target: float, budget: int, *, patient: bool) -> Attempt:
        rounds, stop = self._rounds, None
        rounds.budget = budget
        try:
            rounds.converge(target, hands_over=not patient)
            # With no refinement to follow, a row that was wrongly set aside must be found here.
            while patient and rounds.shrinker.restore():
                rounds.converge(target, shrink=False)
        except Stopped as stopped:
            stop = stopped.status
            if stop is not Status.TIME_LIMIT:
                rounds.shrinker.restore()
        iterate, self.iterations = rounds.iterate, rounds.iterations
        answer = Answer(self.form, alpha=self._program.alpha(iterate.c))
        return Attempt(answer, iterate.gap(), stop, iterate=iterate)

    def advance(self, target: float, *, patient: bool) -> Attempt:
        count = self.form.n_constraints
        budget = self._iteration_limit(patient, 20_000 + 30 * count, max(10**7, 200 * count))
        return self._run(target, budget, patient=patient)
