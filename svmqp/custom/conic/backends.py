"""The calls into OSQP and Clarabel. Both give z with the sign that `ConicProgram` describes."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import clarabel
import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array
from svmqp.custom.conic.cones import Cones, Kind, order_of
from svmqp.custom.conic.program import ConicProgram
from svmqp.formulations.qp import QP
from svmqp.solvers.clock import Clock
from svmqp.solvers.sessions import OSQP_HAS_ITERATE, OSQPSession
from svmqp.solvers.worker import OutOfTime, Worker, WorkerDied

_CLARABEL_ACCURACY = 1e-13
_MOST_QUICK_OPERATIONS, _SECONDS_TO_START = 2e8, 0.3


class Reply(NamedTuple):
    """`point` is (x, z), or None if the solver has no answer."""

    solver: str
    words: str
    iterations: int
    point: tuple[Array, Array] | None


def _if_finite(x: Any, z: Any) -> tuple[Array, Array] | None:
    return (np.array(x), np.array(z)) if np.isfinite(x).all() and np.isfinite(z).all() else None


def _called(
    solver: str, work: Callable[[float], Reply], program: ConicProgram, clock: Clock
) -> Reply:
    """A solver heeds its time limit only between factorisations, so a long one is cut off."""
    is_slow = clock.remaining < math.inf and program.factoring_cost > _MOST_QUICK_OPERATIONS
    seconds = max(clock.remaining, 1e-3)
    clock = clock.at_least(1.25 * seconds + _SECONDS_TO_START)  # It must also hand its answer back.
    try:
        with closing(Worker(work, clock, separate=is_slow)) as worker:
            reply: Reply = worker(seconds)
    except (OutOfTime, WorkerDied) as error:
        return Reply(solver, str(error) or "out of time", 0, None)
    return reply


def by_osqp(program: ConicProgram, accuracy: float, iterations: int, clock: Clock) -> Reply:
    return _called(
        "osqp", partial(_osqp, program.to_qp({}, {}), accuracy, iterations), program, clock
    )


def by_clarabel(program: ConicProgram, clock: Clock) -> Reply:
    """It is asked for more than it can give, and its last good iterate is checked instead."""
    return _called(
        "clarabel",
        partial(_clarabel, replace(program, uncertainty=None, typical=None)),
        program,
        clock,
    )


def _osqp(qp: QP, accuracy: float, iterations: int, seconds: float) -> Reply:
    limits = {"max_iter": iterations, "time_limit": min(seconds, 1e10)}
    reply = OSQPSession(qp, None)({"eps_abs": accuracy, "eps_rel": accuracy, **limits})
    point = _if_finite(reply.x, reply.y) if reply.code in OSQP_HAS_ITERATE else None
    return Reply("osqp", reply.words, reply.iterations, point)


def _clarabel_cones(cones: Cones) -> list[Any]:
    count, size = cones.rows.shape
    match cones.kind:
        case Kind.ZERO:
            return [clarabel.ZeroConeT(count)]
        case Kind.NONNEGATIVE:
            return [clarabel.NonnegativeConeT(count)]
        case Kind.SECOND_ORDER:
            return [clarabel.SecondOrderConeT(size)] * count
        case Kind.EXPONENTIAL:
            return [clarabel.ExponentialConeT()] * count
        case Kind.SEMIDEFINITE:
            return [clarabel.PSDTriangleConeT(order_of(size))] * count
        case Kind.POWER:
            return [
                clarabel.PowerConeT(line[0]) if size == 3 else clarabel.GenPowerConeT(line, 1)
                for line in np.asarray(cones.exponents).tolist()
            ]


def _clarabel(program: ConicProgram, seconds: float) -> Reply:
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.time_limit = False, seconds
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = _CLARABEL_ACCURACY
    order = np.concatenate([np.zeros(0, int), *(cones.rows.ravel() for cones in program.cones)])
    result = clarabel.DefaultSolver(
        sparse.triu(program.P, format="csc"),
        program.q,
        sparse.csc_matrix(program.A[order]),
        program.b[order],
        [cone for cones in program.cones for cone in _clarabel_cones(cones)],
        settings,
    ).solve()
    words, z = str(result.status), np.array(result.z)[np.argsort(order)]
    point = None if "Infeasible" in words else _if_finite(result.x, z)
    return Reply("clarabel", words, result.iterations, point)
