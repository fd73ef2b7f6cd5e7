"""SMO as a solver for a problem's dual."""

from functools import cached_property

import numpy as np

from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.formulations.dual import Dual
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.base import Attempt, Solver, Stopped
from svmqp.solvers.clock import Clock
from svmqp.solvers.iterate import Iterate
from svmqp.solvers.program import DualProgram
from svmqp.solvers.smo.cache import with_cache
from svmqp.solvers.smo.rounds import SMALL_BLOCK, Rounds

_PENALTY = 0.25  # For Σα = ν, as a share of the mean diagonal. More would slow the pair steps.


class SMO(Solver):
    handover = 1e-4

    def __init__(self, formulation: Formulation, clock: Clock, start: Solution | None) -> None:
        super().__init__(formulation, clock, start)
        if not isinstance(formulation, Dual):
            raise InputError(
                f"SMO solves the dual, and cannot take the {formulation.name} formulation. "
                'Pass Dual(problem) or the problem itself, or use solver="osqp".'
            )
        if self.problem._outputs:
            raise InputError(
                "SMO cannot take a multiclass dual: it has an equality for each class, and pair "
                'steps cannot reach its optimum. Use solver="blocks" or solver="interior".'
            )
        if not self.problem._loss.is_quadratic:
            raise InputError(f'SMO cannot take the {self.problem.loss} loss. Use solver="newton".')
        self._program = DualProgram(self.problem)

    @cached_property
    def _rounds(self) -> Rounds:
        program, gram = self._program, self.problem.centred_gram
        cached = with_cache(gram) if gram.size > SMALL_BLOCK else gram
        iterate = Iterate.at(program, program.start(self.start), program.gram(cached))
        if program.equalities:
            iterate.penalise(_PENALTY * (gram.diagonal.mean() or 1.0))
            if self.start is not None:
                iterate.shift_multipliers(np.array([-self.start.rho / program.scale]))
        return Rounds(iterate, self.clock)

    def advance(self, target: float, *, patient: bool) -> Attempt:
        rounds, count, stop = self._rounds, self._program.pieces, None
        rounds.budget = max(10**7, 200 * count) if patient else 20_000 + 30 * count
        try:
            rounds.converge(target)
            # With no finish to follow, a row that was wrongly set aside must be found here.
            while patient and rounds.shrinker.restore():
                rounds.converge(target, shrink=False)
        except Stopped as stopped:
            stop = stopped.status
            if stop is not Status.TIME_LIMIT:
                rounds.shrinker.restore()
        iterate = rounds.iterate
        solution = Solution(self.problem, alpha=self._program.alpha(iterate.c))
        return Attempt(
            solution, iterate.gap(), rounds.iterations, stop or "converged", stop, iterate
        )
