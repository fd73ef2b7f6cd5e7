"""A user's own solver: a function of the problem that returns a `Solution`, or yields several."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.problems.answer import Answer, zero_answer
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.base import Attempt, Request, Solver, shortfall

_BRIEF_STEPS, _PATIENT_STEPS = 1000, 100_000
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
        gap = shortfall(answer if answer.has_primal else answer.with_derived_offsets())
        # A bare (w, b) has only a guessed lower bound, so its objective tells better.
        is_bare = not (answer.has_dual or self._best.has_dual)
        if answer.objective <= self._best.objective if is_bare else gap <= self._gap:
            self._best, self._gap = answer, gap

    def advance(self, target: float, *, patient: bool) -> Attempt:
        if self._steps is None:
            result = self._function(self.problem, **self.request.options)
            self._steps = result if isinstance(result, Iterator) else iter([result])
        limit = self._iteration_limit(patient, _BRIEF_STEPS, _PATIENT_STEPS)
        stop, latest, next_check = None, [], self.iterations + 1
        while self._gap > target and not stop:
            if self.iterations >= limit:
                stop = Status.ITERATION_LIMIT
            elif self.iterations and self.clock.tick(min(self._gap, 1.0)):
                stop = Status.TIME_LIMIT
            else:
                try:
                    latest = [next(self._steps)]
                    self.iterations += 1
                except StopIteration:
                    stop = Status.STALLED if self.iterations else Status.SOLVER_FAILED
            # A check costs far more than most steps, so the checks grow further apart.
            if latest and (stop or self.iterations >= next_check):
                self._consider(latest.pop())
                next_check = self.iterations + 1 + self.iterations // 8
        return Attempt(self._best, min(self._gap, 1.0), stop)

    def close(self) -> None:
        if hasattr(self._steps, "close"):
            self._steps.close()  # type: ignore[union-attr]
