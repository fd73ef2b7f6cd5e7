"""`solve` for a custom model."""

import numpy as np

from svmqp.errors import InputError
from svmqp.formulations.custom.answer import CustomSolution
from svmqp.formulations.custom.snapshot import Snapshot
from svmqp.problems.record import Status
from svmqp.solvers.clock import Clock
from svmqp.solvers.conic.search import search
from svmqp.verification.assessment import Verdict
from svmqp.verification.conic.judgement import Judgement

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
