"""`solve` for a custom model."""

import numpy as np

from svmqp._numerics.jit import working_time
from svmqp.custom.answer import CustomSolution, Source
from svmqp.custom.compiled import CompiledModel
from svmqp.custom.conic.search import search
from svmqp.custom.model import Custom, compiled
from svmqp.errors import InputError
from svmqp.problems.record import Status
from svmqp.solvers.clock import Clock
from svmqp.verification.assessment import Verdict

_QUADRATIC_TOL, _CURVED_TOL = 1e-9, 1e-6
_SOLVERS = ("auto", "osqp", "clarabel", "cvxpy:OSQP", "cvxpy:CLARABEL")


@np.errstate(all="ignore")
def solve_compiled(
    model: CompiledModel, tol: float, clock: Clock, solver: str = "auto", *, refine: bool = True
) -> CustomSolution:
    if solver not in _SOLVERS:
        raise InputError(
            f'A custom model takes solver="auto", "osqp" or "clarabel", not {solver!r}. For any '
            "other, solve model.to_cvxpy() yourself, and verify model.from_cvxpy(solved)."
        )
    solver = solver.removeprefix("cvxpy:").lower()
    if solver == "osqp":
        model.require_quadratic("OSQP")
    witness, info, has_answer = search(
        model.program,
        tol,
        clock,
        solver=solver,
        refine=refine,
        measure=model.measure,
        start=model.start,
    )
    if info.gap < np.inf and witness.assessed(tol).verdict is Verdict.OPTIMAL:
        status = Status.OPTIMAL
    elif clock.tick():
        status = Status.TIME_LIMIT
    else:
        status = Status.STALLED if has_answer else Status.SOLVER_FAILED
    values, multipliers = model.values_of(witness.point.x), model.multipliers_of(witness.z)
    return CustomSolution(Source(model, witness), values, multipliers, status, info)


def solve(
    custom: Custom,
    solver: str,
    tol: float | None,
    *,
    refine: bool,
    seconds: float | None,
    progress: bool | None,
) -> CustomSolution:
    started = working_time()
    model = compiled(custom)
    if seconds:  # cvxpy's work on the model cannot be cut short, but it counts.
        seconds = max(seconds - (working_time() - started), 1e-6)
    if tol is None:
        tol = _CURVED_TOL if model.curved else _QUADRATIC_TOL
    with Clock(seconds, tol, progress) as clock:
        return solve_compiled(model, tol, clock, solver, refine=refine)
