"""OSQP, called directly on a formulation's QP.

Its tolerances bound residuals and not the gap, and its status proves little. So it runs in short
spells, and after each one the gap is recomputed from the data.
"""

import math
from functools import cached_property

import numpy as np

from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.problems.answer import zero_answer
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.solvers.base import Attempt, Request
from svmqp.solvers.outside import OutsideSolver
from svmqp.solvers.sessions import OSQP_HAS_ITERATE, OSQP_SOLVED, OSQPSession
from svmqp.solvers.worker import OutOfTime, Worker, WorkerDied

_BRIEF_ITERATIONS, _PATIENT_ITERATIONS = 400, 50_000
_SHORTEST_SPELL, _LONGEST_SPELL = 100, 2000
_SEPARATE_ABOVE = 2e9  # operations to factor, which take about two seconds
_SMALLEST_EPS = 1e-14


class OSQP(OutsideSolver):
    name, handover = "osqp", 1e-2

    def __init__(self, what: Problem | Formulation, request: Request) -> None:
        super().__init__(what, request)
        self.formulation.check_quadratic()
        self.formulation.check_size()
        if "max_iter" in request.options:
            raise InputError(
                "OSQP runs in short spells, so give max_iter to solve, not in options."
            )
        self._eps = 1e-3
        self._best, self._gap = zero_answer(self.form), math.inf

    @cached_property
    def _worker(self) -> Worker:
        framed, answer = self._frame.formulation, self.request.start
        start = framed.qp_point(self._frame.forward(answer)) if answer else None
        separate = framed.factoring_cost > _SEPARATE_ABOVE
        return Worker(OSQPSession(framed.to_qp(), start), self.clock, separate=separate)

    def advance(self, target: float, *, patient: bool) -> Attempt:
        try:
            stop, words = self._iterate(target, patient)
        except OutOfTime:
            stop, words = Status.TIME_LIMIT, "stopped"
        except WorkerDied as error:
            stop, words = Status.SOLVER_FAILED, str(error)
        return Attempt(self._best, min(self._gap, 1.0), stop, words)

    def _iterate(self, target: float, patient: bool) -> tuple[Status | None, str]:
        budget = self._iteration_limit(patient, _BRIEF_ITERATIONS, _PATIENT_ITERATIONS)
        worker, words = self._worker, "unsolved"
        while self._gap > target:
            if self.clock.tick(min(self._gap, 1.0)):
                return Status.TIME_LIMIT, words
            if self.iterations >= budget:
                return Status.ITERATION_LIMIT, words
            if self._eps < _SMALLEST_EPS:
                return Status.STALLED, words
            spell = min(max(self.iterations // 2, _SHORTEST_SPELL), _LONGEST_SPELL)
            spell = int(min(spell, self.request.max_iter - self.iterations))
            reply = worker(
                {
                    "eps_abs": self._eps,
                    "eps_rel": self._eps,
                    "max_iter": spell,
                    "polishing": patient,
                    "time_limit": min(max(self.clock.remaining, 1e-3), 1e10),
                    **self.request.options,
                }
            )
            self.iterations, words = self.iterations + reply.iterations, reply.words
            if reply.code not in OSQP_HAS_ITERATE or not np.isfinite([*reply.x, *reply.y]).all():
                return Status.SOLVER_FAILED, words
            answer = self._frame.back(self._frame.formulation.from_qp(reply.x, reply.y))
            if (gap := self._shortfall(answer)) <= self._gap:
                self._best, self._gap = answer, gap
            if reply.code == OSQP_SOLVED:
                self._eps /= 10
        return None, words

    def close(self) -> None:
        if "_worker" in vars(self):
            self._worker.close()
