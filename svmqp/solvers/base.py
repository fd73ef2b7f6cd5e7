"""What every solver is given, and what it offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from svmqp._numerics.jit import working_time
from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.formulations.dual import Dual
from svmqp.problems.answer import Answer
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.problems.standard_form import StandardForm
from svmqp.solvers.clock import Clock
from svmqp.solvers.iterate import Iterate
from svmqp.verification.assessment import assess


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `solve`, checked.

    `handover` is the gap that the solver must try to reach alone; by default its own choice.
    """

    tol: float
    clock: Clock
    refine: bool = True
    start: Answer | None = None
    max_iter: float = math.inf
    options: Mapping[str, Any] = field(default_factory=dict)
    handover: float | None = None


@dataclass(frozen=True, eq=False)
class Attempt:
    """Where a solver has got to. It claims nothing: the verifier decides."""

    answer: Answer
    gap: float
    stop: Status | None  # None when the solver believes that it reached its target.
    words: str = ""  # The solver's own status, if it has one.
    iterate: Iterate | None = None  # The same answer with its residuals, to spare refinement work.


class Stopped(Exception):
    """Unwinds a solver's loops when it cannot go on."""

    def __init__(self, status: Status) -> None:
        self.status = status


def problem_of(what: Problem | Formulation) -> Problem:
    if not isinstance(what, Problem | Formulation):
        raise InputError(
            f"Expected a problem such as Classification, or a formulation of one, not "
            f"{type(what).__name__}. A cvxpy problem goes inside svmqp.Custom."
        )
    return what.problem if isinstance(what, Formulation) else what


class Solver(ABC):
    """A run that can be resumed with a tighter target. Construction only checks the request."""

    name: str
    title: ClassVar[str] = "This solver"  # for the start of a sentence
    # Which problem it works on. A solver of "either" kind takes the formulation that it is given.
    works_on: ClassVar[Literal["primal", "dual", "either"]]
    takes_options: ClassVar[bool] = False
    # The gap at which refinement is usually quicker than going on. 0 stands for the tolerance.
    handover: ClassVar[float] = 0.0
    can_pause: ClassVar[bool] = True  # False if it cannot go on from where `max_iter` stopped it.
    needs_refinement: ClassVar[bool] = True  # False if that would only repeat its last step.

    def __init__(self, what: Problem | Formulation, request: Request) -> None:
        self.problem, self.request, self.clock = problem_of(what), request, request.clock
        self.form, self.iterations, self.checking_seconds = self.problem.form, 0, 0.0
        if refusal := self.refusal(self.form):
            raise refusal
        if self.works_on == "dual" and isinstance(what, Formulation) and not isinstance(what, Dual):
            raise InputError(
                f"{self.title} solves the dual, and cannot take the {what.name} formulation. "
                'Pass Dual(problem) or the problem itself, or use solver="osqp".'
            )
        if request.options and not self.takes_options:
            raise InputError(
                f'The solver "{self.name}" takes no options, but got {", ".join(request.options)}. '
                "They are for OSQP, cvxpy's solvers and your own."
            )

    @classmethod
    def refusal(cls, form: StandardForm) -> InputError | None:
        """Why this solver cannot take a problem of this structure, or None if it can."""
        return None

    @property
    def formulation_name(self) -> str:
        """What it really solves."""
        if self.works_on == "dual":
            return "dual"
        return "hard margin" if self.form.is_hard_margin else "soft margin"

    @abstractmethod
    def advance(self, target: float, *, patient: bool) -> Attempt:
        """Work until the relative gap is `target`. Unless patient, give up early when slow."""

    def pause_at(self, iterations: int) -> Attempt:
        """Work towards the tolerance, until about this many iterations have been taken in all."""
        self.request = replace(self.request, max_iter=iterations)
        return self.advance(self.request.tol / 2, patient=True)

    def _shortfall(self, answer: Answer) -> float:
        """`shortfall`, with its time kept apart from the solver's own."""
        started = working_time()
        gap = shortfall(answer)
        self.checking_seconds += working_time() - started
        return gap

    def _iteration_limit(self, patient: bool, brief: int, long: int) -> int:
        """The count of iterations at which to stop. A user's `max_iter` replaces the long limit."""
        most = long if self.request.max_iter == math.inf else int(self.request.max_iter)
        return most if patient else min(brief, most)

    def resources(self) -> AbstractContextManager[object]:
        """What the run holds, and releases at its end."""
        return closing(self)

    def close(self) -> None:  # noqa: B027  (most solvers hold nothing)
        """End a child process or a user's generator."""


def shortfall(answer: Answer) -> float:
    """The gap or the infeasibility, whichever is worse. An infeasible answer can have no gap."""
    return assess(answer, 0, sharpen=False).shortfall
