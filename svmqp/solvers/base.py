"""What every solver offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from svmqp.formulations.base import Formulation
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.clock import Clock
from svmqp.solvers.iterate import Iterate
from svmqp.verification.assessment import assess


@dataclass(frozen=True, eq=False)
class Attempt:
    """Where a solver has got to. It claims nothing: the verifier decides."""

    solution: Solution
    gap: float
    iterations: int
    words: str
    stop: Status | None  # None when the solver believes that it reached its target.
    iterate: Iterate | None = None  # The same answer with its residuals, to spare the finish.


class Stopped(Exception):
    """Unwinds a solver's loops when it cannot go on."""

    def __init__(self, status: Status) -> None:
        self.status = status


class Solver(ABC):
    """A run that can be resumed with a tighter target. Construction only checks the request."""

    # The gap at which the finish is usually quicker than going on. 0 stands for the tolerance.
    handover: ClassVar[float] = 0.0
    is_the_finish: ClassVar[bool] = False  # Whether the finish would only repeat its last step.

    def __init__(self, formulation: Formulation, clock: Clock, start: Solution | None) -> None:
        self.formulation, self.problem = formulation, formulation.problem
        self.clock, self.start = clock, start
        self.iterations = 0

    @abstractmethod
    def advance(self, target: float, *, patient: bool) -> Attempt:
        """Work until the relative gap is `target`. Unless patient, give up early when slow."""

    def close(self) -> None:  # noqa: B027  (most solvers hold nothing)
        """Release what the run holds."""


def zero_solution(problem: Problem) -> Solution:
    """What stands in when a solver returns no answer."""
    return Solution(problem, alpha=np.zeros(problem._piece_costs.shape))._with_best_intercept()


def shortfall(solution: Solution) -> float:
    """The gap or the infeasibility, whichever is worse. An infeasible answer can have no gap."""
    return assess(solution, 0, sharpen=False).shortfall
