"""A user's own solver: a function of the problem that returns a `Solution`, or yields several."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from svmqp._numerics.jit import working_time
from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.problems.answer import Answer, zero_answer
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.abandoning import call_or_abandon
from svmqp.solvers.base import Attempt, Request, Solver
from svmqp.solvers.worker import OutOfTime

_BRIEF_STEPS, PATIENT_STEPS = 1000, 100_000
USERS_FORMULATION = "user's formulation"


def name_of(function: Callable[..., Any]) -> str:
    inner = getattr(function, "func", function)  # for functools.partial
    return str(getattr(inner, "__name__", type(inner).__name__))


class UserSolver(Solver):
    """Only the parts that a solution was given are taken from it, and never its status."""

    works_on = "either"
    takes_options = True

    def __init__(
        self, what: Problem | Formulation, request: Request, function: Callable[..., Any]
    ) -> None:
        self.name = name_of(function)
        super().__init__(what, request)
        if request.start is not None:
            raise InputError("Your own solver gets no start. Pass one to it in options.")
        self._function = function
        self._steps: Iterator[Any] | None = None
        self._latest: list[Any] = []  # The last thing that it gave, until that is checked.
        self._best, self._gap = zero_answer(self.form), np.inf

    @property
    def formulation_name(self) -> str:
        return USERS_FORMULATION

    def _answer_in(self, found: Any) -> Answer:
        if not isinstance(found, Solution):
            raise InputError(
                f"The solver {self.name} must return or yield a svmqp.Solution, such as "
                f"Solution(problem, alpha=...), but it gave {type(found).__name__}."
            )
        return Solution(self.problem, **found.parts).answer

    def _consider(self, found: Any) -> None:
        answer = self._answer_in(found)
        gap = self._shortfall(answer if answer.has_primal else answer.with_derived_offsets())
        # A bare (w, b) has only a guessed lower bound, so its objective tells better.
        is_bare = not (answer.has_dual or self._best.has_dual)
        if answer.objective <= self._best.objective if is_bare else gap <= self._gap:
            self._best, self._gap = answer, gap

    def _take_steps(self, limit: int) -> Status:
        if self._steps is None:
            result = self._function(self.problem, **self.request.options)
            self._steps = result if isinstance(result, Iterator) else iter([result])
        while self.iterations < limit:
            if self.iterations and self.clock.tick(min(self._gap, 1.0)):
                return Status.TIME_LIMIT
            try:
                self._latest = [next(self._steps)]
            except StopIteration:
                return Status.STALLED if self.iterations else Status.SOLVER_FAILED
            self.iterations += 1
        return Status.ITERATION_LIMIT

    def _run_until(self, limit: int) -> Status | None:
        try:
            return call_or_abandon(partial(self._take_steps, limit), self.clock)
        except OutOfTime:
            self._steps = iter(())  # A generator that runs cannot be closed.
            return Status.TIME_LIMIT

    def advance(self, target: float, *, patient: bool) -> Attempt:
        limit, stop = self._iteration_limit(patient, _BRIEF_STEPS, PATIENT_STEPS), None
        while self._gap > target and not stop:
            # A check costs far more than most steps, so the checks grow further apart.
            stop = self._run_until(min(self.iterations + 1 + self.iterations // 8, limit))
            if stop is Status.ITERATION_LIMIT and self.iterations < limit:
                stop = None
            if self._latest:
                self._consider(self._latest.pop())
        return Attempt(self._best, min(self._gap, 1.0), None if self._gap <= target else stop)

    def pause_at(self, iterations: int) -> Attempt:
        """With its latest answer, which need not be its best."""
        stop, started = self._run_until(iterations), working_time()
        if self._latest:
            self._best = self._answer_in(self._latest.pop())
        self.checking_seconds += working_time() - started
        return Attempt(self._best, 1.0, stop)

    def close(self) -> None:
        if hasattr(self._steps, "close"):
            self._steps.close()  # type: ignore[union-attr]
