"""Any installed cvxpy solver, on a formulation's cvxpy problem."""

import math
from typing import Any

from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.problems.answer import zero_answer
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.solvers.base import Attempt, Request
from svmqp.solvers.outside import OutsideSolver
from svmqp.solvers.sessions import CvxpySession
from svmqp.solvers.worker import OutOfTime, Worker, WorkerDied

_TOLERANCES = {
    "CLARABEL": ("tol_gap_abs", "tol_gap_rel", "tol_feas"),
    "ECOS": ("abstol", "reltol", "feastol"),
    "OSQP": ("eps_abs", "eps_rel"),
    "PIQP": ("eps_abs", "eps_rel", "eps_duality_gap_abs", "eps_duality_gap_rel"),
    "SCS": ("eps_abs", "eps_rel"),
}
_TIME_LIMITS = {
    "CLARABEL": "time_limit",
    "HIGHS": "time_limit",
    "OSQP": "time_limit",
    "SCS": "time_limit_secs",
}
_ITERATION_LIMITS = {
    "CLARABEL": "max_iter",
    "ECOS": "max_iters",
    "HIGHS": "qp_iteration_limit",
    "OSQP": "max_iter",
    "PIQP": "max_iter",
    "SCS": "max_iters",
}
# HiGHS's active-set method can cycle on degenerate problems, and by default never gives up.
_DEFAULT_OPTIONS = {"HIGHS": {"qp_iteration_limit": 100_000}}
_FINEST_ACCURACY = 1e-13
_SEPARATE_ABOVE = 2e8  # operations to factor, which these solvers do some tens of times


class Cvxpy(OutsideSolver):
    """It cannot resume, so a tighter target starts it afresh."""

    can_pause = False

    def __init__(self, what: Problem | Formulation, request: Request, name: str) -> None:
        import cvxpy as cp

        self.name, self._name = name, name.removeprefix("cvxpy:").strip()
        super().__init__(what, request)
        if self._name not in cp.installed_solvers():
            installed = ", ".join(cp.installed_solvers())
            raise InputError(f"cvxpy has no solver {self._name!r} installed, only {installed}.")
        if request.max_iter < math.inf and self._name not in _ITERATION_LIMITS:
            raise InputError(f"Give {self._name} its own limit on iterations, in options.")
        self.formulation.check_size()
        self._best: Attempt | None = None
        self._accuracy = math.inf

    def _options(self) -> dict[str, Any]:
        options: dict[str, Any] = dict.fromkeys(_TOLERANCES.get(self._name, ()), self._accuracy)
        if self._name in _TIME_LIMITS and self.clock.remaining < math.inf:
            options[_TIME_LIMITS[self._name]] = max(self.clock.remaining, 1e-3)
        if self.request.max_iter < math.inf:
            options[_ITERATION_LIMITS[self._name]] = int(self.request.max_iter) - self.iterations
        return _DEFAULT_OPTIONS.get(self._name, {}) | options | dict(self.request.options)

    def advance(self, target: float, *, patient: bool) -> Attempt:
        if self._best is None:
            self._accuracy = max(target / 5, _FINEST_ACCURACY)
            self._best = self._solve(target)
        falls_short = self._best.gap > target and self._best.stop in (None, Status.STALLED)
        can_do_better = self._name in _TOLERANCES and self._accuracy > _FINEST_ACCURACY
        if patient and falls_short and can_do_better and self.iterations < self.request.max_iter:
            self._accuracy = _FINEST_ACCURACY
            self._best = min(self._best, self._solve(target), key=lambda attempt: attempt.gap)
        return self._best

    def _solve(self, target: float) -> Attempt:
        frame = self._frame
        model = frame.formulation.to_cvxpy()
        separate = frame.formulation.factoring_cost > _SEPARATE_ABOVE
        worker = Worker(CvxpySession(model, self._name), self.clock, separate=separate)
        try:
            reply = worker(self._options())
        except (OutOfTime, WorkerDied) as error:
            return self._without_answer(str(error) or "stopped")
        finally:
            worker.close()
        if reply.is_refusal:
            raise InputError(
                f"The solver {self._name} cannot take the {self.formulation.name} formulation of "
                f'the {self.problem.loss} loss. Try "cvxpy:CLARABEL".'
            )
        if reply.is_error and self.request.options:
            raise InputError(f"The solver {self._name} failed with these options. {reply.words}")
        self.iterations += reply.iterations
        if reply.solution is None:
            return self._without_answer(reply.words)
        try:
            model.unpack(reply.solution)
            answer = frame.back(frame.formulation.from_cvxpy(model))
        except ValueError:
            return self._without_answer(f"{reply.words}, with values that are not finite")
        gap, stop = self._shortfall(answer), None
        if gap > target:
            stop = Status.ITERATION_LIMIT if reply.words == "user_limit" else Status.STALLED
            stop = Status.TIME_LIMIT if self.clock.tick() else stop
        return Attempt(answer, gap, stop, reply.words)

    def _without_answer(self, words: str) -> Attempt:
        stop = Status.TIME_LIMIT if self.clock.tick() else Status.SOLVER_FAILED
        return Attempt(zero_answer(self.form), 1.0, stop, words)
