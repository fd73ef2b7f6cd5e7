"""One cell: solved, timed, verified and scored."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numba.core import event
from threadpoolctl import ThreadpoolController

from svmqp._numerics.inputs import to_float, to_floats
from svmqp._numerics.quiet import ignoring_warnings
from svmqp._numerics.threads import one_thread
from svmqp.errors import InputError, NotSeparableError, TooLargeError
from svmqp.formulations.base import Formulation
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.base import problem_of, shortfall
from svmqp.studies.solve import shortfall_message, solve
from svmqp.studies.sweeps.cells import Cell
from svmqp.studies.sweeps.columns import Failure, versions
from svmqp.studies.sweeps.fingerprints import fingerprint
from svmqp.studies.sweeps.folds import Fold
from svmqp.studies.sweeps.methods import taken_by
from svmqp.studies.sweeps.sources import Rows, Source, has_classes
from svmqp.studies.sweeps.warm import packed, unpacked
from svmqp.studies.verify import verify
from svmqp.verification.assessment import Verdict

MOST_TIMINGS = 4
_LONGEST_REPEATED_SECONDS = 30.0
_ONE_AT_A_TIME = threading.RLock()
_FAILURES = {
    NotSeparableError: Failure.NOT_SEPARABLE,
    TooLargeError: Failure.TOO_LARGE,
    InputError: Failure.REFUSED,
}


class Result(NamedTuple):
    """A cell's columns, and the start that it leaves for the next C."""

    figures: dict[str, Any]
    start: str | None = None


class _Solved(NamedTuple):
    problem: Problem
    solution: Any
    rows: dict[str, Rows]
    seconds: float
    start_C: float | None


def _own_arguments(function: Any, cell: Cell) -> dict[str, Any]:
    return {name: cell.own[name] for name in taken_by(function, cell.own)}


def _solve(cell: Cell, fold: Fold, start_text: str | None) -> _Solved:
    problem = fold.problem(cell)
    started, start = time.perf_counter(), None
    what = cell.formulate(problem, **_own_arguments(cell.formulate, cell))
    seconds = time.perf_counter() - started
    settings: dict[str, Any] = {"tol": cell.tol, "time_limit": cell.options.time_limit}
    if callable(cell.solver):
        settings["options"] = _own_arguments(cell.solver, cell)
    elif start_text and isinstance(what, Problem | Formulation):
        start = unpacked(start_text, problem_of(what))
    settings |= {"refine": cell.options.refine, "start": start, "progress": False}
    started = time.perf_counter()
    with fold.caching():
        solution = solve(what, solver=cell.solver, **settings)
    seconds += time.perf_counter() - started
    return _Solved(problem, solution, fold.rows, seconds, start.problem.C if start else None)


def _solve_with_code_loaded(cell: Cell, fold: Fold, start: str | None) -> _Solved:
    """Imports and compilation use up time, and the time limit. A solve that met them is repeated.

    numba holds its lock both to compile and to load from its cache.
    """
    for _ in range(MOST_TIMINGS):
        modules, compiling = len(sys.modules), event.TimingListener()
        with event.install_listener("numba:compiler_lock", compiling):
            solved = _solve(cell, fold, start)
        if not compiling.done and len(sys.modules) == modules:
            break
        net = solved.seconds - (compiling.duration if compiling.done else 0)
        if net > _LONGEST_REPEATED_SECONDS:
            return solved._replace(seconds=net)
    return solved


def _real(value: Any) -> float | None:
    return None if value is None else to_float(value)


def _bounds(certificate: Any) -> dict[str, float | None]:
    """An exact bound that is no float is rounded outwards, so that it stays a bound."""
    bounds = {}
    for name, outwards in (("lower", -np.inf), ("upper", np.inf)):
        exact = getattr(certificate, name)
        near = _real(exact)
        is_inside = near is not None and (near > exact if name == "lower" else near < exact)
        bounds[name] = float(np.nextafter(near or 0.0, outwards)) if is_inside else near
    return bounds


def _certified(solved: _Solved, cell: Cell) -> dict[str, Any]:
    """A custom model's certificate lacks some figures, which are left empty."""
    solution = solved.solution
    certificate = verify(solution, tol=cell.tol, time_limit=cell.options.time_limit)
    verdict, reason = certificate.verdict, getattr(certificate, "reason", None)
    if verdict == Verdict.OPTIMAL and solution.status in (Status.TIME_LIMIT, Status.SOLVER_FAILED):
        verdict = Verdict.UNDECIDED  # The verifier's own solve must not earn a solver the credit.
    if solution.status is not Status.OPTIMAL:
        gap = shortfall(solution.answer) if isinstance(solution, Solution) else solution.info.gap
        reason = shortfall_message(solution.status, replace(solution.info, tol=cell.tol), gap)
    elif verdict == Verdict.OPTIMAL:
        reason = None
    names = ("gap", "primal", "dual", "margin_width")
    figures: dict[str, Any] = {name: _real(getattr(certificate, name, None)) for name in names}
    if counts := getattr(certificate, "counts", None):
        free, bound = counts["free"], counts["bound"]
        figures |= {"n_support": free + bound, "n_free": free, "n_bound": bound}
    return figures | {
        **_bounds(certificate),
        "status": str(solution.status),
        "verdict": str(verdict),
        "message": reason,
        "objective": _real(solution.objective),
        "worst_kkt": _real(certificate.kkt.worst.residual),
    }


def _effort(solved: _Solved) -> dict[str, Any]:
    info = solved.solution.info
    names = ("iterations", "finish_steps", "gap_before_finish")
    method = [getattr(info, name) for name in ("formulation", "solver") if hasattr(info, name)]
    return {name: getattr(info, name, None) for name in names} | {
        "seconds": solved.seconds,
        "start_C": solved.start_C,
        "route": " by ".join(method),
    }


def _can_be_scored(solved: _Solved) -> bool:
    """Only a classifier of the cell's own training rows can.

    A formulation may scale the features, rename the classes or bring the test rows in.
    """
    origin, own = solved.solution.problem, solved.problem
    # A custom dual predicts nothing, and a whole cvxpy problem does not show its rows.
    if origin is None or not getattr(solved.solution, "can_predict", True):
        return False
    both: Any = own, origin
    if both[1].X is own.X and both[1].y is own.y:
        return True
    return len({fingerprint([p.X, p.y, getattr(p, "classes", None)]) for p in both}) == 1


def _scores(solved: _Solved) -> dict[str, Any]:
    scores: dict[str, Any] = {}
    if not _can_be_scored(solved):
        return scores
    solution = solved.solution
    for name, (X, y) in solved.rows.items():
        if name == "train" and isinstance(solution, Solution):  # These values are known already.
            predicted = solution.problem.decide(solution.training_values)
        else:
            predicted = np.asarray(solution.predict(X))
        scores[f"n_{name}"] = len(y)
        if has_classes(type(solved.problem)):
            scores[f"{name}_accuracy"] = float(np.mean(predicted == y))
        else:
            scores[f"{name}_rmse"] = float(np.sqrt(np.mean((to_floats(predicted) - y) ** 2)))
    return scores


def unanswered(status: str, message: str) -> Result:
    return Result({"status": str(status), "message": message, **versions()})


def failure(error: Exception) -> Result:
    for kind, status in _FAILURES.items():
        if isinstance(error, kind):
            return unanswered(status, str(error))
    return unanswered(Failure.ERROR, f"{type(error).__name__}: {error}")


@lru_cache(1)
def _thread_pools(_modules: int) -> ThreadpoolController:
    """Looking for them takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


@contextmanager
def _alone() -> Iterator[None]:
    """Hold every library to one thread. Callers take turns, or one could undo another's limit."""
    with _ONE_AT_A_TIME, one_thread(), _thread_pools(len(sys.modules)).limit(limits=1):
        yield


def _measured(cell: Cell, fold: Fold, start: str | None) -> Result:
    solved = _solve_with_code_loaded(cell, fold, start)
    with fold.caching():
        figures, is_built_in = _certified(solved, cell), isinstance(solved.solution, Solution)
        if is_built_in or figures["verdict"] == Verdict.OPTIMAL:
            figures |= _scores(solved)
    figures |= _effort(solved)
    is_start = is_built_in and not callable(cell.solver) and figures["status"] == Status.OPTIMAL
    left = packed(solved.solution) if is_start and cell.options.warm_start else None
    return Result(figures | versions(), left)


class Measurer:
    """Runs one cell after another on one thread, so that their times can be compared.

    A cell with a start may reuse what the last cell of its chain computed. Under a time limit it
    does not, since storing a Gram matrix cannot be cut short.
    """

    _fold: Fold | None = None

    def __call__(self, cell: Cell, source: Source, start: str | None) -> Result:
        is_shared, fold = start is not None and cell.options.time_limit is None, self._fold
        try:
            with _alone(), ignoring_warnings():
                if not (is_shared and fold and fold.is_shared and fold.chain == cell.chain):
                    fold = self._fold = Fold(cell, source, is_shared=is_shared)
                return _measured(cell, fold, start)
        except Exception as error:
            # An InputError from a user's solver, as for a NaN in its answer, is no refusal.
            is_own_fault = callable(cell.solver) and type(error) is InputError
            return unanswered(Failure.ERROR, str(error)) if is_own_fault else failure(error)
