"""`solve` for a custom model."""

import numpy as np

from svmqp.custom.answer import CustomSolution
from svmqp.custom.conic.judgement import Judgement
from svmqp.custom.conic.search import search
from svmqp.custom.model import Custom
from svmqp.custom.snapshot import Snapshot
from svmqp.errors import InputError
from svmqp.problems.record import Status
from svmqp.solvers.clock import Clock
from svmqp.verification.assessment import Verdict

_QUADRATIC_TOL, _CONIC_TOL = 1e-9, 1e-6
_SOLVERS = {
    "auto": "auto",
    "osqp": "osqp",
    "cvxpy:OSQP": "osqp",
    "clarabel": "clarabel",
    "cvxpy:CLARABEL": "clarabel",
}


def solve_snapshot(
    snapshot: Snapshot, solver: str, tol: float, clock: Clock, *, refine: bool = True
) -> CustomSolution:
    if solver not in _SOLVERS:
        raise InputError(
            f'A custom model takes solver="auto", "osqp" or "clarabel", not {solver!r}. For any '
            "other, solve model.to_cvxpy() yourself, and verify model.from_cvxpy(solved)."
        )
    if _SOLVERS[solver] == "osqp":
        snapshot.require_quadratic("OSQP")
    witness, info, has_answer = search(
        snapshot.conic, tol, clock, solver=_SOLVERS[solver], refine=refine, measure=snapshot.measure
    )
    status = Status.OPTIMAL
    with np.errstate(all="ignore"):
        verdict = Judgement(witness.point, witness, tol).verdict
    if verdict is not Verdict.OPTIMAL:
        status = Status.STALLED if has_answer else Status.SOLVER_FAILED
        status = Status.TIME_LIMIT if clock.tick() else status
    values, multipliers = snapshot.values_of(witness.point.x), snapshot.multipliers_of(witness.z)
    return CustomSolution(snapshot, values, multipliers, status, info, _witness=witness)


def solve(
    model: Custom,
    solver: str,
    tol: float | None,
    *,
    refine: bool,
    seconds: float | None,
    progress: bool | None,
) -> CustomSolution:
    snapshot = model._snapshot()
    if tol is None:
        tol = _CONIC_TOL if snapshot.curved_by else _QUADRATIC_TOL
    with Clock(seconds, tol, progress) as clock:
        return solve_snapshot(snapshot, solver, tol, clock, refine=refine)
